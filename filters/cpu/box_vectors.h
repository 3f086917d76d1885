// The 8-bit box mean in vectors, with a sample in each word. Across, a window's sum is a prefix sum of the
// columns that enter less those that leave, taken in each channel apart (Hillis and Steele's scan):
//
//     changes     r0    g0    b0    r1    g1    b1    r2    g2
//     + 3 back     .     .     .    r0    g0    b0    r1    g1
//     + 6 back     .     .     .     .     .     .    r0    g0
//     + carry      R     G     B     R     G     B     R     G     from the last pixel of the vector before
#pragma once
#include "filters/cpu/alpha.h"
#include "filters/cpu/box_columns.h"
#include "filters/lower.h"

enum { MOST_VECTOR_TIMES = INT16_MAX / 255 }; // times alpha, it is a signed half of a word

// Returns how many pixels it has done.
GF_INLINE int add_rows_in_vectors(gf_shape shape, uint32_t *columns, row_term first, row_term second) {
    // A word has a sample of each row, for one multiply-add to take both.
    const vector times = V(set1_epi32)((int)((uint32_t)second.times << 16 | (uint16_t)first.times));
    const vector zero = V(set1_epi32)(0);
    int pixels =
        shape.width - shape.width % (shape.channels == 3 ? VECTOR_BYTES : VECTOR_BYTES / shape.channels);
    for (int i = 0; i < pixels * shape.channels; i += VECTOR_BYTES) {
        vector upper = words_for_unpacking(load_vector(first.row + i)),
               lower = words_for_unpacking(load_vector(second.row + i));
        vector halves[2] = {V(unpacklo_epi8)(upper, lower), V(unpackhi_epi8)(upper, lower)};
#pragma GCC unroll 4
        for (int j = 0; j < 4; j++) {
            vector pairs =
                j % 2 ? V(unpackhi_epi8)(halves[j / 2], zero) : V(unpacklo_epi8)(halves[j / 2], zero);
            vector weights =
                gf_has_alpha(shape) ? alpha_or(shape.channels, V(mullo_epi16)(pairs, times), times) : times;
            uint32_t *sums = columns + i + j * VECTOR_WORDS;
            store_vector(sums, add_products(load_vector(sums), pairs, weights));
        }
    }
    return pixels;
}

