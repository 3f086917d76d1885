// The GPU's side of the parse that deflate_parse.h defines. It lists no tokens: two masks say where they are.
//
//   data      a b c c c c c c c c c d a b c c c c e      the filtered bytes
//   covered   . . . 1 1 1 1 1 1 1 1 . 1 1 1 1 1 1 .      by a match; the rest are literals
//   begins    . . . 1 . . . . . . . . 1 . . . . . .
//   cells     |      |      |      |  12  |              for each four bytes, a candidate's distance, and
//                                                        then that of the match that begins there
#pragma once

#include "kernels/png/filter.cuh"

static_assert(GF_HASH_ROUND == 4 * GF_BLOCK, "a thread for each cell of a round");
static_assert(GF_PROBE_SEGMENTS * GF_SEGMENT <= GF_PROBE_STRETCH * GF_BLOCK,
              "and for each stretch of a probe");

// A bit for each of a word's bytes that equals the one before.
GF_DEVICE uint32_t repeat_bits(uint32_t before, uint32_t word) {
    return (~nonzero_bytes(word ^ __funnelshift_l(before, word, 8)) & TOP_BITS) * 0x00204081 >> 28;
}

// Of a chunk from which `count` bytes are left.
GF_DEVICE uint32_t present_bits(int count) {
    return 0xFFFFU >> GF_CLAMP(16 - count, 0, 16);
}

