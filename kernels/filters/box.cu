// The box mean at a cost that does not grow with the radius: sliding sums down, prefix sums across.
// Prefix sums may wrap, since only their differences are used.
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
    int x = index ? gf_border_index(index - 1 - (gf_is_narrow(shape) ? 0 : radius), shape.width, work.border)
                  : GF_OUTSIDE;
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

template <typename Sum> GF_DEVICE void store_means(const gf_work &work, gf_shape shape, int y) {
    uint32_t side = 2 * work.box.radius + 1;
    uint8_t *out = gf_row(work.out, y);
    for (int x = thread_index(); x < shape.width; x += GF_BLOCK) {
        uint64_t sums[4];
        GF_UNROLL
        for (int c = 0; c < shape.channels; c++) {
            const Sum *plane = scratch_plane<Sum>(work, y, c);
            sums[c] = (Sum)(plane[x + side] - plane[x]);
            if (sizeof(Sum) == 4 && !gf_has_alpha(shape))
                gf_store_sample(out, x * shape.channels + c, shape.depth,
                                gf_divide((uint32_t)sums[c] + side * side / 2, work.box.divider));
        }
        if (sizeof(Sum) == 8 || gf_has_alpha(shape))
            gf_store_weighted(shape, out, x, sums, side * side);
    }
}

template <typename Sum> GF_DEVICE void box_row(const gf_work &work, int y) {
    for (int c = 0; c < work.from.channels; c++)
        accumulate(scratch_plane<Sum>(work, y, c), gf_box_plane_length(&work));
    __syncthreads();
    GF_WITH_PIXEL_TYPE(shape, work.from, store_means<Sum>(work, shape, y))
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

// `times` says how often the first pixel's window holds each column.
template <typename Sum> GF_DEVICE void slide_across(const gf_work &work, int y, const uint32_t *times) {
    const gf_shape shape = work.from;
    const int radius = work.box.radius;
    uint64_t sums[4] = {};
    auto add = [&](int x, int64_t count) {
        x = gf_border_index(x, shape.width, work.border);
        GF_UNROLL
        for (int c = 0; c < 4; c++)
            if (c < shape.channels && x != GF_OUTSIDE)
                sums[c] += (uint64_t)count * scratch_plane<Sum>(work, y, c)[1 + x];
    };
    for (int x = 0; x < shape.width; x++)
        add(x, times[x]);
    for (int x = 0; x < shape.width; x++) {
        GF_WITH_PIXEL_TYPE(
            type, shape,
            gf_store_weighted(type, gf_row(work.out, y), x, sums, (2 * radius + 1) * (2 * radius + 1)))
        add(x + radius + 1, 1);
        add(x - radius, -1);
    }
}

GF_KERNEL(box_narrow_rows) {
    uint32_t *times = (uint32_t *)shared_memory();
    share_out(GF_NARROW_WIDTH, [&](int x) { times[x] = 0; });
    share_out(2 * work.box.radius + 1, [&](int tap) {
        int x = gf_border_index(tap - work.box.radius, work.from.width, work.border);
        if (x != GF_OUTSIDE)
            atomicAdd(times + x, 1U);
    });
    int y = block_top(work, GF_BLOCK) + thread_index();
    if (y < work.out.span.bottom)
        work.box.wide ? slide_across<uint64_t>(work, y, times) : slide_across<uint32_t>(work, y, times);
}
