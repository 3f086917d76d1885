// What the CPU hands to the GPU for a progressive JPEG: the scans' bits, and where each block starts in them.
#pragma once
#include "kernels/common/launch.h"

enum {
    GF_QUICK_BITS = 10,
    GF_LONGEST_RUN = 15,
    GF_MOST_BANDS = 8,    // scans of one component's AC coefficients
    GF_GATHER_PITCH = 72, // coefficients in shared memory for each thread; the spare ones spread the banks
    GF_GATHER_SHARED = 2 * GF_GATHER_PITCH * GF_BLOCK,
};

typedef struct {
    uint16_t entries[256];              // by code: symbol << 8 | length, or 0 if the scan has no use for it
    uint16_t quick[1 << GF_QUICK_BITS]; // the same by the first bits; 0 for a longer code
    uint32_t ends[17];                  // of each length's codes, as 16 bits
    int offsets[17];                    // from a code to its entry
} gf_huffman;

typedef struct {
    unsigned length; // 0 if it is no code
    unsigned run, size;
} gf_symbol;

GF_INLINE unsigned gf_long_entry(const gf_huffman *table, uint32_t code) {
    for (int length = GF_QUICK_BITS + 1; length <= 16 && code >= table->ends[GF_QUICK_BITS]; length++)
        if (code < table->ends[length])
            return table->entries[(int)(code >> (16 - length)) + table->offsets[length]];
    return 0;
}

// From the top of the bits.
GF_INLINE gf_symbol gf_symbol_at(const gf_huffman *table, uint64_t bits) {
    unsigned entry = table->quick[bits >> (64 - GF_QUICK_BITS)];
    if (__builtin_expect(!entry, 0))
        entry = gf_long_entry(table, (uint32_t)(bits >> 48));
    gf_symbol symbol = {entry & 255, entry >> 12, entry >> 8 & 15};
    return symbol;
}

GF_INLINE bool gf_ends_band(gf_symbol code) {
    return !code.size && code.run != GF_LONGEST_RUN;
}

GF_INLINE uint64_t gf_top_bits(uint64_t bits, unsigned count) {
    return bits >> 1 >> (63 - count);
}

// T.81's EXTEND.
GF_INLINE int gf_value_at(uint64_t bits, unsigned size) {
    return (int)gf_top_bits(bits, size) - (int)(((bits >> 63) - 1) & ((1U << size) - 1));
}

// A block's first bit in a scan, and whether an earlier block's code has already ended its band.
GF_INLINE uint32_t gf_block_start(size_t bit, bool ended) {
    return (uint32_t)(2 * bit + ended);
}

// Offsets are into the upload. Arrays have an entry for each block, by rows.
typedef struct {
    gf_huffman table;
    int first, last, shift;
    bool refines;
    uint32_t starts; // of gf_block_start
} gf_band;

typedef struct {
    int across, down; // blocks that cover the image, which are those that have bands
    int dc_pitch;     // with those that only fill up an MCU
    uint32_t dc;      // of int16
    uint32_t bands;
    int band_count;
} gf_skimmed_component;

// The scans' data follows.
typedef struct {
    gf_quantisers quantisers;
    gf_skimmed_component components[3];
    uint32_t to_whole_chunks[2];
} gf_skimmed;
