// Exact products of byte matrices on the integer tensor cores: PTX's mma.m16n8k32. Wider numbers are split
// into byte planes, whose products are summed apart by place value.
//
// A warp holds each matrix as fragments. Thread m of quad q has:
//
//   left (A), 16 x 32 bytes            right (B), 32 x 8 bytes      sums (C), 16 x 8 ints
//              4m..4m+3  16+4m..                      column q                 2m   2m+1
//   row q         x         z          rows 4m..4m+3     x          row q       0     1
//   row q + 8     y         w          rows 16+4m..      y          row q + 8   2     3
//
// The 32 may be in any order that both operands share.
#pragma once
#include "kernels/common/prelude.cuh"

enum { WARPS = GF_BLOCK / 32 };

GF_DEVICE int warp_index() {
    return thread_index() / 32;
}

// A warp holds its matrices in eight quads of four threads.
GF_DEVICE int quad_index() {
    return thread_index() % 32 / 4;
}

GF_DEVICE int quad_member() {
    return thread_index() % 4;
}

// The whole warp adds `left` times `right` to `sums`.
template <bool signed_right> GF_DEVICE void multiply_add(int (&sums)[4], uint4 left, uint2 right) {
#if __CUDA_ARCH__ >= 800
#define GF_MMA(type)                                                                                    \
    asm("mma.sync.aligned.m16n8k32.row.col.s32.u8." type                                                \
        ".s32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%10,%11,%12,%13};"                                \
        : "=r"(sums[0]), "=r"(sums[1]), "=r"(sums[2]), "=r"(sums[3])                                    \
        : "r"(left.x), "r"(left.y), "r"(left.z), "r"(left.w), "r"(right.x), "r"(right.y), "r"(sums[0]), \
          "r"(sums[1]), "r"(sums[2]), "r"(sums[3]))
    if (signed_right)
        GF_MMA("s8");
    else
        GF_MMA("u8");
#else
    const uint32_t lefts[4] = {left.x, left.y, left.z, left.w}, rights[2] = {right.x, right.y};
#if __CUDA_ARCH__ >= 750
#define GF_MMA(type)                                                                         \
    asm("mma.sync.aligned.m8n8k16.row.col.s32.u8." type ".s32 {%0,%1}, {%2}, {%3}, {%4,%5};" \
        : "=r"(sums[i % 2 * 2]), "=r"(sums[i % 2 * 2 + 1])                                   \
        : "r"(lefts[i]), "r"(rights[i / 2]), "r"(sums[i % 2 * 2]), "r"(sums[i % 2 * 2 + 1]))
    GF_UNROLL
    for (int i = 0; i < 4; i++) {
        if (signed_right)
            GF_MMA("s8");
        else
            GF_MMA("u8");
    }
#else
    const uint32_t both[6] = {lefts[0], lefts[1], lefts[2], lefts[3], rights[0], rights[1]};
#ifndef __CUDACC__
    if (sim_multiply_add(sums, both, signed_right))
        return;
#endif
    // With no tensor cores.
    const warp_words<6> all = share_with_warp(both);
    GF_NO_UNROLL // or the shuffles of many products are hoisted together, and spill
        for (int member = 0; member < 4; member++) {
        GF_UNROLL
        for (int i = 0; i < 8; i++) {
            int sum = i % 4, half = i / 4;
            uint32_t samples = all.from(4 * quad_index() + member, 2 * half + sum / 2);
            uint32_t weights = all.from(4 * (2 * quad_member() + sum % 2) + member, 4 + half);
            sums[sum] = (int)((uint32_t)sums[sum] + (signed_right ? dot_int8(samples, weights, 0)
                                                                  : dot_uint8(samples, weights, 0)));
        }
    }
#endif
#endif
}

// The same for the first 16 of the 32, with unsigned bytes.
GF_DEVICE void multiply_add_half(int (&sums)[4], uint2 left, uint32_t right) {
#if __CUDA_ARCH__ >= 800
    asm("mma.sync.aligned.m16n8k16.row.col.s32.u8.u8.s32 {%0,%1,%2,%3}, {%4,%5}, {%6}, {%7,%8,%9,%10};"
        : "=r"(sums[0]), "=r"(sums[1]), "=r"(sums[2]), "=r"(sums[3])
        : "r"(left.x), "r"(left.y), "r"(right), "r"(sums[0]), "r"(sums[1]), "r"(sums[2]), "r"(sums[3]));
#else
    multiply_add<false>(sums, uint4{left.x, left.y, 0, 0}, uint2{right, 0});
#endif
}

// A left matrix from rows of bytes in shared memory, given this thread's `matrix_offset` into them.
GF_DEVICE uint4 load_matrix(const uint8_t *mine, int pitch) {
#if __CUDA_ARCH__ >= 750
    uint4 words;
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0,%1,%2,%3}, [%4];"
                 : "=r"(words.x), "=r"(words.y), "=r"(words.z), "=r"(words.w)
                 : "r"((uint32_t)__cvta_generic_to_shared(mine))
                 : "memory");
    return words;
#else
    const uint32_t *upper = (const uint32_t *)mine, *lower = (const uint32_t *)(mine + 8 * pitch);
    return uint4{upper[0], lower[0], upper[4], lower[4]};
#endif
}

GF_DEVICE int matrix_offset(int pitch) {
#if __CUDA_ARCH__ >= 750
    return thread_index() % 16 * pitch + thread_index() % 32 / 16 * 16;
#else
    return quad_index() * pitch + 4 * quad_member();
#endif
}

// Four 8x8 matrices of byte pairs in shared memory, transposed: word i has pair q of rows 2m and 2m + 1 of
// matrix i. `row(n)` is the address of row n % 8 of matrix n / 8.
template <typename Row> GF_DEVICE uint4 load_transposed(Row row) {
    uint4 words;
#if __CUDA_ARCH__ >= 750
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0,%1,%2,%3}, [%4];"
                 : "=r"(words.x), "=r"(words.y), "=r"(words.z), "=r"(words.w)
                 : "r"((uint32_t)__cvta_generic_to_shared(row(thread_index() % 32)))
                 : "memory");
#else
    auto pair = [&](int n) -> uint32_t {
        return ((const uint16_t *)row(n + 2 * quad_member()))[quad_index()];
    };
    words = uint4{pair(0) | pair(1) << 16, pair(8) | pair(9) << 16, pair(16) | pair(17) << 16,
                  pair(24) | pair(25) << 16};
#endif
    return words;
}

// Calls `step` with 0, and then with the rest. The first products then start from constants, not cleared
// registers.
template <typename Step> GF_DEVICE void each_step(int steps, Step step) {
    step(0);
    GF_NO_UNROLL
    for (int i = 1; i < steps; i++)
        step(i);
}
