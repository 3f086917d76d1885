// gf_make_deflate_code with a thread to a symbol. One thread waits about 30 cycles for each word of shared
// memory, so only the literals' tree and the two small alphabets are left to one.
#pragma once

#include "kernels/common/scan.cuh"
#include "kernels/png/block.h"

enum { SYMBOL_MASK_WORDS = GF_DISTANCES / 32, NO_ITEM = 255 };
static_assert(GF_LENGTHS * SYMBOL_MASK_WORDS <= GF_SYMBOLS, "the masks borrow the items' place");

template <typename Visit> GF_DEVICE void share_out(int count, Visit visit) {
    for (int i = thread_index(); i < count; i += GF_BLOCK)
        visit(i);
    __syncthreads();
}

// Each symbol finds its place by counting the smaller ones.
GF_DEVICE int sort_literals(gf_huffman tree, const uint32_t *counts) {
    uint32_t *unsorted = tree.nodes;
    int used = (int)sum_over(GF_DISTANCES, [&](int symbol) {
        unsorted[symbol] = counts[symbol] ? gf_sort_key(symbol, counts[symbol]) : UINT32_MAX;
        return counts[symbol] != 0;
    });
    share_out(GF_DISTANCES, [&](int symbol) {
        uint32_t key = unsorted[symbol];
        if (key == UINT32_MAX)
            return;
        int place = 0;
        for (int other = 0; other < GF_DISTANCES; other++)
            place += unsorted[other] < key;
        tree.keys[place] = key;
    });
    return used;
}

GF_DEVICE void count_leaves(gf_huffman tree) {
    const uint32_t limit = GF_LONGEST_CODE, root = tree.count - 2;
    uint32_t excess = sum_over(tree.count - 1, [&](uint32_t node) {
        uint32_t depth = 0;
        for (; node != root && depth < limit; node = tree.nodes[node])
            depth++;
        atomicAdd(tree.leaves + depth, ~0U);
        atomicAdd(tree.leaves + GF_MIN(depth + 1, limit), 2U);
        return depth == limit;
    });
    if (thread_index() == 0)
        gf_limit_lengths(tree, limit, excess);
    __syncthreads();
}

// A mask for each length has its symbols, and a code counts those before it.
GF_DEVICE void assign_codes(gf_huffman tree, uint32_t *masks, uint32_t *codes) {
    share_out(tree.count, [&](int key) {
        uint32_t length = 1, symbol = tree.keys[key] & 511;
        for (int heavier = tree.count - 1 - key; (heavier -= (int)tree.leaves[length]) >= 0;)
            length++;
        codes[symbol] = length;
        atomicOr(masks + length * SYMBOL_MASK_WORDS + symbol / 32, 1U << symbol % 32);
    });
    share_out(GF_DISTANCES, [&](int symbol) {
        uint32_t length = codes[symbol];
        if (!length)
            return;
        const uint32_t *mask = masks + length * SYMBOL_MASK_WORDS;
        uint32_t code = tree.next_code[length] + __popc(mask[symbol / 32] & ((1U << symbol % 32) - 1));
        for (int word = 0; word < symbol / 32; word++)
            code += __popc(mask[word]);
        codes[symbol] = gf_code_entry(code, length);
    });
}

// The item that gf_list_lengths starts at a symbol. It cuts a run into the longest repeats, but the first of
// any length other than zero stands alone.
GF_DEVICE uint32_t item_at(const uint32_t *codes, int symbols, int at) {
    if (at >= symbols)
        return NO_ITEM;
    uint32_t length = codes[at] & 255;
    int start = at, end = at + 1, most = length ? GF_MOST_REPEATS : GF_MOST_ZEROS;
    while (start && (codes[start - 1] & 255) == length)
        start--;
    start += length != 0;
    if (at < start)
        return length;
    start = at - (at - start) % most;
    if (at - start >= 2)
        return NO_ITEM;
    while (end < GF_MIN(start + most, symbols) && (codes[end] & 255) == length)
        end++;
    return end - start < 3 ? length : at == start ? gf_repeat_item(length, end - start) : (uint32_t)NO_ITEM;
}

GF_DEVICE void write_header(gf_deflate_code &code) {
    const uint32_t *distance_codes = code.codes + GF_DISTANCES;
    int literals = gf_listed_symbols(code.codes, GF_DISTANCES),
        distances = gf_listed_symbols(distance_codes, GF_SMALL_ALPHABET);
    share_out(GF_SYMBOLS, [&](int symbol) {
        bool is_literal = symbol < GF_DISTANCES;
        uint32_t item = code.items[symbol] =
            item_at(is_literal ? code.codes : distance_codes, is_literal ? literals : distances,
                    is_literal ? symbol : symbol - GF_DISTANCES);
        if (item != NO_ITEM)
            atomicAdd(code.length_counts + (item & 255), 1U);
    });
    if (thread_index() == 0)
        gf_start_header(&code, literals, distances);
    __syncthreads();
    auto entry_at = [&](int symbol) {
        return symbol < GF_SYMBOLS && code.items[symbol] != NO_ITEM ? gf_item_entry(&code, code.items[symbol])
                                                                    : 0;
    };
    uint32_t first = entry_at(2 * thread_index()), second = entry_at(2 * thread_index() + 1),
             start = code.header_bits;
    scanned place = scan_block((first & 255) + (second & 255));
    uint32_t bits = first >> 8 | second >> 8 << (first & 255), at = start + place.before;
    if (bits) {
        atomicOr(code.header + at / 32, bits << at % 32);
        atomicOr(code.header + at / 32 + 1, bits >> 1 >> (31 - at % 32));
    }
    if (thread_index() == 0)
        code.header_bits = start + place.total;
    __syncthreads();
}

GF_DEVICE void make_code(gf_deflate_code &code, const uint32_t *counts) {
    share_out(sizeof code / 4, [&](int word) { ((uint32_t *)&code)[word] = 0; });
    gf_huffman tree = gf_huffman_in(code.literal_room, GF_DISTANCES);
    tree.count = sort_literals(tree, counts);
    if (thread_index() == 0) {
        tree.leaves[0] = 1;
        gf_build_tree(tree);
    }
    if (thread_index() == 32) // of another warp, so both run at once
        gf_make_distance_code(&code, counts);
    __syncthreads();
    count_leaves(tree);
    assign_codes(tree, code.items, code.codes);
    write_header(code);
}
