#include "app/diff.h"
#include "app/journal_format.h"
#include "app/side_files.h"
#include "app/signals.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { EXIT_SAME = 0, EXIT_DIFFERENT = 1, EXIT_TROUBLE = 2 };

static char *heatmap_path(const comparison *all, const image_pair *pair) {
    if (!all->trees)
        return formatted("%s", all->parsed->heatmap);
    char *name = formatted("%s.diff.png", pair->name), *path = join_path(all->parsed->heatmap, name);
    free(name);
    return path;
}

static void write_heatmap(const comparison *all, image_pair *pair, const gpufilter_image *map) {
    char *path = heatmap_path(all, pair);
    gpufilter_options options = {.size = sizeof options, .batch_size = all->count};
    gpufilter_error error;
    if (all->trees && !create_parents(path))
        pair->problem = formatted("%s: cannot create its folder: %s", path, system_message(errno));
    else if (gpufilter_save_file(all->context, NULL, map, path, &options, NULL, &error))
        pair->problem = formatted("%s: %s", path, error.message);
    free(path);
}

// An earlier run's would show a difference that is gone. A single pair's is always drawn again.
static void remove_heatmap(const comparison *all, image_pair *pair) {
    char *path = heatmap_path(all, pair);
    if (is_regular_file(path) && unlink(path) != 0)
        pair->problem = formatted("%s: cannot remove: %s", path, system_message(errno));
    free(path);
}

typedef struct {
    const comparison *all;
    image_pair *pair;
} drawing;

// A single pair may come from a pipe, which cannot be read again for the report.
static void keep_pictures(void *user, const gpufilter_diff_result *result, const gpufilter_image *a,
                          const gpufilter_image *b) {
    const comparison *all = ((drawing *)user)->all;
    image_pair *pair = ((drawing *)user)->pair;
    if (all->parsed->heatmap)
        write_heatmap(all, pair, &result->heatmap);
    if (all->parsed->report && !all->trees && !result->same)
        pair->preview = draw_preview(all, 0, 1, result, a, b);
}

static void keep_result(image_pair *pair, const gpufilter_diff_result *result) {
    pair->verdict = result->same ? SAME : DIFFERENT;
    memcpy(pair->pages, result->pages, sizeof pair->pages);
    memcpy(pair->widths, result->widths, sizeof pair->widths);
    memcpy(pair->heights, result->heights, sizeof pair->heights);
    pair->differing_pages = result->differing_pages;
    pair->page = result->page;
    pair->pixels = result->pixels;
    pair->largest = result->largest;
    pair->psnr = result->psnr;
    pair->ssim = result->ssim;
    pair->box_count = result->box_count;
    size_t bytes = (size_t)result->box_count * sizeof *pair->boxes;
    if (bytes)
        pair->boxes = memcpy(resize(NULL, 1, bytes), result->boxes, bytes);
}

static void compare_files(const comparison *all, image_pair *pair) {
    const command *parsed = all->parsed;
    gpufilter_diff_rules rules = rules_of(all);
    if (parsed->heatmap || (parsed->report && !all->trees))
        rules.draw = parsed->heatmap && !all->trees ? GPUFILTER_DRAW_ALWAYS : GPUFILTER_DRAW_IF_DIFFERENT;
    rules.on_drawn = keep_pictures;
    rules.user = &(drawing){all, pair};
    gpufilter_diff_result result = {.size = sizeof result};
    gpufilter_error error;
    if (!diff_pair(all, pair, &rules, &result, &error)) {
        pair->problem = formatted("%s: %s", error.path ? error.path : pair->name, error.message);
        return;
    }
    keep_result(pair, &result);
    for (int i = 0; i < result.warning_count && !parsed->quiet; i++)
        say("%s: warning: %s", result.warnings[i].path, result.warnings[i].message);
}

static void check_added(const comparison *all, image_pair *pair) {
    gpufilter_diff_rules rules = rules_of(all);
    gpufilter_error error;
    if (!diff_pair(all, pair, &rules, NULL, &error))
        pair->problem = formatted("%s: %s", pair->paths[1], error.message);
}

