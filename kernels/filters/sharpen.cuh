// Sharpening a word of 8-bit samples, for the blurs that take the detail primitive over.
#pragma once
#include "kernels/common/four_bytes.cuh"

// Four of gf_detail_sample. With 16 bits of fraction, each result is a byte of its sum.
GF_DEVICE uint32_t sharpened_word(const gf_work &work, uint32_t original, uint32_t smooth) {
    const int amount = work.separable.detail.amount << (16 - GF_AMOUNT_BITS),
              limit = work.separable.detail.limit;
    if (limit > 1) {
        uint32_t stands_out = bytes_at_least(__vabsdiffu4(original, smooth), 0x01010101U * limit);
        smooth = blend(original, smooth, spread_top_bits(stands_out));
    }
    auto sum = [&](int i) {
        uint32_t rest = (1U << 15) - byte_of(smooth, i) * amount;
        return clamp_from_zero((int)(byte_of(original, i) * (amount + (1 << 16)) + rest), 255 << 16);
    };
    return gather_bytes(sum(0), sum(1), sum(2), sum(3), 2);
}
