// Separable filters at wide precision on the tensor cores, for alpha and for 16 bits.
//
// Each channel is filtered apart. Its samples are two byte planes, or four at 16 bits with alpha. The weights
// are four, and so are the results of the pass down. A tile is 16 rows of groups of 16 pixels, and starts
// `radius` pixels left of its outputs, or one more to make its first column even:
//
//   down     | g0 | g1 | g2 | g3 | g4 | g5 | g6 | g7 |     a warp to a group, into shared memory as
//              \____\                                      [group][channel][plane][thread], 8 bytes each
//   across     | g0 | g1 | g2 | g3 | g4 | g5 | g6 |        each step takes two groups, or the last one
//
// The weights are doubled, which puts the first rounding on a byte's edge.
#include "kernels/filters/alpha.cuh"
#include "kernels/filters/bands.cuh"
#include "kernels/filters/sharpen.cuh"

enum {
    WEIGHT_BYTES = GF_PLANE_WEIGHT_BYTES,
    PLANES = 4,
    CHANNEL_SLOTS = 32 * PLANES,
    PLACES = PLANES + WEIGHT_BYTES - 1, // place values: 1, 256 and so on
    RESULT_BIT = 31,
};

template <int channels, int depth> constexpr bool has_32_bits = depth == 16 && channels % 2 == 0;

// `sum(p)` has the products of place value 256^p. Dropping low bits early changes no floor.
template <typename Sum> GF_DEVICE uint32_t join_places(Sum sum, bool rounds) {
    const int shift = RESULT_BIT - 3 * 8;
    uint32_t low = (((((sum(0) >> 8) + sum(1)) >> 8) + sum(2)) >> 8) + sum(3) + (rounds << (shift - 1));
    return (low >> shift) + ((sum(4) + 256 * (sum(5) + 256 * sum(6))) << (8 - shift));
}

struct wide_band {
    uint4 bytes[WEIGHT_BYTES];
};

GF_DEVICE wide_band load_wide_band(const gf_work &work, bool across, int step) {
    int radius = gf_blur_radius(&work), apart = gf_band_words_down(gf_steps_down(radius)) / 4;
    const uint4 *mine = band_down(work, radius) + across * WEIGHT_BYTES * apart + my_place_down() + 32 * step;
    return {{__ldg(mine), __ldg(mine + apart), __ldg(mine + 2 * apart), __ldg(mine + 3 * apart)}};
}

// As it is stored, in one word or two.
template <int channels, int depth> GF_DEVICE uint2 load_pixel(const uint8_t *pixel) {
    const uint16_t *halves = (const uint16_t *)pixel;
    if (channels == 3)
        return uint2{__ldg(halves) | (uint32_t)__ldg(halves + 1) << 16, __ldg(halves + 2)};
    if (channels * depth == 64)
        return __ldg((const uint2 *)pixel);
    return uint2{channels * depth == 32 ? __ldg((const uint32_t *)pixel) : __ldg(halves), 0};
}

template <int channels, int depth>
GF_DEVICE void load_column(const gf_work &work, int top, int x, uint2 (&pixels)[ROWS_EACH]) {
    int offset = x * (channels * depth / 8);
    if (has_inner_rows(work, top) && x != GF_OUTSIDE) {
        each_inner_row(work, top, offset,
                       [&](int i, const uint8_t *pixel) { pixels[i] = load_pixel<channels, depth>(pixel); });
        return;
    }
    GF_NO_UNROLL
    for (int i = 0; i < ROWS_EACH; i++) {
        GF_UNROLL
        for (int k = 1; k < ROWS_EACH; k++)
            pixels[k - 1] = pixels[k];
        const uint8_t *row = x == GF_OUTSIDE ? nullptr : gf_input_row(&work, top + row_below_top(i));
        pixels[ROWS_EACH - 1] = row ? load_pixel<channels, depth>(row + offset) : uint2{0, 0};
    }
}

// Two pixels from an even column on, in half as many loads. Loads limit the speed of the pass down.
template <int channels, int depth> GF_DEVICE void load_pair(const uint8_t *pair, uint2 &even, uint2 &odd) {
    const uint32_t *words = (const uint32_t *)pair;
    if (channels == 3) {
        even = uint2{__ldg(words), __ldg(words + 1)};
        odd = uint2{__funnelshift_r(even.y, __ldg(words + 2), 16), __ldg(words + 2) >> 16};
    } else if (channels * depth == 32) {
        uint2 both = __ldg((const uint2 *)pair);
        even.x = both.x, odd.x = both.y;
    } else
        even.x = __ldg(words), odd.x = even.x >> 16;
}

