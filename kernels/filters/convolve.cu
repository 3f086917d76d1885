// 2D convolution: a band matrix for each row of weights where sums fit an int, and 64-bit sums for the rest.
// A 16-bit image passes for bytes, whose low and high sums meet at the end.
#include "kernels/filters/bands.cuh"

enum { GROUPS = GF_WARP_ROWS / 16 };

// A warp makes 32 columns of three matrices, whose rows interleave: one's input for a row of weights is then
// the next one's for the row above, and is loaded once. The weights' top byte is signed. The host chose this
// kernel because a whole sum fits an int; the low bytes' part may wrap.
template <int bytes>
GF_DEVICE void convolve_part(const gf_work &work, const uint8_t *row, int pitch, int top, int left) {
    const gf_convolve_params &params = work.convolve; // a copy would spill in a wave
    int steps = gf_steps_across(work.from, params.radius_x), band_chunks = gf_band_words_across(steps) / 4;
    const uint4 *band = my_part_of((const uint32_t *)work.table +
                                   gf_bands_offset((2 * params.radius_x + 1) * (2 * params.radius_y + 1)));
    bool is_deep = bytes == 1 && work.from.depth == 16;
    int sums[GROUPS][bytes][4][4] = {};
    GF_UNROLL
    for (int i = 0; i < 16 * GROUPS; i++)
        sums[i / 16][0][i / 4 % 4][i % 4] = i / 4 % 2 && is_deep ? 0 : (int)params.bias;
    GF_NO_UNROLL
    for (int step = 0; step < steps; step++, band += STEP_CHUNKS, row += 32) {
        uint4 samples[GROUPS] = {load_matrix(row, GROUPS * pitch), load_matrix(row + pitch, GROUPS * pitch)};
        GF_NO_UNROLL
        for (int first = 0; first <= 2 * params.radius_y; first += GROUPS) {
            GF_UNROLL
            for (int turn = 0; turn < GROUPS; turn++) {
                int dy = first + turn;
                if (dy > 2 * params.radius_y)
                    break;
                band_step low = load_band(band + dy * bytes * band_chunks),
                          high = load_band(band + (dy * bytes + bytes - 1) * band_chunks);
                samples[(turn + 2) % GROUPS] = load_matrix(row + (dy + 2) * pitch, GROUPS * pitch);
                GF_UNROLL
                for (int group = 0; group < GROUPS; group++) {
                    if (bytes == 2)
                        add_band<false>(sums[group][0], samples[(turn + group) % GROUPS], low);
                    add_band<true>(sums[group][bytes - 1], samples[(turn + group) % GROUPS], high);
                }
            }
        }
    }
    GF_UNROLL
    for (int group = 0; group < GROUPS; group++) {
        auto clamped = [&](int j, int i) {
            int sum = (int)(sums[group][0][j][i] + (bytes == 2 ? 256U * sums[group][bytes - 1][j][i] : 0));
            return (uint32_t)clamp_from_zero(sum, 255 * (int)params.divisor);
        };
        uint32_t samples[PRODUCTS][4];
        auto set_each = [&](auto sample) {
            GF_UNROLL
            for (int i = 0; i < 4 * PRODUCTS; i++)
                samples[i / 4][i % 4] = sample(i / 4, i % 4);
        };
        if (is_deep)
            set_each([&](int j, int i) {
                int sum = (int)(sums[group][0][j & 2][i] + 256U * sums[group][0][j | 1][i]);
                return gf_divide(clamp_from_zero(sum, 65535 * (int)params.divisor), params.divider)
                       << (j % 2 ? 16 : 24);
            });
        else if (params.multiplier)
            set_each([&](int j, int i) { return clamped(j, i) * params.multiplier; });
        else
            set_each([&](int j, int i) { return gf_divide(clamped(j, i), params.divider) << 24; });
        store_products<GROUPS>(
            work, top + group, left, [&](int j, int i) { return samples[j][i]; }, gf_has_alpha(work.from),
            [&](uint2 made, int y, int offset) {
                uint2 input = load_input_bytes(work, y, offset);
                return uint2{blend(made.x, input.x, alpha_mask(work.from, 0)),
                             blend(made.y, input.y, alpha_mask(work.from, 1))};
            });
    }
}

template <int bytes> GF_DEVICE void convolve_bands(const gf_work &work) {
    static_assert(GF_TILE_BYTES == GF_BLOCK, "32 columns for each warp");
    int radius_x = work.convolve.radius_x, radius_y = work.convolve.radius_y,
        rows = gf_convolve_rows(radius_y);
    int pitch = gf_convolve_pitch(&work), width = gf_tile_width(&work, GF_TILE_BYTES);
    int top = block_top(work, rows), left = block_x() * width, mine = 32 * warp_index();
    stage_rows(work, shared_memory(), left - gf_halo_bytes(work.from, radius_x), top - radius_y, pitch,
               pitch - 16, rows + 2 * radius_y);
    bool has_columns = mine < GF_MIN(width, gf_row_bytes(work.to) - left);
    GF_NO_UNROLL
    for (int y = 0; y < rows && top + y < work.out.span.bottom && has_columns; y += GF_WARP_ROWS)
        convolve_part<bytes>(work, shared_memory() + y * pitch + mine + matrix_offset(GROUPS * pitch), pitch,
                             top + y, left + mine);
}

GF_DENSE_KERNEL(convolve_int8, 3) {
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
