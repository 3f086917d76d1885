#include "filters/cpu/rows.h"

#ifdef GF_AVX2
// Eight RGB pixels, from 28 readable bytes, to 32-bit lumas. Green's weight does not fit a signed 16-bit
// lane, so half of it rides with red and half with blue.
GF_INLINE __m256i eight_lumas(const uint8_t *in) {
    const __m256i red_green = channel_pairs(3, 0, 1), blue_green = channel_pairs(3, 2, 1);
    __m256i pixels = load_eight_pixels(in, 3);
    __m256i sum = _mm256_add_epi32(_mm256_madd_epi16(_mm256_shuffle_epi8(pixels, red_green),
                                                     weight_pair(GF_LUMA_RED, GF_LUMA_GREEN / 2)),
                                   _mm256_madd_epi16(_mm256_shuffle_epi8(pixels, blue_green),
                                                     weight_pair(GF_LUMA_BLUE, GF_LUMA_GREEN / 2)));
    return _mm256_srli_epi32(_mm256_add_epi32(sum, _mm256_set1_epi32(32768)), 16);
}
#endif

static void gray_rgb8(const uint8_t *restrict in, uint8_t *restrict out, int width) {
    int x = 0;
#ifdef GF_AVX2
    for (; x + 34 <= width; x += 32) {
        const uint8_t *rgb = in + 3 * x;
        __m256i bytes =
            _mm256_packus_epi16(_mm256_packus_epi32(eight_lumas(rgb), eight_lumas(rgb + 24)),
                                _mm256_packus_epi32(eight_lumas(rgb + 48), eight_lumas(rgb + 72)));
        store256(out + x, _mm256_permutevar8x32_epi32(bytes, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7)));
    }
#endif
    for (; x < width; x++)
        out[x] = (uint8_t)gf_luma(in[3 * x], in[3 * x + 1], in[3 * x + 2]);
}

GF_INLINE void convert_pixels(gf_convert_params params, gf_shape from, gf_shape to,
                              const uint8_t *restrict in, uint8_t *restrict out) {
    for (int x = 0; x < to.width; x++)
        gf_convert_pixel(&params, from, to, in, out, x);
}

// Common 8-bit pairs get a loop of their own, which vectorises.
GF_INLINE bool convert_pair(const gf_work *work, int from_channels, int to_channels, const uint8_t *in,
                            uint8_t *out) {
    gf_shape from = {work->from.width, work->from.height, from_channels, 8}, to = from;
    to.channels = to_channels;
    if (!gf_same_shape(from, work->from) || !gf_same_shape(to, work->to))
        return false;
    gf_convert_params params = work->convert;
    if (params.flatten) // each side has a loop without that test
        convert_pixels(params, from, to, in, out);
    else
        convert_pixels((gf_convert_params){0}, from, to, in, out);
    return true;
}

GF_CPU_ROUTE(convert) {
    gf_shape to = work->to;
    for (int y = work->out.span.top; is_row_wanted(work, y); y++) {
        const uint8_t *in = gf_row(work->in, y);
        uint8_t *out = gf_row(work->out, y);
        if (gf_same_shape(work->from, to))
            memcpy(out, in, (size_t)gf_row_bytes(to));
        else if (gf_pixel_bytes(work->from) == 3 && gf_pixel_bytes(to) == 1)
            gray_rgb8(in, out, to.width);
        else if (!convert_pair(work, 4, 2, in, out) && !convert_pair(work, 4, 3, in, out) &&
                 !convert_pair(work, 1, 3, in, out) && !convert_pair(work, 3, 4, in, out))
            GF_WITH_PIXEL_TYPE(from, work->from, convert_pixels(work->convert, from, to, in, out))
    }
}
