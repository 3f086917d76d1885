// Halving 8-bit RGBA by box. Two equal weights cancel, which leaves sums that floats hold exactly.
//
//     a word of `red_green`    | R0 G0 | R1 G1 |      0 and 1 are the two pixels under an output
//     a word of `blue_alpha`   | B0 A0 | B1 A1 |
#pragma once

#include "filters/cpu/alpha.h"

// `a` and `b` have those two kinds of word in turn.
GF_INLINE vector weighted_means(vector a, vector b) {
    // A quotient is a tie, or at least 1/1020 from one. This lifts ties by more than the floats' error, and
    // lifts nothing by that much.
    const float over_one = 1 + 0x1p-20F;
    const vector low_bytes = V(set1_epi16)(0xFF), ones = V(set1_epi16)(1);
    vector red_green = even_words(a, b), blue_alpha = odd_words(a, b);
    vector alphas = V(srli_epi16)(blue_alpha, 8), covered = V(madd_epi16)(alphas, ones);
    vector planes[4] = {red_green & low_bytes, V(srli_epi16)(red_green, 8), blue_alpha & low_bytes,
                        V(avg_epu16)(covered, V(set1_epi16)(0))};
    // 0 / 0 comes out negative, and packs to 0.
    float_vector reciprocals = over_one / V(cvtepi32_ps)(covered);
#pragma GCC unroll 3
    for (int j = 0; j < 3; j++)
        planes[j] = V(cvttps_epi32)(
            V(fmadd_ps)(V(cvtepi32_ps)(V(madd_epi16)(planes[j], alphas)), reciprocals, V(set1_ps)(0.5F)));
    return packed_planes(4, planes);
}

static void halve_down(const gf_work *work, int y) {
    const uint8_t *upper = gf_row(work->in, gf_resample_first(work, y)), *lower = upper + work->in.pitch;
    uint8_t *out = gf_row(work->out, y);
    int bytes = gf_row_bytes(work->to);
    FOR_EACH_VECTOR(i, bytes, VECTOR_BYTES) {
        vector a = load_vector(upper + i), b = load_vector(lower + i);
        store_vector(out + i, weighted_means(V(unpacklo_epi16)(a, b), V(unpackhi_epi16)(a, b)));
    }
}

static void halve_across(const gf_work *work, int y) {
    const vector paired = in_every_lane(_mm_setr_epi8(0, 1, 4, 5, 2, 3, 6, 7, 8, 9, 12, 13, 10, 11, 14, 15));
    const uint8_t *in = gf_row(work->in, y) + 4 * gf_resample_first(work, 0);
    uint8_t *out = gf_row(work->out, y);
    int bytes = gf_row_bytes(work->to);
    FOR_EACH_VECTOR(i, bytes, VECTOR_BYTES) {
        vector a = load_vector(in + 2 * i), b = load_vector(in + 2 * i + VECTOR_BYTES);
        store_vector(out + i,
                     in_order(weighted_means(V(shuffle_epi8)(a, paired), V(shuffle_epi8)(b, paired))));
    }
}

// False for other work, and for rows shorter than a vector.
static bool halve_weighted(const gf_work *work) {
    if (!work->resample.halves || !gf_weighs_rgba8(work) || work->to.width < VECTOR_WORDS)
        return false;
    for (int y = work->out.span.top; is_row_wanted(work, y); y++)
        (work->resample.vertical ? halve_down : halve_across)(work, y);
    return true;
}
