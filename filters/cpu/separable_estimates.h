// A short blur of 8-bit pixels with alpha, estimated in floats at half the cost of 64-bit sums. No term is
// negative, so the error has a bound. Where both ends of that round alike, the estimate is the exact result.
// The other pixels, a few in a thousand, are noted as doubtful, for the exact sums to redo.
#pragma once
#include "filters/blur_blocks.h"
#include "filters/cpu/separable_sums.h"

enum {
    // Doubts grow with the radius, above all around a cutout, and their cost grows with its square. Beyond
    // these, exact sums are quicker.
    MOST_ESTIMATED_RADIUS = 12,
    MOST_DOUBTS = 96, // boxes of them, in a block
    // Doubts come in clusters, which are cheaper to redo together, in a box of up to this size.
    DOUBT_WIDTH = 16,
    DOUBT_ROWS = 8,
};

static inline bool can_estimate(const gf_work *work) {
    return work->from.depth == 8 && gf_has_alpha(work->from) &&
           work->separable.radius <= MOST_ESTIMATED_RADIUS;
}

// A folded_kernel whose weights total 1.
typedef struct {
    int radius;
    float weights[MOST_ESTIMATED_RADIUS + 1];
} float_kernel;

static inline float_kernel in_floats(const folded_kernel *kernel, int weight_bits) {
    float_kernel floats = {kernel->radius};
    for (int k = 0; k <= kernel->radius; k++)
        floats.weights[k] = (float)kernel->weights[k] / (float)(1 << weight_bits);
    return floats;
}

enum { TOGETHER = GF_BLUR_ROWS_TOGETHER };

// Adds the taps at distances `first`, `first + every` and so on, which lie `stride` words apart, as the sums
// do. So each sum's samples are its neighbour's for the next tap, and stay in registers:
//
//              <- before[0..3]     sums[0..3]     after[0..3] ->
//     ...  new [ 0  1  2  3 ]     [ 0  1  2  3 ]     [ 0  1  2  3 ] new  ...
GF_INLINE void add_taps(const float_kernel *kernel, int first, int every, const uint32_t *centre,
                        ptrdiff_t offset, ptrdiff_t stride, float_vector *sums) {
    const uint32_t *earliest = centre - offset, *latest = centre + offset + (TOGETHER - 1) * stride;
    float_vector before[TOGETHER], after[TOGETHER];
    for (int j = 1; j < TOGETHER; j++) {
        before[j - 1] = (float_vector)load_vector(earliest + j * stride);
        after[j] = (float_vector)load_vector(latest - (TOGETHER - j) * stride);
    }
#pragma GCC unroll 13
    for (int k = first; k <= MOST_ESTIMATED_RADIUS; k += every, earliest -= stride, latest += stride) {
        if (k > kernel->radius)
            break;
        for (int j = 1; j < TOGETHER; j++) {
            before[TOGETHER - j] = before[TOGETHER - j - 1];
            after[j - 1] = after[j];
        }
        before[0] = (float_vector)load_vector(earliest);
        after[TOGETHER - 1] = (float_vector)load_vector(latest);
        for (int j = 0; j < TOGETHER; j++)
            sums[j] = V(fmadd_ps)(before[j] + after[j], V(set1_ps)(kernel->weights[k]), sums[j]);
    }
}

// Words hold floats. It runs on to a whole group of rows, and a whole vector in each.
static void estimate_down(const float_kernel *kernel, const uint32_t *in, int pitch, int rows, uint32_t *out,
                          int out_pitch) {
    for (int row = 0; row < rows; row += TOGETHER)
        for (int at = 0; at < pitch; at += VECTOR_WORDS) {
            float_vector sums[TOGETHER] = {0};
            add_taps(kernel, 0, 1, in + row * pitch + at, 0, pitch, sums);
            for (int j = 0; j < TOGETHER; j++)
                store_vector(out + (row + j) * out_pitch + at, (vector)sums[j]);
        }
}

