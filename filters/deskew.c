// Finds the slope of text by projection profiles (Postl 1986). A small gray copy is cut into narrow strips,
// and each strip's rows are summed. At the right slope, the strips' steps from row to row line up, and their
// sum has the most energy.
#include "filters/lower.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    LONGEST_SIDE = 1400,
    STRIP = 16,                // columns
    LARGEST_STEP = 40 * STRIP, // so that a scanner's black edge counts for no more than a line of text
    FINE = 4,                  // places in a profile for each row
    // In hundredths of a degree.
    STEEPEST = 1540,
    COARSE_STEP = 20,
    FINE_STEP = 2,
    LEAST_SLOPE = 8,
};

// How far the best slope must stand out from the median one. Three short lines of text give over 10, and
// photos of a horizon or a building under 7.
static const double LEAST_PROMINENCE = 8;

typedef struct {
    gf_shape shape;
    int strips;
    int32_t *steps; // by strip, and then by row
    int32_t *profile;
    int reach, length; // of the profile: beyond the page at each end, and in all
} page;

static bool take_rows(void *user, gf_strip rows, gf_error *error) {
    (void)error;
    page *sheet = user;
    for (int y = rows.span.top; y < rows.span.bottom; y++)
        for (int strip = 0; strip < sheet->strips; strip++) {
            int32_t sum = 0;
            for (int x = 0; x < STRIP; x++)
                sum += gf_row(rows, y)[strip * STRIP + x];
            sheet->steps[strip * sheet->shape.height + y] = sum;
        }
    return true;
}

static void sums_to_steps(page *sheet) {
    for (int strip = 0, rows = sheet->shape.height; strip < sheet->strips; strip++) {
        int32_t *sums = sheet->steps + strip * rows;
        for (int y = 0; y < rows; y++)
            sums[y] = y + 1 < rows ? GF_CLAMP(sums[y + 1] - sums[y], -LARGEST_STEP, LARGEST_STEP) : 0;
    }
}

static double tangent(int hundredths) {
    return tan(hundredths * M_PI / 18000);
}

// Smoothing three times over a row makes the energy the same wherever the steps fall among the fine places.
static double energy_at(const page *sheet, int slope) {
    int32_t *profile = memset(sheet->profile, 0, sizeof *profile * (size_t)sheet->length);
    const int rows = sheet->shape.height;
    const double drop = tangent(slope) * STRIP * FINE;
    for (int strip = 0; strip < sheet->strips; strip++) {
        int32_t *shifted = profile + sheet->reach - lround(drop * (strip - sheet->strips / 2.0));
        const int32_t *steps = sheet->steps + strip * rows;
        for (int y = 0; y < rows; y++)
            shifted[FINE * y] += steps[y];
    }
    _Static_assert(FINE == 4, "a row is four places");
    for (int round = 0; round < 3; round++)
        for (int i = 0; i + FINE <= sheet->length; i++)
            profile[i] += profile[i + 1] + profile[i + 2] + profile[i + 3];
    int64_t energy = 0;
    for (int i = 0; i < sheet->length; i++)
        energy += (int64_t)profile[i] * profile[i];
    return (double)energy;
}

static int by_size(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

// Clockwise, in hundredths of a degree. 0 if no slope stands out.
static int find_slope(const page *sheet) {
    double energies[2 * STEEPEST / COARSE_STEP + 1], most = 0;
    int best = 0;
    for (int i = 0; i < (int)GF_COUNT(energies); i++) {
        energies[i] = energy_at(sheet, i * COARSE_STEP - STEEPEST);
        best = energies[i] > most ? i * COARSE_STEP - STEEPEST : best;
        most = GF_MAX(most, energies[i]);
    }
    if (abs(best) == STEEPEST)
        return 0;
    for (int slope = best - COARSE_STEP, end = best + COARSE_STEP; slope <= end; slope += FINE_STEP) {
        double energy = energy_at(sheet, slope);
        best = energy > most ? slope : best;
        most = GF_MAX(most, energy);
    }
    qsort(energies, GF_COUNT(energies), sizeof *energies, by_size);
    return most > LEAST_PROMINENCE * energies[GF_COUNT(energies) / 2] && abs(best) >= LEAST_SLOPE ? best : 0;
}

static bool measure(gf_program *program, double *degrees, gf_error *error) {
    page sheet = {program->shape, program->shape.width / STRIP};
    sheet.reach = (int)(tangent(STEEPEST) * sheet.shape.width * FINE / 2) + 4 * FINE;
    sheet.length = FINE * sheet.shape.height + 2 * sheet.reach;
    sheet.profile =
        malloc(sizeof *sheet.profile * (size_t)(sheet.length + sheet.strips * sheet.shape.height));
    if (!sheet.profile)
        return gf_fail_memory(error);
    sheet.steps = sheet.profile + sheet.length;
    bool ok = program->viewer->show(program->viewer, program, false, take_rows, &sheet, error);
    if (ok) {
        sums_to_steps(&sheet);
        *degrees = find_slope(&sheet) / 100.0;
    }
    free(sheet.profile);
    return ok;
}

bool gf_lower_deskew(gf_program *program, gf_error *error) {
    gf_finding *finding = program->finding;
    // With no pixels to see, the size and type are still right.
    if (!finding)
        return gf_lower_room_for(program, program->background, error);
    if (!finding->known) {
        gf_program before = *program;
        gf_shape shape = program->shape;
        double shrink = GF_MAX(GF_MAX(shape.width, shape.height) / (double)LONGEST_SIDE, 1);
        bool ok = gf_lower_type(program, 1, 8, error) &&
                  gf_lower_resize(program, (int)ceil(shape.width / shrink), (int)ceil(shape.height / shrink),
                                  GF_BILINEAR, error) &&
                  measure(program, &finding->degrees, error);
        gf_program_return_to(program, &before);
        if (!ok)
            return false;
        finding->known = true;
    }
    return (!program->viewer->type_is_fixed || gf_lower_room_for(program, program->background, error)) &&
           gf_lower_tilt(program, -finding->degrees, false, error);
}
