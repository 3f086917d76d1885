#include "app/batch.h"

#include "app/journal.h"
#include "app/report.h"
#include "app/share_out.h"
#include "app/signals.h"
#include "app/timeline.h"
#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_BRANCHES = 64, THREADS_PER_READER = 2, BYTES_PER_READER = 256 << 20 };

typedef struct {
    const command *parsed;
    const plan *made;
    gpufilter_context *context;
    reporter report;
    timeline line;
    journal *log; // or NULL
    gpufilter_batch *images;
    size_t batch_size;
    const char *last_output; // whose folder is known to exist
    struct image *gathered[MOST_BRANCHES];
    size_t gathered_count;
    struct image **shards; // which wait until the images are done
    size_t shard_count;

    pthread_mutex_t concluding;
    bool concluded, trace_failed;
} batch;

typedef struct image {
    batch *all;
    const task *job;
    image_report report;
    int journal_failure; // an errno
} image;

static void on_loss(void *user, const char *part, const char *message) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; // warnings may come from several threads
    image_report *report = &((image *)user)->report;
    pthread_mutex_lock(&lock);
    report->warnings = with_room(report->warnings, report->warning_count, sizeof *report->warnings);
    report->warnings[report->warning_count++] = (warning){formatted("%s", message), part};
    pthread_mutex_unlock(&lock);
}

static void on_warning(void *user, const char *message) {
    on_loss(user, NULL, message);
}

static bool on_replace(void *user, int original, int replacement) {
    image *current = user;
    bool ok = record_replacement(current->all->log, current->job->input, original, replacement);
    current->journal_failure = ok ? 0 : errno;
    return ok;
}

static void on_span(void *user, const gpufilter_span *span) {
    const image *current = user;
    record_span(&current->all->line, current->job->input, span);
}

static outcome fail_with(image *current, const char *path, const char *message) {
    gpufilter_error *error = &current->report.error;
    *error = (gpufilter_error){GPUFILTER_IO, path};
    snprintf(error->message, sizeof error->message, "%s", message);
    return FAILED;
}

static outcome fail(image *current, const char *path, const char *action, int number) {
    char message[256];
    snprintf(message, sizeof message, "cannot %s: %s", action, system_message(number));
    return fail_with(current, path, message);
}

static bool is_stream(const char *path) {
    return !strcmp(path, "-") || (id_at(path).inode && !is_regular_file(path));
}

static void free_image(image *current) {
    for (size_t i = 0; i < current->report.warning_count; i++)
        free(current->report.warnings[i].message);
    free(current->report.warnings);
    free(current);
}

static void conclude_image(image *current, outcome how) {
    current->report.outcome = how;
    report_image(&current->all->report, current->job, &current->report);
    free_image(current);
}

static void on_end(void *user, const gpufilter_outcome *end) {
    image *current = user;
    // A signal is about to end the process, and the summary counts it as left.
    if (end->error && end->error->status == GPUFILTER_CANCELLED) {
        free_image(current);
        return;
    }
    current->report.result = *end->result;
    if (end->error)
        current->report.error = *end->error;
    if (current->journal_failure)
        fail(current, current->job->input, "record it in the journal, so it was not replaced",
             current->journal_failure);
    conclude_image(current, end->error ? FAILED : current->all->parsed->dry_run ? PLANNED : WRITTEN);
}

static bool create_folder_of(batch *all, const char *output) {
    const char *last = all->last_output;
    size_t length = (size_t)(base_name(output) - output);
    bool known = last && base_name(last) == last + length && !strncmp(last, output, length);
    if (!known && !create_parents(output))
        return false;
    all->last_output = output;
    return true;
}

// PLANNED if there is nothing against filtering it.
static outcome screen(image *current) {
    batch *all = current->all;
    const task *job = current->job;
    if (job->problem)
        return fail_with(current, job->input, job->problem);
    if (job->failure)
        return fail(current, job->input, "open", job->failure);
    file_state state = job->done ? FILTERED : all->log ? look_up(all->log, job->input) : NOT_FILTERED;
    if (state == FILTERED)
        return ALREADY_DONE;
    if (state == UNREADABLE)
        return fail(current, job->input, "read", errno);
    if (state == CHANGED_SINCE)
        return fail_with(
            current, job->input,
            "it has changed since the journal recorded it, and may be filtered already; if it is "
            "not, filter it without --journal");
    bool into_folder = all->made->folder || all->parsed->name, dry = all->parsed->dry_run;
    if (dry && !is_stream(job->output) && !could_create(job->output, into_folder))
        return fail(current, job->output, "create", errno);
    if (!dry && into_folder && !create_folder_of(all, job->output))
        return fail(current, job->output, "create its folder", errno);
    return PLANNED;
}

