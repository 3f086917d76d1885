// Resampling along one axis, mostly to shrink, as a matrix product on the tensor cores. A warp makes 8
// outputs of 16 lines: rows when going across, and columns when going down.
//
//                      32 inputs a step                    8 outputs
//             +------+------+------+------+              +-----------+
//   16 lines  | m=0  | m=1  | m=2  | m=3  |    times     |  weights, |  32
//             +------+------+------+------+              |  or zero  |
//              8 pixels for each of a quad               +-----------+
//
// Each byte of a pixel is a plane with a product of its own, and so is each of a weight's three. A colour
// that is weighted by alpha has twice the planes.
#include "kernels/filters/alpha.cuh"
#include "kernels/filters/tensor_cores.cuh"

enum { WEIGHT_BYTES = 3, PIXELS_EACH = 8, HALF = 1 << (GF_RESAMPLE_BITS - 1) };

enum : bool { OPAQUE = false, WEIGHTED = true, ACROSS = false, DOWN = true };

template <int channels_, int depth_, bool weighted_, bool vertical_> struct form {
    static constexpr int channels = channels_, depth = depth_, pixel_bytes = channels * depth / 8;
    static constexpr bool weighted = weighted_, vertical = vertical_;
    static constexpr int lines = !vertical && !weighted && depth == 8 ? GF_SHRINK_ROWS : 16; // for a warp
    static constexpr int words = PIXELS_EACH * pixel_bytes / 4, sample_planes = depth / 8,
                         colour_planes = sample_planes << weighted, places = WEIGHT_BYTES + colour_planes - 1;
};

struct weight_planes {
    uint2 bytes[WEIGHT_BYTES];
    int total;
};

// Eight weights from `tap` on, which may lie outside the window.
GF_DEVICE weight_planes load_weights(const gf_work &work, int output, int tap) {
    const uint4 *groups = (const uint4 *)gf_resample_weights(&work, output);
    uint32_t words[12];
    GF_UNROLL
    for (int i = 0; i < 3; i++) {
        int group = (tap >> 2) + i;
        uint4 four =
            (uint32_t)group < (uint32_t)work.resample.pitch / 4 ? __ldg(groups + group) : uint4{0, 0, 0, 0};
        words[4 * i] = four.x, words[4 * i + 1] = four.y, words[4 * i + 2] = four.z,
                  words[4 * i + 3] = four.w;
    }
    weight_planes planes = {};
    GF_UNROLL
    for (int byte = WEIGHT_BYTES - 1; byte >= 0; byte--) {
        uint32_t middle = transposed(words + 4, byte), shift = 8 * (uint32_t)tap;
        uint2 eight = {__funnelshift_r(transposed(words, byte), middle, shift),
                       __funnelshift_r(middle, transposed(words + 8, byte), shift)};
        const uint32_t ones = 0x01010101;
        planes.bytes[byte] = eight;
        planes.total = byte == WEIGHT_BYTES - 1
                           ? dot_int8(ones, eight.x, dot_int8(ones, eight.y, 0))
                           : (int)dot_uint8(ones, eight.x, dot_uint8(ones, eight.y, 256U * planes.total));
    }
    return planes;
}

// Eight pixels from `first` on, of this quad's two lines. What lies outside is clamped, and meets zero
// weights.
template <typename Form>
GF_DEVICE void load_lines(const gf_work &work, int line, int first, uint32_t (&words)[2][Form::words]) {
    int row_bytes = gf_row_bytes(work.from);
    if constexpr (Form::vertical) {
        constexpr int two_pixels = 2 * Form::pixel_bytes;
        const uint8_t *top =
            work.in.data + GF_MIN((line / 2 + quad_index()) * two_pixels, (row_bytes - 1) & -two_pixels);
        GF_UNROLL
        for (int i = 0; i < PIXELS_EACH; i++) {
            uint32_t row = GF_MIN(first - work.in.span.top + i, gf_rows(work.in.span) - 1);
            const uint8_t *from = top + (size_t)row * (uint32_t)work.in.pitch;
            if constexpr (two_pixels == 8) {
                uint2 both = __ldg((const uint2 *)from);
                words[0][i] = both.x, words[1][i] = both.y;
            } else {
                uint4 both = __ldg((const uint4 *)from);
                words[0][2 * i] = both.x, words[0][2 * i + 1] = both.y;
                words[1][2 * i] = both.z, words[1][2 * i + 1] = both.w;
            }
        }
    } else {
        constexpr int piece = Form::pixel_bytes % 2 ? 8 : 16;
        GF_UNROLL
        for (int half = 0; half < 2; half++) {
            const uint8_t *row =
                gf_row(work.in, GF_MIN(line + quad_index() + 8 * half, work.out.span.bottom - 1));
            GF_UNROLL
            for (int i = 0; i < Form::words; i += piece / 4) {
                const uint8_t *from =
                    row + GF_MIN(first * Form::pixel_bytes + 4 * i, (row_bytes - 1) & -piece);
                uint32_t *to = words[half] + i;
                if constexpr (piece == 8) {
                    uint2 two = __ldg((const uint2 *)from);
                    to[0] = two.x, to[1] = two.y;
                } else {
                    uint4 four = __ldg((const uint4 *)from);
                    to[0] = four.x, to[1] = four.y, to[2] = four.z, to[3] = four.w;
                }
            }
        }
    }
}

