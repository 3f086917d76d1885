#include "filters/cpu/rows.h"
#ifdef GF_AVX2
#include "filters/cpu/resample_alpha.h"
#include "filters/cpu/resample_halves.h"
#endif
#ifdef GF_AVX512
#include "filters/cpu/resample_quads.h"
#endif

enum { HALF = 1 << (GF_RESAMPLE_BITS - 1), ROWS = 4 };

#ifdef GF_AVX2
// A weight is 2^16 high + low, with both parts signed 16-bit. The parts' sums may wrap; their total does not.
typedef struct {
    __m256i low, high;
} split;

// `which` picks the low halves of the weights that each lane needs, from the four in each half.
GF_INLINE split split_weights(__m256i four, __m256i which) {
    return (split){
        _mm256_shuffle_epi8(four, which),
        _mm256_shuffle_epi8(_mm256_srli_epi32(_mm256_add_epi32(four, _mm256_set1_epi32(0x8000)), 16), which)};
}

GF_INLINE void add_pairs(split *sums, __m256i pairs, split weights) {
#ifdef GF_AVX512
    *sums = (split){_mm256_dpwssd_epi32(sums->low, pairs, weights.low),
                    _mm256_dpwssd_epi32(sums->high, pairs, weights.high)};
#else
    *sums =
        (split){add_products(sums->low, pairs, weights.low), add_products(sums->high, pairs, weights.high)};
#endif
}

GF_INLINE __m256i joined(split sums) {
    return _mm256_add_epi32(sums.low, _mm256_slli_epi32(sums.high, 16));
}

GF_INLINE __m256i rounded(__m256i sums) {
    return _mm256_srai_epi32(_mm256_add_epi32(sums, _mm256_set1_epi32(HALF)), GF_RESAMPLE_BITS);
}

// Four taps at a time: the first two in the low half of a vector, the others in the high half, a channel to a
// lane. Stores four bytes for each pixel, and returns how many it has done.
GF_INLINE int across_avx2(const gf_work *work, int step, int rows, const uint8_t *const *in,
                          uint8_t *const *out) {
    const __m256i which = _mm256_setr_m128i(_mm_set1_epi32(0x05040100), _mm_set1_epi32(0x0D0C0908));
    const __m128i first_two = _mm_add_epi32(_mm_set1_epi32((int)(0x80008000 + ((unsigned)step << 16))),
                                            _mm_setr_epi32(0, 0x10001, 0x20002, 0x30003));
    const __m256i spread =
        _mm256_setr_m128i(first_two, _mm_add_epi16(first_two, _mm_set1_epi16((short)(2 * step))));
    int x = 0, pitch = work->resample.pitch;
    for (; x < work->to.width - 1 && gf_resample_first(work, x) + pitch + 2 <= work->from.width; x++) {
        const int32_t *weights = gf_resample_weights(work, x);
        int first = gf_resample_first(work, x) * step;
        split sums[ROWS] = {0};
        for (int k = 0; k < pitch; k += 4) {
            split four = split_weights(load_twice(weights + k), which);
            for (int row = 0; row < rows; row++)
                add_pairs(&sums[row], _mm256_shuffle_epi8(load_twice(in[row] + first + k * step), spread),
                          four);
        }
        __m256i two[2];
        for (int i = 0; i < 2; i++) {
            __m256i a = joined(sums[i]), b = joined(sums[i + 2]);
            two[i] = rounded(
                _mm256_add_epi32(_mm256_blend_epi32(a, b, 0xF0), _mm256_permute2x128_si256(a, b, 0x21)));
        }
        __m256i words = _mm256_packs_epi32(two[0], two[1]), bytes = _mm256_packus_epi16(words, words);
        for (int row = 0; row < rows; row++)
            memcpy(out[row] + x * step, &(uint32_t){(uint32_t)((uint64_t)bytes[row & 2] >> 32 * (row & 1))},
                   4);
    }
    return x;
}

// Unpacking and packing both work within 128-bit lanes, so the order comes out right.
static void down_in_vectors(const gf_work *work, int y) {
    const int32_t *weights = gf_resample_weights(work, y);
    const uint8_t *in = gf_row(work->in, gf_resample_first(work, y));
    const vector zero = V(set1_epi32)(0), half = V(set1_epi32)(HALF);
    size_t taps = (size_t)work->resample.taps, pitch = work->in.pitch;
    FOR_EACH_VECTOR(i, gf_row_samples(work->to), VECTOR_BYTES) {
        vector lows[4] = {half, half, half, half}, highs[4] = {zero, zero, zero, zero};
        for (size_t k = 0; k < taps; k += 2) {
            uint32_t first = (uint32_t)weights[k], second = (uint32_t)weights[k + 1];
            vector low = V(set1_epi32)((int)(second << 16 | (first & 0xFFFF)));
            vector high = V(set1_epi32)((int)(((second + 0x8000) & 0xFFFF0000) | (first + 0x8000) >> 16));
            vector upper = load_vector(in + k * pitch + i),
                   lower = load_vector(in + GF_MIN(k + 1, taps - 1) * pitch + i);
            vector halves[2] = {V(unpacklo_epi8)(upper, lower), V(unpackhi_epi8)(upper, lower)};
            for (int j = 0; j < 4; j++) {
                vector pairs =
                    j % 2 ? V(unpackhi_epi8)(halves[j / 2], zero) : V(unpacklo_epi8)(halves[j / 2], zero);
                lows[j] = add_products(lows[j], pairs, low);
                highs[j] = add_products(highs[j], pairs, high);
            }
        }
        for (int j = 0; j < 4; j++)
            lows[j] = V(srai_epi32)(V(add_epi32)(lows[j], V(slli_epi32)(highs[j], 16)), GF_RESAMPLE_BITS);
        store_vector(gf_row(work->out, y) + i,
                     V(packus_epi16)(V(packs_epi32)(lows[0], lows[1]), V(packs_epi32)(lows[2], lows[3])));
    }
}
#endif

