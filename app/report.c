#include "app/report.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char *const backend_names[] = {"auto", "gpu", "cpu", "reference"};

void start_report(reporter *report, const command *parsed, const plan *made) {
    const char *terminal = getenv("TERM");
    *report =
        (reporter){.parsed = parsed,
                   .made = made,
                   .shows_progress = made->is_batch && !parsed->quiet && !parsed->dry_run &&
                                     isatty(STDERR_FILENO) && !(parsed->json && isatty(STDOUT_FILENO)) &&
                                     !(terminal && !strcmp(terminal, "dumb")),
                   .lock = PTHREAD_MUTEX_INITIALIZER,
                   .started = seconds_now()};
    for (const task *job = made->tasks; job < made->tasks + made->count; job++) {
        report->mine += job->mine;
        report->to_run += job->mine && !job->done;
    }
}

static void print_field(const char *name, const char *text) {
    printf(",\"%s\":", name);
    print_json_string(stdout, text);
}

static void print_json(const command *parsed, const task *job, const image_report *image) {
    static const char *const outcomes[OUTCOMES] = {"written", "exists", "failed", "planned"};
    const gpufilter_result *result = &image->result;
    printf("{\"status\":\"%s\"", outcomes[image->outcome]);
    print_field("input", job->input);
    print_field("output", job->output);
    if (image->outcome == WRITTEN && job->is_shard)
        printf(",\"format\":\"tar\",\"members\":%" PRIu64 ",\"images\":%" PRIu64
               ",\"failed_samples\":%" PRIu64 ",\"bytes\":%" PRIu64,
               image->shard.members, image->shard.images, image->shard.failed_samples, image->shard.bytes);
    else if (image->outcome == WRITTEN)
        printf(",\"format\":\"%s\",\"width\":%d,\"height\":%d,\"channels\":%d,\"depth\":%d,\"bytes\":%" PRIu64
               ",\"backend\":\"%s\"",
               gpufilter_format_extension(result->format), result->width, result->height, result->channels,
               result->depth, result->bytes, backend_names[result->backend]);
    if (job->size)
        print_field("size", gpufilter_chain_size_name(parsed->chain, job->size));
    if (job->page)
        printf(",\"page\":%d", job->page);
    if (image->outcome == WRITTEN && result->pages > 1)
        printf(",\"pages\":%d", result->pages);
    if (result->replaced)
        fputs(",\"replaced\":true", stdout);
    if (result->unchanged)
        fputs(",\"unchanged\":true", stdout);
    if (image->outcome == FAILED)
        print_field("error", image->error.message);
    for (size_t i = 0; i < image->warning_count; i++) {
        fputs(i ? "," : ",\"warnings\":[", stdout);
        print_json_string(stdout, image->warnings[i].message);
    }
    puts(image->warning_count ? "]}" : "}");
    fflush(stdout);
}

static bool totals_losses(const reporter *report) {
    return report->made->count > 1;
}

static void count_loss(reporter *report, const char *part, const task *job) {
    size_t i = 0;
    while (i < report->loss_count && strcmp(report->losses[i].part, part) != 0)
        i++;
    if (i == report->loss_count) {
        report->losses = with_room(report->losses, report->loss_count++, sizeof *report->losses);
        report->losses[i] = (loss_total){part, job};
    }
    report->losses[i].files++;
    if (job < report->losses[i].example)
        report->losses[i].example = job;
}

static const char *input_name(const task *job) {
    return strcmp(job->input, "-") ? job->input : "standard input";
}

// Both may be "-", and then only the system can have refused the output.
static bool blames_output(const task *job, const gpufilter_error *error) {
    return error->path && error->path != job->input && !strcmp(error->path, job->output) &&
           (strcmp(job->input, job->output) != 0 || error->status == GPUFILTER_IO);
}

// A setting that does not suit a shard's images would draw the same warning from each.
static bool repeats_itself(reporter *report, const char *message) {
    bool same = !strncmp(report->last_warning, message, sizeof report->last_warning - 1);
    snprintf(report->last_warning, sizeof report->last_warning, "%s", message);
    return same;
}

