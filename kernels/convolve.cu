// 2D convolution: a band matrix for each row of weights for 8-bit images, and 64-bit sums for the rest.
#include "kernels/bands.cuh"

// A warp makes 32 columns of the tile. The weights' top byte is signed. The host chose this kernel because a
// whole sum fits an int; the parts by byte are below 63^2 * 2^16.
template <int bytes> GF_DEVICE void convolve_bands(const gf_work &work) {
    static_assert(GF_TILE_ROWS == 32 && GF_TILE_BYTES == GF_BLOCK, "two groups of rows for each warp");
    gf_convolve_params params = work.convolve;
    int pitch = gf_convolve_pitch(work.from, params.radius_x),
        steps = gf_steps_across(work.from, params.radius_x);
    int top = block_top(work, GF_TILE_ROWS), left = block_x() * GF_TILE_BYTES,
        mine = thread_index() / 32 * 32;
    stage_rows(work, shared_memory(), left - gf_halo_bytes(work.from, params.radius_x), top - params.radius_y,
               pitch, GF_TILE_ROWS + 2 * params.radius_y);
    if (left + mine >= gf_row_bytes(work.to))
        return;
    const uint32_t *band =
        (const uint32_t *)work.table + gf_bands_offset((2 * params.radius_x + 1) * (2 * params.radius_y + 1));
    const uint8_t *row = shared_memory() + quad_index() * pitch + mine + 8 * quad_member();
    int sums[2][bytes][4][4] = {};
    for (int dy = 0; dy <= 2 * params.radius_y; dy++, row += pitch, band += bytes * gf_band_words(steps)) {
        GF_NO_UNROLL
        for (int step = 0; step < steps; step++) {
            band_step low = load_band(band + 32 * step),
                      high = load_band(band + 32 * step + (bytes - 1) * gf_band_words(steps));
            GF_UNROLL
            for (int group = 0; group < 2; group++) {
                uint2 upper = *(const uint2 *)(row + 16 * group * pitch + 32 * step),
                      lower = *(const uint2 *)(row + (16 * group + 8) * pitch + 32 * step);
                uint4 samples = {upper.x, lower.x, upper.y, lower.y};
                if (bytes == 2)
                    add_band<false>(sums[group][0], samples, low);
                add_band<true>(sums[group][bytes - 1], samples, high);
            }
        }
    }
    GF_UNROLL
    for (int group = 0; group < 2; group++)
        store_products(work, top + 16 * group, left + mine, alpha_mask(work.from), [&](int j, int i) {
            int sum = (int)((uint32_t)params.bias + sums[group][0][j][i] +
                            (bytes == 2 ? 256U * sums[group][bytes - 1][j][i] : 0));
            return gf_divide(GF_CLAMP(sum, 0, 255 * (int)params.divisor), params.divider);
        });
}

GF_KERNEL(convolve_int8) {
    convolve_bands<1>(work);
}

GF_KERNEL(convolve_int16) {
    convolve_bands<2>(work);
}

GF_DEVICE void convolve_pixel(const gf_work &work, gf_shape shape, pixel_tile tile) {
    gf_convolve_params params = work.convolve;
    const int32_t *weights = (const int32_t *)work.table;
    int64_t sums[3] = {}; // below 63^2 * 2^31 * 2^16
    for (int dy = -params.radius_y; dy <= params.radius_y; dy++)
        for (int dx = -params.radius_x; dx <= params.radius_x; dx++) {
            int32_t weight = __ldg(weights++);
            GF_UNROLL
            for (int c = 0; c < gf_colours(shape); c++)
                sums[c] += (int64_t)weight * (int32_t)gf_load_sample(tile.centre + dy * tile.pitch,
                                                                     dx * shape.channels + c, shape.depth);
        }
    uint32_t colours[3];
    GF_UNROLL
    for (int c = 0; c < gf_colours(shape); c++)
        colours[c] = gf_convolve_result(&params, sums[c], shape.depth);
    store_colours(work, shape, tile, colours);
}

GF_KERNEL(convolve_any) {
    pixel_tile tile = stage_pixels(work, work.convolve.radius_x, work.convolve.radius_y);
    if (tile.stores)
        GF_WITH_PIXEL_TYPE(shape, work.from, convolve_pixel(work, shape, tile))
}
