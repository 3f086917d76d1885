#include "filters/cpu/rows.h"
#include "kernels/common/point_math.h"

// Neighbours count into different copies, so that a flat area does not wait on one counter.
enum { COPIES = 4, RUN = 256 };

GF_INLINE void count_row(gf_shape shape, const uint8_t *row, int x, int end, uint32_t counts[COPIES][256]) {
    for (int inside = GF_MIN(end, shape.width); x + COPIES <= inside; x += COPIES)
        for (int i = 0; i < COPIES; i++)
            counts[i][gf_clahe_bin(shape, row, x + i)]++;
    for (; x < end; x++)
        counts[0][gf_clahe_bin(shape, row, gf_border_index(x, shape.width, GPUFILTER_BORDER_MIRROR))]++;
}

static void equalise_tile(const gf_work *work, int column, int row, uint8_t *table) {
    const gf_clahe_params *params = &work->clahe;
    uint32_t counts[COPIES][256] = {0}, excess = 0, reached = 0;
    int left = column * params->tile_width;
    for (int y = row * params->tile_rows; y < (row + 1) * params->tile_rows && !is_cancelled_at(y); y++)
        GF_WITH_PIXEL_TYPE(shape, work->from,
                           count_row(shape, gf_input_row(work, y), left, left + params->tile_width, counts))
    for (int bin = 0; bin < 256; bin++) {
        for (int i = 1; i < COPIES; i++)
            counts[0][bin] += counts[i][bin];
        excess += counts[0][bin] - GF_MIN(counts[0][bin], params->limit);
    }
    for (uint32_t bin = 0; bin < 256; bin++) {
        reached += GF_MIN(counts[0][bin], params->limit) + gf_clahe_share(excess, bin);
        table[bin] = gf_clahe_level(params, reached);
    }
}

static void blend_rows(const uint8_t *restrict above, const uint8_t *restrict below, int weight, int count,
                       int32_t *restrict out) {
    for (int i = 0; i < count; i++)
        out[i] = (above[i] << GF_CLAHE_BITS) + (below[i] - above[i]) * weight;
}

// At 8 bits, from tables that are blended for this row.
GF_INLINE void map_run(gf_shape shape, const int32_t *restrict blended, const gf_clahe_place *restrict places,
                       const uint8_t *restrict in, uint8_t *restrict out, int count) {
    uint8_t lumas[RUN], levels[RUN];
    for (int x = 0; x < count; x++)
        lumas[x] = (uint8_t)gf_clahe_bin(shape, in, x);
    for (int x = 0; x < count; x++) {
        int32_t before = blended[256 * places[x].before + lumas[x]],
                after = blended[256 * places[x].after + lumas[x]];
        levels[x] = (uint8_t)(((before << GF_CLAHE_BITS) + (after - before) * places[x].weight +
                               (1 << (2 * GF_CLAHE_BITS - 1))) >>
                              2 * GF_CLAHE_BITS);
    }
    for (int x = 0; x < count; x++) {
        uint32_t pixel[4] = {0};
        gf_load_pixel(shape, in, x, pixel);
        gf_shift_luma(shape, pixel, lumas[x], levels[x]);
        gf_store_pixel(shape, out, x, pixel);
    }
}

GF_INLINE void map_row(const gf_work *work, gf_shape shape, int y) {
    const gf_clahe_place *places = work->table, down = places[shape.width + y];
    const uint8_t *tables = work->scratch, *in = gf_row(work->in, y);
    uint8_t *out = gf_row(work->out, y);
    int tiles = work->clahe.tiles;
    if (shape.depth == 8 && shape.width >= 16 * tiles) {
        int32_t *blended = (int32_t *)((uint8_t *)work->scratch + gf_clahe_table_bytes(work));
        blend_rows(tables + 256 * tiles * down.before, tables + 256 * tiles * down.after, down.weight,
                   256 * tiles, blended);
        for (int x = 0; x < shape.width; x += RUN)
            map_run(shape, blended, places + x, in + x * shape.channels, out + x * shape.channels,
                    GF_MIN(RUN, shape.width - x));
        return;
    }
    for (int x = 0; x < shape.width; x++) {
        uint32_t pixel[4] = {0};
        gf_load_pixel(shape, in, x, pixel);
        gf_clahe_pixel(shape, tables, tiles, places[x], down, pixel);
        gf_store_pixel(shape, out, x, pixel);
    }
}

GF_CPU_ROUTE(clahe) {
    int tiles = work->clahe.tiles;
    // A side with fewer pixels than tiles leaves the later tiles unused.
    const gf_clahe_place *across = work->table, *down = across + work->from.width;
    memset(work->scratch, 0, gf_clahe_table_bytes(work));
    for (int row = 0; row <= down[work->from.height - 1].after; row++)
        for (int column = 0; column <= across[work->from.width - 1].after; column++)
            equalise_tile(work, column, row, (uint8_t *)work->scratch + 256 * (row * tiles + column));
    for (int y = 0; is_row_wanted(work, y); y++)
        GF_WITH_PIXEL_TYPE(shape, work->from, map_row(work, shape, y))
}
