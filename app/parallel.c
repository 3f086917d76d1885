#include "app/parallel.h"

#include "app/common.h"
#include <pthread.h>
#include <stdatomic.h>

typedef struct {
    size_t items;
    item_function *run;
    void *user;
    atomic_size_t next_item;
    atomic_int next_worker, wanted;
    pthread_mutex_t lock; // guards the rest
    int started;
    pthread_t threads[MAX_WORKERS];
} queue;

static void *work(void *argument);

static void grow(queue *shared, int workers) {
    pthread_mutex_lock(&shared->lock);
    shared->wanted = workers;
    while (shared->started + 1 < workers && shared->started < MAX_WORKERS &&
           (size_t)shared->started + 1 < shared->items &&
           pthread_create(&shared->threads[shared->started], NULL, work, shared) == 0)
        shared->started++;
    pthread_mutex_unlock(&shared->lock);
}

static void *work(void *argument) {
    queue *shared = argument;
    int worker = shared->next_worker++;
    for (size_t item; (item = shared->next_item++) < shared->items;) {
        int workers = shared->run(shared->user, item, worker);
        if (workers > shared->wanted)
            grow(shared, workers);
    }
    return NULL;
}

static bool has_thread(queue *shared, int index) {
    pthread_mutex_lock(&shared->lock);
    bool exists = index < shared->started;
    pthread_mutex_unlock(&shared->lock);
    return exists;
}

void for_each_in_parallel(size_t items, int workers, item_function *run, void *user) {
    queue shared = {items, run, user, .lock = PTHREAD_MUTEX_INITIALIZER};
    grow(&shared, workers);
    work(&shared);
    for (int i = 0; has_thread(&shared, i); i++)
        pthread_join(shared.threads[i], NULL);
}
