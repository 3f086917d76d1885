#include "engine/gpu/fleet.h"

#include <math.h>
#include <stdlib.h>

bool gf_fleet_new(const gf_device_api *api, const gpufilter_config *config, gf_gpu **gpus, int *count,
                  gf_error *error) {
    if (config->all_gpus + config->use_gpu_index + (config->gpu_count != 0) > 1 ||
        (config->gpu_count && !config->gpus))
        return gf_fail(error, GPUFILTER_BAD_ARGUMENT, "give only one of a GPU's index, a list, and all_gpus");
    if (!gf_check_range(config->gpu_count, 0, GF_MOST_GPUS, "gpu_count", error))
        return false;
    for (int i = 0; i < config->gpu_count; i++)
        if (!gf_check_range(config->gpus[i], 0, INT32_MAX, "a GPU's index", error))
            return false;
    int found = 0;
    gf_error said_when_started;
    if (config->all_gpus && !api->count(&found, &said_when_started))
        found = 0;
    *count = GF_CLAMP(found + config->gpu_count, 1, GF_MOST_GPUS);
    if (!(*gpus = malloc((size_t)*count * sizeof **gpus)))
        return gf_fail_memory(error);
    for (int i = 0; i < *count; i++) {
        gf_gpu_init(&(*gpus)[i], api, config);
        if (found || config->gpu_count)
            (*gpus)[i].index = found ? i : config->gpus[i];
    }
    return true;
}

bool gf_fleet_start(gf_gpu *gpus, int count, gf_error *error) {
    for (int i = 1; i < count; i++)
        gf_gpu_prompt(&gpus[i]);
    bool any = false;
    for (int i = 0; i < count; i++) {
        any |= gf_gpu_start(&gpus[i], error);
        if (error->status == GPUFILTER_BAD_ARGUMENT)
            return false;
    }
    return any;
}

// A card's waves take longer when it is slow or shared with another program. Nobody waits for a card to start
// while another is ready, nor for its memory while another has room, which would hold up the whole queue.
static double expected_seconds(const gf_gpu *gpu) {
    const double least_seconds = 1e-3, when_full = 1e3, starting_seconds = 1e12;
    if (!gpu->tried)
        return starting_seconds;
    bool is_full = gpu->budget.demand > gpu->budget.total / 4 * 3;
    return (gpu->requests + 1) * (gpu->waves.mean_seconds + least_seconds) * (is_full ? when_full : 1);
}

gf_gpu *gf_fleet_pick(gf_gpu *gpus, int count, uint64_t excluded) {
    gf_gpu *best = NULL;
    double least = INFINITY;
    for (int i = 0; i < count; i++) {
        double seconds = gpus[i].failed || excluded >> i & 1 ? INFINITY : expected_seconds(&gpus[i]);
        if (seconds < least) {
            least = seconds;
            best = &gpus[i];
        }
    }
    return best;
}
