// The GPU's side of the parse that deflate_parse.h defines. It lists no tokens: two masks say where they are.
//
//   data      a b c c c c c c c c c d a b c c c c e      the filtered bytes
//   covered   . . . 1 1 1 1 1 1 1 1 . 1 1 1 1 1 1 .      by a match; the rest are literals
//   begins    . . . 1 . . . . . . . . 1 . . . . . .
//   cells     |      |      |      |  12  |              for each four bytes, a far match's distance
#pragma once

#include "kernels/common/scan.cuh"
#include "kernels/png/block.h"

static_assert(GF_HASH_ROUND == 4 * GF_BLOCK, "a thread for each cell of a round");

GF_DEVICE uint64_t bits_below(int count) {
    return count <= 0 ? 0 : count >= 64 ? ~(uint64_t)0 : ((uint64_t)1 << count) - 1;
}

// A bit for each of a word's bytes that equals the one before.
GF_DEVICE uint32_t repeat_bits(uint32_t before, uint32_t word) {
    uint32_t changes = word ^ __funnelshift_l(before, word, 8);
    uint32_t zeros = ~(((changes & 0x7F7F7F7F) + 0x7F7F7F7F) | changes) & 0x80808080;
    return zeros * 0x00204081 >> 28;
}

// A greedy parse of runs alone is what remains of the repeats after eroding and dilating them. Returns the
// bytes that they cover.
GF_DEVICE uint32_t parse_runs(gf_png_block &block, int size) {
    gf_png_tallies &tallies = block.tallies;
    __syncthreads();
    for (int word = thread_index() - 1; word < GF_MASK_WORDS; word += GF_BLOCK) {
        uint32_t bits = 0;
        for (int i = 8 * word; word >= 0 && i < 8 * word + 8 && 4 * i < size; i++)
            bits |= repeat_bits(i ? block.data[i - 1] : ~block.data[0] << 24, block.data[i]) << 4 * (i % 8);
        tallies.repeats[word + 1] = bits & (uint32_t)bits_below(size - 32 * word);
    }
    __syncthreads();
    return sum_over(GF_MASK_WORDS - 1, [&](int word) {
        // Positions count from 16 before the word.
        const uint32_t *near = tallies.repeats + word;
        uint64_t starts = near[0] >> 16 | (uint64_t)near[1] << 16 | (uint64_t)near[2] << 48;
        int boundary = GF_SEGMENT - 1 - (32 * word + GF_SEGMENT - 17) % GF_SEGMENT;
        static_assert(GF_LONE_RUN == 8, "three doublings");
        for (int step = 1; step < 8; step *= 2)
            starts &= starts >> step;
        starts &= bits_below(boundary - 7) | ~bits_below(boundary);
        uint64_t covered = starts, first_of_segment = bits_below(boundary + 1) ^ bits_below(boundary);
        for (int step = 1; step < 8; step *= 2)
            covered |= covered << step;
        tallies.begins[word] = (uint32_t)((starts & (~(covered << 1) | first_of_segment)) >> 16);
        return (uint32_t)__popc(tallies.covered[word] = (uint32_t)(covered >> 16));
    });
}

// The table keeps the greatest key: the latest round, and the first position in it. Key 0 is no position.
GF_DEVICE int key_of(int position) {
    return (position + GF_HASH_ROUND) ^ (GF_HASH_ROUND - 1);
}

GF_DEVICE int position_of(uint32_t key) {
    return ((int)key ^ (GF_HASH_ROUND - 1)) - GF_HASH_ROUND;
}

GF_DEVICE void find_cells(gf_png_block &block, int end, int size) {
    const uint8_t *data = (const uint8_t *)block.data;
    __syncthreads(); // the table takes the tallies' place
    for (int i = thread_index(); i < 1 << GF_HASH_BITS; i += GF_BLOCK)
        block.firsts[i] = 0;
    __syncthreads();
    for (int round = 0; round < end; round += GF_HASH_ROUND) {
        int at = round + 4 * thread_index(), cell = 0;
        uint64_t six[4];
        uint32_t earlier[4];
        bool hashed[4], run = at && at < size && gf_all_alike(gf_six_bytes(data, at - 1));
        GF_UNROLL
        for (int i = 0; i < 4; i++) {
            six[i] = at < size ? gf_six_bytes(data, at + i) : 0;
            hashed[i] = at + i + GF_MIN_MATCH <= size && !gf_all_alike(six[i]);
            run |= i < 3 && gf_all_alike(six[i]);
            earlier[i] = block.firsts[gf_hash(six[i])];
        }
        __syncthreads();
        GF_UNROLL
        for (int i = 0; i < 4; i++)
            if (hashed[i])
                atomicMax(&block.firsts[gf_hash(six[i])], (uint32_t)key_of(at + i));
        __syncthreads();
        GF_UNROLL
        for (int i = 3; i >= 0; i--) {
            int first = position_of(block.firsts[gf_hash(six[i])]),
                candidate = first < at + i ? first : position_of(earlier[i]);
            if (hashed[i] && candidate >= 0 && gf_six_bytes(data, candidate) == six[i])
                cell = at + i - candidate;
        }
        if (at < size)
            block.cells[at / 4] = (uint16_t)(cell | (run ? GF_CELL_RUN : 0));
    }
    __syncthreads();
}

