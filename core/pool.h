// Keeps blocks of one kind of memory for reuse.
#pragma once
#include "core/error.h"
#include <pthread.h>

typedef struct {
    void *(*allocate)(void *owner, size_t bytes, gf_error *error);
    void (*release)(void *owner, void *memory);
    void *owner;
} gf_allocator;

typedef struct gf_block gf_block;

typedef struct {
    gf_allocator allocator;
    pthread_mutex_t lock;
    gf_block *idle; // most recently used first
    size_t idle_bytes;
    _Atomic size_t idle_limit;
    _Atomic size_t held_bytes;  // idle or not
    size_t held_limit;          // idle blocks make way for new ones that would pass it; 0 for none
    _Atomic size_t slack_bytes; // what leased blocks have beyond what was asked for
    gf_block *stranded;
    bool exact; // no rounding and no reuse, so that sanitizers see each buffer's true end

    // Where allocating is slow, small blocks are cut in turn from a slab, which is idle once they all are.
    size_t slab_bytes;       // 0 for no slabs
    pthread_mutex_t cutting; // guards these two, and each slab's count of users
    gf_block *slab;
    size_t slab_used;
} gf_pool;

// The blocks that one run holds.
typedef struct {
    gf_pool *pool;
    gf_block *blocks;
    size_t slack_bytes;
} gf_lease;

extern const gf_allocator gf_heap;

void gf_pool_init(gf_pool *pool, gf_allocator allocator, size_t idle_limit);
// `release` is false when the memory's owner no longer answers.
void gf_pool_destroy(gf_pool *pool, bool release);
void gf_pool_drop_idle(gf_pool *pool);

// Sets `*memory` to at least `bytes`, aligned to 128, or to NULL for no bytes.
bool gf_lease_take(gf_lease *lease, size_t bytes, void **memory, gf_error *error);
void gf_lease_end(gf_lease *lease);
// For blocks that a device may still write to: they are never used again.
void gf_lease_strand(gf_lease *lease);
