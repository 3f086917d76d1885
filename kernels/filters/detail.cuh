// The detail primitive on a word of samples, for its own kernel and for the blurs that take it over.
#pragma once
#include "kernels/common/prelude.cuh"

GF_DEVICE uint32_t detail_word(gf_detail_params params, uint32_t original, uint32_t smooth, int depth) {
    auto result = [&](int i) {
        auto part = [&](uint32_t word) {
            return (int)(depth == 8 ? byte_of(word, i) : word >> 16 * i & 0xFFFF);
        };
        return gf_detail_sample(params, part(original), part(smooth), depth);
    };
    return depth == 8 ? gather_bytes(result(0), result(1), result(2), result(3), 0)
                      : result(0) | result(1) << 16;
}
