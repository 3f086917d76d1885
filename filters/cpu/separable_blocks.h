// The blur for any type and shape: see filters/blur_blocks.h. A strip's rows lie end to end, so both passes
// are one convolution along a line, and even the narrowest image fills its vectors.
#pragma once
#include "filters/blur_blocks.h"
#include "filters/cpu/separable_sums.h"
#ifdef GF_AVX2
#include "filters/cpu/separable_estimates.h"
#endif

typedef struct {
    gf_blur_blocks blocks;
    line_filter down, across;
    uint32_t *strip, *sums, *columns;
} block_filter;

// The steps below estimate if they are given one of these, and are exact with a null pointer.
typedef struct estimate estimate;

// Filters `area` downwards, into rows of `column_pitch` from `columns` on.
GF_INLINE void filter_strip(const gf_work *work, gf_shape shape, const block_filter *filter, estimate *rough,
                            gf_box area, uint32_t *columns) {
    int radius = filter->blocks.radius_y, pitch = area.width * shape.channels;
    size_t bytes = sizeof *columns * (size_t)pitch;
    for (int row = 0; row < GF_ROUND_UP(area.height, rough ? GF_BLUR_ROWS_TOGETHER : 1) + 2 * radius; row++) {
        const uint8_t *in = gf_input_row(work, area.top - radius + row);
        if (!in) {
            memset(filter->strip + row * pitch, 0, bytes);
            continue;
        }
        in += area.left * gf_pixel_bytes(shape);
        // Too many rows are read side by side for the processor to foresee them.
        for (int ahead = area.width * gf_pixel_bytes(shape), i = 0; i < ahead; i += GF_CACHE_LINE)
            __builtin_prefetch(in + ahead + i);
        weigh_pixels(shape, rough, in, area.width, filter->strip + row * pitch);
    }
#ifdef GF_AVX2
    if (rough) {
        estimate_down(&rough->down, filter->strip + radius * pitch, pitch, area.height, columns,
                      filter->blocks.column_pitch);
        return;
    }
#endif
    line_filter down = filter->down;
    down.step = pitch;
    convolve_line(down, filter->strip + radius * pitch, area.height * pitch, filter->sums);
    for (int row = 0; row < area.height; row++)
        memcpy(columns + row * filter->blocks.column_pitch, filter->sums + row * pitch, bytes);
}

GF_INLINE void filter_block(const gf_work *work, gf_shape shape, const block_filter *filter, estimate *rough,
                            gf_box block) {
    int radius = filter->blocks.radius_x, strip = filter->blocks.strip, channels = shape.channels;
    int first = block.left - radius, end = block.left + block.width + radius,
        inside = GF_MIN(end, shape.width);
    for (int x = GF_MAX(first, 0); x < inside && !gf_cancelled(); x += strip)
        filter_strip(work, shape, filter, rough,
                     (gf_box){x, block.top, GF_MIN(strip, inside - x), block.height},
                     filter->columns + (x - first) * channels);
    for (int row = 0; row < block.height && !gf_cancelled(); row++) {
        uint32_t *columns = filter->columns + row * filter->blocks.column_pitch;
        pad_span(work, columns, first, first, 0, sizeof *columns * (size_t)channels);
        pad_span(work, columns, first, inside, end, sizeof *columns * (size_t)channels);
#ifdef GF_AVX2
        if (rough) {
            if (rough->doubts > MOST_DOUBTS)
                return;
            estimate_across(&rough->across, channels, columns + radius * channels, block.width * channels,
                            filter->sums);
            store_estimates(work, channels, filter->sums,
                            (gf_box){block.left, block.top + row, block.width, 1}, rough);
            continue;
        }
#endif
        convolve_line(filter->across, columns + radius * channels, block.width * channels, filter->sums);
        store_pixels(shape, work->separable.fraction_bits, filter->sums, block.width,
                     gf_row(work->out, block.top + row) + block.left * gf_pixel_bytes(shape));
    }
}

static void filter_exactly(const gf_work *work, const block_filter *filter, gf_box block) {
    GF_WITH_PIXEL_TYPE(shape, work->from, filter_block(work, shape, filter, NULL, block))
}

// False if the whole block needs exact sums.
static bool filter_by_estimates(const gf_work *work, const block_filter *filter, gf_box block) {
#ifdef GF_AVX2
    if (!can_estimate(work))
        return false;
    estimate rough;
    rough.down = in_floats(filter->down.kernel, work->separable.weight_bits);
    rough.across = in_floats(filter->across.kernel, work->separable.weight_bits);
    rough.doubts = 0;
    if (work->from.channels == 2)
        filter_block(work, (gf_shape){work->from.width, work->from.height, 2, 8}, filter, &rough, block);
    else
        filter_block(work, (gf_shape){work->from.width, work->from.height, 4, 8}, filter, &rough, block);
    if (rough.doubts > MOST_DOUBTS)
        return false;
    for (int i = 0; i < rough.doubts; i++)
        filter_exactly(work, filter, rough.doubtful[i]);
    return true;
#else
    (void)work, (void)filter, (void)block;
    return false;
#endif
}

static void filter_in_blocks(const gf_work *work) {
    gf_separable_params params = work->separable;
    gf_shape from = work->from;
    const uint32_t *centre = (const uint32_t *)work->table + params.radius;
    folded_kernel down, across;
    fold_kernel(&down, centre, params.radius, from.height, work->border);
    fold_kernel(&across, centre, params.radius, from.width, work->border);
    gf_blur_blocks blocks = gf_blur_blocks_for(work);
    bool pairs_fit = from.depth == 8 || !gf_has_alpha(from);
    uint32_t *memory = work->scratch;
    const block_filter filter = {blocks,
                                 {&down, 0, params.weight_bits - params.fraction_bits, pairs_fit},
                                 {&across, from.channels,
                                  params.weight_bits + (gf_has_alpha(from) ? 0 : params.fraction_bits),
                                  pairs_fit},
                                 memory,
                                 memory + blocks.sums,
                                 memory + blocks.columns};
    for (int top = work->out.span.top; is_row_wanted(work, top); top += blocks.rows)
        for (int left = 0; left < from.width; left += blocks.band) {
            gf_box block = {left, top, GF_MIN(blocks.band, from.width - left),
                            GF_MIN(blocks.rows, work->out.span.bottom - top)};
            if (!filter_by_estimates(work, &filter, block))
                filter_exactly(work, &filter, block);
        }
}
