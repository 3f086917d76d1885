// For kernels that change each pixel by itself. A quad is four pixels, which are whole words of any type. A
// thread takes the same quad of GF_QUAD_ROWS rows, and loads them all before it changes any.
#pragma once
#include "kernels/common/prelude.cuh"

template <int channels, int depth> struct quad {
    static constexpr int word_count = channels * depth / 8, per_word = 32 / depth;
    uint32_t words[word_count];
};

template <int channels, int depth>
GF_DEVICE uint32_t sample_of(const quad<channels, depth> &pixels, int index) {
    uint32_t word = pixels.words[index / pixels.per_word];
    return depth == 8 ? byte_of(word, index % 4) : word >> 16 * (index % 2) & 0xFFFF;
}

// Reads no further than `count` words.
template <int channels, int depth>
GF_DEVICE quad<channels, depth> load_quad(const uint32_t *words, int count) {
    quad<channels, depth> pixels;
    if constexpr (pixels.word_count % 4 == 0) {
        GF_UNROLL
        for (int i = 0; i < pixels.word_count; i += 4) {
            uint4 chunk = i < count ? __ldg((const uint4 *)(words + i)) : uint4{0, 0, 0, 0};
            pixels.words[i] = chunk.x, pixels.words[i + 1] = chunk.y, pixels.words[i + 2] = chunk.z,
            pixels.words[i + 3] = chunk.w;
        }
    } else {
        GF_UNROLL
        for (int i = 0; i < pixels.word_count; i++)
            pixels.words[i] = i < count ? __ldg(words + i) : 0;
    }
    return pixels;
}

template <int channels, int depth>
GF_DEVICE void store_quad(uint32_t *words, int count, const quad<channels, depth> &pixels) {
    constexpr int together = quad<channels, depth>::word_count % 4 ? 1 : 4;
    GF_UNROLL
    for (int i = 0; i < pixels.word_count; i += together) {
        const uint32_t *from = pixels.words + i;
        if (i >= count)
            break;
        if constexpr (together == 4)
            *(uint4 *)(words + i) = uint4{from[0], from[1], from[2], from[3]};
        else
            words[i] = *from;
    }
}

// Calls `change` with each pixel's place in the quad, and its samples.
template <int channels, int depth, typename Change>
GF_DEVICE void change_pixels(quad<channels, depth> &pixels, Change change) {
    uint32_t samples[4 * channels];
    GF_UNROLL
    for (int i = 0; i < 4 * channels; i++)
        samples[i] = sample_of(pixels, i);
    GF_UNROLL
    for (int pixel = 0; pixel < 4; pixel++)
        change(pixel, samples + pixel * channels);
    GF_UNROLL
    for (int i = 0; i < pixels.word_count; i++) {
        const uint32_t *from = samples + i * pixels.per_word;
        if constexpr (depth == 8)
            pixels.words[i] = gather_bytes(from[0], from[1], from[2], from[3], 0);
        else
            pixels.words[i] = from[0] | from[1] << 16;
    }
}

// Calls `change` with each quad, and the position of its first pixel. The others may lie past the row's end.
template <int channels, int depth, typename Change>
GF_DEVICE void change_quads(const gf_work &work, Change change) {
    constexpr int words = quad<channels, depth>::word_count;
    lane at = find_lane(work, 4 * words, GF_QUAD_ROWS);
    if (!at.stores)
        return;
    int first = at.index * words, inside = GF_CEIL_DIV(gf_row_bytes(work.to), 4) - first;
    int rows = work.out.span.bottom - at.y;
    quad<channels, depth> pixels[GF_QUAD_ROWS];
    GF_UNROLL
    for (int row = 0; row < GF_QUAD_ROWS; row++)
        pixels[row] = load_quad<channels, depth>(
            (const uint32_t *)gf_row(work.in, at.y + GF_MIN(row, rows - 1)) + first, inside);
    GF_UNROLL
    for (int row = 0; row < GF_QUAD_ROWS; row++) {
        if (row >= rows)
            break;
        change(pixels[row], 4 * at.index, at.y + row);
        store_quad((uint32_t *)gf_row(work.out, at.y + row) + first, inside, pixels[row]);
    }
}

// Calls a function template with an image's channels as a constant, and then a depth.
#define WITH_CHANNELS_AT(depth, function, work)             \
    ((work).from.channels == 1   ? function<1, depth>(work) \
     : (work).from.channels == 2 ? function<2, depth>(work) \
     : (work).from.channels == 3 ? function<3, depth>(work) \
                                 : function<4, depth>(work))
