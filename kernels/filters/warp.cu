// Rotation by up to 45 degrees. For opaque 8-bit images, a block stages the box around its tile's input, laid
// out so that a row's four taps are whole words for dp2a, wherever they start:
//
//   word x of a staged row     b[x] b[x+1] b[x+2] b[x+3]      blue, or gray
//   word GF_WARP_BOX + x       r[x] r[x+1] g[x]   g[x+1]      RGB alone
//
// Rows are a multiple of 32 words apart, so that a pixel's bank depends on its column alone.
#include "kernels/common/prelude.cuh"
#include "kernels/common/warp_math.h"

struct box {
    int left, top, rows;
    int32_t u, v; // of the tile's first pixel, less one, from the box's corner
};

GF_DEVICE box box_around(const gf_warp_params &map, int x, int y) {
    int64_t start[2], low[2];
    for (int axis = 0; axis < 2; axis++) {
        start[axis] = gf_warp_position(&map, axis, x, y) - (1 << GF_WARP_BITS);
        low[axis] = (start[axis] + GF_MIN(map.across[axis], 0) * (GF_WARP_TILE_WIDTH - 1) +
                     GF_MIN(map.down[axis], 0) * (GF_WARP_TILE_ROWS - 1)) >>
                    GF_WARP_BITS;
    }
    low[0] &= ~3;
    return {(int)low[0], (int)low[1], gf_warp_box_rows(&map),
            (int32_t)(start[0] - low[0] * (1 << GF_WARP_BITS)),
            (int32_t)(start[1] - low[1] * (1 << GF_WARP_BITS))};
}

// Whether any tap of the tile starts within four columns from here. It may say so when none does.
GF_DEVICE bool is_needed(const gf_warp_params &map, box around, int column, int row) {
    const float unit = 1.0F / (1 << GF_WARP_BITS), reach = 4.5F;
    float u = (float)column + 2 - (float)around.u * unit, v = (float)row - 1 - (float)around.v * unit;
    float x = (u * (float)map.across[0] + v * (float)map.across[1]) * unit,
          y = (u * (float)map.down[0] + v * (float)map.down[1]) * unit;
    return x > -reach && x < GF_WARP_TILE_WIDTH - 1 + reach && y > -reach &&
           y < GF_WARP_TILE_ROWS - 1 + reach;
}

// Eight pixels from `x`, which is a multiple of four.
template <int channels>
GF_DEVICE void load_eight(const gf_work &work, int x, int y, uint32_t (&words)[2 * channels]) {
    bool has_row = (unsigned)y < (unsigned)work.from.height;
    const uint32_t *row = (const uint32_t *)gf_row(work.in, has_row ? y : 0);
    GF_UNROLL
    for (int i = 0; i < 2 * channels; i++) {
        int index = x / 4 * channels + i,
            inside = has_row && index >= 0 ? gf_row_bytes(work.from) - 4 * index : 0;
        if (inside >= 4) {
            words[i] = __ldg(row + index);
            continue;
        }
        const uint16_t *fill = work.warp.fill;
        words[i] = gather_bytes(fill[4 * i % channels], fill[(4 * i + 1) % channels],
                                fill[(4 * i + 2) % channels], fill[(4 * i + 3) % channels], 0);
        if (inside > 0)
            words[i] = blend(words[i], __ldg(row + index), (1U << 8 * inside) - 1);
    }
}

GF_DEVICE uint4 sliding_words(uint32_t first, uint32_t second) {
    return uint4{first, __byte_perm(first, second, 0x4321), __byte_perm(first, second, 0x5432),
                 __byte_perm(first, second, 0x6543)};
}

template <int channels> GF_DEVICE void stage_box(const gf_work &work, box around, uint32_t *staged) {
    constexpr int quads = GF_WARP_BOX / 4;
    bool is_inner = around.left >= 0 && around.top >= 0 && around.left + GF_WARP_BOX + 4 <= work.from.width &&
                    around.top + around.rows <= work.from.height;
    for (int i = thread_index(); i < quads * around.rows; i += GF_BLOCK) {
        int column = 4 * (i % quads), row = i / quads;
        if (!is_needed(work.warp, around, column, row))
            continue;
        uint32_t in[2 * channels];
        if (is_inner) {
            const uint32_t *words =
                (const uint32_t *)(gf_row(work.in, around.top + row) + (around.left + column) * channels);
            GF_UNROLL
            for (int k = 0; k < 2 * channels; k++)
                in[k] = __ldg(words + k);
        } else {
            load_eight<channels>(work, around.left + column, around.top + row, in);
        }
        uint4 *to = (uint4 *)(staged + row * gf_warp_pitch(channels) + column);
        if constexpr (channels == 1) {
            *to = sliding_words(in[0], in[1]);
        } else {
            *to = sliding_words(__byte_perm(__byte_perm(in[0], in[1], 0x52), in[2], 0x7410),
                                __byte_perm(__byte_perm(in[3], in[4], 0x52), in[5], 0x7410));
            to[quads] = uint4{__byte_perm(in[0], in[1], 0x4130), __byte_perm(in[0], in[1], 0x7463),
                              __byte_perm(in[1], in[2], 0x6352), __byte_perm(in[2], in[3], 0x5241)};
        }
    }
}

