// 8-bit RGBA resampling, colour weighted by alpha. Where all that lies under an output is opaque, weighting
// changes nothing, so in a mostly opaque tile this only corrects an unweighted result.
//
// Colour times alpha, less 2^15, is a signed 16-bit number, and so are both parts of a weight 256 high + low.
// Each part's sum fits 32 bits. Four vectors of sums make a group of pixels that share their weights: side by
// side for going down, and one above another for going across.
//
//                 lane 0      lane 1     ...
//     vector 0    pixel 0     pixel 4            each R G B A, a word apiece
//     vector 1    pixel 1     pixel 5
//     vector 2    pixel 2     pixel 6
//     vector 3    pixel 3     pixel 7
#pragma once

#include "filters/cpu/alpha.h"

enum {
    LOW_WEIGHT_BITS = 8,
    MOST_WEIGHTED_TAPS = 256, // the low parts' sum is at most taps * 255^3, unsigned
    GROUP_PIXELS = VECTOR_WORDS,
};

typedef struct {
    vector low[4], high[4];
} weighted_sums;

// What all the channels of an output position share.
typedef struct {
    int32_t low[MOST_WEIGHTED_TAPS / 2], high[MOST_WEIGHTED_TAPS / 2]; // of two taps each
    int32_t low_total, high_total;
} weight_parts;

GF_INLINE void part_weights(const gf_work *work, int position, weight_parts *parts) {
    const int32_t *weights = gf_resample_weights(work, position);
    __m128i totals = _mm_setzero_si128();
    for (int k = 0; k < work->resample.pitch; k += 4) {
        __m128i four = _mm_loadu_si128((const __m128i *)(weights + k));
        __m128i both = _mm_packs_epi32(four & _mm_set1_epi32((1 << LOW_WEIGHT_BITS) - 1),
                                       _mm_srai_epi32(four, LOW_WEIGHT_BITS));
        _mm_storel_epi64((__m128i *)(parts->low + k / 2), both);
        _mm_storel_epi64((__m128i *)(parts->high + k / 2), _mm_unpackhi_epi64(both, both));
        totals = _mm_add_epi32(totals, _mm_madd_epi16(both, _mm_set1_epi16(1)));
    }
    totals = _mm_hadd_epi32(totals, totals);
    parts->low_total = _mm_extract_epi32(totals, 0);
    parts->high_total = _mm_extract_epi32(totals, 1);
}

// The sums start with what centring the samples takes from them.
GF_INLINE weighted_sums start_weighted(const weight_parts *parts) {
    vector low = V(set1_epi32)(parts->low_total * -INT16_MIN),
           high = V(set1_epi32)(parts->high_total * -INT16_MIN);
    return (weighted_sums){{low, low, low, low}, {high, high, high, high}};
}

// Each word of `pairs` has a sample of taps 2k and 2k + 1.
GF_INLINE void add_weighted(weighted_sums *sums, int j, vector pairs, const weight_parts *parts, int k) {
    vector centred = V(mullo_epi16)(pairs, alpha_or(4, pairs, V(set1_epi16)(1))) ^ V(set1_epi16)(INT16_MIN);
    sums->low[j] = add_products(sums->low[j], centred, V(set1_epi32)(parts->low[k]));
    sums->high[j] = add_products(sums->high[j], centred, V(set1_epi32)(parts->high[k]));
}

