// The codec kernels' arguments, and the layout of their scratch memory.
#pragma once

#include "core/image.h"

// An encoder's blocks each make one piece of the file, in a slot as large as the worst case. Its last kernel
// packs the pieces and writes a window of them to pinned memory, again for each window.
typedef struct {
    uint32_t bytes;
    uint32_t bits;     // JPEG, before stuffing
    uint32_t adler[2]; // PNG: what the piece adds to each half of the checksum
} gf_piece;

// Heads the window's memory.
typedef struct {
    uint32_t bytes; // of all pieces
    uint32_t adler[2];
    uint32_t unused;
} gf_totals;

typedef struct {
    int pieces;
    gf_totals *window;
    uint32_t window_start, window_bytes; // multiples of 16
    union {
        struct {
            bool bilevel;
            uint32_t line_bytes, stream_bytes; // with each row's filter byte
            uint32_t crc_shifts[8];            // x^(8 GF_CRC_SLICE 2^i) modulo the polynomial
        } png;
        struct {
            int across, down; // luma blocks in a unit
            int units_across, units;
        } jpeg;
    };
} gf_encode_params;

// Index 0 is for luma and 1 for chroma.
typedef struct {
    uint32_t dc_codes[2][16], ac_codes[2][256];   // code << 8 | length
    uint32_t divisors[2][64], reciprocals[2][64]; // by rows; 2^32 / divisor, rounded up
} gf_jpeg_encode_tables;

enum {
    GF_CRC_SLICE = 128,
    // A block is at most a DC code and value of 11 + 11 bits, and 63 AC ones of 16 + 10.
    GF_JPEG_SLOT_BYTES = 256 * GF_CEIL_DIV(22 + 63 * 26, 8) + 16,
    GF_JPEG_BLOCK_WORDS = 33, // 64 samples of 16 bits, and a word to spread the banks
    GF_JPEG_ENCODE_SHARED = 4 * (256 * GF_JPEG_BLOCK_WORDS + 256) + sizeof(gf_jpeg_encode_tables),
    GF_JPEG_STUFF_SHARED = 2 * 16 * 256 + 16,
    GF_SCAN_SHARED = 4 * (256 + 16), // comes first in any kernel that scans
};

GF_INLINE int gf_jpeg_unit_blocks(gf_shape shape, int across, int down) {
    return across * down + shape.channels - 1;
}

// A thread block has a thread for each 8x8 block. Its first unit only supplies the DC values to predict from.
GF_INLINE int gf_jpeg_piece_units(int unit_blocks) {
    return 256 / unit_blocks - 1;
}

// Where each zigzag position lies in a block stored by rows.
#define GF_ZIGZAG                                                                                           \
    {                                                                                                       \
        0, 1, 8, 16, 9, 2, 3, 10, 17, 24, 32, 25, 18, 11, 4, 5, 12, 19, 26, 33, 40, 48, 41, 34, 27, 20, 13, \
            6, 7, 14, 21, 28, 35, 42, 49, 56, 57, 50, 43, 36, 29, 22, 15, 23, 30, 37, 44, 51, 58, 59, 52,   \
            45, 38, 31, 39, 46, 53, 60, 61, 54, 47, 55, 62, 63                                              \
    }
