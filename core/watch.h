// How long work learns that its run is cancelled. Each thread knows which run it is working for, so loops and
// libraries' callbacks can ask without being handed anything.
#pragma once
#include "core/error.h"
#include <pthread.h>
#include <stdatomic.h>

typedef struct gf_watch {
    const atomic_bool *all_cancelled, *batch_cancelled; // the second may be NULL
    bool (*on_progress)(void *user, double share);      // or NULL
    void *user;
    double deadline;          // by gf_now; 0 for none
    int pages_done, pages;    // a run is of one page, and the caller is told the share of them all
    double report_seconds;    // between calls of `on_progress` while the share stands still
    struct gf_budget *budget; // pays for work that the run leaves behind

    atomic_bool cancelled;
    pthread_t owner;
    double share, next_report;
    struct gf_watch *outer;
} gf_watch;

// The calling thread is the run's own until it ends the watch. Watches nest.
void gf_watch_begin(gf_watch *watch);
void gf_watch_end(const gf_watch *watch);
// Makes this thread work for another's run, or for none. Returns the one before.
gf_watch *gf_watch_join(gf_watch *watch);
gf_watch *gf_current_watch(void);

// Cheap enough for every row. Once true it stays true, so work may stop short and let a later check fail.
bool gf_cancelled(void);
bool gf_check_cancelled(gf_error *error);
// Tells the caller, who may cancel. For the run's own thread.
bool gf_report_progress(double share, gf_error *error);

// pthread_cond_wait, but it also wakes now and then. Returns false if the run is cancelled.
bool gf_wait_watching(pthread_cond_t *condition, pthread_mutex_t *lock);
