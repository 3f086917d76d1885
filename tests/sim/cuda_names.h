// Included ahead of each .cu file when g++ builds it for the simulated device.
#pragma once
#include "tests/sim/block.h"

#define threadIdx sim_thread
#define blockIdx sim_block
#define gridDim sim_grid
#define __syncthreads() sim_barrier(__LINE__)
#define __syncwarp() sim_barrier(-__LINE__)

static inline uint8_t *shared_memory() {
    return sim_shared;
}
