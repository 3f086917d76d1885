#include "engine/gpu/gpu.h"

#include "core/machine.h"
#include <limits.h>
#include <stdlib.h>

enum {
    KEPT_PINNED_BYTES = 320 << 20, // for a batch's waves, and the tiles of those that stream
    PINNED_BYTES_PER_THREAD = 16 << 20,
    SLABS_IN_BUDGET = 128,   // on the device; a slow run may keep a whole one for a small part of it
    PINNED_SLABS_IN_ONE = 4, // files are smaller than their pixels, and pinning is slow
};

void gf_gpu_init(gf_gpu *gpu, const gf_device_api *api, const gpufilter_config *config) {
    *gpu = (gf_gpu){.api = api,
                    .index = config->use_gpu_index ? config->gpu_index : -1,
                    .timeout = config->gpu_timeout,
                    .most_bytes = config->max_gpu_memory / 6 * 5,
                    .shared_bytes = INT_MAX,
                    .lock = PTHREAD_MUTEX_INITIALIZER};
    gf_waves_init(&gpu->waves);
    gf_pool_init(&gpu->memory, (gf_allocator){api->allocate, api->release, NULL}, 0);
    gf_pool_init(&gpu->tensors, gpu->memory.allocator, 0);
    gf_pool_init(&gpu->pinned, (gf_allocator){api->pin, api->unpin, NULL},
                 GF_MAX(KEPT_PINNED_BYTES, (size_t)config->threads * PINNED_BYTES_PER_THREAD));
    gpu->pinned.held_limit = gpu->pinned.idle_limit;
    gf_pool_init(&gpu->streams, (gf_allocator){api->stream_new, api->stream_free, NULL}, SIZE_MAX);
}

void gf_gpu_destroy(gf_gpu *gpu) {
    if (gpu->has_prompter)
        pthread_join(gpu->prompter, NULL);
    gf_workers_destroy(&gpu->waves.threads);
    if (!gpu->device)
        return;
    gf_pool_destroy(&gpu->streams, !gpu->hung);
    gf_pool_destroy(&gpu->memory, !gpu->hung);
    gf_pool_destroy(&gpu->tensors, !gpu->hung);
    gf_pool_destroy(&gpu->pinned, !gpu->hung);
    gpu->api->close(gpu->device, gpu->hung);
}

static bool choose(const gf_device_api *api, int *index, gf_error *error) {
    int count;
    if (!api->count(&count, error))
        return false;
    if (*index >= count)
        return gf_fail(error, GPUFILTER_BAD_ARGUMENT, "there is no GPU %d; `gpufilter devices` lists them",
                       *index);
    if (count == 1)
        *index = 0;
    if (*index >= 0)
        return true;
    uint64_t most = 0;
    for (int i = 0; i < count; i++) {
        gpufilter_device device = {0};
        if (api->describe(i, &device, error) && (*index < 0 || device.free_memory > most)) {
            *index = i;
            most = device.free_memory;
        }
    }
    return *index >= 0;
}

// A wedged driver can block for ever while starting, so that happens on a thread that can be left behind.
// Whichever side is last frees this.
typedef struct {
    pthread_mutex_t lock;
    pthread_cond_t finished;
    bool done, abandoned;
    const gf_device_api *api;
    int index;
    gf_device *device;
    gf_device_limits limits;
    gf_error error;
} starter;

static void *start_device(void *argument) {
    starter *start = argument;
    if (!choose(start->api, &start->index, &start->error) ||
        !start->api->open(start->index, &start->device, &start->limits, &start->error))
        start->device = NULL;
    pthread_mutex_lock(&start->lock);
    start->done = true;
    bool abandoned = start->abandoned;
    pthread_cond_signal(&start->finished);
    pthread_mutex_unlock(&start->lock);
    if (abandoned && start->device)
        start->api->close(start->device, false);
    if (abandoned)
        free(start);
    return NULL;
}

static bool finishes_in_time(starter *start, double timeout) {
    pthread_t thread;
    if (pthread_create(&thread, NULL, start_device, start) != 0) {
        start_device(start);
        return true;
    }
    double deadline = gf_now() + timeout;
    pthread_mutex_lock(&start->lock);
    while (!start->done && gf_wait_until(&start->finished, &start->lock, deadline))
        continue;
    bool done = start->done;
    start->abandoned = !done;
    pthread_mutex_unlock(&start->lock);
    if (done)
        pthread_join(thread, NULL);
    else
        pthread_detach(thread);
    return done;
}