// In the low bytes.
template <int channels>
GF_DEVICE uint32_t interpolate(const uint32_t *staged, const uint2 *weights, int32_t u, int32_t v) {
    const uint32_t *words = staged + (v >> GF_WARP_BITS) * gf_warp_pitch(channels) + (u >> GF_WARP_BITS);
    uint2 across = weights[gf_warp_phase(u)];
    int down[4], sums[3];
    gf_warp_weights(gf_warp_phase(v), down);
    sums[0] = sums[1] = sums[2] = 1 << (GF_RESAMPLE_BITS - 1);
    GF_UNROLL
    for (int row = 0; row < 4; row++, words += gf_warp_pitch(channels)) {
        sums[2] += down[row] * dot_int16(words[0], across.x, across.y, 0);
        if (channels == 1)
            continue;
        uint32_t near = words[GF_WARP_BOX], far = words[GF_WARP_BOX + 2];
        sums[0] += down[row] * dot_low_pair(far, across.y, dot_low_pair(near, across.x, 0));
        sums[1] += down[row] * dot_high_pair(far, across.y, dot_high_pair(near, across.x, 0));
    }
    auto level = [&](int c) { return (uint32_t)clamp_from_zero(sums[c] >> GF_RESAMPLE_BITS, 255); };
    return channels == 1 ? level(2) : __byte_perm(__byte_perm(level(0), level(1), 0x40), level(2), 0x410);
}

// A warp makes 32 pixels of each of some rows, one to a lane. For RGB, three lanes of four then store a word.
template <int channels> GF_DEVICE void warp_tile(const gf_work &work) {
    constexpr int rows = GF_WARP_TILE_WIDTH * GF_WARP_TILE_ROWS / GF_BLOCK;
    static_assert((int)GF_BLOCK == GF_WARP_PHASES, "a thread for each phase");
    const gf_warp_params &map = work.warp;
    int left = block_x() * GF_WARP_TILE_WIDTH, top = block_top(work, GF_WARP_TILE_ROWS),
        lane = thread_index() % 32;
    box around = box_around(map, left, top);
    int column = thread_index() % GF_WARP_TILE_WIDTH, first = thread_index() / GF_WARP_TILE_WIDTH * rows;
    uint32_t made[rows];
    if (around.left + GF_WARP_BOX <= 0 || around.top + around.rows <= 0 || around.left >= work.from.width ||
        around.top >= work.from.height) {
        GF_UNROLL
        for (int row = 0; row < rows; row++)
            made[row] = gather_bytes(map.fill[0], map.fill[1], map.fill[2], 0, 0);
    } else {
        uint2 *weights = (uint2 *)shared_memory();
        uint32_t *staged = (uint32_t *)(weights + GF_WARP_PHASES);
        int mine[4];
        gf_warp_weights(thread_index(), mine);
        weights[thread_index()] =
            uint2{__byte_perm(mine[0], mine[1], 0x5410), __byte_perm(mine[2], mine[3], 0x5410)};
        stage_box<channels>(work, around, staged);
        __syncthreads();
        int32_t u = around.u + map.across[0] * column + map.down[0] * first,
                v = around.v + map.across[1] * column + map.down[1] * first;
        GF_UNROLL
        for (int row = 0; row < rows; row++, u += map.down[0], v += map.down[1])
            made[row] = interpolate<channels>(staged, weights, u, v);
    }
    auto all = share_with_warp(made);
    int offset = (left + column) * channels + (channels == 1 ? 0 : lane % 4);
    int count = offset < gf_row_bytes(work.to) && (channels == 1 || lane % 4 < 3)
                    ? work.out.span.bottom - top - first
                    : 0;
    uint8_t *out = work.out.data + (size_t)(top + first - work.out.span.top) * work.out.pitch + offset;
    GF_UNROLL
    for (int row = 0; row < rows; row++, out += work.out.pitch) {
        uint32_t word = channels == 1 ? made[row]
                                      : __byte_perm(made[row], all.from((lane + 1) % 32, row),
                                                    0x654210 >> 4 * (lane % 4));
        if (row < count && channels == 1)
            *out = (uint8_t)word;
        else if (row < count)
            *(uint32_t *)out = word;
    }
}

GF_KERNEL(warp8) {
    if (work.from.channels == 1)
        warp_tile<1>(work);
    else
        warp_tile<3>(work);
}

GF_KERNEL(warp_any) {
    lane at = find_lane(work, gf_pixel_bytes(work.to));
    if (at.stores)
        GF_WITH_PIXEL_TYPE(shape, work.from, gf_warp_at(&work, shape, at.index, at.y))
}
