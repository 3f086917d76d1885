// Compares an image with its smoothed copy, to sharpen or to threshold it.
#include "kernels/common/prelude.cuh"

GF_DEVICE uint32_t compare_word(const gf_work &work, uint32_t original, uint32_t smooth, int index,
                                int depth) {
    auto result = [&](int i) {
        auto part = [&](uint32_t word) {
            return (int)(depth == 8 ? byte_of(word, i) : word >> 16 * i & 0xFFFF);
        };
        return gf_detail_sample(work.detail, part(original), part(smooth), depth);
    };
    uint32_t made = depth == 8 ? gather_bytes(result(0), result(1), result(2), result(3), 0)
                               : result(0) | result(1) << 16;
    return blend(made, original, alpha_mask(work.from, index));
}

GF_DEVICE uint4 compare_chunk(const gf_work &work, uint4 original, uint4 smooth, int depth) {
    return uint4{compare_word(work, original.x, smooth.x, 0, depth),
                 compare_word(work, original.y, smooth.y, 1, depth),
                 compare_word(work, original.z, smooth.z, 2, depth),
                 compare_word(work, original.w, smooth.w, 3, depth)};
}

GF_KERNEL(detail) {
    lane at = find_lane(work, 16);
    if (!at.stores)
        return;
    uint4 original = __ldg((const uint4 *)gf_row(work.side, at.y) + at.index),
          smooth = chunk_or_zero(work, at.y, at.index);
    store_chunk(work, at.y, at.index,
                work.from.depth == 8 ? compare_chunk(work, original, smooth, 8)
                                     : compare_chunk(work, original, smooth, 16));
}