void report_notice(reporter *report, const task *job, const gpufilter_notice *notice) {
    const command *parsed = report->parsed;
    pthread_mutex_lock(&report->lock);
    if (notice->lost_part && !parsed->quiet)
        count_loss(report, notice->lost_part, job);
    if (notice->status)
        say("%s: %s: %s; its sample is left out", input_name(job), notice->member, notice->message);
    else if (!parsed->quiet &&
             (parsed->verbose || (!notice->lost_part && !repeats_itself(report, notice->message))))
        say("%s: %s: warning: %s", input_name(job), notice->member, notice->message);
    if (parsed->json) {
        printf("{\"status\":\"%s\"", notice->status ? "failed" : "warning");
        print_field("input", job->input);
        print_field("member", notice->member);
        print_field(notice->status ? "error" : "warning", notice->message);
        puts("}");
    }
    pthread_mutex_unlock(&report->lock);
}

static void print_messages(reporter *report, const task *job, const image_report *image) {
    const command *parsed = report->parsed;
    const char *input = input_name(job);
    const char *output = strcmp(job->output, "-") ? job->output : "standard output";
    for (size_t i = 0; i < image->warning_count && !parsed->quiet; i++) {
        const warning *one = &image->warnings[i];
        bool totalled = one->lost_part && totals_losses(report);
        if (totalled)
            count_loss(report, one->lost_part, job);
        if (!totalled || parsed->verbose)
            say("%s: warning: %s", input, one->message);
    }
    if (image->outcome == FAILED) {
        say("%s: %s", blames_output(job, &image->error) ? output : input, image->error.message);
    } else if (parsed->dry_run && !parsed->json) {
        print_visibly(stdout, job->input);
        fputs(" -> ", stdout);
        print_visibly(stdout, job->output);
        puts(image->outcome == ALREADY_DONE ? " (already done)"
             : image->result.unchanged      ? " (unchanged)"
                                            : "");
    } else if (parsed->verbose && image->result.unchanged) {
        say("%s: not touched, since nothing would change", input);
    } else if (parsed->verbose && image->outcome == WRITTEN && job->is_shard) {
        say("%s -> %s: %" PRIu64 " images, %" PRIu64 " of them on the GPU", input, output,
            image->shard.images, image->shard.filtered_on_gpu);
    } else if (parsed->verbose && image->outcome == WRITTEN) {
        say("%s -> %s: %dx%d, %s backend (%s)%s", input, output, image->result.width, image->result.height,
            backend_names[image->result.backend], image->result.reason,
            parsed->options.verify && !image->result.transcoded ? ", verified" : "");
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
    snprintf(line, sizeof line, "%zu/%zu  %.1f images/s  %ld:%02ld left", finished, report->to_run,
             report->shards ? (double)report->filtered / (now - report->started) : rate, left / 60,
             left % 60);
    show_status(line);
}

void report_image(reporter *report, const task *job, const image_report *image) {
    pthread_mutex_lock(&report->lock);
    report->counts[image->outcome]++;
    report->to_run -= image->outcome == ALREADY_DONE && !job->done; // as the journal has just told
    report->replaced += image->result.replaced;
    report->unchanged += image->result.unchanged;
    report->on_gpu += image->outcome == WRITTEN && image->result.backend == GPUFILTER_BACKEND_GPU;
    report->decoded_on_gpu += image->outcome == WRITTEN && image->result.decoded_on_gpu;
    report->encoded_on_gpu += image->outcome == WRITTEN && image->result.encoded_on_gpu;
    report->filtered += image->shard.images;
    report->filtered += !job->is_shard && image->outcome == WRITTEN && !image->result.unchanged;
    report->on_gpu += image->shard.filtered_on_gpu;
    report->decoded_on_gpu += image->shard.decoded_on_gpu;
    report->encoded_on_gpu += image->shard.encoded_on_gpu;
    report->shards += job->is_shard && image->outcome == WRITTEN;
    report->failed_samples += image->shard.failed_samples;
    print_messages(report, job, image);
    if (report->parsed->json)
        print_json(report->parsed, job, image);
    if (report->shows_progress)
        show_progress(report);
    pthread_mutex_unlock(&report->lock);
}

static int by_example(const void *first, const void *second) {
    const loss_total *a = first, *b = second;
    return a->example != b->example ? (a->example < b->example ? -1 : 1) : strcmp(a->part, b->part);
}

static void print_losses(const reporter *report) {
    if (report->loss_count)
        qsort(report->losses, report->loss_count, sizeof *report->losses, by_example);
    for (size_t i = 0; i < report->loss_count; i++) {
        const loss_total *loss = &report->losses[i];
        const char *verb = report->parsed->dry_run ? "would lose" : "lost",
                   *advice = strstr(loss->part, "pages") ? "; --pages all, N or A-B chooses" : "";
        if (loss->example->is_shard)
            say("warning: %zu image%s lost %s %s, as in %s%s", loss->files, loss->files == 1 ? "" : "s",
                loss->files == 1 ? "its" : "their", loss->part, input_name(loss->example), advice);
        else if (loss->files == 1)
            say("warning: 1 output %s its %s: that of %s%s", verb, loss->part, loss->example->input, advice);
        else
            say("warning: %zu outputs %s their %s, such as that of %s%s", loss->files, verb, loss->part,
                loss->example->input, advice);
    }
}

static void print_summary(const reporter *report) {
    bool dry = report->parsed->dry_run;
    size_t reached = 0;
    for (size_t i = 0; i < OUTCOMES; i++)
        reached += report->counts[i];
    const struct {
        size_t count;
        const char *label;
    } parts[] = {
        {report->replaced, dry ? "to replace" : "replaced"},
        {report->unchanged, "unchanged"},
        {report->counts[ALREADY_DONE], "already done"},
        {report->counts[FAILED], "failed"},
        {report->failed_samples, report->failed_samples == 1 ? "sample left out" : "samples left out"},
        {report->made->skipped, "skipped (not images)"},
        {report->mine - reached, "left"}};
    char line[512];
    int length =
        snprintf(line, sizeof line, "%zu %s", report->counts[dry ? PLANNED : WRITTEN] - report->unchanged,
                 dry ? "to write" : "written");
    if (report->shards)
        length += snprintf(line + length, sizeof line - (size_t)length, " with %zu image%s", report->filtered,
                           report->filtered == 1 ? "" : "s");
    if (report->on_gpu)
        length += snprintf(line + length, sizeof line - (size_t)length, " (%zu on the GPU)", report->on_gpu);
    for (size_t i = 0; i < COUNT(parts); i++)
        if (parts[i].count)
            length += snprintf(line + length, sizeof line - (size_t)length, ", %zu %s", parts[i].count,
                               parts[i].label);
    if (!dry)
        snprintf(line + length, sizeof line - (size_t)length, " in %.1f s", seconds_now() - report->started);
    say("%s%s", reached < report->mine ? "interrupted: " : "", line);
}

void finish_report(reporter *report) {
    pthread_mutex_lock(&report->lock);
    fflush(stdout);
    report->shows_progress = false;
    show_status("");
    print_losses(report);
    if (report->made->is_batch && !report->parsed->quiet)
        print_summary(report);
    free(report->losses);
    report->losses = NULL;
    report->loss_count = 0;
    pthread_mutex_unlock(&report->lock);
}

void print_routes(const reporter *report) {
    const char *const steps[] = {"decoded", "filtered", "encoded"};
    const size_t on_gpu[] = {report->decoded_on_gpu, report->on_gpu, report->encoded_on_gpu};
    for (size_t i = 0; i < COUNT(steps); i++)
        fprintf(stderr, "%-14s %zu on the GPU, %zu on the CPU\n", steps[i], on_gpu[i],
                report->filtered - on_gpu[i]);
}