GF_INLINE void across(const gf_work *work, int step, int rows, const uint8_t *const *in,
                      uint8_t *const *out) {
    int x = 0;
#ifdef GF_AVX2
    x = across_avx2(work, step, rows, in, out);
#endif
    for (; x < work->to.width; x++)
        for (int row = 0; row < rows; row++) {
            const int32_t *weights = gf_resample_weights(work, x);
            const uint8_t *pixel = in[row] + gf_resample_first(work, x) * step;
            uint32_t sums[4] = {HALF, HALF, HALF, HALF};
            for (int k = 0; k < work->resample.taps; k++)
                for (int c = 0; c < step; c++)
                    sums[c] += (uint32_t)weights[k] * pixel[k * step + c];
            for (int c = 0; c < step; c++)
                out[row][x * step + c] = (uint8_t)gf_resampled_byte(sums[c]);
        }
}

// Four gray rows go through as the channels of one.
static void across_gray(const gf_work *work, const uint8_t *const *in, uint8_t *const *out) {
    uint8_t *restrict woven = work->scratch, *result = woven + ROWS * work->from.width;
    const uint8_t *rows[ROWS] = {in[0], in[1], in[2], in[3]};
    for (int x = 0, width = work->from.width; x < width; x++)
        for (int row = 0; row < ROWS; row++)
            woven[ROWS * x + row] = rows[row][x];
    across(work, ROWS, 1, (const uint8_t *[]){woven}, &result);
    for (int row = 0; row < ROWS; row++)
        for (int x = 0; x < work->to.width; x++)
            out[row][x] = result[ROWS * x + row];
}

static void all_across(const gf_work *work) {
    for (int top = work->out.span.top; is_row_wanted(work, top); top += ROWS) {
        const uint8_t *in[ROWS];
        uint8_t *out[ROWS];
        point_at_rows(work, top, ROWS, in, out);
        if (work->to.channels == 1)
            across_gray(work, in, out);
        else if (work->to.channels == 3)
            across(work, 3, ROWS, in, out);
        else
            across(work, 4, ROWS, in, out);
    }
}

static void down(const gf_work *work, int y) {
    enum { RUN = 1024 };
    int count = gf_row_samples(work->to);
#ifdef GF_AVX2
    if (count >= VECTOR_BYTES) {
        down_in_vectors(work, y);
        return;
    }
#endif
    for (int left = 0; left < count; left += RUN) {
        uint32_t sums[RUN];
        int length = GF_MIN(RUN, count - left);
        memset(sums, 0, sizeof *sums * (size_t)length);
        for (int k = 0; k < work->resample.taps; k++) {
            const uint8_t *in = gf_row(work->in, gf_resample_first(work, y) + k) + left;
            uint32_t weight = (uint32_t)gf_resample_weights(work, y)[k];
            for (int i = 0; i < length; i++)
                sums[i] += weight * in[i];
        }
        uint8_t *out = gf_row(work->out, y) + left;
        for (int i = 0; i < length; i++)
            out[i] = (uint8_t)gf_resampled_byte(sums[i] + HALF);
    }
}

GF_INLINE void any_type(const gf_work *work, gf_shape shape, int y) {
    for (int x = 0; x < work->to.width; x++)
        gf_resample_at(work, shape, x, y);
}

// For 8-bit gray, RGB and RGBA.
static void unweighted(const gf_work *work) {
#ifdef GF_AVX512
    if (resample_in_quads(work))
        return;
#endif
    if (!work->resample.vertical)
        all_across(work);
    for (int y = work->out.span.top; work->resample.vertical && is_row_wanted(work, y); y++)
        down(work, y);
}

GF_CPU_ROUTE(resample) {
#ifdef GF_AVX2
    if (halve_weighted(work))
        return;
    if (can_weigh_in_vectors(work)) {
        bool corrects = is_mostly_opaque(work);
        if (corrects)
            unweighted(work);
        resample_weighted(work, corrects);
        return;
    }
#endif
    if (work->to.depth == 8 && work->to.channels != 2 && !work->resample.weighted) {
        unweighted(work);
        return;
    }
    for (int y = work->out.span.top; is_row_wanted(work, y); y++)
        GF_WITH_PIXEL_TYPE(shape, work->from, any_type(work, shape, y))
}