template <int channels, int depth>
GF_DEVICE void load_columns(const gf_work &work, int top, int x, uint2 (&pixels)[2][ROWS_EACH]) {
    if (has_inner_rows(work, top) && x >= 0 && x + 1 < work.from.width) {
        each_inner_row(work, top, x * (channels * depth / 8), [&](int i, const uint8_t *pair) {
            load_pair<channels, depth>(pair, pixels[0][i], pixels[1][i]);
        });
        return;
    }
    GF_UNROLL
    for (int k = 0; k < 2; k++)
        load_column<channels, depth>(work, top, gf_border_index(x + k, work.from.width, work.border),
                                     pixels[k]);
}

// Quad q takes columns x and x + 1, and so has a strand for each channel of each. To spare registers, only
// the sums of place values 1 and 2^16 last from step to step, and the others are folded into them.
template <int channels, int depth>
GF_DEVICE void filter_columns(const gf_work &work, int top, int x, uint32_t (&results)[2 * channels][4]) {
    constexpr int strands = 2 * channels;
    int radius = gf_blur_radius(&work), low[strands][4], high[strands][4] = {};
    GF_UNROLL
    for (int i = 0; i < 4 * strands; i++)
        low[i / 4][i % 4] = 1 << 15;
    GF_NO_UNROLL
    for (int step = 0; step < gf_steps_down(radius); step++) {
        uint2 pixels[2][ROWS_EACH] = {};
        load_columns<channels, depth>(work, top - radius + 32 * step + 4 * quad_member(), x, pixels);
        wide_band band = load_wide_band(work, false, step);
        GF_UNROLL
        for (int strand = 0; strand < strands; strand++) {
            const int c = strand % channels;
            const uint2 *column = pixels[strand / channels];
            uint32_t pairs[ROWS_EACH];
            GF_UNROLL
            for (int i = 0; i < ROWS_EACH; i++)
                pairs[i] = depth == 8 ? premultiplied<channels>(column[i].x, c / 2, 255)
                           : c < 2    ? column[i].x
                                      : column[i].y;
            int at_8[4] = {}, at_24[4] = {}, at_32[4] = {}; // bits
            int(*const by_place[])[4] = {&low[strand], &at_8, &high[strand], &at_24, &at_32};
            GF_UNROLL
            for (int i = 0; i < 2 * WEIGHT_BYTES; i++) {
                int plane = i / WEIGHT_BYTES, byte = i % WEIGHT_BYTES, index = c % 2 * 2 + plane;
                multiply_add<false>(*by_place[plane + byte], band.bytes[byte],
                                    uint2{transposed(pairs, index), transposed(pairs + 4, index)});
            }
            GF_UNROLL
            for (int i = 0; i < 4; i++) {
                low[strand][i] = (int)(low[strand][i] + 256U * at_8[i]);
                high[strand][i] += 256 * (at_24[i] + 256 * at_32[i]);
            }
        }
    }
    GF_UNROLL
    for (int i = 0; i < 4 * strands; i++)
        results[i / 4][i % 4] = high[i / 4][i % 4] + ((uint32_t)low[i / 4][i % 4] >> 16);
}

// Quad q takes one channel of column x, whose samples have 32 bits.
template <int channels>
GF_DEVICE void filter_wide_columns(const gf_work &work, int top, int x, int c, uint32_t (&results)[4]) {
    int radius = gf_blur_radius(&work), sums[PLACES][4] = {};
    const uint32_t bytes_of_channel = (2 * c + 1) << 4 | 2 * c;
    x = gf_border_index(x, work.from.width, work.border);
    GF_NO_UNROLL
    for (int step = 0; step < gf_steps_down(radius); step++) {
        uint2 pixels[ROWS_EACH] = {};
        load_column<channels, 16>(work, top - radius + 32 * step + 4 * quad_member(), x, pixels);
        wide_band band = load_wide_band(work, false, step);
        uint32_t samples[ROWS_EACH];
        GF_UNROLL
        for (int i = 0; i < ROWS_EACH; i++) {
            uint32_t colour = __byte_perm(pixels[i].x, pixels[i].y, bytes_of_channel) & 0xFFFF;
            samples[i] =
                (c == channels - 1 ? 0xFFFF : colour) * ((channels == 4 ? pixels[i].y : pixels[i].x) >> 16);
        }
        GF_UNROLL
        for (int i = 0; i < PLANES * WEIGHT_BYTES; i++) {
            int plane = i / WEIGHT_BYTES, byte = i % WEIGHT_BYTES;
            multiply_add<false>(sums[plane + byte], band.bytes[byte],
                                uint2{transposed(samples, plane), transposed(samples + 4, plane)});
        }
    }
    GF_UNROLL
    for (int i = 0; i < 4; i++)
        results[i] = join_places([&](int place) { return (uint32_t)sums[place][i]; }, true);
}

