// Separable convolution: one kernel on the tensor cores for narrow precision, and two passes for the rest.
#include "kernels/bands.cuh"

enum { CHUNKS = GF_BLUR_TILE_BYTES / 32, WARPS = GF_BLOCK / 32 };

// This thread's word of four rows from `top`, and of four more 16 below.
template <bool gray_input>
GF_DEVICE void load_inner_rows(const gf_work &work, int top, int offset, uint32_t (&words)[8]) {
    uint32_t pitch = (uint32_t)work.in.pitch;
    const uint8_t *first =
        work.in.data + (size_t)(uint32_t)(top - work.in.span.top) * pitch + (gray_input ? 3 : 1) * offset;
    GF_UNROLL
    for (int i = 0; i < 8; i++)
        words[i] = load_inner_word(first + (size_t)(i / 4 * 16 + i % 4) * pitch, 0, gray_input);
}

GF_DEVICE void load_rows(const gf_work &work, int top, int offset, uint32_t (&words)[8]) {
    if (top >= work.in.span.top && top + 20 <= work.in.span.bottom && is_inside_row(work, offset, 4) &&
        work.in.pitch >> 32 == 0)
        return work.gray_input ? load_inner_rows<true>(work, top, offset, words)
                               : load_inner_rows<false>(work, top, offset, words);
    edge_word edge = find_edge_word(work, offset);
    GF_NO_UNROLL
    for (int i = 0; i < 8; i++) {
        GF_UNROLL
        for (int k = 0; k < 7; k++)
            words[k] = words[k + 1];
        words[7] = load_edge_word(work, gf_input_row(&work, top + i / 4 * 16 + i % 4), edge);
    }
}

// Byte `index` of each of four words. Neighbouring indexes share their first two shuffles.
GF_DEVICE uint32_t transposed(const uint32_t *four, int index) {
    uint32_t selector = index < 2 ? 0x5140 : 0x7362;
    return __byte_perm(__byte_perm(four[0], four[1], selector), __byte_perm(four[2], four[3], selector),
                       index % 2 ? 0x7632 : 0x5410);
}

// Calls `step` with 0, and then with the rest. The first products then start from constants, not cleared
// registers.
template <typename Step> GF_DEVICE void each_step(int steps, Step step) {
    step(0);
    GF_NO_UNROLL
    for (int i = 1; i < steps; i++)
        step(i);
}

// Filters down 32 columns for 16 rows: the band is the left matrix. Quads take their words in such an order
// that the 14-bit results come out just where this thread needs them for a left matrix of low bytes, and one
// of high.
GF_DEVICE void filter_columns(const gf_work &work, int top, int left, uint4 *out) {
    int radius = work.separable.radius, steps = gf_steps_down(radius);
    const uint4 *band = (const uint4 *)((const uint32_t *)work.table + gf_bands_offset(2 * radius + 1)) + 7 +
                        4 * quad_member() - quad_index();
    int sums[2][4][4] = {}; // by the weights' byte; at most 255 * 255 * 121
    each_step(steps, [&](int step) {
        uint32_t words[8] = {};
        load_rows(work, top - radius + 32 * step + 4 * quad_member(),
                  left + quad_index() / 2 * 4 + quad_index() % 2 * 16, words);
        GF_UNROLL
        for (int byte = 0; byte < 2; byte++) {
            uint4 weights = __ldg(band + 32 * step + byte * gf_band_words_down(steps) / 4);
            GF_UNROLL
            for (int j = 0; j < 4; j++)
                multiply_add<false>(sums[byte][j], weights,
                                    uint2{transposed(words, j), transposed(words + 4, j)});
        }
    });
    const int scale =
        16 - (GF_NARROW_WEIGHT_BITS - GF_NARROW_FRACTION_BITS); // puts the result in the top half
    uint32_t low[4], high[4];
    GF_UNROLL
    for (int i = 0; i < 4; i++) {
        auto result = [&](int j) {
            return ((uint32_t)(256 * sums[1][j][i] + sums[0][j][i]) << scale) + (1 << 15);
        };
        uint32_t first = __byte_perm(result(0), result(1), 0x7362),
                 second = __byte_perm(result(2), result(3), 0x7362);
        low[i] = __byte_perm(first, second, 0x5410);
        high[i] = __byte_perm(first, second, 0x7632);
    }
    out[0] = uint4{low[0], low[2], low[1], low[3]};
    out[32] = uint4{high[0], high[2], high[1], high[3]};
}

