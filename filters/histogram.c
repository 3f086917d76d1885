// The primitive that counts samples, and the tables that come from its counts.
#include "filters/lower.h"
#include "filters/reference.h"

typedef unsigned __int128 wide;

static void reference(const gf_work *work) {
    gf_shape shape = work->from;
    GF_FOR_EACH_PIXEL(shape, x, y) {
        uint32_t *counts = (uint32_t *)gf_row(work->out, y / work->histogram.rows);
        for (int c = 0; c < gf_colours(shape); c++)
            if (!gf_has_alpha(shape) || gf_source(work, x, y, shape.channels - 1))
                counts[gf_source(work, x, y, c)]++;
    }
}

static gf_span rows_needed(const gf_work *work, gf_span out) {
    int rows = work->histogram.rows;
    return (gf_span){out.top * rows, GF_MIN(out.bottom * rows, work->from.height)};
}

static double cpu_cost(const gf_work *work) {
    return 0.6 * work->histogram.rows * gf_row_samples(work->from) / work->to.width;
}

static int launches(const gf_work *work, gf_launch *launch) {
    *launch = gf_cover(work, GF_KERNEL_histogram, 1 << work->from.depth, GF_HISTOGRAM_BINS, 1,
                       4 * GF_HISTOGRAM_BINS);
    return 1;
}

GF_DECLARE_CPU_ROUTES(histogram);
static const gf_primitive histogram = {.rows_needed = rows_needed,
                                       .needs_frame = gf_always,
                                       .reference = reference,
                                       .cpu = GF_CPU_ROUTES(histogram),
                                       .cpu_cost = cpu_cost,
                                       .launches = launches};

bool gf_lower_from_histogram(gf_program *program, gf_table_builder *build, gf_error *error) {
    gf_shape shape = program->shape;
    // Enough samples in a band to dwarf its counts, and few enough to share out.
    int rows = GF_MAX((shape.depth == 8 ? 1 << 17 : 1 << 21) / gf_row_samples(shape), 1);
    gf_shape counts = {2 << shape.depth, GF_CEIL_DIV(shape.height, rows), 1, 16};
    uint64_t max_pixels = program->max_pixels;
    program->max_pixels = UINT64_MAX; // counts are not pixels
    gf_stage *stage = gf_program_add(program, &histogram, counts, 0, error);
    program->max_pixels = max_pixels;
    program->shape = shape;
    if (!stage)
        return false;
    stage->work.histogram.rows = rows;
    stage->builds_next_table = build;
    return gf_lower_lookup(program, error) != NULL;
}

typedef struct {
    int lowest, highest;
    uint64_t total;
} extent;

static extent extent_of(const uint64_t *counts, int depth) {
    extent found = {0};
    for (int value = 0; value < 1 << depth; value++) {
        found.lowest = found.total ? found.lowest : value;
        found.highest = counts[value] ? value : found.highest;
        found.total += counts[value];
    }
    return found;
}

// `part` of `whole` as a sample. An image with one value has no range to spread, and stays as it is.
static void store_share(uint8_t *table, int value, int depth, uint64_t part, uint64_t whole) {
    wide max = gf_max_sample(depth);
    gf_store_sample(table, value, depth,
                    whole ? (uint32_t)((2 * max * part + whole) / (2 * (wide)whole)) : (uint32_t)value);
}

void gf_build_equalizer(const uint64_t *counts, int depth, uint8_t *table) {
    extent range = extent_of(counts, depth);
    uint64_t reached = 0;
    for (int value = 0; value < 1 << depth; value++) {
        reached += value > range.lowest ? counts[value] : 0;
        store_share(table, value, depth, reached, range.total - counts[range.lowest]);
    }
}

void gf_build_stretch(const uint64_t *counts, int depth, uint8_t *table) {
    extent range = extent_of(counts, depth);
    int width = range.total ? range.highest - range.lowest : 0;
    for (int value = 0; value < 1 << depth; value++)
        store_share(table, value, depth, (uint64_t)GF_CLAMP(value - range.lowest, 0, width), (uint64_t)width);
}

// Otsu 1979: the first split that maximises the variance between the two classes.
void gf_build_otsu(const uint64_t *counts, int depth, uint8_t *table) {
    wide total = 0, mass = 0, below = 0, mass_below = 0;
    for (int value = 0; value < 1 << depth; value++) {
        total += counts[value];
        mass += (wide)counts[value] * (unsigned)value;
    }
    int threshold = 127 * gf_level_scale(depth); // for an image of one value
    double best = 0;
    for (int value = 0; value < 1 << depth; value++) {
        below += counts[value];
        mass_below += (wide)counts[value] * (unsigned)value;
        double gap = (double)(mass * below - mass_below * total);
        double variance = gap > 0 ? gap * gap / (double)(below * (total - below)) : 0;
        threshold = variance > best ? value : threshold;
        best = GF_MAX(best, variance);
    }
    for (int value = 0; value < 1 << depth; value++)
        gf_store_sample(table, value, depth, value > threshold ? gf_max_sample(depth) : 0);
}
