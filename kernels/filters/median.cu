// Medians of small windows of 8-bit samples, by sorting networks that take two samples at a time.
//
//   a word of the tile   | s0 | s1 | s2 | s3 |
//   lanes, first pass    |   s0    |   s2    |
//   lanes, second pass   |   s1    |   s3    |
//
// A thread has one word of THREAD_ROWS rows, and sorts each row of a window once for all the windows that
// hold it.
#include "kernels/filters/sample_pairs.cuh"
#include "kernels/filters/tile.cuh"

// The even or the odd bytes of a thread's words in the tile.
struct gf_source {
    const uint32_t *words;
    int channels, odd;
};

GF_DEVICE gf_lanes gf_window_lanes(gf_source source, int row, int dx) {
    const uint32_t *words = source.words + row * WORD_TILE_PITCH;
    int first = dx * source.channels + source.odd;
    const uint32_t this_byte = 0x1111, and_two_on = 0x2200; // as selectors, for the low lane and the high one
    return from_odd_bytes(
        __byte_perm(words[first >> 2], words[(first + 2) >> 2], and_two_on + this_byte * (first & 3)));
}
#include "kernels/filters/median_merging.h"

template <int radius, int channels>
GF_DEVICE void sorted_row(const uint32_t *mine, int row, int shift, gf_lanes *values) {
    GF_UNROLL
    for (int k = -radius; k <= radius; k++)
        values[k + radius] = from_odd_bytes(word_at(mine + row * WORD_TILE_PITCH, k * channels + shift));
    radius == 1 ? gf_sort3(values) : gf_sort5(values);
}

// The medians of the samples `shift` bytes from a word's odd ones.
template <int radius, int channels>
GF_DEVICE void find_medians(const uint32_t *mine, int shift, gf_lanes *words) {
    gf_lanes rows[THREAD_ROWS + 4][5], pairs[THREAD_ROWS / 2 + 1][10];
    GF_UNROLL
    for (int y = 0; y < THREAD_ROWS + 2 * radius; y++)
        sorted_row<radius, channels>(mine, y, shift, rows[y]);
    if (radius == 2)
        gf_merge5(rows[1], rows[2], pairs[0]);
    GF_UNROLL
    for (int y = 0; y < THREAD_ROWS; y += 2) {
        if (radius == 1) {
            words[y] = gf_median9(rows[y], rows[y + 1], rows[y + 2]);
            words[y + 1] = gf_median9(rows[y + 3], rows[y + 1], rows[y + 2]);
            continue;
        }
        gf_lanes six[6];
        gf_merge5(rows[y + 3], rows[y + 4], pairs[y / 2 + 1]);
        gf_middle_six(pairs[y / 2], pairs[y / 2 + 1], six);
        words[y] = gf_median25(six, rows[y]);
        words[y + 1] = gf_median25(six, rows[y + 5]);
    }
}

template <int radius, int channels> GF_DEVICE void median_words(const gf_work &work) {
    const uint32_t *mine = stage_words(work, radius);
    uint32_t even[THREAD_ROWS], odd[THREAD_ROWS];
    find_medians<radius, channels>(mine, -1, even);
    find_medians<radius, channels>(mine, 0, odd);
    GF_UNROLL
    for (int y = 0; y < THREAD_ROWS; y++)
        even[y] = __byte_perm(to_odd_bytes(even[y]), to_odd_bytes(odd[y]), 0x7351);
    store_words(work, even, alpha_mask(work.from));
}

template <int channels> GF_DEVICE void median3(const gf_work &work) {
    median_words<1, channels>(work);
}
template <int channels> GF_DEVICE void median5(const gf_work &work) {
    median_words<2, channels>(work);
}

GF_KERNEL(median3) {
    WITH_CHANNELS(median3, work);
}

GF_KERNEL(median5) {
    WITH_CHANNELS(median5, work);
}

// The network is long, so one copy serves every pixel type and both halves of a word. With a constant count
// of halves, nvcc would make two; with one that is read again each time, it takes 28 more registers on Volta.
template <int radius> GF_DEVICE void merged_median_words(const gf_work &work) {
    gf_source source = {stage_words(work, radius), work.from.channels, 0};
    uint32_t words[THREAD_ROWS] = {};
    gf_lanes medians[THREAD_ROWS];
    GF_NO_UNROLL
    for (int halves = GF_MIN(gf_row_bytes(work.to), 2); source.odd < halves; source.odd++) {
        gf_merged_medians(source, radius, THREAD_ROWS, medians);
        GF_UNROLL
        for (int y = 0; y < THREAD_ROWS; y++)
            words[y] = __byte_perm(words[y], to_odd_bytes(medians[y]), source.odd ? 0x7250 : 0x0705);
    }
    store_words(work, words, alpha_mask(work.from));
}

GF_KERNEL(median7) {
    merged_median_words<3>(work);
}

GF_KERNEL(median9) {
    merged_median_words<4>(work);
}
