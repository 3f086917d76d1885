// Holds concurrent runs to a limit on memory.
#pragma once
#include "core/pool.h"

typedef struct gf_budget {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    size_t total, reserved;
    struct gf_claim *waiting; // in order of arrival
    _Atomic size_t demand;    // reserved or waited for
    gf_pool *pool;            // whose slack counts too; may be NULL

    // For host memory, which stays with the process after it is freed.
    bool is_heap;
    size_t small_run; // all threads may keep this much each, and hardly touch the limit
} gf_budget;

void gf_budget_init(gf_budget *budget, size_t total);
// Makes it give freed memory back to the system whenever the limit comes near.
void gf_budget_govern_heap(gf_budget *budget, gf_pool *heap, int threads);

// What to do when there is no room.
typedef enum { GF_WAIT_FOR_ROOM, GF_DO_WITHOUT, GF_OVERDRAW } gf_patience;

// Claims are met in order of arrival, and `bytes` is at most the total. False if it did without, or if the
// run was cancelled while it waited.
bool gf_budget_reserve(gf_budget *budget, size_t bytes, gf_patience patience);
// Reserves at once, for memory that is already in use.
void gf_budget_overdraw(gf_budget *budget, size_t bytes);
// Both are for the thread that allocated the memory, once it is freed. Returning includes tidying.
void gf_budget_tidy(gf_budget *budget, size_t bytes);
void gf_budget_return(gf_budget *budget, size_t bytes);
void gf_budget_wait_until_unused(gf_budget *budget);
