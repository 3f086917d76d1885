// Reading a scan's bits, and masks of a block's coefficients.
#pragma once
#include "io/jpeg/script.h"

#include <endian.h>
#include <string.h>

// For a second copy of a loop, which runs if gf_has_quick_bmi2.
#ifdef GF_HAVE_AVX
#define GF_WITH_BMI2 __attribute__((target("bmi,bmi2,popcnt")))
#else
#define GF_WITH_BMI2
#endif

enum { GF_SURE_BITS = 56 };

// At least GF_SURE_BITS of them, from the top down.
GF_INLINE uint64_t gf_bits_at(const uint8_t *data, size_t bit) {
    uint64_t word;
    memcpy(&word, data + bit / 8, sizeof word);
    return be64toh(word) << bit % 8;
}

// The blocks that a code for the end of a band ends, its own included.
GF_INLINE unsigned gf_end_of_band_run(gf_symbol code, uint64_t bits) {
    return (1U << code.run) + (unsigned)gf_top_bits(bits << code.length, code.run);
}

GF_INLINE uint64_t gf_band_mask(const gf_scan *scan) {
    return (((uint64_t)2 << scan->last) - 1) >> scan->first << scan->first;
}

// Among the mask's ones, the nth for a `rank` of 1 << n. It is 0 if there is none, or the rank is.
GF_INLINE uint64_t gf_nth_one(bool has_bmi2, uint64_t mask, uint64_t rank) {
#ifdef GF_HAVE_AVX
    if (has_bmi2) {
        __asm__("pdep %0, %1, %0" : "+r"(mask) : "r"(rank));
        return mask;
    }
#endif
    (void)has_bmi2;
    // Short runs are too mixed for a branch.
    mask &= mask - (rank > 1);
    mask &= mask - (rank > 2);
    mask &= mask - (rank > 4);
    for (uint64_t left = rank >> 4; left; left >>= 1)
        mask &= mask - 1;
    return mask & -mask & -(uint64_t)(rank > 0);
}
