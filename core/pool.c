#include "core/pool.h"

#include "core/image.h"
#include <stdlib.h>
#include <sys/mman.h>

struct gf_block {
    gf_block *next;
    void *memory;
    size_t bytes;
    gf_block *slab; // that it was cut from, or NULL
    int users;      // of a slab: its cuts, and the pool while it is the one to cut
};

enum { HUGE_PAGE = 2 << 20, LEAST_CUTS = 4, CUT_ALIGNMENT = 256 };

static void *heap_allocate(void *owner, size_t bytes, gf_error *error) {
    (void)owner;
    // Faulting a frame in 4 KiB at a time costs a good part of decoding it.
    bool huge = bytes >= 4 * (size_t)HUGE_PAGE;
    void *memory = NULL;
    if (posix_memalign(&memory, huge ? HUGE_PAGE : 128, bytes) != 0) {
        (void)gf_fail_memory(error);
        return NULL;
    }
    if (huge)
        (void)madvise(memory, bytes, MADV_HUGEPAGE);
    return memory;
}

static void heap_release(void *owner, void *memory) {
    (void)owner;
    free(memory);
}

const gf_allocator gf_heap = {heap_allocate, heap_release, NULL};

void gf_pool_init(gf_pool *pool, gf_allocator allocator, size_t idle_limit) {
    *pool = (gf_pool){.allocator = allocator,
                      .lock = PTHREAD_MUTEX_INITIALIZER,
                      .idle_limit = idle_limit,
                      .cutting = PTHREAD_MUTEX_INITIALIZER};
}

static void free_blocks(gf_pool *pool, gf_block *block, bool release) {
    while (block) {
        gf_block *next = block->next;
        if (release)
            pool->allocator.release(pool->allocator.owner, block->memory);
        pool->held_bytes -= block->bytes;
        free(block);
        block = next;
    }
}

static void make_idle(gf_pool *pool, gf_block *block) {
    pthread_mutex_lock(&pool->lock);
    block->next = pool->idle;
    pool->idle = block;
    pool->idle_bytes += block->bytes;
    pthread_mutex_unlock(&pool->lock);
}

// Called with `cutting` held.
static void leave_slab(gf_pool *pool, gf_block *slab) {
    if (!--slab->users)
        make_idle(pool, slab);
    else if (slab == pool->slab && slab->users == 1)
        pool->slab_used = 0;
}

static void give_back(gf_pool *pool, gf_block *blocks) {
    for (gf_block *block = blocks, *next; block; block = next) {
        next = block->next;
        if (!block->slab) {
            make_idle(pool, block);
            continue;
        }
        pthread_mutex_lock(&pool->cutting);
        leave_slab(pool, block->slab);
        pthread_mutex_unlock(&pool->cutting);
        free(block);
    }
}

void gf_pool_destroy(gf_pool *pool, bool release) {
    give_back(pool, pool->stranded);
    if (pool->slab)
        leave_slab(pool, pool->slab);
    free_blocks(pool, pool->idle, release);
}

// Frees the least recently used idle blocks until at most `keep` bytes are left. True if any went.
static bool trim(gf_pool *pool, size_t keep) {
    pthread_mutex_lock(&pool->lock);
    gf_block *surplus = NULL;
    if (pool->idle_bytes > keep) {
        gf_block **link = &pool->idle;
        for (pool->idle_bytes = 0; *link && pool->idle_bytes + (*link)->bytes <= keep; link = &(*link)->next)
            pool->idle_bytes += (*link)->bytes;
        surplus = *link;
        *link = NULL;
    }
    pthread_mutex_unlock(&pool->lock);
    bool any = surplus != NULL;
    free_blocks(pool, surplus, true);
    return any;
}

void gf_pool_drop_idle(gf_pool *pool) {
    trim(pool, 0);
}

// Eight sizes to an octave, so that similar images share blocks and at most an eighth is wasted.
static size_t size_class(size_t bytes) {
    size_t step = 4096;
    while (step * 16 <= bytes)
        step *= 2;
    return GF_ROUND_UP(bytes, step);
}

