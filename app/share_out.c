#include "app/share_out.h"

#include "app/common.h"
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

typedef struct {
    void (*work)(void *user, size_t index);
    void *user;
    size_t count;
    atomic_size_t next;
} shared_work;

static void *take_turns(void *argument) {
    shared_work *shared = argument;
    for (size_t index; (index = shared->next++) < shared->count;)
        shared->work(shared->user, index);
    return NULL;
}

void share_out(int most_threads, size_t count, void (*work)(void *user, size_t index), void *user) {
    shared_work shared = {work, user, count};
    size_t most = (size_t)most_threads, started = 0;
    pthread_t *threads = resize(NULL, most, sizeof *threads);
    while (started + 1 < most && started + 1 < count &&
           pthread_create(&threads[started], NULL, take_turns, &shared) == 0)
        started++;
    take_turns(&shared);
    while (started)
        pthread_join(threads[--started], NULL);
    free(threads);
}
