// Separable convolution at any precision, for what the tensor cores' tiles do not suit: a pass down and a
// pass across.
#include "kernels/common/prelude.cuh"

// Between the two passes, each row is one plane of uint32 per channel.
GF_DEVICE uint32_t *scratch_plane(const gf_work &work, int y, int channel) {
    size_t plane = (size_t)(y - work.out.span.top) * work.from.channels + channel;
    return (uint32_t *)work.scratch + plane * work.from.width;
}

GF_DEVICE void blur_column(const gf_work &work, gf_shape shape, int x, int top) {
    gf_separable_params params = work.separable;
    int taps = 2 * params.radius + 1;
    uint64_t sums[GF_BLUR_COLUMN_ROWS][4] = {}; // below 2^32 * 2^30
    uint32_t weights[GF_BLUR_COLUMN_ROWS] = {};
    for (int step = 0; step < taps + GF_BLUR_COLUMN_ROWS - 1; step++) {
        GF_UNROLL
        for (int row = GF_BLUR_COLUMN_ROWS - 1; row > 0; row--)
            weights[row] = weights[row - 1];
        weights[0] = step < taps ? __ldg((const uint32_t *)work.table + step) : 0;
        const uint8_t *in = gf_input_row(&work, top - params.radius + step);
        if (!in)
            continue;
        GF_UNROLL
        for (int c = 0; c < shape.channels; c++) {
            uint32_t sample = gf_weighted_sample(shape, in, x, c);
            GF_UNROLL
            for (int row = 0; row < GF_BLUR_COLUMN_ROWS; row++)
                sums[row][c] += (uint64_t)sample * weights[row];
        }
    }
    GF_UNROLL
    for (int row = 0; row < GF_BLUR_COLUMN_ROWS; row++) {
        GF_UNROLL
        for (int c = 0; c < shape.channels; c++)
            if (top + row < work.out.span.bottom)
                scratch_plane(work, top + row, c)[x] =
                    (uint32_t)gf_shift_rounding(sums[row][c], params.weight_bits - params.fraction_bits);
    }
}

// Calls `make(x, top)` for this thread's column of so many rows, if it has one.
template <typename Make> GF_DEVICE void with_my_column(const gf_work &work, int rows, Make make) {
    int stacked = gf_stacked_lines(work.to), line = stacked > 1 ? thread_index() / work.to.width : 0;
    int x = block_x() * GF_BLOCK + thread_index() - line * work.to.width;
    int top = block_top(work, stacked * rows) + line * rows;
    if (line < stacked && x < work.to.width && top < work.out.span.bottom)
        make(x, top);
}

GF_KERNEL(wide_blur_columns) {
    with_my_column(work, GF_BLUR_COLUMN_ROWS, [&](int x, int top) {
        GF_WITH_PIXEL_TYPE(shape, work.from, blur_column(work, shape, x, top))
    });
}

template <typename Sample>
GF_DEVICE void blur_pixel(const gf_work &work, gf_shape shape, int x, int y, Sample sample) {
    uint64_t sums[4] = {};
    for (int tap = 0; tap <= 2 * work.separable.radius; tap++) {
        uint32_t weight = __ldg((const uint32_t *)work.table + tap);
        GF_UNROLL
        for (int c = 0; c < shape.channels; c++)
            sums[c] += (uint64_t)sample(tap, c) * weight;
    }
    gf_store_separable(&work.separable, shape, gf_row(work.out, y), x, sums);
}

GF_KERNEL(wide_blur_rows) {
    int left = block_x() * GF_BLOCK, y = block_top(work, 1);
    if (y >= work.out.span.bottom)
        return;
    int radius = work.separable.radius, length = GF_BLOCK + 2 * radius;
    uint32_t *planes = (uint32_t *)shared_memory();
    for (int i = thread_index(); i < length; i += GF_BLOCK) {
        int source = gf_border_index(left - radius + i, work.from.width, work.border);
        for (int c = 0; c < work.from.channels; c++)
            planes[c * length + i] = source == GF_OUTSIDE ? 0 : scratch_plane(work, y, c)[source];
    }
    __syncthreads();
    int x = left + thread_index();
    auto sample = [&](int tap, int c) { return planes[c * length + thread_index() + tap]; };
    if (x < work.to.width)
        GF_WITH_PIXEL_TYPE(shape, work.from, blur_pixel(work, shape, x, y, sample))
}

// Staging a thin row would be nearly all halo.
GF_KERNEL(wide_blur_thin_rows) {
    with_my_column(work, 1, [&](int x, int y) {
        auto sample = [&](int tap, int c) {
            int source = gf_border_index(x - work.separable.radius + tap, work.from.width, work.border);
            return source == GF_OUTSIDE ? 0 : scratch_plane(work, y, c)[source];
        };
        GF_WITH_PIXEL_TYPE(shape, work.from, blur_pixel(work, shape, x, y, sample))
    });
}
