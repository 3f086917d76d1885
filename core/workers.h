// A thread pool whose threads start when first needed.
#pragma once
#include <pthread.h>
#include <stdbool.h>

typedef struct gf_task {
    void (*run)(struct gf_task *task);
    struct gf_task *next;
    bool done;
} gf_task;

enum { GF_MAX_THREADS = 1024 };

typedef struct {
    pthread_mutex_t lock;
    pthread_cond_t queued, finished;
    gf_task *first, *last;
    int limit, started, unfinished;
    bool stopping;
    pthread_t threads[GF_MAX_THREADS];
} gf_workers;

void gf_workers_init(gf_workers *workers, int limit);
void gf_workers_destroy(gf_workers *workers);

// Cannot fail: with no thread to be had, the caller runs the task.
void gf_workers_submit(gf_workers *workers, gf_task *task);
// A cancelled run does not wait its turn behind other runs: its task runs on the calling thread.
void gf_workers_wait(gf_workers *workers, gf_task *task);
// For a task that is no longer wanted. It runs only if it has already started; true if it had not.
bool gf_workers_withdraw(gf_workers *workers, gf_task *task);