GF_DEVICE void filter_rows(const gf_work &work, int top, int left, const uint4 *columns) {
    int radius = work.separable.radius, steps = gf_steps_across(work.from, radius);
    const uint4 *band = my_part_of((const uint32_t *)work.table + gf_bands_offset(2 * radius + 1) +
                                   2 * gf_band_words_down(gf_steps_down(radius)));
    int sums[3][4][4] = {}; // by the sum of the two bytes' places; the whole is below 2^29
    each_step(steps, [&](int step) {
        GF_UNROLL
        for (int byte = 0; byte < 2; byte++) {
            band_step weights = load_band(band + 16 * step + byte * gf_band_words_across(steps) / 4);
            add_band<false>(sums[byte], columns[64 * step], weights);
            add_band<false>(sums[byte + 1], columns[64 * step + 32], weights);
        }
    });
    const int scale = 24 - GF_NARROW_WEIGHT_BITS - GF_NARROW_FRACTION_BITS;
    store_products<1>(work, top, left, 0, [&](int j, int i) {
        return ((uint32_t)(256 * (256 * sums[2][j][i] + sums[1][j][i]) + sums[0][j][i]) << scale) + (1 << 23);
    });
}

// A warp takes 16 rows by 32 columns at a time, in each pass.
GF_SHARED_KERNEL(blur_fused) {
    static_assert(GF_TILE_ROWS == 32, "two groups of rows");
    int halo = gf_halo_bytes(work.from, work.separable.radius), left = block_x() * GF_BLUR_TILE_BYTES;
    int chunks = GF_MIN(GF_CEIL_DIV(gf_row_bytes(work.to) - left, 32), (int)CHUNKS),
        padded = chunks + halo / 16;
    int warp = thread_index() / 32, top = block_top(work, GF_TILE_ROWS) + warp % 2 * 16;
    uint4 *columns = (uint4 *)shared_memory() + warp % 2 * 64 * padded + thread_index() % 32;
    GF_NO_UNROLL
    for (int chunk = warp / 2; chunk < padded; chunk += WARPS / 2)
        filter_columns(work, top, left - halo + 32 * chunk, columns + 64 * chunk);
    __syncthreads();
    GF_NO_UNROLL
    for (int chunk = warp / 2; chunk < chunks; chunk += WARPS / 2)
        filter_rows(work, top, left + 32 * chunk, columns + 64 * chunk);
}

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

GF_KERNEL(blur_columns) {
    int x = block_x() * GF_BLOCK + thread_index(), top = block_top(work, GF_BLUR_COLUMN_ROWS);
    if (x < work.to.width && top < work.out.span.bottom)
        GF_WITH_PIXEL_TYPE(shape, work.from, blur_column(work, shape, x, top))
}

GF_DEVICE void blur_pixel(const gf_work &work, gf_shape shape, const uint32_t *window, int x, int y) {
    int radius = work.separable.radius, length = GF_BLOCK + 2 * radius;
    uint64_t sums[4] = {};
    for (int tap = 0; tap <= 2 * radius; tap++) {
        uint32_t weight = __ldg((const uint32_t *)work.table + tap);
        GF_UNROLL
        for (int c = 0; c < shape.channels; c++)
            sums[c] += (uint64_t)window[c * length + tap] * weight;
    }
    gf_store_separable(&work.separable, shape, gf_row(work.out, y), x, sums);
}

GF_KERNEL(blur_rows) {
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
    if (x < work.to.width)
        GF_WITH_PIXEL_TYPE(shape, work.from, blur_pixel(work, shape, planes + thread_index(), x, y))
}
