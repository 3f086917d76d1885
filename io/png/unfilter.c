// Paeth's predictor is the greater neighbour where the corner lies in the lowest third between the two, or
// below it; the lesser where it lies in the highest third, or above; and otherwise the corner.
#include "io/png/unfilter.h"
#include "kernels/png/row_filters.h"

static const uint8_t *filtered_row(const gf_filtered_band *band, int row) {
    return band->filtered + (size_t)row * ((size_t)band->row_bytes + 1) + 1;
}

static int filter_of(const gf_filtered_band *band, int row) {
    return filtered_row(band, row)[-1];
}

GF_INLINE int predict(int filter, int left, int up, int corner) {
    if (filter != GF_FILTER_PAETH)
        return filter == GF_FILTER_SUB       ? left
               : filter == GF_FILTER_UP      ? up
               : filter == GF_FILTER_AVERAGE ? (left + up) >> 1
                                             : 0;
    int lesser = GF_MIN(left, up), greater = GF_MAX(left, up), thrice = 3 * corner - left - up;
    int lower = thrice >= greater ? lesser : corner;
    return thrice <= lesser ? greater : lower;
}

GF_INLINE void undo(int filter, const uint8_t *restrict in, const uint8_t *restrict above,
                    uint8_t *restrict out, int bytes, int step) {
    for (int i = 0; i < step; i++)
        out[i] = (uint8_t)(in[i] + predict(filter, 0, above[i], 0));
    for (int i = step; i < bytes; i++)
        out[i] = (uint8_t)(in[i] + predict(filter, out[i - step], above[i], above[i - step]));
}

static void undo_row_by_row(const gf_filtered_band *band) {
    for (int row = 0; row < band->count; row++) {
        uint8_t *out = band->rows + (size_t)row * band->pitch;
#define UNDO(filter)                      \
    if (filter_of(band, row) == (filter)) \
    undo(filter, filtered_row(band, row), out - band->pitch, out, band->row_bytes, band->pixel_bytes)
        UNDO(GF_FILTER_NONE);
        UNDO(GF_FILTER_SUB);
        UNDO(GF_FILTER_UP);
        UNDO(GF_FILTER_AVERAGE);
        UNDO(GF_FILTER_PAETH);
    }
}

#ifdef GF_HAVE_AVX
#include <immintrin.h>

// A pixel needs its left and upper neighbours, so a vector holds a diagonal: a word from each row, each one
// pixel behind the row above. Here are the steps at which pixels are made:
//
//     above   .  .  .  .  .
//     row 0   0  1  2  3  4
//     row 1   1  2  3  4  5
//     row 2   2  3  4  5  6
//
// Eight pixels are loaded from each row, and transposed into eight diagonals.
#define WITH_AVX2 __attribute__((target("avx2")))
#define EACH_ROW(row) _Pragma("GCC unroll 8") for (int row = 0; row < GF_UNFILTER_ROWS; row++)

typedef struct {
    // Without its upper neighbours Paeth is Sub, without its left ones Up, and without both None.
    __m256i uses_left, uses_up, uses_corner, averages;
    __m256i left, corner;
} wavefront;

WITH_AVX2 GF_INLINE void transpose(__m256i *words) {
    __m256i pairs[GF_UNFILTER_ROWS], fours[GF_UNFILTER_ROWS];
    EACH_ROW (i)
        pairs[i] = i % 2 ? _mm256_unpackhi_epi32(words[i - 1], words[i])
                         : _mm256_unpacklo_epi32(words[i], words[i + 1]);
    EACH_ROW (i) {
        int first = i / 4 * 4 + i / 2 % 2;
        fours[i] = i % 2 ? _mm256_unpackhi_epi64(pairs[first], pairs[first + 2])
                         : _mm256_unpacklo_epi64(pairs[first], pairs[first + 2]);
    }
    EACH_ROW (i)
        words[i] = i / 4 ? _mm256_permute2x128_si256(fours[i % 4], fours[i % 4 + 4], 0x31)
                         : _mm256_permute2x128_si256(fours[i % 4], fours[i % 4 + 4], 0x20);
}

WITH_AVX2 GF_INLINE __m256i where_at_most_half(__m256i part, __m256i whole) {
    return _mm256_cmpeq_epi8(_mm256_subs_epu8(part, _mm256_subs_epu8(whole, part)), _mm256_setzero_si256());
}