// gf_store_resampled. A colour's sum has up to 39 bits, so it is kept wrapped, and coarse: without its low
// bits.
GF_INLINE vector weighted_pixels(const weighted_sums *sums, const weight_parts *parts) {
    const int one = 1 << GF_RESAMPLE_BITS,
              total = parts->high_total * (1 << LOW_WEIGHT_BITS) + parts->low_total;
    vector wrapped[4], coarse[4], samples[4];
    for (int j = 0; j < 4; j++) {
        wrapped[j] = V(add_epi32)(V(slli_epi32)(sums->high[j], LOW_WEIGHT_BITS), sums->low[j]);
        coarse[j] = V(add_epi32)(sums->high[j], V(srli_epi32)(sums->low[j], LOW_WEIGHT_BITS));
    }
    into_planes(4, wrapped);
    into_planes(4, coarse);
    word_vector covered = (word_vector)wrapped[3];
    vector divisors = (vector)(covered + ((covered == 255 * total) & 255 * (one - total)));
    float_vector reciprocals = rough_reciprocals(divisors);
#pragma GCC unroll 3
    for (int j = 0; j < 3; j++) {
        float_vector sum = V(cvtepi32_ps)(coarse[j]) * (1 << LOW_WEIGHT_BITS) +
                           V(cvtepi32_ps)(wrapped[j] & V(set1_epi32)((1 << LOW_WEIGHT_BITS) - 1));
        vector quotients =
            rounded_quotients(wrapped[j], divisors, V(min_ps)(sum * reciprocals, V(set1_ps)(256)));
        samples[j] = quotients & (vector)(covered > 0) & ~V(srai_epi32)(coarse[j], 31);
    }
    samples[3] = (vector)((covered + one / 2) >> GF_RESAMPLE_BITS);
    return packed_planes(4, samples);
}

typedef enum { TRANSPARENT, OPAQUE, MIXED } cover;

// From the AND and the OR of some pixels.
GF_INLINE cover cover_of(vector all, vector any) {
    const uint64_t alphas = 0x8888888888888888;
    return !(differing_bytes(all, V(set1_epi8)(-1)) & alphas) ? OPAQUE
           : differing_bytes(any, V(set1_epi8)(0)) & alphas   ? MIXED
                                                              : TRANSPARENT;
}

static void weighted_down(const gf_work *work, int y, bool corrects) {
    const vector zero = V(set1_epi32)(0);
    const uint8_t *in = gf_row(work->in, gf_resample_first(work, y));
    uint8_t *out = gf_row(work->out, y);
    size_t taps = (size_t)work->resample.taps, pitch = work->in.pitch;
    weight_parts parts;
    part_weights(work, y, &parts);
    FOR_EACH_VECTOR(i, gf_row_samples(work->to), VECTOR_BYTES) {
        vector all = ~zero, any = zero;
        for (size_t k = 0; k < taps; k++) {
            all &= load_vector(in + k * pitch + i);
            any |= load_vector(in + k * pitch + i);
        }
        cover under = cover_of(all, any);
        if (under == TRANSPARENT)
            store_vector(out + i, zero);
        if (under == TRANSPARENT || (under == OPAQUE && corrects))
            continue;
        weighted_sums sums = start_weighted(&parts);
        for (size_t k = 0; k < taps; k += 2) {
            vector upper = load_vector(in + k * pitch + i),
                   lower = load_vector(in + GF_MIN(k + 1, taps - 1) * pitch + i);
            vector halves[2] = {V(unpacklo_epi8)(upper, lower), V(unpackhi_epi8)(upper, lower)};
            for (int j = 0; j < 4; j++)
                add_weighted(&sums, j,
                             j % 2 ? V(unpackhi_epi8)(halves[j / 2], zero)
                                   : V(unpacklo_epi8)(halves[j / 2], zero),
                             &parts, (int)k / 2);
        }
        store_vector(out + i, weighted_pixels(&sums, &parts));
    }
}

// Sixteen bytes from every fourth row, a lane for each.
GF_INLINE vector load_lanes_of(const uint8_t *const *rows, int at) {
    __m256i two = _mm256_loadu2_m128i((const __m128i *)(rows[4] + at), (const __m128i *)(rows[0] + at));
#ifdef GF_AVX512
    return _mm512_inserti64x4(
        _mm512_castsi256_si512(two),
        _mm256_loadu2_m128i((const __m128i *)(rows[12] + at), (const __m128i *)(rows[8] + at)), 1);
#else
    return two;
#endif
}

