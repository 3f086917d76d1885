// The 2D convolution primitive, and how real weights become integers.
#include "filters/bands.h"
#include "filters/lower.h"
#include "filters/reference.h"
#include <math.h>
#include <stdlib.h>

static void reference(const gf_work *work) {
    gf_convolve_params params = work->convolve;
    GF_FOR_EACH_PIXEL(work->to, x, y) {
        for (int c = 0; c < work->to.channels; c++) {
            const int32_t *weight = work->table;
            int64_t sum = params.bias;
            for (int dy = -params.radius_y; dy <= params.radius_y; dy++)
                for (int dx = -params.radius_x; dx <= params.radius_x; dx++)
                    sum += *weight++ * (int64_t)gf_source(work, x + dx, y + dy, c);
            int64_t result = sum < 0 ? 0 : GF_MIN(sum / params.divisor, gf_max_sample(work->to.depth));
            gf_output(work, x, y, c, gf_is_alpha(work->to, c) ? gf_source(work, x, y, c) : (uint64_t)result);
        }
    }
}

static gf_span rows_needed(const gf_work *work, gf_span out) {
    return gf_span_with_halo(work, out, work->convolve.radius_y);
}

_Static_assert(GF_COUNT(((gf_matrix *)0)->weights) * sizeof(int32_t) <= GF_TRANSPOSED_TABLE_BYTES,
               "the largest kernel fits");

static void transpose(gf_work *work, void *room) {
    gf_convolve_params *params = &work->convolve;
    int width = 2 * params->radius_x + 1, height = 2 * params->radius_y + 1;
    for (int i = 0; room && i < width * height; i++)
        ((int32_t *)room)[i % width * height + i / width] = ((const int32_t *)work->table)[i];
    work->table = room;
    params->radius_x = height / 2;
    params->radius_y = width / 2;
}

static size_t cpu_scratch(const gf_work *work) {
    int radius_x = work->convolve.radius_x, radius_y = work->convolve.radius_y;
    size_t window = sizeof(int64_t) * (size_t)gf_row_samples(work->from) +
                    gf_window_bytes(work->from, radius_x, radius_y);
    return GF_MAX(window, gf_row_pairs_bytes(work->from, radius_x, radius_y));
}

static double cpu_cost(const gf_work *work) {
    int taps = (2 * work->convolve.radius_x + 1) * (2 * work->convolve.radius_y + 1);
    return gf_convolves_narrowly(work) ? 0.2 + 0.01 * taps : 2 + 0.25 * taps;
}

static int launches(const gf_work *work, gf_launch *launch) {
    gf_convolve_params params = work->convolve;
    bool is_3x3 = params.radius_x == 1 && params.radius_y == 1;
    if (is_3x3 && params.weight_bytes == 1 && work->from.depth == 8 && work->card.has_tensor_cores)
        *launch = gf_cover(work, GF_KERNEL_convolve_3x3, gf_row_bytes(work->to), GF_3X3_TILE_BYTES,
                           GF_3X3_TILE_ROWS, GF_3X3_PITCH * (GF_3X3_TILE_ROWS + 2));
    else if (params.weight_bytes == 4 || (work->from.depth == 16 && !work->card.has_tensor_cores))
        *launch = gf_cover_with_pixel_tiles(work, GF_KERNEL_convolve_any, params.radius_x, params.radius_y);
    else
        *launch = gf_cover(
            work, params.weight_bytes == 1 ? GF_KERNEL_convolve_int8 : GF_KERNEL_convolve_int16,
            gf_row_bytes(work->to), gf_tile_width(work, GF_TILE_BYTES), gf_convolve_rows(params.radius_y),
            gf_convolve_pitch(work) * (gf_convolve_rows(params.radius_y) + 2 * params.radius_y));
    return 1;
}

static unsigned fusions(const gf_work *work) {
    return gf_convolves_narrowly(work) ? GF_FUSES_GRAY | GF_FUSES_TABLE : 0;
}

GF_DECLARE_CPU_ROUTES(convolve);
static const gf_primitive convolve = {.rows_needed = rows_needed,
                                      .transpose = transpose,
                                      .fusions = fusions,
                                      .reference = reference,
                                      .cpu = GF_CPU_ROUTES(convolve),
                                      .cpu_scratch = cpu_scratch,
                                      .cpu_cost = cpu_cost,
                                      .launches = launches};

static bool is_int32(double value) {
    return value == floor(value) && fabs(value) <= INT32_MAX;
}

