// Weighting 8-bit colours by their alpha, and back.
#pragma once
#include "kernels/common/prelude.cuh"

// Samples 2 pair and 2 pair + 1 of a pixel, times its alpha, in 16 bits each. `for_alpha` stands for alpha
// itself.
template <int channels> GF_DEVICE uint32_t premultiplied(uint32_t pixel, int pair, uint32_t for_alpha) {
    uint32_t selector = channels == 2 ? 0x5450 : pair ? 0x5452 : 0x5150;
    return __byte_perm(pixel, for_alpha, selector) * byte_of(pixel, channels - 1);
}

// Rounds n / d, halves up, for d from 1 to 2^31 - 1. It needs only n modulo 2^32 and a float near it: that
// gives the result or one less, and the remainder tells which. The result is the low byte, or else 256 for
// over 255.
struct byte_divider {
    uint32_t divisor, offset;
    float inverse;
};

enum : uint32_t { ROUNDER_BITS = 0x4B400000 }; // adding this float leaves a whole number in the low bits

// The floats to come will be n / `scale`.
GF_DEVICE byte_divider byte_divider_for(uint32_t divisor, float scale) {
    const float just_under_one = 1 - 1.0F / (1 << 19); // outweighs the floats' errors
    return {divisor, (divisor + 1) / 2 - ROUNDER_BITS * divisor - 1,
            scale * just_under_one * rough_inverse((float)(int)divisor)};
}

GF_DEVICE uint32_t divide_to_byte(uint32_t wrapped, float rough, byte_divider by) {
    uint32_t estimate = __float_as_uint(fmaf(rough, by.inverse, __uint_as_float(ROUNDER_BITS)));
    return estimate + ((estimate * by.divisor + by.offset - wrapped) >> 31);
}