GF_INLINE vector weighted_across_at(const gf_work *work, const uint8_t *const *in, int x) {
    const vector first_two =
                     in_every_lane(_mm_setr_epi8(0, -1, 4, -1, 1, -1, 5, -1, 2, -1, 6, -1, 3, -1, 7, -1)),
                 last_two = V(add_epi16)(first_two, V(set1_epi16)(8));
    weight_parts parts;
    part_weights(work, x, &parts);
    weighted_sums sums = start_weighted(&parts);
    int k = 0, at = 4 * gf_resample_first(work, x), pairs = GF_CEIL_DIV(work->resample.taps, 2);
    for (; k + 1 < pairs; k += 2, at += 16)
#pragma GCC unroll 4
        for (int j = 0; j < 4; j++) {
            vector four = load_lanes_of(in + j, at);
            add_weighted(&sums, j, V(shuffle_epi8)(four, first_two), &parts, k);
            add_weighted(&sums, j, V(shuffle_epi8)(four, last_two), &parts, k + 1);
        }
    if (k < pairs)
#pragma GCC unroll 4
        for (int j = 0; j < 4; j++)
            add_weighted(&sums, j, V(shuffle_epi8)(load_lanes_of(in + j, at), first_two), &parts, k);
    return weighted_pixels(&sums, &parts);
}

// The first pixel from `x` on at which the rows are not all covered `so`; or one shortly before it.
GF_INLINE int end_of_run(const uint8_t *const *in, int x, int width, cover so) {
    for (; x + VECTOR_WORDS <= width; x += VECTOR_WORDS) {
        vector all = V(set1_epi8)(-1), any = V(set1_epi8)(0);
        for (int row = 0; row < GROUP_PIXELS; row++) {
            all &= load_vector(in[row] + 4 * x);
            any |= load_vector(in[row] + 4 * x);
        }
        if (cover_of(all, any) != so)
            break;
    }
    return x;
}

static void weighted_across(const gf_work *work, int top, bool corrects) {
    const uint8_t *in[GROUP_PIXELS];
    uint8_t *out[GROUP_PIXELS];
    point_at_rows(work, top, GROUP_PIXELS, in, out);
    cover run = MIXED;
    for (int x = 0, run_end = 0; x < work->to.width; x++) {
        int first = gf_resample_first(work, x);
        if (first >= run_end) {
            uint8_t alpha = in[0][4 * first + 3];
            run = !alpha ? TRANSPARENT : alpha == 255 && corrects ? OPAQUE : MIXED;
            run_end = run == MIXED ? first : end_of_run(in, first, work->from.width, run);
        }
        uint32_t pixels[GROUP_PIXELS] = {0};
        if (first + work->resample.taps <= run_end) {
            if (run == OPAQUE)
                continue;
        } else if (first + work->resample.pitch <= work->from.width) {
            store_vector(pixels, weighted_across_at(work, in, x));
        } else {
            for (int y = top; y < GF_MIN(top + GROUP_PIXELS, work->out.span.bottom); y++)
                gf_resample_at(work, (gf_shape){work->from.width, work->from.height, 4, 8}, x, y);
            continue;
        }
        for (int row = 0; row < GROUP_PIXELS; row++)
            memcpy(out[row] + 4 * x, pixels + row, 4);
    }
}

static bool can_weigh_in_vectors(const gf_work *work) {
    return gf_weighs_rgba8(work) && work->resample.taps <= MOST_WEIGHTED_TAPS &&
           work->from.width >= GROUP_PIXELS;
}

// By a sparse sample. The answer changes only the time.
static bool is_mostly_opaque(const gf_work *work) {
    enum { ROW_STEP = 13, PIXEL_STEP = 61 };
    int balance = 0;
    for (int y = work->in.span.top; y < work->in.span.bottom; y += ROW_STEP)
        for (int x = y % GROUP_PIXELS; x < work->from.width; x += PIXEL_STEP)
            balance += gf_row(work->in, y)[4 * x + 3] == 255 ? 1 : -1;
    return balance > 0;
}

static void resample_weighted(const gf_work *work, bool corrects) {
    bool vertical = work->resample.vertical;
    for (int y = work->out.span.top; is_row_wanted(work, y); y += vertical ? 1 : GROUP_PIXELS)
        (vertical ? weighted_down : weighted_across)(work, y, corrects);
}
