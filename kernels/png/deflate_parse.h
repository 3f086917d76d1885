// How PNG data becomes deflate symbols (RFC 1951). The CPU and the GPU both follow these rules, and so write
// the same bytes.
//
// Blocks are independent, and within one no match crosses from a segment to the next, so each can have a
// thread. A block is parsed either with runs alone, which suits most photos, or with far matches too. A probe
// of its start, cut finer still, tells which.
#pragma once

#include "kernels/common/bits.h"
#include "kernels/png/row_filters.h"

enum {
    GF_SEGMENT = 258, // the longest match
    GF_SEGMENTS = 120,
    GF_DEFLATE_BLOCK = GF_SEGMENT * GF_SEGMENTS,
    GF_DEFLATE_SLACK = 16,  // readable bytes after a block
    GF_PROBE_SEGMENTS = 11, // as a rule, these choose the parse,
    GF_PROBE_STRETCH = 16,  // in stretches so short that no thread is long about it
    GF_LONE_RUN = 8,        // the shortest run when there are no far matches,
    GF_MIN_RUN = 5,         // and when there are
    GF_MIN_MATCH = 6,
    GF_GOOD_MATCH = 8,
    GF_HASH_BITS = 12,
    GF_HASH_ROUND = 1024,

    GF_END_OF_BLOCK = 256,
    GF_DISTANCES = 288, // where their symbols start in a table of both alphabets
    GF_SYMBOLS = 320,

    GF_IDAT_BLOCKS = 3, // to a chunk
    // A chunk's frame, and a stored block with its header: nothing larger is ever chosen.
    GF_IDAT_BOUND = 12 + 5 + GF_DEFLATE_BLOCK,
    GF_IDAT_SLOT = GF_ROUND_UP(GF_IDAT_BOUND + 16, 16),
};

// A cell describes four positions: whether a run may start there, and the distance of the first good match
// among them, else of the first match. A position's candidate is the first with its hash in its own round,
// else in the latest round with one.
enum { GF_CELLS = GF_DEFLATE_BLOCK / 4, GF_CELL_RUN = 0x8000 };

GF_INLINE uint64_t gf_six_bytes(const uint8_t *data, int index) {
    return gf_load64(data, index) << 16;
}

// Runs are found without the hash table, and kept out of it.
GF_INLINE bool gf_all_alike(uint64_t six) {
    return (six ^ six << 8) >> 24 == 0;
}

GF_INLINE int gf_hash(uint64_t six) {
    return (int)(six * 0x9E3779B97F4A7C15 >> (64 - GF_HASH_BITS));
}

typedef struct {
    uint16_t start, length, distance;
} gf_match;

GF_INLINE int gf_match_length(const uint8_t *data, int start, int distance, int end) {
    int at = start;
    uint64_t different = 0;
    for (; at < end && !different; at += different ? gf_lowest_bit(different) / 8 : 8)
        different = gf_load64(data, at) ^ gf_load64(data, at - distance);
    return GF_MIN(at, end) - start;
}

GF_INLINE int gf_cell_distance(const uint16_t *cells, int at) {
    return cells[at / 4] & ~GF_CELL_RUN;
}

// The far parse takes a run if there is one, else the cell's match. Either gives way to a longer match at the
// distance of the cell where it ends, which joins the parts of a repeated glyph. A match with no distance
// stands for so many literals, at least one.
GF_INLINE gf_match gf_match_at(const uint8_t *data, const uint16_t *cells, int at, int end) {
    bool may_run = cells[at / 4] & GF_CELL_RUN;
    int distance = 1, length = may_run && at ? gf_match_length(data, at, 1, end) : 0, next = at + length;
    if (length < GF_MIN_RUN) {
        distance = gf_cell_distance(cells, at);
        length = !distance ? 3 : distance <= at ? gf_match_length(data, at, distance, end) : 0;
        gf_match literals = {(uint16_t)at, (uint16_t)(may_run ? 1 : GF_MIN(length + 1, 4 - at % 4)), 0};
        if (length < GF_MIN_MATCH)
            return literals;
        next = at + length - 2;
    }
    int other = next / 4 < end / 4 ? gf_cell_distance(cells, next) : 0;
    if (other && other <= at && data[at + length] == data[at + length - other]) {
        int longer = gf_match_length(data, at, other, end);
        distance = longer > length ? other : distance;
        length = GF_MAX(longer, length);
    }
    gf_match match = {(uint16_t)at, (uint16_t)length, (uint16_t)distance};
    return match;
}

typedef struct {
    int symbol;
    uint32_t extra, extra_bits; // that follow the code
} gf_token;

GF_INLINE int gf_extra_bits(int symbol) {
    return symbol >= GF_DISTANCES + 4      ? (symbol - GF_DISTANCES) / 2 - 1
           : symbol >= 265 && symbol < 285 ? (symbol - 261) / 4
                                           : 0;
}

GF_INLINE gf_token gf_length_token(int length) {
    uint32_t value = (uint32_t)length - 3;
    int bits = gf_highest_bit(value | 4) - 2;
    gf_token token = {257 + 4 * bits + (int)(value >> bits), value & ((1U << bits) - 1), (uint32_t)bits},
             longest = {285, 0, 0};
    return length == 258 ? longest : token;
}

GF_INLINE gf_token gf_distance_token(int distance) {
    uint32_t value = (uint32_t)distance - 1;
    int bits = gf_highest_bit(value | 2) - 1;
    gf_token token = {GF_DISTANCES + 2 * bits + (int)(value >> bits), value & ((1U << bits) - 1),
                      (uint32_t)bits};
    return token;
}

// 256 log2(value), to within 2: a straight line between powers of two, and a parabola on top.
GF_INLINE uint32_t gf_log2(uint32_t value) {
    int whole = gf_highest_bit(value);
    uint32_t rest = (value << 8 >> whole) - 256;
    return 256 * (uint32_t)whole + rest + (rest * (256 - rest) * 88 >> 16);
}

// What a symbol adds to a block, roughly, in 256ths of a bit. `total` counts the symbols of its alphabet.
GF_INLINE uint32_t gf_symbol_cost(int symbol, uint32_t count, uint32_t total) {
    return count ? count * (GF_MAX(gf_log2(total) - gf_log2(count), 256) +
                            256 * (uint32_t)gf_extra_bits(symbol)) +
                       4 * 256
                 : 0;
}

// No probe stands for a block of a screenshot. Such a block has many aligned chunks of 16 zeros, or else the
// first row that starts in it has another filter than a photo's.
GF_INLINE int gf_judged_bytes(const uint8_t *data, int size, uint32_t first_row, uint32_t blank_chunks) {
    bool is_drawn = 3 * 16 * blank_chunks > (uint32_t)size ||
                    (first_row < (uint32_t)size && data[first_row] != GF_FILTER_PAETH);
    return is_drawn ? size : GF_MIN(GF_PROBE_SEGMENTS * GF_SEGMENT, size);
}

// What no far match crosses, in a parse of the first `end` bytes.
GF_INLINE int gf_far_stretch(int end, int size) {
    return end < size ? GF_PROBE_STRETCH : GF_SEGMENT;
}

// Far matches are slower to find, so they have to earn it.
GF_INLINE bool gf_far_pays(uint32_t far_cost, uint32_t runs_cost) {
    return far_cost < runs_cost - runs_cost / 128;
}
