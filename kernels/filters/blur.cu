// Separable filters of any radius on opaque 8-bit images, on the tensor cores.
//
//    halo    GF_BLUR_TILE_BYTES    halo
//   +----+----+----+----+----+----+----+
//   | w0 | w2 | w4 | w6 | w0 | w2 | w4 |  16 rows
//   | w1 | w3 | w5 | w7 | w1 | w3 | w5 |  16 rows
//   +----+----+----+----+----+----+----+
//
// Warps take chunks of 32 columns in turn: first down, from global memory, and then across. In between, a
// chunk waits in shared memory as 32 threads' low planes and then their high ones.
#include "kernels/filters/blur_methods.cuh"

enum { HIGH_PLANE = 32, CHUNK_PLANES = 64 }; // in uint4s

template <bool gray_input>
GF_DEVICE void load_inner_rows(const gf_work &work, int top, int offset, uint32_t (&words)[ROWS_EACH]) {
    each_inner_row(work, top, (gray_input ? 3 : 1) * offset,
                   [&](int i, const uint8_t *word) { words[i] = load_inner_word(word, 0, gray_input); });
}

// This thread's word of each of its rows.
GF_DEVICE void load_rows(const gf_work &work, int top, int offset, uint32_t (&words)[ROWS_EACH]) {
    if (has_inner_rows(work, top) && is_inside_row(work, offset, 4))
        return work.gray_input ? load_inner_rows<true>(work, top, offset, words)
                               : load_inner_rows<false>(work, top, offset, words);
    edge_word edge = find_edge_word(work, offset);
    GF_NO_UNROLL
    for (int i = 0; i < ROWS_EACH; i++) {
        GF_UNROLL
        for (int k = 1; k < ROWS_EACH; k++)
            words[k - 1] = words[k];
        words[ROWS_EACH - 1] = load_edge_word(work, gf_input_row(&work, top + row_below_top(i)), edge);
    }
}

// The samples are the right matrix. Quads take their words in such an order that the results come out just
// where this thread needs them for the pass across.
template <typename Method> GF_DEVICE void filter_columns(const gf_work &work, int top, int left, uint4 *out) {
    int radius = gf_blur_radius(&work), steps = gf_steps_down(radius);
    const uint4 *band = band_down(work, radius) + my_place_down();
    int sums[Method::weight_bytes][4][4] = {}; // at most 255 * 255 * 2001
    each_step(steps, [&](int step) {
        uint32_t words[ROWS_EACH] = {};
        load_rows(work, top - radius + 32 * step + 4 * quad_member(),
                  left + quad_index() / 2 * 4 + quad_index() % 2 * 16, words);
        GF_UNROLL
        for (int byte = 0; byte < Method::weight_bytes; byte++) {
            uint4 weights = __ldg(band + 32 * step + byte * gf_band_words_down(steps) / 4);
            GF_UNROLL
            for (int j = 0; j < 4; j++)
                multiply_add<false>(sums[byte][j], weights,
                                    uint2{transposed(words, j), transposed(words + 4, j)});
        }
    });
    byte_planes planes = split_into_planes(
        [&](int j, int i) { return Method::column([&](int place) { return sums[place][j][i]; }); });
    out[0] = planes.low;
    out[HIGH_PLANE] = planes.high;
}

template <typename Method>
GF_DEVICE void filter_rows(const gf_work &work, int top, int left, const uint4 *columns) {
    int steps = gf_steps_across(work.from, gf_blur_radius(&work));
    const uint4 *band = my_band_across<Method>(work);
    int sums[Method::weight_bytes + 1][PRODUCTS][4] = {}; // the whole is below 2^32
    each_step(steps, [&](int step) {
        GF_UNROLL
        for (int byte = 0; byte < Method::weight_bytes; byte++) {
            band_step weights = load_band(band + STEP_CHUNKS * step + byte * gf_band_words_across(steps) / 4);
            add_band<false>(sums[byte], columns[CHUNK_PLANES * step], weights);
            add_band<false>(sums[byte + 1], columns[CHUNK_PLANES * step + HIGH_PLANE], weights);
        }
    });
    store_blurred<Method>(
        work, top, left,
        [&](int j, int i) { return Method::sample(work, [&](int place) { return sums[place][j][i]; }); },
        [&](int y, int offset) { return load_input_bytes(work, y, offset); });
}

template <typename Method> GF_DEVICE void filter_tile(const gf_work &work) {
    static_assert(GF_TILE_ROWS == 32, "two groups of rows");
    int width = gf_tile_width(&work, GF_BLUR_TILE_BYTES);
    int halo = gf_halo_bytes(work.from, gf_blur_radius(&work)), left = block_x() * width;
    int chunks = GF_MIN(GF_CEIL_DIV(gf_row_bytes(work.to) - left, 32), width / 32),
        padded = chunks + halo / 16;
    int warp = warp_index(), top = block_top(work, GF_TILE_ROWS) + warp % 2 * 16;
    uint4 *columns = (uint4 *)shared_memory() + warp % 2 * CHUNK_PLANES * padded + thread_index() % 32;
    GF_NO_UNROLL
    for (int chunk = warp / 2; chunk < padded; chunk += WARPS / 2)
        filter_columns<Method>(work, top, left - halo + 32 * chunk, columns + CHUNK_PLANES * chunk);
    __syncthreads();
    GF_NO_UNROLL
    for (int chunk = warp / 2; chunk < chunks; chunk += WARPS / 2)
        filter_rows<Method>(work, top, left + 32 * chunk, columns + CHUNK_PLANES * chunk);
}

GF_DENSE_KERNEL(blur_fused, 3) {
    filter_tile<short_gaussian>(work);
}

GF_TENSOR_KERNEL(box_fused, 3, filter_tile<box_mean>(work))

// A long blur's halo would crowd out a tile, so its two passes meet in scratch. Gives this thread's place
// there, for the 16 rows from `top` and the 32 columns of `chunk`, which counts from the halo's start.
GF_DEVICE uint4 *scratch_columns(const gf_work &work, int top, int chunk) {
    size_t before = (size_t)(top - work.out.span.top) / 16 * gf_blur_chunks(work.from, work.separable.radius);
    return (uint4 *)work.scratch + CHUNK_PLANES * (before + chunk) + thread_index() % 32;
}

// Warps lie one above the other, since they read mostly the same rows.
GF_KERNEL(long_blur_columns) {
    int top = block_top(work, 16 * WARPS) + warp_index() * 16;
    int left = 32 * block_x() - gf_halo_bytes(work.from, work.separable.radius);
    if (top < work.out.span.bottom)
        filter_columns<long_gaussian>(work, top, left, scratch_columns(work, top, block_x()));
}

GF_KERNEL(long_blur_rows) {
    int top = block_top(work, 16), chunk = block_x() * WARPS + warp_index();
    if (top < work.out.span.bottom && 32 * chunk < gf_row_bytes(work.to))
        filter_rows<long_gaussian>(work, top, 32 * chunk, scratch_columns(work, top, chunk));
}
