// What the JPEG decoder's kernels share.
#pragma once

#include "kernels/common/decoding.cuh"

GF_DEVICE gf_jpeg_decode_tables &tables_of(const gf_work &work) {
    return *(gf_jpeg_decode_tables *)work.scratch;
}

GF_DEVICE int blocks_in_unit(const gf_work &work) {
    return gf_jpeg_unit_blocks(work.to, work.decode.jpeg.across, work.decode.jpeg.down);
}

// 64 values in zigzag order.
GF_DEVICE int16_t *coefficients_of(const gf_work &work, uint32_t block) {
    return scratch_at<int16_t>(work, work.decode.jpeg.coefficients) + 64 * (size_t)block;
}
