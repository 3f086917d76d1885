// Two 8-bit samples in the 16-bit lanes of a word, and the quickest way that each card has to order them.
// CUDA emulates __vminu2 where there is no such instruction, and that takes too many registers for a network.
#pragma once

#include "kernels/common/prelude.cuh"

typedef uint32_t gf_lanes;

#if GF_HAS_DPX
// In the high bytes. What the low bytes hold cannot change their order.
GF_DEVICE gf_lanes from_odd_bytes(uint32_t word) {
    return word;
}
GF_DEVICE uint32_t to_odd_bytes(gf_lanes lanes) {
    return lanes;
}
#define gf_lesser __vminu2
#define gf_greater __vmaxu2

#else
// In the low bytes, under zeros.
GF_DEVICE gf_lanes from_odd_bytes(uint32_t word) {
    return __byte_perm(word, 0, 0x4341);
}
GF_DEVICE uint32_t to_odd_bytes(gf_lanes lanes) {
    return lanes << 8;
}

#if __CUDA_ARCH__ >= 800
// Read as half floats they are subnormal, and in the same order.
GF_DEVICE gf_lanes gf_lesser(gf_lanes a, gf_lanes b) {
    asm("min.f16x2 %0, %1, %2;" : "=r"(a) : "r"(a), "r"(b));
    return a;
}
GF_DEVICE gf_lanes gf_greater(gf_lanes a, gf_lanes b) {
    asm("max.f16x2 %0, %1, %2;" : "=r"(a) : "r"(a), "r"(b));
    return a;
}

#else
// A difference's high byte is all ones where `a` is less. The low lane's borrow can only tip a tie.
GF_DEVICE gf_lanes gf_lesser(gf_lanes a, gf_lanes b) {
    return blend(b, a, from_odd_bytes(a - b));
}
GF_DEVICE gf_lanes gf_greater(gf_lanes a, gf_lanes b) {
    return blend(a, b, from_odd_bytes(a - b));
}
#endif
#endif
