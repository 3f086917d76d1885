// The bilateral filter. At 8 bits, a block stages a square and its halo with a word for each pixel, so that a
// colour distance is one instruction:
//
//   shared memory   | weights by distance | row | row | ...      rows are GF_BILATERAL_PITCH words
//   a pixel         | R | G | B | 1 |    or    | gray | 1 | 0 | 0 |      the 1 sums the weights
//
// A thread makes ROWS_EACH pixels of a column. It takes opposite neighbours together, since they have the
// same weight by place, and dp2a multiplies both by 16 bits of their weights. At 16 bits a thread makes one
// pixel.
#include "kernels/filters/tile.cuh"

template <int channels> GF_DEVICE void smooth_pixel(const gf_work &work, pixel_tile tile) {
    const gf_shape shape = {work.from.width, work.from.height, channels, 16};
    int radius = work.bilateral.radius, side = 2 * radius + 1;
    const uint32_t *by_place = (const uint32_t *)work.table, *by_distance = by_place + side * side;
    uint64_t sums[4] = {};
    for (int dy = -radius; dy <= radius; dy++)
        for (int dx = -radius; dx <= radius; dx++)
            if (uint32_t nearness = __ldg(by_place++))
                gf_add_bilateral(shape, tile.centre,
                                 tile.centre + dy * tile.pitch + dx * gf_pixel_bytes(shape), nearness,
                                 by_distance, sums);
    gf_store_bilateral(shape, tile.centre, sums, gf_row(work.out, tile.y) + tile.x * gf_pixel_bytes(shape));
}

GF_KERNEL(bilateral16) {
    pixel_tile tile = stage_pixels(work, work.bilateral.radius, work.bilateral.radius);
    if (tile.stores)
        WITH_CHANNELS(smooth_pixel, work, tile);
}

enum {
    SIDE = GF_BILATERAL_SIDE,
    PITCH = GF_BILATERAL_PITCH,
    ROWS_EACH = SIDE * SIDE / GF_BLOCK,
    MOST_PAIRS = 128, // whose products of 16 bits and 8 fit a word
    CENTRE_BITS = 30, // of the centre's weight
};

GF_DEVICE uint32_t load_colours(const gf_work &work, int x, int y) {
    const uint8_t *row = gf_input_row(&work, y);
    bool is_gray = work.from.channels < 3;
    uint32_t one = is_gray ? 1 << 8 : 1 << 24;
    if (!row || x == GF_OUTSIDE)
        return one;
    const uint8_t *pixel = row + x * work.from.channels;
    return one | __ldg(pixel) | (is_gray ? 0 : __ldg(pixel + 1) << 8 | __ldg(pixel + 2) << 16);
}

// `sums` has each byte of a pixel times the weights' low halves, and times their high ones.
template <int bytes>
GF_DEVICE void add_pair(uint32_t (&sums)[bytes][2], uint32_t centre, uint32_t a, uint32_t b,
                        uint32_t nearness) {
    const uint32_t *by_distance = (const uint32_t *)shared_memory();
    uint32_t first = __umulhi(nearness, by_distance[__vsadu4(a, centre)]),
             second = __umulhi(nearness, by_distance[__vsadu4(b, centre)]);
    const uint32_t halves[2] = {__byte_perm(first, second, 0x5410), __byte_perm(first, second, 0x7632)};
    GF_UNROLL
    for (int c = 0; c < bytes; c += 2) {
        uint32_t samples = __byte_perm(a, b, c ? 0x7362 : 0x5140);
        GF_UNROLL
        for (int half = 0; half < 2; half++) {
            sums[c][half] = dot_low_upair(samples, halves[half], sums[c][half]);
            sums[c + 1][half] = dot_high_upair(samples, halves[half], sums[c + 1][half]);
        }
    }
}

