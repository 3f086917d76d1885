// Changes of channels and depth, gray among them.
#include "kernels/prelude.cuh"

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

// Byte 2 of the result is the luma of the pixel in bytes 0 to 2.
GF_DEVICE uint32_t luma_sum(uint32_t pixel) {
    return dot_uint16(pixel, (uint32_t)GF_LUMA_GREEN << 16 | GF_LUMA_RED, GF_LUMA_BLUE, 32768);
}

GF_DEVICE uint32_t four_lumas(uint32_t a, uint32_t b, uint32_t c) {
    return gather_bytes(luma_sum(a), luma_sum(__byte_perm(a, b, 0x0543)), luma_sum(__byte_perm(b, c, 0x0432)),
                        luma_sum(c >> 8), 2);
}

GF_DEVICE uint32_t two_lumas_with_alpha(uint32_t a, uint32_t b) {
    return __byte_perm(__byte_perm(luma_sum(a), a, 0x72), __byte_perm(luma_sum(b), b, 0x72), 0x5410);
}

GF_KERNEL(gray_rgb8) {
    lane at = find_lane(work, 16);
    if (!at.stores)
        return;
    uint4 a = chunk_or_zero(work, at.y, 3 * at.index);
    uint4 b = chunk_or_zero(work, at.y, 3 * at.index + 1);
    uint4 c = chunk_or_zero(work, at.y, 3 * at.index + 2);
    store_chunk(work, at.y, at.index,
                uint4{four_lumas(a.x, a.y, a.z), four_lumas(a.w, b.x, b.y), four_lumas(b.z, b.w, c.x),
                      four_lumas(c.y, c.z, c.w)});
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
