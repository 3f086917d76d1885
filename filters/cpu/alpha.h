// Weighting 8-bit colour by alpha, and dividing by it again. Each sample has a word of a vector.
#pragma once
#include "filters/cpu/rows.h"

// Each colour's word gets its pixel's alpha, and each alpha's word gets that of `instead`.
GF_INLINE vector alpha_or(int channels, vector samples, vector instead) {
#ifdef GF_AVX512
    return channels == 2 ? _mm512_mask_shuffle_epi32(instead, 0x5555, samples, _MM_PERM_DDBB)
                         : _mm512_mask_shuffle_epi32(instead, 0x7777, samples, _MM_PERM_DDDD);
#else
    return channels == 2 ? _mm256_blend_epi32(_mm256_shuffle_epi32(samples, 0xF5), instead, 0xAA)
                         : _mm256_blend_epi32(_mm256_shuffle_epi32(samples, 0xFF), instead, 0x88);
#endif
}

// Four vectors of pixels become planes, so that a pixel's colours share the work on its alpha. In each lane:
//
//     R0 G0 B0 A0      R0 R1 R2 R3          Y0 A0 Y1 A1      Y0 Y1 Y2 Y3
//     R1 G1 B1 A1  ->  G0 G1 G2 G3          Y2 A2 Y3 A3  ->  A0 A1 A2 A3
//     R2 G2 B2 A2      B0 B1 B2 B3          Y4 A4 Y5 A5      Y4 Y5 Y6 Y7
//     R3 G3 B3 A3      A0 A1 A2 A3          Y6 A6 Y7 A7      A4 A5 A6 A7
GF_INLINE void into_planes(int channels, vector *four) {
    vector split[4] = {even_words(four[0], four[1]), odd_words(four[0], four[1]),
                       even_words(four[2], four[3]), odd_words(four[2], four[3])};
    for (int j = 0; j < 2; j++) {
        four[j] = channels == 2 ? split[j] : even_words(split[j], split[j + 2]);
        four[j + 2] = channels == 2 ? split[j + 2] : odd_words(split[j], split[j + 2]);
    }
}

GF_INLINE int alpha_plane_of(int channels, int plane) {
    return plane | (channels - 1);
}

// What packed_twice would give of the vectors that the planes came from.
GF_INLINE vector packed_planes(int channels, const vector *planes) {
    __m128i order = channels == 2 ? _mm_setr_epi8(0, 4, 1, 5, 2, 6, 3, 7, 8, 12, 9, 13, 10, 14, 11, 15)
                                  : _mm_setr_epi8(0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15);
    return V(shuffle_epi8)(packed_twice(planes), in_every_lane(order));
}

// Quotients of up to 256, rounded half up, for divisors below 2^31. Dividends may have wrapped. A `rough`
// quotient is within 0.1 of the true one, which thus rounds to its whole part or to one more. The remainder
// says which: it is within 0.6 divisors of a half, so that difference has not wrapped. 0 / 0 comes out
// negative, and packs to 0.
GF_INLINE vector rounded_quotients(vector dividends, vector divisors, float_vector rough) {
    vector whole = V(cvttps_epi32)(rough);
    vector rest = V(sub_epi32)(dividends, V(mullo_epi32)(whole, divisors));
    vector under_half = V(srli_epi32)(V(sub_epi32)(divisors, V(set1_epi32)(1)), 1);
    return V(add_epi32)(whole, V(srli_epi32)(V(sub_epi32)(under_half, rest), 31));
}
