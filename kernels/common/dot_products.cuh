// Each adds the four unsigned bytes of `samples`, times four weights, to `sum`, or else a pair of them.
// Part of prelude.cuh.
#pragma once

#if __CUDA_ARCH__ >= 610
GF_DEVICE int dot_int8(uint32_t samples, uint32_t weights, int sum) {
    asm("dp4a.u32.s32 %0, %1, %2, %3;" : "=r"(sum) : "r"(samples), "r"(weights), "r"(sum));
    return sum;
}
GF_DEVICE uint32_t dot_uint8(uint32_t samples, uint32_t weights, uint32_t sum) {
    return __dp4a(samples, weights, sum);
}
GF_DEVICE int dot_low_pair(uint32_t samples, uint32_t weights, int sum) {
    asm("dp2a.lo.s32.u32 %0, %1, %2, %3;" : "=r"(sum) : "r"(weights), "r"(samples), "r"(sum));
    return sum;
}
GF_DEVICE int dot_high_pair(uint32_t samples, uint32_t weights, int sum) {
    asm("dp2a.hi.s32.u32 %0, %1, %2, %3;" : "=r"(sum) : "r"(weights), "r"(samples), "r"(sum));
    return sum;
}
GF_DEVICE int dot_int16(uint32_t samples, uint32_t low, uint32_t high, int sum) {
    return dot_high_pair(samples, high, dot_low_pair(samples, low, sum));
}
GF_DEVICE uint32_t dot_low_upair(uint32_t samples, uint32_t weights, uint32_t sum) {
    return __dp2a_lo(weights, samples, sum);
}
GF_DEVICE uint32_t dot_high_upair(uint32_t samples, uint32_t weights, uint32_t sum) {
    return __dp2a_hi(weights, samples, sum);
}
GF_DEVICE uint32_t dot_uint16(uint32_t samples, uint32_t low, uint32_t high, uint32_t sum) {
    return dot_high_upair(samples, high, dot_low_upair(samples, low, sum));
}

#else
// Maxwell, the P100 and the simulated device have no such instructions.
template <typename Weight, typename Sum> GF_DEVICE Sum dot(uint32_t samples, uint64_t weights, Sum sum) {
    auto term = [&](int i) {
        return (Sum)(uint8_t)(samples >> 8 * i) * (Weight)(weights >> 8 * sizeof(Weight) * i);
    };
    return sum + term(0) + term(1) + term(2) + term(3);
}
GF_DEVICE int dot_int8(uint32_t samples, uint32_t weights, int sum) {
    return dot<int8_t>(samples, weights, sum);
}
GF_DEVICE uint32_t dot_uint8(uint32_t samples, uint32_t weights, uint32_t sum) {
    return dot<uint8_t>(samples, weights, sum);
}
GF_DEVICE int dot_int16(uint32_t samples, uint32_t low, uint32_t high, int sum) {
    return dot<int16_t>(samples, (uint64_t)high << 32 | low, sum);
}
GF_DEVICE int dot_low_pair(uint32_t samples, uint32_t weights, int sum) {
    return dot_int16(samples, weights, 0, sum);
}
GF_DEVICE int dot_high_pair(uint32_t samples, uint32_t weights, int sum) {
    return dot_int16(samples, 0, weights, sum);
}
GF_DEVICE uint32_t dot_uint16(uint32_t samples, uint32_t low, uint32_t high, uint32_t sum) {
    return dot<uint16_t>(samples, (uint64_t)high << 32 | low, sum);
}
GF_DEVICE uint32_t dot_low_upair(uint32_t samples, uint32_t weights, uint32_t sum) {
    return dot_uint16(samples, weights, 0, sum);
}
GF_DEVICE uint32_t dot_high_upair(uint32_t samples, uint32_t weights, uint32_t sum) {
    return dot_uint16(samples, 0, weights, sum);
}
#endif