GF_DEVICE void store_planes(const uint32_t (&even)[4], const uint32_t (&odd)[4], uint2 *out) {
    const uint32_t upper[4] = {even[0], odd[0], even[1], odd[1]},
                   lower[4] = {even[2], odd[2], even[3], odd[3]};
    GF_UNROLL
    for (int plane = 0; plane < PLANES; plane++)
        out[32 * plane] = uint2{transposed(upper, plane), transposed(lower, plane)};
}

// A quad takes an even column and an odd one, which leaves a thread with four in a row.
template <int channels, int depth>
GF_DEVICE void filter_group_down(const gf_work &work, int top, int left, uint2 *out) {
    const int x = left + 2 * quad_index();
    if constexpr (has_32_bits<channels, depth>) {
        GF_NO_UNROLL
        for (int c = 0; c < channels; c++) {
            uint32_t even[4], odd[4];
            filter_wide_columns<channels>(work, top, x, c, even);
            filter_wide_columns<channels>(work, top, x + 1, c, odd);
            store_planes(even, odd, out + c * CHANNEL_SLOTS);
        }
    } else {
        uint32_t strands[2 * channels][4];
        filter_columns<channels, depth>(work, top, x, strands);
        GF_UNROLL
        for (int c = 0; c < channels; c++)
            store_planes(strands[c], strands[channels + c], out + c * CHANNEL_SLOTS);
    }
}

// One channel of 16 pixels, as two products of 8. `next` leads from a group to the one after it. Only with
// alpha are the results rounded before they are divided.
GF_DEVICE void filter_across(const gf_work &work, const uint2 *planes, int next, bool rounds,
                             uint32_t (&results)[2][4]) {
    int sums[2][PLACES][4] = {}, groups = 1 + gf_plane_halo_groups(gf_blur_radius(&work));
    auto take_step = [&](int step, auto add_products) {
        wide_band band = load_wide_band(work, true, step);
        GF_UNROLL
        for (int i = 0; i < PLANES * WEIGHT_BYTES; i++) {
            int plane = i / WEIGHT_BYTES, byte = i % WEIGHT_BYTES;
            const uint2 *samples = planes + 2 * step * next + 32 * plane;
            uint4 weights = band.bytes[byte];
            add_products(sums[0][plane + byte], samples, uint2{weights.x, weights.y});
            add_products(sums[1][plane + byte], samples, uint2{weights.z, weights.w});
        }
    };
    each_step(groups / 2, [&](int step) {
        take_step(step, [&](int(&sum)[4], const uint2 *samples, uint2 weights) {
            multiply_add<false>(sum, uint4{samples->x, samples->y, samples[next].x, samples[next].y},
                                weights);
        });
    });
    if (groups % 2)
        take_step(groups / 2, [](int(&sum)[4], const uint2 *samples, uint2 weights) {
            multiply_add_half(sum, *samples, weights.x);
        });
    GF_UNROLL
    for (int i = 0; i < 8; i++)
        results[i / 4][i % 4] =
            join_places([&](int place) { return (uint32_t)sums[i / 4][place][i % 4]; }, rounds);
}

// Pixels are in one word or two, and `offset` is in bytes.
template <int pixel_bytes>
GF_DEVICE void store_two_pixels(const gf_work &work, int y, int offset, uint2 a, uint2 b) {
    uint32_t *out = (uint32_t *)(gf_row(work.out, y) + offset);
    if (pixel_bytes == 2)
        *out = a.x | b.x << 16;
    if (pixel_bytes == 4)
        *(uint2 *)out = uint2{a.x, b.x};
    if (pixel_bytes == 8)
        *(uint4 *)out = uint4{a.x, a.y, b.x, b.y};
    if (pixel_bytes == 6) {
        out[0] = a.x;
        out[1] = a.y | b.x << 16;
        if (offset + pixel_bytes < gf_row_bytes(work.to))
            out[2] = b.x >> 16 | b.y << 16;
    }
}

// Moves a pixel's channels up, and puts the sample's low bits below them.
template <int depth> GF_DEVICE uint2 push_sample(uint2 pixel, uint32_t sample) {
    return depth == 8 ? uint2{__byte_perm(sample, pixel.x, 0x6540), 0}
                      : uint2{pixel.x << 16 | sample, __funnelshift_l(pixel.x, pixel.y, 16)};
}

// A colour, from its weighted sum and alpha's.
template <int depth> GF_DEVICE uint32_t unweighted(uint32_t sum, uint32_t alpha) {
    alpha = GF_MAX(alpha, 1U);
    return depth == 8 ? divide_to_byte(255 * sum, (float)(int)sum, byte_divider_for(alpha, 255))
                      : gf_rounded_quotient((uint64_t)sum * 0xFFFF, alpha);
}

