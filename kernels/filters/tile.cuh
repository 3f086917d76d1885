// Stages a block's input, halo included, in shared memory.
#pragma once
#include "kernels/common/prelude.cuh"

// For a word that straddles or lies beyond a row's end: where each of its bytes comes from, or GF_OUTSIDE.
struct edge_word {
    int sources[4];
};

GF_DEVICE edge_word find_edge_word(const gf_work &work, int offset) {
    int pixel_bytes = gf_pixel_bytes(work.from);
    int x = (offset < 0 ? offset - pixel_bytes + 1 : offset) / pixel_bytes, within = offset - x * pixel_bytes;
    edge_word edge = {};
    GF_NO_UNROLL
    for (int i = 0; i < 4; i++) {
        int source = gf_border_index(x, work.from.width, work.border);
        edge = {{edge.sources[1], edge.sources[2], edge.sources[3],
                 source == GF_OUTSIDE ? source : source * pixel_bytes + within}};
        x += within + 1 == pixel_bytes;
        within = within + 1 == pixel_bytes ? 0 : within + 1;
    }
    return edge;
}

GF_DEVICE uint32_t load_edge_word(const gf_work &work, const uint8_t *row, edge_word edge) {
    uint32_t word = 0;
    GF_UNROLL
    for (int i = 0; i < 4; i++) {
        int at = edge.sources[i];
        if (row && at != GF_OUTSIDE)
            word |= (work.gray_input ? gf_luma(row[3 * at], row[3 * at + 1], row[3 * at + 2]) : row[at])
                    << 8 * i;
    }
    return word;
}

GF_DEVICE bool is_inside_row(const gf_work &work, int offset, int bytes) {
    return offset >= 0 && offset + bytes <= gf_row_bytes(work.from);
}

GF_DEVICE uint32_t load_inner_word(const uint8_t *row, int offset, bool gray_input) {
    const uint32_t *words = (const uint32_t *)(row + (gray_input ? 3 : 1) * offset);
    return gray_input ? four_lumas(__ldg(words), __ldg(words + 1), __ldg(words + 2)) : __ldg(words);
}

// `row` may be null, for zeros.
GF_DEVICE uint4 load_inner_chunk(const gf_work &work, const uint8_t *row, int offset) {
    return !row              ? uint4{0, 0, 0, 0}
           : work.gray_input ? gray_chunk(row, offset / 16, work.from.width)
                             : __ldg((const uint4 *)(row + offset));
}

// The 16 bytes of row `y` at `offset`, a multiple of 16; either may be outside the image.
GF_DEVICE uint4 load_chunk(const gf_work &work, int y, int offset) {
    const uint8_t *row = gf_input_row(&work, y);
    if (!row || is_inside_row(work, offset, 16))
        return load_inner_chunk(work, row, offset);
    uint4 chunk = {0, 0, 0, 0};
    GF_NO_UNROLL
    for (int word = 0; word < 4; word++)
        chunk = uint4{chunk.y, chunk.z, chunk.w,
                      load_edge_word(work, row, find_edge_word(work, offset + 4 * word))};
    return chunk;
}

// The chunks that are not wholly inside their rows. They are few and slow, so all threads share their words.
//
//   left      0                    the row's last whole chunk
//     | before |        inner        |  after  |
GF_DEVICE void stage_edges(const gf_work &work, uint8_t *tile, int left, int top, int pitch, int bytes,
                           int rows) {
    int before = GF_CLAMP(-left, 0, bytes), inner_end = (gf_row_bytes(work.from) & -16) - left;
    int inner = GF_CLAMP(inner_end, before, bytes) - before, words = (bytes - inner) / 4;
    if (!words)
        return;
    int step = GF_MAX(GF_BLOCK / words, 1);
    GF_NO_UNROLL
    for (int i = thread_index(); i < words * step; i += GF_BLOCK) {
        int first = i / words, column = 4 * (i - first * words);
        column += column < before ? 0 : inner;
        edge_word edge = find_edge_word(work, left + column);
        GF_NO_UNROLL
        for (int row = first; row < rows; row += step)
            *(uint32_t *)(tile + row * pitch + column) =
                load_edge_word(work, gf_input_row(&work, top + row), edge);
    }
}

