// Convolution as a product with a band (Toeplitz) matrix. Along a row, 16 rows of samples are the left
// matrix, and each step takes 32 bytes of them. Taps are a pixel apart, so channels stay interleaved:
//
//                        halo   32 outputs   halo
//   a row's bytes       |-----|------------|-----|      in steps of 32
//   weights of output 0   a..b..c
//   weights of output 1    a..b..c                      each is the one before, moved by a byte
//
// So the table holds one band, and a thread finds its fragments by an offset. Product j makes outputs j, j +
// 4, j + 8 and so on, which leaves each thread with eight bytes in a row.
#pragma once
#include "kernels/common/band_sizes.h"
#include "kernels/filters/tensor_cores.cuh"
#include "kernels/filters/tile.cuh"

enum { PRODUCTS = 4, STEP_CHUNKS = 16 }; // for 32 outputs; and of a band, from step to step

enum { LAST_QUAD = 7 }; // its weights come first in a band across

struct band_step {
    uint4 first, second;
};

GF_DEVICE const uint4 *my_part_of(const uint32_t *band) {
    return (const uint4 *)band + 2 * (LAST_QUAD + quad_member() - quad_index());
}

GF_DEVICE band_step load_band(const uint4 *mine) {
    return {__ldg(mine), __ldg(mine + 1)};
}

GF_DEVICE uint2 weights_of_product(band_step band, int j) {
    uint4 two = j < 2 ? band.second : band.first;
    return j % 2 ? uint2{two.x, two.y} : uint2{two.z, two.w};
}

template <bool signed_weights>
GF_DEVICE void add_band(int (&sums)[PRODUCTS][4], uint4 samples, band_step band) {
    GF_UNROLL
    for (int j = 0; j < PRODUCTS; j++)
        multiply_add<signed_weights>(sums[j], samples, weights_of_product(band, j));
}

// Down a column the band is the left matrix, and its table follows the plain weights. The next step's part is
// 32 chunks further on.
GF_DEVICE const uint4 *band_down(const gf_work &work, int radius) {
    return (const uint4 *)((const uint32_t *)work.table + gf_bands_offset(2 * radius + 1));
}

GF_DEVICE int my_place_down() {
    return GF_BAND_LEAD_DOWN + 4 * quad_member() - quad_index();
}

// In a step down, a thread's rows are four from `top`, and four more 16 below.
enum { ROWS_EACH = 8, ROWS_SPANNED = 16 + 4 };

GF_DEVICE int row_below_top(int i) {
    return i / 4 * 16 + i % 4;
}

GF_DEVICE bool has_inner_rows(const gf_work &work, int top) {
    return top >= work.in.span.top && top + ROWS_SPANNED <= work.in.span.bottom && work.in.pitch >> 32 == 0;
}

template <typename Load> GF_DEVICE void each_inner_row(const gf_work &work, int top, int offset, Load load) {
    uint32_t pitch = (uint32_t)work.in.pitch;
    const uint8_t *first = work.in.data + (size_t)(uint32_t)(top - work.in.span.top) * pitch + offset;
    GF_UNROLL
    for (int i = 0; i < ROWS_EACH; i++)
        load(i, first + (size_t)row_below_top(i) * pitch);
}

// Stores 16 rows, `apart` from each other, by 32 bytes. The top byte of `sample(j, i)` is the result for sum
// i of product j. If `amends`, then `amend(eight bytes, y, offset)` has its say before the fused table.
template <int apart, typename Sample, typename Amend>
GF_DEVICE void store_products(const gf_work &work, int top, int left, Sample sample, bool amends,
                              Amend amend) {
    int offset = left + 8 * quad_member(), y = top + apart * quad_index();
    int rows = offset < gf_row_bytes(work.to) ? work.out.span.bottom - y : 0;
    auto word = [&](int i) {
        return gather_bytes(sample(0, i), sample(1, i), sample(2, i), sample(3, i), 3);
    };
    uint2 bytes[2] = {{word(0), word(1)}, {word(2), word(3)}};
    if (amends || work.finish) {
        GF_UNROLL
        for (int i = 0; i < 2; i++) {
            if (amends && rows > 8 * apart * i)
                bytes[i] = amend(bytes[i], y + 8 * apart * i, offset);
            bytes[i] = uint2{finished(work, bytes[i].x), finished(work, bytes[i].y)};
        }
    }
    uint8_t *out = work.out.data + (size_t)(uint32_t)(y - work.out.span.top) * work.out.pitch + offset;
    if (rows > 0)
        *(uint2 *)out = bytes[0];
    if (rows > 8 * apart)
        *(uint2 *)(out + 8 * apart * work.out.pitch) = bytes[1];
}

GF_DEVICE uint2 load_input_bytes(const gf_work &work, int y, int offset) {
    return __ldg((const uint2 *)(gf_row(work.in, y) + offset));
}
