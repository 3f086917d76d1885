// One GPU as a context holds it: started on demand, with its pools, until it fails.
#pragma once
#include "core/budget.h"
#include "engine/gpu/wave.h"

#include <stdatomic.h>

// By default: enough for a dozen photos at once, which keeps a card busy. With CUDA's own memory, under 4 GB.
#define GF_USUAL_DEVICE_BYTES ((size_t)3000 << 20)

typedef struct gf_gpu {
    const gf_device_api *api;
    int index; // -1 until chosen
    double timeout;
    size_t most_bytes; // for runs together; the pool may keep a fifth more

    pthread_mutex_t lock;
    gf_device *device; // NULL until started
    gf_error failure;  // why it cannot be used, if it cannot
    bool hung;
    atomic_bool tried, prompted; // starting has ended, either way; `prompter` was asked for
    atomic_bool failed, warned;  // as `failure` says; and the caller has been told
    atomic_int requests;         // whose route leads here
    pthread_t prompter;
    bool has_prompter;

    gf_pool memory, pinned, streams;
    gf_pool tensors;         // which are the caller's, and so outside the budget
    size_t spare_bytes;      // the most that one run may take
    gf_budget budget;        // what runs may take together
    atomic_int shared_bytes; // for one block; no limit until the card has been asked
    atomic_bool has_tensor_cores;
    gf_waves waves;
} gf_gpu;

void gf_gpu_init(gf_gpu *gpu, const gf_device_api *api, const gpufilter_config *config);
void gf_gpu_destroy(gf_gpu *gpu);

// Starts it if need be. Fails at once, with the first cause, if it has ever failed.
bool gf_gpu_start(gf_gpu *gpu, gf_error *error);
// Starts it in the background. Returns whether gf_gpu_start would now have to wait for that.
bool gf_gpu_prompt(gf_gpu *gpu);

// Sleeps until the stream is idle, and takes note if the GPU fails.
bool gf_gpu_wait(gf_gpu *gpu, gf_stream *stream, gf_error *error);
// Takes note of a run's error: a fault or a timeout ends the GPU's use, but a lack of memory does not.
void gf_gpu_report(gf_gpu *gpu, const gf_error *error);
bool gf_is_gpu_failure(gpufilter_status status);
