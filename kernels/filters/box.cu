// The box mean at a cost that does not grow with the radius, where it is too long for the tensor cores.
//
//   down     a thread slides each column's sum:      a    b     c       d
//   across   prefix sums, in place:             0    a   a+b  a+b+c  a+b+c+d      a window is a difference
//
// Rows have no padding: prefix sums beyond their ends follow from the border's rule. They may wrap, since
// only their differences are used. A row has a block, or in a thin image a thread.
#include "kernels/common/scan.cuh"
#include "kernels/filters/tile.cuh"

// Scratch holds one plane per row and channel.
template <typename Sum> GF_DEVICE Sum *scratch_plane(const gf_work &work, int y, int channel) {
    size_t plane = (size_t)(y - work.out.span.top) * work.from.channels + channel;
    return (Sum *)work.scratch + plane * gf_box_plane_length(&work);
}

template <typename Sum>
GF_DEVICE void add_row(const gf_work &work, gf_shape shape, Sum *sums, int x, int y, bool subtract) {
    const uint8_t *row = gf_input_row(&work, y);
    if (!row || x == GF_OUTSIDE)
        return;
    GF_UNROLL
    for (int c = 0; c < shape.channels; c++) {
        Sum sample = gf_weighted_sample(shape, row, x, c);
        sums[c] += subtract ? 0 - sample : sample;
    }
}

template <typename Sum> GF_DEVICE void slide_down(const gf_work &work, gf_shape shape, int index, int top) {
    int radius = work.box.radius;
    int bottom = GF_MIN(top + gf_box_chunk_rows(radius), work.out.span.bottom);
    int x = index ? index - 1 : GF_OUTSIDE;
    Sum sums[4] = {};
    for (int y = top - radius; y < top + radius; y++)
        add_row(work, shape, sums, x, y, false);
    for (int y = top; y < bottom; y++) {
        add_row(work, shape, sums, x, y + radius, false);
        GF_UNROLL
        for (int c = 0; c < shape.channels; c++)
            scratch_plane<Sum>(work, y, c)[index] = sums[c];
        add_row(work, shape, sums, x, y - radius, true);
    }
}

GF_KERNEL(box_columns) {
    int index = block_x() * GF_BLOCK + thread_index();
    int top = block_top(work, gf_box_chunk_rows(work.box.radius));
    if (index >= gf_box_plane_length(&work) || top >= work.out.span.bottom)
        return;
    GF_WITH_PIXEL_TYPE(shape, work.from,
                       work.box.wide ? slide_down<uint64_t>(work, shape, index, top)
                                     : slide_down<uint32_t>(work, shape, index, top))
}

// Replaces a plane by its running sums.
template <typename Sum> GF_DEVICE void accumulate(Sum *plane, int length) {
    const int round = GF_BLOCK * GF_BOX_RUN;
    Sum *values = (Sum *)shared_memory();
    int thread = thread_index();
    Sum carried = 0;
    for (int start = 0; start < length; start += round) {
        GF_UNROLL
        for (int k = 0; k < GF_BOX_RUN; k++) {
            int i = k * GF_BLOCK + thread;
            values[i] = start + i < length ? plane[start + i] : 0;
        }
        __syncthreads();
        Sum run[GF_BOX_RUN], total = 0;
        GF_UNROLL
        for (int k = 0; k < GF_BOX_RUN; k++)
            run[k] = total += values[thread * GF_BOX_RUN + k];
        scanned_sums<Sum> runs = scan_block(total, values + round);
        Sum before = carried + runs.before;
        carried += runs.total;
        GF_UNROLL
        for (int k = 0; k < GF_BOX_RUN; k++)
            values[thread * GF_BOX_RUN + k] = before + run[k];
        __syncthreads();
        for (int i = thread; i < round && start + i < length; i += GF_BLOCK)
            plane[start + i] = values[i];
    }
}

// The sum of the columns from 0 up to `end`, which may lie anywhere in the border.
template <typename Sum> GF_DEVICE Sum sum_up_to(const gf_work &work, const Sum *prefix, int end) {
    const int width = work.from.width;
    if ((end >= 0 && end <= width) || work.border == GPUFILTER_BORDER_ZERO)
        return prefix[GF_CLAMP(end, 0, width)];
    if (work.border == GPUFILTER_BORDER_CLAMP || width == 1)
        return end < 0 ? (Sum)end * prefix[1]
                       : prefix[width] + (Sum)(end - width) * (prefix[width] - prefix[width - 1]);
    const int period = 2 * (width - 1), periods = (end < 0 ? end + 1 - period : end) / period,
              rest = end - periods * period;
    const Sum there_and_back = prefix[width] + prefix[width - 1];
    return (Sum)periods * (there_and_back - prefix[1]) +
           (rest <= width ? prefix[rest] : there_and_back - prefix[period + 1 - rest]);
}

// Every `step`th pixel of the row, from `first` on.
template <typename Sum>
GF_DEVICE void store_means(const gf_work &work, gf_shape shape, int y, int first, int step) {
    const int radius = work.box.radius;
    const uint32_t area = (2 * radius + 1) * (2 * radius + 1);
    uint8_t *out = gf_row(work.out, y);
    for (int x = first; x < shape.width; x += step) {
        uint64_t sums[4];
        GF_UNROLL
        for (int c = 0; c < shape.channels; c++) {
            const Sum *prefix = scratch_plane<Sum>(work, y, c);
            sums[c] =
                (Sum)(x >= radius && x + radius < shape.width
                          ? prefix[x + radius + 1] - prefix[x - radius]
                          : sum_up_to(work, prefix, x + radius + 1) - sum_up_to(work, prefix, x - radius));
            if (sizeof(Sum) == 4 && !gf_has_alpha(shape))
                gf_store_sample(out, x * shape.channels + c, shape.depth,
                                gf_divide((uint32_t)sums[c] + area / 2, work.box.divider));
        }
        if (sizeof(Sum) == 8 || gf_has_alpha(shape))
            gf_store_weighted(shape, out, x, sums, area);
    }
}

template <typename Sum> GF_DEVICE void box_row(const gf_work &work, int y) {
    for (int c = 0; c < work.from.channels; c++)
        accumulate(scratch_plane<Sum>(work, y, c), gf_box_plane_length(&work));
    __syncthreads();
    GF_WITH_PIXEL_TYPE(shape, work.from, store_means<Sum>(work, shape, y, thread_index(), GF_BLOCK))
}

GF_KERNEL(box_rows) {
    int y = block_top(work, 1);
    if (y >= work.out.span.bottom)
        return;
    if (work.box.wide)
        box_row<uint64_t>(work, y);
    else
        box_row<uint32_t>(work, y);
}

template <typename Sum> GF_DEVICE void thin_row(const gf_work &work, int y) {
    for (int c = 0; c < work.from.channels; c++) {
        Sum *plane = scratch_plane<Sum>(work, y, c), total = 0;
        for (int i = 1; i <= work.from.width; i++)
            plane[i] = total += plane[i];
    }
    GF_WITH_PIXEL_TYPE(shape, work.from, store_means<Sum>(work, shape, y, 0, 1))
}

GF_KERNEL(box_thin_rows) {
    int y = block_top(work, GF_BLOCK) + thread_index();
    if (y < work.out.span.bottom)
        work.box.wide ? thin_row<uint64_t>(work, y) : thin_row<uint32_t>(work, y);
}
