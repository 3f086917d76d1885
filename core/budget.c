#include "core/budget.h"

#include "core/freed_memory.h"
#include "core/watch.h"

typedef struct gf_claim {
    struct gf_claim *next;
} gf_claim;

void gf_budget_init(gf_budget *budget, size_t total) {
    *budget =
        (gf_budget){.lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER, .total = total};
}

void gf_budget_govern_heap(gf_budget *budget, gf_pool *heap, int threads) {
    budget->pool = heap;
    budget->is_heap = true;
    budget->small_run = budget->total / 8 / (size_t)threads;
}

// Below half, there is room for what the pool and malloc keep, and keeping it saves page faults.
static bool is_under_pressure(const gf_budget *budget) {
    return budget->demand > budget->total / 2;
}

void gf_budget_tidy(gf_budget *budget, size_t bytes) {
    if (!budget->is_heap)
        return;
    bool pressed = is_under_pressure(budget);
    if (pressed) {
        gf_pool_drop_idle(budget->pool);
        gf_release_freed_memory();
    }
    // No other thread can do this later, if the pressure comes while this one is idle.
    if (pressed || bytes > budget->small_run)
        gf_release_thread_reserve();
}

static bool has_room(const gf_budget *budget, size_t bytes) {
    size_t taken = budget->reserved + (budget->pool ? budget->pool->slack_bytes : 0);
    return !budget->reserved || (taken <= budget->total && bytes <= budget->total - taken);
}

static gf_claim **link_to(gf_budget *budget, const gf_claim *claim) {
    gf_claim **link = &budget->waiting;
    while (*link != claim)
        link = &(*link)->next;
    return link;
}

bool gf_budget_reserve(gf_budget *budget, size_t bytes, gf_patience patience) {
    budget->demand += bytes;
    gf_budget_tidy(budget, 0);
    gf_claim claim = {0};
    bool wanted = true;
    pthread_mutex_lock(&budget->lock);
    *link_to(budget, NULL) = &claim;
    while (wanted && patience != GF_OVERDRAW && (budget->waiting != &claim || !has_room(budget, bytes)))
        wanted = patience == GF_WAIT_FOR_ROOM && gf_wait_watching(&budget->changed, &budget->lock);
    *link_to(budget, &claim) = claim.next;
    if (wanted)
        budget->reserved += bytes;
    else
        budget->demand -= bytes;
    pthread_cond_broadcast(&budget->changed);
    pthread_mutex_unlock(&budget->lock);
    return wanted;
}

void gf_budget_overdraw(gf_budget *budget, size_t bytes) {
    pthread_mutex_lock(&budget->lock);
    budget->reserved += bytes;
    budget->demand += bytes;
    pthread_mutex_unlock(&budget->lock);
}

void gf_budget_return(gf_budget *budget, size_t bytes) {
    gf_budget_tidy(budget, bytes);
    pthread_mutex_lock(&budget->lock);
    budget->reserved -= bytes;
    budget->demand -= bytes;
    pthread_cond_broadcast(&budget->changed);
    pthread_mutex_unlock(&budget->lock);
}

void gf_budget_wait_until_unused(gf_budget *budget) {
    pthread_mutex_lock(&budget->lock);
    while (budget->reserved)
        pthread_cond_wait(&budget->changed, &budget->lock);
    pthread_mutex_unlock(&budget->lock);
}
