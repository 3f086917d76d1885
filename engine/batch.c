// The public batch: a queue of requests, and threads that each take one as far as it will go.
//
// A request that is away, in a wave or back from one, holds memory and needs a thread to free it. So while
// any is, no thread may sleep until there is memory: it puts its request back, and starts no other.
#include "engine/batch.h"

#include "engine/request.h"
#include <math.h>
#include <stdlib.h>
#include <sys/resource.h>

enum {
    MOST_BRANCHES = 64,
    QUEUED_PER_THREAD = 16, // these three count branches
    LEAST_QUEUED = 64,
    MOST_AWAY = 512, // to each GPU
    // What a branch has outside the budget, with room to spare: its files, their buffers and its metadata.
    DESCRIPTORS_EACH = 4,
    BYTES_EACH = 2 << 20,
};

typedef struct item {
    gf_request request; // first, so that the request is the item
    gpufilter_batch *batch;
    struct item *next;
    bool is_unpinned;
    double left_at, away_seconds;   // for its last wave, and in all
    char *paths[1 + MOST_BRANCHES]; // copies of the caller's
    size_t path_count;
    gf_branch branches[];
} item;

typedef struct {
    item *first, *last;
    size_t branches;
} item_list;

struct gpufilter_batch {
    gpufilter_context *context;
    void (*on_end)(void *user, const gpufilter_outcome *outcome);
    size_t most_queued, most_away, most_away_bytes;
    atomic_bool cancelled;

    pthread_mutex_t lock; // guards the rest
    pthread_cond_t has_work, changed;
    item_list queued, returned, unpinned; // the last are back too, but have yet to take their host memory
    size_t submitted, ended;              // requests, since it was last idle
    size_t away, away_bytes;
    double wave_seconds, mean_free_threads;
    bool short_of_memory, closing;
    int started, idle;
    pthread_t threads[];
};

static void free_item(item *self) {
    for (size_t i = 0; i < self->path_count; i++)
        free(self->paths[i]);
    free(self);
}

static void put(item_list *list, item *added, bool in_front) {
    added->next = in_front ? list->first : NULL;
    if (!added->next) {
        *(list->first ? &list->last->next : &list->first) = added;
        list->last = added;
    } else {
        list->first = added;
    }
    list->branches += added->request.count;
}

static item *take(item_list *list) {
    item *first = list->first;
    list->first = first->next;
    list->branches -= first->request.count;
    return first;
}

// Where the next work is, or NULL.
static item_list *next_list(gpufilter_batch *batch) {
    if (batch->returned.first)
        return &batch->returned;
    if (batch->unpinned.first && batch->away_bytes < batch->most_away_bytes)
        return &batch->unpinned;
    return batch->queued.first && !(batch->away && batch->short_of_memory) ? &batch->queued : NULL;
}

// Room means half the queue, so that a caller who fills it is seldom woken.
static bool has_reached(const gpufilter_batch *batch, gpufilter_until until) {
    return until == GPUFILTER_UNTIL_ROOM ? batch->queued.branches <= batch->most_queued / 2
                                         : !batch->submitted;
}

static void *serve(void *argument);

// A thread that takes work calls this too, so one call rouses as many as are needed.
static void rouse(gpufilter_batch *batch) {
    if (!next_list(batch))
        return;
    if (batch->idle)
        pthread_cond_signal(&batch->has_work);
    else if (batch->started < batch->context->config.threads &&
             pthread_create(&batch->threads[batch->started], NULL, serve, batch) == 0)
        batch->started++;
    else if (!batch->started) // whoever waits does the work
        pthread_cond_broadcast(&batch->changed);
}

static void on_return(void *owner) {
    item *self = owner;
    gpufilter_batch *batch = self->batch;
    pthread_mutex_lock(&batch->lock);
    self->away_seconds += gf_now() - self->left_at;
    put(self->is_unpinned ? &batch->unpinned : &batch->returned, self, false);
    rouse(batch);
    pthread_mutex_unlock(&batch->lock);
}

static size_t away_bytes_of(const item *self) {
    return self->is_unpinned ? 0 : self->request.attempt.host_bytes;
}

// The rest are called with the lock held, and those that do slow work let go of it meanwhile.
static void send_away(gpufilter_batch *batch, item *self) {
    gf_member *member = &self->request.run.member;
    batch->away += self->request.count;
    self->is_unpinned = member->queue.serial;
    batch->short_of_memory &= !self->is_unpinned;
    batch->away_bytes += away_bytes_of(self);
    member->on_return = on_return;
    member->owner = self;
    self->left_at = gf_now();
    pthread_mutex_unlock(&batch->lock);
    gf_wave_join(self->request.route.gpu, member);
    pthread_mutex_lock(&batch->lock);
}

