// 3x3 convolution of 8-bit images with small weights, by dp4a. A thread makes 16 bytes of several rows.
//
//   input rows     a column's word     weights for the upper output     and for the lower
//       y - 1          byte 0                     top                           0
//       y              byte 1                    middle                        top
//       y + 1          byte 2                    bottom                       middle
//       y + 2          byte 3                      0                          bottom
//
// An output is three dot products: with its own column, and with those a pixel to either side.
#include "kernels/filters/tile.cuh"

enum {
    ROW_THREADS = GF_3X3_TILE_BYTES / 16,
    ROWS_EACH = GF_3X3_TILE_ROWS * ROW_THREADS / GF_BLOCK,
    WORDS = 6, // a thread's four, between one of each neighbour's
};

struct row_words {
    uint32_t words[WORDS];
};

GF_DEVICE row_words load_row(const uint8_t *mine) {
    uint4 chunk = *(const uint4 *)mine;
    return {
        {*(const uint32_t *)(mine - 4), chunk.x, chunk.y, chunk.z, chunk.w, *(const uint32_t *)(mine + 16)}};
}

// The top byte of `quotient(clamped sum)` is the result.
template <int channels, typename Quotient>
GF_DEVICE uint4 convolve_chunk(const gf_work &work, const uint32_t (&columns)[4 * WORDS],
                               const uint32_t (&weights)[3], const row_words &centre, Quotient quotient) {
    auto sample = [&](int x) {
        int sum = (int)work.convolve.bias;
        GF_UNROLL
        for (int dx = -1; dx <= 1; dx++)
            sum = dot_int8(columns[4 + x + dx * channels], weights[dx + 1], sum);
        return quotient((uint32_t)clamp_from_zero(sum, 255 * (int)work.convolve.divisor));
    };
    auto word = [&](int i) {
        uint32_t made =
            gather_bytes(sample(4 * i), sample(4 * i + 1), sample(4 * i + 2), sample(4 * i + 3), 3);
        return channels % 2 ? made
                            : blend(made, centre.words[1 + i], alpha_mask(gf_shape{1, 1, channels, 8}));
    };
    return uint4{word(0), word(1), word(2), word(3)};
}

template <int channels> GF_DEVICE void convolve_rows(const gf_work &work) {
    int column = thread_index() % ROW_THREADS, first = thread_index() / ROW_THREADS * ROWS_EACH;
    int index = block_x() * ROW_THREADS + column, top = block_top(work, GF_3X3_TILE_ROWS) + first;
    if (16 * index >= gf_row_bytes(work.to))
        return;
    uint32_t weights[2][3];
    GF_UNROLL
    for (int dx = 0; dx < 3; dx++) {
        const uint32_t *plain = (const uint32_t *)work.table + dx;
        weights[0][dx] = gather_bytes(__ldg(plain), __ldg(plain + 3), __ldg(plain + 6), 0, 0);
        weights[1][dx] = weights[0][dx] << 8;
    }
    const uint8_t *mine = shared_memory() + first * GF_3X3_PITCH + 16 * (1 + column);
    GF_NO_UNROLL
    for (int y = top; y < GF_MIN(top + ROWS_EACH, work.out.span.bottom); y += 2, mine += 2 * GF_3X3_PITCH) {
        const row_words rows[4] = {load_row(mine), load_row(mine + GF_3X3_PITCH),
                                   load_row(mine + 2 * GF_3X3_PITCH), load_row(mine + 3 * GF_3X3_PITCH)};
        uint32_t columns[4 * WORDS];
        GF_UNROLL
        for (int x = 0; x < 4 * WORDS; x++) {
            const uint32_t four[4] = {rows[0].words[x / 4], rows[1].words[x / 4], rows[2].words[x / 4],
                                      rows[3].words[x / 4]};
            columns[x] = transposed(four, x % 4);
        }
        GF_UNROLL
        for (int lower = 0; lower < 2; lower++) {
            auto convolve = [&](auto quotient) {
                return convolve_chunk<channels>(work, columns, weights[lower], rows[1 + lower], quotient);
            };
            uint4 made =
                work.convolve.multiplier
                    ? convolve([&](uint32_t sum) { return sum * work.convolve.multiplier; })
                    : convolve([&](uint32_t sum) { return gf_divide(sum, work.convolve.divider) << 24; });
            if (channels % 2 && work.finish)
                made = uint4{finished(work, made.x), finished(work, made.y), finished(work, made.z),
                             finished(work, made.w)};
            if (y + lower < work.out.span.bottom)
                store_chunk(work, y + lower, index, made);
        }
    }
}

GF_DEVICE void convolve_tile(const gf_work &work) {
    int left = block_x() * GF_3X3_TILE_BYTES, top = block_top(work, GF_3X3_TILE_ROWS);
    int bytes = GF_MIN(GF_ROUND_UP(gf_row_bytes(work.to) - left, 16), (int)GF_3X3_TILE_BYTES),
        rows = GF_MIN(work.out.span.bottom - top, (int)GF_3X3_TILE_ROWS);
    stage_rows(work, shared_memory(), left - 16, top - 1, GF_3X3_PITCH, bytes + 32, rows + 2);
    WITH_CHANNELS(convolve_rows, work);
}

// It needs no tensor cores, but would spill on the oldest cards, which lack dp4a.
GF_TENSOR_KERNEL(convolve_3x3, 4, convolve_tile(work))
