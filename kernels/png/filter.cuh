// PNG's filters, sixteen bytes to a thread. The stream's chunks are aligned, and so the rows' are not:
//
//   stream   |...a a a a a a F b b b b b b b b b|b b b b b b b b ...     F is a row's filter
//   row a     ...a a a a a a 0 0 0 0 0 0 0 0 0 0                         from byte `first` on
//   row b     ...0 0 0 0 0 0 0 b b b b b b b b b                         from `first` less a line
#pragma once

#include "kernels/common/four_bytes.cuh"
#include "kernels/common/pieces.cuh"
#include "kernels/png/block.h"

struct sixteen {
    uint32_t words[4];
};

GF_DEVICE uint64_t bits_below(int count) {
    return count <= 0 ? 0 : count >= 64 ? ~(uint64_t)0 : ((uint64_t)1 << count) - 1;
}

// Four of gf_paeth. The corner lies between left and above unless |left - above| equals `to_corner`.
GF_DEVICE uint32_t paeth_bytes(uint32_t left, uint32_t above, uint32_t corner) {
    uint32_t to_left = __vabsdiffu4(above, corner), to_above = __vabsdiffu4(left, corner);
    uint32_t to_corner = __vabsdiffu4(to_left, to_above),
             is_left = spread_top_bits(bytes_at_least(to_above, to_left));
    uint32_t is_corner = nonzero_bytes(__vabsdiffu4(left, above) ^ to_corner) &
                         ~bytes_at_least(to_corner, blend(to_above, to_left, is_left));
    return blend(blend(above, left, is_left), corner, spread_top_bits(is_corner));
}

// In the file's byte order. Before the row and above the image there are zeros.
GF_DEVICE sixteen row_bytes_from(const gf_work &work, int y, int first) {
    const uint32_t *row = (const uint32_t *)gf_row(work.in, GF_MAX(y, 0));
    uint32_t row_words = y < 0 ? 0 : (work.encode.png.line_bytes + 2) / 4, words[5];
    GF_UNROLL
    for (int i = 0; i < 5; i++)
        words[i] = (uint32_t)((first >> 2) + i) < row_words ? __ldg(row + (first >> 2) + i) : 0;
    uint32_t selector = (0x3210 + 0x1111 * (first & 3)) ^ (work.from.depth == 16 ? 0x1111 : 0);
    sixteen bytes;
    GF_UNROLL
    for (int i = 0; i < 4; i++)
        bytes.words[i] = __byte_perm(words[i], words[i + 1], selector);
    return bytes;
}

// Bytes outside the row are zeros, here and in filtered_bits.
GF_DEVICE sixteen filtered_samples(const gf_work &work, int y, int first, int filter) {
    int step = gf_pixel_bytes(work.from), present = (int)work.encode.png.line_bytes - 1 - first;
    sixteen bytes = row_bytes_from(work, y, first), left = row_bytes_from(work, y, first - step),
            above = row_bytes_from(work, y - 1, first), corner = row_bytes_from(work, y - 1, first - step);
    GF_UNROLL
    for (int i = 0; i < 4; i++)
        bytes.words[i] =
            subtract_bytes(bytes.words[i], filter == GF_FILTER_PAETH
                                               ? paeth_bytes(left.words[i], above.words[i], corner.words[i])
                                           : filter == GF_FILTER_UP ? above.words[i]
                                                                    : left.words[i]);
    if (present < 16) {
        GF_UNROLL
        for (int i = 0; i < 4; i++)
            bytes.words[i] &= (uint32_t)bits_below(8 * (present - 4 * i));
    }
    return bytes;
}

GF_DEVICE sixteen filtered_bits(const gf_work &work, int y, int first) {
    const uint8_t *row = gf_row(work.in, y);
    sixteen bytes = {};
    GF_NO_UNROLL
    for (int x = first; x < first + 16; x++) {
        uint32_t byte = x < 0 ? 0
                              : gf_packed_bits(row, x, work.from.width) -
                                    (y ? gf_packed_bits(row - work.in.pitch, x, work.from.width) : 0);
        GF_UNROLL
        for (int i = 0; i < 4; i++)
            bytes.words[i] = __funnelshift_r(bytes.words[i], i < 3 ? bytes.words[i + 1] : byte, 8);
    }
    return bytes;
}

// A byte for each row, after the slots.
GF_DEVICE uint8_t *row_filters(const gf_work &work) {
    return (uint8_t *)slot_of(work, work.encode.pieces, GF_IDAT_SLOT);
}