// Bytes first, first + stride and so on, with a permute for each word after the first.
GF_DEVICE uint32_t strided_bytes(const uint32_t *words, int first, int stride) {
    uint32_t gathered = words[first / 4];
    GF_UNROLL
    for (int word = first / 4 + 1; word <= (first + 3 * stride) / 4; word++) {
        uint32_t selector = 0;
        GF_UNROLL
        for (int i = 0, at = first; i < 4; i++, at += stride)
            selector |= (at / 4 == word ? 4 + at % 4 : word == first / 4 + 1 ? at % 4 : i) << 4 * i;
        gathered = __byte_perm(gathered, words[word], selector);
    }
    return gathered;
}

// Byte `byte` of channel c, for four pixels.
template <typename Form> GF_DEVICE uint32_t plane_of(const uint32_t *pixels, int c, int byte) {
    if constexpr (Form::weighted && Form::depth == 16) {
        uint32_t products[4];
        GF_UNROLL
        for (int i = 0; i < 4; i++)
            products[i] =
                (pixels[2 * i + 1] >> 16) * (c < 3 ? pixels[2 * i + c / 2] >> c % 2 * 16 & 0xFFFF : 1);
        return transposed(products, byte);
    } else if constexpr (Form::weighted) {
        const uint32_t pairs[4] = {
            premultiplied<4>(pixels[0], c / 2, 1), premultiplied<4>(pixels[1], c / 2, 1),
            premultiplied<4>(pixels[2], c / 2, 1), premultiplied<4>(pixels[3], c / 2, 1)};
        return transposed(pairs, c % 2 * 2 + byte);
    } else {
        int index = c * Form::depth / 8 + byte;
        return Form::pixel_bytes == 4 ? transposed(pixels, index)
                                      : strided_bytes(pixels, index, Form::pixel_bytes);
    }
}

template <typename Form>
GF_DEVICE void add_products(int (&sums)[Form::channels][Form::places][4],
                            const uint32_t (&words)[2][Form::words], const weight_planes &weights) {
    GF_UNROLL
    for (int c = 0; c < Form::channels; c++) {
        GF_UNROLL
        for (int byte = 0; byte < (c < 3 ? Form::colour_planes : Form::sample_planes); byte++) {
            auto plane = [&](int line, int half) {
                return plane_of<Form>(words[line] + half * Form::words / 2, c, byte);
            };
            uint4 samples = {plane(0, 0), plane(1, 0), plane(0, 1), plane(1, 1)};
            multiply_add<false>(sums[c][byte], samples, weights.bytes[0]);
            multiply_add<false>(sums[c][byte + 1], samples, weights.bytes[1]);
            multiply_add<true>(sums[c][byte + 2], samples, weights.bytes[2]);
        }
    }
}

// The samples of sum i, for 16 bits with alpha.
template <typename Form>
GF_DEVICE void finish_wide_pixel(const int (&sums)[Form::channels][Form::places][4], int i, int total,
                                 uint32_t *samples) {
    int64_t whole[Form::channels] = {};
    GF_UNROLL
    for (int k = 0; k < Form::channels * Form::places; k++)
        whole[k / Form::places] +=
            sums[k / Form::places][k % Form::places][i] * ((int64_t)1 << k % Form::places * 8);
    uint16_t pixel[Form::channels];
    gf_store_resampled(gf_shape{1, 1, Form::channels, 16}, true, whole, total, (uint8_t *)pixel);
    GF_UNROLL
    for (int c = 0; c < Form::channels; c++)
        samples[c] = pixel[c];
}

