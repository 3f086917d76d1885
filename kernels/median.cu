// Medians: packed sorting networks for small windows of 8-bit samples, and a bitwise search for the rest.
#include "kernels/tile.cuh"

// Two samples, each in the high byte of a 16-bit lane. What the low bytes hold cannot change their order.
typedef uint32_t gf_lanes;
#define gf_lesser __vminu2
#define gf_greater __vmaxu2
#include "kernels/median_networks.h"

template <int radius, int channels>
GF_DEVICE void sorted_row(const uint32_t *mine, int row, int shift, gf_lanes *values) {
    GF_UNROLL
    for (int k = -radius; k <= radius; k++)
        values[k + radius] = word_at(mine + row * WORD_TILE_PITCH, k * channels + shift);
    radius == 1 ? gf_sort3(values) : gf_sort5(values);
}

// Fills the odd bytes of `words` with the medians of the samples `shift` bytes from those.
template <int radius, int channels>
GF_DEVICE void find_medians(const uint32_t *mine, int shift, uint32_t *words) {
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
        even[y] = __byte_perm(even[y], odd[y], 0x7351);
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

// The median is the largest value that over half of the window reaches. Its bits are found from the top.
GF_DEVICE void median_pixel(const gf_work &work, gf_shape shape, pixel_tile tile) {
    int radius = work.rank.radius, half = 2 * radius * (radius + 1);
    uint32_t found[3] = {};
    for (uint32_t bit = 1U << (shape.depth - 1); bit; bit /= 2) {
        int reaching[3] = {};
        for (int dy = -radius; dy <= radius; dy++)
            for (int dx = -radius; dx <= radius; dx++) {
                GF_UNROLL
                for (int c = 0; c < gf_colours(shape); c++)
                    reaching[c] += gf_load_sample(tile.centre + dy * tile.pitch, dx * shape.channels + c,
                                                  shape.depth) >= (found[c] | bit);
            }
        GF_UNROLL
        for (int c = 0; c < gf_colours(shape); c++)
            found[c] |= reaching[c] > half ? bit : 0;
    }
    store_colours(work, shape, tile, found);
}

GF_KERNEL(median_any) {
    pixel_tile tile = stage_pixels(work, work.rank.radius, work.rank.radius);
    if (tile.stores)
        GF_WITH_PIXEL_TYPE(shape, work.from, median_pixel(work, shape, tile))
}