static bool start(gf_gpu *gpu, gf_error *error) {
    starter *attempt = malloc(sizeof *attempt);
    if (!attempt)
        return gf_fail_memory(error);
    *attempt = (starter){.lock = PTHREAD_MUTEX_INITIALIZER, .api = gpu->api, .index = gpu->index};
    gf_condition_init(&attempt->finished);
    if (!finishes_in_time(attempt, gpu->timeout))
        return gf_fail_timeout(error, gpu->timeout);
    *error = attempt->error; // NOLINT(clang-analyzer-unix.Malloc): only an abandoned one frees itself
    gpu->device = attempt->device;
    gpu->index = attempt->index;
    gpu->memory.allocator.owner = gpu->pinned.allocator.owner = gpu->streams.allocator.owner = gpu->device;
    gpu->tensors.allocator.owner = gpu->device;
    // The rest allows for the pool's rounding and the driver's own needs.
    gpu->spare_bytes = attempt->limits.free_bytes / 4 * 3;
    gpu->shared_bytes = attempt->limits.shared_bytes;
    gpu->has_tensor_cores = attempt->limits.has_tensor_cores;
    gf_budget_init(&gpu->budget, GF_MIN(gpu->spare_bytes, gpu->most_bytes));
    gpu->budget.pool = &gpu->memory;
    gpu->memory.idle_limit = gpu->memory.held_limit = gpu->budget.total / 5 * 6;
    gpu->memory.slab_bytes = gpu->budget.total / SLABS_IN_BUDGET;
    gpu->pinned.slab_bytes = gpu->memory.slab_bytes / PINNED_SLABS_IN_ONE;
    free(attempt);
    return gpu->device != NULL;
}

bool gf_gpu_start(gf_gpu *gpu, gf_error *error) {
    pthread_mutex_lock(&gpu->lock);
    if (!gpu->device && !gpu->failure.status && !start(gpu, error))
        gpu->failure = *error;
    *error = gpu->failure;
    gpu->failed = error->status != GPUFILTER_OK;
    gpu->tried = true;
    pthread_mutex_unlock(&gpu->lock);
    return error->status == GPUFILTER_OK;
}

static void *start_unattended(void *gpu) {
    gf_error kept_for_later;
    gf_gpu_start(gpu, &kept_for_later);
    return NULL;
}

bool gf_gpu_prompt(gf_gpu *gpu) {
    if (gpu->tried || atomic_exchange(&gpu->prompted, true))
        return !gpu->tried;
    gpu->has_prompter = pthread_create(&gpu->prompter, NULL, start_unattended, gpu) == 0;
    return gpu->has_prompter;
}

bool gf_gpu_wait(gf_gpu *gpu, gf_stream *stream, gf_error *error) {
    // After one timeout, other streams do not each sit out another.
    bool ok = gf_gpu_start(gpu, error) && gpu->api->wait(stream, gpu->timeout, error);
    if (!ok)
        gf_gpu_report(gpu, error);
    return ok;
}

void gf_gpu_report(gf_gpu *gpu, const gf_error *error) {
    pthread_mutex_lock(&gpu->lock);
    if (!gpu->failure.status && (error->status == GPUFILTER_GPU_FAILED || error->status == GPUFILTER_TIMEOUT))
        gpu->failure = *error;
    gpu->failed = gpu->failure.status != GPUFILTER_OK;
    gpu->hung |= error->status == GPUFILTER_TIMEOUT;
    pthread_mutex_unlock(&gpu->lock);
}

bool gf_is_gpu_failure(gpufilter_status status) {
    return status == GPUFILTER_NO_GPU || status == GPUFILTER_NO_GPU_MEMORY ||
           status == GPUFILTER_GPU_FAILED || status == GPUFILTER_TIMEOUT;
}

gpufilter_status gpufilter_device_count(int *count, gpufilter_error *error) {
    gf_error failure;
    return gf_conclude(gf_cuda.count(count, &failure), &failure, error);
}

gpufilter_status gpufilter_device_current(int *index, gpufilter_error *error) {
    gf_error failure;
    int count;
    bool ok = gf_cuda.count(&count, &failure);
    *index = ok ? gf_cuda.current() : 0;
    return gf_conclude(ok, &failure, error);
}

gpufilter_status gpufilter_device_describe(int index, gpufilter_device *device, gpufilter_error *error) {
    gf_error failure;
    gpufilter_device found = {0};
    bool ok = index >= 0 ? choose(&gf_cuda, &index, &failure) && gf_cuda.describe(index, &found, &failure)
                         : gf_fail(&failure, GPUFILTER_BAD_ARGUMENT, "GPUs are numbered from 0");
    gf_export_struct(device, &found, sizeof found);
    return gf_conclude(ok, &failure, error);
}