static item *take_work(gpufilter_batch *batch) {
    item_list *list = next_list(batch);
    if (list != &batch->queued) {
        item *self = take(list);
        batch->away -= self->request.count;
        batch->away_bytes -= away_bytes_of(self);
        return self;
    }
    bool had_room = has_reached(batch, GPUFILTER_UNTIL_ROOM);
    item *self = take(&batch->queued);
    if (!had_room && has_reached(batch, GPUFILTER_UNTIL_ROOM))
        pthread_cond_broadcast(&batch->changed);
    for (size_t i = 0; self->request.step == GF_TO_OPEN && i < self->request.count; i++) {
        size_t *hint = &self->branches[i].job.options.batch_size;
        *hint = *hint ? *hint : batch->submitted;
    }
    return self;
}

// One thread in four stays free for those who return, now and on average, or the GPU would lose more than the
// cores gain.
static gf_traffic survey_traffic(gpufilter_batch *batch) {
    int threads = batch->context->config.threads, free_threads = threads - batch->started + batch->idle,
        kept_free = threads / 4;
    batch->mean_free_threads += (free_threads - batch->mean_free_threads) / 64;
    bool can_spare = GF_MIN(free_threads, batch->mean_free_threads) >= kept_free;
    bool is_full = batch->away >= batch->most_away || batch->away_bytes >= batch->most_away_bytes;
    return (gf_traffic){batch->away > 0, batch->away && is_full, can_spare ? batch->wave_seconds : 0};
}

static void work(gpufilter_batch *batch) {
    item *self = take_work(batch);
    gf_traffic traffic = survey_traffic(batch);
    size_t ended = batch->ended;
    rouse(batch);
    pthread_mutex_unlock(&batch->lock);
    gf_halt halt = gf_request_advance(&self->request, traffic);
    double away_seconds = self->away_seconds;
    if (halt == GF_ENDED)
        free_item(self);
    pthread_mutex_lock(&batch->lock);
    if (halt == GF_AWAITS_WAVE) {
        send_away(batch, self);
    } else if (halt == GF_AWAITS_MEMORY) {
        put(&batch->queued, self, true);
        batch->short_of_memory = batch->ended == ended;
    } else {
        if (away_seconds > 0)
            batch->wave_seconds = gf_mean_wave_seconds(batch->wave_seconds, away_seconds);
        batch->short_of_memory = false;
        if (++batch->ended == batch->submitted) {
            batch->ended = batch->submitted = 0;
            pthread_cond_broadcast(&batch->changed);
        }
    }
}

static void *serve(void *argument) {
    gpufilter_batch *batch = argument;
    pthread_mutex_lock(&batch->lock);
    while (!batch->closing) {
        if (next_list(batch)) {
            work(batch);
            continue;
        }
        batch->idle++;
        pthread_cond_wait(&batch->has_work, &batch->lock);
        batch->idle--;
    }
    pthread_mutex_unlock(&batch->lock);
    return NULL;
}

static size_t count_most_away(const gpufilter_context *context) {
    const gpufilter_config *config = &context->config;
    struct rlimit descriptors = {RLIM_INFINITY};
    getrlimit(RLIMIT_NOFILE, &descriptors);
    size_t most = GF_MIN(descriptors.rlim_cur / DESCRIPTORS_EACH, config->max_memory / BYTES_EACH);
    return GF_MIN(most, (size_t)context->gpu_count * MOST_AWAY);
}

gpufilter_status gpufilter_batch_new(gpufilter_context *context,
                                     void (*on_end)(void *, const gpufilter_outcome *),
                                     gpufilter_batch **made, gpufilter_error *error) {
    gf_error failure;
    *made = NULL;
    if (!gf_context_check(context, &failure) ||
        !(on_end || gf_fail(&failure, GPUFILTER_BAD_ARGUMENT, "on_end is NULL")))
        return gf_conclude(false, &failure, error);
    size_t threads = (size_t)context->config.threads;
    gpufilter_batch *batch = *made = malloc(sizeof *batch + threads * sizeof *batch->threads);
    if (!batch)
        return gf_conclude(gf_fail_memory(&failure), &failure, error);
    *batch = (gpufilter_batch){context,
                               on_end,
                               GF_MAX(QUEUED_PER_THREAD * threads, LEAST_QUEUED),
                               count_most_away(context),
                               (size_t)context->gpu_count * GF_MOST_AWAY_BYTES,
                               .lock = PTHREAD_MUTEX_INITIALIZER,
                               .has_work = PTHREAD_COND_INITIALIZER};
    gf_condition_init(&batch->changed);
    return gf_conclude(true, NULL, error);
}

static void tell_caller(gf_request *request, const gf_branch *branch, const gpufilter_outcome *outcome) {
    ((item *)request)->batch->on_end(branch->job.options.user, outcome);
}

