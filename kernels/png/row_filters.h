// PNG's filters, and which of them the encoder gives a row, on the CPU and the GPU alike.
#pragma once

#include "core/image.h"

enum { GF_FILTER_NONE, GF_FILTER_SUB, GF_FILTER_UP, GF_FILTER_AVERAGE, GF_FILTER_PAETH };
enum { GF_ADLER_MODULUS = 65521 };

// Both take the bytes that each filter leaves other than zero. A photo's row is seldom flat, and suits Paeth.
// Rows of single bits all take Up.
GF_INLINE bool gf_is_flat_row(uint32_t by_sub, uint32_t by_up, int bytes) {
    return 2 * GF_MIN(by_sub, by_up) < (uint32_t)bytes;
}

GF_INLINE int gf_flat_row_filter(uint32_t by_sub, uint32_t by_up, uint32_t by_paeth) {
    return by_paeth < GF_MIN(by_sub, by_up) ? GF_FILTER_PAETH : by_up < by_sub ? GF_FILTER_UP : GF_FILTER_SUB;
}

// PNG's Paeth predictor, in bytes throughout so that it vectorises. With left and above on the same side of
// the corner, the corner is the furthest of the three.
GF_INLINE uint8_t gf_paeth(uint8_t left, uint8_t above, uint8_t corner) {
    uint8_t to_left = (uint8_t)(GF_MAX(above, corner) - GF_MIN(above, corner));
    uint8_t to_above = (uint8_t)(GF_MAX(left, corner) - GF_MIN(left, corner));
    uint8_t nearer = GF_MIN(to_left, to_above), to_corner = (uint8_t)(GF_MAX(to_left, to_above) - nearer);
    uint8_t neighbour = to_left <= to_above ? left : above;
    return (((left >= corner) != (above >= corner)) & (to_corner < nearer)) ? corner : neighbour;
}
