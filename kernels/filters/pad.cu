// A thread makes the same chunk of GF_PAD_ROWS rows, from the two input chunks that it straddles.
//
//   input     |  chunk k  | chunk k+1 |
//   output        |  16 bytes |            `skew` bytes in, which is the same for every thread
#include "kernels/common/prelude.cuh"

GF_DEVICE uint4 straddle(uint4 a, uint4 b, int skew) {
    if (skew & 8)
        a = uint4{a.z, a.w, b.x, b.y}, b = uint4{b.z, b.w, 0, 0};
    if (skew & 4)
        a = uint4{a.y, a.z, a.w, b.x}, b.x = b.y;
    uint32_t bits = 8 * (skew & 3);
    return uint4{__funnelshift_r(a.x, a.y, bits), __funnelshift_r(a.y, a.z, bits),
                 __funnelshift_r(a.z, a.w, bits), __funnelshift_r(a.w, b.x, bits)};
}

GF_DEVICE uint32_t low_bytes(int count) {
    return count <= 0 ? 0 : count >= 4 ? ~0U : (1U << 8 * count) - 1;
}

GF_KERNEL(pad) {
    lane at = find_lane(work, 16, GF_PAD_ROWS);
    if (!at.stores)
        return;
    int offset = 16 * at.index - work.pad.left * gf_pixel_bytes(work.to), skew = offset & 15,
        first = offset >> 4;
    auto inside = [&](int word) {
        return low_bytes(gf_row_bytes(work.from) - offset - 4 * word) & ~low_bytes(-offset - 4 * word);
    };
    const uint4 fill = __ldg((const uint4 *)work.table + at.index % (GF_FILL_BYTES / 16)),
                none = {0, 0, 0, 0}, mask = {inside(0), inside(1), inside(2), inside(3)};
    uint4 made[GF_PAD_ROWS];
    GF_UNROLL
    for (int row = 0; row < GF_PAD_ROWS; row++) {
        int y = at.y + row - work.pad.top;
        bool shows = y >= work.in.span.top && y < work.in.span.bottom;
        uint4 in = straddle(shows && first >= 0 ? chunk_or_zero(work, y, first) : none,
                            shows && skew && first >= -1 ? chunk_or_zero(work, y, first + 1) : none, skew);
        made[row] = shows ? uint4{blend(fill.x, in.x, mask.x), blend(fill.y, in.y, mask.y),
                                  blend(fill.z, in.z, mask.z), blend(fill.w, in.w, mask.w)}
                          : fill;
    }
    GF_UNROLL
    for (int row = 0; row < GF_PAD_ROWS; row++)
        if (at.y + row < work.out.span.bottom)
            store_chunk(work, at.y + row, at.index, made[row]);
}
