// A context's GPUs, and which of them the next request should go to.
#pragma once
#include "engine/gpu/gpu.h"

enum { GF_MOST_GPUS = 64 };

// At least one, whether or not the machine has any. Destroy them and free the array.
bool gf_fleet_new(const gf_device_api *api, const gpufilter_config *config, gf_gpu **gpus, int *count,
                  gf_error *error);
// Starts them side by side. It is enough that one starts, unless another does not exist.
bool gf_fleet_start(gf_gpu *gpus, int count, gf_error *error);
// The one that should be done soonest, of those that have not failed and are not in `excluded`, which has a
// bit for each. NULL if there is none. It may have yet to start.
gf_gpu *gf_fleet_pick(gf_gpu *gpus, int count, uint64_t excluded);
