// Bit counting and unaligned loads, for code that the host and the kernels share.
#pragma once

#include "core/image.h"

// Of a value that is not zero.
GF_INLINE int gf_highest_bit(uint32_t value) {
#ifdef __CUDA_ARCH__
    return 31 - __clz((int)value);
#else
    return 31 - __builtin_clz(value);
#endif
}

GF_INLINE int gf_lowest_bit(uint64_t value) {
#ifdef __CUDA_ARCH__
    return __ffsll((long long)value) - 1;
#else
    return __builtin_ctzll(value);
#endif
}

// Reverses the low 16 bits.
GF_INLINE uint32_t gf_reverse16(uint32_t value) {
#ifdef __CUDA_ARCH__
    return __brev(value) >> 16;
#else
    value = (value & 0x5555) << 1 | (value >> 1 & 0x5555);
    value = (value & 0x3333) << 2 | (value >> 2 & 0x3333);
    value = (value & 0x0F0F) << 4 | (value >> 4 & 0x0F0F);
    return (value & 0xFF) << 8 | value >> 8;
#endif
}

// Eight bytes, the first lowest. `data` is aligned to a word, and twelve bytes from `index` must be readable.
GF_INLINE uint64_t gf_load64(const uint8_t *data, int index) {
#ifdef __CUDA_ARCH__
    const uint32_t *words = (const uint32_t *)data + (index >> 2);
    return (uint64_t)__funnelshift_r(words[1], words[2], 8 * index) << 32 |
           __funnelshift_r(words[0], words[1], 8 * index);
#else
    uint64_t value;
    __builtin_memcpy(&value, data + index, sizeof value);
    return __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ ? value : __builtin_bswap64(value);
#endif
}

// Byte `index` of a row of black and white, at one bit to a pixel.
GF_INLINE uint8_t gf_packed_bits(const uint8_t *row, int index, int width) {
    uint32_t bits = 0;
    for (int x = 8 * index; x < 8 * index + 8; x++)
        bits = 2 * bits + (x < width && row[x]);
    return (uint8_t)bits;
}