static gpufilter_options options_for(image *current) {
    batch *all = current->all;
    const command *parsed = all->parsed;
    gpufilter_options options = parsed->options;
    options.on_warning = on_warning;
    options.on_loss = on_loss;
    options.on_replace = all->log ? on_replace : NULL;
    options.on_span = parsed->stats || parsed->trace ? on_span : NULL;
    options.user = current;
    options.batch_size = all->batch_size;
    options.check_only = parsed->dry_run;
    options.format = current->job->format;
    options.size_number = current->job->size;
    if (current->job->page)
        options.first_page = options.last_page = current->job->page;
    return options;
}

// False once a signal has come.
static bool submit_gathered(batch *all) {
    gpufilter_options options[MOST_BRANCHES];
    gpufilter_branch branches[MOST_BRANCHES];
    size_t count = all->gathered_count;
    all->gathered_count = 0;
    for (size_t i = 0; i < count; i++) {
        options[i] = options_for(all->gathered[i]);
        branches[i] = (gpufilter_branch){sizeof *branches, all->parsed->chain, &options[i], GPUFILTER_TO_FILE,
                                         all->gathered[i]->job->output};
    }
    if (!count)
        return true;
    gpufilter_source source = {sizeof source, all->gathered[0]->job->input};
    gpufilter_error error;
    while (gpufilter_batch_submit(all->images, &source, branches, count, &error) == GPUFILTER_BUSY)
        gpufilter_batch_wait(all->images, GPUFILTER_UNTIL_ROOM, -1);
    if (!error.status)
        return true;
    error.path = all->gathered[0]->job->input;
    for (size_t i = 0; i < count; i++)
        on_end(all->gathered[i], &(gpufilter_outcome){.error = &error, .result = &(gpufilter_result){0}});
    return error.status != GPUFILTER_CANCELLED;
}

// The outputs of one file go together, so that they share its decoding.
static bool start_task(batch *all, const task *job) {
    image *current = resize(NULL, 1, sizeof *current);
    *current = (image){all, job};
    outcome verdict = screen(current);
    if (verdict == PLANNED && job->is_shard && !all->parsed->dry_run) {
        all->shards = with_room(all->shards, all->shard_count, sizeof(image *));
        all->shards[all->shard_count++] = current;
        return true;
    }
    bool is_submitted = verdict == PLANNED && !job->is_shard;
    if (is_submitted)
        all->gathered[all->gathered_count++] = current;
    const task *next = job + 1;
    bool goes_on = next < all->made->tasks + all->made->count && next->mine && next->follows;
    bool ok = ((is_submitted || !all->parsed->dry_run) && goes_on && all->gathered_count < MOST_BRANCHES) ||
              submit_gathered(all);
    if (is_submitted)
        return ok;
    // With one thread, as in a dry run, lines come in order.
    if (gpufilter_context_threads(all->context) == 1)
        gpufilter_batch_wait(all->images, GPUFILTER_UNTIL_DONE, -1);
    conclude_image(current, verdict);
    return ok;
}

static void on_notice(void *user, const gpufilter_notice *notice) {
    image *current = user;
    report_notice(&current->all->report, current->job, notice);
}

static void run_shard(void *user, size_t index) {
    batch *all = user;
    image *current = all->shards[index];
    const task *job = current->job;
    gpufilter_options options = options_for(current);
    options.batch_size = all->shard_count;
    gpufilter_shard shard = {sizeof shard, job->input, job->output, all->parsed->keep_extension,
                             on_notice,    current};
    gpufilter_error error;
    current->report.shard.size = sizeof current->report.shard;
    gpufilter_run_shard(all->context, all->parsed->chain, &shard, &options, &current->report.shard, &error);
    on_end(current,
           &(gpufilter_outcome){.error = error.status ? &error : NULL, .result = &(gpufilter_result){0}});
}

