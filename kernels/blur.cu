// Separable convolution: one fused kernel for narrow precision, and two passes for the rest.
#include "kernels/tile.cuh"

// Filters down every byte column of the tile, halo included. `columns` is laid out like the tile, with four
// 14-bit results in place of each quad.
GF_DEVICE void filter_columns(const gf_work &work, quad_tile tile, uint2 *columns, int plane) {
    const int shift = GF_NARROW_WEIGHT_BITS - GF_NARROW_FRACTION_BITS;
    int radius = work.separable.radius, reach = gf_quad_reach(radius);
    const uint4 *weights =
        (const uint4 *)((const uint8_t *)work.table + gf_quad_weights_offset(2 * radius + 1));
    for (int i = thread_index(); i < plane; i += GF_BLOCK) {
        uint32_t sums[4][4]; // at most 255 * 2^15
        GF_UNROLL
        for (int j = 0; j < 16; j++)
            sums[j / 4][j % 4] = 1 << (shift - 1);
        for (int step = 0; step < reach; step++) {
            uint4 upper = __ldg(weights + 2 * step), lower = __ldg(weights + 2 * step + 1);
            GF_UNROLL
            for (int j = 0; j < 4; j++) {
                uint32_t quad = tile.words[j * tile.plane + step * tile.pitch + i];
                sums[j][0] = dot_uint16(quad, upper.x, upper.y, sums[j][0]);
                sums[j][1] = dot_uint16(quad, upper.z, upper.w, sums[j][1]);
                sums[j][2] = dot_uint16(quad, lower.x, lower.y, sums[j][2]);
                sums[j][3] = dot_uint16(quad, lower.z, lower.w, sums[j][3]);
            }
        }
        GF_UNROLL
        for (int j = 0; j < 4; j++)
            columns[j * plane + i] = uint2{__byte_perm(sums[j][0] >> shift, sums[j][1] >> shift, 0x5410),
                                           __byte_perm(sums[j][2] >> shift, sums[j][3] >> shift, 0x5410)};
    }
    __syncthreads();
}

// Sums two rows at once from words that hold both. `mixed` wraps, but taking the high row back out leaves
// the low row's sum, which is below 2^31.
struct row_pair {
    uint32_t mixed, high;
};
GF_DEVICE void add(row_pair &sums, uint32_t both, uint32_t weight) {
    sums.mixed += both * weight;
    sums.high += (both >> 16) * weight;
}

GF_KERNEL(blur_fused) {
    int radius = work.separable.radius, channels = work.from.channels;
    quad_tile tile = stage_quads(work, radius, radius);
    int plane = tile.pitch * (GF_TILE_ROWS / 4);
    uint2 *columns = (uint2 *)(shared_memory() + gf_quad_tile_bytes(work.from, radius, radius));
    filter_columns(work, tile, columns, plane);

    const uint2 *mine =
        columns + thread_index() / TILE_WORDS * (THREAD_ROWS / 4) * tile.pitch + thread_index() % TILE_WORDS;
    const uint32_t *weights = (const uint32_t *)work.table + radius;
    row_pair sums[4][THREAD_ROWS / 2] = {};
    for (int tap = 0; tap <= radius; tap++) {
        // Taps are added to their mirror images first. The centre meets itself, so it gets half its weight.
        // Scaling by 8 puts the result in the top byte.
        uint32_t weight = __ldg(weights + tap) * (tap ? 8 : 4);
        GF_UNROLL
        for (int j = 0; j < 4; j++) {
            const uint2 *left = mine + quad_column(tile.halo + j - tap * channels, plane);
            const uint2 *right = mine + quad_column(tile.halo + j + tap * channels, plane);
            GF_UNROLL
            for (int quad = 0; quad < THREAD_ROWS / 4; quad++) {
                uint2 a = left[quad * tile.pitch], b = right[quad * tile.pitch];
                add(sums[j][2 * quad], a.x + b.x, weight);
                add(sums[j][2 * quad + 1], a.y + b.y, weight);
            }
        }
    }
    static_assert(GF_NARROW_WEIGHT_BITS + GF_NARROW_FRACTION_BITS + 3 == 24, "the result is the top byte");
    uint32_t words[THREAD_ROWS];
    GF_UNROLL
    for (int row = 0; row < THREAD_ROWS; row++) {
        uint32_t rounded[4];
        GF_UNROLL
        for (int j = 0; j < 4; j++) {
            row_pair pair = sums[j][row / 2];
            rounded[j] = (row % 2 ? pair.high : pair.mixed - (pair.high << 16)) + (1 << 23);
        }
        words[row] = gather_bytes(rounded[0], rounded[1], rounded[2], rounded[3], 3);
    }
    store_words(work, words, 0);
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
