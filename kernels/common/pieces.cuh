// What the encoders share: writing bits side by side, and sending pieces to the host.
#pragma once

#include "kernels/common/scan.cuh"

GF_DEVICE gf_piece *pieces_of(const gf_work &work) {
    return (gf_piece *)work.scratch;
}

GF_DEVICE uint32_t *slot_of(const gf_work &work, int piece, int slot_bytes) {
    return (uint32_t *)((uint8_t *)(pieces_of(work) + work.encode.pieces) + (size_t)piece * slot_bytes);
}

// Threads write adjoining runs of bits. A word in which a run starts or ends may be shared, so it must be
// cleared, with a barrier after, before any is written.
struct bit_writer {
    uint32_t *word;
    uint64_t pending;
    int count;
    bool first;
};

GF_DEVICE bit_writer writer_at(uint32_t *words, uint32_t bit) {
    return {words + bit / 32, 0, (int)(bit % 32), true};
}

GF_DEVICE void put_word(bit_writer &out, uint32_t word) {
    if (out.first)
        atomicOr(out.word, word);
    else
        *out.word = word;
    out.word++;
    out.first = false;
    out.count -= 32;
}

// JPEG's order: from a word's highest bit down.
GF_DEVICE void put_falling(bit_writer &out, uint32_t value, int bits) {
    out.pending = out.pending << bits | value;
    if ((out.count += bits) >= 32)
        put_word(out, (uint32_t)(out.pending >> (out.count - 32)));
}

GF_DEVICE void finish_falling(const bit_writer &out) {
    if (out.count)
        atomicOr(out.word, (uint32_t)out.pending << (32 - out.count));
}

// Where this block's piece starts among all of them. The first window's launch works that out, and its last
// block tells the host the total.
GF_DEVICE uint32_t place_piece(const gf_work &work) {
    gf_piece *pieces = pieces_of(work);
    if (work.encode.window_start)
        return pieces[block_x()].start;
    uint32_t start = sum_over(block_x(), [&](int i) { return pieces[i].bytes; });
    if (thread_index() == 0)
        pieces[block_x()].start = start;
    if (block_x() == work.encode.pieces - 1 && thread_index() == 0)
        work.encode.totals->bytes = start + pieces[block_x()].bytes;
    return start;
}

GF_DEVICE bool meets_window(const gf_work &work, uint32_t start, uint32_t bytes) {
    return start < work.encode.window_start + work.encode.window_bytes &&
           start + bytes > work.encode.window_start;
}

// Copies what falls in the window, of `count` bytes that belong at `start`. It crosses the bus, so all but
// the ends goes as whole chunks.
GF_DEVICE void send(const gf_work &work, const uint8_t *bytes, uint32_t start, uint32_t count) {
    uint8_t *window = work.encode.window;
    int offset = (int)(start - work.encode.window_start);
    int low = GF_MAX(offset, 0), high = GF_MIN(offset + (int)count, (int)work.encode.window_bytes);
    int first = GF_MIN(GF_ROUND_UP(low, 16), high), last = GF_MAX(high & ~15, first);
    for (int at = first + 16 * thread_index(); at < last; at += 16 * GF_BLOCK) {
        uint64_t a = gf_load64(bytes, at - offset), b = gf_load64(bytes, at - offset + 8);
        *(uint4 *)(window + at) = uint4{(uint32_t)a, (uint32_t)(a >> 32), (uint32_t)b, (uint32_t)(b >> 32)};
    }
    int edge = thread_index() < 16 ? low + thread_index() : last + thread_index() - 16;
    if (edge < (thread_index() < 16 ? first : high))
        window[edge] = bytes[edge - offset];
}