// Whole weights are used as they are. Returns the divisor, or 0 if they are not whole.
static int64_t take_exactly(const gf_matrix *matrix, int32_t *weights) {
    if (matrix->divisor != floor(matrix->divisor) || fabs(matrix->divisor) > 0x1p43)
        return 0;
    for (int i = 0; i < matrix->width * matrix->height; i++) {
        if (!is_int32(matrix->weights[i]))
            return 0;
        weights[i] = (int32_t)(matrix->divisor < 0 ? -matrix->weights[i] : matrix->weights[i]);
    }
    return (int64_t)fabs(matrix->divisor);
}

// Others get the fewest fraction bits that keep any result within a quarter of what "near" allows: small
// weights take faster routes. Rounding the running total keeps the sum, and so flat areas, exact.
static int64_t approximate(const gf_matrix *matrix, int depth, int32_t *weights) {
    double allowed = (depth == 8 ? 0.25 : 4) / gf_max_sample(depth);
    for (int bits = 0; bits <= 40; bits++) {
        double total = 0, given = 0, lost = 0;
        for (int i = 0; i < matrix->width * matrix->height; i++) {
            double exact = ldexp(matrix->weights[i] / matrix->divisor, bits);
            total += exact;
            double weight = round(total) - given;
            if (!is_int32(weight))
                return 0;
            weights[i] = (int32_t)weight;
            given += weight;
            lost += fabs(weight - exact);
        }
        if (ldexp(lost, -bits) <= allowed)
            return (int64_t)1 << bits;
    }
    return 0;
}

static bool quantise(const gf_matrix *matrix, int depth, int32_t *weights, int64_t *divisor,
                     gf_error *error) {
    *divisor = take_exactly(matrix, weights);
    if (!*divisor)
        *divisor = approximate(matrix, depth, weights);
    return *divisor || gf_fail(error, GPUFILTER_BAD_ARGUMENT,
                               "the weights are too large for their divisor of %g; give one with a suffix "
                               "such as /1",
                               matrix->divisor);
}

bool gf_check_matrix(const gf_matrix *matrix, gf_error *error) {
    int32_t weights[GF_COUNT(matrix->weights)];
    int64_t divisor;
    return quantise(matrix, 8, weights, &divisor, error) && quantise(matrix, 16, weights, &divisor, error);
}

static int narrowest_weight_bytes(const gf_convolve_params *params, gf_shape shape, const int32_t *weights,
                                  int taps) {
    enum { WIDEST_HALO = 128 }; // with which a tile fits the smallest card
    int64_t max = gf_max_sample(shape.depth), largest = 0, reach = llabs(params->bias);
    for (int i = 0; i < taps; i++) {
        largest = GF_MAX(largest, llabs(weights[i]));
        reach += max * llabs(weights[i]);
    }
    if (largest > (shape.depth == 8 ? INT16_MAX : INT8_MAX) || reach > INT32_MAX ||
        max * params->divisor > INT32_MAX || gf_halo_bytes(shape, params->radius_x) > WIDEST_HALO)
        return 4;
    return largest > INT8_MAX ? 2 : 1;
}

bool gf_lower_convolve(gf_program *program, const gf_matrix *matrix, gf_error *error) {
    int depth = program->shape.depth, taps = matrix->width * matrix->height;
    int bytes =
        4 * (gf_bands_offset(taps) +
             2 * matrix->height * gf_band_words_across(gf_steps_across(program->shape, matrix->width / 2)));
    gf_stage *stage = gf_program_add(program, &convolve, program->shape, (size_t)bytes, error);
    if (!stage)
        return false;
    int32_t *weights = (int32_t *)stage->work.table;
    gf_convolve_params *params = &stage->work.convolve;
    *params = (gf_convolve_params){.radius_x = matrix->width / 2, .radius_y = matrix->height / 2};
    if (!quantise(matrix, depth, weights, &params->divisor, error))
        return false;
    // Sums are whole, so dropping the bias's fraction changes no result.
    params->bias = (int64_t)floor((matrix->offset * gf_level_scale(depth) + 0.5) * (double)params->divisor);
    params->weight_bytes = narrowest_weight_bytes(params, program->shape, weights, taps);
    if (params->weight_bytes == 4)
        return true;
    params->divider = gf_divider_for((uint32_t)params->divisor);
    int64_t multiplier = GF_CEIL_DIV(1 << 24, params->divisor);
    params->multiplier = (multiplier * params->divisor - (1 << 24)) * 255 * params->divisor < 1 << 24
                             ? (uint32_t)multiplier
                             : 0;
    int32_t *bands = weights + gf_bands_offset(taps);
    for (int y = 0; y < matrix->height; y++)
        bands = gf_pack_band_across(bands, weights + y * matrix->width, program->shape, params->radius_x,
                                    params->weight_bytes);
    return true;
}
