// From a block's symbol counts to its Huffman codes and header, for the CPU and the GPU alike. The GPU
// shares out the longer loops, in code.cuh.
#pragma once

#include "kernels/png/deflate_parse.h"

enum {
    GF_LONGEST_CODE = 14, // one under deflate's limit, so that four fit a 64-bit buffer
    GF_LONGEST_ITEM_CODE = 7,
    GF_LENGTHS = 16,
    GF_LENGTH_SYMBOLS = 19,
    GF_SMALL_ALPHABET = GF_SYMBOLS - GF_DISTANCES,
    GF_MOST_ZEROS = 138, // that one item of the header stands for,
    GF_MOST_REPEATS = 6, // and other lengths
    GF_HEADER_WORDS = GF_CEIL_DIV(17 + 3 * GF_LENGTH_SYMBOLS + 7 * GF_SYMBOLS, 32) + 1,
};

// The arrays for making one alphabet's code.
typedef struct {
    uint32_t *keys;               // gf_sort_key of each symbol in use, ascending
    uint32_t *nodes;              // the inner ones, in the order made: a weight, then a parent
    uint32_t *leaves, *next_code; // by code length
    int count;                    // of keys
} gf_huffman;
#define GF_HUFFMAN_WORDS(symbols) (2 * (symbols) + 2 * GF_LENGTHS)

GF_INLINE gf_huffman gf_huffman_in(uint32_t *room, int symbols) {
    gf_huffman tree = {room, room + symbols, room + 2 * symbols, room + 2 * symbols + GF_LENGTHS, 0};
    return tree;
}

typedef struct {
    uint32_t codes[GF_SYMBOLS]; // code << 8 | length, ready to write from the lowest bit
    uint32_t header[GF_HEADER_WORDS];
    uint32_t header_bits;

    uint32_t literal_room[GF_HUFFMAN_WORDS(GF_DISTANCES)], small_room[GF_HUFFMAN_WORDS(GF_SMALL_ALPHABET)];
    uint32_t items[GF_SYMBOLS]; // the code lengths: a symbol, with a count of repeats above it
    uint32_t length_counts[GF_LENGTH_SYMBOLS], length_codes[GF_LENGTH_SYMBOLS];
} gf_deflate_code;

// Symbols that occur once count as twice, since like lengths make a shorter header.
GF_INLINE uint32_t gf_sort_key(int symbol, uint32_t count) {
    return (count + (count == 1)) << 9 | (uint32_t)symbol;
}

// Fills the keys, by Shell's sort. A complete code needs two symbols, so unused ones make up the number.
GF_INLINE void gf_sort_symbols(gf_huffman *tree, const uint32_t *counts, int symbols) {
    uint32_t *keys = tree->keys;
    int count = 0;
    for (int symbol = 0; symbol < symbols; symbol++)
        if (counts[symbol])
            keys[count++] = gf_sort_key(symbol, counts[symbol]);
    for (int symbol = 0; count < 2; symbol++)
        if (!counts[symbol])
            keys[count++] = gf_sort_key(symbol, 0);
    for (int gap = 40; gap; gap /= 3)
        for (int i = gap; i < count; i++) {
            uint32_t key = keys[i];
            int place = i;
            for (; place >= gap && keys[place - gap] > key; place -= gap)
                keys[place] = keys[place - gap];
            keys[place] = key;
        }
    tree->count = count;
}

// Huffman's tree by two queues (van Leeuwen 1976). The root is node count - 2.
GF_INLINE void gf_build_tree(gf_huffman tree) {
    const uint32_t none = UINT32_MAX;
    uint32_t lightest_leaf = tree.keys[0] >> 9, lightest_inner = none;
    for (int made = 0, leaf = 0, inner = 0; made < tree.count - 1; made++) {
        uint32_t weight = 0;
        for (int child = 0; child < 2; child++) {
            if (lightest_leaf <= lightest_inner) {
                weight += lightest_leaf;
                lightest_leaf = ++leaf < tree.count ? tree.keys[leaf] >> 9 : none;
            } else {
                weight += lightest_inner;
                tree.nodes[inner] = (uint32_t)made;
                lightest_inner = ++inner < made ? tree.nodes[inner] : none;
            }
        }
        tree.nodes[made] = weight;
        lightest_inner = inner == made ? weight : lightest_inner;
    }
}

