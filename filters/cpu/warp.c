#include "filters/cpu/rows.h"
#include "kernels/common/warp_math.h"

// Columns that go down the tile together, so that the input under them stays in the cache.
enum { BAND = 256 };

#ifdef GF_AVX2
typedef struct {
    int32_t pairs[2]; // as 16-bit halves
    int32_t singles[4];
} phase_weights;

static void list_weights(phase_weights *table) {
    for (int phase = 0; phase < GF_WARP_PHASES; phase++, table++) {
        gf_warp_weights(phase, table->singles);
        for (int i = 0; i < 2; i++)
            table->pairs[i] =
                _mm256_cvtsi256_si32(weight_pair(table->singles[2 * i], table->singles[2 * i + 1]));
    }
}

// Each half of a vector has one row's four pixels, and then that row's sum for each channel. False if any of
// them is not opaque.
GF_INLINE bool interpolate(int step, const uint8_t *corner, size_t pitch, const phase_weights *across,
                           const phase_weights *down, uint8_t *out) {
    const __m256i first = _mm256_add_epi32(
                      _mm256_set1_epi32((int)(0x80008000U | (unsigned)step << 16)),
                      _mm256_setr_epi32(0, 0x10001, 0x20002, 0x30003, 0, 0x10001, 0x20002, 0x30003)),
                  second = _mm256_add_epi8(first, _mm256_set1_epi16((short)(2 * step)));
    __m256i sums = _mm256_setzero_si256(), common = _mm256_set1_epi8(-1);
    for (size_t row = 0; row < 4; row += 2) {
        __m256i pixels = _mm256_loadu2_m128i((const __m128i *)(corner + (row + 1) * pitch),
                                             (const __m128i *)(corner + row * pitch));
        __m256i along = _mm256_add_epi32(
            _mm256_madd_epi16(_mm256_shuffle_epi8(pixels, first), _mm256_set1_epi32(across->pairs[0])),
            _mm256_madd_epi16(_mm256_shuffle_epi8(pixels, second), _mm256_set1_epi32(across->pairs[1])));
        sums = _mm256_add_epi32(
            sums,
            _mm256_mullo_epi32(along, _mm256_blend_epi32(_mm256_set1_epi32(down->singles[row]),
                                                         _mm256_set1_epi32(down->singles[row + 1]), 0xF0)));
        common = _mm256_and_si256(common, pixels);
    }
    if (step % 2 == 0 && !_mm256_testc_si256(common, step == 4 ? _mm256_set1_epi32(~0xFFFFFF)
                                                               : _mm256_setr_epi64x(~0x00FF00FF00FF00FF, 0,
                                                                                    ~0x00FF00FF00FF00FF, 0)))
        return false;
    __m128i total = _mm_add_epi32(_mm256_castsi256_si128(sums), _mm256_extracti128_si256(sums, 1));
    total =
        _mm_srai_epi32(_mm_add_epi32(total, _mm_set1_epi32(1 << (GF_RESAMPLE_BITS - 1))), GF_RESAMPLE_BITS);
    total = _mm_packs_epi32(total, total);
    int32_t pixel = _mm_cvtsi128_si32(_mm_packus_epi16(total, total));
    memcpy(out, &pixel, (size_t)step);
    return true;
}

GF_INLINE void warp_run(const gf_work *work, gf_shape shape, const phase_weights *table, int x, int end,
                        int y) {
    const gf_warp_params params = work->warp;
    const gf_strip in = work->in;
    // Where all four rows can be read as 16 bytes.
    int step = shape.channels,
        columns = shape.depth == 8 ? GF_MAX(shape.width + 1 - GF_CEIL_DIV(16, step), 0) : 0,
        rows = GF_MAX(shape.height - 3, 0);
    int64_t u = gf_warp_position(&params, 0, x, y), v = gf_warp_position(&params, 1, x, y);
    for (uint8_t *out = gf_row(work->out, y); x < end; x++, u += params.across[0], v += params.across[1]) {
        int left = (int)(u >> GF_WARP_BITS) - 1, top = (int)(v >> GF_WARP_BITS) - 1;
        if ((unsigned)left >= (unsigned)columns || (unsigned)top >= (unsigned)rows ||
            !interpolate(step, gf_row(in, top) + left * step, in.pitch, table + gf_warp_phase((int32_t)u),
                         table + gf_warp_phase((int32_t)v), out + x * step))
            gf_warp_at(work, shape, x, y);
    }
}
#endif

GF_CPU_ROUTE(warp) {
#ifdef GF_AVX2
    phase_weights table[GF_WARP_PHASES];
    list_weights(table);
#endif
    for (int left = 0; left < work->to.width; left += BAND)
        for (int y = work->out.span.top, end = GF_MIN(left + BAND, work->to.width); is_row_wanted(work, y);
             y++) {
#ifdef GF_AVX2
            GF_WITH_PIXEL_TYPE(shape, work->from, warp_run(work, shape, table, left, end, y))
#else
            GF_WITH_PIXEL_TYPE(shape, work->from,
                               for (int x = left; x < end; x++) gf_warp_at(work, shape, x, y))
#endif
        }
}