// Rows of `bytes`, `pitch` apart. Consecutive threads store consecutive chunks, and each keeps to a column.
GF_DEVICE void stage_rows(const gf_work &work, uint8_t *tile, int left, int top, int pitch, int bytes,
                          int rows) {
    int chunks = bytes / 16, step = GF_BLOCK / chunks, first = thread_index() / chunks,
        column = 16 * (thread_index() - first * chunks);
    int y = top + first, offset = left + column;
    int bottom = first < step && is_inside_row(work, offset, 16) ? top + rows : y;
    uint8_t *to = tile + first * pitch + column;
    // Rows above the strip, then those in it, and then those below.
    GF_NO_UNROLL
    while (y < bottom) {
        if (work.gray_input || y < work.in.span.top || y >= work.in.span.bottom) {
            *(uint4 *)to = load_inner_chunk(work, gf_input_row(&work, y), offset);
            y += step, to += step * pitch;
            continue;
        }
        const uint8_t *from = gf_row(work.in, y) + offset;
        GF_NO_UNROLL
        for (int end = GF_MIN(bottom, work.in.span.bottom); y < end;
             y += step, to += step * pitch, from += step * work.in.pitch)
            copy_to_shared((uint4 *)to, (const uint4 *)from);
    }
    stage_edges(work, tile, left, top, pitch, bytes, rows);
    await_copies();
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
    int width = gf_tile_width(&work, GF_PIXEL_TILE_WIDTH);
    int left = block_x() * width, top = block_top(work, GF_PIXEL_TILE_ROWS);
    int column = thread_index() % GF_PIXEL_TILE_WIDTH, row = thread_index() / GF_PIXEL_TILE_WIDTH;
    int pitch = gf_pixel_tile_pitch(&work, radius_x);
    uint8_t *tile = shared_memory();
    stage_rows(work, tile, left * pixel_bytes - halo, top - radius_y, pitch, pitch,
               GF_PIXEL_TILE_ROWS + 2 * radius_y);
    return {left + column, top + row,
            column < width && left + column < work.to.width && top + row < work.out.span.bottom,
            tile + (row + radius_y) * pitch + halo + column * pixel_bytes, pitch};
}

// Stores a pixel's new colours, and its alpha as it was.
GF_DEVICE void store_colours(const gf_work &work, gf_shape shape, pixel_tile tile, const uint32_t *colours) {
    GF_UNROLL
    for (int c = 0; c < shape.channels; c++)
        gf_store_sample(gf_row(work.out, tile.y), tile.x * shape.channels + c, shape.depth,
                        c < gf_colours(shape) ? colours[c] : gf_load_sample(tile.centre, c, shape.depth));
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
        uint32_t word = finished(work, words[row]);
        if (keep)
            word = blend(word, __ldg((const uint32_t *)(gf_row(work.in, top + row) + offset)), keep);
        *(uint32_t *)(out + row * work.out.pitch) = word;
    }
}

// For small stencils that keep their samples in registers. Gives this thread's word in the first row that it
// needs. With a radius of up to 4, the halo is one chunk.
enum { WORD_TILE_PITCH = TILE_WORDS + 8 };
GF_DEVICE const uint32_t *stage_words(const gf_work &work, int radius) {
    stage_rows(work, shared_memory(), block_x() * GF_TILE_BYTES - 16, block_top(work, GF_TILE_ROWS) - radius,
               4 * WORD_TILE_PITCH, 4 * WORD_TILE_PITCH, GF_TILE_ROWS + 2 * radius);
    return (const uint32_t *)shared_memory() + thread_index() / TILE_WORDS * THREAD_ROWS * WORD_TILE_PITCH +
           4 + thread_index() % TILE_WORDS;
}

// The word that starts `bytes` away, in either direction.
GF_DEVICE uint32_t word_at(const uint32_t *words, int bytes) {
    return bytes % 4 ? __funnelshift_r(words[bytes >> 2], words[(bytes >> 2) + 1], 8 * bytes)
                     : words[bytes >> 2];
}

// Calls a function template with an image's channels as a constant.
#define WITH_CHANNELS(function, ...)                      \
    (work.from.channels == 1   ? function<1>(__VA_ARGS__) \
     : work.from.channels == 2 ? function<2>(__VA_ARGS__) \
     : work.from.channels == 3 ? function<3>(__VA_ARGS__) \
                               : function<4>(__VA_ARGS__))
