// From a PNG's filtered rows to pixels.
//
// A byte is predicted from its neighbours to the left, above, and above that on the left. So one thread block
// sweeps a wavefront down the image: a thread takes a row, a group of pixels in each step, one behind the
// last.
//
//     thread 0   0 1 2 3 4 5      the step at which each group is unfiltered
//     thread 1   1 2 3 4 5 6
//     thread 2   2 3 4 5 6 7      thread 0 takes row 256 once the period is over
#include "kernels/common/decoding.cuh"
#include "kernels/png/decoding.h"
#include "kernels/png/row_filters.h"

GF_DEVICE gf_strip stored_rows(const gf_work &work) {
    const gf_png_decode_params &png = work.decode.png;
    return png.stored ? gf_strip{scratch_at<uint8_t>(work, png.stored), png.stored_pitch, work.out.span}
                      : work.out;
}

// With the other neighbours at zero, Paeth's predictor is also that of the first three filters.
GF_DEVICE int predict(int filter, int left, int above, int corner) {
    int average = (left + above) >> 1;
    left = filter == GF_FILTER_SUB || filter == GF_FILTER_PAETH ? left : 0;
    above = filter >= GF_FILTER_UP ? above : 0;
    corner = filter == GF_FILTER_PAETH ? corner : 0;
    int from_left = abs(above - corner), from_above = abs(left - corner),
        from_corner = abs(left + above - 2 * corner);
    int nearest = from_left <= GF_MIN(from_above, from_corner) ? left
                  : from_above <= from_corner                  ? above
                                                               : corner;
    return filter == GF_FILTER_AVERAGE ? average : nearest;
}

// A group has as many words as a pixel has bytes.
template <int BYTES> struct row_cursor {
    int filter, left[BYTES], corner[BYTES];
    const uint32_t *filtered;
    uint32_t skew; // bits from there to the row's start
};

template <int BYTES> GF_DEVICE row_cursor<BYTES> start_row(const gf_work &work, int y) {
    const gf_png_decode_params &png = work.decode.png;
    uint32_t start = png.filtered + (uint32_t)y * (png.row_bytes + 1) + 1;
    int filter = *scratch_at<uint8_t>(work, start - 1);
    if (filter > GF_FILTER_PAETH)
        leave_to_the_cpu(work);
    return {filter, {}, {}, scratch_at<uint32_t>(work, start & ~3U), 8 * (start & 3)};
}

template <int BYTES>
GF_DEVICE void unfilter_group(row_cursor<BYTES> &row, int first, int words, const uint32_t *upper,
                              uint32_t *to) {
    uint32_t filtered[BYTES + 1], above[BYTES], bytes[4];
    GF_UNROLL
    for (int i = 0; i <= BYTES; i++)
        filtered[i] = __ldg(row.filtered + first + i);
    GF_UNROLL
    for (int i = 0; i < BYTES; i++)
        above[i] = upper && first + i < words ? upper[first + i] : 0;
    GF_UNROLL
    for (int i = 0; i < GF_UNFILTER_PIXELS * BYTES; i++) {
        int word = i / 4, c = i % BYTES, up = (int)byte_of(above[word], i % 4);
        uint32_t residue = __funnelshift_r(filtered[word], filtered[word + 1], row.skew) >> 8 * (i % 4);
        bytes[i % 4] = row.left[c] =
            (int)((residue + predict(row.filter, row.left[c], up, row.corner[c])) & 255);
        row.corner[c] = up;
        if (i % 4 == 3 && first + word < words)
            to[first + word] = gather_bytes(bytes[0], bytes[1], bytes[2], bytes[3], 0);
    }
}

template <int BYTES> GF_DEVICE void sweep(const gf_work &work) {
    const gf_png_decode_params png = work.decode.png;
    const gf_strip rows = stored_rows(work);
    const int height = work.to.height, groups = gf_unfilter_groups(&png), period = gf_unfilter_period(&png),
              words = GF_CEIL_DIV(png.row_bytes, 4);
    row_cursor<BYTES> row = {};
    int y = thread_index(), group = -y;
    for (int steps = gf_unfilter_steps(&png, height); steps; steps--) {
        if (y < height && group >= 0 && group < groups) {
            if (!group)
                row = start_row<BYTES>(work, y);
            unfilter_group(row, group * BYTES, words, y ? (const uint32_t *)gf_row(rows, y - 1) : nullptr,
                           (uint32_t *)gf_row(rows, y));
        }
        if (++group == period) {
            group = 0;
            y += GF_BLOCK;
        }
        __syncthreads();
    }
}

GF_KERNEL(png_unfilter) {
    if (!work.decode.report->complete)
        return;
    switch (work.decode.png.pixel_bytes) {
    case 1:
        return sweep<1>(work);
    case 2:
        return sweep<2>(work);
    case 3:
        return sweep<3>(work);
    case 4:
        return sweep<4>(work);
    case 6:
        return sweep<6>(work);
    default:
        return sweep<8>(work);
    }
}

GF_DEVICE void look_up_pixel(const gf_work &work, const uint8_t *stored, uint8_t *row, int x) {
    int bits = work.decode.png.index_bits, channels = work.to.channels, bit = x * bits;
    uint32_t index = stored[bit / 8] >> (8 - bits - bit % 8) & ((1 << bits) - 1);
    uint32_t entry = __ldg(scratch_at<uint32_t>(work, 0) + index);
    for (int c = 0; c < channels; c++)
        row[x * channels + c] = (uint8_t)(entry >> 8 * c);
}

GF_DEVICE void copy_pixel(const gf_work &work, const uint8_t *stored, uint8_t *row, int x) {
    const gf_png_decode_params &png = work.decode.png;
    const int channels = work.to.channels, depth = work.to.depth, given = channels - png.has_key;
    bool is_key = true;
    GF_UNROLL
    for (int c = 0; c < 4; c++)
        if (c < given) {
            uint32_t sample = gf_load_sample(stored, x * given + c, depth);
            sample = depth == 16 ? __byte_perm(sample, 0, 0x4401) : sample;
            is_key &= c < 3 && sample == png.key[c % 3];
            gf_store_sample(row, x * channels + c, depth, sample);
        }
    if (png.has_key)
        gf_store_sample(row, x * channels + given, depth, is_key ? 0 : gf_max_sample(depth));
}

// Palettes, colour keys, and the order of a 16-bit sample's bytes. A thread takes a pixel.
GF_KERNEL(png_expand) {
    lane at = find_lane(work, gf_pixel_bytes(work.to));
    if (!at.stores || !work.decode.report->complete)
        return;
    const uint8_t *stored = gf_row(stored_rows(work), at.y);
    if (work.decode.png.index_bits)
        look_up_pixel(work, stored, gf_row(work.out, at.y), at.index);
    else
        copy_pixel(work, stored, gf_row(work.out, at.y), at.index);
}
