// Stages a block's input, halo included, in shared memory.
#pragma once
#include "kernels/prelude.cuh"

// Sixteen bytes that straddle or lie beyond a row's end, a byte at a time.
GF_DEVICE uint4 load_edge_chunk(const gf_work &work, const uint8_t *row, int offset) {
    int pixel_bytes = gf_pixel_bytes(work.from);
    int x = (offset < 0 ? offset - pixel_bytes + 1 : offset) / pixel_bytes;
    int within = offset - x * pixel_bytes;
    int source = gf_border_index(x, work.from.width, work.border);
    uint4 chunk = {0, 0, 0, 0};
    for (int word = 0; word < 4; word++) {
        uint32_t bytes = 0;
        for (int shift = 0; shift < 32; shift += 8) {
            if (source != GF_OUTSIDE)
                bytes |= (uint32_t)row[source * pixel_bytes + within] << shift;
            if (++within == pixel_bytes) {
                within = 0;
                source = gf_border_index(++x, work.from.width, work.border);
            }
        }
        chunk = uint4{chunk.y, chunk.z, chunk.w, bytes};
    }
    return chunk;
}

GF_DEVICE bool chunk_is_inside(const gf_work &work, int offset) {
    return offset >= 0 && offset + 16 <= gf_row_bytes(work.from);
}

// The 16 bytes of row `y` at `offset`, a multiple of 16; either may be outside the image.
GF_DEVICE uint4 load_chunk(const gf_work &work, int y, int offset) {
    const uint8_t *row = gf_input_row(&work, y);
    if (!row)
        return uint4{0, 0, 0, 0};
    return chunk_is_inside(work, offset) ? __ldg((const uint4 *)(row + offset))
                                         : load_edge_chunk(work, row, offset);
}

// Rows of `pitch` bytes, as in the image. Consecutive threads store consecutive chunks.
GF_DEVICE void stage_rows(const gf_work &work, uint8_t *tile, int left, int top, int pitch, int rows) {
    int chunks = pitch / 16;
    for (int i = thread_index(); i < chunks * rows; i += GF_BLOCK)
        ((uint4 *)tile)[i] = load_chunk(work, top + i / chunks, left + 16 * (i % chunks));
    __syncthreads();
}

// For kernels with one pixel per thread.
struct pixel_tile {
    int x, y; // this thread's output
    bool stores;
    const uint8_t *centre; // its input pixel, in shared memory
    int pitch;
};

GF_DEVICE pixel_tile stage_pixels(const gf_work &work, int radius_x, int radius_y) {
    int pixel_bytes = gf_pixel_bytes(work.from), halo = gf_halo_bytes(work.from, radius_x);
    int left = block_x() * GF_PIXEL_TILE_WIDTH, top = block_top(work, GF_PIXEL_TILE_ROWS);
    int column = thread_index() % GF_PIXEL_TILE_WIDTH, row = thread_index() / GF_PIXEL_TILE_WIDTH;
    int pitch = gf_pixel_tile_pitch(work.from, radius_x);
    uint8_t *tile = shared_memory();
    stage_rows(work, tile, left * pixel_bytes - halo, top - radius_y, pitch,
               GF_PIXEL_TILE_ROWS + 2 * radius_y);
    return {left + column, top + row, left + column < work.to.width && top + row < work.out.span.bottom,
            tile + (row + radius_y) * pitch + halo + column * pixel_bytes, pitch};
}

// Stores a pixel's new colours, and its alpha as it was.
GF_DEVICE void store_colours(const gf_work &work, gf_shape shape, pixel_tile tile, const uint32_t *colours) {
    GF_UNROLL
    for (int c = 0; c < shape.channels; c++)
        gf_store_sample(gf_row(work.out, tile.y), tile.x * shape.channels + c, shape.depth,
                        c < gf_colours(shape) ? colours[c] : gf_load_sample(tile.centre, c, shape.depth));
}

// Quads (see gf_quad_reach) in four planes: byte column c is in plane c % 4 at word c / 4. A warp whose
// threads are four columns apart then reads consecutive words at any tap, with no bank conflict.
struct quad_tile {
    const uint32_t *words;
    int halo;  // byte columns left of the block's output
    int pitch; // words from a quad to the one below
    int plane; // words in a plane
};

GF_DEVICE int quad_column(int column, int plane) {
    return (column & 3) * plane + (column >> 2);
}