static bool keep_path(item *self, const char **path, gf_error *error) {
    char **copy = &self->paths[self->path_count++];
    return !*path || (*path = *copy = strdup(*path)) || gf_fail_memory(error);
}

static bool make_item(gpufilter_batch *batch, const gpufilter_source *source,
                      const gpufilter_branch *branches, size_t count, gf_tensor_slot *slot, item **made,
                      gf_error *error) {
    item *self = *made = calloc(1, sizeof *self + (count + (count > 1)) * sizeof *self->branches);
    if (!self)
        return gf_fail_memory(error);
    gf_request *request = &self->request;
    self->batch = batch;
    request->context = batch->context;
    request->branches = self->branches;
    request->on_end = tell_caller;
    if (!gf_input_describe(&request->input, &request->from, source, error) ||
        !keep_path(self, &request->from.path, error))
        return false;
    for (size_t i = 0; i < count; i++) {
        // The caller's struct may be of another version, and so of another size.
        const void *branch = (const char *)branches + i * branches->size;
        if (!gf_request_add_branch(request, branch, error) ||
            !keep_path(self, &self->branches[i].target.path, error))
            return false;
        self->branches[i].job.batch_cancelled = slot ? slot->cancelled : &batch->cancelled;
        self->branches[i].slot = slot;
    }
    return gf_job_check_cancelled(&self->branches->job, error);
}

static bool enqueue(gpufilter_batch *batch, item *self, gf_error *error) {
    pthread_mutex_lock(&batch->lock);
    // A callback cannot wait for room, which only its return may make.
    bool has_room = batch->queued.branches < batch->most_queued || gf_is_inside_request();
    if (has_room) {
        put(&batch->queued, self, false);
        batch->submitted++;
        rouse(batch);
    }
    pthread_mutex_unlock(&batch->lock);
    return has_room || gf_fail(error, GPUFILTER_BUSY, "the batch is full; wait for room, and submit again");
}

bool gf_batch_submit(gpufilter_batch *batch, const gpufilter_source *source, const gpufilter_branch *branches,
                     size_t count, gf_tensor_slot *slot, gf_error *error) {
    item *self = NULL;
    bool ok = (batch && source && branches) ||
              gf_fail(error, GPUFILTER_BAD_ARGUMENT, "the batch, the source or the branches are NULL");
    ok = ok && gf_check_range((long long)count, 1, MOST_BRANCHES, "the count of branches", error) &&
         make_item(batch, source, branches, count, slot, &self, error) && enqueue(batch, self, error);
    if (!ok && self)
        free_item(self);
    return ok;
}

gpufilter_status gpufilter_batch_submit(gpufilter_batch *batch, const gpufilter_source *source,
                                        const gpufilter_branch *branches, size_t count,
                                        gpufilter_error *error) {
    gf_error failure;
    return gf_conclude(gf_batch_submit(batch, source, branches, count, NULL, &failure), &failure, error);
}

void gf_batch_work_if_unmanned(gpufilter_batch *batch) {
    pthread_mutex_lock(&batch->lock);
    bool unmanned = !batch->started;
    pthread_mutex_unlock(&batch->lock);
    if (unmanned)
        gpufilter_batch_wait(batch, GPUFILTER_UNTIL_DONE, -1);
}

static bool is_usable(const gpufilter_batch *batch) {
    gf_error inherited;
    return batch && gf_context_check(batch->context, &inherited);
}

bool gpufilter_batch_wait(gpufilter_batch *batch, gpufilter_until until, double seconds) {
    if (!is_usable(batch))
        return true;
    double deadline = seconds < 0 ? INFINITY : gf_now() + seconds;
    pthread_mutex_lock(&batch->lock);
    for (bool in_time = true; in_time && !has_reached(batch, until);) {
        if (!batch->started && next_list(batch))
            work(batch);
        else
            in_time = gf_wait_until(&batch->changed, &batch->lock, deadline);
    }
    bool reached = has_reached(batch, until);
    pthread_mutex_unlock(&batch->lock);
    return reached;
}

void gpufilter_batch_cancel(gpufilter_batch *batch) {
    if (batch)
        batch->cancelled = true;
}

void gpufilter_batch_free(gpufilter_batch *batch) {
    if (!is_usable(batch))
        return;
    gpufilter_batch_cancel(batch);
    gpufilter_batch_wait(batch, GPUFILTER_UNTIL_DONE, -1);
    pthread_mutex_lock(&batch->lock);
    batch->closing = true;
    pthread_cond_broadcast(&batch->has_work);
    pthread_mutex_unlock(&batch->lock);
    for (int i = 0; i < batch->started; i++)
        pthread_join(batch->threads[i], NULL);
    free(batch);
}