// The same for the other types, without 64-bit numbers: a sum is known modulo 2^32, and over 2^16.
template <typename Form>
GF_DEVICE void finish_pixel(const int (&sums)[Form::channels][Form::places][4], int i, int total,
                            uint32_t *samples) {
    auto fourth_place = [&](int c) {
        return Form::places > WEIGHT_BYTES ? 256U * sums[c][Form::places - 1][i] : 0;
    };
    auto wrapped = [&](int c) {
        return sums[c][0][i] + 256U * (sums[c][1][i] + 256U * (sums[c][2][i] + fourth_place(c)));
    };
    auto over_2_to_16 = [&](int c) {
        return (int)(((((sums[c][0][i] >> 8) + sums[c][1][i]) >> 8) + sums[c][2][i]) + fourth_place(c));
    };
    int alpha = (int)wrapped(Form::channels - 1);
    byte_divider by = byte_divider_for(alpha == 255 * total ? 255 << GF_RESAMPLE_BITS : GF_MAX(alpha, 1), 1);
    GF_UNROLL
    for (int c = 0; c < Form::channels; c++) {
        if (Form::depth == 16) {
            samples[c] = clamp_from_zero((over_2_to_16(c) + (HALF >> 16)) >> (GF_RESAMPLE_BITS - 16), 65535);
        } else if (Form::weighted && c < 3) {
            float rough = fmaf((float)over_2_to_16(c), 65536, (float)(int)(wrapped(c) & 0xFFFF));
            samples[c] = rough <= 0 || alpha <= 0    ? 0
                         : rough * by.inverse >= 255 ? 255
                                                     : divide_to_byte(wrapped(c), rough, by) & 255;
        } else {
            samples[c] = clamp_from_zero((int)(wrapped(c) + HALF) >> GF_RESAMPLE_BITS, 255);
        }
    }
}

// A quad's pairs of RGB pixels, as eight bytes from each of three threads. The L2 cache takes as long over a
// part of a sector as over all of it.
GF_DEVICE void store_rgb_pairs(const gf_work &work, int y, int x, const uint32_t *samples) {
    const uint32_t six_bytes[2] = {gather_bytes(samples[0], samples[1], samples[2], samples[3], 0),
                                   samples[4] | samples[5] << 8};
    const warp_words<2> all = share_with_warp(six_bytes);
    int member = quad_member(), next = (thread_index() + 1) % 32, offset = 3 * x + 2 * member;
    uint64_t mine = (uint64_t)six_bytes[1] << 32 | six_bytes[0], theirs = all.from(next, 0);
    theirs |= (uint64_t)all.from(next, 1) << 32;
    if (member < 3 && y < work.out.span.bottom && offset < gf_row_bytes(work.to))
        *(uint64_t *)(gf_row(work.out, y) + offset) = mine >> 16 * member | theirs << (48 - 16 * member);
}

// Two pixels side by side.
template <typename Form>
GF_DEVICE void store_pair(const gf_work &work, int y, int x, const uint32_t *samples) {
    constexpr int bytes = 2 * Form::pixel_bytes, piece = bytes % 4 ? 2 : bytes % 8 ? 4 : 8;
    int offset = x * Form::pixel_bytes, room = y < work.out.span.bottom ? gf_row_bytes(work.to) - offset : 0;
    auto half = [&](int i) {
        return Form::depth == 16 ? samples[i] : samples[2 * i] | samples[2 * i + 1] << 8;
    };
    auto word = [&](int i) { return half(i) | half(i + 1) << 16; };
    GF_UNROLL
    for (int at = 0; at < bytes; at += piece) {
        if (at >= room)
            break;
        uint8_t *out = gf_row(work.out, y) + offset + at;
        if constexpr (piece == 2)
            *(uint16_t *)out = (uint16_t)half(at / 2);
        else if constexpr (piece == 4)
            *(uint32_t *)out = word(at / 2);
        else
            *(uint2 *)out = uint2{word(at / 2), word(at / 2 + 2)};
    }
}

// The inputs of a warp's eight outputs, and the first of this quad's.
struct window {
    int start, steps, mine, my_first;
};

