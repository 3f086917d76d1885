// What every kernel starts from. Each intrinsic has a plain equivalent, so that g++ can build the same
// sources for the simulated device.
//
// No operand of an `asm` is both read and written: when CUDA 13.0 duplicates such a statement into two
// branches, it can lose the input. `make lint` checks that.
#pragma once
#include "kernels/common/bits.h"
#include "kernels/common/launch.h"
#include "kernels/common/pixel_math.h"

// Hopper's instructions for minima and maxima. CUDA 11.8 knows the card but not these, and Thor lacks them.
#define GF_HAS_DPX \
    (__CUDA_ARCH__ >= 900 && __CUDA_ARCH__ != 1010 && __CUDA_ARCH__ != 1100 && __CUDACC_VER_MAJOR__ >= 12)

#ifdef __CUDACC__

#define GF_ENTRY(name, ...) extern "C" __global__ void __launch_bounds__(__VA_ARGS__) gf_##name
#if __CUDA_ARCH__ >= 750
#define GF_WITH_TENSOR_CORES(with, without) with
#else
#define GF_WITH_TENSOR_CORES(with, without) without
#endif
#define GF_DEVICE static __device__ __forceinline__
#define GF_DEVICE_TABLE static __device__ const
#define GF_UNROLL _Pragma("unroll")
#define GF_NO_UNROLL _Pragma("unroll 1")

GF_DEVICE uint8_t *shared_memory() {
    extern __shared__ uint4 block_memory[];
    return (uint8_t *)block_memory;
}

// The bits of `kept` where `mask` has ones. As one instruction it keeps long networks quick to compile.
GF_DEVICE uint32_t blend(uint32_t word, uint32_t kept, uint32_t mask) {
    asm("lop3.b32 %0, %1, %2, %3, 0xD8;" : "=r"(word) : "r"(word), "r"(kept), "r"(mask));
    return word;
}

// Each byte becomes eight copies of its top bit.
GF_DEVICE uint32_t spread_top_bits(uint32_t word) {
    asm("prmt.b32 %0, %1, 0, 0xBA98;" : "=r"(word) : "r"(word));
    return word;
}

// Only for whole numbers up to 255^2, whose roots round the same way with this quicker instruction.
GF_DEVICE float rough_root(float value) {
    asm("sqrt.approx.ftz.f32 %0, %1;" : "=f"(value) : "f"(value));
    return value;
}

GF_DEVICE float rough_inverse(float value) { // within an ulp
    asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(value) : "f"(value));
    return value;
}

// Some words from every thread of a warp. All of them must ask together, for the same index.
template <int count> struct warp_words {
    const uint32_t *mine;
    __device__ uint32_t from(int lane, int index) const {
        return __shfl_sync(~0U, mine[index], lane);
    }
};

template <int count> GF_DEVICE warp_words<count> share_with_warp(const uint32_t (&words)[count]) {
    return {words};
}

// Does not wait for the data, where the card can do that.
GF_DEVICE void copy_to_shared(uint4 *to, const uint4 *from) {
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"((uint32_t)__cvta_generic_to_shared(to)),
                 "l"(from)
                 : "memory");
#else
    *to = __ldg(from);
#endif
}

GF_DEVICE void await_copies() {
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.wait_all;" ::: "memory");
#endif
}
#else
#include "kernels/common/plain_intrinsics.h"
#endif

#include "kernels/common/dot_products.cuh"

// A kernel has two entries: one for a single image, and one for a wave of them.
#define GF_BOUNDED_KERNEL(name, ...)                                              \
    GF_DEVICE void run_##name(const gf_work &work);                               \
    GF_ENTRY(kernel_##name, __VA_ARGS__)(const gf_work work) {                    \
        run_##name(work);                                                         \
    }                                                                             \
    GF_ENTRY(wave_##name, __VA_ARGS__)(const gf_layer *__restrict__ layers) {     \
        const gf_layer &layer = layers[blockIdx.z];                               \
        if ((int)blockIdx.x < layer.blocks_x && (int)blockIdx.y < layer.blocks_y) \
            run_##name(layer.work);                                               \
    }                                                                             \
    GF_DEVICE void run_##name(const gf_work &work)
