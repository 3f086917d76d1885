// The separable convolution primitive, and the Gaussian's weights.
#include "filters/bands.h"
#include "filters/blur_blocks.h"
#include "filters/lower.h"
#include "filters/reference.h"
#include <math.h>

static void reference(const gf_work *work) {
    gf_separable_params params = work->separable;
    gf_shape shape = work->from;
    const uint32_t *weight = (const uint32_t *)work->table + params.radius;
    uint64_t *columns = work->scratch, max = gf_max_sample(shape.depth);
    uint64_t total = (uint64_t)1 << params.weight_bits, fraction = (uint64_t)1 << params.fraction_bits;
    int last = shape.channels - 1;
    for (int y = 0; y < shape.height; y++) {
        for (int x = 0; gf_is_column_wanted(shape, x); x++)
            for (int c = 0; c <= last; c++) {
                uint64_t sum = 0;
                for (int k = -params.radius; k <= params.radius; k++) {
                    uint64_t cover = !gf_has_alpha(shape) ? 1
                                     : c == last          ? max
                                                          : gf_source(work, x, y + k, last);
                    sum += weight[k] * cover * gf_source(work, x, y + k, c);
                }
                columns[x * shape.channels + c] = gf_rounded(sum, total / fraction);
            }
        for (int x = 0; gf_is_column_wanted(shape, x); x++) {
            uint64_t sums[4] = {0};
            for (int k = -params.radius; k <= params.radius; k++) {
                int source = gf_border_index(x + k, shape.width, work->border);
                for (int c = 0; c <= last && source != GF_OUTSIDE; c++)
                    sums[c] += weight[k] * columns[source * shape.channels + c];
            }
            uint64_t alpha = gf_rounded(sums[last], total);
            for (int c = 0; c <= last; c++)
                gf_output(work, x, y, c,
                          !gf_has_alpha(shape) ? gf_rounded(sums[c], total * fraction)
                          : c == last          ? gf_rounded(alpha, max * fraction)
                                               : gf_rounded(gf_rounded(sums[c], total) * max, alpha));
        }
    }
}

static gf_span rows_needed(const gf_work *work, gf_span out) {
    return gf_span_with_halo(work, out, work->separable.radius);
}

// Blocks; or row pairs; or int32 sums, a padded row of uint16 and a row of zeros.
static size_t cpu_scratch(const gf_work *work) {
    if (gf_blurs_in_blocks(work))
        return sizeof(uint32_t) * gf_blur_blocks_for(work).words;
    size_t padded = (size_t)(work->from.width + 2 * work->separable.radius) * (size_t)work->from.channels;
    int radius = work->separable.radius;
    size_t pairs = radius <= GF_PAIR_RADIUS ? gf_row_pairs_bytes(work->from, radius, radius) : 0;
    return GF_MAX(pairs, 2 * padded + 5 * (size_t)gf_row_samples(work->from));
}

static double cpu_cost(const gf_work *work) {
    int taps = 2 * work->separable.radius + 1;
    return work->separable.narrow ? 0.1 + 0.027 * taps : 0.2 + 0.075 * taps;
}

// Tiles filter their halos too, which dwarf a thin image unless the radius is small.
static bool suits_tiles(const gf_work *work) {
    return !gf_is_thin(work->from) || work->separable.radius <= GF_SMALL_BLUR_RADIUS;
}

static bool takes_narrow_bands(const gf_work *work) {
    return work->separable.narrow && suits_tiles(work);
}

static bool takes_planes(const gf_work *work) {
    return work->card.has_tensor_cores && suits_tiles(work) &&
           gf_suits_planes(work->from, work->separable.radius);
}

static unsigned fusions(const gf_work *work) {
    if (takes_narrow_bands(work))
        return GF_FUSES_GRAY | GF_FUSES_TABLE | GF_FUSES_DETAIL;
    return takes_planes(work) && work->from.channels == 4 && work->from.depth == 8 ? GF_FUSES_DETAIL : 0;
}