template <int colours>
GF_DEVICE void smooth_column(const gf_work &work, const uint32_t *mine, int x, int top) {
    constexpr int bytes = colours + 1;
    int radius = work.bilateral.radius, side = 2 * radius + 1;
    const uint32_t *by_place = (const uint32_t *)work.table + side * side / 2;
    // A sum is below 2^50. Before its halves could overflow, what they have from 2^24 up is carried.
    uint32_t centres[ROWS_EACH], halves[ROWS_EACH][bytes][2] = {}, carried[ROWS_EACH][bytes];
    GF_UNROLL
    for (int i = 0; i < ROWS_EACH * bytes; i++) {
        centres[i / bytes] = mine[i / bytes * PITCH];
        carried[i / bytes][i % bytes] = byte_of(centres[i / bytes], i % bytes) << (CENTRE_BITS - 24);
    }
    GF_NO_UNROLL
    for (int dy = 0, reach = radius, pairs = 0; dy <= radius; dy++) {
        while (reach * reach + dy * dy > radius * radius)
            reach--;
        if ((pairs += 2 * reach + 1) > MOST_PAIRS) {
            pairs = 2 * reach + 1;
            GF_UNROLL
            for (int i = 0; i < ROWS_EACH * bytes; i++) {
                uint32_t(&sum)[2] = halves[i / bytes][i % bytes];
                sum[1] += sum[0] >> 16;
                carried[i / bytes][i % bytes] += sum[1] >> 8;
                sum[0] &= 0xFFFF;
                sum[1] &= 0xFF;
            }
        }
        GF_NO_UNROLL
        for (int dx = dy ? -reach : 1; dx <= reach; dx++) {
            uint32_t nearness = __ldg(by_place + dy * side + dx);
            const uint32_t *after = mine + dy * PITCH + dx, *before = mine - dy * PITCH - dx;
            GF_UNROLL
            for (int i = 0; i < ROWS_EACH; i++)
                add_pair(halves[i], centres[i], after[i * PITCH], before[i * PITCH], nearness);
        }
    }
    auto sum = [&](int i, int c) {
        return ((uint64_t)carried[i][c] << 24) + ((uint64_t)halves[i][c][1] << 16) + halves[i][c][0];
    };
    int channels = work.from.channels;
    GF_UNROLL
    for (int i = 0; i < ROWS_EACH; i++) {
        if (top + i >= work.out.span.bottom)
            break;
        uint8_t *out = gf_row(work.out, top + i) + x * channels;
        GF_UNROLL
        for (int c = 0; c < colours; c++)
            out[c] = (uint8_t)gf_rounded_quotient(sum(i, c), sum(i, colours));
        if (channels > colours)
            out[colours] = gf_row(work.in, top + i)[x * channels + colours];
    }
}

GF_DENSE_KERNEL(bilateral8, 3) {
    int radius = work.bilateral.radius, side = 2 * radius + 1, staged = SIDE + 2 * radius;
    int left = block_x() * SIDE, top = block_top(work, SIDE);
    uint32_t *by_distance = (uint32_t *)shared_memory(), *tile = by_distance + GF_BILATERAL_DISTANCES;
    GF_NO_UNROLL
    for (int i = thread_index(); i <= 255 * gf_colours(work.from); i += GF_BLOCK)
        by_distance[i] = __ldg((const uint32_t *)work.table + side * side + i);
    int step = GF_BLOCK / staged, first = thread_index() / staged, column = thread_index() - first * staged;
    int source = gf_border_index(left - radius + column, work.from.width, work.border);
    for (int row = first; row < staged && first < step; row += step)
        tile[row * PITCH + column] = load_colours(work, source, top - radius + row);
    __syncthreads();
    int x = thread_index() % SIDE, y = thread_index() / SIDE * ROWS_EACH;
    const uint32_t *mine = tile + (y + radius) * PITCH + radius + x;
    if (left + x < work.to.width && top + y < work.out.span.bottom)
        work.from.channels < 3 ? smooth_column<1>(work, mine, left + x, top + y)
                               : smooth_column<3>(work, mine, left + x, top + y);
}