static gf_block *take_idle(gf_pool *pool, size_t bytes) {
    // Freeing some to make room costs more than wasting one.
    bool takes_any = pool->held_limit && pool->held_bytes + bytes > pool->held_limit;
    pthread_mutex_lock(&pool->lock);
    gf_block **best = NULL;
    for (gf_block **link = &pool->idle; *link && !(best && (*best)->bytes == bytes); link = &(*link)->next) {
        size_t size = (*link)->bytes;
        if (size >= bytes && (size / 2 <= bytes || takes_any) && (!best || size < (*best)->bytes))
            best = link;
    }
    gf_block *block = best ? *best : NULL;
    if (block) {
        *best = block->next;
        pool->idle_bytes -= block->bytes;
    }
    pthread_mutex_unlock(&pool->lock);
    return block;
}

static gf_block *make_block(gf_pool *pool, size_t bytes, gf_error *error) {
    gf_block *block = malloc(sizeof *block);
    if (!block) {
        (void)gf_fail_memory(error);
        return NULL;
    }
    *block = (gf_block){.bytes = bytes};
    pthread_mutex_lock(&pool->lock);
    size_t busy = (pool->held_bytes += bytes) - pool->idle_bytes;
    pthread_mutex_unlock(&pool->lock);
    if (pool->held_limit)
        trim(pool, pool->held_limit - GF_MIN(busy, pool->held_limit));
    block->memory = pool->allocator.allocate(pool->allocator.owner, bytes, error);
    if (!block->memory && trim(pool, 0))
        block->memory = pool->allocator.allocate(pool->allocator.owner, bytes, error);
    if (block->memory)
        return block;
    pool->held_bytes -= bytes;
    free(block);
    return NULL;
}

static gf_block *find_block(gf_pool *pool, size_t bytes, gf_error *error) {
    size_t rounded = pool->exact ? bytes : size_class(bytes);
    gf_block *block = take_idle(pool, rounded);
    return block ? block : make_block(pool, rounded, error);
}

static bool renew_slab(gf_pool *pool, gf_error *error) {
    gf_block *full = pool->slab, *fresh = find_block(pool, pool->slab_bytes, error);
    if (!fresh)
        return false;
    fresh->users = 1;
    pool->slab = fresh;
    pool->slab_used = 0;
    if (full)
        leave_slab(pool, full);
    return true;
}

static gf_block *cut_block(gf_pool *pool, size_t bytes, gf_error *error) {
    gf_block *block = malloc(sizeof *block);
    if (!block) {
        (void)gf_fail_memory(error);
        return NULL;
    }
    pthread_mutex_lock(&pool->cutting);
    bool ok = (pool->slab && pool->slab_used + bytes <= pool->slab->bytes) || renew_slab(pool, error);
    if (ok) {
        *block = (gf_block){NULL, (uint8_t *)pool->slab->memory + pool->slab_used, bytes, pool->slab};
        pool->slab_used += GF_ROUND_UP(bytes, CUT_ALIGNMENT);
        pool->slab->users++;
    }
    pthread_mutex_unlock(&pool->cutting);
    if (!ok)
        free(block);
    return ok ? block : NULL;
}

bool gf_lease_take(gf_lease *lease, size_t bytes, void **memory, gf_error *error) {
    *memory = NULL;
    if (!bytes)
        return true;
    gf_pool *pool = lease->pool;
    bool small = !pool->exact && bytes <= pool->slab_bytes / LEAST_CUTS;
    gf_block *block = (small ? cut_block : find_block)(pool, bytes, error);
    if (!block)
        return false;
    lease->slack_bytes += block->bytes - bytes;
    pool->slack_bytes += block->bytes - bytes;
    block->next = lease->blocks;
    lease->blocks = block;
    *memory = block->memory;
    return true;
}

static gf_block *surrender(gf_lease *lease) {
    gf_block *blocks = lease->blocks;
    lease->pool->slack_bytes -= lease->slack_bytes;
    *lease = (gf_lease){lease->pool};
    return blocks;
}

void gf_lease_end(gf_lease *lease) {
    if (!lease->blocks)
        return;
    give_back(lease->pool, surrender(lease));
    trim(lease->pool, lease->pool->exact ? 0 : lease->pool->idle_limit);
}

void gf_lease_strand(gf_lease *lease) {
    if (!lease->blocks)
        return;
    gf_pool *pool = lease->pool;
    gf_block *first = surrender(lease), *last = first;
    while (last->next)
        last = last->next;
    pthread_mutex_lock(&pool->lock);
    last->next = pool->stranded;
    pool->stranded = first;
    pthread_mutex_unlock(&pool->lock);
}
