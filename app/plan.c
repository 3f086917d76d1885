#include "app/plan.h"

#include "app/file_list.h"
#include "app/names.h"
#include "app/shards.h"
#include "app/walk.h"
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct {
    const command *parsed;
    plan *made;
    walker walk;
    const char *prefix; // of the names in the folder being walked
} planner;

// By name alone, so that a share stays the same when other files come and go, and on every machine.
static bool in_shard(const command *parsed, const char *name) {
    uint64_t hash = 0xCBF29CE484222325; // FNV-1a, then a multiply to mix its weak low bits
    for (; *name; name++)
        hash = (hash ^ (uint8_t)*name) * 0x100000001B3;
    hash = (hash ^ hash >> 32) * 0x9E3779B97F4A7C15 >> 32;
    return !parsed->shards || hash % (uint64_t)parsed->shards == (uint64_t)parsed->shard - 1;
}

static void add_task(planner *state, task added) {
    plan *made = state->made;
    made->tasks = with_room(made->tasks, made->count, sizeof *made->tasks);
    made->tasks[made->count++] = added;
}

static bool is_heic(const char *path) {
    gpufilter_format named = gpufilter_format_of_path(path);
    return (named ? named : gpufilter_format_of_file(path)) == GPUFILTER_FORMAT_HEIC;
}

// HEIC is only read, so its copy in a folder is a JPEG.
static gpufilter_format format_for(const planner *state, const char *path) {
    const command *parsed = state->parsed;
    bool is_chosen = parsed->options.format || (parsed->name && gpufilter_format_of_path(parsed->name));
    return !is_chosen && state->made->folder && is_heic(path) ? GPUFILTER_FORMAT_JPEG
                                                              : parsed->options.format;
}

// Phones and their exports often leave a JPEG beside a HEIC, and the two would collide. One that lies in the
// output's folder may be an earlier run's.
static bool has_twin(const command *parsed, const char *path, const char *target) {
    if (gpufilter_format_of_path(path) != GPUFILTER_FORMAT_HEIC ||
        (parsed->skip_existing && same_place(path, target)))
        return false;
    static const char *const extensions[] = {"jpg", "JPG", "jpeg", "JPEG"};
    bool found = false;
    for (size_t i = 0; i < COUNT(extensions); i++) {
        char *twin = formatted("%.*s.%s", (int)(strrchr(path, '.') - path), path, extensions[i]);
        found |= is_regular_file(twin);
        free(twin);
    }
    return found;
}

// A file that cannot be read gets one task, which will say why.
static int count_pages(task *job) {
    gpufilter_info info = {sizeof info};
    if (!job->failure && !is_regular_file(job->input)) {
        job->failure = EINVAL;
        job->problem = "the pages of a pipe cannot be counted beforehand; save it to a file";
    }
    return job->failure || gpufilter_probe_file(job->input, &info, NULL) ? 1 : info.pages;
}

static void add_formats(planner *state, task *job, const char *target, bool keep_extension, int pages) {
    const command *parsed = state->parsed;
    for (int i = 0; !i || i < parsed->format_count; i++) {
        task added = *job;
        added.format = parsed->format_count ? parsed->formats[i] : job->format;
        added.input = formatted("%s", job->input);
        added.output = output_name(parsed, target, added.format, keep_extension, job->size, job->page, pages);
        add_task(state, added);
        job->follows = true;
    }
}

