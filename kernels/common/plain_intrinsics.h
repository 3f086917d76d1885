// CUDA's types and intrinsics in plain C++, for the simulated device.
#pragma once

// The simulator supplies threadIdx, blockIdx, gridDim, __syncthreads and shared_memory.
#define GF_ENTRY(name, ...) extern "C" void gf_simulated_##name
#define GF_DEVICE static inline
#define GF_DEVICE_TABLE static const
#define GF_UNROLL
#define GF_NO_UNROLL

struct alignas(8) uint2 {
    uint32_t x, y;
};
struct alignas(16) uint4 {
    uint32_t x, y, z, w;
};

template <typename T> GF_DEVICE T __ldg(const T *address) {
    return *address;
}
GF_DEVICE uint32_t __byte_perm(uint32_t low, uint32_t high, uint32_t selector) {
    uint64_t bytes = (uint64_t)high << 32 | low;
    uint32_t result = 0;
    for (int i = 0; i < 4; i++)
        result |= (uint32_t)(uint8_t)(bytes >> 8 * (selector >> 4 * i & 7)) << 8 * i;
    return result;
}
GF_DEVICE uint32_t blend(uint32_t word, uint32_t kept, uint32_t mask) {
    return (word & ~mask) | (kept & mask);
}
GF_DEVICE uint32_t spread_top_bits(uint32_t word) {
    return (word >> 7 & 0x01010101) * 255;
}
GF_DEVICE uint32_t __vabsdiffu4(uint32_t a, uint32_t b) {
    uint32_t bytes = 0;
    for (int shift = 0; shift < 32; shift += 8)
        bytes |= (uint32_t)__builtin_abs((uint8_t)(a >> shift) - (uint8_t)(b >> shift)) << shift;
    return bytes;
}
GF_DEVICE float rough_root(float value) {
    return sqrtf(value);
}
GF_DEVICE float rough_inverse(float value) {
    return 1 / value;
}
GF_DEVICE uint32_t __vsadu4(uint32_t a, uint32_t b) {
    uint32_t sum = 0;
    for (int shift = 0; shift < 32; shift += 8)
        sum += __builtin_abs((uint8_t)(a >> shift) - (uint8_t)(b >> shift));
    return sum;
}
GF_DEVICE float __uint_as_float(uint32_t bits) {
    float value;
    __builtin_memcpy(&value, &bits, sizeof value);
    return value;
}
GF_DEVICE uint32_t __float_as_uint(float value) {
    uint32_t bits;
    __builtin_memcpy(&bits, &value, sizeof bits);
    return bits;
}
GF_DEVICE uint32_t __funnelshift_r(uint32_t low, uint32_t high, uint32_t bits) {
    return (uint32_t)(((uint64_t)high << 32 | low) >> bits % 32);
}
GF_DEVICE uint32_t __vminu2(uint32_t a, uint32_t b) {
    return GF_MIN(a & 0xFFFF, b & 0xFFFF) | GF_MIN(a & 0xFFFF0000, b & 0xFFFF0000);
}
GF_DEVICE uint32_t __vmaxu2(uint32_t a, uint32_t b) {
    return a ^ b ^ __vminu2(a, b);
}
GF_DEVICE uint32_t __funnelshift_l(uint32_t low, uint32_t high, uint32_t bits) {
    return (uint32_t)(((uint64_t)high << 32 | low) << bits % 32 >> 32);
}

GF_DEVICE uint32_t __umulhi(uint32_t a, uint32_t b) {
    return (uint32_t)((uint64_t)a * b >> 32);
}

GF_DEVICE int __popc(uint32_t value) {
    return __builtin_popcount(value);
}

GF_DEVICE void atomicOr(uint32_t *address, uint32_t value) {
    *address |= value;
}

GF_DEVICE void atomicXor(uint32_t *address, uint32_t value) {
    *address ^= value;
}

GF_DEVICE void atomicMax(uint32_t *address, uint32_t value) {
    *address = GF_MAX(*address, value);
}

GF_DEVICE void atomicMin(uint32_t *address, uint32_t value) {
    *address = GF_MIN(*address, value);
}

GF_DEVICE uint32_t atomicCAS(uint32_t *address, uint32_t expected, uint32_t value) {
    uint32_t found = *address;
    *address = found == expected ? value : found;
    return found;
}

// One block runs at a time.
GF_DEVICE int __syncthreads_or(int vote) {
    static int votes, arrived, outcome;
    votes |= vote;
    if (++arrived == GF_BLOCK) {
        outcome = votes != 0;
        votes = arrived = 0;
    }
    __syncthreads();
    return outcome;
}

template <typename T> GF_DEVICE T atomicAdd(T *address, T value) {
    return (*address += value) - value;
}

GF_DEVICE void copy_to_shared(uint4 *to, const uint4 *from) {
    *to = *from;
}

GF_DEVICE void await_copies() {}

template <int count> struct warp_words {
    const uint32_t (*lanes)[count];
    uint32_t from(int lane, int index) const {
        return lanes[lane][index];
    }
};

// One warp runs at a time.
template <int count> GF_DEVICE warp_words<count> share_with_warp(const uint32_t (&words)[count]) {
    static uint32_t lanes[32][count];
    __syncwarp();
    __builtin_memcpy(lanes[threadIdx.x % 32], words, sizeof words);
    __syncwarp();
    return {lanes};
}
