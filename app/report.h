// What a filtering run prints: a line per image where asked, progress, and the summary.
#pragma once
#include "app/plan.h"
#include <pthread.h>

typedef enum { WRITTEN, ALREADY_DONE, FAILED, PLANNED, OUTCOMES } outcome;

typedef struct {
    outcome outcome;
    gpufilter_result result;
    gpufilter_error error;
    char *warnings[8];
    size_t warning_count;
} image_report;

typedef struct {
    const command *parsed;
    const plan *made;
    size_t to_run;
    bool shows_progress;

    pthread_mutex_t lock;
    size_t counts[OUTCOMES], on_gpu, decoded_on_gpu, encoded_on_gpu;
    double started, last_shown;
} reporter;

void start_report(reporter *report, const command *parsed, const plan *made, size_t to_run);
void report_image(reporter *report, const task *job, const image_report *image);
void print_routes(const reporter *report);
void finish_report(const reporter *report);
