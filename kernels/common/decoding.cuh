// What the decoders' kernels share.
#pragma once
#include "kernels/common/scan.cuh"

template <typename T> GF_DEVICE T *scratch_at(const gf_work &work, uint32_t offset) {
    return (T *)((uint8_t *)work.scratch + offset);
}

GF_DEVICE void leave_to_the_cpu(const gf_work &work) {
    work.decode.report->irregular = 1;
}