static void add_image(void *user, const char *path, const char *name, file_id id, int failure) {
    planner *state = user;
    const command *parsed = state->parsed;
    char *full_name = join_path(state->prefix, name),
         *input = formatted("%s%s", strcmp(path, "-") ? "" : "./", path);
    char *target = state->made->folder ? join_path(state->made->folder, full_name) : formatted("%s", path);
    task job = {input, NULL, id, failure, in_shard(parsed, full_name), .format = format_for(state, path)};
    if (is_shard(path)) {
        job.output = target;
        job.is_shard = true;
        add_task(state, job);
        free(full_name);
        return;
    }
    bool keep_extension = parsed->keep_extension || (state->made->folder && has_twin(parsed, path, target));
    int pages = 0, last = 0;
    if (names_pages(parsed)) {
        pages = count_pages(&job);
        job.page = parsed->options.first_page ? parsed->options.first_page : 1;
        last = parsed->options.last_page && parsed->options.last_page < pages ? parsed->options.last_page
                                                                              : pages;
    }
    do {
        job.size = gpufilter_chain_size_name(parsed->chain, 1) != NULL;
        do
            add_formats(state, &job, target, keep_extension, pages);
        while (gpufilter_chain_size_name(parsed->chain, ++job.size));
    } while (job.page++ < last);
    free(input);
    free(target);
    free(full_name);
}

// A path as --parents repeats it below DIRECTORY: with nothing that could lead back out.
static const char *below_root(const char *path) {
    for (const char *part = path; *part; part += strcspn(part, "/"), part += strspn(part, "/"))
        if (!strncmp(part, "..", 2) && (!part[2] || part[2] == '/'))
            path = part + 2;
    while (*path == '/' || (path[0] == '.' && (path[1] == '/' || !path[1])))
        path++;
    return path;
}

static void add_input(planner *state, const char *path) {
    struct stat status;
    int failure = stat(path, &status) == 0 ? 0 : errno;
    state->prefix = "";
    if (!failure && S_ISDIR(status.st_mode)) {
        state->prefix = state->parsed->parents ? below_root(path) : "";
        walk_folder(&state->walk, path);
    } else {
        add_image(state, path, state->parsed->parents ? below_root(path) : base_name(path),
                  failure ? (file_id){0} : id_of(&status), failure);
    }
}

static void add_listed(void *user, const char *name, const char *problem) {
    planner *state = user;
    if (!problem) {
        add_input(state, name);
        return;
    }
    state->prefix = "";
    size_t first = state->made->count;
    add_image(state, name, base_name(name), (file_id){0}, EINVAL);
    for (size_t i = first; i < state->made->count; i++)
        state->made->tasks[i].problem = problem;
}

static bool check_output_name(const command *parsed, const char *input, const char *output) {
    gpufilter_format named = gpufilter_format_of_path(output), asked = parsed->options.format;
    if (asked && named && asked != named && !parsed->quiet)
        say("%s: warning: --format makes it a %s file, whatever its name says", output,
            gpufilter_format_extension(asked));
    // A file that is replaced keeps its real format, so its name says nothing.
    if (asked || same_id(id_at(input), id_at(output)))
        return true;
    gpufilter_error error;
    if (named && gpufilter_format_check(named, true, &error))
        return complain("%s: %s", output, error.message);
    if (!named && strchr(base_name(output), '.') && !parsed->quiet && is_regular_file(input))
        say("%s: warning: that extension names no format, so the input's is kept; --format picks another",
            output);
    return true;
}

static bool plan_one_image(planner *state, const char *input, const char *output) {
    const command *parsed = state->parsed;
    if (!strcmp(output, "-") && (parsed->json || (isatty(STDOUT_FILENO) && !parsed->dry_run)))
        return complain(parsed->json ? "--json and the image cannot both use standard output"
                                     : "standard output is a terminal; redirect it, or name an output file");
    if (!strcmp(input, "-") && isatty(STDIN_FILENO))
        return complain("standard input is a terminal; pipe an image in, or name an input file");
    bool shards = are_shards(input, output);
    if (!shards && !check_output_name(parsed, input, output))
        return false;
    struct stat status;
    bool is_file = (strcmp(input, "-") ? stat(input, &status) : fstat(STDIN_FILENO, &status)) == 0 &&
                   S_ISREG(status.st_mode);
    add_task(state, (task){formatted("%s", input), formatted("%s", output),
                           is_file ? id_of(&status) : (file_id){0}, 0, in_shard(parsed, base_name(input)),
                           .format = parsed->options.format, .is_shard = shards});
    return true;
}

