#include "app/batch.h"

#include "app/parallel.h"
#include "app/report.h"
#include "app/signals.h"
#include "app/timeline.h"
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

enum { GPU_WORKERS = 64 }; // enough small images at once to share their launches

typedef struct {
    const command *parsed;
    const plan *made;
    gpufilter_context *context;
    reporter report;
    timeline line;
} batch;

typedef struct {
    batch *all;
    const task *job;
    int worker;
    image_report report;
} image;

static void on_warning(void *user, const char *message) {
    image_report *report = &((image *)user)->report;
    if (report->warning_count < COUNT(report->warnings))
        report->warnings[report->warning_count++] = formatted("%s", message);
}

static void on_span(void *user, const gpufilter_span *span) {
    const image *current = user;
    record_span(&current->all->line, current->worker, current->job->input, span);
}

static outcome fail(image *current, const char *path, const char *action, int number) {
    gpufilter_error *error = &current->report.error;
    *error = (gpufilter_error){GPUFILTER_IO, path};
    snprintf(error->message, sizeof error->message, "cannot %s: %s", action, system_message(number));
    return FAILED;
}

static outcome filter(image *current) {
    batch *all = current->all;
    const command *parsed = all->parsed;
    const task *job = current->job;
    if (job->failure)
        return fail(current, job->input, "open", job->failure);
    if (job->done || parsed->dry_run)
        return job->done ? ALREADY_DONE : PLANNED;
    if (all->made->folder && !create_parents(job->output))
        return fail(current, job->output, "create its folder", errno);

    gpufilter_options options = parsed->options;
    options.on_warning = on_warning;
    options.on_span = parsed->stats || parsed->trace ? on_span : NULL;
    options.user = current;
    options.batch_size = all->report.to_run;
    gpufilter_result *result = &current->report.result;
    gpufilter_status status = gpufilter_run_file(all->context, parsed->chain, job->input, job->output,
                                                 &options, result, &current->report.error);
    if (status == GPUFILTER_CANCELLED)
        for (;;)
            pause(); // the signal that caused it is about to end the process
    return status ? FAILED : WRITTEN;
}

// Threads sleep while the GPU has their image, so more of them keep the cores busy. --threads is a limit,
// though.
static int workers_for(const batch *all, const gpufilter_result *result) {
    if (all->parsed->config.threads || result->backend != GPUFILTER_BACKEND_GPU)
        return 0;
    int threads = gpufilter_context_threads(all->context),
        most = threads > GPU_WORKERS ? threads : GPU_WORKERS;
    return !result->decoded_on_gpu ? threads + (threads + 7) / 8 : 4 * threads < most ? 4 * threads : most;
}

static int run_task(void *user, size_t index, int worker) {
    batch *all = user;
    image current = {all, &all->made->tasks[index], worker, {.result = {.size = sizeof(gpufilter_result)}}};
    if (!current.job->mine)
        return 0;
    current.report.outcome = filter(&current);
    report_image(&all->report, current.job, &current.report);
    for (size_t i = 0; i < current.report.warning_count; i++)
        free(current.report.warnings[i]);
    return workers_for(all, &current.report.result);
}

static int run_tasks(batch *all, int workers) {
    const command *parsed = all->parsed;
    size_t to_run = 0;
    for (size_t i = 0; i < all->made->count; i++)
        to_run += all->made->tasks[i].mine && !all->made->tasks[i].done;
    start_report(&all->report, parsed, all->made, to_run);
    for_each_in_parallel(all->made->count, workers, run_task, all);
    finish_report(&all->report);
    if (parsed->stats) {
        print_stats(&all->line);
        print_routes(&all->report);
    }
    return all->report.counts[FAILED] ? EXIT_FAILED : EXIT_DONE;
}

// One line for a folder that cannot be written, rather than one for each image.
static bool prepare_folder(const char *folder) {
    char *inside = join_path(folder, "");
    bool ok =
        create_parents(inside) || complain("%s: cannot create the folder: %s", folder, system_message(errno));
    free(inside);
    return ok;
}

static int run_plan(batch *all) {
    const command *parsed = all->parsed;
    if (parsed->dry_run)
        return run_tasks(all, 1);
    gpufilter_error error;
    if (gpufilter_context_new(&parsed->config, &all->context, &error)) {
        say(parsed->config.backend == GPUFILTER_BACKEND_GPU
                ? "--backend gpu: %s; --backend cpu gives the same pixels"
                : "%s",
            error.message);
        return EXIT_NOT_STARTED;
    }
    int workers = gpufilter_context_threads(all->context), status = EXIT_NOT_STARTED;
    cancel_on_signal(all->context);
    if (open_timeline(&all->line, parsed->trace, MAX_WORKERS + 1)) {
        status =
            !all->made->folder || prepare_folder(all->made->folder) ? run_tasks(all, workers) : EXIT_FAILED;
        if (!close_timeline(&all->line))
            status = EXIT_FAILED;
    }
    cancel_on_signal(NULL);
    if (TIDY_EXIT)
        gpufilter_context_free(all->context);
    return status;
}

int filter_images(const command *parsed) {
    plan made;
    batch all = {.parsed = parsed, .made = &made};
    int status = make_plan(parsed, &made) ? run_plan(&all) : EXIT_NOT_STARTED;
    free_plan(&made);
    return status;
}
