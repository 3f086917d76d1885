// The arithmetic of rotation, which the kernels and the CPU routes share.
#pragma once
#include "kernels/common/pixel_math.h"

// Where an output pixel lies along an axis of the input. Its four taps start one before the whole part.
GF_INLINE int64_t gf_warp_position(const gf_warp_params *params, int axis, int x, int y) {
    return params->origin[axis] + (int64_t)params->across[axis] * x + (int64_t)params->down[axis] * y;
}

GF_INLINE int gf_warp_phase(int32_t position) {
    return position >> (GF_WARP_BITS - GF_WARP_PHASE_BITS) & (GF_WARP_PHASES - 1);
}

// Catmull and Rom's cubic, which is the "bicubic" of --resize. The weights total 2^GF_WARP_WEIGHT_BITS.
GF_INLINE void gf_warp_weights(int phase, int *weights) {
    enum {
        ONE = GF_WARP_PHASES,
        SHIFT = 3 * GF_WARP_PHASE_BITS + 1 - GF_WARP_WEIGHT_BITS,
        HALF = 1 << (SHIFT - 1)
    };
    weights[0] = (((2 * ONE - phase) * phase - ONE * ONE) * phase + HALF) >> SHIFT;
    weights[2] = (((4 * ONE - 3 * phase) * phase + ONE * ONE) * phase + HALF) >> SHIFT;
    weights[3] = ((phase - ONE) * phase * phase + HALF) >> SHIFT;
    weights[1] = (1 << GF_WARP_WEIGHT_BITS) - weights[0] - weights[2] - weights[3];
}

// One pixel of any type.
GF_INLINE void gf_warp_at(const gf_work *work, gf_shape shape, int x, int y) {
    int64_t u = gf_warp_position(&work->warp, 0, x, y), v = gf_warp_position(&work->warp, 1, x, y),
            sums[4] = {0, 0, 0, 0};
    int left = (int)(u >> GF_WARP_BITS) - 1, top = (int)(v >> GF_WARP_BITS) - 1, last = shape.channels - 1;
    uint8_t *out = gf_row(work->out, y) + x * gf_pixel_bytes(shape);
    if (left <= -4 || top <= -4 || left >= work->from.width || top >= work->from.height) {
        for (int c = 0; c <= last; c++)
            gf_store_sample(out, c, shape.depth, work->warp.fill[c]);
        return;
    }
    int across[4], down[4];
    gf_warp_weights(gf_warp_phase((int32_t)u), across);
    gf_warp_weights(gf_warp_phase((int32_t)v), down);
    for (int j = 0; j < 4; j++)
        for (int i = 0; i < 4; i++) {
            bool inside = (unsigned)(left + i) < (unsigned)work->from.width &&
                          (unsigned)(top + j) < (unsigned)work->from.height;
            uint32_t pixel[4] = {0, 0, 0, 0};
            for (int c = 0; c <= last; c++)
                pixel[c] = inside ? gf_load_sample(gf_row(work->in, top + j), (left + i) * shape.channels + c,
                                                   shape.depth)
                                  : work->warp.fill[c];
            for (int c = 0; c <= last; c++)
                sums[c] += (int64_t)(across[i] * down[j]) *
                           (gf_has_alpha(shape) && c < last ? pixel[c] * pixel[last] : pixel[c]);
        }
    gf_store_resampled(shape, gf_has_alpha(shape), sums, 1 << GF_RESAMPLE_BITS, out);
}