// `excess` is over Kraft's bound, in leaves at the limit. Each pairs up with the deepest leaf above it.
GF_INLINE void gf_limit_lengths(gf_huffman tree, uint32_t limit, uint32_t excess) {
    for (; excess; excess--) {
        uint32_t depth = limit - 1;
        while (!tree.leaves[depth])
            depth--;
        tree.leaves[depth]--;
        tree.leaves[depth + 1] += 2;
        tree.leaves[limit]--;
    }
    for (uint32_t length = 1, next = 0; length <= limit; length++) {
        tree.next_code[length] = next;
        next = 2 * (next + tree.leaves[length]);
    }
}

GF_INLINE uint32_t gf_code_entry(uint32_t code, uint32_t length) {
    return gf_reverse16(code << (16 - length)) << 8 | length;
}

// Canonical codes, of at most `limit` bits. An inner node turns a leaf at its depth into two below it.
GF_INLINE void gf_make_code(gf_huffman tree, const uint32_t *counts, int symbols, uint32_t limit,
                            uint32_t *codes) {
    gf_sort_symbols(&tree, counts, symbols);
    gf_build_tree(tree);
    for (int depth = 0; depth < GF_LENGTHS; depth++)
        tree.leaves[depth] = depth == 0;
    uint32_t excess = 0;
    for (int root = tree.count - 2, node = root; node >= 0; node--) {
        uint32_t depth = tree.nodes[node] = node == root ? 0 : tree.nodes[tree.nodes[node]] + 1;
        tree.leaves[GF_MIN(depth, limit)]--;
        tree.leaves[GF_MIN(depth + 1, limit)] += 2;
        excess += depth >= limit;
    }
    gf_limit_lengths(tree, limit, excess);
    for (int symbol = 0; symbol < symbols; symbol++)
        codes[symbol] = 0;
    for (uint32_t length = 1; length <= limit; length++)
        for (uint32_t left = tree.leaves[length]; left; left--)
            codes[tree.keys[--tree.count] & 511] = length;
    for (int symbol = 0; symbol < symbols; symbol++) {
        uint32_t length = codes[symbol];
        if (length)
            codes[symbol] = gf_code_entry(tree.next_code[length]++, length);
    }
}

GF_INLINE void gf_make_distance_code(gf_deflate_code *code, const uint32_t *counts) {
    gf_make_code(gf_huffman_in(code->small_room, GF_SMALL_ALPHABET), counts + GF_DISTANCES, GF_SMALL_ALPHABET,
                 GF_LONGEST_CODE, code->codes + GF_DISTANCES);
}

GF_INLINE void gf_add_to_header(gf_deflate_code *code, uint32_t entry) {
    uint32_t value = entry >> 8, word = code->header_bits / 32, used = code->header_bits % 32;
    code->header[word] |= value << used;
    code->header[word + 1] = value >> 1 >> (31 - used);
    code->header_bits += entry & 255;
}

// How many of an alphabet's lengths the header lists.
GF_INLINE int gf_listed_symbols(const uint32_t *codes, int symbols) {
    while (!codes[symbols - 1])
        symbols--;
    return symbols;
}

// For 3 or more of a length.
GF_INLINE uint32_t gf_repeat_item(uint32_t length, int run) {
    return run < 11 ? (length ? 16U : 17U) | (uint32_t)(run - 3) << 8 : 18 | (uint32_t)(run - 11) << 8;
}

