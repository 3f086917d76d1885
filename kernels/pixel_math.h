// Per-pixel arithmetic that the kernels and the CPU routes share. The reference has its own.
#pragma once
#include "kernels/work.h"

enum { GF_LUMA_RED = 19595, GF_LUMA_GREEN = 38470, GF_LUMA_BLUE = 7471 };

// The weights sum to 2^16, so the sum stays below 2^32 at either depth.
GF_INLINE uint32_t gf_luma(uint32_t red, uint32_t green, uint32_t blue) {
    return (GF_LUMA_RED * red + GF_LUMA_GREEN * green + GF_LUMA_BLUE * blue + 32768) >> 16;
}

GF_INLINE uint64_t gf_shift_rounding(uint64_t value, int bits) {
    return (value + ((uint64_t)1 << bits >> 1)) >> bits;
}

// floor(n / d) for a quotient below 2^17. A float estimate is then off by one at most, and mending it is much
// cheaper than a 64-bit division.
GF_INLINE uint32_t gf_small_quotient(uint64_t n, uint64_t d) {
    uint32_t estimate = (uint32_t)((float)n / (float)d);
    int64_t rest = (int64_t)(n - estimate * d);
    return rest < 0 ? estimate - 1 : rest >= (int64_t)d ? estimate + 1 : estimate;
}
GF_INLINE uint32_t gf_rounded_quotient(uint64_t n, uint64_t d) {
    return gf_small_quotient(2 * n + d, 2 * d);
}

GF_INLINE uint32_t gf_change_depth(uint32_t sample, int from, int to) {
    return from == to ? sample : to == 16 ? sample * 257 : (sample + 128) / 257;
}

// Pass `from` and `to` as constants where possible: the branches then fold away.
GF_INLINE void gf_convert_pixel(const gf_convert_params *params, gf_shape from, gf_shape to,
                                const uint8_t *in, uint8_t *out, int x) {
    uint32_t max = gf_max_sample(from.depth), rgb[3];
    uint32_t alpha = gf_has_alpha(from) ? gf_load_sample(in, (x + 1) * from.channels - 1, from.depth) : max;
    for (int c = 0; c < 3; c++) {
        rgb[c] = gf_load_sample(in, x * from.channels + (from.channels < 3 ? 0 : c), from.depth);
        if (gf_has_alpha(from) && params->flatten) {
            uint32_t mix = rgb[c] * alpha + params->background[c] * (max - alpha) + max / 2;
            rgb[c] = from.depth == 8 ? mix / 255 : mix / 65535;
        }
    }
    if (to.channels < 3)
        rgb[0] = gf_luma(rgb[0], rgb[1], rgb[2]);
    for (int c = 0; c < 3; c++)
        if (c < gf_colours(to))
            gf_store_sample(out, x * to.channels + c, to.depth,
                            gf_change_depth(rgb[c], from.depth, to.depth));
    if (gf_has_alpha(to))
        gf_store_sample(out, (x + 1) * to.channels - 1, to.depth,
                        gf_change_depth(alpha, from.depth, to.depth));
}

// A sample as the averaging filters see it: colour times alpha, and alpha times the largest sample.
GF_INLINE uint32_t gf_weighted_sample(gf_shape shape, const uint8_t *row, int x, int channel) {
    uint32_t sample = gf_load_sample(row, x * shape.channels + channel, shape.depth);
    if (!gf_has_alpha(shape))
        return sample;
    return sample * (channel == shape.channels - 1
                         ? gf_max_sample(shape.depth)
                         : gf_load_sample(row, (x + 1) * shape.channels - 1, shape.depth));
}

// The inverse, for sums of weighted samples whose weights total `unit`. Sums are below 2^55.
GF_INLINE void gf_store_weighted(gf_shape shape, uint8_t *row, int x, const uint64_t *sums, uint64_t unit) {
    uint32_t max = gf_max_sample(shape.depth);
    uint64_t alpha = sums[shape.channels - 1];
    for (int c = 0; c < shape.channels; c++) {
        uint32_t sample = 0;
        if (!gf_has_alpha(shape))
            sample = gf_rounded_quotient(sums[c], unit);
        else if (c == shape.channels - 1)
            sample = gf_rounded_quotient(alpha, unit * max);
        else if (alpha >> 46) // only a box gets here; its alpha sum divides evenly, and this cannot overflow
            sample = gf_rounded_quotient(sums[c], alpha / max);
        else if (alpha)
            sample = gf_rounded_quotient(sums[c] * max, alpha);
        gf_store_sample(row, x * shape.channels + c, shape.depth, sample);
    }
}

// Stores a pixel from the sums of a separable filter's second pass.
GF_INLINE void gf_store_separable(const gf_separable_params *params, gf_shape shape, uint8_t *row, int x,
                                  uint64_t *sums) {
    int bits = params->weight_bits + (gf_has_alpha(shape) ? 0 : params->fraction_bits);
    for (int c = 0; c < shape.channels; c++) {
        sums[c] = gf_shift_rounding(sums[c], bits);
        if (!gf_has_alpha(shape))
            gf_store_sample(row, x * shape.channels + c, shape.depth, (uint32_t)sums[c]);
    }
    if (gf_has_alpha(shape))
        gf_store_weighted(shape, row, x, sums, (uint64_t)1 << params->fraction_bits);
}

GF_INLINE uint32_t gf_convolve_result(const gf_convolve_params *params, int64_t sum, int depth) {
    int64_t biased = GF_CLAMP(sum + params->bias, 0, params->divisor * gf_max_sample(depth));
    return gf_small_quotient((uint64_t)biased, (uint64_t)params->divisor);
}

// Runs the statement with `shape` a copy of `source` whose channels and depth are compile-time constants.
#define GF_WITH_PIXEL_TYPE(shape, source, statement)        \
    switch ((source).channels + (source).depth) {           \
        GF_PIXEL_TYPE_CASE(shape, source, 1, 8, statement)  \
        GF_PIXEL_TYPE_CASE(shape, source, 2, 8, statement)  \
        GF_PIXEL_TYPE_CASE(shape, source, 3, 8, statement)  \
        GF_PIXEL_TYPE_CASE(shape, source, 4, 8, statement)  \
        GF_PIXEL_TYPE_CASE(shape, source, 1, 16, statement) \
        GF_PIXEL_TYPE_CASE(shape, source, 2, 16, statement) \
        GF_PIXEL_TYPE_CASE(shape, source, 3, 16, statement) \
        GF_PIXEL_TYPE_CASE(shape, source, 4, 16, statement) \
    default:                                                \
        break;                                              \
    }
#define GF_PIXEL_TYPE_CASE(shape, source, channels, depth, statement)              \
    case (channels) + (depth): {                                                   \
        const gf_shape shape = {(source).width, (source).height, channels, depth}; \
        statement;                                                                 \
        break;                                                                     \
    }
