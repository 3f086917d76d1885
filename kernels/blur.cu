// Separable convolution: one kernel on the tensor cores for narrow precision, and two passes for the rest.
#include "kernels/bands.cuh"

enum { CHUNKS = GF_BLUR_TILE_BYTES / 32, WARPS = GF_BLOCK / 32 };

// This thread's word of four rows from `top`, and of four more 16 below.
GF_DEVICE void load_rows(const gf_work &work, int top, int offset, uint32_t (&words)[8]) {
    bool inside =
        top >= work.in.span.top && top + 20 <= work.in.span.bottom && is_inside_row(work, offset, 4);
    const uint8_t *first = inside ? gf_row(work.in, top) : nullptr;
    auto load_all = [&](bool gray_input) {
        GF_UNROLL
        for (int i = 0; i < 8; i++)
            words[i] = load_inner_word(first + (i / 4 * 16 + i % 4) * work.in.pitch, offset, gray_input);
    };
    if (inside)
        return work.gray_input ? load_all(true) : load_all(false);
    GF_NO_UNROLL
    for (int i = 0; i < 8; i++) {
        GF_UNROLL
        for (int k = 0; k < 7; k++)
            words[k] = words[k + 1];
        words[7] = load_word(work, top + i / 4 * 16 + i % 4, offset);
    }
}

// Filters down 32 columns for 16 rows: the band is the left matrix. The 14-bit results come out just where
// this thread will need them in a left matrix of its own, so it stores their low bytes and their high ones as
// two.
GF_DEVICE void filter_columns(const gf_work &work, int top, int left, uint4 *out) {
    int radius = work.separable.radius, steps = gf_steps_down(radius);
    const uint32_t *band = (const uint32_t *)work.table + gf_bands_offset(2 * radius + 1) + 15 +
                           4 * quad_member() - quad_index();
    int sums[2][4][4] = {}; // by the weights' byte; at most 255 * 255 * 121
    for (int step = 0; step < steps; step++, band += 32) {
        uint32_t words[8] = {};
        load_rows(work, top - radius + 32 * step + 4 * quad_member(), left + 4 * quad_index(), words);
        GF_UNROLL
        for (int byte = 0; byte < 2; byte++) {
            const uint32_t *mine = band + byte * gf_band_words(steps);
            uint4 weights = {__ldg(mine), __ldg(mine - 8), __ldg(mine + 16), __ldg(mine + 8)};
            GF_UNROLL
            for (int j = 0; j < 4; j++)
                multiply_add<false>(sums[byte][j], weights,
                                    uint2{gather_bytes(words[0], words[1], words[2], words[3], j),
                                          gather_bytes(words[4], words[5], words[6], words[7], j)});
        }
    }
    const int scale =
        16 - (GF_NARROW_WEIGHT_BITS - GF_NARROW_FRACTION_BITS); // puts the result in the top half
    auto word = [&](int i, int byte) {
        auto result = [&](int j) {
            return ((uint32_t)(256 * sums[1][j][i] + sums[0][j][i]) << scale) + (1 << 15);
        };
        return gather_bytes(result(0), result(1), result(2), result(3), 2 + byte);
    };
    GF_UNROLL
    for (int byte = 0; byte < 2; byte++)
        out[32 * byte] = uint4{word(0, byte), word(2, byte), word(1, byte), word(3, byte)};
}

GF_DEVICE void filter_rows(const gf_work &work, int top, int left, const uint4 *columns) {
    int radius = work.separable.radius, steps = gf_steps_across(work.from, radius);
    const uint32_t *band = (const uint32_t *)work.table + gf_bands_offset(2 * radius + 1) +
                           2 * gf_band_words(gf_steps_down(radius));
    int sums[3][4][4] = {}; // by the sum of the two bytes' places; the whole is below 2^29
    for (int step = 0; step < steps; step++, band += 32, columns += 64) {
        GF_UNROLL
        for (int byte = 0; byte < 2; byte++) {
            band_step weights = load_band(band + byte * gf_band_words(steps));
            add_band<false>(sums[byte], columns[0], weights);
            add_band<false>(sums[byte + 1], columns[32], weights);
        }
    }
    const int shift = GF_NARROW_WEIGHT_BITS + GF_NARROW_FRACTION_BITS;
    store_products(work, top, left, 0, [&](int j, int i) {
        return (uint32_t)(256 * (256 * sums[2][j][i] + sums[1][j][i]) + sums[0][j][i] + (1 << (shift - 1))) >>
               shift;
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
    for (int chunk = warp / 2; chunk < padded; chunk += WARPS / 2)
        filter_columns(work, top, left - halo + 32 * chunk, columns + 64 * chunk);
    __syncthreads();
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
