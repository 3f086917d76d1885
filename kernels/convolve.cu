// 2D convolution: packed dot products for 8-bit images, and 64-bit sums for the rest.
#include "kernels/tile.cuh"

// One quad of weights for each of the four phases.
struct int8_weights {
    uint4 phases;
};
struct int16_weights {
    uint4 upper, lower;
};

GF_DEVICE int8_weights fetch(const int8_weights *weights) {
    return {__ldg(&weights->phases)};
}
GF_DEVICE int16_weights fetch(const int16_weights *weights) {
    return {__ldg(&weights->upper), __ldg(&weights->lower)};
}

GF_DEVICE void add_quad(int *sums, uint32_t quad, int8_weights weights) {
    sums[0] = dot_int8(quad, weights.phases.x, sums[0]);
    sums[1] = dot_int8(quad, weights.phases.y, sums[1]);
    sums[2] = dot_int8(quad, weights.phases.z, sums[2]);
    sums[3] = dot_int8(quad, weights.phases.w, sums[3]);
}
GF_DEVICE void add_quad(int *sums, uint32_t quad, int16_weights weights) {
    sums[0] = dot_int16(quad, weights.upper.x, weights.upper.y, sums[0]);
    sums[1] = dot_int16(quad, weights.upper.z, weights.upper.w, sums[1]);
    sums[2] = dot_int16(quad, weights.lower.x, weights.lower.y, sums[2]);
    sums[3] = dot_int16(quad, weights.lower.z, weights.lower.w, sums[3]);
}

template <typename Weights> GF_DEVICE void convolve_quads(const gf_work &work) {
    static_assert(THREAD_ROWS == 8, "a thread slides two quads down");
    gf_convolve_params params = work.convolve;
    int taps_x = 2 * params.radius_x + 1, reach = gf_quad_reach(params.radius_y);
    const Weights *weights = (const Weights *)((const uint8_t *)work.table +
                                               gf_quad_weights_offset(taps_x * (2 * params.radius_y + 1)));
    quad_tile tile = stage_quads(work, params.radius_x, params.radius_y);
    const uint32_t *mine =
        tile.words + thread_index() / TILE_WORDS * 2 * tile.pitch + thread_index() % TILE_WORDS;

    int sums[4][THREAD_ROWS]; // the host chose this kernel because they fit
    GF_UNROLL
    for (int i = 0; i < 4 * THREAD_ROWS; i++)
        sums[i / THREAD_ROWS][i % THREAD_ROWS] = (int)params.bias;
    for (int tap = 0; tap < taps_x; tap++) {
        const uint32_t *column[4];
        uint32_t upper[4];
        GF_UNROLL
        for (int j = 0; j < 4; j++) {
            column[j] =
                mine + quad_column(tile.halo + j + (tap - params.radius_x) * work.from.channels, tile.plane);
            upper[j] = *column[j];
        }
        GF_NO_UNROLL
        for (int step = 0; step < reach; step++) {
            Weights current = fetch(weights++);
            GF_UNROLL
            for (int j = 0; j < 4; j++) {
                column[j] += tile.pitch;
                uint32_t lower = *column[j];
                add_quad(sums[j], upper[j], current);
                add_quad(sums[j] + 4, lower, current);
                upper[j] = lower;
            }
        }
    }

    int limit = 255 * (int)params.divisor;
    uint32_t words[THREAD_ROWS];
    GF_UNROLL
    for (int row = 0; row < THREAD_ROWS; row++) {
        uint32_t samples[4];
        GF_UNROLL
        for (int j = 0; j < 4; j++)
            samples[j] = gf_divide(GF_CLAMP(sums[j][row], 0, limit), params.divider);
        words[row] = gather_bytes(samples[0], samples[1], samples[2], samples[3], 0);
    }
    store_words(work, words, alpha_mask(work.from));
}

GF_KERNEL(convolve_int8) {
    convolve_quads<int8_weights>(work);
}

GF_KERNEL(convolve_int16) {
    convolve_quads<int16_weights>(work);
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
