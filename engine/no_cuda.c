// The device table of a build without nvcc.
#include "engine/device.h"

static bool count(int *found, gf_error *error) {
    *found = 0;
    return gf_fail(error, GPUFILTER_NO_GPU,
                   "this build has no CUDA code; install the CUDA Toolkit and run make again");
}

const gf_device_api gf_cuda = {.count = count};