// Once, whether the end or a signal comes first.
static void conclude(batch *all) {
    pthread_mutex_lock(&all->concluding);
    if (!all->concluded) {
        finish_report(&all->report);
        if (all->parsed->stats) {
            print_stats(&all->line);
            print_routes(&all->report);
        }
        all->trace_failed = !close_timeline(&all->line);
    }
    all->concluded = true;
    pthread_mutex_unlock(&all->concluding);
}

// No more outputs can appear, but one that just did has yet to be counted. An image that takes longer than
// this is waiting for a pipe or a GPU, and has written nothing.
static void conclude_early(void *user) {
    batch *all = user;
    gpufilter_batch_wait(all->images, GPUFILTER_UNTIL_DONE, all->made->is_batch ? 2 : 0);
    conclude(all);
}

static size_t count_sources(const plan *made) {
    size_t count = 0;
    bool counted = false;
    for (const task *job = made->tasks; job < made->tasks + made->count; job++) {
        counted &= job->follows;
        count += job->mine && !job->done && !counted;
        counted |= job->mine && !job->done;
    }
    return count;
}

// One thread reads a shard, and it takes several to keep the batch busy. Shards tend to be of one size, so
// those that would be left over for a thin last round are read along with the others.
static int count_readers(const batch *all) {
    size_t enough = 1 + (size_t)gpufilter_context_threads(all->context) / THREADS_PER_READER,
           rounds = all->shard_count / enough, limit = all->parsed->config.max_memory;
    size_t readers = rounds ? (all->shard_count + rounds - 1) / rounds : enough,
           most = 2 + limit / BYTES_PER_READER; // each holds a sample beyond the limit
    return (int)(limit && readers > most ? most : readers);
}

static int run_tasks(batch *all) {
    const command *parsed = all->parsed;
    open_timeline(&all->line, parsed->dry_run ? NULL : parsed->trace);
    start_report(&all->report, parsed, all->made);
    all->batch_size = count_sources(all->made);
    cancel_on_signal(all->context, conclude_early, all);
    for (const task *job = all->made->tasks; job < all->made->tasks + all->made->count; job++)
        if (job->mine && !start_task(all, job))
            break;
    gpufilter_batch_wait(all->images, GPUFILTER_UNTIL_DONE, -1);
    share_out(count_readers(all), all->shard_count, run_shard, all);
    free(all->shards);
    conclude(all);
    cancel_on_signal(NULL, NULL, NULL);
    return all->report.counts[FAILED] || all->report.failed_samples || all->trace_failed ? EXIT_FAILED
                                                                                         : EXIT_DONE;
}

// One line for a folder that cannot be written, rather than one for each image.
static bool prepare_folder(const char *folder) {
    char *inside = join_path(folder, "");
    bool ok =
        create_parents(inside) || complain("%s: cannot create the folder: %s", folder, system_message(errno));
    free(inside);
    return ok;
}

static bool make_context(batch *all) {
    gpufilter_config config = all->parsed->config;
    if (all->parsed->dry_run) {
        config.backend = GPUFILTER_BACKEND_CPU;
        config.decode = GPUFILTER_DECODE_CPU;
        config.threads = 1;
        config.all_gpus = false;
    }
    gpufilter_error error;
    if (!gpufilter_context_new(&config, &all->context, &error))
        return !gpufilter_batch_new(all->context, on_end, &all->images, &error) ||
               complain("%s", error.message);
    bool on_gpu = config.backend == GPUFILTER_BACKEND_GPU;
    return complain(on_gpu ? "--backend gpu: %s; --backend cpu gives the same pixels" : "%s", error.message);
}

static int run_plan(batch *all) {
    const command *parsed = all->parsed;
    if (!make_context(all))
        return EXIT_NOT_STARTED;
    all->log = parsed->journal ? open_journal(parsed) : NULL;
    if (parsed->journal && !all->log)
        return EXIT_NOT_STARTED;
    if (!parsed->dry_run && all->made->folder && !prepare_folder(all->made->folder))
        return EXIT_FAILED;
    return run_tasks(all);
}

int filter_images(const command *parsed) {
    plan made;
    batch all = {.parsed = parsed, .made = &made, .concluding = PTHREAD_MUTEX_INITIALIZER};
    int status = make_plan(parsed, &made) ? run_plan(&all) : EXIT_NOT_STARTED;
    close_journal(all.log);
    if (TIDY_EXIT) {
        gpufilter_batch_free(all.images);
        gpufilter_context_free(all.context);
    }
    free_plan(&made);
    return status;
}