// A warp to a row.
GF_DEVICE void choose_filters(const gf_work &work) {
    int y = block_x() * GF_PNG_CHOICE_ROWS + thread_index() / 32;
    int bytes = y < work.from.height && !work.encode.png.bilevel ? (int)work.encode.png.line_bytes - 1 : 0;
    uint32_t *tally = (uint32_t *)shared_memory() + thread_index() / 32 * 32; // by filter
    auto changes = [&](int first, int filter) {
        sixteen filtered = filtered_samples(work, y, first, filter);
        uint32_t flags = 0;
        GF_UNROLL
        for (int i = 0; i < 4; i++)
            flags |= (nonzero_bytes(filtered.words[i]) & TOP_BITS) >> i;
        return (uint32_t)__popc(flags);
    };
    uint32_t by_sub = 0, by_up = 0, by_paeth = 0;
    tally[thread_index() % 32] = 0;
    __syncthreads();
    for (int first = thread_index() % 32 * 16; first < bytes; first += 32 * 16) {
        by_sub += changes(first, GF_FILTER_SUB);
        by_up += changes(first, GF_FILTER_UP);
    }
    atomicAdd(tally + GF_FILTER_SUB, by_sub);
    atomicAdd(tally + GF_FILTER_UP, by_up);
    __syncthreads();
    bool is_flat = gf_is_flat_row(tally[GF_FILTER_SUB], tally[GF_FILTER_UP], bytes);
    for (int first = thread_index() % 32 * 16; is_flat && first < bytes; first += 32 * 16)
        by_paeth += changes(first, GF_FILTER_PAETH);
    atomicAdd(tally + GF_FILTER_PAETH, by_paeth);
    __syncthreads();
    if (bytes && thread_index() % 32 == 0)
        row_filters(work)[y] =
            (uint8_t)(is_flat ? gf_flat_row_filter(tally[GF_FILTER_SUB], tally[GF_FILTER_UP],
                                                   tally[GF_FILTER_PAETH])
                              : GF_FILTER_PAETH);
}

// From byte `x` of line `y` on, into as many lines as it reaches.
GF_DEVICE uint4 stream_chunk(const gf_work &work, int y, int x) {
    const bool bilevel = work.encode.png.bilevel;
    uint32_t words[4] = {};
    GF_NO_UNROLL
    for (int first = x - 1; first >= -16 && y < work.from.height;
         first -= (int)work.encode.png.line_bytes, y++) {
        uint32_t filter = bilevel ? (uint8_t)GF_FILTER_UP : __ldg(row_filters(work) + y);
        sixteen bytes =
            bilevel ? filtered_bits(work, y, first) : filtered_samples(work, y, first, (int)filter);
        GF_UNROLL
        for (int i = 0; i < 4; i++)
            words[i] |= bytes.words[i] | (~first >> 2 == i ? filter << 8 * (~first & 3) : 0);
    }
    return uint4{words[0], words[1], words[2], words[3]};
}

// Adler-32 sums the bytes, and sums each times the number of bytes from it to the end. Returns the
// number of blank chunks.
GF_DEVICE uint32_t filter_block(const gf_work &work, gf_png_block &block, uint32_t start, int size) {
    uint32_t line = work.encode.png.line_bytes, blank = 0, sum = 0, weighted = 0; // below 128 * 255 * 2^15
    uint32_t x = (start + 16 * thread_index()) % line, y = (start + 16 * thread_index()) / line;
    const uint32_t columns = 16 * GF_BLOCK % line, rows = 16 * GF_BLOCK / line;
    for (int at = 16 * thread_index(); at < size + GF_DEFLATE_SLACK; at += 16 * GF_BLOCK) {
        uint4 chunk = ((uint4 *)block.data)[at / 16] =
            at < size ? stream_chunk(work, (int)y, (int)x) : uint4{};
        const uint32_t words[4] = {chunk.x, chunk.y, chunk.z, chunk.w};
        uint32_t total = 0, by_place = 0;
        GF_UNROLL
        for (uint32_t i = 0; i < 4; i++) {
            total = dot_uint8(words[i], 0x01010101, total);
            by_place = dot_uint8(words[i], 0x03020100 + 0x04040404 * i, by_place);
        }
        blank += !total && at + 16 <= size;
        sum += total;
        weighted += total * (size - at) - by_place;
        y += rows + (x + columns >= line);
        x += columns - (x + columns >= line ? line : 0);
    }
    sum = scan_block(sum).total % GF_ADLER_MODULUS;
    weighted = scan_block(weighted % GF_ADLER_MODULUS).total;
    uint32_t after = (work.encode.png.stream_bytes - start - size) % GF_ADLER_MODULUS;
    if (thread_index() == 0) {
        pieces_of(work)[block_x()].adler[0] = sum;
        pieces_of(work)[block_x()].adler[1] = (weighted + sum * after % GF_ADLER_MODULUS) % GF_ADLER_MODULUS;
    }
    return scan_block(blank).total;
}
