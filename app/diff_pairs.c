// Matches the images of two trees by their paths below the roots.
#include "app/diff.h"
#include "app/walk.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    comparison *all;
    int side;
} gatherer;

static void add_file(void *user, const char *path, const char *name, file_id id, int failure) {
    const gatherer *from = user;
    comparison *all = from->all;
    all->pairs = with_room(all->pairs, all->count, sizeof *all->pairs);
    image_pair *pair = &all->pairs[all->count++];
    *pair = (image_pair){.name = formatted("%s", name)};
    pair->paths[from->side] = formatted("%s", path);
    if (failure)
        pair->problem = formatted("%s: cannot open: %s", path, system_message(failure));
    all->inputs = with_room(all->inputs, all->input_count, sizeof *all->inputs);
    all->inputs[all->input_count++] = id;
}

static int by_name(const void *a, const void *b) {
    const image_pair *first = a, *second = b;
    int order = strcmp(first->name, second->name);
    return order ? order : !first->paths[0] - !second->paths[0];
}

static void join_sides(comparison *all) {
    qsort(all->pairs, all->count, sizeof *all->pairs, by_name);
    image_pair *last = all->pairs;
    for (image_pair *next = last + 1; next < all->pairs + all->count; next++) {
        if (strcmp(last->name, next->name) != 0) {
            *++last = *next;
            continue;
        }
        last->paths[1] = next->paths[1];
        free(next->name);
        if (last->problem)
            free(next->problem);
        else
            last->problem = next->problem;
    }
    all->count = (size_t)(last + 1 - all->pairs);
}

bool find_pairs(comparison *all) {
    const command *parsed = all->parsed;
    const char *const *roots = parsed->operands;
    if (parsed->operand_count != 2)
        return complain("diff takes two images or two folders; see gpufilter diff --help");
    for (int side = 0; side < 2; side++)
        if (strcmp(roots[side], "-") != 0 && !id_at(roots[side]).inode)
            return complain("%s: cannot open: %s", roots[side], system_message(errno));
    if (!strcmp(roots[0], "-") && !strcmp(roots[1], "-"))
        return complain("only one image can come from standard input");
    all->trees = is_folder(roots[0]) && is_folder(roots[1]);
    for (int side = 0; side < 2; side++) {
        gatherer from = {all, side};
        if (all->trees) {
            walk_folder(&(walker){add_file, &from, parsed->heatmap ? id_at(parsed->heatmap) : (file_id){0}},
                        roots[side]);
            continue;
        }
        // As with diff, a folder stands for its file of the other's name.
        char *path = is_folder(roots[side]) ? join_path(roots[side], base_name(roots[!side]))
                                            : formatted("%s", roots[side]);
        add_file(&from, path, base_name(roots[is_folder(roots[0])]), id_at(path), 0);
        free(path);
    }
    if (!all->count)
        return complain("no images found in either folder");
    join_sides(all);
    qsort(all->inputs, all->input_count, sizeof *all->inputs, compare_ids);
    return true;
}

bool check_spares_inputs(const comparison *all, const char *path) {
    char *canonical = canonical_path(path);
    file_id id = id_at(canonical);
    free(canonical);
    return !id.inode || !bsearch(&id, all->inputs, all->input_count, sizeof id, compare_ids) ||
           complain("%s is one of the images being compared; choose another name", path);
}

void free_pairs(comparison *all) {
    for (image_pair *pair = all->pairs; pair && pair < all->pairs + all->count; pair++) {
        free(pair->name);
        free(pair->paths[0]);
        free(pair->paths[1]);
        free(pair->problem);
        free(pair->preview);
        free(pair->boxes);
    }
    free(all->pairs);
    free(all->inputs);
}
