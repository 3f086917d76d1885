#include "filters/cpu/rows.h"

// Narrow precision adds each tap to its mirror image before multiplying; the centre meets itself, at half its
// weight. A pair of 14-bit column results still fits a signed 16-bit lane, and a whole sum stays below 2^29.
enum {
    COLUMN_SHIFT = GF_NARROW_WEIGHT_BITS - GF_NARROW_FRACTION_BITS,
    ROW_SHIFT = GF_NARROW_WEIGHT_BITS + GF_NARROW_FRACTION_BITS,
    MAX_PAIRS = GF_NARROW_RADIUS + 2,
};

typedef struct {
    int count; // even: the last may have no weight
    int16_t weights[MAX_PAIRS];
    const uint8_t *above[MAX_PAIRS], *below[MAX_PAIRS];
    int offsets[MAX_PAIRS]; // in samples along a row
} tap_pairs;

#ifdef GF_AVX2
// Adds two taps' 16-bit lanes, weighted, to the sums of their low and high halves.
GF_INLINE void add_taps(__m256i *sums, __m256i first, __m256i second, __m256i weights) {
    sums[0] = _mm256_add_epi32(sums[0], _mm256_madd_epi16(_mm256_unpacklo_epi16(first, second), weights));
    sums[1] = _mm256_add_epi32(sums[1], _mm256_madd_epi16(_mm256_unpackhi_epi16(first, second), weights));
}

GF_INLINE __m256i pack_sums(const __m256i *sums, int shift) {
    return _mm256_packs_epi32(_mm256_srli_epi32(sums[0], shift), _mm256_srli_epi32(sums[1], shift));
}

static void columns_avx2(const tap_pairs *pairs, uint16_t *out, int count) {
    const __m256i half = _mm256_set1_epi32(1 << (COLUMN_SHIFT - 1)), ones = _mm256_set1_epi8(1);
    FOR_EACH_VECTOR(i, count, 32) {
        __m256i sums[4] = {half, half, half, half};
        for (int k = 0; k < pairs->count; k += 2) {
            __m256i low[2], high[2], weights = load_weight_pair(pairs->weights + k);
            for (int j = 0; j < 2; j++) {
                __m256i above = load256(pairs->above[k + j] + i), below = load256(pairs->below[k + j] + i);
                low[j] = _mm256_maddubs_epi16(_mm256_unpacklo_epi8(above, below), ones);
                high[j] = _mm256_maddubs_epi16(_mm256_unpackhi_epi8(above, below), ones);
            }
            add_taps(sums, low[0], low[1], weights);
            add_taps(sums + 2, high[0], high[1], weights);
        }
        __m256i low = pack_sums(sums, COLUMN_SHIFT), high = pack_sums(sums + 2, COLUMN_SHIFT);
        store256(out + i, _mm256_permute2x128_si256(low, high, 0x20));
        store256(out + i + 16, _mm256_permute2x128_si256(low, high, 0x31));
    }
}

GF_INLINE __m256i mirrored_sum(const uint16_t *centre, int offset) {
    return _mm256_add_epi16(load256(centre - offset), load256(centre + offset));
}

static void row_avx2(const tap_pairs *pairs, const uint16_t *in, uint8_t *out, int count) {
    const __m256i half = _mm256_set1_epi32(1 << (ROW_SHIFT - 1));
    FOR_EACH_VECTOR(i, count, 32) {
        __m256i sums[4] = {half, half, half, half};
        for (int k = 0; k < pairs->count; k += 2) {
            __m256i weights = load_weight_pair(pairs->weights + k);
            int near = pairs->offsets[k], far = pairs->offsets[k + 1];
            add_taps(sums, mirrored_sum(in + i, near), mirrored_sum(in + i, far), weights);
            add_taps(sums + 2, mirrored_sum(in + i + 16, near), mirrored_sum(in + i + 16, far), weights);
        }
        __m256i bytes = _mm256_packus_epi16(pack_sums(sums, ROW_SHIFT), pack_sums(sums + 2, ROW_SHIFT));
        store256(out + i, _mm256_permute4x64_epi64(bytes, 0xD8));
    }
}
#endif

static void narrow_columns(const tap_pairs *pairs, int32_t *restrict sums, uint16_t *restrict out,
                           int count) {
#ifdef GF_AVX2
    if (count >= 32) {
        columns_avx2(pairs, out, count);
        return;
    }
#endif
    memset(sums, 0, sizeof *sums * (size_t)count);
    for (int k = 0; k < pairs->count; k++) {
        const uint8_t *above = pairs->above[k], *below = pairs->below[k];
        for (int i = 0; i < count; i++)
            sums[i] += pairs->weights[k] * (int16_t)(above[i] + below[i]);
    }
    for (int i = 0; i < count; i++)
        out[i] = (uint16_t)((sums[i] + (1 << (COLUMN_SHIFT - 1))) >> COLUMN_SHIFT);
}

