// Per-pixel arithmetic that the kernels and the CPU routes share. The reference has its own.
#pragma once
#include "kernels/common/work.h"
#include <math.h>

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

GF_INLINE void gf_colour_pixel(const gf_colour_params *params, gf_shape shape, const uint8_t *in,
                               uint8_t *out, int x) {
    for (int c = 0; c < 3; c++) {
        int64_t sum = params->bias[c];
        for (int k = 0; k < 3; k++)
            sum += (int64_t)params->weights[c][k] *
                   (int32_t)gf_load_sample(in, x * shape.channels + k, shape.depth);
        gf_store_sample(out, x * shape.channels + c, shape.depth,
                        (uint32_t)GF_CLAMP(sum >> params->bits, 0, (int64_t)gf_max_sample(shape.depth)));
    }
    if (gf_has_alpha(shape))
        gf_store_sample(out, 4 * x + 3, shape.depth, gf_load_sample(in, 4 * x + 3, shape.depth));
}

// The amount is below 2^19, so its whole and fractional parts each multiply within an int.
GF_INLINE uint32_t gf_detail_sample(gf_detail_params params, int sample, int smooth, int depth) {
    int detail = sample - smooth, max = (int)gf_max_sample(depth), half = 1 << (GF_AMOUNT_BITS - 1);
    if (params.binary)
        return detail > params.limit ? (uint32_t)max : 0;
    int whole = depth == 8 ? 0 : params.amount >> GF_AMOUNT_BITS,
        rest = params.amount - (whole << GF_AMOUNT_BITS);
    int sharpened = sample + whole * detail + ((rest * detail + half) >> GF_AMOUNT_BITS);
    return (uint32_t)(GF_MAX(detail, -detail) >= params.limit ? GF_CLAMP(sharpened, 0, max) : sample);
}

// A whole number's root is never within 2^-19 of a half here, so a double's rounding cannot matter; nor, at
// 8 bits, where the margin is 2^-11, can a float's.
GF_INLINE uint32_t gf_magnitude(int across, int down, int depth) {
    if (depth == 8)
        return (uint32_t)(int)(sqrtf((float)GF_MIN(across * across + down * down, 255 * 255)) + 0.5F);
    int root = (int)(sqrt((double)across * across + (double)down * down) + 0.5);
    return (uint32_t)GF_MIN(root, 65535);
}

// Sample `i` of the middle row, whose neighbours are `step` samples away.
GF_INLINE uint32_t gf_sobel_sample(const uint8_t *above, const uint8_t *row, const uint8_t *below, int i,
                                   int step, int depth) {
    int falling = (int)gf_load_sample(below, i + step, depth) - (int)gf_load_sample(above, i - step, depth);
    int rising = (int)gf_load_sample(above, i + step, depth) - (int)gf_load_sample(below, i - step, depth);
    int across = (int)gf_load_sample(row, i + step, depth) - (int)gf_load_sample(row, i - step, depth);
    int down = (int)gf_load_sample(below, i, depth) - (int)gf_load_sample(above, i, depth);
    return gf_magnitude(falling + rising + 2 * across, falling - rising + 2 * down, depth);
}

// Adds a neighbour to a bilateral mean: the colours' sums, then the weights' at index 3. Weights are at most
// 2^30 and number under 2^12, so sums stay below 2^58.
GF_INLINE void gf_add_bilateral(gf_shape shape, const uint8_t *centre, const uint8_t *other,
                                uint32_t nearness, const uint32_t *by_distance, uint64_t *sums) {
    int distance = 0;
    for (int c = 0; c < gf_colours(shape); c++) {
        int gap = (int)gf_load_sample(other, c, shape.depth) - (int)gf_load_sample(centre, c, shape.depth);
        distance += GF_MAX(gap, -gap);
    }
    uint32_t weight = (uint32_t)((uint64_t)nearness * by_distance[distance] >> 32);
    for (int c = 0; c < gf_colours(shape); c++)
        sums[c] += (uint64_t)weight * gf_load_sample(other, c, shape.depth);
    sums[3] += weight;
}

GF_INLINE void gf_store_bilateral(gf_shape shape, const uint8_t *centre, const uint64_t *sums, uint8_t *out) {
    for (int c = 0; c < shape.channels; c++)
        gf_store_sample(out, c, shape.depth,
                        c < gf_colours(shape) ? gf_rounded_quotient(sums[c], sums[3])
                                              : gf_load_sample(centre, c, shape.depth));
}

// From each channel's sum, and the weights' total.
GF_INLINE void gf_store_resampled(gf_shape shape, bool weighted, const int64_t *sums, int64_t total,
                                  uint8_t *out) {
    int64_t max = gf_max_sample(shape.depth);
    int last = shape.channels - 1;
    for (int c = 0; c <= last; c++) {
        bool plain = !weighted || c == last;
        int64_t unit = plain                       ? 1 << GF_RESAMPLE_BITS
                       : sums[last] == max * total ? max << GF_RESAMPLE_BITS
                                                   : sums[last];
        uint64_t sum = (uint64_t)GF_CLAMP(sums[c], 0, max * unit);
        gf_store_sample(out, c, shape.depth,
                        plain      ? (uint32_t)gf_shift_rounding(sum, GF_RESAMPLE_BITS)
                        : unit > 0 ? gf_rounded_quotient(sum, (uint64_t)unit)
                                   : 0);
    }
}

// One resampled pixel of any type. Weights total under 2^24 in magnitude, so sums stay below 2^56.
GF_INLINE void gf_resample_at(const gf_work *work, gf_shape shape, int x, int y) {
    gf_resample_params params = work->resample;
    const int32_t *weights = gf_resample_weights(work, params.vertical ? y : x);
    int first = gf_resample_first(work, params.vertical ? y : x), pixel = gf_pixel_bytes(shape);
    const uint8_t *in =
        params.vertical ? gf_row(work->in, first) + x * pixel : gf_row(work->in, y) + first * pixel;
    size_t step = params.vertical ? work->in.pitch : (size_t)pixel;
    uint8_t *out = gf_row(work->out, y) + x * pixel;
    int64_t sums[4] = {0}, total = 0;
    bool weighted = gf_has_alpha(shape) && params.weighted;
    int last = shape.channels - 1;
    for (int k = 0; k < params.taps; k++, in += step) {
        int64_t weight =
            (int64_t)weights[k] * (weighted ? (int32_t)gf_load_sample(in, last, shape.depth) : 1);
        for (int c = 0; c <= last; c++)
            sums[c] += weighted && c == last ? weight : weight * gf_load_sample(in, c, shape.depth);
        total += weights[k];
    }
    gf_store_resampled(shape, weighted, sums, total, out);
}

// For opaque 8-bit images, from a sum that started at a half and fits an int32.
GF_INLINE uint32_t gf_resampled_byte(uint32_t sum) {
    return (uint32_t)GF_CLAMP((int32_t)sum >> GF_RESAMPLE_BITS, 0, 255);
}

// Runs the statement with `shape` a copy of `source` whose channels and depth are compile-time constants.
// Builds that only check the code run one copy for all types, which compiles several times sooner.
#ifdef GF_FOR_CHECKING
#define GF_WITH_PIXEL_TYPE(shape, source, statement) \
    {                                                \
        const gf_shape shape = source;               \
        statement;                                   \
    }
#else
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
#endif
