#include "core/workers.h"

#include "core/watch.h"

void gf_workers_init(gf_workers *workers, int limit) {
    *workers = (gf_workers){.lock = PTHREAD_MUTEX_INITIALIZER,
                            .queued = PTHREAD_COND_INITIALIZER,
                            .finished = PTHREAD_COND_INITIALIZER,
                            .limit = limit};
}

void gf_workers_destroy(gf_workers *workers) {
    pthread_mutex_lock(&workers->lock);
    workers->stopping = true;
    pthread_cond_broadcast(&workers->queued);
    pthread_mutex_unlock(&workers->lock);
    for (int i = 0; i < workers->started; i++)
        pthread_join(workers->threads[i], NULL);
}

// Called with the lock held.
static void run_first(gf_workers *workers) {
    gf_task *task = workers->first;
    workers->first = task->next;
    pthread_mutex_unlock(&workers->lock);
    task->run(task);
    pthread_mutex_lock(&workers->lock);
    task->done = true;
    workers->unfinished--;
    pthread_cond_broadcast(&workers->finished);
}

static void *serve(void *argument) {
    gf_workers *workers = argument;
    pthread_mutex_lock(&workers->lock);
    while (!workers->stopping) {
        if (workers->first)
            run_first(workers);
        else
            pthread_cond_wait(&workers->queued, &workers->lock);
    }
    pthread_mutex_unlock(&workers->lock);
    return NULL;
}

void gf_workers_submit(gf_workers *workers, gf_task *task) {
    pthread_mutex_lock(&workers->lock);
    task->next = NULL;
    task->done = false;
    if (workers->first)
        workers->last->next = task;
    else
        workers->first = task;
    workers->last = task;
    workers->unfinished++;
    if (workers->started < workers->unfinished && workers->started < workers->limit &&
        pthread_create(&workers->threads[workers->started], NULL, serve, workers) == 0)
        workers->started++;
    if (workers->started)
        pthread_cond_signal(&workers->queued);
    else
        run_first(workers);
    pthread_mutex_unlock(&workers->lock);
}

// Called with the lock held. False if the task has started.
static bool unqueue(gf_workers *workers, gf_task *task) {
    gf_task **link = &workers->first, *before = NULL;
    for (; *link && *link != task; link = &before->next)
        before = *link;
    if (!*link)
        return false;
    *link = task->next;
    if (workers->last == task)
        workers->last = before;
    workers->unfinished--;
    task->done = true;
    return true;
}

void gf_workers_wait(gf_workers *workers, gf_task *task) {
    bool taken_back = false, cancelled = gf_cancelled();
    pthread_mutex_lock(&workers->lock);
    while (!task->done) {
        taken_back = cancelled && unqueue(workers, task);
        if (!taken_back)
            cancelled = !gf_wait_watching(&workers->finished, &workers->lock);
    }
    pthread_mutex_unlock(&workers->lock);
    if (taken_back)
        task->run(task);
}

bool gf_workers_withdraw(gf_workers *workers, gf_task *task) {
    pthread_mutex_lock(&workers->lock);
    bool withdrawn = unqueue(workers, task);
    while (!task->done)
        pthread_cond_wait(&workers->finished, &workers->lock);
    pthread_mutex_unlock(&workers->lock);
    return withdrawn;
}
