// Crops, flips and quarter turns. A square goes through shared memory, so that even a transpose reads and
// writes along rows.
#include "kernels/prelude.cuh"

GF_DEVICE void remap_square(const gf_work &work, gf_shape shape, int left, int top) {
    gf_remap_params map = work.remap;
    const int side = GF_REMAP_SIDE, pitch = side + 1; // the odd pitch keeps a column off a single bank
    const int words = GF_CEIL_DIV(gf_pixel_bytes(shape), 4), samples_per_word = 32 / shape.depth;
    uint32_t *square = (uint32_t *)shared_memory();
    int lane = thread_index() % side;

    GF_UNROLL
    for (int round = 0; round < side * side / GF_BLOCK; round++) {
        int line = round * (GF_BLOCK / side) + thread_index() / side;
        int column = map.transpose ? line : lane, row = map.transpose ? lane : line;
        int x = left + column, y = top + row;
        if (x >= work.to.width || y >= work.out.span.bottom)
            continue;
        const uint8_t *in = gf_row(work.in, map.origin_y + map.step_y * (map.transpose ? x : y));
        int source = map.origin_x + map.step_x * (map.transpose ? y : x);
        uint32_t pixel[2] = {};
        GF_UNROLL
        for (int c = 0; c < shape.channels; c++)
            pixel[c / samples_per_word] |= gf_load_sample(in, source * shape.channels + c, shape.depth)
                                           << c % samples_per_word * shape.depth;
        GF_UNROLL
        for (int word = 0; word < words; word++)
            square[(word * side + row) * pitch + column] = pixel[word];
    }
    __syncthreads();
    GF_UNROLL
    for (int round = 0; round < side * side / GF_BLOCK; round++) {
        int row = round * (GF_BLOCK / side) + thread_index() / side;
        if (left + lane >= work.to.width || top + row >= work.out.span.bottom)
            continue;
        GF_UNROLL
        for (int c = 0; c < shape.channels; c++)
            gf_store_sample(gf_row(work.out, top + row), (left + lane) * shape.channels + c, shape.depth,
                            square[(c / samples_per_word * side + row) * pitch + lane] >>
                                c % samples_per_word * shape.depth);
    }
}

GF_KERNEL(remap) {
    GF_WITH_PIXEL_TYPE(shape, work.from,
                       remap_square(work, shape, block_x() * GF_REMAP_SIDE, block_top(work, GF_REMAP_SIDE)))
}
