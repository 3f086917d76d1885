// The PNG encoder's shared memory, whose size the host needs too.
#pragma once

#include "kernels/png/deflate_code.h"

enum {
    GF_MASK_WORDS = GF_ROUND_UP(GF_DEFLATE_BLOCK / 32 + 2, 4),
    GF_SYMBOL_MASK_WORDS = GF_DISTANCES / 32,
    GF_PNG_CHOICE_ROWS = 8, // whose filters a block chooses
};

// What threads tell each other while they make one alphabet's code.
typedef struct {
    uint32_t by_length[GF_LENGTHS][GF_SYMBOL_MASK_WORDS]; // masks of symbols
    uint32_t used, listed, excess;
} gf_alphabet_tally;

typedef struct {
    gf_alphabet_tally literals, lengths;
    uint32_t listed_distances;
    uint32_t changes[GF_SYMBOLS / 32]; // a bit for each symbol where a run of like lengths begins
} gf_code_tally;

// A parse is two masks: the bytes that matches cover, and those at which one begins.
typedef struct {
    uint32_t covered[GF_MASK_WORDS], begins[GF_MASK_WORDS];
    uint32_t counts[GF_SYMBOLS];
    union {
        uint32_t repeats[GF_MASK_WORDS + 1]; // from a word before the block
        struct {
            gf_deflate_code code;
            gf_code_tally tally;
        };
        struct {
            uint32_t crc_of_byte[4][256], crc;
        };
    };
} gf_png_tallies;

typedef struct {
    uint32_t data[(GF_DEFLATE_BLOCK + GF_DEFLATE_SLACK) / 4];
    uint16_t cells[GF_ROUND_UP(GF_CELLS, 8)];
    union {
        uint32_t firsts[1 << GF_HASH_BITS];
        gf_png_tallies tallies;
    };
} gf_png_block;