// Taps that are a vector apart go together.
GF_INLINE void estimate_across(const float_kernel *kernel, int channels, const uint32_t *in, int count,
                               uint32_t *out) {
    for (int at = 0, every = VECTOR_WORDS / channels; at < count; at += TOGETHER * VECTOR_WORDS) {
        float_vector sums[TOGETHER] = {0};
#pragma GCC unroll 8
        for (int first = 0; first < every; first++)
            if (first <= kernel->radius)
                add_taps(kernel, first, every, in + at, first * channels, VECTOR_WORDS, sums);
        for (int j = 0; j < TOGETHER; j++)
            store_vector(out + at + j * VECTOR_WORDS, (vector)sums[j]);
    }
}

struct estimate {
    float_kernel down, across;
    int doubts; // may pass the limit
    gf_box doubtful[MOST_DOUBTS];
};

// Pixels come row by row, so only the last few boxes can be near.
static void note_doubt(struct estimate *state, int x, int y) {
    for (int i = state->doubts - 1; i >= 0 && y - state->doubtful[i].top < DOUBT_ROWS; i--) {
        gf_box *box = &state->doubtful[i];
        int left = GF_MIN(box->left, x), right = GF_MAX(box->left + box->width, x + 1);
        if (right - left <= DOUBT_WIDTH) {
            *box = (gf_box){left, box->top, right - left, y + 1 - box->top};
            return;
        }
    }
    if (state->doubts++ < MOST_DOUBTS)
        state->doubtful[state->doubts - 1] = (gf_box){x, y, 1, 1};
}

// Stores the pixels of one `row` from their estimated sums.
GF_INLINE void store_estimates(const gf_work *work, int channels, const uint32_t *sums, gf_box row,
                               struct estimate *state) {
    // A term is rounded as a weight, as a pair and in `radius + 1` sums: in both passes, though the first
    // one's pairs are exact, and for both colour and alpha. The quotient's own steps round it up to six times
    // more.
    const float relative = (float)(2 * (2 * work->separable.radius + 5) + 6) * 0x1p-24F;
    // The exact passes round too, which moves each sum by up to a unit of its fraction. Here the dividend
    // stands for the divisor as well. The extra quarter covers divisors from 9 units on, and smaller ones
    // leave doubt.
    const float absolute = 2.25F / (float)(1 << work->separable.fraction_bits);
    const vector opaque = (vector)V(set1_ps)(255 * 255);
    uint8_t *out = gf_row(work->out, row.top) + row.left * channels;
    for (int at = 0, count = row.width * channels; at < count; at += VECTOR_BYTES) {
        vector planes[4], least[4], most[4];
        for (int j = 0; j < 4; j++)
            planes[j] = load_vector(sums + at + j * VECTOR_WORDS);
        into_planes(channels, planes);
#pragma GCC unroll 4
        for (int j = 0; j < 4; j++) {
            int alpha = alpha_plane_of(channels, j);
            // Where nothing covers a pixel, this gives no number, which packs to 0.
            float_vector sum = (float_vector)planes[j],
                         scale = 255 / (float_vector)(j == alpha ? opaque : planes[alpha]);
            least[j] = V(cvtps_epi32)((sum - absolute) * (scale * (1 - relative)));
            most[j] = V(cvtps_epi32)((sum + absolute) * (scale * (1 + relative)));
        }
        vector pixels = words_in_order(packed_planes(channels, least));
        store_within(out + at, pixels, count - at);
        for (uint64_t differing = differing_bytes(pixels, words_in_order(packed_planes(channels, most)));
             differing;) {
            int x = __builtin_ctzll(differing) / channels;
            differing &= ~((((uint64_t)1 << channels) - 1) << x * channels);
            if (at + x * channels < count && state->doubts <= MOST_DOUBTS)
                note_doubt(state, row.left + at / channels + x, row.top);
        }
    }
}
