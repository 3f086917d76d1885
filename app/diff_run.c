// Hands pairs to the library, several at once.
#include "app/diff.h"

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

void share_out(const comparison *all, size_t count, void (*work)(void *user, size_t index), void *user) {
    shared_work shared = {work, user, count};
    size_t most = (size_t)gpufilter_context_threads(all->context), started = 0;
    pthread_t *threads = resize(NULL, most, sizeof *threads);
    while (started + 1 < most && started + 1 < count &&
           pthread_create(&threads[started], NULL, take_turns, &shared) == 0)
        started++;
    take_turns(&shared);
    while (started)
        pthread_join(threads[--started], NULL);
    free(threads);
}

gpufilter_diff_rules rules_of(const comparison *all) {
    const gpufilter_options *options = &all->parsed->options;
    gpufilter_diff_rules rules = all->parsed->rules;
    rules.size = sizeof rules;
    rules.no_orient = options->no_orient;
    rules.range[0] = options->range[0];
    rules.range[1] = options->range[1];
    rules.batch_size = all->count;
    return rules;
}

bool diff_pair(const comparison *all, const image_pair *pair, const gpufilter_diff_rules *rules,
               gpufilter_diff_result *result, gpufilter_error *error) {
    gpufilter_source a = {sizeof a, pair->paths[!pair->paths[0]]},
                     b = {sizeof b, pair->paths[!!pair->paths[1]]};
    return !gpufilter_diff(all->context, &a, &b, rules, result, error);
}
