#include "filters/cpu/rows.h"

#ifdef GF_AVX2
// Adds two taps at 32 samples. Unpacking works within 128-bit lanes; the caller restores the order.
GF_INLINE void add_taps(__m256i *sums, __m256i first, __m256i second, __m256i weights) {
    __m256i zero = _mm256_setzero_si256();
    __m256i halves[2] = {_mm256_unpacklo_epi8(first, second), _mm256_unpackhi_epi8(first, second)};
    for (int j = 0; j < 4; j++) {
        __m256i pairs =
            j % 2 ? _mm256_unpackhi_epi8(halves[j / 2], zero) : _mm256_unpacklo_epi8(halves[j / 2], zero);
        sums[j] = _mm256_add_epi32(sums[j], _mm256_madd_epi16(pairs, weights));
    }
}

static void sum_row_avx2(const gf_work *work, const gf_window *window, int32_t *out) {
    enum { MAX_PAIRS = MAX_WINDOW_ROWS * MAX_WINDOW_ROWS / 2 + 1 };
    const uint8_t *samples[2 * MAX_PAIRS];
    int16_t weights[2 * MAX_PAIRS];
    const int32_t *weight = work->table;
    int taps = 0;
    for (int row = 0; row <= 2 * window->radius_y; row++)
        for (int dx = -window->radius_x; dx <= window->radius_x; dx++, weight++) {
            samples[taps] = window->rows[row] + dx * work->from.channels;
            weights[taps] = (int16_t)*weight;
            taps += *weight != 0;
        }
    samples[taps] = window->rows[0];
    weights[taps] = 0;
    FOR_EACH_VECTOR(i, gf_row_samples(work->from), 32) {
        __m256i zero = _mm256_setzero_si256(), sums[4] = {zero, zero, zero, zero};
        for (int k = 0; k < taps; k += 2)
            add_taps(sums, load256(samples[k] + i), load256(samples[k + 1] + i),
                     load_weight_pair(weights + k));
        for (int j = 0; j < 4; j++)
            _mm256_storeu2_m128i((__m128i *)(out + i + 16) + j, (__m128i *)(out + i) + j, sums[j]);
    }
}
#endif

static void sum_narrow_row(const gf_work *work, const gf_window *window, int32_t *restrict sums) {
    int count = gf_row_samples(work->from);
#ifdef GF_AVX2
    if (count >= 32) {
        sum_row_avx2(work, window, sums);
        return;
    }
#endif
    const int32_t *weights = work->table;
    memset(sums, 0, sizeof *sums * (size_t)count);
    for (int row = 0; row <= 2 * window->radius_y; row++)
        for (int dx = -window->radius_x; dx <= window->radius_x; dx++) {
            const uint8_t *in = window->rows[row] + dx * work->from.channels;
            int16_t weight = (int16_t)*weights++;
            for (int i = 0; weight && i < count; i++)
                sums[i] += weight * in[i];
        }
}

static void narrow_row(const gf_work *work, const gf_window *window, uint8_t *restrict out) {
    int32_t *restrict sums = work->scratch;
    sum_narrow_row(work, window, sums);
    int count = gf_row_samples(work->to), bias = (int)work->convolve.bias,
        limit = 255 * (int)work->convolve.divisor;
    gf_divider divider = work->convolve.divider;
    for (int i = 0; i < count; i++)
        out[i] = (uint8_t)gf_divide((uint32_t)GF_CLAMP(sums[i] + bias, 0, limit), divider);
}

GF_INLINE void wide_row(const gf_work *work, const gf_window *window, int depth, uint8_t *restrict out) {
    int64_t *restrict sums = work->scratch;
    int count = gf_row_samples(work->to);
    const int32_t *weights = work->table;
    memset(sums, 0, sizeof *sums * (size_t)count);
    for (int row = 0; row <= 2 * window->radius_y; row++)
        for (int dx = -window->radius_x; dx <= window->radius_x; dx++) {
            const uint8_t *in = window->rows[row] + dx * gf_pixel_bytes(work->from);
            int32_t weight = *weights++;
            for (int i = 0; weight && i < count; i++)
                sums[i] += (int64_t)weight * (int32_t)gf_load_sample(in, i, depth);
        }
    for (int i = 0; i < count; i++)
        gf_store_sample(out, i, depth, gf_convolve_result(&work->convolve, sums[i], depth));
}

GF_CPU_ROUTE(convolve) {
    gf_window window;
    window_start(work, &window, work->convolve.radius_x, work->convolve.radius_y,
                 (int64_t *)work->scratch + gf_row_samples(work->from));
    for (int y = work->out.span.top; y < work->out.span.bottom; y++) {
        uint8_t *out = gf_row(work->out, y);
        window_shift(work, &window, y);
        if (work->convolve.weight_bytes < 4)
            narrow_row(work, &window, out);
        else if (work->to.depth == 8)
            wide_row(work, &window, 8, out);
        else
            wide_row(work, &window, 16, out);
        restore_alpha(work->to, out, gf_row(work->in, y));
    }
}
