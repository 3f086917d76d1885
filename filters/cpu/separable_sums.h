// The exact steps of the general blur, on lines of uint32 samples with 64-bit sums.
#pragma once
#include "filters/cpu/folding.h"
#ifdef GF_AVX2
#include "filters/cpu/alpha.h"
#endif

typedef struct {
    const folded_kernel *kernel;
    int step, shift; // from one tap to the next; and the bits to round off
    bool pairs_fit;  // the sum of two samples has 32 bits
} line_filter;

#ifdef GF_AVX2
// Products are of the even words of a vector, so the odd ones have sums of their own. It runs on past
// `count`.
GF_INLINE void convolve_in_vectors(line_filter line, bool pairs_fit, const uint32_t *in, int count,
                                   uint32_t *out) {
    const vector half = (vector){0} + (1LL << line.shift >> 1);
    const vector shift = (vector){0} + line.shift;
    const uint32_t *weights = line.kernel->weights;
    for (int at = 0, radius = line.kernel->radius; at < count; at += 4 * VECTOR_WORDS) {
        vector even[4] = {half, half, half, half}, odd[4] = {half, half, half, half};
        const uint32_t *before = in + at, *after = before;
        for (int k = 0; k <= radius; k++, before -= line.step, after += line.step) {
            vector weight = V(set1_epi32)((int)weights[k]);
#pragma GCC unroll 4
            for (int j = 0; j < 4; j++) {
                vector taps[2] = {load_vector(before + j * VECTOR_WORDS),
                                  load_vector(after + j * VECTOR_WORDS)};
                if (pairs_fit)
                    taps[0] = V(add_epi32)(taps[0], taps[1]);
                for (int i = 0; i < 2 - pairs_fit; i++) {
                    even[j] = V(add_epi64)(even[j], V(mul_epu32)(taps[i], weight));
                    odd[j] = V(add_epi64)(odd[j], V(mul_epu32)(V(srli_epi64)(taps[i], 32), weight));
                }
            }
        }
#pragma GCC unroll 4
        for (int j = 0; j < 4; j++)
            store_vector(out + at + j * VECTOR_WORDS,
                         V(srlv_epi64)(even[j], shift) | V(slli_epi64)(V(srlv_epi64)(odd[j], shift), 32));
    }
}

static void convolve_line(line_filter line, const uint32_t *in, int count, uint32_t *out) {
    line.pairs_fit ? convolve_in_vectors(line, true, in, count, out)
                   : convolve_in_vectors(line, false, in, count, out);
}
#else
static void convolve_line(line_filter line, const uint32_t *in, int count, uint32_t *out) {
    enum { RUN = 512 };
    for (int at = 0; at < count; at += RUN) {
        uint64_t sums[RUN] = {0};
        int length = GF_MIN(RUN, count - at);
        for (int k = 0; k <= line.kernel->radius; k++) {
            const uint32_t *before = in + at - k * line.step, *after = in + at + k * line.step;
            uint64_t weight = line.kernel->weights[k];
            for (int i = 0; i < length; i++)
                sums[i] +=
                    line.pairs_fit ? weight * (before[i] + after[i]) : weight * before[i] + weight * after[i];
        }
        for (int i = 0; i < length; i++)
            out[at + i] = (uint32_t)gf_shift_rounding(sums[i], line.shift);
    }
}
#endif

// gf_weighted_sample for each sample of `pixels` pixels, as an integer or as the bits of a float.
GF_INLINE void weigh_pixels(gf_shape shape, bool as_floats, const uint8_t *restrict in, int pixels,
                            uint32_t *restrict out) {
    int i = 0, count = pixels * shape.channels;
#ifdef GF_AVX2
    for (; shape.depth == 8 && gf_has_alpha(shape) && i + VECTOR_WORDS <= count; i += VECTOR_WORDS) {
        vector samples = bytes_as_words(in + i);
        samples = V(mullo_epi16)(samples, alpha_or(shape.channels, samples, V(set1_epi32)(255)));
        store_vector(out + i, as_floats ? (vector)V(cvtepi32_ps)(samples) : samples);
    }
#endif
    for (; !gf_has_alpha(shape) && i < count; i++)
        out[i] = gf_load_sample(in, i, shape.depth);
    for (int x = i / shape.channels; x < pixels; x++)
        for (int c = 0; c < shape.channels; c++) {
            uint32_t sample = gf_weighted_sample(shape, in, x, c);
            memcpy(out + x * shape.channels + c, as_floats ? (void *)&(float){(float)sample} : &sample,
                   sizeof sample);
        }
}

// Without alpha, the sums are samples already. With it, they have `fraction_bits`.
GF_INLINE void store_pixels(gf_shape shape, int fraction_bits, const uint32_t *restrict sums, int pixels,
                            uint8_t *restrict out) {
    int count = pixels * shape.channels;
#ifdef GF_AVX2
    if (shape.depth == 8 && gf_has_alpha(shape)) {
        const vector opaque = V(set1_epi32)(255 * 255 << fraction_bits);
        for (int at = 0; at < count; at += VECTOR_BYTES) {
            vector planes[4], samples[4];
            for (int j = 0; j < 4; j++)
                planes[j] = load_vector(sums + at + j * VECTOR_WORDS);
            into_planes(shape.channels, planes);
#pragma GCC unroll 4
            for (int j = 0; j < 4; j++) {
                int alpha = alpha_plane_of(shape.channels, j);
                vector divisors = j == alpha ? opaque : planes[alpha];
                samples[j] =
                    rounded_quotients(V(sub_epi32)(V(slli_epi32)(planes[j], 8), planes[j]), divisors,
                                      V(cvtepi32_ps)(planes[j]) * (255 * rough_reciprocals(divisors)));
            }
            store_within(out + at, words_in_order(packed_planes(shape.channels, samples)), count - at);
        }
        return;
    }
#endif
    for (int i = 0; !gf_has_alpha(shape) && i < count; i++)
        gf_store_sample(out, i, shape.depth, sums[i]);
    for (int x = 0; gf_has_alpha(shape) && x < pixels; x++) {
        uint64_t pixel[4];
        for (int c = 0; c < shape.channels; c++)
            pixel[c] = sums[x * shape.channels + c];
        gf_store_weighted(shape, out, x, pixel, (uint64_t)1 << fraction_bits);
    }
}