WITH_AVX2 GF_INLINE __m256i advance(wavefront *front, __m256i filtered, const uint8_t *above) {
    __m256i up = _mm256_blend_epi32(
        _mm256_permutevar8x32_epi32(front->left, _mm256_setr_epi32(0, 0, 1, 2, 3, 4, 5, 6)),
        _mm256_castsi128_si256(_mm_loadu_si128((const __m128i *)above)), 1);
    __m256i a = front->left & front->uses_left, b = up & front->uses_up,
            c = front->corner & front->uses_corner;
    __m256i over_lesser = _mm256_subs_epu8(c, _mm256_min_epu8(a, b)),
            under_greater = _mm256_subs_epu8(_mm256_max_epu8(a, b), c);
    // The instruction rounds up, so it is given complements.
    __m256i mean = _mm256_andnot_si256(_mm256_avg_epu8(~front->left, ~up), front->averages);
    __m256i raised = _mm256_add_epi8(_mm256_add_epi8(_mm256_add_epi8(filtered, c), mean),
                                     under_greater & where_at_most_half(over_lesser, under_greater));
    front->corner = up;
    return front->left =
               _mm256_sub_epi8(raised, over_lesser & where_at_most_half(under_greater, over_lesser));
}

WITH_AVX2 static wavefront start(const gf_filtered_band *band) {
    int32_t numbers[GF_UNFILTER_ROWS];
    EACH_ROW (row)
        numbers[row] = filter_of(band, row);
    __m256i filters = _mm256_loadu_si256((const __m256i *)numbers), is[GF_FILTER_PAETH + 1];
    for (int filter = GF_FILTER_NONE; filter <= GF_FILTER_PAETH; filter++)
        is[filter] = _mm256_cmpeq_epi32(filters, _mm256_set1_epi32(filter));
    return (wavefront){is[GF_FILTER_SUB] | is[GF_FILTER_PAETH], is[GF_FILTER_UP] | is[GF_FILTER_PAETH],
                       is[GF_FILTER_PAETH], is[GF_FILTER_AVERAGE]};
}

WITH_AVX2 static void undo_in_diagonals(const gf_filtered_band *band) {
    const ptrdiff_t step = band->pixel_bytes, in_skew = band->row_bytes + 1 - step,
                    out_skew = (ptrdiff_t)band->pitch - step;
    uint8_t spreading[16], closing[16];
    for (int i = 0; i < 16; i++) {
        spreading[i] = (uint8_t)(i / 4 * step + i % 4);
        closing[i] = (uint8_t)(i / step * 4 + i % step);
    }
    const __m256i spread = _mm256_broadcastsi128_si256(_mm_loadu_si128((const __m128i *)spreading)),
                  close_up = _mm256_broadcastsi128_si256(_mm_loadu_si128((const __m128i *)closing));
    const uint8_t *in = filtered_row(band, 0), *above = band->rows - band->pitch;
    uint8_t *out = band->rows;
    wavefront front = start(band);
    for (ptrdiff_t at = 0, end = band->row_bytes + (GF_UNFILTER_ROWS - 1) * step; at < end;
         at += GF_UNFILTER_ROWS * step) {
        __m256i words[GF_UNFILTER_ROWS];
        EACH_ROW (row) {
            const uint8_t *first = in + row * in_skew + at;
            words[row] = _mm256_shuffle_epi8(
                _mm256_loadu2_m128i((const __m128i *)(first + 4 * step), (const __m128i *)first), spread);
        }
        transpose(words);
        // A row that has yet to begin gets zeros, and so makes them.
        if (!at)
            EACH_ROW (i)
                words[i] &=
                    _mm256_cmpgt_epi32(_mm256_set1_epi32(i + 1), _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7));
        EACH_ROW (i)
            words[i] = advance(&front, words[i], above + at + i * step);
        transpose(words);
        EACH_ROW (row) {
            uint8_t *first = out + row * out_skew + at;
            __m256i pixels = _mm256_shuffle_epi8(words[row], close_up);
            _mm_storeu_si128((__m128i *)first, _mm256_castsi256_si128(pixels));
            _mm_storeu_si128((__m128i *)(first + 4 * step), _mm256_extracti128_si256(pixels, 1));
        }
    }
}
#endif

bool gf_unfilter(const gf_filtered_band *band, gf_isa isa) {
    int slowest = GF_FILTER_NONE;
    for (int row = 0; row < band->count; row++)
        slowest = GF_MAX(slowest, filter_of(band, row));
    if (slowest > GF_FILTER_PAETH)
        return false;
#ifdef GF_HAVE_AVX
    if (isa >= GF_ISA_AVX2 && band->pixel_bytes <= 4 && slowest != GF_FILTER_NONE) {
        undo_in_diagonals(band);
        return true;
    }
#endif
    (void)isa;
    undo_row_by_row(band);
    return true;
}
