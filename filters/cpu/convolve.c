#include "filters/cpu/rows.h"

#ifdef GF_AVX2
#include "filters/cpu/row_pairs.h"

// gf_divide, on a clamped sum. The quotient is a byte, so each half of a 64-bit product comes out clean.
GF_INLINE vector divided(vector sums, const gf_convolve_params *params) {
    vector clamped =
        V(min_epi32)(V(max_epi32)(sums, V(set1_epi32)(0)), V(set1_epi32)(255 * (int)params->divisor));
    vector multiplier = V(set1_epi32)((int)params->divider.multiplier);
    __m128i shift = _mm_cvtsi32_si128(31 + (int)params->divider.shift);
    return V(srl_epi64)(V(mul_epu32)(clamped, multiplier), shift) |
           V(slli_epi64)(V(srl_epi64)(V(mul_epu32)(V(srli_epi64)(clamped, 32), multiplier), shift), 32);
}

static void filter_two_rows(const gf_work *work, const pair_window *window, const pair_weights *weights,
                            int y) {
    const gf_convolve_params params = work->convolve;
    const vector bias = V(set1_epi32)((int)params.bias);
    uint8_t *upper = gf_row(work->out, y) + window->left,
            *lower = y + 1 < work->out.span.bottom ? upper + work->out.pitch : upper;
    for (int at = 0; at < window->samples; at += VECTOR_BYTES) {
        vector sums[8] = {bias, bias, bias, bias, bias, bias, bias, bias};
        for (int tap = 0; tap <= 2 * params.radius_x; tap++)
            add_column(sums, window, at + tap * work->from.channels, weights + tap * window->count);
        for (int j = 0; j < 8; j++)
            sums[j] = divided(sums[j], &params);
        store_within(lower + at, words_as_bytes(sums + 4), window->samples - at);
        store_within(upper + at, words_as_bytes(sums), window->samples - at);
    }
}

static void filter_narrow(const gf_work *work) {
    int radius_x = work->convolve.radius_x, radius_y = work->convolve.radius_y;
    pair_weights weights[MAX_WINDOW_ROWS * (MAX_WINDOW_ROWS + 1) / 2];
    for (int tap = 0; tap <= 2 * radius_x; tap++)
        weigh_pairs((const int32_t *)work->table + tap, 2 * radius_x + 1, radius_y,
                    weights + tap * (radius_y + 1));
    for (int left = 0; left < gf_row_samples(work->from) && !gf_cancelled(); left += GF_PAIR_BAND) {
        pair_window window;
        start_pairs(work, &window, left, radius_x, radius_y, work->scratch);
        for (int y = work->out.span.top; y < work->out.span.bottom && !is_cancelled_at(y / 2); y += 2) {
            shift_pairs(work, &window, y + radius_y);
            filter_two_rows(work, &window, weights, y);
        }
    }
    for (int y = work->out.span.top; y < work->out.span.bottom; y++)
        restore_alpha(work->to, gf_row(work->out, y), gf_row(work->in, y));
}
#endif

static void sum_narrow_row(const gf_work *work, const gf_window *window, int32_t *restrict sums) {
    int count = gf_row_samples(work->from);
    const int32_t *weights = work->table;
    memset(sums, 0, sizeof *sums * (size_t)count);
    for (int row = 0; row <= 2 * window->radius_y && !gf_cancelled(); row++)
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
    for (int row = 0; row <= 2 * window->radius_y && !gf_cancelled(); row++)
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
#ifdef GF_AVX2
    if (gf_convolves_narrowly(work)) {
        filter_narrow(work);
        return;
    }
#endif
    gf_window window;
    window_start(work, &window, work->convolve.radius_x, work->convolve.radius_y,
                 (int64_t *)work->scratch + gf_row_samples(work->from));
    for (int y = work->out.span.top; is_row_wanted(work, y); y++) {
        uint8_t *out = gf_row(work->out, y);
        window_shift(work, &window, y);
        if (gf_convolves_narrowly(work))
            narrow_row(work, &window, out);
        else if (work->to.depth == 8)
            wide_row(work, &window, 8, out);
        else
            wide_row(work, &window, 16, out);
        restore_alpha(work->to, out, gf_row(work->in, y));
    }
}
