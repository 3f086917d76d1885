#include "app/report.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char *const backend_names[] = {"auto", "gpu", "cpu", "reference"};

void start_report(reporter *report, const command *parsed, const plan *made, size_t to_run) {
    const char *terminal = getenv("TERM");
    *report =
        (reporter){.parsed = parsed,
                   .made = made,
                   .to_run = to_run,
                   .shows_progress = made->is_batch && !parsed->quiet && !parsed->dry_run &&
                                     isatty(STDERR_FILENO) && !(parsed->json && isatty(STDOUT_FILENO)) &&
                                     !(terminal && !strcmp(terminal, "dumb")),
                   .lock = PTHREAD_MUTEX_INITIALIZER,
                   .started = seconds_now()};
}

static void print_field(const char *name, const char *text) {
    printf(",\"%s\":", name);
    print_json_string(stdout, text);
}

static void print_json(const task *job, const image_report *image) {
    static const char *const outcomes[OUTCOMES] = {"written", "exists", "failed", "planned"};
    const gpufilter_result *result = &image->result;
    printf("{\"status\":\"%s\"", outcomes[image->outcome]);
    print_field("input", job->input);
    print_field("output", job->output);
    if (image->outcome == WRITTEN)
        printf(",\"format\":\"%s\",\"width\":%d,\"height\":%d,\"channels\":%d,\"depth\":%d,\"bytes\":%" PRIu64
               ",\"backend\":\"%s\"",
               gpufilter_format_extension(result->format), result->width, result->height, result->channels,
               result->depth, result->bytes, backend_names[result->backend]);
    if (image->outcome == FAILED)
        print_field("error", image->error.message);
    for (size_t i = 0; i < image->warning_count; i++) {
        fputs(i ? "," : ",\"warnings\":[", stdout);
        print_json_string(stdout, image->warnings[i]);
    }
    puts(image->warning_count ? "]}" : "}");
    fflush(stdout);
}

static void print_messages(const command *parsed, const task *job, const image_report *image) {
    const char *input = strcmp(job->input, "-") ? job->input : "standard input";
    const char *output = strcmp(job->output, "-") ? job->output : "standard output";
    for (size_t i = 0; i < image->warning_count && !parsed->quiet; i++)
        say("%s: warning: %s", input, image->warnings[i]);
    if (image->outcome == FAILED) {
        say("%s: %s", image->error.path == job->output ? output : input, image->error.message);
    } else if (parsed->dry_run && !parsed->json) {
        print_visibly(stdout, job->input);
        fputs(" -> ", stdout);
        print_visibly(stdout, job->output);
        puts(image->outcome == ALREADY_DONE ? " (already done)" : "");
    } else if (parsed->verbose && image->outcome == WRITTEN) {
        say("%s -> %s: %dx%d, %s backend (%s)%s", input, output, image->result.width, image->result.height,
            backend_names[image->result.backend], image->result.reason,
            parsed->options.verify ? ", verified" : "");
    }
}

static void show_progress(reporter *report) {
    double now = seconds_now();
    size_t finished = report->counts[WRITTEN] + report->counts[FAILED];
    if (!finished || now - report->last_shown < 0.1)
        return;
    report->last_shown = now;
    double rate = (double)finished / (now - report->started);
    long left = (long)((double)(report->to_run - finished) / rate + 0.5);
    char line[128];
    snprintf(line, sizeof line, "%zu/%zu  %.1f images/s  %ld:%02ld left", finished, report->to_run, rate,
             left / 60, left % 60);
    show_status(line);
}

void report_image(reporter *report, const task *job, const image_report *image) {
    pthread_mutex_lock(&report->lock);
    report->counts[image->outcome]++;
    report->on_gpu += image->outcome == WRITTEN && image->result.backend == GPUFILTER_BACKEND_GPU;
    report->decoded_on_gpu += image->outcome == WRITTEN && image->result.decoded_on_gpu;
    report->encoded_on_gpu += image->outcome == WRITTEN && image->result.encoded_on_gpu;
    print_messages(report->parsed, job, image);
    if (report->parsed->json)
        print_json(job, image);
    if (report->shows_progress)
        show_progress(report);
    pthread_mutex_unlock(&report->lock);
}

void finish_report(const reporter *report) {
    show_status("");
    if (!report->made->is_batch || report->parsed->quiet)
        return;
    bool dry = report->parsed->dry_run;
    const struct {
        size_t count;
        const char *label;
    } parts[] = {{report->counts[ALREADY_DONE], "already done"},
                 {report->counts[FAILED], "failed"},
                 {report->made->skipped, "skipped (not images)"}};
    char line[256];
    int length = snprintf(line, sizeof line, "%zu %s", report->counts[dry ? PLANNED : WRITTEN],
                          dry ? "to write" : "written");
    if (report->on_gpu)
        length += snprintf(line + length, sizeof line - (size_t)length, " (%zu on the GPU)", report->on_gpu);
    for (size_t i = 0; i < COUNT(parts); i++)
        if (parts[i].count)
            length += snprintf(line + length, sizeof line - (size_t)length, ", %zu %s", parts[i].count,
                               parts[i].label);
    if (!dry)
        snprintf(line + length, sizeof line - (size_t)length, " in %.1f s", seconds_now() - report->started);
    say("%s", line);
}

void print_routes(const reporter *report) {
    const char *const steps[] = {"decoded", "filtered", "encoded"};
    const size_t on_gpu[] = {report->decoded_on_gpu, report->on_gpu, report->encoded_on_gpu};
    for (size_t i = 0; i < COUNT(steps); i++)
        fprintf(stderr, "%-14s %zu on the GPU, %zu on the CPU\n", steps[i], on_gpu[i],
                report->counts[WRITTEN] - on_gpu[i]);
}