// Up to `end`, a thread to a segment.
GF_DEVICE void parse_far(gf_png_block &block, int end, int size) {
    gf_png_tallies &tallies = block.tallies;
    find_cells(block, end, size);
    for (int word = thread_index(); word < GF_MASK_WORDS; word += GF_BLOCK)
        tallies.covered[word] = tallies.begins[word] = 0;
    __syncthreads();
    // Segments are dealt out among the warps, since threads that share one wait for each other's matches.
    int segment = thread_index() % 32 * (GF_BLOCK / 32) + thread_index() / 32;
    for (int at = segment * GF_SEGMENT, last = GF_MIN(at + GF_SEGMENT, end); at < last;) {
        int cell = block.cells[at / 4],
            length = gf_match_at((const uint8_t *)block.data, cell, at, last, true).length;
        if (length)
            atomicOr(&tallies.begins[at / 32], 1U << at % 32);
        for (int word = at / 32; length && 32 * word < at + length; word++)
            atomicOr(&tallies.covered[word],
                     (uint32_t)(bits_below(at + length - 32 * word) & ~bits_below(at - 32 * word)));
        at = cell ? at + GF_MAX(length, 1) : (at | 3) + 1;
    }
    __syncthreads();
}

GF_DEVICE int length_of_match(const gf_png_tallies &tallies, int start) {
    int word = start / 32;
    uint32_t stops = (tallies.begins[word] | ~tallies.covered[word]) & ~1U << start % 32;
    while (!stops) {
        word++;
        stops = tallies.begins[word] | ~tallies.covered[word];
    }
    return 32 * word + gf_lowest_bit(stops) - start;
}

// Calls `literal` with each byte and `match` with each token of a thread's share, up to `end`. Shares are an
// odd number of words, to spread the banks. A match is too long for anything to follow it within a word.
template <typename Literal, typename Match>
GF_DEVICE void each_token(const gf_png_block &block, int end, bool far, Literal literal, Match match) {
    const int share = GF_CEIL_DIV(end, 4 * GF_BLOCK) | 1;
    const uint8_t *data = (const uint8_t *)block.data;
    for (int word = thread_index() * share; word < (thread_index() + 1) * share && 4 * word < end; word++) {
        uint32_t present = 15 >> GF_MAX(4 * word + 4 - end, 0), bytes = block.data[word];
        uint32_t literals = ~block.tallies.covered[word / 8] >> 4 * (word % 8) & present;
        uint32_t begins = block.tallies.begins[word / 8] >> 4 * (word % 8) & present;
        GF_UNROLL
        for (int i = 0; i < 4; i++)
            literal(byte_of(bytes, i), (literals >> i & 1) != 0);
        if (begins) {
            int start = 4 * word + gf_highest_bit(begins);
            bool run = !far || gf_all_alike(gf_six_bytes(data, start - 1));
            match(gf_length_token(length_of_match(block.tallies, start)));
            match(gf_distance_token(run ? 1 : block.cells[word] & ~GF_CELL_RUN));
        }
    }
}

GF_DEVICE void count_symbols(gf_png_block &block, int end, bool far) {
    uint32_t *counts = block.tallies.counts;
    for (int symbol = thread_index(); symbol < GF_SYMBOLS; symbol += GF_BLOCK)
        counts[symbol] = 0;
    __syncthreads();
    each_token(
        block, end, far,
        [&](uint32_t byte, bool present) {
            if (present)
                atomicAdd(counts + byte, 1U);
        },
        [&](gf_token token) { atomicAdd(counts + token.symbol, 1U); });
    __syncthreads();
}

// From the counts. Both totals are below 2^16, and share a sum.
GF_DEVICE uint32_t estimate_cost(const uint32_t *counts) {
    uint32_t totals =
        sum_over(GF_SYMBOLS, [&](int symbol) { return counts[symbol] << (symbol < GF_DISTANCES ? 0 : 16); });
    return sum_over(GF_SYMBOLS, [&](int symbol) {
        return gf_symbol_cost(symbol, counts[symbol], symbol < GF_DISTANCES ? totals & 0xFFFF : totals >> 16);
    });
}

// Leaves the better parse and its counts in the tallies, and says whether it is the far one. The three rounds
// are a loop so that each parse is compiled once.
GF_DEVICE bool choose_parse(gf_png_block &block, int size) {
    enum { TRY_RUNS, TRY_FAR, KEEP };
    int judged = size;
    uint32_t runs_cost = 0;
    bool far = false;
    GF_NO_UNROLL
    for (int round = TRY_RUNS;; round++) {
        if (!far && !gf_mostly_runs(parse_runs(block, size), size))
            judged = GF_MIN(GF_PROBE_SEGMENTS * GF_SEGMENT, size);
        int end = round == KEEP ? size : judged;
        if (far && (round == TRY_FAR || judged < size))
            parse_far(block, end, size);
        count_symbols(block, end, far);
        if (round == KEEP)
            break;
        uint32_t cost = estimate_cost(block.tallies.counts);
        far = round == TRY_RUNS || gf_far_pays(cost, runs_cost);
        runs_cost = cost;
    }
    if (thread_index() == 0)
        block.tallies.counts[GF_END_OF_BLOCK] = 1;
    __syncthreads();
    return far;
}
