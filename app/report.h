// What a filtering run prints: a line per image where asked, progress, and the summary.
#pragma once
#include "app/plan.h"
#include <pthread.h>

typedef enum { WRITTEN, ALREADY_DONE, FAILED, PLANNED, OUTCOMES } outcome;

typedef struct {
    char *message;
    const char *lost_part; // NULL unless it tells of a loss
} warning;

typedef struct {
    outcome outcome;
    gpufilter_result result;
    gpufilter_shard_result shard; // in place of that
    gpufilter_error error;
    warning *warnings;
    size_t warning_count;
} image_report;

typedef struct {
    const char *part;
    const task *example; // the first in the plan, whichever ends first
    size_t files;
} loss_total;

typedef struct {
    const command *parsed;
    const plan *made;
    size_t mine, to_run; // the tasks of this shard, and those that are not known to be done
    bool shows_progress;

    pthread_mutex_t lock;
    size_t counts[OUTCOMES], replaced, unchanged, filtered, on_gpu, decoded_on_gpu, encoded_on_gpu;
    size_t shards, failed_samples;
    loss_total *losses;
    size_t loss_count;
    char last_warning[256]; // about a shard's member
    double started, last_shown;
} reporter;

void start_report(reporter *report, const command *parsed, const plan *made);
void report_image(reporter *report, const task *job, const image_report *image);
// Said at once, so that a shard of any length takes no memory for them.
void report_notice(reporter *report, const task *job, const gpufilter_notice *notice);
void print_routes(const reporter *report);
// After a signal, other threads may still be reporting.
void finish_report(reporter *report);
