// CRC-32. Each thread takes a slice of words, counted from the end, and moves its remainder past
// the slices that follow, which is a product of polynomials. These have x^0 in the top bit.
#pragma once

#include "kernels/common/prelude.cuh"
#include "kernels/png/block.h"

enum { CRC_SLICE_WORDS = 32 };
static_assert(GF_IDAT_BOUND <= 4 * CRC_SLICE_WORDS * GF_BLOCK, "one slice for each thread");

GF_INLINE constexpr uint32_t crc_times_x(uint32_t value) {
    return value >> 1 ^ (value & 1 ? 0xEDB88320 : 0);
}

GF_INLINE constexpr uint32_t crc_multiply(uint32_t a, uint32_t b) {
    uint32_t product = 0;
    for (int i = 0; i < 32; i++, a <<= 1, b = crc_times_x(b))
        product ^= a >> 31 ? b : 0;
    return product;
}

struct crc_constants {
    uint32_t past_slices[GF_BLOCK]; // x to the power of their bits
    uint32_t past_bytes[4 * CRC_SLICE_WORDS];
    uint32_t of_byte[4][256]; // with 0 to 3 bytes after it
};

GF_INLINE constexpr crc_constants list_crc_constants() {
    crc_constants table = {{1U << 31}, {}, {}};
    uint32_t slice = 1U << 31;
    for (uint32_t &power : table.past_bytes) {
        power = slice;
        slice = crc_multiply(slice, 1U << (31 - 8));
    }
    for (int i = 1; i < GF_BLOCK; i++)
        table.past_slices[i] = crc_multiply(table.past_slices[i - 1], slice);
    for (uint32_t byte = 0; byte < 256; byte++)
        for (uint32_t bit = 0, crc = byte; bit < 32; bit++)
            table.of_byte[bit / 8][byte] = crc = crc_times_x(crc);
    return table;
}
GF_DEVICE_TABLE crc_constants crc_tables = list_crc_constants();

// From the CRCs of two stretches, that of both.
GF_DEVICE uint32_t crc_join(uint32_t first, uint32_t second, uint32_t second_bytes) {
    const uint32_t slice = 4 * CRC_SLICE_WORDS;
    return second ^ crc_multiply(first, crc_multiply(crc_tables.past_slices[second_bytes / slice],
                                                     crc_tables.past_bytes[second_bytes % slice]));
}

// The result is the first thread's.
GF_DEVICE uint32_t crc_of(gf_png_tallies &tallies, const uint32_t *words, int bytes) {
    const auto &of_byte = tallies.crc_of_byte;
    __syncthreads(); // the tables take the codes' place
    for (int after = 0; after < 4; after++)
        tallies.crc_of_byte[after][thread_index()] = crc_tables.of_byte[after][thread_index()];
    if (thread_index() == 0)
        tallies.crc = 0;
    __syncthreads();
    int start = bytes / 4 - (thread_index() + 1) * CRC_SLICE_WORDS;
    if (start > -CRC_SLICE_WORDS) {
        uint32_t crc = 0, slice[CRC_SLICE_WORDS];
        GF_UNROLL
        for (int i = 0; i < CRC_SLICE_WORDS; i++)
            slice[i] = start + i >= 0 ? words[start + i] : 0;
        GF_UNROLL
        for (int i = 0; i < CRC_SLICE_WORDS; i++) {
            crc ^= start + i ? slice[i] : ~slice[i];
            crc = of_byte[3][byte_of(crc, 0)] ^ of_byte[2][byte_of(crc, 1)] ^ of_byte[1][byte_of(crc, 2)] ^
                  of_byte[0][crc >> 24];
        }
        atomicXor(&tallies.crc, crc_multiply(crc, crc_tables.past_slices[thread_index()]));
    }
    __syncthreads();
    uint32_t crc = tallies.crc;
    for (int i = bytes & ~3; i < bytes && thread_index() == 0; i++)
        crc = crc >> 8 ^ of_byte[0][(crc ^ ((const uint8_t *)words)[i]) & 255];
    return ~crc;
}