// From the last channel to the first, so that alpha is known. Pixel i of product j is in row q + 8 (i / 2),
// at 8 j + 2 m + i % 2.
template <int channels, int depth>
GF_DEVICE void make_pixels(const gf_work &work, const uint2 *planes, uint2 (&pixels)[2][4]) {
    constexpr bool has_alpha = channels % 2 == 0;
    constexpr int next = channels * CHANNEL_SLOTS;
    const int radius = gf_blur_radius(&work);
    auto plain = [&](uint32_t sum) {
        const gf_plane_mean *mean =
            (const gf_plane_mean *)(band_down(work, radius) + 2 * gf_band_words_down(gf_steps_down(radius)));
        gf_divider divider = {__ldg(&mean->divider.multiplier), __ldg(&mean->divider.shift)};
        return has_32_bits<channels, depth> ? (sum + 0x7FFF) / 0xFFFF
                                            : gf_divide(sum + __ldg(&mean->half), divider);
    };
    uint32_t last[2][4], sums[2][4];
    filter_across(work, planes + (channels - 1) * CHANNEL_SLOTS, next, has_alpha, last);
    GF_UNROLL
    for (int i = 0; i < 8; i++)
        pixels[i / 4][i % 4] = uint2{plain(last[i / 4][i % 4]), 0};
    GF_NO_UNROLL
    for (int c = channels - 2; c >= 0; c--) {
        filter_across(work, planes + c * CHANNEL_SLOTS, next, has_alpha, sums);
        GF_UNROLL
        for (int i = 0; i < 8; i++) {
            uint32_t sum = sums[i / 4][i % 4];
            uint2 &pixel = pixels[i / 4][i % 4];
            pixel = push_sample<depth>(pixel,
                                       has_alpha ? unweighted<depth>(sum, last[i / 4][i % 4]) : plain(sum));
        }
    }
}

GF_DEVICE uint32_t sharpened_rgba(const gf_work &work, uint32_t original, uint32_t smooth) {
    return blend(sharpened_word(work, original, smooth), original, alpha_mask(gf_shape{1, 1, 4, 8}));
}

template <int channels, int depth>
GF_DEVICE void filter_group_across(const gf_work &work, int top, int left, const uint2 *planes) {
    constexpr int pixel_bytes = channels * depth / 8;
    uint2 pixels[2][4];
    make_pixels<channels, depth>(work, planes, pixels);
    GF_UNROLL
    for (int i = 0; i < 8; i += 2) {
        uint2 a = pixels[i / 4][i % 4], b = pixels[i / 4][i % 4 + 1];
        int y = top + quad_index() + i % 4 * 4, offset = (left + i / 4 * 8 + 2 * quad_member()) * pixel_bytes;
        if (y >= work.out.span.bottom || offset >= gf_row_bytes(work.to))
            continue;
        if (channels == 4 && depth == 8 && work.separable.sharpens) {
            uint2 originals = load_input_bytes(work, y, offset);
            a.x = sharpened_rgba(work, originals.x, a.x);
            b.x = sharpened_rgba(work, originals.y, b.x);
        }
        store_two_pixels<pixel_bytes>(work, y, offset, a, b);
    }
}

template <int channels, int depth> GF_DEVICE void filter_planes(const gf_work &work) {
    int radius = gf_blur_radius(&work), width = gf_plane_tile_width(&work);
    int left = block_x() * width, top = block_top(work, 16);
    if (top >= work.out.span.bottom)
        return;
    int groups = GF_CEIL_DIV(GF_MIN(work.to.width - left, width), 16);
    uint2 *planes = (uint2 *)shared_memory() + thread_index() % 32;
    GF_NO_UNROLL
    for (int group = warp_index(); group < groups + gf_plane_halo_groups(radius); group += WARPS)
        filter_group_down<channels, depth>(work, top, left - gf_plane_left_halo(radius) + 16 * group,
                                           planes + group * channels * CHANNEL_SLOTS);
    __syncthreads();
    GF_NO_UNROLL
    for (int group = warp_index(); group < groups; group += WARPS)
        filter_group_across<channels, depth>(work, top, left + 16 * group,
                                             planes + group * channels * CHANNEL_SLOTS);
}

GF_TENSOR_KERNEL(blur_planes8, 2,
                 (work.from.channels == 4 ? filter_planes<4, 8>(work) : filter_planes<2, 8>(work)))
GF_TENSOR_KERNEL(blur_planes16, 2,
                 (work.from.channels == 3 ? filter_planes<3, 16>(work) : filter_planes<1, 16>(work)))
GF_TENSOR_KERNEL(blur_gray_alpha16, 2, (filter_planes<2, 16>(work)))
GF_TENSOR_KERNEL(blur_rgba16, 2, (filter_planes<4, 16>(work)))
