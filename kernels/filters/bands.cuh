// Convolution as a product with a band matrix, on the integer tensor cores. It is exact.
#pragma once

#include "kernels/filters/tile.cuh"

// A warp holds its matrices in eight quads of four threads.
GF_DEVICE int quad_index() {
    return thread_index() % 32 / 4;
}

GF_DEVICE int quad_member() {
    return thread_index() % 4;
}

// The whole warp adds a 16x32 matrix of bytes times a 32x8 one. With q the quad and m the member, `left`
// holds columns 4m.. of rows q and q + 8, and then columns 16 + 4m..; `right` holds those rows of column q;
// and `sums` holds columns 2m and 2m + 1 of rows q and q + 8.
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
    // With no tensor cores, as on older cards and the simulated one.
    const uint32_t both[6] = {lefts[0], lefts[1], lefts[2], lefts[3], rights[0], rights[1]};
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

// Along a row, the samples are the left matrix. Product j makes every fourth output column from j on, so that
// a thread ends up with eight in a row.
struct band_step {
    uint4 first, second;
};

GF_DEVICE const uint4 *my_part_of(const uint32_t *band) {
    return (const uint4 *)band + 2 * (7 + quad_member() - quad_index());
}

// The next step's is 16 further on.
GF_DEVICE band_step load_band(const uint4 *mine) {
    return {__ldg(mine), __ldg(mine + 1)};
}

template <bool signed_weights> GF_DEVICE void add_band(int (&sums)[4][4], uint4 samples, band_step band) {
    multiply_add<signed_weights>(sums[0], samples, uint2{band.second.z, band.second.w});
    multiply_add<signed_weights>(sums[1], samples, uint2{band.second.x, band.second.y});
    multiply_add<signed_weights>(sums[2], samples, uint2{band.first.z, band.first.w});
    multiply_add<signed_weights>(sums[3], samples, uint2{band.first.x, band.first.y});
}

// Stores 16 rows, `apart` from each other, by 32 columns. The top byte of `sample(j, i)` is the result for
// sum i of product j. The bytes of `keep` come from the input.
template <int apart, typename Sample>
GF_DEVICE void store_products(const gf_work &work, int top, int left, uint32_t keep, Sample sample) {
    int offset = left + 8 * quad_member(), y = top + apart * quad_index();
    int rows = offset < gf_row_bytes(work.to) ? work.out.span.bottom - y : 0;
    uint32_t words[4];
    GF_UNROLL
    for (int i = 0; i < 4; i++)
        words[i] = gather_bytes(sample(0, i), sample(1, i), sample(2, i), sample(3, i), 3);
    if (work.finish || keep) {
        GF_UNROLL
        for (int i = 0; i < 4; i++)
            words[i] = keep && i / 2 * 8 * apart < rows
                           ? blend(words[i],
                                   __ldg((const uint32_t *)(gf_row(work.in, y + i / 2 * 8 * apart) + offset) +
                                         i % 2),
                                   keep)
                           : finished(work, words[i]);
    }
    uint8_t *out = work.out.data + (size_t)(uint32_t)(y - work.out.span.top) * work.out.pitch + offset;
    if (rows > 0)
        *(uint2 *)out = uint2{words[0], words[1]};
    if (rows > 8 * apart)
        *(uint2 *)(out + 8 * apart * work.out.pitch) = uint2{words[2], words[3]};
}