static bool plan_batch(planner *state, size_t inputs) {
    const command *parsed = state->parsed;
    const char *folder = state->made->folder;
    if (folder && !is_folder(folder) &&
        (id_at(folder).inode || !strcmp(folder, "-") || gpufilter_format_of_path(folder) || is_shard(folder)))
        return complain("%s: %s a folder for the outputs, and this %s", folder,
                        parsed->name    ? "--name needs"
                        : forks(parsed) ? "several sizes or formats need"
                                        : "a folder or several inputs need",
                        id_at(folder).inode ? "is a file"
                                            : "is named like a file; end it with / if it is a folder");
    gpufilter_format named = parsed->name && !parsed->options.format ? gpufilter_format_of_path(parsed->name)
                                                                     : GPUFILTER_FORMAT_NONE;
    gpufilter_error error;
    if (named && gpufilter_format_check(named, true, &error))
        return complain("--name %s: %s", parsed->name, error.message);
    state->made->is_batch = true;
    state->walk.stays_inside = parsed->options.in_place;
    state->walk.avoid = folder ? id_at(folder) : (file_id){0};
    for (size_t i = 0; i < inputs; i++) {
        if (!strcmp(parsed->operands[i], "-"))
            return complain("standard input has no name to give it in a folder; name the output file");
        add_input(state, parsed->operands[i]);
    }
    if (parsed->files_from && !read_file_list(parsed->files_from, parsed->null_separated, add_listed, state))
        return false;
    size_t links = state->walk.links_left_out;
    if (links && !parsed->quiet)
        say("warning: --in-place does not follow links out of a folder, such as %s (%zu in all); name their "
            "targets to change them",
            state->walk.first_left_out, links);
    state->made->skipped = state->walk.skipped;
    return state->made->count ||
           complain("no images found; %zu other file%s (shards must be named, as in FOLDER/*.tar)",
                    state->walk.skipped, state->walk.skipped == 1 ? "" : "s");
}

// With --in-place, an existing file is never the place for another's result. A folder at the end still is a
// destination, and check_plan sees to it that nothing in it is lost.
static bool all_are_inputs(const command *parsed, size_t inputs, bool to_folder) {
    if (!parsed->options.in_place || inputs < 2)
        return parsed->options.in_place && inputs;
    const char *first = parsed->operands[0], *last = parsed->operands[parsed->operand_count - 1];
    if (inputs > 2)
        return !to_folder && id_at(last).inode;
    if (parsed->files_from)
        return is_image_file(last);
    return is_image_file(last) && (is_regular_file(first) || is_folder(first)) && !same_entry(first, last);
}

static bool choose_form(planner *state) {
    const command *parsed = state->parsed;
    size_t count = parsed->operand_count, inputs = count + (parsed->files_from != NULL);
    for (size_t i = 0; i < count; i++)
        if (!*parsed->operands[i])
            return complain("a file name is empty");
    const char *last = count ? parsed->operands[count - 1] : "";
    bool to_folder = count && (is_folder(last) || last[strlen(last) - 1] == '/');
    if (all_are_inputs(parsed, inputs, to_folder))
        return plan_batch(state, count);
    if (inputs < 2)
        return complain(inputs ? "no output: name a file or a folder after the input, or add --in-place"
                               : "no input; see gpufilter --help");
    if (inputs == 2 && count == 2 && !to_folder && !is_folder(parsed->operands[0]) && !parsed->name &&
        !forks(parsed))
        return plan_one_image(state, parsed->operands[0], last);
    state->made->folder = last;
    return plan_batch(state, count - 1);
}

bool make_plan(const command *parsed, plan *made) {
    *made = (plan){0};
    planner state = {parsed, made, {add_image, &state}};
    bool ok = choose_form(&state) && check_shards(parsed, made) && check_plan(parsed, made);
    free(state.walk.first_left_out);
    return ok;
}

void free_plan(plan *made) {
    for (size_t i = 0; i < made->count; i++) {
        free(made->tasks[i].input);
        free(made->tasks[i].output);
    }
    free(made->tasks);
}
