// Every shard checks the whole plan, so that all of them agree on whether it is safe.
#include "app/names.h"
#include "app/plan.h"
#include "app/side_files.h"
#include <errno.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    char *path; // canonical
    task *owner;
} destination;

static int by_path(const void *a, const void *b) {
    const destination *first = a, *second = b;
    int order = strcmp(first->path, second->path);
    return order ? order : (first->owner > second->owner) - (first->owner < second->owner);
}

// An input in a format that cannot be read will fail by itself, and need not stop the rest.
static bool will_write(const task *job) {
    gpufilter_format format = gpufilter_format_of_file(job->input);
    return !format || !gpufilter_format_check(format, false, NULL);
}

static bool report_collision(const command *parsed, const task *first, const task *second) {
    if (same_id(first->id, second->id) && (first->size != second->size || first->format != second->format))
        return complain("%s: two of its outputs would be written to %s; %s", first->input, second->output,
                        first->format != second->format ? "{ext} in --name tells them apart"
                        : parsed->name && !strstr(parsed->name, "{size}")
                            ? "{size} in --name tells them apart"
                            : "two of --sizes have the same digits");
    const char *remedy = parsed->name && !strstr(parsed->name, "{stem}") ? "{stem} in --name tells them apart"
                         : strcmp(base_name(first->input), base_name(second->input)) == 0
                             ? "--parents keeps their folders apart"
                         : parsed->options.format && !parsed->keep_extension
                             ? "--keep-extension tells them apart"
                             : "rename one of them";
    return complain("%s and %s would both be written to %s; %s", first->input, second->input, second->output,
                    remedy);
}

static bool check_collisions(const command *parsed, plan *made) {
    enum { MOST_REPORTED = 10 };
    destination *sorted = resize(NULL, made->count, sizeof *sorted);
    size_t count = 0, collisions = 0;
    known_folder folder = {0};
    for (task *job = made->tasks; job < made->tasks + made->count; job++)
        if (!job->failure)
            sorted[count++] = (destination){canonical_path_in(&folder, job->output, &job->vacant), job};
    forget_folder(&folder);
    qsort(sorted, count, sizeof *sorted, by_path);
    for (size_t i = 1, first = 0; i < count; i++) {
        task *holder = sorted[first].owner, *rival = sorted[i].owner;
        bool same_output = !strcmp(sorted[first].path, sorted[i].path);
        if (same_output && same_id(holder->id, rival->id) && holder->size == rival->size &&
            holder->format == rival->format && holder->page == rival->page)
            rival->mine = false; // one file by two names, which in place would be filtered twice
        else if (!same_output || !will_write(holder))
            first = i;
        else if (will_write(rival) && ++collisions <= MOST_REPORTED)
            report_collision(parsed, holder, rival);
    }
    for (size_t i = 0; i < count; i++)
        free(sorted[i].path);
    free(sorted);
    if (collisions > MOST_REPORTED)
        say("and %zu more such pairs", collisions - MOST_REPORTED);
    return !collisions;
}

// Through its canonical path, as the file that will be written once missing folders are made.
static bool stat_output(const char *path, struct stat *status) {
    char *canonical = strstr(path, "/../") ? canonical_path(path) : NULL;
    bool exists = strcmp(path, "-") != 0 && stat(canonical ? canonical : path, status) == 0;
    free(canonical);
    return exists && S_ISREG(status->st_mode);
}

static bool is_input(const plan *made, const file_id *inputs, file_id id) {
    return id.inode && bsearch(&id, inputs, made->count, sizeof id, compare_ids);
}

static bool replaces_its_input(const task *job) {
    return same_entry(strcmp(job->input, "-") ? job->input : "/dev/stdin", job->output);
}

static bool has_overlay(const command *parsed) {
    bool found = false;
    for (size_t i = 0; i < parsed->step_count; i++)
        found |= !strcmp(parsed->steps[i].name, "overlay");
    return found;
}

