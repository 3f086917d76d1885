// From coefficients to pixels, with libjpeg-turbo's smooth upsampling and colour weights.
#include "kernels/jpeg/blocks.cuh"

GF_KERNEL(jpeg_invert) {
    const gf_jpeg_decode_params &jpeg = work.decode.jpeg;
    const block_place at = find_block(work);
    if (!at.exists)
        return;
    int across = at.component ? 1 : jpeg.across, down = at.component ? 1 : jpeg.down;
    int unit_blocks = blocks_in_unit(work), last_member = jpeg.across * jpeg.down - 1 + at.component;
    int unit = at.y / down * jpeg.units_across + at.x / across,
        first_unit = unit - unit % jpeg.interval_units;
    int member = at.component ? last_member : at.y % down * across + at.x % across;
    invert_and_store(work, at, coefficients_of(work, unit * unit_blocks + member),
                     first_unit ? *coefficients_of(work, (first_unit - 1) * unit_blocks + last_member) : 0);
}

// Chroma for the eight pixels from `left` of row `y`, less 128: three parts of the nearest sample to one of
// the next, along each axis that is halved, with libjpeg's alternating bias.
template <int across, int down>
GF_DEVICE void upsample(const gf_work &work, plane from, int left, int y, int *chroma) {
    int last_x = (work.to.width - 1) / across, last_y = (work.to.height - 1) / down, columns[8];
    const uint8_t *near = from.samples + (size_t)(y / down) * from.pitch;
    const uint8_t *far = from.samples + (size_t)GF_CLAMP(y / down + (y % 2 ? 1 : -1), 0, last_y) * from.pitch;
    GF_UNROLL
    for (int i = 0; i < (across == 2 ? 6 : 8); i++) {
        int x = GF_CLAMP(left / across + i - (across - 1), 0, last_x);
        columns[i] = down == 2 ? 3 * near[x] + far[x] : near[x];
    }
    GF_UNROLL
    for (int i = 0; i < 8; i++) {
        int mixed = across == 2 ? 3 * columns[i / 2 + 1] + columns[i / 2 + i % 2 * 2] : columns[i];
        chroma[i] = (across * down == 4   ? (mixed + 8 - i % 2) >> 4
                     : across * down == 2 ? (mixed + 1 + (across == 2 ? i : y) % 2) >> 2
                                          : mixed) -
                    128;
    }
}

template <int across, int down> GF_DEVICE void colour_eight(const gf_work &work, lane at) {
    int blue[8], red[8];
    upsample<across, down>(work, plane_of(work, 1), 8 * at.index, at.y, blue);
    upsample<across, down>(work, plane_of(work, 2), 8 * at.index, at.y, red);
    plane luma = plane_of(work, 0);
    uint2 lumas = ((const uint2 *)(luma.samples + (size_t)at.y * luma.pitch))[at.index];
    uint32_t v[24];
    GF_UNROLL
    for (int i = 0; i < 8; i++) {
        int y = (int)(byte_of(i < 4 ? lumas.x : lumas.y, i % 4) << 16) + 32768;
        v[3 * i] = clamped((y + 91881 * red[i]) >> 16);
        v[3 * i + 1] = clamped((y - 22554 * blue[i] - 46802 * red[i]) >> 16);
        v[3 * i + 2] = clamped((y + 116130 * blue[i]) >> 16);
    }
    GF_UNROLL
    for (int i = 0; i < 24; i += 8)
        if (24 * at.index + i < gf_row_bytes(work.to))
            *(uint2 *)(gf_row(work.out, at.y) + 24 * at.index + i) =
                uint2{gather_bytes(v[i], v[i + 1], v[i + 2], v[i + 3], 0),
                      gather_bytes(v[i + 4], v[i + 5], v[i + 6], v[i + 7], 0)};
}

GF_KERNEL(jpeg_colour) {
    lane at = find_lane(work, 24);
    if (at.stores && work.decode.jpeg.across == 2)
        work.decode.jpeg.down == 2 ? colour_eight<2, 2>(work, at) : colour_eight<2, 1>(work, at);
    else if (at.stores)
        work.decode.jpeg.down == 2 ? colour_eight<1, 2>(work, at) : colour_eight<1, 1>(work, at);
}
