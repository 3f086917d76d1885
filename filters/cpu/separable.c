#include "filters/cpu/separable_blocks.h"

// Narrow precision adds each tap to its mirror image before multiplying; the centre meets itself, at half its
// weight. A pair of 14-bit column results still fits a signed 16-bit lane, and a whole sum stays below 2^32.
static int column_shift(const gf_work *work) {
    return work->separable.weight_bits - work->separable.fraction_bits;
}

static int row_shift(const gf_work *work) {
    return work->separable.weight_bits + work->separable.fraction_bits;
}

static int16_t mirrored_weight(const gf_work *work, int tap) {
    const int32_t *centre = (const int32_t *)work->table + work->separable.radius;
    return (int16_t)(tap > work->separable.radius ? 0 : tap ? centre[tap] : *centre / 2);
}

#ifdef GF_AVX2
#include "filters/cpu/row_pairs.h"

enum { BAND_WORDS = GF_PAIR_BAND + GF_ROUND_UP(6 * GF_PAIR_RADIUS, 64) };

GF_INLINE vector shifted_halves(const vector *two, int shift) {
    vector shifts = V(set1_epi32)(shift);
    return V(packs_epi32)(V(srlv_epi32)(two[0], shifts), V(srlv_epi32)(two[1], shifts));
}

static void filter_columns(const pair_window *window, const pair_weights *weights, int shift,
                           uint16_t (*columns)[BAND_WORDS]) {
    const vector half = V(set1_epi32)(1 << (shift - 1));
    for (int at = 0; at < window->samples + 2 * window->halo; at += VECTOR_BYTES) {
        vector sums[8] = {half, half, half, half, half, half, half, half};
        add_column(sums, window, at, weights);
        for (int j = 0; j < 4; j++)
            store_vector(columns[j / 2] + at + j % 2 * VECTOR_BYTES / 2,
                         in_order(shifted_halves(sums + 2 * j, shift)));
    }
}

// Each weight holds those of two neighbouring taps.
static void filter_row(const pair_window *window, const int32_t *weights, int step, int shift,
                       const uint16_t *columns, uint8_t *out) {
    const vector half = V(set1_epi32)(1 << (shift - 1));
    for (int at = 0; at < window->samples; at += VECTOR_BYTES) {
        vector sums[4] = {half, half, half, half};
        for (int near = 0, k = 0; near <= window->halo; near += 2 * step, k++)
            for (int j = 0, far = GF_MIN(near + step, window->halo); j < 2; j++) {
                const uint16_t *centre = columns + window->halo + at + j * VECTOR_BYTES / 2;
                vector first = V(add_epi16)(load_vector(centre - near), load_vector(centre + near));
                vector second = V(add_epi16)(load_vector(centre - far), load_vector(centre + far));
                sums[2 * j] =
                    add_products(sums[2 * j], V(unpacklo_epi16)(first, second), V(set1_epi32)(weights[k]));
                sums[2 * j + 1] = add_products(sums[2 * j + 1], V(unpackhi_epi16)(first, second),
                                               V(set1_epi32)(weights[k]));
            }
        store_within(out + at,
                     in_order(V(packus_epi16)(shifted_halves(sums, shift), shifted_halves(sums + 2, shift))),
                     window->samples - at);
    }
}

static void filter_in_bands(const gf_work *work) {
    int radius = work->separable.radius, bottom = work->out.span.bottom;
    pair_weights down[MAX_PAIRS] = {0};
    int32_t across[MAX_PAIRS] = {0};
    _Alignas(64) uint16_t columns[2][BAND_WORDS] = {0};
    int32_t taps[2 * GF_PAIR_RADIUS + 1] = {0};
    // A centre of 2^15 would not fit a signed half. The rest are then zero, and one less rounds to the same.
    for (int tap = 0; tap <= 2 * radius; tap++)
        taps[tap] = GF_MIN(((const int32_t *)work->table)[tap], INT16_MAX);
    weigh_pairs(taps, 1, radius, down);
    for (int tap = 0; tap <= radius; tap += 2)
        across[tap / 2] = mirrored_weight(work, tap + 1) << 16 | mirrored_weight(work, tap);
    for (int left = 0; left < gf_row_samples(work->from) && !gf_cancelled(); left += GF_PAIR_BAND) {
        pair_window window;
        start_pairs(work, &window, left, radius, radius, work->scratch);
        for (int y = work->out.span.top; y < bottom && !is_cancelled_at(y / 2); y += 2) {
            shift_pairs(work, &window, y + radius);
            filter_columns(&window, down, column_shift(work), columns);
            for (int row = 0; row < GF_MIN(bottom - y, 2); row++)
                filter_row(&window, across, work->from.channels, row_shift(work), columns[row],
                           gf_row(work->out, y + row) + left);
        }
    }
}
#endif

static void narrow_columns(const gf_work *work, int y, const uint8_t *zeros, uint32_t *restrict sums,
                           uint16_t *restrict out) {
    int count = gf_row_samples(work->from), shift = column_shift(work);
    memset(sums, 0, sizeof *sums * (size_t)count);
    for (int tap = 0; tap <= work->separable.radius; tap++) {
        const uint8_t *above = gf_input_row(work, y - tap), *below = gf_input_row(work, y + tap);
        int16_t weight = mirrored_weight(work, tap);
        above = above ? above : zeros;
        below = below ? below : zeros;
        for (int i = 0; i < count; i++)
            sums[i] += (uint32_t)(weight * (int16_t)(above[i] + below[i]));
    }
    for (int i = 0; i < count; i++)
        out[i] = (uint16_t)((sums[i] + (1U << (shift - 1))) >> shift);
}

static void narrow_row(const gf_work *work, const uint16_t *restrict in, uint32_t *restrict sums,
                       uint8_t *restrict out) {
    int count = gf_row_samples(work->from), shift = row_shift(work);
    memset(sums, 0, sizeof *sums * (size_t)count);
    for (int tap = 0; tap <= work->separable.radius; tap++) {
        const uint16_t *left = in - tap * work->from.channels, *right = in + tap * work->from.channels;
        int16_t weight = mirrored_weight(work, tap);
        for (int i = 0; i < count; i++)
            sums[i] += (uint32_t)(weight * (int16_t)(left[i] + right[i]));
    }
    for (int i = 0; i < count; i++)
        out[i] = (uint8_t)((sums[i] + (1U << (shift - 1))) >> shift);
}

static void filter_whole_rows(const gf_work *work) {
    int radius = work->separable.radius, channels = work->from.channels, count = gf_row_samples(work->from);
    uint32_t *sums = work->scratch;
    uint16_t *columns = (uint16_t *)(sums + count) + radius * channels;
    const uint8_t *zeros = memset(columns + count + radius * channels, 0, (size_t)count);
    for (int y = work->out.span.top; is_row_wanted(work, y); y++) {
        narrow_columns(work, y, zeros, sums, columns);
        pad_row(work, columns, radius, sizeof *columns * (size_t)channels);
        narrow_row(work, columns, sums, gf_row(work->out, y));
    }
}

GF_CPU_ROUTE(separable) {
    if (gf_blurs_in_blocks(work))
        filter_in_blocks(work);
#ifdef GF_AVX2
    else if (work->separable.radius <= GF_PAIR_RADIUS)
        filter_in_bands(work);
#endif
    else
        filter_whole_rows(work);
}
