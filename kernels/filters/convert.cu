// Changes of channels and depth, gray among them.
#include "kernels/common/prelude.cuh"

GF_KERNEL(copy) {
    lane at = find_lane(work, 16);
    if (at.stores)
        store_chunk(work, at.y, at.index, chunk_or_zero(work, at.y, at.index));
}

GF_KERNEL(convert) {
    int x = block_x() * GF_BLOCK + thread_index(), y = block_top(work, 1);
    if (x < work.to.width && y < work.out.span.bottom)
        gf_convert_pixel(&work.convert, work.from, work.to, gf_row(work.in, y), gf_row(work.out, y), x);
}

GF_DEVICE uint32_t two_lumas_with_alpha(uint32_t a, uint32_t b) {
    return __byte_perm(__byte_perm(luma_sum(a), a, 0x72), __byte_perm(luma_sum(b), b, 0x72), 0x5410);
}

GF_KERNEL(gray_rgb8) {
    lane at = find_lane(work, 16);
    if (!at.stores)
        return;
    uint4 gray = gray_chunk(gf_row(work.in, at.y), at.index, work.from.width);
    store_chunk(work, at.y, at.index,
                uint4{finished(work, gray.x), finished(work, gray.y), finished(work, gray.z),
                      finished(work, gray.w)});
}

GF_KERNEL(gray_rgb16) {
    lane at = find_lane(work, 16);
    if (!at.stores)
        return;
    uint4 a = chunk_or_zero(work, at.y, 3 * at.index), b = chunk_or_zero(work, at.y, 3 * at.index + 1),
          c = chunk_or_zero(work, at.y, 3 * at.index + 2);
    auto two_lumas = [](uint32_t x, uint32_t y, uint32_t z) {
        return gf_luma(x & 0xFFFF, x >> 16, y & 0xFFFF) | gf_luma(y >> 16, z & 0xFFFF, z >> 16) << 16;
    };
    store_chunk(work, at.y, at.index,
                uint4{two_lumas(a.x, a.y, a.z), two_lumas(a.w, b.x, b.y), two_lumas(b.z, b.w, c.x),
                      two_lumas(c.y, c.z, c.w)});
}

GF_KERNEL(gray_rgba8) {
    lane at = find_lane(work, 16);
    if (!at.stores)
        return;
    uint4 a = chunk_or_zero(work, at.y, 2 * at.index);
    uint4 b = chunk_or_zero(work, at.y, 2 * at.index + 1);
    store_chunk(work, at.y, at.index,
                uint4{two_lumas_with_alpha(a.x, a.y), two_lumas_with_alpha(a.z, a.w),
                      two_lumas_with_alpha(b.x, b.y), two_lumas_with_alpha(b.z, b.w)});
}
