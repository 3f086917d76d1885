// Weighted sums down 8-bit columns, two output rows at a time. Each word holds a sample from two rows, so
// that one multiply-add takes both. It slides down bands narrow enough for the window to stay in the
// first-level cache.
#pragma once

#include "filters/cpu/rows.h"

enum { MAX_PAIRS = GF_PAIR_RADIUS + 1 };

typedef struct {
    int left, samples; // of the band's output
    int halo;          // samples on each side
    int count;
    uint32_t *pairs[MAX_PAIRS]; // top to bottom, each from its halo's start
} pair_window;

static inline uint32_t edge_sample(const gf_work *work, const uint8_t *row, int index) {
    int channels = work->from.channels, x = (index < 0 ? index - channels + 1 : index) / channels;
    int source = gf_border_index(x, work->from.width, work->border);
    return row && source != GF_OUTSIDE ? row[index + (source - x) * channels] : 0;
}

// Takes in rows `y` and `y + 1` at the bottom.
static inline void shift_pairs(const gf_work *work, pair_window *window, int y) {
    uint32_t *out = window->pairs[0];
    memmove(window->pairs, window->pairs + 1, sizeof out * (size_t)(window->count - 1));
    window->pairs[window->count - 1] = out;
    const uint8_t *upper = gf_input_row(work, y), *lower = gf_input_row(work, y + 1);
    int first = window->left - window->halo, end = window->left + window->samples + window->halo;
    int inside = GF_MAX(first, 0), length = GF_MIN(end, gf_row_samples(work->from)) - inside;
    length = length < VECTOR_WORDS ? 0 : length;
    const vector kept = V(set1_epi32)((upper ? 0xFF : 0) | (lower ? 0xFF0000 : 0));
    const uint8_t *a = (upper ? upper : work->in.data) + inside,
                  *b = (lower ? lower : work->in.data) + inside;
    for (int i = 0; y + 5 < work->in.span.bottom && i < length; i += 64) {
        __builtin_prefetch(a + 4 * work->in.pitch + i);
        __builtin_prefetch(b + 4 * work->in.pitch + i);
    }
    FOR_EACH_VECTOR(i, length, VECTOR_WORDS)
    store_vector(out + inside - first + i,
                 (bytes_as_words(a + i) | V(slli_epi32)(bytes_as_words(b + i), 16)) & kept);
    for (int i = first < inside ? first : inside + length; i < end;
         i = i + 1 == inside ? inside + length : i + 1)
        out[i - first] = edge_sample(work, upper, i) | edge_sample(work, lower, i) << 16;
}

// `memory` holds gf_row_pairs_bytes. Call shift_pairs with `y + radius_y` before using it for rows y and y
// + 1.
static inline void start_pairs(const gf_work *work, pair_window *window, int left, int radius_x, int radius_y,
                               void *memory) {
    int halo = radius_x * work->from.channels;
    *window =
        (pair_window){left, GF_MIN(GF_PAIR_BAND, gf_row_samples(work->from) - left), halo, radius_y + 1};
    for (int i = 0; i <= radius_y; i++)
        window->pairs[i] = (uint32_t *)memory + i * gf_row_pair_words(halo);
    for (int y = work->out.span.top - radius_y; y < work->out.span.top + radius_y; y += 2)
        shift_pairs(work, window, y);
}

// For one pair of rows, the weights that the upper and the lower output row give it.
typedef struct {
    int32_t upper, lower;
} pair_weights;

// From a column of 2 radius + 1 weights, `stride` apart.
static inline void weigh_pairs(const int32_t *column, int stride, int radius, pair_weights *out) {
    for (int pair = 0; pair <= radius; pair++) {
        uint32_t before = pair ? (uint32_t)column[(2 * pair - 1) * stride] : 0,
                 first = (uint32_t)column[2 * pair * stride];
        uint32_t second = pair < radius ? (uint32_t)column[(2 * pair + 1) * stride] : 0;
        out[pair] = (pair_weights){(int32_t)(second << 16 | (first & 0xFFFF)),
                                   (int32_t)(first << 16 | (before & 0xFFFF))};
    }
}

// Adds one column of taps to VECTOR_BYTES samples of both rows: the upper one's sums come first. Beyond the
// band's end, words hold anything.
GF_INLINE void add_column(vector *sums, const pair_window *window, int at, const pair_weights *weights) {
    for (int pair = 0; pair < window->count; pair++) {
        vector upper = V(set1_epi32)(weights[pair].upper), lower = V(set1_epi32)(weights[pair].lower);
        for (int j = 0; j < 4; j++) {
            vector samples = load_vector(window->pairs[pair] + at + j * VECTOR_WORDS);
            sums[j] = add_products(sums[j], samples, upper);
            sums[4 + j] = add_products(sums[4 + j], samples, lower);
        }
    }
}
