// gf_make_deflate_code with a thread to a symbol. One thread waits about 30 cycles for each word of shared
// memory, so only the trees and the distances' code are left to one.
#pragma once

#include "kernels/common/scan.cuh"
#include "kernels/png/block.h"

enum { NO_ITEM = 255 };

// Each symbol finds its place by counting the smaller ones. Both alphabets use two symbols or more.
GF_DEVICE int sort_symbols(gf_huffman tree, gf_alphabet_tally &tally, const uint32_t *counts, int symbols) {
    uint32_t *unsorted = tree.nodes;
    share_out(symbols, [&](int symbol) {
        if (counts[symbol]) {
            unsorted[atomicAdd(&tally.used, 1U)] = gf_sort_key(symbol, counts[symbol]);
            atomicMax(&tally.listed, symbol + 1U);
        }
    });
    const int used = (int)tally.used;
    share_out(used, [&](int i) {
        uint32_t key = unsorted[i], place = 0;
        for (int other = 0; other < used; other++)
            place += unsorted[other] < key;
        tree.keys[place] = key;
    });
    return used;
}

GF_DEVICE void count_leaves(gf_huffman tree, gf_alphabet_tally &tally, uint32_t limit) {
    share_out(tree.count - 1, [&](int node) {
        uint32_t depth = 0;
        for (; node != tree.count - 2 && depth < limit; node = (int)tree.nodes[node])
            depth++;
        atomicAdd(tree.leaves + depth, ~0U);
        atomicAdd(tree.leaves + GF_MIN(depth + 1, limit), 2U);
        if (depth == limit)
            atomicAdd(&tally.excess, 1U);
    });
    share_out(1, [&](int) { gf_limit_lengths(tree, limit, tally.excess); });
}

// A mask for each length has its symbols, and a code counts those before it.
GF_DEVICE void assign_codes(gf_huffman tree, gf_alphabet_tally &tally, uint32_t *codes) {
    share_out(tree.count, [&](int key) {
        uint32_t length = 1, symbol = tree.keys[key] & 511;
        for (int heavier = tree.count - 1 - key; (heavier -= (int)tree.leaves[length]) >= 0;)
            length++;
        codes[symbol] = length;
        atomicOr(&tally.by_length[length][symbol / 32], 1U << symbol % 32);
    });
    share_out(tree.count, [&](int key) {
        uint32_t symbol = tree.keys[key] & 511, length = codes[symbol];
        const uint32_t *mask = tally.by_length[length];
        uint32_t code = tree.next_code[length] + __popc(mask[symbol / 32] & ((1U << symbol % 32) - 1));
        for (uint32_t word = 0; word < symbol / 32; word++)
            code += __popc(mask[word]);
        codes[symbol] = gf_code_entry(code, length);
    });
}

// Everything but the counts starts as zeros. A thread of another warp does `meanwhile`.
template <typename Chore>
GF_DEVICE void make_code(gf_huffman tree, gf_alphabet_tally &tally, const uint32_t *counts, int symbols,
                         uint32_t limit, uint32_t *codes, Chore meanwhile) {
    tree.count = sort_symbols(tree, tally, counts, symbols);
    if (thread_index() == 0) {
        for (int depth = 0; depth < GF_LENGTHS; depth++)
            tree.leaves[depth] = depth == 0;
        gf_build_tree(tree);
    }
    if (thread_index() == 32)
        meanwhile();
    __syncthreads();
    count_leaves(tree, tally, limit);
    assign_codes(tree, tally, codes);
}

// The item that gf_list_lengths starts at a symbol, where the listed ones stop at `stop`. It cuts a run into
// the longest repeats, but the first of any length other than zero stands alone.
GF_DEVICE uint32_t item_at(const uint32_t *codes, const uint32_t *changes, int at, int stop) {
    if (at >= stop)
        return NO_ITEM;
    uint32_t length = codes[at] & 255, before = changes[at / 32] & ~0U >> (31 - at % 32),
             after = changes[at / 32] & ~1U << at % 32;
    int low = at / 32, high = low, most = length ? GF_MOST_REPEATS : GF_MOST_ZEROS;
    while (!before)
        before = changes[--low];
    while (!after && 32 * ++high < stop)
        after = changes[high];
    int start = 32 * low + gf_highest_bit(before) + (length != 0);
    if (at < start)
        return length;
    start = at - (at - start) % most;
    int run = GF_MIN((after ? GF_MIN(32 * high + gf_lowest_bit(after), stop) : stop) - start, most);
    return run < 3 ? length : at == start ? gf_repeat_item(length, run) : (uint32_t)NO_ITEM;
}

GF_DEVICE void list_lengths(gf_deflate_code &code, gf_code_tally &tally) {
    share_out(GF_SYMBOLS, [&](int symbol) {
        if (symbol % GF_DISTANCES == 0 || (code.codes[symbol] ^ code.codes[symbol - 1]) & 255)
            atomicOr(tally.changes + symbol / 32, 1U << symbol % 32);
    });
    share_out(GF_SYMBOLS, [&](int symbol) {
        uint32_t stop = symbol < GF_DISTANCES ? tally.literals.listed : GF_DISTANCES + tally.listed_distances;
        uint32_t item = code.items[symbol] = item_at(code.codes, tally.changes, symbol, (int)stop);
        if (item != NO_ITEM)
            atomicAdd(code.length_counts + (item & 255), 1U);
    });
}

// Two entries to a thread.
GF_DEVICE void write_header(gf_deflate_code &code, const gf_code_tally &tally) {
    const int lengths = gf_listed_lengths(&code);
    auto entry_at = [&](int place) {
        int symbol = place - 1 - lengths;
        if (symbol >= 0)
            return symbol < GF_SYMBOLS && code.items[symbol] != NO_ITEM
                       ? gf_item_entry(&code, code.items[symbol])
                       : 0;
        return place ? gf_length_entry(&code, place - 1)
                     : gf_first_entry((int)tally.literals.listed, (int)tally.listed_distances, lengths);
    };
    uint32_t first = entry_at(2 * thread_index()), second = entry_at(2 * thread_index() + 1);
    scanned place = scan_block((first & 255) + (second & 255));
    uint32_t bits = first >> 8 | second >> 8 << (first & 255), at = place.before;
    if (bits) {
        atomicOr(code.header + at / 32, bits << at % 32);
        atomicOr(code.header + at / 32 + 1, bits >> 1 >> (31 - at % 32));
    }
    share_out(1, [&](int) { code.header_bits = place.total; });
}

GF_DEVICE void make_codes(gf_png_tallies &tallies) {
    gf_deflate_code &code = tallies.code;
    gf_code_tally &tally = tallies.tally;
    share_out((sizeof code + sizeof tally) / 4, [&](int word) { ((uint32_t *)&code)[word] = 0; });
    make_code(gf_huffman_in(code.literal_room, GF_DISTANCES), tally.literals, tallies.counts, GF_DISTANCES,
              GF_LONGEST_CODE, code.codes, [&] {
                  gf_make_distance_code(&code, tallies.counts);
                  tally.listed_distances = gf_listed_symbols(code.codes + GF_DISTANCES, GF_SMALL_ALPHABET);
              });
    list_lengths(code, tally);
    make_code(gf_huffman_in(code.small_room, GF_SMALL_ALPHABET), tally.lengths, code.length_counts,
              GF_LENGTH_SYMBOLS, GF_LONGEST_ITEM_CODE, code.length_codes, [] {});
    write_header(code, tally);
}