GF_DEVICE quad_tile stage_quads(const gf_work &work, int radius_x, int radius_y) {
    int halo = gf_halo_bytes(work.from, radius_x);
    int chunks = (GF_TILE_BYTES + 2 * halo) / 16;
    int units = chunks * (GF_TILE_ROWS / 4 + gf_quad_reach(radius_y) - 1);
    int left = block_x() * GF_TILE_BYTES - halo, top = block_top(work, GF_TILE_ROWS) - radius_y;
    uint4 *tile = (uint4 *)shared_memory();
    for (int i = thread_index(); i < units; i += GF_BLOCK) {
        int y = top + 4 * (i / chunks), offset = left + 16 * (i % chunks);
        uint4 a, b, c, d;
        if (chunk_is_inside(work, offset) && y >= work.in.span.top && y + 4 <= work.in.span.bottom) {
            // With no branch between them, all four loads are in flight together.
            const uint8_t *first = gf_row(work.in, y) + offset;
            a = __ldg((const uint4 *)first);
            b = __ldg((const uint4 *)(first + work.in.pitch));
            c = __ldg((const uint4 *)(first + 2 * work.in.pitch));
            d = __ldg((const uint4 *)(first + 3 * work.in.pitch));
        } else {
            a = load_chunk(work, y, offset);
            b = load_chunk(work, y + 1, offset);
            c = load_chunk(work, y + 2, offset);
            d = load_chunk(work, y + 3, offset);
        }
        GF_UNROLL
        for (int plane = 0; plane < 4; plane++)
            tile[plane * units + i] =
                uint4{gather_bytes(a.x, b.x, c.x, d.x, plane), gather_bytes(a.y, b.y, c.y, d.y, plane),
                      gather_bytes(a.z, b.z, c.z, d.z, plane), gather_bytes(a.w, b.w, c.w, d.w, plane)};
    }
    __syncthreads();
    return {(const uint32_t *)tile, halo, 4 * chunks, 4 * units};
}

// A stencil thread's share of the tile: one word across, eight rows down.
enum { TILE_WORDS = GF_TILE_BYTES / 4, THREAD_ROWS = GF_TILE_ROWS * TILE_WORDS / GF_BLOCK };

// Stores a thread's words, taking the bytes of `keep` from the input.
GF_DEVICE void store_words(const gf_work &work, const uint32_t (&words)[THREAD_ROWS], uint32_t keep) {
    int offset = block_x() * GF_TILE_BYTES + 4 * (thread_index() % TILE_WORDS);
    int top = block_top(work, GF_TILE_ROWS) + THREAD_ROWS * (thread_index() / TILE_WORDS);
    int rows = work.out.span.bottom - top;
    if (offset >= gf_row_bytes(work.to) || rows <= 0)
        return;
    uint8_t *out = gf_row(work.out, top) + offset;
    GF_UNROLL
    for (int row = 0; row < THREAD_ROWS; row++) {
        if (row >= rows)
            break;
        uint32_t word = words[row];
        if (keep)
            word = blend(word, __ldg((const uint32_t *)(gf_row(work.in, top + row) + offset)), keep);
        *(uint32_t *)(out + row * work.out.pitch) = word;
    }
}

// For small stencils that keep their samples in registers. Gives this thread's word in the first row that it
// needs. With a radius of 1 or 2, the halo is one chunk.
enum { WORD_TILE_PITCH = TILE_WORDS + 8 };
GF_DEVICE const uint32_t *stage_words(const gf_work &work, int radius) {
    stage_rows(work, shared_memory(), block_x() * GF_TILE_BYTES - 16, block_top(work, GF_TILE_ROWS) - radius,
               4 * WORD_TILE_PITCH, GF_TILE_ROWS + 2 * radius);
    return (const uint32_t *)shared_memory() + thread_index() / TILE_WORDS * THREAD_ROWS * WORD_TILE_PITCH +
           4 + thread_index() % TILE_WORDS;
}

// The word that starts `bytes` away, in either direction.
GF_DEVICE uint32_t word_at(const uint32_t *words, int bytes) {
    return bytes % 4 ? __funnelshift_r(words[bytes >> 2], words[(bytes >> 2) + 1], 8 * bytes)
                     : words[bytes >> 2];
}

// Calls a function template with an 8-bit image's channels as a constant.
#define WITH_CHANNELS(function, work)                \
    ((work).from.channels == 1   ? function<1>(work) \
     : (work).from.channels == 2 ? function<2>(work) \
     : (work).from.channels == 3 ? function<3>(work) \
                                 : function<4>(work))
