#include "filters/cpu/rows.h"

#ifdef GF_AVX2
// Returns how many pixels it has done. Each step loads and stores 16 bytes from its first and fifth pixels.
GF_INLINE int mix_avx2(const gf_colour_params *params, gf_shape shape, const uint8_t *in, uint8_t *out) {
    int step = shape.channels, x = 0;
    const __m256i red_green = channel_pairs(step, 0, 1), blue = channel_pairs(step, 2, NO_CHANNEL);
    const __m256i alpha = channel_pairs(step, 3, NO_CHANNEL);
    for (; x + 10 <= shape.width; x += 8) {
        __m256i pixels = load_eight_pixels(in + x * step, step), colours[4];
        for (int c = 0; c < 3; c++) {
            const int32_t *weights = params->weights[c];
            __m256i sum = _mm256_add_epi32(
                _mm256_madd_epi16(_mm256_shuffle_epi8(pixels, red_green),
                                  weight_pair(weights[0], weights[1])),
                _mm256_madd_epi16(_mm256_shuffle_epi8(pixels, blue), weight_pair(weights[2], 0)));
            colours[c] = _mm256_srav_epi32(_mm256_add_epi32(sum, _mm256_set1_epi32((int)params->bias[c])),
                                           _mm256_set1_epi32(params->bits));
        }
        colours[3] = _mm256_shuffle_epi8(pixels, alpha);
        store_eight_pixels(out + x * step, step, colours);
    }
    return x;
}
#endif

GF_INLINE void mix_row(gf_colour_params params, gf_shape shape, const uint8_t *restrict in,
                       uint8_t *restrict out) {
    int x = 0;
#ifdef GF_AVX2
    if (shape.depth == 8)
        x = mix_avx2(&params, shape, in, out);
#endif
    for (; x < shape.width; x++)
        gf_colour_pixel(&params, shape, in, out, x);
}

GF_CPU_ROUTE(colour) {
    for (int y = work->out.span.top; is_row_wanted(work, y); y++)
        GF_WITH_PIXEL_TYPE(shape, work->from,
                           if (shape.channels >= 3)
                               mix_row(work->colour, shape, gf_row(work->in, y), gf_row(work->out, y)))
}
