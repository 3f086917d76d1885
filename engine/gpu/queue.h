// A run's work for the GPU: sent to a stream of its own, or else noted down for a wave.
#pragma once
#include "engine/gpu/device.h"

typedef struct {
    gf_copy copy; // with no rows for a launch
    gf_launch launch;
    gf_work work;
} gf_command;

typedef struct {
    const gf_device_api *api;
    gf_stream *stream; // or NULL
    gf_command *noted;
    int count, capacity;
    bool serial; // one thread block works on it for long, so it travels with its like and delays no others
} gf_queue;

// A gf_launcher.
bool gf_queue_launch(void *queue, const gf_launch *launch, const gf_work *work, gf_error *error);
// Between pinned and device memory, in whole chunks of 16 bytes.
bool gf_queue_transfer(gf_queue *queue, bool to_device, void *to, const void *from, size_t bytes,
                       gf_error *error);