template <typename Form>
GF_DEVICE void resample_lines(const gf_work &work, int line, int output, window taps) {
    constexpr bool vertical = Form::vertical;
    int sums[Form::channels][Form::places][4] = {};
    uint32_t total[1] = {};
    each_step(taps.steps, [&](int step) {
        int first = taps.start + 32 * step + PIXELS_EACH * quad_member();
        uint32_t words[2][Form::words];
        load_lines<Form>(work, line, first, words);
        weight_planes weights = load_weights(work, taps.mine, first - taps.my_first);
        total[0] += weights.total;
        add_products<Form>(sums, words, weights);
    });
    int totals[2] = {};
    if constexpr (Form::weighted) {
        const warp_words<1> all = share_with_warp(total);
        GF_UNROLL
        for (int i = 0; i < 8; i++)
            totals[i / 4] += (int)all.from(8 * quad_member() + i, 0);
    }
    GF_UNROLL
    for (int pair = 0; pair < 2; pair++) {
        uint32_t samples[2 * Form::channels];
        GF_UNROLL
        for (int k = 0; k < 2; k++) {
            int i = vertical ? pair + 2 * k : 2 * pair + k;
            if constexpr (Form::colour_planes == 4)
                finish_wide_pixel<Form>(sums, i, totals[i % 2], samples + k * Form::channels);
            else
                finish_pixel<Form>(sums, i, totals[i % 2], samples + k * Form::channels);
        }
        if (vertical)
            store_pair<Form>(work, output + 2 * quad_member() + pair, line + 2 * quad_index(), samples);
        else if constexpr (Form::pixel_bytes == 3)
            store_rgb_pairs(work, line + quad_index() + 8 * pair, output + 2 * quad_member(), samples);
        else
            store_pair<Form>(work, line + quad_index() + 8 * pair, output + 2 * quad_member(), samples);
    }
}

template <typename Form> GF_DEVICE void resample(const gf_work &work) {
    constexpr bool vertical = Form::vertical;
    constexpr int side_by_side = GF_RESAMPLE_DOWN_BYTES / 64;
    int warp = warp_index(), end = vertical ? work.out.span.bottom : work.to.width;
    int output = vertical ? block_top(work, GF_RESAMPLE_DOWN_ROWS) + warp / side_by_side * 8
                          : (block_x() * WARPS + warp) * 8;
    int line =
        vertical ? (block_x() * side_by_side + warp % side_by_side) * 16 : block_top(work, Form::lines);
    if (output >= end || (vertical && Form::pixel_bytes * line >= gf_row_bytes(work.to)))
        return;
    int mine = GF_MIN(output + quad_index(), end - 1);
    int start = gf_resample_first(&work, output) & (vertical ? ~0 : -PIXELS_EACH),
        stop = gf_resample_first(&work, GF_MIN(output + 7, end - 1)) + work.resample.taps;
    const window taps = {start, GF_CEIL_DIV(stop - start, 32), mine, gf_resample_first(&work, mine)};
    GF_NO_UNROLL
    for (int done = 0; done < Form::lines && (vertical || line + done < work.out.span.bottom); done += 16)
        resample_lines<Form>(work, line + done, output, taps);
}

// Going down, opaque samples need no telling apart, so a word passes for a pixel.
GF_TENSOR_KERNEL(shrink_down8, 2, (resample<form<4, 8, OPAQUE, DOWN>>(work)))
GF_TENSOR_KERNEL(shrink_across8, 3,
                 (work.from.channels == 3 ? resample<form<3, 8, OPAQUE, ACROSS>>(work)
                                          : resample<form<1, 8, OPAQUE, ACROSS>>(work)))
GF_TENSOR_KERNEL(shrink_rgba8, 2,
                 (work.resample.vertical ? resample<form<4, 8, WEIGHTED, DOWN>>(work)
                                         : resample<form<4, 8, WEIGHTED, ACROSS>>(work)))
GF_TENSOR_KERNEL(shrink16, 2,
                 (work.resample.vertical    ? resample<form<2, 16, OPAQUE, DOWN>>(work)
                  : work.from.channels == 3 ? resample<form<3, 16, OPAQUE, ACROSS>>(work)
                                            : resample<form<1, 16, OPAQUE, ACROSS>>(work)))
GF_TENSOR_KERNEL(shrink_rgba16, 1,
                 (work.resample.vertical ? resample<form<4, 16, WEIGHTED, DOWN>>(work)
                                         : resample<form<4, 16, WEIGHTED, ACROSS>>(work)))
