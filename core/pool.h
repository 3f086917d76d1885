// Keeps blocks of one kind of memory for reuse, and holds concurrent runs to a budget.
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
    size_t idle_bytes, idle_limit;
    _Atomic size_t held_bytes; // idle or not
    size_t held_limit;         // idle blocks make way for new ones that would pass it; 0 for none
    gf_block *stranded;
    bool exact; // no rounding and no reuse, so that sanitizers see each buffer's true end
} gf_pool;

// The blocks that one run holds.
typedef struct {
    gf_pool *pool;
    gf_block *blocks;
} gf_lease;

extern const gf_allocator gf_heap;

void gf_pool_init(gf_pool *pool, gf_allocator allocator, size_t idle_limit);
// `release` is false when the memory's owner no longer answers.
void gf_pool_destroy(gf_pool *pool, bool release);

// Sets `*memory` to at least `bytes`, aligned to 128, or to NULL for no bytes.
bool gf_lease_take(gf_lease *lease, size_t bytes, void **memory, gf_error *error);
void gf_lease_end(gf_lease *lease);
// For blocks that a device may still write to: they are never used again.
void gf_lease_strand(gf_lease *lease);

typedef struct {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    size_t total, reserved;
    uint64_t next_ticket, serving;
} gf_budget;

void gf_budget_init(gf_budget *budget, size_t total);
// Waits, in order of arrival, until `bytes` (at most the total) are free.
void gf_budget_reserve(gf_budget *budget, size_t bytes);
void gf_budget_return(gf_budget *budget, size_t bytes);
