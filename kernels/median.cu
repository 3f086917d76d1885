// Medians: packed sorting networks for small windows of 8-bit samples, a sliding histogram for larger ones,
// and a bitwise search at 16 bits.
#include "kernels/tile.cuh"

// Two samples, each in the high byte of a 16-bit lane. What the low bytes hold cannot change their order.
typedef uint32_t gf_lanes;
#define gf_lesser __vminu2
#define gf_greater __vmaxu2

// The even or the odd bytes of a thread's words in the tile.
struct gf_source {
    const uint32_t *words;
    int channels, odd;
};

GF_DEVICE gf_lanes gf_window_lanes(gf_source source, int row, int dx) {
    const uint32_t *words = source.words + row * WORD_TILE_PITCH;
    int first = dx * source.channels + source.odd;
    return __byte_perm(words[first >> 2], words[(first + 2) >> 2], 0x2200 + 0x1111 * (first & 3));
}
#include "kernels/median_merging.h"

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

// The network is long, so one copy serves every pixel type and both halves of a word. With a constant count
// of halves, nvcc would make two.
template <int radius> GF_DEVICE void merged_median_words(const gf_work &work) {
    gf_source source = {stage_words(work, radius), work.from.channels, 0};
    uint32_t words[THREAD_ROWS] = {}, medians[THREAD_ROWS];
    GF_NO_UNROLL
    for (int odd = 0; odd < GF_MIN(gf_row_bytes(work.to), 2); odd++) {
        source.odd = odd;
        gf_merged_medians(source, radius, THREAD_ROWS, medians);
        GF_UNROLL
        for (int y = 0; y < THREAD_ROWS; y++)
            words[y] = __byte_perm(words[y], medians[y], source.odd ? 0x7250 : 0x0705);
    }
    store_words(work, words, alpha_mask(work.from));
}

GF_KERNEL(median7) {
    merged_median_words<3>(work);
}

GF_KERNEL(median9) {
    merged_median_words<4>(work);
}

// Huang's method (1979): a thread takes a column of samples, and keeps the window's histogram as it slides
// down. Each thread's counts lie in one bank. Adding to them atomically spares waiting for each.
template <int count_bits> GF_DEVICE void slide_median(const gf_work &work) {
    const int per_word = 32 / count_bits, threads = 8 * GF_BLOCK / count_bits;
    int radius = work.rank.radius, channels = work.from.channels,
        index = block_x() * threads + thread_index();
    int top = block_top(work, gf_median_rows(radius)),
        bottom = GF_MIN(top + gf_median_rows(radius), work.out.span.bottom);
    if (thread_index() >= threads || index >= gf_row_bytes(work.to))
        return;
    uint32_t *counts = (uint32_t *)shared_memory() + thread_index();
    for (int i = 0; i < 256 / per_word; i++)
        counts[i * threads] = 0;
    int x = index / channels, half = 2 * radius * (radius + 1);
    int group = 0, below = 0; // the word that holds the median's count, and the total of those before it
    bool inside = x >= radius && x + radius < work.from.width,
         is_alpha = index % channels == gf_colours(work.from);
    auto total_of = [&](int word) {
        return (int)(counts[word * threads] * (count_bits == 8 ? 0x01010101 : 0x00010001) >>
                     (32 - count_bits));
    };
    auto add = [&](uint32_t value, int change) {
        uint8_t *word = (uint8_t *)counts + (value & (256 - per_word)) * (4 * threads / per_word);
        atomicAdd((uint32_t *)word, __funnelshift_l(0, change, value * count_bits));
        below += (int)value < group * per_word ? change : 0;
    };
    auto add_row = [&](int y, int change) {
        const uint8_t *row = gf_input_row(&work, y);
        if (!row || !inside) {
            GF_NO_UNROLL
            for (int dx = -radius; dx <= radius; dx++) {
                int source = gf_border_index(x + dx, work.from.width, work.border);
                add(row && source != GF_OUTSIDE ? row[index + (source - x) * channels] : 0, change);
            }
            return;
        }
        // From both ends inwards, with the next two loads in flight.
        const uint8_t *left = row + index - radius * channels, *right = row + index + radius * channels;
        uint32_t first = __ldg(left), second = __ldg(right);
        for (int i = 0; i < radius; i++) {
            uint32_t next_first = __ldg(left += channels), next_second = __ldg(right -= channels);
            add(first, change);
            add(second, change);
            first = next_first;
            second = next_second;
        }
        add(first, change);
    };
    for (int y = top - radius; y < top + radius; y++)
        add_row(y, 1);
    for (int y = top; y < bottom; y++) {
        add_row(y + radius, 1);
        while (below > half)
            below -= total_of(--group);
        for (int total; below + (total = total_of(group)) <= half; group++)
            below += total;
        int median = group * per_word;
        GF_UNROLL
        for (int i = 0, reached = below; i < per_word - 1; i++)
            median += (reached +=
                       (int)(counts[group * threads] >> i * count_bits & ((1 << count_bits) - 1))) <= half;
        gf_row(work.out, y)[index] = is_alpha ? gf_row(work.in, y)[index] : (uint8_t)median;
        add_row(y - radius, -1);
    }
}

GF_KERNEL(median_sliding) {
    gf_median_columns(work.rank.radius) == GF_BLOCK ? slide_median<8>(work) : slide_median<16>(work);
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

GF_KERNEL(median16) {
    pixel_tile tile = stage_pixels(work, work.rank.radius, work.rank.radius);
    if (tile.stores)
        GF_WITH_PIXEL_TYPE(shape, work.from, if (shape.depth == 16) median_pixel(work, shape, tile))
}
