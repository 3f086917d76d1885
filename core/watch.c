#include "core/watch.h"

#include "core/machine.h"
#include <time.h>

enum { WAKE_NANOSECONDS = 20000000, NANOSECONDS = 1000000000 };

static _Thread_local gf_watch *current;

// Several times cheaper than gf_now.
static double rough_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

gf_watch *gf_watch_join(gf_watch *watch) {
    gf_watch *before = current;
    current = watch;
    return before;
}

gf_watch *gf_current_watch(void) {
    return current;
}

void gf_watch_begin(gf_watch *watch) {
    watch->owner = pthread_self();
    watch->next_report = rough_now() + watch->report_seconds;
    watch->outer = gf_watch_join(watch);
}

void gf_watch_end(const gf_watch *watch) {
    current = watch->outer;
}

static bool is_cancelled(const gf_watch *watch) {
    return watch->cancelled || *watch->all_cancelled || (watch->batch_cancelled && *watch->batch_cancelled) ||
           (watch->deadline > 0 && gf_now() >= watch->deadline);
}

static void report(gf_watch *watch) {
    current = NULL; // the callback may use the library
    if (!watch->on_progress(watch->user,
                            (watch->pages_done + watch->share) / (watch->pages ? watch->pages : 1)))
        watch->cancelled = true;
    current = watch;
    watch->next_report = rough_now() + watch->report_seconds;
}

bool gf_cancelled(void) {
    gf_watch *watch = current;
    if (!watch)
        return false;
    if (is_cancelled(watch))
        return true;
    if (!watch->on_progress || !pthread_equal(watch->owner, pthread_self()))
        return false;
    if (rough_now() >= watch->next_report)
        report(watch);
    return is_cancelled(watch);
}

bool gf_check_cancelled(gf_error *error) {
    return !gf_cancelled() || gf_fail(error, GPUFILTER_CANCELLED, "cancelled");
}

bool gf_report_progress(double share, gf_error *error) {
    current->share = share;
    current->next_report = 0;
    return gf_check_cancelled(error);
}

bool gf_wait_watching(pthread_cond_t *condition, pthread_mutex_t *lock) {
    struct timespec until;
    clock_gettime(CLOCK_REALTIME, &until);
    long nanoseconds = until.tv_nsec + WAKE_NANOSECONDS;
    until = (struct timespec){until.tv_sec + nanoseconds / NANOSECONDS, nanoseconds % NANOSECONDS};
    pthread_cond_timedwait(condition, lock, &until);
    if (!current || !current->on_progress)
        return !gf_cancelled();
    pthread_mutex_unlock(lock);
    bool cancelled = gf_cancelled();
    pthread_mutex_lock(lock);
    return !cancelled;
}
