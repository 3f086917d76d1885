#include "engine/context.h"

#include <stdlib.h>
#include <unistd.h>

enum { MAX_STREAMS = 64 };

// A child has a copy of the context without its threads, whose locks may be held for ever. Its files and its
// GPU are still the parent's.
static bool is_inherited(const gpufilter_context *context) {
    return context->process != getpid();
}

bool gf_context_check(const gpufilter_context *context, gf_error *error) {
    if (!context)
        return gf_fail(error, GPUFILTER_BAD_ARGUMENT, "the context is NULL");
    return !is_inherited(context) ||
           gf_fail(error, GPUFILTER_BAD_ARGUMENT,
                   "the context was made before fork(); make a new one in this process");
}

static bool complete_config(gpufilter_config *config, gf_error *error) {
    if (!config->threads) {
        int cpus = gf_available_cpus("");
        config->threads = GF_MIN(cpus, GF_MAX_THREADS);
    }
    if (!config->max_pixels)
        config->max_pixels = GF_DEFAULT_MAX_PIXELS;
    if (!config->max_memory)
        config->max_memory = gf_available_memory("") / 2;
    if (!config->max_gpu_memory)
        config->max_gpu_memory = GF_USUAL_DEVICE_BYTES;
    if (config->gpu_timeout == 0)
        config->gpu_timeout = 60;
    return gf_check_range(config->backend, 0, GPUFILTER_BACKEND_REFERENCE, "backend", error) &&
           gf_check_range(config->decode, 0, GPUFILTER_DECODE_GPU, "decode", error) &&
           gf_check_range(config->gpu_index, 0, INT32_MAX, "gpu_index", error) &&
           gf_check_range(config->threads, 1, GF_MAX_THREADS, "threads", error) &&
           gf_check_range(config->streams, 0, MAX_STREAMS, "streams", error) &&
           gf_check_range(config->tile_rows, 0, INT32_MAX, "tile_rows", error) &&
           (config->gpu_timeout > 0 ||
            gf_fail(error, GPUFILTER_BAD_ARGUMENT, "gpu_timeout must be positive"));
}

bool gf_context_new(const gpufilter_config *callers, const gf_device_api *api, gpufilter_context **made,
                    gf_error *error) {
    *made = NULL;
    gpufilter_config config;
    gf_import_struct(&config, sizeof config, callers);
    if (!complete_config(&config, error))
        return false;
    gpufilter_context *context = calloc(1, sizeof *context);
    if (!context)
        return gf_fail_memory(error);
    if (!gf_fleet_new(api, &config, &context->gpus, &context->gpu_count, error)) {
        free(context);
        return false;
    }
    config.gpus = NULL; // which was the caller's
    context->config = config;
    context->process = getpid();
    context->report_seconds = 0.02;
    context->isa = gf_best_isa();
    gf_workers_init(&context->workers, config.threads);
    gf_pool_init(&context->heap, gf_heap, GF_MIN(config.max_memory / 8, (size_t)512 << 20));
    gf_budget_init(&context->budget, config.max_memory);
    gf_budget_govern_heap(&context->budget, &context->heap, config.threads);
    pthread_mutex_init(&context->axes.lock, NULL);
    pthread_mutex_init(&context->shards_lock, NULL);
    gf_outputs_init(&context->outputs);
    if (config.backend == GPUFILTER_BACKEND_GPU &&
        !gf_fleet_start(context->gpus, context->gpu_count, error)) {
        gpufilter_context_free(context);
        return false;
    }
    *made = context;
    return true;
}

gpufilter_status gpufilter_context_new(const gpufilter_config *config, gpufilter_context **context,
                                       gpufilter_error *error) {
    gf_error failure;
    return gf_conclude(gf_context_new(config, &gf_cuda, context, &failure), &failure, error);
}

void gpufilter_context_free(gpufilter_context *context) {
    if (!context || is_inherited(context))
        return;
    gpufilter_batch_free(context->shards);
    gf_budget_wait_until_unused(&context->budget); // by errands that cancelled runs left behind
    gf_workers_destroy(&context->workers);
    for (int i = 0; i < context->gpu_count; i++)
        gf_gpu_destroy(&context->gpus[i]);
    free(context->gpus);
    gf_pool_destroy(&context->heap, true);
    gf_axis_cache_free(&context->axes);
    free(context);
}

int gpufilter_context_threads(const gpufilter_context *context) {
    return context->config.threads;
}

void gpufilter_context_cancel(gpufilter_context *context) {
    if (is_inherited(context))
        return;
    context->cancelled = true;
    gf_outputs_cancel(&context->outputs);
}

gpufilter_status gpufilter_pinned_new(gpufilter_context *context, size_t bytes, void **memory,
                                      gpufilter_error *error) {
    gf_error failure;
    gf_gpu *gpu = context->gpus;
    bool started = gf_context_check(context, &failure) && gf_gpu_start(gpu, &failure);
    *memory = started ? gpu->api->pin(gpu->device, GF_MAX(bytes, 1), &failure) : NULL;
    return gf_conclude(*memory != NULL, &failure, error);
}

void gpufilter_pinned_free(gpufilter_context *context, void *memory) {
    if (is_inherited(context))
        return;
    gf_gpu *gpu = context->gpus;
    pthread_mutex_lock(&gpu->lock);
    bool hung = gpu->hung;
    pthread_mutex_unlock(&gpu->lock);
    if (memory && !hung)
        gpu->api->unpin(gpu->device, memory);
}
