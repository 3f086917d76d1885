#include "engine/tensor/store.h"

#include "core/frame.h"
#include <string.h>

enum { KEPT_TENSORS = 4, STAGING_BYTES = 4 << 20 };

void gf_store_init(gf_store *store, gf_gpu *gpu) {
    *store = (gf_store){gpu, gpu ? &gpu->tensors : &store->heap, .lock = PTHREAD_MUTEX_INITIALIZER};
    gf_pool_init(&store->heap, gf_heap, 0);
}

// A stream, and pinned memory to copy through, for work that is waited for at once.
typedef struct {
    gf_gpu *gpu;
    gf_lease streams, pins;
    void *stream, *staging;
} chore;

static bool begin(chore *self, gf_gpu *gpu, size_t staging_bytes, gf_error *error) {
    *self = (chore){gpu, {&gpu->streams}, {&gpu->pinned}};
    return gf_gpu_start(gpu, error) && gf_lease_take(&self->streams, 1, &self->stream, error) &&
           gf_lease_take(&self->pins, staging_bytes, &self->staging, error);
}

static bool settle(const chore *self, gf_error *error) {
    return gf_gpu_wait(self->gpu, self->stream, error);
}

static bool end(chore *self, bool ok, const gf_error *error) {
    if (!ok)
        gf_gpu_report(self->gpu, error);
    (ok ? gf_lease_end : gf_lease_strand)(&self->streams);
    (ok ? gf_lease_end : gf_lease_strand)(&self->pins);
    return ok;
}

// Called with the lock held, which it gives up.
static bool reclaim(gf_store *store, gf_error *error) {
    gf_lease leases[GF_COUNT(store->resting)];
    size_t count = store->resting_count;
    bool other_streams = store->other_streams;
    memcpy(leases, store->resting, sizeof leases);
    store->resting_count = 0;
    store->other_streams = false;
    pthread_mutex_unlock(&store->lock);
    if (!count)
        return true;
    chore self;
    bool ok = begin(&self, store->gpu, 0, error) &&
              store->gpu->api->follow(self.stream, other_streams, error) && settle(&self, error);
    for (size_t i = 0; i < count; i++)
        (ok ? gf_lease_end : gf_lease_strand)(&leases[i]);
    return end(&self, ok, error);
}

void gf_store_destroy(gf_store *store) {
    gf_error ignored;
    pthread_mutex_lock(&store->lock);
    if (reclaim(store, &ignored) && (!store->gpu || gf_gpu_start(store->gpu, &ignored)))
        gf_pool_drop_idle(store->pool);
}

bool gf_store_take(gf_store *store, gf_lease *lease, size_t bytes, void **memory, gf_error *error) {
    *lease = (gf_lease){store->pool};
    store->pool->idle_limit = gf_multiply_sizes(bytes, KEPT_TENSORS);
    pthread_mutex_lock(&store->lock);
    return reclaim(store, error) && gf_lease_take(lease, bytes, memory, error);
}

void gf_store_give_back(gf_store *store, gf_lease *lease, bool other_streams) {
    if (!store->gpu || !lease->blocks) {
        gf_lease_end(lease);
        return;
    }
    gf_error kept_by_the_gpu;
    pthread_mutex_lock(&store->lock);
    store->resting[store->resting_count++] = *lease;
    store->other_streams |= other_streams;
    if (store->resting_count == GF_COUNT(store->resting))
        reclaim(store, &kept_by_the_gpu);
    else
        pthread_mutex_unlock(&store->lock);
}

static bool move(gf_store *store, bool to_device, uint8_t *to, const uint8_t *from, size_t bytes,
                 gf_error *error) {
    if (!store->gpu) {
        memcpy(to, from, bytes);
        return true;
    }
    chore self;
    bool ok = begin(&self, store->gpu, GF_MIN(bytes, STAGING_BYTES), error);
    for (size_t done = 0, part; ok && done < bytes; done += part) {
        part = GF_MIN(bytes - done, STAGING_BYTES);
        if (to_device)
            memcpy(self.staging, from + done, part);
        gf_copy copy = {to_device, to_device ? to + done : self.staging,
                        part,      to_device ? self.staging : from + done,
                        part,      part,
                        1};
        ok = store->gpu->api->copy(self.stream, &copy, error) && settle(&self, error);
        if (ok && !to_device)
            memcpy(to + done, self.staging, part);
    }
    return end(&self, ok, error);
}

bool gf_store_write(gf_store *store, void *to, const void *from, size_t bytes, gf_error *error) {
    return move(store, true, to, from, bytes, error);
}

bool gf_store_read(gf_store *store, void *to, const void *from, size_t bytes, gf_error *error) {
    return move(store, false, to, from, bytes, error);
}

bool gf_store_clear(gf_store *store, void *memory, size_t bytes, gf_error *error) {
    if (!store->gpu || !bytes) {
        memset(memory, 0, bytes);
        return true;
    }
    chore self;
    bool ok = begin(&self, store->gpu, 0, error) &&
              store->gpu->api->clear(self.stream, memory, bytes, error) && settle(&self, error);
    return end(&self, ok, error);
}