#define GF_KERNEL(name) GF_BOUNDED_KERNEL(name, GF_BLOCK)
// Keeps to few enough registers for so many blocks to share a multiprocessor. Without tensor cores, more than
// two would spill.
#define GF_DENSE_KERNEL(name, blocks) GF_BOUNDED_KERNEL(name, GF_BLOCK, GF_WITH_TENSOR_CORES(blocks, 2))

// Only for cards with tensor cores. For the others it is empty, and never launched.
#if __CUDA_ARCH__ >= 750 || !defined(__CUDA_ARCH__)
#define GF_TENSOR_KERNEL(name, blocks, statement) \
    GF_BOUNDED_KERNEL(name, GF_BLOCK, blocks) {   \
        statement;                                \
    }
#else
#define GF_TENSOR_KERNEL(name, blocks, statement) \
    GF_KERNEL(name) {                             \
        if (!GF_BLOCK)                            \
            statement;                            \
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
    return work.out.span.top +
           (int)((work.shared ? 0 : blockIdx.z * gridDim.y) + blockIdx.y) * rows_per_block;
}

// Byte `index` of each of four words, as one word.
GF_DEVICE uint32_t gather_bytes(uint32_t a, uint32_t b, uint32_t c, uint32_t d, uint32_t index) {
    uint32_t selector = 0x40 + 0x11 * index;
    return __byte_perm(__byte_perm(a, b, selector), __byte_perm(c, d, selector), 0x5410);
}

// The same, where several indexes are wanted: neighbours share their first two permutes.
GF_DEVICE uint32_t transposed(const uint32_t *four, int index) {
    uint32_t selector = index < 2 ? 0x5140 : 0x7362;
    return __byte_perm(__byte_perm(four[0], four[1], selector), __byte_perm(four[2], four[3], selector),
                       index % 2 ? 0x7632 : 0x5410);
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

// Byte 2 of the result is the luma of the pixel in bytes 0 to 2.
GF_DEVICE uint32_t luma_sum(uint32_t pixel) {
    return dot_uint16(pixel, (uint32_t)GF_LUMA_GREEN << 16 | GF_LUMA_RED, GF_LUMA_BLUE, 32768);
}

GF_DEVICE uint32_t four_lumas(uint32_t a, uint32_t b, uint32_t c) {
    return gather_bytes(luma_sum(a), luma_sum(__byte_perm(a, b, 0x0543)), luma_sum(__byte_perm(b, c, 0x0432)),
                        luma_sum(c >> 8), 2);
}

// Chunk `index` of the gray of a row of RGB.
GF_DEVICE uint4 gray_chunk(const uint8_t *row, int index, int width) {
    const uint4 *chunks = (const uint4 *)row + 3 * index, none = {0, 0, 0, 0};
    uint4 a = __ldg(chunks), b = 48 * index + 16 < 3 * width ? __ldg(chunks + 1) : none,
          c = 48 * index + 32 < 3 * width ? __ldg(chunks + 2) : none;
    return uint4{four_lumas(a.x, a.y, a.z), four_lumas(a.w, b.x, b.y), four_lumas(b.z, b.w, c.x),
                 four_lumas(c.y, c.z, c.w)};
}

GF_DEVICE uint32_t finished(const gf_work &work, uint32_t word) {
    const uint8_t *table = work.finish;
    return table ? gather_bytes(__ldg(table + byte_of(word, 0)), __ldg(table + byte_of(word, 1)),
                                __ldg(table + byte_of(word, 2)), __ldg(table + (word >> 24)), 0)
                 : word;
}

// One instruction on Hopper.
GF_DEVICE int clamp_from_zero(int value, int limit) {
#if GF_HAS_DPX
    return __vimin_s32_relu(value, limit);
#else
    return GF_CLAMP(value, 0, limit);
#endif
}
