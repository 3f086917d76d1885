// Looks up each 8-bit sample's element, and stores it where the tensor's layout says.
#include "kernels/common/prelude.cuh"

GF_KERNEL(tensor) {
    const gf_tensor_params params = work.tensor;
    lane at = find_lane(work, work.to.channels, GF_TENSOR_ROWS);
    for (int y = at.y; at.stores && y < GF_MIN(at.y + GF_TENSOR_ROWS, work.out.span.bottom); y++) {
        const uint8_t *pixel = gf_row(work.in, y) + at.index * work.to.channels;
        size_t offset = gf_tensor_offset(&params, work.to, at.index, y);
        for (int c = 0; c < work.to.channels; c++, offset += params.channel_step) {
            uint32_t element = __ldg((const uint32_t *)work.table + c * GF_TENSOR_LEVELS + __ldg(pixel + c));
            for (int frame = 0; frame < params.frames; frame++)
                gf_store_element(work.out.data, offset + frame * params.frame_step, params.element_bytes,
                                 element);
        }
    }
}
