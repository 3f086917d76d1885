// From literals and matches to bytes. Output waits in a ring that has a 16-bit cell for each byte:
//
//     noted    | a  b  c  <3 .  .  .  . | <3 .  d  <1 .  .  .  . |
//     spread   | a  b  c  <3 <3 <3 <3 <3| <3 <3 d  <1 <1 <1 <1 <1|
//     resolved | a  b  c  a  b  c  a  b | c  a  d  d  d  d  d  d |
//
// A match is noted at its start, and at the start of each group of cells that it crosses.
// A thread takes a group, and the block a step of them. A match from before the step reads the bytes already
// stored. The others follow their source's own source, which halves the longest chain in each round.
#pragma once
#include "kernels/png/decoding.h"
#include "kernels/png/inflate_codes.cuh"
#include "kernels/png/row_filters.h"

enum {
    GROUP = GF_INFLATE_STEP / GF_BLOCK,
    RING_CELLS = 4 * GF_INFLATE_STEP,
    IS_LITERAL = 0x100, // so that no cell in use is zero
    IS_MATCH = 0x8000,  // with the distance less one, and later the source's place in the step
};

struct inflated {
    uint16_t *ring;
    uint8_t *bytes;
    uint32_t stored;            // how many are there
    uint64_t sum, sum_by_place; // of this thread's bytes, for the checksum
};

// A code whose output starts before this has room in the ring.
GF_DEVICE uint32_t ring_limit(const inflated &out) {
    return out.stored + RING_CELLS - LONGEST_MATCH;
}

GF_DEVICE void note(const inflated &out, uint32_t place, uint32_t cell) {
    out.ring[place % RING_CELLS] = (uint16_t)cell;
}

// Returns the place after it.
GF_DEVICE uint32_t note_run(const inflated &out, uint32_t place, uint32_t length, uint32_t cell) {
    note(out, place, cell);
    GF_NO_UNROLL
    for (uint32_t at = (place | (GROUP - 1)) + 1; at < place + length; at += GROUP)
        note(out, at, cell);
    return place + length;
}

// While matches are followed, a step's cells lie in pairs, with a column and so a bank for each thread.
GF_DEVICE uint32_t place_in_columns(uint32_t place) {
    return place % GROUP / 2 * 2 * GF_BLOCK + place / GROUP * 2 + place % 2;
}

// Every cell loads a byte, wanted or not, since branches would take longer.
GF_DEVICE void spread_cells(const inflated &out, const uint4 *group, uint32_t *cells) {
    const uint4 low = group[0], high = group[1];
    const uint32_t words[GROUP / 2] = {low.x, low.y, low.z, low.w, high.x, high.y, high.z, high.w};
    const uint8_t *step = out.bytes + out.stored;
    uint32_t cell = IS_LITERAL;
    GF_UNROLL
    for (int i = 0; i < GROUP; i++) {
        uint32_t noted = words[i / 2] >> 16 * (i % 2) & 0xFFFF;
        cell = noted ? noted : cell;
        int source = GROUP * thread_index() + i - 1 - (int)(cell - IS_MATCH);
        uint32_t stored = step[GF_MIN(source, -1)],
                 within = cell < IS_MATCH ? cell : IS_MATCH + place_in_columns(source);
        cells[i] = blend(within, stored, source >> 31);
    }
}

GF_DEVICE void store_group(inflated &out, const uint32_t *cells) {
    uint32_t words[GROUP / 4], sum = 0, by_place = 0, place = out.stored + GROUP * thread_index();
    GF_UNROLL
    for (int i = 0; i < GROUP / 4; i++) {
        words[i] = gather_bytes(cells[4 * i], cells[4 * i + 1], cells[4 * i + 2], cells[4 * i + 3], 0);
        sum = dot_uint8(words[i], 0x01010101, sum);
        by_place = dot_uint8(words[i], 0x03020100 + 0x04040404 * i, by_place);
    }
    *(uint4 *)(out.bytes + place) = uint4{words[0], words[1], words[2], words[3]};
    out.sum += sum;
    out.sum_by_place += (uint64_t)place * sum + by_place;
}

// Stores every whole step that lies before `noted`, and empties its cells. It starts and ends with a barrier.
GF_DEVICE void store_steps(inflated &out, uint32_t noted) {
    for (__syncthreads(); out.stored + GF_INFLATE_STEP <= noted; out.stored += GF_INFLATE_STEP) {
        uint16_t *step = out.ring + out.stored % RING_CELLS;
        uint4 *group = (uint4 *)(step + GROUP * thread_index());
        uint32_t cells[GROUP];
        spread_cells(out, group, cells);
        for (;;) {
            uint32_t any = 0;
            GF_UNROLL
            for (int i = 0; i < GROUP; i++)
                any |= cells[i];
            if (!__syncthreads_or(any >= IS_MATCH))
                break;
            GF_UNROLL
            for (int i = 0; i < GROUP; i += 2)
                ((uint32_t *)step)[i / 2 * GF_BLOCK + thread_index()] = cells[i] | cells[i + 1] << 16;
            __syncthreads();
            GF_UNROLL
            for (int i = 0; i < GROUP; i++)
                cells[i] = cells[i] < IS_MATCH ? cells[i] : step[cells[i] - IS_MATCH];
        }
        group[0] = group[1] = uint4{0, 0, 0, 0};
        store_group(out, cells);
        __syncthreads();
    }
}

// Stores the rest of `size` bytes, and zeros after them. Returns their Adler-32 (RFC 1950), whose second half
// counts each byte once for every place from its own to the end.
GF_DEVICE uint32_t finish_output(inflated &out, uint32_t size) {
    if (thread_index() == 0)
        note(out, size, IS_LITERAL);
    store_steps(out, size + GF_INFLATE_STEP - 1);
    uint32_t low = (1 + scan_block((uint32_t)(out.sum % GF_ADLER_MODULUS)).total) % GF_ADLER_MODULUS;
    uint32_t by_place = scan_block((uint32_t)(out.sum_by_place % GF_ADLER_MODULUS)).total % GF_ADLER_MODULUS;
    return (size % GF_ADLER_MODULUS * low + GF_ADLER_MODULUS - by_place) % GF_ADLER_MODULUS << 16 | low;
}
