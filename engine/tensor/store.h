// The memory of a loader's tensors, on the host or the device.
//
// A caller may free a tensor while its own kernels have yet to read it. So device memory rests until the
// device has caught up with the caller, and only then is used again.
#pragma once
#include "engine/gpu/gpu.h"

typedef struct {
    gf_gpu *gpu;          // NULL for the host
    gf_pool *pool, heap;  // the first is the second, or the GPU's
    pthread_mutex_t lock; // guards the rest
    gf_lease resting[4];
    size_t resting_count;
    bool other_streams; // than the default one may be reading those
} gf_store;

// The GPU has started.
void gf_store_init(gf_store *store, gf_gpu *gpu);
void gf_store_destroy(gf_store *store);

// Starts a lease.
bool gf_store_take(gf_store *store, gf_lease *lease, size_t bytes, void **memory, gf_error *error);
void gf_store_give_back(gf_store *store, gf_lease *lease, bool other_streams);

// These have finished on return.
bool gf_store_write(gf_store *store, void *to, const void *from, size_t bytes, gf_error *error);
bool gf_store_read(gf_store *store, void *to, const void *from, size_t bytes, gf_error *error);
bool gf_store_clear(gf_store *store, void *memory, size_t bytes, gf_error *error);