static void narrow_row(const tap_pairs *pairs, int32_t *restrict sums, const uint16_t *restrict in,
                       uint8_t *restrict out, int count) {
#ifdef GF_AVX2
    if (count >= 32) {
        row_avx2(pairs, in, out, count);
        return;
    }
#endif
    memset(sums, 0, sizeof *sums * (size_t)count);
    for (int k = 0; k < pairs->count; k++) {
        const uint16_t *left = in - pairs->offsets[k], *right = in + pairs->offsets[k];
        for (int i = 0; i < count; i++)
            sums[i] += pairs->weights[k] * (int16_t)(left[i] + right[i]);
    }
    for (int i = 0; i < count; i++)
        out[i] = (uint8_t)((sums[i] + (1 << (ROW_SHIFT - 1))) >> ROW_SHIFT);
}

static void filter_narrow(const gf_work *work) {
    int radius = work->separable.radius, channels = work->from.channels, count = gf_row_samples(work->from);
    int32_t *sums = work->scratch;
    uint16_t *columns = (uint16_t *)(sums + count) + radius * channels;
    uint8_t *zeros = memset(columns + count + radius * channels, 0, (size_t)count);

    const int32_t *weights = (const int32_t *)work->table + radius;
    tap_pairs pairs = {.count = (radius + 2) & ~1};
    for (int k = 0; k <= radius; k++) {
        pairs.weights[k] = (int16_t)(k ? weights[k] : weights[0] / 2);
        pairs.offsets[k] = k * channels;
    }
    for (int y = work->out.span.top; y < work->out.span.bottom; y++) {
        for (int k = 0; k < pairs.count; k++) {
            const uint8_t *above = gf_input_row(work, y - GF_MIN(k, radius));
            const uint8_t *below = gf_input_row(work, y + GF_MIN(k, radius));
            pairs.above[k] = above ? above : zeros;
            pairs.below[k] = below ? below : zeros;
        }
        narrow_columns(&pairs, sums, columns, count);
        pad_row(work, columns, radius, sizeof *columns * (size_t)channels);
        narrow_row(&pairs, sums, columns, gf_row(work->out, y), count);
    }
}

// Wide precision works on short runs, whose 64-bit sums (below 2^62) stay in the first-level cache.
enum { RUN_PIXELS = 256 };

GF_INLINE void wide_columns(const gf_work *work, gf_shape shape, int y, int left, int pixels,
                            uint32_t *restrict out) {
    gf_separable_params params = work->separable;
    uint64_t sums[4 * RUN_PIXELS] = {0};
    uint32_t samples[4 * RUN_PIXELS];
    int count = pixels * shape.channels;
    for (int tap = 0; tap <= 2 * params.radius; tap++) {
        const uint8_t *in = gf_input_row(work, y - params.radius + tap);
        if (!in)
            continue;
        gf_weigh_row(shape, in + left * gf_pixel_bytes(shape), samples, pixels);
        uint32_t weight = ((const uint32_t *)work->table)[tap];
        for (int i = 0; i < count; i++)
            sums[i] += (uint64_t)samples[i] * weight;
    }
    for (int i = 0; i < count; i++)
        out[left * shape.channels + i] =
            (uint32_t)gf_shift_rounding(sums[i], params.weight_bits - params.fraction_bits);
}

GF_INLINE void wide_row(const gf_work *work, gf_shape shape, const uint32_t *in, int left, int pixels,
                        uint8_t *out) {
    gf_separable_params params = work->separable;
    uint64_t sums[4 * RUN_PIXELS] = {0};
    for (int tap = 0; tap <= 2 * params.radius; tap++) {
        const uint32_t *samples = in + (left + tap - params.radius) * shape.channels;
        uint32_t weight = ((const uint32_t *)work->table)[tap];
        for (int i = 0; i < pixels * shape.channels; i++)
            sums[i] += (uint64_t)samples[i] * weight;
    }
    for (int x = 0; x < pixels; x++)
        gf_store_separable(&params, shape, out, left + x, sums + x * shape.channels);
}

GF_INLINE void filter_wide(const gf_work *work, gf_shape shape) {
    int radius = work->separable.radius;
    uint32_t *columns = (uint32_t *)work->scratch + radius * shape.channels;
    for (int y = work->out.span.top; y < work->out.span.bottom; y++) {
        for (int x = 0; x < shape.width; x += RUN_PIXELS)
            wide_columns(work, shape, y, x, GF_MIN(RUN_PIXELS, shape.width - x), columns);
        pad_row(work, columns, radius, sizeof *columns * (size_t)shape.channels);
        for (int x = 0; x < shape.width; x += RUN_PIXELS)
            wide_row(work, shape, columns, x, GF_MIN(RUN_PIXELS, shape.width - x), gf_row(work->out, y));
    }
}

GF_CPU_ROUTE(separable) {
    if (work->separable.narrow)
        filter_narrow(work);
    else
        GF_WITH_PIXEL_TYPE(shape, work->from, filter_wide(work, shape))
}
