#include "filters/cpu/rows.h"
#include "kernels/common/point_math.h"

#ifdef GF_AVX2
typedef uint32_t eight __attribute__((vector_size(32)));

// gf_cube_pixel8 for eight pixels at a time. Returns how many it has done.
GF_INLINE int map_avx2(const gf_cube_params *params, const int *entries, int step, const uint8_t *in,
                       uint8_t *out, int count) {
    enum { KEY_SHIFT = 24, STRIDE = (1 << KEY_SHIFT) - 1, CODE = (1 << GF_CUBE_CODE_BITS) - 1 };
    const uint32_t side = (uint32_t)params->side, strides[3] = {1, side, side * side};
    int x = 0;
    for (; x + 10 <= count; x += 8) {
        __m256i pixels = load_eight_pixels(in + x * step, step), keys[3], planes[4];
        eight cell = {0}, sums[3] = {0};
        for (unsigned c = 0; c < 3; c++) {
            eight place =
                (eight)_mm256_mullo_epi16(_mm256_shuffle_epi8(pixels, channel_pairs(step, c, NO_CHANNEL)),
                                          _mm256_set1_epi32((int)side - 1));
            eight index = place * 257 >> 16;
            keys[c] = (__m256i)(((place + index) << KEY_SHIFT) + strides[c]); // less 255 is plus 1, in a byte
            cell += index * strides[c];
        }
        eight most = (eight)_mm256_max_epu32(_mm256_max_epu32(keys[0], keys[1]), keys[2]),
              least = (eight)_mm256_min_epu32(_mm256_min_epu32(keys[0], keys[1]), keys[2]),
              all = (eight)keys[0] + (eight)keys[1] + (eight)keys[2];
        const eight corners[4] = {cell, cell + (most & STRIDE), cell + ((all - least) & STRIDE),
                                  cell + (all & STRIDE)},
                    fractions[5] = {(eight)_mm256_set1_epi32(255), most >> KEY_SHIFT,
                                    (all - most - least) >> KEY_SHIFT, least >> KEY_SHIFT};
        for (int k = 0; k < 4; k++) {
            eight entry = (eight)_mm256_i32gather_epi32(entries, (__m256i)corners[k], 4);
            for (int c = 0; c < 3; c++)
                sums[c] += (eight)_mm256_madd_epi16((__m256i)(entry >> GF_CUBE_CODE_BITS * c & CODE),
                                                    (__m256i)(fractions[k] - fractions[k + 1]));
        }
        for (int c = 0; c < 3; c++)
            planes[c] = _mm256_srai_epi32(
                (__m256i)(sums[c] * (uint32_t)params->gain + (uint32_t)params->bias), GF_CUBE_GAIN_BITS);
        planes[3] = _mm256_shuffle_epi8(pixels, channel_pairs(step, 3, NO_CHANNEL));
        store_eight_pixels(out + x * step, step, planes);
    }
    return x;
}
#endif

GF_INLINE void map_pixels(const gf_work *work, gf_shape shape, const uint8_t *restrict in,
                          uint8_t *restrict out, int x) {
    const gf_cube_params params = work->cube;
    for (; x < shape.width; x++) {
        uint32_t pixel[4] = {0};
        gf_load_pixel(shape, in, x, pixel);
        if (shape.depth == 8)
            gf_cube_pixel8(&params, work->table, pixel);
        else
            gf_cube_pixel16(&params, work->table, pixel);
        gf_store_pixel(shape, out, x, pixel);
    }
}

GF_INLINE void map_row(const gf_work *work, gf_shape shape, const uint8_t *in, uint8_t *out) {
#ifdef GF_AVX2
    // The few pixels that are left go without their type, for which gcc would take half a minute to
    // vectorise.
    if (shape.depth == 8) {
        const gf_cube_params params = work->cube;
        map_pixels(work, work->from, in, out,
                   map_avx2(&params, work->table, shape.channels, in, out, shape.width));
        return;
    }
#endif
    map_pixels(work, shape, in, out, 0);
}

GF_CPU_ROUTE(cube) {
    for (int y = work->out.span.top; is_row_wanted(work, y); y++)
        GF_WITH_PIXEL_TYPE(shape, work->from,
                           if (shape.channels >= 3)
                               map_row(work, shape, gf_row(work->in, y), gf_row(work->out, y)))
}
