// The arithmetic of the separable filters on opaque 8-bit images. The pass down leaves 16 bits for each
// sample, which the pass across takes as a plane of low bytes and one of high.
//
// A method has `weight_bytes`; `column`, whose top half is the first pass's result; and `sample`, whose top
// byte is the second's. Both get sum(p), the products of place value 256^p.
#pragma once
#include "kernels/filters/bands.cuh"
#include "kernels/filters/sharpen.cuh"

template <int weight_bits, int fraction_bits> struct gaussian {
    static constexpr int weight_bytes = 2;
    GF_DEVICE bool sharpens(const gf_work &work) {
        return work.separable.sharpens;
    }
    template <typename Sum> GF_DEVICE uint32_t column(Sum sum) {
        return ((256U * sum(1) + sum(0)) << (16 - (weight_bits - fraction_bits))) + (1 << 15);
    }
    template <typename Sum> GF_DEVICE uint32_t sample(const gf_work &, Sum sum) {
        return ((256U * (256U * sum(2) + sum(1)) + sum(0)) << (24 - weight_bits - fraction_bits)) + (1 << 23);
    }
};
typedef gaussian<GF_SHORT_WEIGHT_BITS, GF_SHORT_FRACTION_BITS> short_gaussian;
typedef gaussian<GF_LONG_WEIGHT_BITS, GF_LONG_FRACTION_BITS> long_gaussian;

struct box_mean {
    static constexpr int weight_bytes = 1;
    GF_DEVICE bool sharpens(const gf_work &) {
        return false;
    }
    template <typename Sum> GF_DEVICE uint32_t column(Sum sum) {
        return (uint32_t)sum(0) << 16;
    }
    template <typename Sum> GF_DEVICE uint32_t sample(const gf_work &work, Sum sum) {
        int side = 2 * work.box.radius + 1;
        return gf_divide(256U * sum(1) + sum(0) + side * side / 2, work.box.divider) << 24;
    }
};

template <typename Method> GF_DEVICE const uint4 *my_band_across(const gf_work &work) {
    int radius = gf_blur_radius(&work);
    return my_part_of((const uint32_t *)band_down(work, radius) +
                      Method::weight_bytes * gf_band_words_down(gf_steps_down(radius)));
}

// 16 rows by 32 columns, as the pass across needs them.
struct byte_planes {
    uint4 low, high;
};

// `column(j, i)` is for byte j of this thread's word in row q + 8 (i / 2) and the half i % 2 of the columns.
template <typename Column> GF_DEVICE byte_planes split_into_planes(Column column) {
    uint32_t low[4], high[4];
    GF_UNROLL
    for (int i = 0; i < 4; i++) {
        uint32_t first = __byte_perm(column(0, i), column(1, i), 0x7362),
                 second = __byte_perm(column(2, i), column(3, i), 0x7362);
        low[i] = __byte_perm(first, second, 0x5410);
        high[i] = __byte_perm(first, second, 0x7632);
    }
    return {{low[0], low[2], low[1], low[3]}, {high[0], high[2], high[1], high[3]}};
}

// `original(y, offset)` gives eight bytes of the input.
template <typename Method, typename Sample, typename Original>
GF_DEVICE void store_blurred(const gf_work &work, int top, int left, Sample sample, Original original) {
    store_products<1>(work, top, left, sample, Method::sharpens(work), [&](uint2 smooth, int y, int offset) {
        uint2 sharp = original(y, offset);
        return uint2{sharpened_word(work, sharp.x, smooth.x), sharpened_word(work, sharp.y, smooth.y)};
    });
}
