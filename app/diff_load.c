// Loads pairs of images through a batch.
#include "app/diff.h"

#include <stdatomic.h>
#include <stdlib.h>

typedef struct loading_pair loading_pair;

typedef struct {
    loading_pair *both;
    gpufilter_error error;
    const char *unread; // the first part that was left out
    char *warnings[4];
    size_t warning_count;
} loading_side;

struct loading_pair {
    const comparison *all;
    image_pair *pair;
    pair_visitor *visit;
    void *user;
    atomic_int holders; // the sides that are loading, and their submitter
    loading_side sides[2];
    gpufilter_image images[2];
};

static void on_warning(void *user, const char *message) {
    loading_side *side = user;
    if (side->warning_count < COUNT(side->warnings))
        side->warnings[side->warning_count++] = formatted("%s", message);
}

static void on_loss(void *user, const char *part, const char *message) {
    (void)message;
    loading_side *side = user;
    side->unread = side->unread ? side->unread : part;
}

static void visit_loaded(loading_pair *both) {
    image_pair *pair = both->pair;
    const gpufilter_error *error = NULL;
    // One with a verdict has had its say.
    bool quiet = both->all->parsed->quiet || pair->verdict != TROUBLE;
    for (int i = 0; i < 2; i++) {
        loading_side *side = &both->sides[i];
        for (size_t k = 0; k < side->warning_count; k++) {
            if (!quiet)
                say("%s: warning: %s", pair->paths[i], side->warnings[k]);
            free(side->warnings[k]);
        }
        if (side->unread && !pair->unread.part)
            pair->unread = (unread_part){pair->paths[i], side->unread};
        side->error.path = pair->paths[i];
        error = error || !side->error.status ? error : &side->error;
    }
    both->visit(both->user, pair, both->images, error);
    for (int i = 0; i < 2 && both->all->trees; i++)
        gpufilter_free(both->images[i].pixels);
    free(both);
}

static void let_go(loading_pair *both) {
    if (!--both->holders)
        visit_loaded(both);
}

static void end_side(void *user, const gpufilter_outcome *outcome) {
    loading_side *side = user;
    side->both->images[side - side->both->sides] = outcome->image;
    if (outcome->error)
        side->error = *outcome->error;
    let_go(side->both);
}

bool start_loading(comparison *all) {
    gpufilter_error error;
    return !gpufilter_batch_new(all->context, end_side, &all->loader, &error) ||
           complain("%s", error.message);
}

void load_pair(const comparison *all, image_pair *pair, pair_visitor *visit, void *user) {
    loading_pair *both = resize(NULL, 1, sizeof *both);
    *both = (loading_pair){all, pair, visit, user, 1, {{both}, {both}}, {all->kept[0], all->kept[1]}};
    gpufilter_options options = all->parsed->options;
    options.batch_size = all->count;
    options.on_warning = on_warning;
    options.on_loss = on_loss;
    for (int i = 0; i < 2; i++) {
        if (!pair->paths[i] || all->kept[i].pixels)
            continue;
        gpufilter_error error;
        gpufilter_branch branch = {sizeof branch, .options = &options, .target = GPUFILTER_TO_PIXELS};
        options.user = &both->sides[i];
        both->holders++;
        if (!submit_file(all->loader, pair->paths[i], &branch, 1, &error)) {
            both->sides[i].error = error;
            both->holders--;
        }
    }
    let_go(both);
}

void await_pairs(const comparison *all) {
    gpufilter_batch_wait(all->loader, GPUFILTER_UNTIL_DONE, -1);
}