// A greedy parse of runs alone is what remains of the repeats after eroding and dilating them.
GF_DEVICE void parse_runs(gf_png_block &block, int size) {
    gf_png_tallies &tallies = block.tallies;
    __syncthreads();
    const int words = size / 32 + 1;
    for (int index = thread_index() - 2; index < 2 * words + 2; index += GF_BLOCK) {
        uint32_t bits = 0;
        if (index >= 0 && 16 * index < size) {
            uint4 chunk = ((const uint4 *)block.data)[index];
            bits = repeat_bits(index ? block.data[4 * index - 1] : ~chunk.x << 24, chunk.x) |
                   repeat_bits(chunk.x, chunk.y) << 4 | repeat_bits(chunk.y, chunk.z) << 8 |
                   repeat_bits(chunk.z, chunk.w) << 12;
        }
        ((uint16_t *)tallies.repeats)[index + 2] = (uint16_t)(bits & present_bits(size - 16 * index));
    }
    __syncthreads();
    share_out(words, [&](int word) {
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
        tallies.covered[word] = (uint32_t)(covered >> 16);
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
    for (int i = thread_index(); i < (int)sizeof block.firsts / 16; i += GF_BLOCK)
        ((uint4 *)block.firsts)[i] = uint4{};
    __syncthreads();
    for (int round = 0; round < end; round += GF_HASH_ROUND) {
        int at = round + 4 * thread_index(), cell = 0;
        uint64_t eight[4];
        uint32_t earlier[4], *slots[4];
        bool hashed[4], run = at && at < size && gf_all_alike(gf_six_bytes(data, at - 1)), is_good = false;
        GF_UNROLL
        for (int i = 0; i < 4; i++) {
            eight[i] = gf_load64(data, 4 * GF_MIN(at / 4, size / 4) + i);
            bool alike = gf_all_alike(eight[i] << 16);
            hashed[i] = at + i + GF_GOOD_MATCH <= size && !alike;
            run |= i < 3 && alike;
            slots[i] = block.firsts + gf_hash(eight[i] << 16);
            earlier[i] = *slots[i];
        }
        __syncthreads();
        GF_UNROLL
        for (int i = 0; i < 4; i++)
            if (hashed[i])
                atomicMax(slots[i], (uint32_t)key_of(at + i));
        __syncthreads();
        GF_UNROLL
        for (int i = 3; i >= 0; i--) {
            int first = position_of(*slots[i]), candidate = first < at + i ? first : position_of(earlier[i]);
            uint64_t different = gf_load64(data, GF_MAX(candidate, 0)) ^ eight[i];
            if (hashed[i] && candidate >= 0 && !(is_good ? different : different << 16)) {
                cell = at + i - candidate;
                is_good = !different;
            }
        }
        if (at < size)
            block.cells[at / 4] = (uint16_t)(cell | (run ? GF_CELL_RUN : 0));
    }
    __syncthreads();
}

// Up to `end`, a thread to a stretch.
GF_DEVICE void parse_far(gf_png_block &block, int end, int size) {
    gf_png_tallies &tallies = block.tallies;
    find_cells(block, end, size);
    for (int word = thread_index(); word <= end / 32; word += GF_BLOCK)
        tallies.covered[word] = tallies.begins[word] = 0;
    __syncthreads();
    const int stretch = gf_far_stretch(end, size);
    for (int at = thread_index() * stretch, last = GF_MIN(at + stretch, end); at + GF_MIN_RUN <= last;) {
        gf_match match = gf_match_at((const uint8_t *)block.data, block.cells, at, last);
        int after = at + match.length;
        if (match.distance) {
            block.cells[at / 4] = match.distance;
            atomicOr(&tallies.begins[at / 32], 1U << at % 32);
            uint32_t bits = ~0U << at % 32;
            for (int word = at / 32; 32 * word < after; word++, bits = ~0U)
                atomicOr(&tallies.covered[word], word < after / 32 ? bits : bits & ~(~0U << after % 32));
        }
        at = after;
    }
    __syncthreads();
}

GF_DEVICE int length_of_match(const gf_png_tallies &tallies, uint32_t start) {
    uint32_t word = start / 32;
    uint32_t stops = (tallies.begins[word] | ~tallies.covered[word]) & ~1U << start % 32;
    while (!stops) {
        word++;
        stops = tallies.begins[word] | ~tallies.covered[word];
    }
    return (int)(32 * word - start) + gf_highest_bit(stops & -stops);
}

// Sixteen bytes, with a bit for each in the masks.
struct token_chunk {
    int start;
    uint32_t words[4], literals, begins;
};

// A thread's share of the block up to `end`, in order. Shares are an odd number of chunks, to spread the
// banks.
template <typename Visit> GF_DEVICE void each_chunk(const gf_png_block &block, int end, Visit visit) {
    const int share = GF_CEIL_DIV(end, 16 * GF_BLOCK) | 1;
    const int stop = GF_MIN((thread_index() + 1) * share, GF_CEIL_DIV(end, 16));
    GF_NO_UNROLL
    for (int index = thread_index() * share; index < stop; index++) {
        uint4 bytes = ((const uint4 *)block.data)[index];
        visit(token_chunk{16 * index,
                          {bytes.x, bytes.y, bytes.z, bytes.w},
                          ~((const uint16_t *)block.tallies.covered)[index] & present_bits(end - 16 * index),
                          ((const uint16_t *)block.tallies.begins)[index]});
    }
}

// The length and the cell of each match that has a bit in `begins`.
template <typename Visit>
GF_DEVICE void each_match(const gf_png_block &block, const token_chunk &chunk, uint32_t begins, Visit visit) {
    GF_NO_UNROLL
    for (; begins; begins &= begins - 1) {
        uint32_t start = chunk.start + gf_highest_bit(begins & -begins);
        visit(length_of_match(block.tallies, start), block.cells + start / 4);
    }
}

GF_DEVICE void count_symbols(gf_png_block &block, int end, bool far) {
    uint32_t *counts = block.tallies.counts;
    for (int symbol = thread_index(); symbol < GF_SYMBOLS; symbol += GF_BLOCK)
        counts[symbol] = 0;
    __syncthreads();
    each_chunk(block, end, [&](const token_chunk &chunk) {
        GF_UNROLL
        for (int i = 0; i < 16; i++)
            if (chunk.literals >> i & 1)
                atomicAdd(counts + byte_of(chunk.words[i / 4], i % 4), 1U);
        each_match(block, chunk, chunk.begins, [&](int length, const uint16_t *cell) {
            atomicAdd(counts + gf_length_token(length).symbol, 1U);
            atomicAdd(counts + (far ? gf_distance_token(*cell).symbol : GF_DISTANCES), 1U);
        });
    });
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
GF_DEVICE bool choose_parse(gf_png_block &block, int judged, int size) {
    enum { TRY_RUNS, TRY_FAR, KEEP };
    uint32_t runs_cost = 0;
    bool far = false;
    GF_NO_UNROLL
    for (int round = TRY_RUNS;; round++) {
        int end = round == KEEP ? size : judged;
        if (!far)
            parse_runs(block, end);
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
