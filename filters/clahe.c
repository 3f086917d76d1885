// The primitive that equalises each tile's clipped histogram, and blends between tiles (Zuiderveld 1994).
// Tiles, clipping and rounding follow OpenCV.
#include "filters/lower.h"
#include "filters/reference.h"
#include "kernels/common/point_math.h"

static int64_t luma_at(const gf_work *work, int x, int y) {
    uint32_t pixel[4] = {0};
    for (int c = 0; c < gf_colours(work->from); c++)
        pixel[c] = (uint32_t)gf_source(work, x, y, c);
    return gf_pixel_luma(work->from, pixel);
}

static void equalise_tile(const gf_work *work, int column, int row, uint8_t *table) {
    const gf_clahe_params *params = &work->clahe;
    uint32_t counts[256] = {0}, excess = 0, reached = 0;
    gf_shape tile = {params->tile_width, params->tile_rows};
    GF_FOR_EACH_PIXEL(tile, x, y) {
        uint64_t luma = (uint64_t)luma_at(work, column * tile.width + x, row * tile.height + y);
        counts[gf_rounded(luma * 255, gf_max_sample(work->from.depth))]++;
    }
    for (int bin = 0; bin < 256; bin++)
        excess += counts[bin] - GF_MIN(counts[bin], params->limit);
    for (uint32_t bin = 0; bin < 256; bin++) {
        reached += GF_MIN(counts[bin], params->limit) + gf_clahe_share(excess, bin);
        table[bin] = gf_clahe_level(params, reached);
    }
}

static void reference(const gf_work *work) {
    gf_shape shape = work->to;
    uint8_t(*tables)[256] = work->scratch;
    const gf_clahe_place *places = work->table;
    const int tiles = work->clahe.tiles;
    const int64_t one = 1 << GF_CLAHE_BITS, scale = gf_level_scale(shape.depth),
                  max = gf_max_sample(shape.depth);
    for (int tile = 0; tile < tiles * tiles; tile++)
        equalise_tile(work, tile % tiles, tile / tiles, tables[tile]);
    GF_FOR_EACH_PIXEL(shape, x, y) {
        gf_clahe_place across = places[x], down = places[shape.width + y];
        int64_t luma = luma_at(work, x, y), sum = 0;
        // Between two tiles each way, and at 16 bits between two bins.
        for (int corner = 0; corner < 8; corner++) {
            int64_t weight = (corner & 1 ? across.weight : one - across.weight) *
                             (corner & 2 ? down.weight : one - down.weight) *
                             (corner & 4 ? luma % scale : scale - luma % scale);
            int tile =
                (corner & 2 ? down.after : down.before) * tiles + (corner & 1 ? across.after : across.before);
            sum += weight ? weight * tables[tile][luma / scale + corner / 4] : 0;
        }
        int64_t change = (int64_t)gf_rounded((uint64_t)sum, (uint64_t)(one * one)) - luma;
        for (int c = 0; c < shape.channels; c++) {
            int64_t sample = (int64_t)gf_source(work, x, y, c) + (gf_is_alpha(shape, c) ? 0 : change);
            gf_output(work, x, y, c, (uint64_t)GF_CLAMP(sample, 0, max));
        }
    }
}

// The tables, and one row of them blended.
static size_t cpu_scratch(const gf_work *work) {
    return gf_clahe_table_bytes(work) + 256 * sizeof(int32_t) * (size_t)work->clahe.tiles;
}

// The tables, and the counts of each tile's bands.
static size_t gpu_scratch(const gf_work *work) {
    return gf_clahe_table_bytes(work) * (1 + sizeof(uint32_t) * (size_t)work->clahe.bands);
}

static double cpu_cost(const gf_work *work) {
    return work->to.depth == 8 ? 1.3 : 5;
}

static int launches(const gf_work *work, gf_launch *launch) {
    int tiles = work->clahe.tiles * work->clahe.tiles;
    launch[0] = (gf_launch){GF_KERNEL_clahe_count, tiles, work->clahe.bands, 4 * GF_HISTOGRAM_BINS};
    launch[1] = (gf_launch){GF_KERNEL_clahe_tables, tiles, 1, 2 * GF_SCAN_SHARED};
    launch[2] = gf_cover_with_quads(work, work->to.depth == 8 ? GF_KERNEL_clahe8 : GF_KERNEL_clahe16);
    return 3;
}

GF_DECLARE_CPU_ROUTES(clahe);
static const gf_primitive clahe = {.rows_needed = gf_all_rows,
                                   .needs_frame = gf_always,
                                   .whole = true,
                                   .reference = reference,
                                   .cpu = GF_CPU_ROUTES(clahe),
                                   .cpu_scratch = cpu_scratch,
                                   .cpu_cost = cpu_cost,
                                   .launches = launches,
                                   .gpu_scratch = gpu_scratch};

static void list_places(gf_clahe_place *places, int count, int64_t side, int tiles) {
    for (int i = 0; i < count; i++) {
        int64_t halves = 2 * (int64_t)i + side, after = halves / (2 * side);
        places[i] = (gf_clahe_place){
            (uint8_t)GF_MAX(after - 1, 0), (uint8_t)GF_MIN(after, tiles - 1),
            (uint16_t)gf_rounded((uint64_t)(halves % (2 * side)) << GF_CLAHE_BITS, 2 * (uint64_t)side)};
    }
}

bool gf_lower_clahe(gf_program *program, double clip, int tiles, gf_error *error) {
    enum { BAND_PIXELS = 1 << 16, MOST_BANDS = 256 };
    gf_shape shape = program->shape;
    // If either side does not divide, OpenCV extends both.
    int extra = shape.width % tiles || shape.height % tiles;
    gf_clahe_params params = {tiles, shape.width / tiles + extra, shape.height / tiles + extra};
    double area = (double)params.tile_width * params.tile_rows;
    params.bands = (int)GF_CLAMP(area / BAND_PIXELS, 1, GF_MIN(params.tile_rows, MOST_BANDS));
    params.limit = (uint32_t)(clip > 0 ? GF_CLAMP(clip * area / 256, 1, area) : area);
    params.scale = 255.0F / (float)area;
    gf_stage *stage = gf_program_add(
        program, &clahe, shape, sizeof(gf_clahe_place) * ((size_t)shape.width + (size_t)shape.height), error);
    if (!stage)
        return false;
    stage->work.clahe = params;
    stage->work.border = GPUFILTER_BORDER_MIRROR;
    list_places((gf_clahe_place *)stage->work.table, shape.width, params.tile_width, tiles);
    list_places((gf_clahe_place *)stage->work.table + shape.width, shape.height, params.tile_rows, tiles);
    return true;
}