// Returns the new number of items.
GF_INLINE int gf_list_lengths(gf_deflate_code *code, const uint32_t *codes, int symbols, int items) {
    for (int at = 0, run; at < symbols; at += run) {
        uint32_t length = codes[at] & 255;
        bool repeats = !length || (at && (codes[at - 1] & 255) == length);
        int most = GF_MIN(symbols - at, length ? GF_MOST_REPEATS : GF_MOST_ZEROS);
        for (run = 1; repeats && run < most && (codes[at + run] & 255) == length;)
            run++;
        run = run < 3 ? 1 : run;
        uint32_t item = code->items[items++] = run == 1 ? length : gf_repeat_item(length, run);
        code->length_counts[item & 255]++;
    }
    return items;
}

// RFC 1951's order: 16, 17, 18, 0, then outwards from 8.
GF_INLINE int gf_length_symbol_at(int place) {
    return place < 3 ? 16 + place : place == 3 ? 0 : place % 2 ? 8 - (place - 3) / 2 : 6 + place / 2;
}

GF_INLINE int gf_listed_lengths(const gf_deflate_code *code) {
    int lengths = GF_LENGTH_SYMBOLS;
    while (!code->length_codes[gf_length_symbol_at(lengths - 1)])
        lengths--;
    return lengths;
}

// The header starts with the block's type and the three numbers listed, and then the lengths of the items'
// code. These and the items are in the form of `codes`.
GF_INLINE uint32_t gf_first_entry(int literals, int distances, int lengths) {
    return (uint32_t)(4 | (literals - 257) << 3 | (distances - 1) << 8 | (lengths - 4) << 13) << 8 | 17;
}

GF_INLINE uint32_t gf_length_entry(const gf_deflate_code *code, int place) {
    return (code->length_codes[gf_length_symbol_at(place)] & 255) << 8 | 3;
}

// With its count of repeats.
GF_INLINE uint32_t gf_item_entry(const gf_deflate_code *code, uint32_t item) {
    uint32_t symbol = item & 255, entry = code->length_codes[symbol];
    return entry + (item >> 8 << (8 + (entry & 255))) + (symbol < 16 ? 0 : symbol < 18 ? symbol - 14 : 7);
}

// The counts include the end of the block.
GF_INLINE void gf_make_deflate_code(gf_deflate_code *code, const uint32_t *counts) {
    gf_make_code(gf_huffman_in(code->literal_room, GF_DISTANCES), counts, GF_DISTANCES, GF_LONGEST_CODE,
                 code->codes);
    gf_make_distance_code(code, counts);
    int literals = gf_listed_symbols(code->codes, GF_DISTANCES),
        distances = gf_listed_symbols(code->codes + GF_DISTANCES, GF_SMALL_ALPHABET);
    for (int symbol = 0; symbol < GF_LENGTH_SYMBOLS; symbol++)
        code->length_counts[symbol] = 0;
    int items = gf_list_lengths(code, code->codes + GF_DISTANCES, distances,
                                gf_list_lengths(code, code->codes, literals, 0));
    gf_make_code(gf_huffman_in(code->small_room, GF_SMALL_ALPHABET), code->length_counts, GF_LENGTH_SYMBOLS,
                 GF_LONGEST_ITEM_CODE, code->length_codes);
    int lengths = gf_listed_lengths(code);
    code->header[0] = code->header_bits = 0;
    gf_add_to_header(code, gf_first_entry(literals, distances, lengths));
    for (int place = 0; place < lengths; place++)
        gf_add_to_header(code, gf_length_entry(code, place));
    for (int i = 0; i < items; i++)
        gf_add_to_header(code, gf_item_entry(code, code->items[i]));
}

// A block of so many bits is followed by an empty stored one, which brings the stream to a whole byte.
GF_INLINE uint32_t gf_deflated_bytes(uint32_t bits) {
    return (bits + 3 + 7) / 8 + 4;
}