static int launches(const gf_work *work, gf_launch *launch) {
    int width = work->to.width, radius = work->separable.radius;
    if (takes_narrow_bands(work) && radius > GF_SHORT_RADIUS) {
        launch[0] = gf_cover(work, GF_KERNEL_long_blur_columns, gf_blur_chunks(work->from, radius), 1,
                             GF_BLOCK / 2, 0);
        launch[1] = gf_cover(work, GF_KERNEL_long_blur_rows, gf_row_bytes(work->to), GF_BLOCK, 16, 0);
        return 2;
    }
    if (takes_narrow_bands(work)) {
        bool is_close = gf_steps_across(work->from, radius) == 2;
        *launch = gf_cover_with_narrow_bands(
            work, is_close ? GF_KERNEL_blur_small_2_steps : GF_KERNEL_blur_small_3_steps,
            GF_KERNEL_blur_fused);
        return 1;
    }
    if (takes_planes(work)) {
        *launch = gf_cover_with_planes(work);
        return 1;
    }
    int stacked = gf_stacked_lines(work->to);
    launch[0] =
        gf_cover(work, GF_KERNEL_wide_blur_columns, width, GF_BLOCK, stacked * GF_BLUR_COLUMN_ROWS, 0);
    launch[1] = gf_is_thin(work->to)
                    ? gf_cover(work, GF_KERNEL_wide_blur_thin_rows, width, GF_BLOCK, stacked, 0)
                    : gf_cover(work, GF_KERNEL_wide_blur_rows, width, GF_BLOCK, 1,
                               4 * work->to.channels * (GF_BLOCK + 2 * radius));
    return 2;
}

static size_t gpu_scratch(const gf_work *work) {
    size_t rows = (size_t)gf_rows(work->out.span);
    if (!takes_narrow_bands(work))
        return takes_planes(work) ? 0 : 4 * (size_t)gf_row_samples(work->to) * rows;
    if (work->separable.radius <= GF_SHORT_RADIUS)
        return 0;
    return sizeof(uint16_t) * 32 * (size_t)gf_blur_chunks(work->from, work->separable.radius) *
           GF_ROUND_UP(rows, 16);
}

GF_DECLARE_CPU_ROUTES(separable);
static const gf_primitive separable = {.rows_needed = rows_needed,
                                       .fusions = fusions,
                                       .reference = reference,
                                       .cpu = GF_CPU_ROUTES(separable),
                                       .cpu_scratch = cpu_scratch,
                                       .cpu_cost = cpu_cost,
                                       .launches = launches,
                                       .gpu_scratch = gpu_scratch};

static double bell(int distance, double sigma) {
    return exp(-0.5 * (distance / sigma) * (distance / sigma));
}

// Rounds the running total from the tail inwards, so that errors do not pile up. The centre takes what is
// left, which makes the sum exact and the centre even.
static void quantise_gaussian(int32_t *centre, double sigma, int radius, int bits) {
    double total = 1, tail = 0;
    for (int k = 1; k <= radius; k++)
        total += 2 * bell(k, sigma);
    int32_t given = 0;
    for (int k = radius; k > 0; k--) {
        tail += bell(k, sigma) / total;
        centre[k] = centre[-k] = (int32_t)lround(ldexp(tail, bits)) - given;
        given += centre[k];
    }
    centre[0] = (1 << bits) - 2 * given;
}

bool gf_lower_gaussian(gf_program *program, double sigma, gf_error *error) {
    if (sigma == 0)
        return true;
    gf_shape shape = program->shape;
    int radius = (int)ceil(3 * sigma);
    gf_separable_params params = {radius, GF_SHORT_WEIGHT_BITS, GF_SHORT_FRACTION_BITS, true};
    if (radius > GF_SHORT_RADIUS)
        params = (gf_separable_params){radius, GF_LONG_WEIGHT_BITS, GF_LONG_FRACTION_BITS, true};
    // A weighted sample has 16 or 32 bits; its fraction fills up the uint32 between the passes.
    if (shape.depth == 16 || gf_has_alpha(shape))
        params = (gf_separable_params){radius, 30, shape.depth == 16 && gf_has_alpha(shape) ? 0 : 15, false};

    bool planes = gf_suits_planes(shape, radius);
    size_t bytes =
        planes ? gf_plane_table_bytes(radius) : gf_narrow_table_bytes(shape, radius, params.narrow ? 2 : 0);
    gf_stage *stage = gf_program_add(program, &separable, shape, bytes, error);
    if (!stage)
        return false;
    stage->work.separable = params;
    int32_t *weights = (int32_t *)stage->work.table;
    quantise_gaussian(weights + radius, sigma, radius, params.weight_bits);
    if (params.narrow)
        gf_pack_narrow_bands(weights, shape, radius, 2);
    if (planes)
        gf_pack_plane_bands(weights, shape, radius, 1U << params.fraction_bits);
    return true;
}