static bool check_replacements(const command *parsed, plan *made, const file_id *inputs) {
    const task *overwriter = NULL;
    bool replaces_an_input = false;
    for (task *job = made->tasks; job < made->tasks + made->count; job++) {
        struct stat status;
        if (job->failure || job->vacant || !stat_output(job->output, &status))
            continue;
        file_id id = id_of(&status);
        const char *role = gpufilter_format_of_path(job->output) && !has_overlay(parsed)
                               ? NULL
                               : text_input_at(parsed, job->output);
        if (role)
            return complain("%s would be written over %s, which is %s", job->input, job->output, role);
        if (!same_id(id, job->id)) {
            if (is_input(made, inputs, id) && will_write(job))
                return complain("%s would be written over %s, which is another input; choose another folder",
                                job->input, job->output);
        } else if (!parsed->options.in_place) {
            return complain("%s: the output is this same file; add --in-place to replace it", job->input);
        } else if (replaces_its_input(job)) {
            if (forks(parsed))
                return complain("%s cannot be replaced, since other outputs are made from it", job->input);
            if (parsed->skip_existing)
                return complain(
                    "--skip-existing cannot tell which files --in-place has done; use --journal FILE");
            replaces_an_input = true;
            continue;
        }
        job->done = parsed->skip_existing && status.st_size > 0;
        overwriter = job->done ? overwriter : job;
    }
    // `--in-place A B` may mean both folders, so what B holds may be originals.
    bool names_destination = made->folder || !made->is_batch;
    if (parsed->options.in_place && names_destination && overwriter)
        return complain(
            "%s would be written over %s, which is not in place; drop --in-place to do that, or give one "
            "folder at a time to change each",
            overwriter->input, overwriter->output);
    if (parsed->options.in_place && !names_destination && overwriter)
        return complain(
            "%s would be written over %s, which is another file; move that away, or add --keep-extension",
            overwriter->input, overwriter->output);
    if (parsed->options.in_place && names_destination && !replaces_an_input && !parsed->quiet)
        say("warning: --in-place changes nothing here, since the last name is where the outputs go");
    // `gpufilter compare a b` must not convert one folder over the other.
    if (overwriter && made->folder && made->tasks->failure == ENOENT && !strpbrk(made->tasks->input, "./"))
        return complain(
            "'%s' is neither a file nor a command, and %s would be replaced; see gpufilter --help",
            made->tasks->input, overwriter->output);
    return true;
}

static bool check_spares_images(const plan *made, const file_id *inputs, const char *option,
                                const char *path) {
    char *canonical = canonical_path(path);
    bool taken = is_input(made, inputs, id_at(canonical));
    for (const task *job = made->tasks; !taken && job < made->tasks + made->count; job++)
        taken = !strcmp(base_name(job->output), base_name(canonical)) && same_place(job->output, canonical);
    free(canonical);
    return !taken ||
           complain("--%s %s: that is one of the inputs or outputs; choose another name", option, path);
}

static bool check_trace(const command *parsed, const plan *made, const file_id *inputs) {
    if (!parsed->trace)
        return true;
    if (!strcmp(parsed->trace, "-") && parsed->json)
        return complain("--json and the trace cannot both use standard output");
    return check_side_output(parsed, "trace", parsed->trace, "trace.json") &&
           check_spares_images(made, inputs, "trace", parsed->trace);
}

// Opening it checks the rest: it is only ever added to, and only if it is a journal or empty.
static bool check_journal(const command *parsed, const plan *made, const file_id *inputs) {
    if (!parsed->journal)
        return true;
    if (!strcmp(parsed->journal, "-") || gpufilter_format_of_path(parsed->journal))
        return complain("--journal %s: use a name such as run.journal", parsed->journal);
    for (const task *job = made->tasks; job < made->tasks + made->count; job++)
        if (!job->failure && (!strcmp(job->input, "-") || !replaces_its_input(job)))
            return complain("--journal is for files that are replaced, but %s would be written to %s",
                            job->input, job->output);
    return check_spares_images(made, inputs, "journal", parsed->journal);
}

bool check_plan(const command *parsed, plan *made) {
    file_id *inputs = resize(NULL, made->count, sizeof *inputs);
    for (size_t i = 0; i < made->count; i++)
        inputs[i] = made->tasks[i].id;
    qsort(inputs, made->count, sizeof *inputs, compare_ids);
    bool ok = check_trace(parsed, made, inputs) && check_journal(parsed, made, inputs) &&
              check_collisions(parsed, made) && check_replacements(parsed, made, inputs);
    free(inputs);
    return ok;
}
