// From a block's coefficients to its samples, with libjpeg-turbo's accurate integer IDCT.
#pragma once
#include "kernels/jpeg/dct.cuh"
#include "kernels/jpeg/scratch.cuh"

// Whole units of one component.
struct plane {
    uint8_t *samples;
    int pitch;
};

GF_DEVICE plane plane_of(const gf_work &work, int component) {
    size_t before = component ? work.decode.jpeg.across * work.decode.jpeg.down + component - 1 : 0;
    return {scratch_at<uint8_t>(work, work.decode.jpeg.planes) + before * work.decode.jpeg.units * 64,
            8 * work.decode.jpeg.units_across * (component ? 1 : work.decode.jpeg.across)};
}

// Unsigned, so that values too wild to be used may wrap.
template <int stride, int shift> GF_DEVICE void invert_line(uint32_t *v) {
    uint32_t turned = 4433 * (v[2 * stride] + v[6 * stride]);
    uint32_t outer = turned + 6270 * v[2 * stride], inner = turned - 15137 * v[6 * stride];
    uint32_t sum = 8192 * (v[0] + v[4 * stride]) + (1 << (shift - 1)),
             gap = 8192 * (v[0] - v[4 * stride]) + (1 << (shift - 1));
    const uint32_t even[4] = {sum + outer, gap + inner, gap - inner, sum - outer},
                   in[4] = {v[stride], v[3 * stride], v[5 * stride], v[7 * stride]};
    uint32_t odd[4];
    dct_odd_part(in, 0U, odd);
    GF_UNROLL
    for (int i = 0; i < 4; i++) {
        v[i * stride] = (int)(even[i] + odd[i]) >> shift;
        v[(7 - i) * stride] = (int)(even[i] - odd[i]) >> shift;
    }
}

// Whether every value is from -limit to limit - 1, for a power of two.
GF_DEVICE bool all_within(const uint32_t *v, uint32_t limit) {
    uint32_t bits = 0;
    GF_UNROLL
    for (int i = 0; i < 64; i++)
        bits |= v[i] + limit;
    return bits < 2 * limit;
}

// libjpeg-turbo's SIMD code adds pairs in 16 bits and its C code wraps results at 10. Within the limits
// checked here they agree with each other, and with this.
GF_DEVICE bool invert_block(const int16_t *coefficients, int dc_start, const uint16_t *quantisers,
                            uint32_t *v) {
    constexpr int zigzag[64] = GF_ZIGZAG;
    GF_UNROLL
    for (int k = 0; k < 64; k += 8) {
        uint4 chunk = *(const uint4 *)(coefficients + k);
        const uint32_t words[4] = {chunk.x, chunk.y, chunk.z, chunk.w};
        GF_UNROLL
        for (int i = 0; i < 8; i++)
            v[zigzag[k + i]] = (int16_t)((words[i / 2] >> 16 * (i % 2)) - (k + i ? 0 : dc_start)) *
                               (uint32_t)__ldg(quantisers + zigzag[k + i]);
    }
    bool tame = all_within(v, 1 << 14);
    GF_UNROLL
    for (int i = 0; i < 8; i++)
        invert_line<8, 11>(v + i);
    tame &= all_within(v, 1 << 14);
    GF_UNROLL
    for (int i = 0; i < 8; i++)
        invert_line<1, 18>(v + 8 * i);
    return tame && all_within(v, 512);
}

GF_DEVICE uint32_t clamped(int value) {
    return clamp_from_zero(value, 255);
}

GF_DEVICE uint32_t four_samples(const uint32_t *v) {
    return gather_bytes(clamped((int)v[0] + 128), clamped((int)v[1] + 128), clamped((int)v[2] + 128),
                        clamped((int)v[3] + 128), 0);
}

struct block_place {
    bool exists;
    int component, x, y;
};

// A thread for each block, in the planes' order, so that a warp writes along rows.
GF_DEVICE block_place find_block(const gf_work &work) {
    const gf_jpeg_decode_params &jpeg = work.decode.jpeg;
    int index = block_x() * GF_BLOCK + thread_index(), lumas = jpeg.across * jpeg.down;
    int component = GF_MAX(index / jpeg.units - lumas + 1, 0),
        across = jpeg.units_across * (component ? 1 : jpeg.across);
    index = component ? index % jpeg.units : index;
    return {component < work.to.channels, component, index % across, index / across};
}

// Gray goes straight to the frame.
GF_DEVICE void invert_and_store(const gf_work &work, block_place at, const int16_t *coefficients,
                                int dc_start) {
    uint32_t v[64];
    if (!invert_block(coefficients, dc_start, (*scratch_at<gf_quantisers>(work, 0))[at.component], v))
        leave_to_the_cpu(work);
    plane to =
        work.to.channels == 1 ? plane{work.out.data, (int)work.out.pitch} : plane_of(work, at.component);
    GF_UNROLL
    for (int row = 0; row < 8; row++)
        if (8 * at.y + row < work.to.height)
            ((uint2 *)(to.samples + (size_t)(8 * at.y + row) * to.pitch))[at.x] =
                uint2{four_samples(v + 8 * row), four_samples(v + 8 * row + 4)};
}
