// Structural similarity (Wang, Bovik, Sheikh and Simoncelli 2004), over every window that fits the images. A
// window whose pixels match scores 1, so only the others are worked out.
#include "core/watch.h"
#include "engine/compare/pixels.h"

#include <math.h>
#include <stdlib.h>

enum { RADIUS = 5, SIDE = 2 * RADIUS + 1, MOMENTS = 4, RUN = 32, SPAN = RUN + 2 * RADIUS };
_Static_assert(SIDE - 1 <= GF_COMPARE_REACH, "a window belongs to its top row");

// A band of columns, which stays in cache. Zeros beyond a smaller window or band give loops fixed lengths.
typedef struct {
    gf_shape shared;
    int radius, left, width; // of the window, and of the band
    double weights[SIDE];
    double rows[SIDE][4][MOMENTS][RUN]; // the last few, by channel, already smoothed across
} band;

GF_INLINE void load_row(band *part, const gf_frame *a, const gf_frame *b, const gf_comparison *how, int y) {
    bool ignored[SPAN];
    gf_find_ignored(how, part->left, y, part->width, ignored);
    double levels[4][2][SPAN] = {{{0}}};
    for (int x = 0; x < part->width; x++) {
        gf_wide_colour first = gf_colour_at(a, part->left + x, y);
        gf_wide_colour second = ignored[x] ? first : gf_colour_at(b, part->left + x, y);
        for (int c = 0; c < 4 && (first.rgba[3] || second.rgba[3]); c++) {
            levels[c][0][x] = first.rgba[c] * (1.0 / GF_LEVEL);
            levels[c][1][x] = second.rgba[c] * (1.0 / GF_LEVEL);
        }
    }
    for (int c = 0; c < part->shared.channels; c++) {
        double(*both)[SPAN] = levels[c < gf_colours(part->shared) ? c : 3], moments[MOMENTS][SPAN];
        for (int x = 0; x < SPAN; x++) {
            moments[0][x] = both[0][x];
            moments[1][x] = both[1][x];
            moments[2][x] = both[0][x] * both[0][x] + both[1][x] * both[1][x];
            moments[3][x] = both[0][x] * both[1][x];
        }
        for (int moment = 0; moment < MOMENTS; moment++)
            for (int x = 0; x < RUN; x++) {
                double sum = 0;
                for (int k = 0; k < SIDE; k++)
                    sum += part->weights[k] * moments[moment][x + k];
                part->rows[y % SIDE][c][moment][x] = sum;
            }
    }
}

// The sum of 1 - SSIM over the windows that start at row `top`.
GF_INLINE double sum_windows(const band *part, int top, int channel) {
    const double c1 = 0.01 * 255 * 0.01 * 255, c2 = 0.03 * 255 * 0.03 * 255;
    const double *rows[SIDE];
    for (int k = 0; k < SIDE; k++)
        rows[k] = part->rows[(top + k) % SIDE][channel][0];
    double means[MOMENTS * RUN], scores[RUN], sum = 0;
    for (int i = 0; i < MOMENTS * RUN; i++) {
        double mean = 0;
        for (int k = 0; k < SIDE; k++)
            mean += part->weights[k] * rows[k][i];
        means[i] = mean;
    }
    for (int x = 0; x < RUN; x++) {
        double a = means[x], b = means[RUN + x], squares = a * a + b * b;
        scores[x] = (2 * a * b + c1) * (2 * (means[3 * RUN + x] - a * b) + c2) /
                    ((squares + c1) * (means[2 * RUN + x] - squares + c2));
    }
    for (int x = 0; x < part->width - 2 * part->radius; x++)
        sum += 1 - scores[x];
    return sum;
}

static double sum_band(band *part, const gf_frame *a, const gf_frame *b, const gf_comparison *how,
                       gf_span tops) {
    int margin = 2 * part->radius, loaded = tops.top, last_unlike = -SIDE;
    double sum = 0;
    for (int y = tops.top; y < tops.bottom + margin; y++) {
        last_unlike = gf_runs_match(a, b, part->left, y, part->width) ? last_unlike : y;
        int top = y - margin;
        if (top < tops.top || last_unlike < top)
            continue;
        for (loaded = GF_MAX(loaded, top); loaded <= y; loaded++)
            load_row(part, a, b, how, loaded);
        for (int c = 0; c < part->shared.channels; c++)
            sum += sum_windows(part, top, c);
    }
    return sum;
}

bool gf_add_dissimilarity(const gf_frame *a, const gf_frame *b, const gf_comparison *how, gf_span rows,
                          gf_difference *found, gf_error *error) {
    gf_shape shared = gf_overlap(a->shape, b->shape);
    int radius = GF_MIN(RADIUS, (GF_MIN(shared.width, shared.height) - 1) / 2), margin = 2 * radius;
    rows.bottom = GF_MIN(rows.bottom, shared.height - margin);
    int y = rows.top;
    while (y < rows.bottom + margin && gf_runs_match(a, b, 0, y, shared.width))
        y++;
    if (rows.top >= rows.bottom || y == rows.bottom + margin)
        return true;
    band *part = calloc(1, sizeof *part);
    if (!part)
        return gf_fail_memory(error);
    part->shared = shared;
    part->radius = radius;
    double total = 0, sum = 0;
    for (int k = -radius; k <= radius; k++)
        total += exp(-k * k / (2 * 1.5 * 1.5));
    for (int k = -radius; k <= radius; k++)
        part->weights[k + radius] = exp(-k * k / (2 * 1.5 * 1.5)) / total;
    for (; part->left < shared.width - margin && !gf_cancelled(); part->left += RUN) {
        part->width = GF_MIN(RUN + margin, shared.width - part->left);
        sum += sum_band(part, a, b, how, rows);
    }
    found->dissimilarity += sum / shared.channels / (shared.width - margin) / (shared.height - margin);
    free(part);
    return gf_check_cancelled(error);
}
