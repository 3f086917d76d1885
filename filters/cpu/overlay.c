#include "filters/cpu/rows.h"
#include "kernels/common/point_math.h"

#ifdef GF_AVX2
// Of 8-bit RGB, eight pixels at a time. Returns how many it has done.
static int lay_over_rgb(const uint8_t *top, const uint8_t *in, uint8_t *out, int count) {
    const __m256i spread = channel_bytes(3, 0, 1, 2, NO_CHANNEL), alphas = channel_bytes(4, 3, 3, 3, 3),
                  close_up = _mm256_broadcastsi128_si256(
                      _mm_setr_epi8(0, 1, 2, 4, 5, 6, 8, 9, 10, 12, 13, 14, -1, -1, -1, -1)),
                  signs = _mm256_set1_epi8(-128);
    int x = 0;
    for (; x + 10 <= count; x += 8) {
        __m256i above = load256(top + 4 * x), cover = _mm256_shuffle_epi8(above, alphas),
                rest = _mm256_xor_si256(cover, _mm256_set1_epi8(-1)), mixed[2];
        // The multiplication takes samples less 128. Adding 128 * 256 puts that back and rounds.
        __m256i below =
            _mm256_xor_si256(_mm256_shuffle_epi8(load_eight_pixels(in + 3 * x, 3), spread), signs);
        above = _mm256_xor_si256(above, signs);
        mixed[0] =
            _mm256_maddubs_epi16(_mm256_unpacklo_epi8(cover, rest), _mm256_unpacklo_epi8(above, below));
        mixed[1] =
            _mm256_maddubs_epi16(_mm256_unpackhi_epi8(cover, rest), _mm256_unpackhi_epi8(above, below));
        for (int i = 0; i < 2; i++)
            mixed[i] = _mm256_mulhi_epu16(_mm256_xor_si256(mixed[i], _mm256_set1_epi16(INT16_MIN)),
                                          _mm256_set1_epi16(257));
        store_halves(out + 3 * x, out + 3 * x + 12,
                     _mm256_shuffle_epi8(_mm256_packus_epi16(mixed[0], mixed[1]), close_up));
    }
    return x;
}
#endif

GF_INLINE void lay_over_row(gf_shape shape, const uint8_t *restrict top, const uint8_t *restrict in,
                            uint8_t *restrict out, int count) {
    const gf_shape own = {0, 0, gf_colours(shape) + 1, shape.depth};
    int x = 0;
#ifdef GF_AVX2
    if (shape.channels == 3 && shape.depth == 8)
        x = lay_over_rgb(top, in, out, count);
#endif
    for (; x < count; x++) {
        uint32_t above[4] = {0}, pixel[4] = {0};
        gf_load_pixel(own, top, x, above);
        gf_load_pixel(shape, in, x, pixel);
        gf_lay_over(shape, above, pixel);
        gf_store_pixel(shape, out, x, pixel);
    }
}

GF_CPU_ROUTE(overlay) {
    gf_box area = work->overlay;
    int skipped = area.left * gf_pixel_bytes(work->to),
        count = GF_MIN(area.width, work->to.width - area.left);
    for (int y = work->out.span.top; is_row_wanted(work, y); y++) {
        const uint8_t *in = gf_row(work->in, y);
        uint8_t *out = memcpy(gf_row(work->out, y), in, (size_t)gf_row_bytes(work->to));
        if (y >= area.top && y < area.top + area.height)
            GF_WITH_PIXEL_TYPE(shape, work->to,
                               lay_over_row(shape, gf_overlay_at(work, shape, area.left, y), in + skipped,
                                            out + skipped, count))
    }
}
