// Erosion and dilation. Dilation is erosion of the complement, so both only take minima.
//
//   down     a thread to 16 bytes of 2 radius + 1 rows, into scratch
//   across   a block to a span of a row, between two buffers in shared memory:
//              |a|b|c|d|e|f|g|..   ->   |a-d|b-e|c-f|..   ->   |a-p|b-q|..      four windows make the next
#include "kernels/filters/tile.cuh"

GF_DEVICE uint32_t least(uint32_t a, uint32_t b, int depth) {
    // A lane's high byte decides its order, whatever the low one holds.
    return depth == 16 ? __vminu2(a, b) : __byte_perm(__vminu2(a << 8, b << 8), __vminu2(a, b), 0x7351);
}
GF_DEVICE uint4 least(uint4 a, uint4 b, int depth) {
    return uint4{least(a.x, b.x, depth), least(a.y, b.y, depth), least(a.z, b.z, depth),
                 least(a.w, b.w, depth)};
}
GF_DEVICE uint32_t complement_mask(const gf_work &work) {
    return work.rank.greatest ? ~0U : 0;
}
GF_DEVICE uint4 flipped(uint4 chunk, uint32_t mask) {
    return uint4{chunk.x ^ mask, chunk.y ^ mask, chunk.z ^ mask, chunk.w ^ mask};
}

// van Herk's method. The windows of 2 radius + 1 consecutive rows all hold one middle row, so each is a
// running minimum upwards from it, joined with one downwards.
GF_DEVICE void slide_down(const gf_work &work, int index, int top, int depth) {
    int radius = gf_extreme_radius(&work, work.from.height),
        bottom = GF_MIN(top + 2 * radius + 1, work.out.span.bottom);
    gf_strip columns = gf_strip_at(work.scratch, work.to, work.out.span);
    uint32_t mask = complement_mask(work);
    auto input = [&](int y) {
        const uint8_t *row = gf_input_row(&work, y);
        return row ? __ldg((const uint4 *)row + index) : uint4{0, 0, 0, 0};
    };
    const uint4 none = {~0U, ~0U, ~0U, ~0U};
    auto result = [&](int y) -> uint4 & { return ((uint4 *)gf_row(columns, y))[index]; };
    // A long window leaves few threads, so each keeps several loads in flight.
    const int batch = 4;
    uint4 running = none, inputs[batch], upwards[batch];
    for (int first = top + 2 * radius; first >= top; first -= batch) {
        GF_UNROLL
        for (int i = 0; i < batch; i++)
            inputs[i] = input(GF_MAX(first - i, top) - radius);
        GF_UNROLL
        for (int i = 0; i < batch; i++) {
            running = least(running, flipped(inputs[i], mask), depth);
            if (first - i >= top && first - i < bottom)
                result(first - i) = first - i == top ? flipped(running, mask) : running;
        }
    }
    running = none;
    for (int first = top + 1; first < bottom; first += batch) {
        GF_UNROLL
        for (int i = 0; i < batch; i++) {
            inputs[i] = input(GF_MIN(first + i, bottom - 1) + radius);
            upwards[i] = result(GF_MIN(first + i, bottom - 1));
        }
        GF_UNROLL
        for (int i = 0; i < batch; i++) {
            running = least(running, flipped(inputs[i], mask), depth);
            if (first + i < bottom)
                result(first + i) = flipped(least(running, upwards[i], depth), mask);
        }
    }
}

GF_KERNEL(extreme_columns) {
    int index = block_x() * GF_LANES + thread_index() % GF_LANES,
        side = 2 * gf_extreme_radius(&work, work.from.height) + 1;
    int top = block_top(work, GF_LANE_ROWS * side) + thread_index() / GF_LANES * side;
    if (16 * index < gf_row_bytes(work.to) && top < work.out.span.bottom)
        work.from.depth == 8 ? slide_down(work, index, top, 8) : slide_down(work, index, top, 16);
}

// The minimum of four windows, `step` bytes apart, the last no further than `reach`.
GF_DEVICE uint32_t least_of_four(const uint32_t *words, int first, int step, int reach, int depth) {
    return least(least(word_at(words, first), word_at(words, first + GF_MIN(step, reach)), depth),
                 least(word_at(words, first + GF_MIN(2 * step, reach)), word_at(words, first + reach), depth),
                 depth);
}

// Each round makes every window four times as wide. Both buffers end in a chunk of slack, which word_at
// reads.
GF_DEVICE void widen(const gf_work &work, int y, int depth) {
    int radius = gf_extreme_radius(&work, work.from.width), pixel = gf_pixel_bytes(work.from),
        halo = gf_halo_bytes(work.from, radius);
    int left = block_x() * GF_EXTREME_SPAN,
        span = GF_MIN(GF_EXTREME_SPAN, GF_ROUND_UP(gf_row_bytes(work.to) - left, 16));
    int length = span + 2 * halo, window = (2 * radius + 1) * pixel;
    uint32_t *from = (uint32_t *)shared_memory(), *to = from + length / 4 + 4, mask = complement_mask(work);
    gf_work columns = work;
    columns.in = gf_strip_at(work.scratch, work.to, work.out.span);
    for (int i = thread_index(); i < length / 16; i += GF_BLOCK)
        ((uint4 *)from)[i] = flipped(load_chunk(columns, y, left - halo + 16 * i), mask);
    __syncthreads();
    int width = pixel;
    for (; 4 * width < window; width *= 4) {
        for (int i = thread_index(); 4 * i + 4 * width - pixel < length; i += GF_BLOCK)
            to[i] = least_of_four(from + i, 0, width, 3 * width, depth);
        uint32_t *swap = from;
        from = to;
        to = swap;
        __syncthreads();
    }
    for (int i = thread_index(); i < span / 4; i += GF_BLOCK) {
        uint32_t word = least_of_four(from + i, halo - radius * pixel, width, window - width, depth) ^ mask;
        if (uint32_t alpha = alpha_mask(work.from, i))
            word = blend(word, __ldg((const uint32_t *)(gf_row(work.in, y) + left) + i), alpha);
        ((uint32_t *)(gf_row(work.out, y) + left))[i] = word;
    }
}

GF_KERNEL(extreme_rows) {
    int y = block_top(work, 1);
    if (y < work.out.span.bottom)
        work.from.depth == 8 ? widen(work, y, 8) : widen(work, y, 16);
}

// What any border adds to a window is a zero, or columns that the window holds already.
GF_KERNEL(extreme_thin_rows) {
    const gf_shape shape = work.from;
    const int y = block_top(work, GF_BLOCK) + thread_index(), radius = work.rank.radius;
    if (y >= work.out.span.bottom)
        return;
    const uint8_t *columns = gf_row(gf_strip_at(work.scratch, shape, work.out.span), y);
    const uint32_t mask = complement_mask(work);
    for (int x = 0, i = 0; x < shape.width; x++)
        for (int c = 0; c < shape.channels; c++, i++) {
            bool meets_zero =
                work.border == GPUFILTER_BORDER_ZERO && (x < radius || x + radius >= shape.width);
            uint32_t found = meets_zero ? mask : ~0U;
            for (int k = GF_MAX(x - radius, 0); k <= GF_MIN(x + radius, shape.width - 1); k++)
                found = GF_MIN(found, gf_load_sample(columns, k * shape.channels + c, shape.depth) ^ mask);
            gf_store_sample(gf_row(work.out, y), i, shape.depth,
                            c == gf_colours(shape) ? gf_load_sample(gf_row(work.in, y), i, shape.depth)
                                                   : found ^ mask);
        }
}
