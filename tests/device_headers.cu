// Reaches every line of the device headers that depends on the architecture or the toolkit. It is only
// compiled.
#include "kernels/filters/bands.cuh"
#include "kernels/filters/sample_pairs.cuh"

GF_KERNEL(everything) {
    uint4 left = load_matrix((const uint8_t *)stage_words(work, 1) + matrix_offset(16), 16);
    int sums[4] = {dot_int8(left.x, left.y, 0), dot_int16(left.x, left.y, left.z, 0),
                   (int)dot_uint8(left.y, left.z, 0), (int)dot_uint16(left.y, left.z, left.w, 0)};
    multiply_add<false>(sums, left, uint2{left.x, left.y});
    multiply_add<true>(sums, left, uint2{left.z, left.w});
    multiply_add<true>(sums, load_transposed([](int row) { return shared_memory() + 16 * row; }), uint2{});
    gf_lanes a = from_odd_bytes(sums[0]), b = from_odd_bytes(sums[1]);
    store_chunk(work, 0, 0,
                uint4{to_odd_bytes(gf_lesser(a, b)), gf_greater(a, b),
                      (uint32_t)clamp_from_zero(sums[2], sums[3]),
                      blend(left.x, left.y, (uint32_t)rough_root((float)left.z))});
}
