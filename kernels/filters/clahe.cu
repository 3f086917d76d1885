// CLAHE in three launches. Scratch memory holds
//
//   uint8  tables[tile][256]           made by a block for each tile, with a thread for each bin
//   uint32 counts[tile][band][256]     made first, by a block for each band of a tile's rows
#include "kernels/common/point_math.h"
#include "kernels/common/scan.cuh"
#include "kernels/filters/quads.cuh"

static_assert(GF_BLOCK == 256, "a thread for each bin");

GF_DEVICE uint32_t *counts_of(const gf_work &work, int band) {
    return (uint32_t *)((uint8_t *)work.scratch + gf_clahe_table_bytes(&work)) +
           256 * (block_x() * work.clahe.bands + band);
}

// Each lane has a copy of the bins in a bank of its own, and each warp takes rows.
GF_DEVICE void count_band(const gf_work &work, gf_shape shape, uint32_t *copies) {
    gf_clahe_params params = work.clahe;
    int band = (int)blockIdx.y, lane = thread_index() % 32,
        rows = GF_CEIL_DIV(params.tile_rows, params.bands);
    int left = block_x() % params.tiles * params.tile_width,
        top = block_x() / params.tiles * params.tile_rows;
    int end = left + params.tile_width, inside = GF_MIN(end, shape.width);
    for (int y = band * rows + thread_index() / 32; y < GF_MIN((band + 1) * rows, params.tile_rows);
         y += GF_BLOCK / 32) {
        const uint8_t *row = gf_input_row(&work, top + y);
        int x = left + lane;
        for (; x + 3 * 32 < inside; x += 4 * 32) {
            uint32_t bins[4];
            GF_UNROLL
            for (int i = 0; i < 4; i++)
                bins[i] = gf_clahe_bin(shape, row, x + 32 * i);
            GF_UNROLL
            for (int i = 0; i < 4; i++)
                atomicAdd(copies + 32 * bins[i] + lane, 1U);
        }
        for (; x < end; x += 32)
            atomicAdd(copies + 32 * gf_clahe_bin(shape, row, gf_border_index(x, shape.width, work.border)) +
                          lane,
                      1U);
    }
}

GF_KERNEL(clahe_count) {
    uint32_t *copies = (uint32_t *)shared_memory(), total = 0;
    for (int i = thread_index(); i < GF_HISTOGRAM_BINS; i += GF_BLOCK)
        copies[i] = 0;
    __syncthreads();
    GF_WITH_PIXEL_TYPE(shape, work.from, count_band(work, shape, copies))
    __syncthreads();
    for (int copy = 0; copy < 32; copy++)
        total += copies[32 * thread_index() + (copy + thread_index()) % 32];
    counts_of(work, (int)blockIdx.y)[thread_index()] = total;
}

GF_KERNEL(clahe_tables) {
    uint32_t count = 0;
    for (int band = 0; band < work.clahe.bands; band++)
        count += counts_of(work, band)[thread_index()];
    uint32_t kept = GF_MIN(count, work.clahe.limit);
    kept += gf_clahe_share(scan_block(count - kept).total, thread_index());
    uint32_t reached = scan_block(kept, (uint32_t *)shared_after_scan()).before + kept;
    ((uint8_t *)work.scratch)[256 * block_x() + thread_index()] = gf_clahe_level(&work.clahe, reached);
}

template <int channels, int depth> GF_DEVICE void map_lumas(const gf_work &work) {
    const gf_shape shape = {work.to.width, work.to.height, channels, depth};
    const gf_clahe_place *places = (const gf_clahe_place *)work.table;
    gf_clahe_place across[4];
    GF_UNROLL
    for (int i = 0; i < 4; i++)
        across[i] = places[GF_MIN(4 * find_lane(work, 0).index + i, shape.width - 1)];
    change_quads<channels, depth>(work, [&](quad<channels, depth> &pixels, int, int y) {
        gf_clahe_place down = places[shape.width + y];
        change_pixels(pixels, [&](int pixel, uint32_t *samples) {
            gf_clahe_pixel(shape, (const uint8_t *)work.scratch, work.clahe.tiles, across[pixel], down,
                           samples);
        });
    });
}

GF_KERNEL(clahe8) {
    WITH_CHANNELS_AT(8, map_lumas, work);
}

GF_KERNEL(clahe16) {
    WITH_CHANNELS_AT(16, map_lumas, work);
}
