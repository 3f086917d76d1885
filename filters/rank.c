// The two primitives that pick one sample of a square: its median, and its least or largest.
#include "filters/lower.h"
#include "filters/reference.h"

// Counts the window's high bytes to find the median's, then the low bytes under that one.
static uint64_t median_at(const gf_work *work, int x, int y, int channel) {
    int radius = work->rank.radius, rank = 2 * radius * (radius + 1);
    uint64_t found = 0;
    for (int shift = work->from.depth - 8; shift >= 0; shift -= 8) {
        uint16_t counts[256] = {0};
        for (int dy = -radius; dy <= radius; dy++)
            for (int dx = -radius; dx <= radius; dx++) {
                uint64_t sample = gf_source(work, x + dx, y + dy, channel) >> shift;
                if (sample / 256 == found)
                    counts[sample % 256]++;
            }
        for (found *= 256; rank >= counts[found % 256]; found++)
            rank -= counts[found % 256];
    }
    return found;
}

static void median_reference(const gf_work *work) {
    GF_FOR_EACH_PIXEL(work->to, x, y) {
        for (int c = 0; c < work->to.channels; c++)
            gf_output(work, x, y, c,
                      gf_is_alpha(work->to, c) ? gf_source(work, x, y, c) : median_at(work, x, y, c));
    }
}

static uint64_t pick(const gf_work *work, uint64_t a, uint64_t b) {
    return work->rank.greatest ? GF_MAX(a, b) : GF_MIN(a, b);
}

static void extreme_reference(const gf_work *work) {
    gf_shape shape = work->from;
    int radius = work->rank.radius;
    uint64_t *columns = work->scratch;
    for (int y = 0; y < shape.height; y++)
        for (int c = 0; c < shape.channels; c++) {
            int reach = gf_is_alpha(shape, c) ? 0 : radius;
            for (int x = 0; gf_is_column_wanted(shape, x); x++) {
                columns[x] = gf_source(work, x, y, c);
                for (int k = -reach; k <= reach; k++)
                    columns[x] = pick(work, columns[x], gf_source(work, x, y + k, c));
            }
            for (int x = 0; gf_is_column_wanted(shape, x); x++) {
                uint64_t found = columns[x];
                for (int k = -reach; k <= reach; k++) {
                    int source = gf_border_index(x + k, shape.width, work->border);
                    found = pick(work, found, source == GF_OUTSIDE ? 0 : columns[source]);
                }
                gf_output(work, x, y, c, found);
            }
        }
}

static gf_span rows_needed(const gf_work *work, gf_span out) {
    return gf_span_with_halo(work, out, work->rank.radius);
}

static bool has_network(const gf_work *work) {
    return work->from.depth == 8 && work->rank.radius <= GF_NETWORK_RADIUS;
}

// Where the CPU has no wide vectors, tallies also stand in for the larger networks.
static size_t median_cpu_scratch(const gf_work *work) {
    int radius = work->rank.radius;
    size_t window = gf_window_bytes(work->from, radius, radius + gf_median_rows_together(work) - 1) +
                    (size_t)gf_row_bytes(work->from);
    size_t tallies = work->from.depth == 8 && radius > 2 ? gf_tally_bytes(GF_TALLY_BAND + 2 * radius) : 0;
    return work->from.depth == 8 && !has_network(work) ? tallies : GF_MAX(window, tallies);
}

static double median_cpu_cost(const gf_work *work) {
    int side = 2 * work->rank.radius + 1;
    return has_network(work) ? 0.03 * side * side : work->from.depth == 8 ? 12 : 0.6 * side * side;
}

static int median_launches(const gf_work *work, gf_launch *launch) {
    static const gf_kernel networks[GF_NETWORK_RADIUS] = {GF_KERNEL_median3, GF_KERNEL_median5,
                                                          GF_KERNEL_median7, GF_KERNEL_median9};
    int radius = work->rank.radius;
    if (has_network(work))
        *launch = gf_cover_with_word_tiles(work, networks[radius - 1], radius);
    else if (work->from.depth == 8)
        *launch =
            gf_cover(work, GF_KERNEL_median_sliding, gf_row_bytes(work->to), gf_median_columns(work),
                     gf_median_rows(radius), 256 * gf_median_count_bytes(radius) * gf_median_columns(work));
    else
        *launch = gf_cover_with_pixel_tiles(work, GF_KERNEL_median16, radius, radius);
    return 1;
}

// Two padded rows, or a window's height of GF_BAND_BYTES.
static size_t extreme_cpu_scratch(const gf_work *work) {
    return GF_MAX(2 * gf_window_pitch(work->from, gf_extreme_radius(work, work->from.width)),
                  GF_BAND_BYTES * (2 * (size_t)gf_extreme_radius(work, work->from.height) + 1));
}

static double extreme_cpu_cost(const gf_work *work) {
    return 0.05 * work->from.depth;
}

static int extreme_launches(const gf_work *work, gf_launch *launch) {
    int down = gf_extreme_radius(work, work->from.height), across = gf_extreme_radius(work, work->from.width),
        bytes = gf_row_bytes(work->to);
    launch[0] =
        gf_cover(work, GF_KERNEL_extreme_columns, bytes, 16 * GF_LANES, GF_LANE_ROWS * (2 * down + 1), 0);
    launch[1] = gf_is_thin(work->from)
                    ? gf_cover(work, GF_KERNEL_extreme_thin_rows, 1, 1, GF_BLOCK, 0)
                    : gf_cover(work, GF_KERNEL_extreme_rows, bytes, GF_EXTREME_SPAN, 1,
                               2 * (GF_EXTREME_SPAN + 2 * gf_halo_bytes(work->from, across) + 16));
    return 2;
}

static size_t extreme_gpu_scratch(const gf_work *work) {
    return gf_pitch(work->to) * (size_t)gf_rows(work->out.span);
}

static unsigned fusions(const gf_work *work) {
    return has_network(work) ? GF_FUSES_GRAY | GF_FUSES_TABLE : 0;
}

GF_DECLARE_CPU_ROUTES(median);
static const gf_primitive median = {.rows_needed = rows_needed,
                                    .transpose = gf_is_symmetric,
                                    .keeps_levels = true,
                                    .fusions = fusions,
                                    .reference = median_reference,
                                    .cpu = GF_CPU_ROUTES(median),
                                    .cpu_scratch = median_cpu_scratch,
                                    .cpu_cost = median_cpu_cost,
                                    .launches = median_launches};

GF_DECLARE_CPU_ROUTES(extreme);
static const gf_primitive extreme = {.rows_needed = rows_needed,
                                     .transpose = gf_is_symmetric,
                                     .keeps_levels = true,
                                     .reference = extreme_reference,
                                     .cpu = GF_CPU_ROUTES(extreme),
                                     .cpu_scratch = extreme_cpu_scratch,
                                     .cpu_cost = extreme_cpu_cost,
                                     .launches = extreme_launches,
                                     .gpu_scratch = extreme_gpu_scratch};

static bool add(gf_program *program, const gf_primitive *primitive, gf_rank_params params, gf_error *error) {
    if (params.radius == 0)
        return true;
    gf_stage *stage = gf_program_add(program, primitive, program->shape, 0, error);
    if (stage)
        stage->work.rank = params;
    return stage != NULL;
}

bool gf_lower_median(gf_program *program, int radius, gf_error *error) {
    return add(program, &median, (gf_rank_params){radius, false}, error);
}

bool gf_lower_extreme(gf_program *program, int radius, bool greatest, gf_error *error) {
    return add(program, &extreme, (gf_rank_params){radius, greatest}, error);
}