static void judge_pair(void *user, size_t index) {
    const comparison *all = user;
    image_pair *pair = &all->pairs[index];
    if (!pair->paths[0] || !pair->paths[1])
        pair->verdict = pair->paths[0] ? ONLY_IN_A : ONLY_IN_B;
    else if (!pair->problem)
        compare_files(all, pair);
    if (!pair->problem && pair->verdict == ONLY_IN_B && all->parsed->allow_added)
        check_added(all, pair);
    if (!pair->problem && all->trees && all->parsed->heatmap && pair->verdict != DIFFERENT)
        remove_heatmap(all, pair);
    if (pair->problem)
        pair->verdict = TROUBLE;
}

static int exit_status_of(const comparison *all) {
    int status = EXIT_SAME;
    for (const image_pair *pair = all->pairs; pair < all->pairs + all->count; pair++) {
        if (pair->verdict == TROUBLE)
            return EXIT_TROUBLE;
        status = passes(all, pair) ? status : EXIT_DIFFERENT;
    }
    return status;
}

// In a tree, its folders are made only when it is needed.
static bool check_heatmap(const comparison *all, const char *path) {
    const char *report = all->parsed->report;
    if (!check_spares_inputs(all, path))
        return false;
    if (all->parsed->junit && same_place(path, all->parsed->junit))
        return complain("--heatmap %s: that is the JUnit file; choose another name", path);
    if (all->trees && !id_at(path).inode)
        return true;
    if (is_journal(path) || (report && same_place(path, report)))
        return complain("--heatmap %s: that is %s; choose another name", path,
                        is_journal(path) ? "a journal" : "the report");
    gpufilter_format format = gpufilter_format_of_path(path);
    gpufilter_error error;
    if ((format && gpufilter_format_check(format, true, &error)) ||
        gpufilter_write_file(path, NULL, 0, &error))
        return complain("%s: %s", path, error.message);
    return true;
}

// The heat maps' folder is made when it is needed, so a summary may lie there.
static bool check_summary(const comparison *all, const char *option, const char *path, const char *example) {
    if (!path)
        return true;
    if (!strcmp(path, "-"))
        return complain("standard output has the results; name a file");
    char *maps = all->trees && all->parsed->heatmap ? canonical_path(all->parsed->heatmap) : NULL,
         *own = canonical_path(path);
    if (maps && path_below(maps, own))
        create_parents(path);
    free(maps);
    free(own);
    return check_side_output(all->parsed, option, path, example) && check_spares_inputs(all, path);
}

static bool check_outputs(const comparison *all) {
    const char *heatmap = all->parsed->heatmap, *report = all->parsed->report, *junit = all->parsed->junit;
    if (report && junit && same_place(report, junit))
        return complain("--junit %s: that is the report; choose another name", junit);
    if (heatmap && !strcmp(heatmap, "-"))
        return complain("standard output has the results; name a file");
    if (heatmap && all->trees && !is_folder(heatmap) &&
        (id_at(heatmap).inode || gpufilter_format_of_path(heatmap)))
        return complain("--heatmap %s: comparing folders needs a folder for the heat maps", heatmap);
    if (heatmap && all->trees && !is_folder(heatmap) && !could_create(heatmap, true))
        return complain("%s: cannot create the folder: %s", heatmap, system_message(errno));
    bool ok = check_summary(all, "report", report, "report.html") &&
              check_summary(all, "junit", junit, "results.xml");
    for (size_t i = 0; ok && heatmap && i < all->count; i++) {
        char *path = heatmap_path(all, &all->pairs[i]);
        ok = check_heatmap(all, path);
        free(path);
    }
    return ok;
}

int compare_images(const command *parsed) {
    comparison all = {.parsed = parsed};
    gpufilter_config config = parsed->config;
    config.backend = GPUFILTER_BACKEND_CPU;
    gpufilter_error error;
    int status = EXIT_TROUBLE;
    if (find_pairs(&all) && check_outputs(&all) &&
        (!gpufilter_context_new(&config, &all.context, &error) || complain("%s", error.message))) {
        cancel_on_signal(all.context, NULL, NULL);
        share_out(gpufilter_context_threads(all.context), all.count, judge_pair, &all);
        cancel_on_signal(NULL, NULL, NULL);
        print_verdicts(&all);
        status = exit_status_of(&all);
        if (parsed->report && !write_page(&all))
            status = EXIT_TROUBLE;
        if (parsed->junit && !write_junit(&all))
            status = EXIT_TROUBLE;
    }
    gpufilter_context_free(all.context);
    free_pairs(&all);
    return status;
}
