// What runs share.
#pragma once
#include "core/machine.h"
#include "core/watch.h"
#include "core/workers.h"
#include "engine/gpu/fleet.h"
#include "filters/resample_weights.h"
#include "io/output.h"
#include <stdatomic.h>

#define GF_DEFAULT_MAX_PIXELS UINT64_C(4000000000)

struct gpufilter_context {
    gpufilter_config config; // with the defaults filled in
    pid_t process;           // the one that has its threads and locks
    double report_seconds;   // see gf_watch
    gf_isa isa;
    gf_workers workers;
    gf_pool heap;
    gf_budget budget;
    gf_gpu *gpus;
    int gpu_count;
    gf_outputs outputs;
    gf_axis_cache axes;
    pthread_mutex_t shards_lock;
    gpufilter_batch *shards; // made for the first
    atomic_int running_shards;
    atomic_bool cancelled;
};

// gpufilter_context_new with another device behind it.
bool gf_context_new(const gpufilter_config *config, const gf_device_api *api, gpufilter_context **context,
                    gf_error *error);
// Fails for NULL, and in a forked child.
bool gf_context_check(const gpufilter_context *context, gf_error *error);
