// Separable filters of small radius on opaque 8-bit images, with both passes in registers.
//
//           halo   GF_TILE_BYTES   halo
//          +----+--+--+--+--+--+--+----+
//   warp 0 |    |  |##|##|##|  |  |    |  16 rows
//   warp 1 |    |       -->       |    |  16 rows
//          +----+-----------------+----+
//
// The tile is staged in shared memory. A warp walks along its rows in steps of 32 bytes. Each step filters 32
// columns down, from 32 rows. The last two or three results (##) are the window that it then filters across.
#include "kernels/filters/blur_methods.cuh"

// Where `load_transposed` must look for a thread to get rows 4m to 4m + 3, and the four 16 below.
GF_DEVICE int row_to_transpose(int n) {
    return n % 2 + n % 8 / 2 * 4 + n / 8 % 2 * 2 + n / 16 * 16;
}

template <typename Method>
GF_DEVICE byte_planes filter_down(const uint8_t *corner, int pitch,
                                  const uint4 (&band)[Method::weight_bytes]) {
    int sums[2][2][Method::weight_bytes][4] = {}; // by half, and by even or odd columns
    GF_UNROLL
    for (int half = 0; half < 2; half++) {
        uint4 pairs =
            load_transposed([&](int n) { return corner + row_to_transpose(n) * pitch + 16 * half; });
        GF_UNROLL
        for (int odd = 0; odd < 2; odd++) {
            uint32_t selector = odd ? 0x7531 : 0x6420;
            uint2 columns = {__byte_perm(pairs.x, pairs.y, selector),
                             __byte_perm(pairs.z, pairs.w, selector)};
            GF_UNROLL
            for (int byte = 0; byte < Method::weight_bytes; byte++)
                multiply_add<false>(sums[half][odd][byte], band[byte], columns);
        }
    }
    return split_into_planes([&](int j, int i) {
        return Method::column([&](int place) { return sums[i % 2][j % 2][place][i / 2 * 2 + j / 2]; });
    });
}

template <typename Method, int steps>
GF_DEVICE void filter_across(const gf_work &work, const byte_planes (&window)[steps],
                             const band_step (&band)[steps][Method::weight_bytes],
                             uint32_t (&samples)[PRODUCTS][4]) {
    GF_UNROLL
    for (int j = 0; j < PRODUCTS; j++) {
        int sums[Method::weight_bytes + 1][4] = {};
        GF_UNROLL
        for (int i = 0; i < steps * Method::weight_bytes; i++) {
            int step = i / Method::weight_bytes, byte = i % Method::weight_bytes;
            uint2 weights = weights_of_product(band[step][byte], j);
            multiply_add<false>(sums[byte], window[step].low, weights);
            multiply_add<false>(sums[byte + 1], window[step].high, weights);
        }
        GF_UNROLL
        for (int i = 0; i < 4; i++)
            samples[j][i] = Method::sample(work, [&](int place) { return sums[place][i]; });
    }
}

template <typename Method, int steps> GF_DEVICE void blur_small(const gf_work &work) {
    constexpr int halo = 16 * (steps - 1), pitch = GF_SMALL_BLUR_PITCH, bytes = Method::weight_bytes;
    int radius = gf_blur_radius(&work), left = block_x() * GF_TILE_BYTES,
        top = block_top(work, GF_SMALL_BLUR_ROWS);
    int chunks = GF_CEIL_DIV(GF_MIN(gf_row_bytes(work.to) - left, (int)GF_TILE_BYTES), 32);
    int rows = GF_MIN(work.out.span.bottom - top, (int)GF_SMALL_BLUR_ROWS), my_top = 16 * warp_index();
    uint4 down[bytes];
    band_step across[steps][bytes];
    GF_UNROLL
    for (int byte = 0; byte < bytes; byte++) {
        down[byte] = __ldg(band_down(work, radius) + my_place_down() + byte * gf_band_words_down(1) / 4);
        GF_UNROLL
        for (int step = 0; step < steps; step++)
            across[step][byte] = load_band(my_band_across<Method>(work) + STEP_CHUNKS * step +
                                           byte * gf_band_words_across(steps) / 4);
    }
    const uint8_t *tile = shared_memory();
    stage_rows(work, shared_memory(), left - halo, top - radius, pitch, 32 * chunks + 2 * halo,
               rows + 2 * radius);
    if (my_top >= rows)
        return;
    byte_planes window[steps];
    auto columns_of = [&](int chunk) {
        return filter_down<Method>(tile + my_top * pitch + 32 * chunk, pitch, down);
    };
    GF_UNROLL
    for (int step = 1; step < steps; step++)
        window[step] = columns_of(step - 1);
    GF_NO_UNROLL
    for (int chunk = 0; chunk < chunks; chunk++) {
        GF_UNROLL
        for (int step = 1; step < steps; step++)
            window[step - 1] = window[step];
        window[steps - 1] = columns_of(chunk + steps - 1);
        uint32_t samples[PRODUCTS][4];
        filter_across<Method>(work, window, across, samples);
        store_blurred<Method>(
            work, top + my_top, left + 32 * chunk, [&](int j, int i) { return samples[j][i]; },
            [&](int y, int offset) {
                return *(const uint2 *)(tile + (y - top + radius) * pitch + halo + offset - left);
            });
    }
}

GF_TENSOR_KERNEL(blur_small_2_steps, 3, (blur_small<short_gaussian, 2>(work)))
GF_TENSOR_KERNEL(blur_small_3_steps, 2, (blur_small<short_gaussian, 3>(work)))
GF_TENSOR_KERNEL(box_small, 3,
                 (gf_steps_across(work.from, work.box.radius) == 2 ? blur_small<box_mean, 2>(work)
                                                                   : blur_small<box_mean, 3>(work)))
