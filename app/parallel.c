#include "app/parallel.h"

#include "app/common.h"
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

typedef struct {
    size_t items;
    item_function *run;
    void *user;
    atomic_size_t next_item;
    atomic_int next_worker;
} queue;

static void *work(void *argument) {
    queue *shared = argument;
    int worker = shared->next_worker++;
    for (size_t item; (item = shared->next_item++) < shared->items;)
        shared->run(shared->user, item, worker);
    return NULL;
}

void for_each_in_parallel(size_t items, int workers, item_function *run, void *user) {
    queue shared = {items, run, user};
    pthread_t *threads = resize(NULL, (size_t)workers, sizeof *threads);
    int started = 0;
    while (started < workers - 1 && (size_t)started + 1 < items &&
           pthread_create(&threads[started], NULL, work, &shared) == 0)
        started++;
    work(&shared);
    for (int i = 0; i < started; i++)
        pthread_join(threads[i], NULL);
    free(threads);
}
