// The codec kernels' arguments, and the layout of their scratch memory.
#pragma once

#include "core/image.h"

// An encoder's blocks each make one piece of the file, in a slot as large as the worst case. Its last kernel
// packs the pieces and writes a window of them to pinned memory, again for each window.
typedef struct {
    uint32_t bytes __attribute__((aligned(16))); // as the slots that follow must be
    uint32_t start;                              // among all the pieces
    union {
        uint32_t bits; // JPEG, before stuffing
        uint32_t crc;  // PNG, of the piece alone
    };
    uint32_t adler[2]; // PNG: what the piece adds to each half of the checksum
} gf_piece;

// In pinned memory, as the window is.
typedef struct {
    uint32_t bytes; // of all pieces
    uint32_t adler[2];
    uint32_t unused;
} gf_totals;

typedef struct {
    int pieces;
    gf_totals *totals;
    uint8_t *window;
    uint32_t window_start, window_bytes; // multiples of 16
    union {
        struct {
            bool bilevel;
            uint32_t line_bytes, stream_bytes; // with each row's filter byte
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
    // A block is at most a DC code and value of 12 + 11 bits, and 63 AC ones of 16 + 10.
    GF_JPEG_SLOT_BYTES = 256 * GF_CEIL_DIV(23 + 63 * 26, 8) + 16,
    GF_JPEG_BLOCK_WORDS = 33, // 64 samples of 16 bits, and a word to spread the banks
    GF_JPEG_ENCODE_SHARED = 4 * (256 * GF_JPEG_BLOCK_WORDS + 256) + sizeof(gf_jpeg_encode_tables),
    GF_JPEG_STUFF_SHARED = 2 * 16 * 256 + 16,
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

// ---- Decoding ----

// It starts as zeros, and each field is only ever set.
typedef struct {
    uint32_t complete;   // the last pixel was read, and the data ended there
    uint32_t irregular;  // anything that the CPU's decoder should judge
    uint32_t unsettled;  // more synchronising is needed, and the rest means nothing
    uint32_t end_marker; // JPEG: its offset from the first scan
} gf_decode_report;

enum {
    GF_HUFFMAN_BITS = 10,
    // Longer codes all start with six ones, and are looked up by their other ten bits in a second half.
    GF_HUFFMAN_LONG = 0x10000 - (1 << GF_HUFFMAN_BITS),
    GF_HUFFMAN_END = 64, // as a step
    GF_HUFFMAN_BAD = 65,
    GF_UNSTUFF_BYTES = 16 * 256, // per thread block
    GF_CLEAR_BLOCKS = 512,       // 8x8 ones, likewise
    GF_STRETCH_WORDS = 32,       // of the stream, for one thread
    GF_STRETCH_BITS = 32 * GF_STRETCH_WORDS,
};

typedef uint16_t gf_quantisers[3][64]; // by rows

typedef struct {
    gf_quantisers quantisers;
    // Luma DC and AC, then chroma's. An entry is the step through the block << 9 | value bits << 5 | all
    // bits.
    uint16_t huffman[4][2 << GF_HUFFMAN_BITS];
    uint32_t stream_bits; // 0 until the markers have been found in order
    uint32_t unused[3];
} gf_jpeg_decode_tables;

enum { GF_JPEG_DECODE_SHARED = 4 * 256 * (GF_STRETCH_WORDS + 3) + 16 + 16 * (1 << GF_HUFFMAN_BITS) };

// What a piece of the file holds, up to any marker that ends the scan.
typedef struct {
    uint32_t bytes, restarts, ends, unused;
} gf_byte_tally;

// Blocks finished, then the DC differences of each component.
typedef struct {
    uint32_t sums[4];
} gf_block_tally;

typedef struct {
    uint64_t entry, exit; // decoder states
    gf_block_tally tally;
} gf_stretch;

// Offsets are into scratch memory, which starts with the tables and the scan as the file has it.
typedef struct {
    int across, down; // luma blocks in a unit
    int units_across, units, interval_units, intervals;
    uint32_t scan_bytes;
    uint32_t stream, byte_tallies, interval_ends, stretches, block_tallies, coefficients, planes;
    bool progressive; // it starts with a gf_skimmed instead, and only `planes` follows
    bool guess;       // the first round of synchronising
} gf_jpeg_decode_params;

// Scratch memory starts with the palette and the zlib stream. The other offsets are into it.
typedef struct {
    uint32_t stream_bytes, filtered_bytes; // before inflating, and after
    uint32_t window_bytes;                 // that the stream declares
    int row_bytes, pixel_bytes;            // as stored; a pixel counts as a byte at least
    uint32_t filtered;
    uint32_t stored, stored_pitch; // unfiltered rows that need expanding; 0 if they are the frame's
    int index_bits;                // of a palette's indices; 0 if there is none
    bool has_key;                  // one colour is transparent
    uint16_t key[3];
} gf_png_decode_params;

typedef struct {
    gf_decode_report *report;
    union {
        gf_jpeg_decode_params jpeg;
        gf_png_decode_params png;
    };
} gf_decode_params;