GF_INLINE word_vector word_indices(void) {
    static const int32_t indices[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    return (word_vector)load_vector(indices);
}

typedef struct {
    vector carry, last_changes;
} scan;

GF_INLINE scan start_scan(int channels, const uint64_t *sums) {
    uint32_t words[VECTOR_WORDS];
    for (int i = 0; i < VECTOR_WORDS; i++)
        words[i] = (uint32_t)sums[i % channels];
    return (scan){load_vector(words)};
}

GF_INLINE vector prefix_sums(int channels, vector changes, scan *state) {
#ifndef GF_AVX512
    // With a pixel in each half, each sum is the one in the vector before, plus two changes.
    if (channels == 4) {
        vector earlier = _mm256_permute2x128_si256(state->last_changes, changes, 0x21);
        *state = (scan){_mm256_add_epi32(state->carry, _mm256_add_epi32(changes, earlier)), changes};
        return state->carry;
    }
#endif
    const word_vector index = word_indices();
#pragma GCC unroll 4
    for (int back = channels; back < VECTOR_WORDS; back *= 2)
        changes =
            V(add_epi32)(changes, permuted_words(changes, (vector)(index - back)) & (vector)(index >= back));
    const vector last_pixel = (vector)(VECTOR_WORDS - channels + index % channels);
    vector sums = V(add_epi32)(changes, state->carry);
    // The next vector of RGB starts at another channel. Every four words hold all three, so a quick shuffle
    // within them turns the carry, and no vector waits for a slow one across them.
    enum {
        TURN = _MM_SHUFFLE(VECTOR_WORDS % 3, (VECTOR_WORDS + 2) % 3, (VECTOR_WORDS + 1) % 3, VECTOR_WORDS % 3)
    };
    vector turned = channels == 3 ? V(shuffle_epi32)(state->carry, (int)TURN) : state->carry;
    state->carry = V(add_epi32)(turned, permuted_words(changes, last_pixel));
    return sums;
}

enum { RUN_SAMPLES = 512 };

// The next `count` window sums, in planes if there is alpha.
GF_INLINE void sum_windows(gf_shape shape, int radius, const uint32_t *columns, int count, scan *state,
                           vector *sums) {
    const uint32_t *entering = columns + radius * shape.channels,
                   *leaving = columns - (radius + 1) * shape.channels;
    for (int at = 0; at < count; at += VECTOR_BYTES, sums += 4) {
        vector four[4];
#pragma GCC unroll 4
        for (int j = 0, i = at; j < 4; j++, i += VECTOR_WORDS)
            four[j] = prefix_sums(shape.channels,
                                  V(sub_epi32)(load_vector(entering + i), load_vector(leaving + i)), state);
        if (gf_has_alpha(shape))
            into_planes(shape.channels, four);
        for (int j = 0; j < 4; j++)
            sums[j] = four[j];
    }
}

// A colour's sums have up to 38 bits, so they wrap. From one vector to the next they change by less than
// 2^31, which shows when.
typedef struct {
    word_vector last, wraps;
} wide_sums;
_Static_assert(255LL * 255 * (2 * GF_MAX_RADIUS + 1) * VECTOR_WORDS <= INT32_MAX, "see above");

GF_INLINE wide_sums start_wide(uint64_t sum) {
    return (wide_sums){(word_vector)V(set1_epi32)((int32_t)sum),
                       (word_vector)V(set1_epi32)((int32_t)((sum + (1U << 31)) >> 32))};
}

GF_INLINE float_vector unwrapped(wide_sums *state, vector sums) {
    state->wraps += (word_vector)V(srai_epi32)(V(sub_epi32)(sums, (vector)state->last), 31) -
                    (state->last > (word_vector)sums);
    state->last = (word_vector)sums;
    return V(fmadd_ps)(V(cvtepi32_ps)((vector)state->wraps), V(set1_ps)(0x1p32F), V(cvtepi32_ps)(sums));
}

// From four vectors of sums. `wide` is null if they do not wrap.
GF_INLINE vector means_of(gf_shape shape, vector area, const vector *sums, wide_sums *wide) {
    vector means[4];
#pragma GCC unroll 4
    for (int j = 0; j < 4; j++) {
        int alpha = alpha_plane_of(shape.channels, j);
        vector divisors = gf_has_alpha(shape) && j != alpha ? sums[alpha] : area;
        float_vector rough =
            wide && j != alpha ? unwrapped(wide + j % shape.channels, sums[j]) : V(cvtepi32_ps)(sums[j]);
        means[j] = rounded_quotients(sums[j], divisors, rough * rough_reciprocals(divisors));
    }
    return words_in_order(gf_has_alpha(shape) ? packed_planes(shape.channels, means) : packed_twice(means));
}

// Meanwhile it fetches the `coming` row. Summing and dividing are loops apart, since one long chain of steps
// would leave the processor waiting.
GF_INLINE void slide_across_in_vectors(gf_shape shape, int radius, bool wraps, const folded_window *first,
                                       const uint32_t *columns, const uint8_t *coming, uint8_t *out) {
    const vector area = V(set1_epi32)((2 * radius + 1) * (2 * radius + 1));
    uint64_t before[4] = {0};
    window_before(shape, radius, first, columns, before);
    scan state = start_scan(shape.channels, before);
    wide_sums wide[3] = {start_wide(before[0]), start_wide(before[1]), start_wide(before[2])};
    for (int left = 0, samples = gf_row_samples(shape); left < samples; left += RUN_SAMPLES) {
        vector sums[RUN_SAMPLES / VECTOR_WORDS];
        int count = GF_MIN(RUN_SAMPLES, samples - left);
        sum_windows(shape, radius, columns + left, count, &state, sums);
        for (int at = 0, i = 0; at < count; at += VECTOR_BYTES, i += 4) {
            __builtin_prefetch(coming + left + at);
            store_within(out + left + at, means_of(shape, area, sums + i, wraps ? wide : NULL), count - at);
        }
    }
}
