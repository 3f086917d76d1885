// What every kernel starts from. Each intrinsic has a plain equivalent, so that g++ can build the same
// sources for the simulated device.
#pragma once
#include "kernels/bits.h"
#include "kernels/launch.h"
#include "kernels/pixel_math.h"

#ifdef __CUDACC__

#define GF_KERNEL(name) \
    extern "C" __global__ void __launch_bounds__(GF_BLOCK) gf_kernel_##name(const gf_work work)
#define GF_DEVICE static __device__ __forceinline__
#define GF_UNROLL _Pragma("unroll")
#define GF_NO_UNROLL _Pragma("unroll 1")

GF_DEVICE uint8_t *shared_memory() {
    extern __shared__ uint4 block_memory[];
    return (uint8_t *)block_memory;
}

// sum + the four unsigned bytes of `samples` times four signed bytes.
GF_DEVICE int dot_int8(uint32_t samples, uint32_t weights, int sum) {
    asm("dp4a.u32.s32 %0, %1, %2, %0;" : "+r"(sum) : "r"(samples), "r"(weights));
    return sum;
}
// The same, times four signed 16-bit weights.
GF_DEVICE int dot_int16(uint32_t samples, uint32_t low, uint32_t high, int sum) {
    asm("dp2a.lo.s32.u32 %0, %1, %2, %0;" : "+r"(sum) : "r"(low), "r"(samples));
    asm("dp2a.hi.s32.u32 %0, %1, %2, %0;" : "+r"(sum) : "r"(high), "r"(samples));
    return sum;
}
GF_DEVICE uint32_t dot_uint16(uint32_t samples, uint32_t low, uint32_t high, uint32_t sum) {
    return __dp2a_hi(high, samples, __dp2a_lo(low, samples, sum));
}

// Only for whole numbers up to 255^2, whose roots round the same way with this quicker instruction.
GF_DEVICE float rough_root(float value) {
    asm("sqrt.approx.ftz.f32 %0, %0;" : "+f"(value));
    return value;
}

#else

// The simulator supplies threadIdx, blockIdx, gridDim, __syncthreads and shared_memory.
#define GF_KERNEL(name) extern "C" void gf_simulated_##name(const gf_work work)
#define GF_DEVICE static inline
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
template <typename Weight, typename Sum> GF_DEVICE Sum dot(uint32_t samples, uint64_t weights, Sum sum) {
    for (int i = 0; i < 4; i++)
        sum += (Sum)(uint8_t)(samples >> 8 * i) * (Weight)(weights >> 8 * sizeof(Weight) * i);
    return sum;
}
GF_DEVICE int dot_int8(uint32_t samples, uint32_t weights, int sum) {
    return dot<int8_t>(samples, weights, sum);
}
GF_DEVICE int dot_int16(uint32_t samples, uint32_t low, uint32_t high, int sum) {
    return dot<int16_t>(samples, (uint64_t)high << 32 | low, sum);
}
GF_DEVICE uint32_t dot_uint16(uint32_t samples, uint32_t low, uint32_t high, uint32_t sum) {
    return dot<uint16_t>(samples, (uint64_t)high << 32 | low, sum);
}
GF_DEVICE float rough_root(float value) {
    return sqrtf(value);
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

GF_DEVICE void atomicOr(uint32_t *address, uint32_t value) {
    *address |= value;
}

GF_DEVICE void atomicXor(uint32_t *address, uint32_t value) {
    *address ^= value;
}

GF_DEVICE void atomicMax(uint32_t *address, uint32_t value) {
    *address = GF_MAX(*address, value);
}

template <typename T> GF_DEVICE T atomicAdd(T *address, T value) {
    return (*address += value) - value;
}

#endif

GF_DEVICE int thread_index() {
    return (int)threadIdx.x;
}
GF_DEVICE int block_x() {
    return (int)blockIdx.x;
}
// The first output row of this block. Folding a tall grid into z can put it past the strip's end.
GF_DEVICE int block_top(const gf_work &work, int rows_per_block) {
    return work.out.span.top + (int)(blockIdx.z * gridDim.y + blockIdx.y) * rows_per_block;
}

// Byte `index` of each of four words, as one word.
GF_DEVICE uint32_t gather_bytes(uint32_t a, uint32_t b, uint32_t c, uint32_t d, uint32_t index) {
    uint32_t selector = 0x40 + 0x11 * index;
    return __byte_perm(__byte_perm(a, b, selector), __byte_perm(c, d, selector), 0x5410);
}

GF_DEVICE uint32_t byte_of(uint32_t word, int index) {
    return __byte_perm(word, 0, 0x4440 + index);
}

// The bytes of a word that are alpha. In 16-bit RGBA, only odd words have any.
GF_DEVICE uint32_t alpha_mask(gf_shape shape, int word = 0) {
    if (!gf_has_alpha(shape))
        return 0;
    if (shape.depth == 8)
        return shape.channels == 2 ? 0xFF00FF00 : 0xFF000000;
    return shape.channels == 2 || word % 2 ? 0xFFFF0000 : 0;
}
GF_DEVICE uint32_t blend(uint32_t word, uint32_t kept, uint32_t mask) {
    return (word & ~mask) | (kept & mask);
}

// For blocks of GF_LANE_ROWS rows by GF_LANES threads, each of which makes `bytes` of the output.
struct lane {
    int index, y;
    bool stores;
};
GF_DEVICE lane find_lane(const gf_work &work, int bytes, int rounds = 1) {
    int index = block_x() * GF_LANES + thread_index() % GF_LANES;
    int y = block_top(work, GF_LANE_ROWS * rounds) + thread_index() / GF_LANES * rounds;
    return {index, y, bytes * index < gf_row_bytes(work.to) && y < work.out.span.bottom};
}

// Chunk `index` of an input row, where the row has one.
GF_DEVICE uint4 chunk_or_zero(const gf_work &work, int y, int index) {
    return 16 * index < gf_row_bytes(work.from) ? __ldg((const uint4 *)gf_row(work.in, y) + index)
                                                : uint4{0, 0, 0, 0};
}
GF_DEVICE void store_chunk(const gf_work &work, int y, int index, uint4 chunk) {
    ((uint4 *)gf_row(work.out, y))[index] = chunk;
}
