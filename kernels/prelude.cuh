// What every kernel starts from. Each intrinsic has a plain equivalent, so that g++ can build the same
// sources for the simulated device.
#pragma once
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
