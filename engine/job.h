// What one run carries around: its settings, its callbacks and its result.
#pragma once
#include "engine/context.h"
#include "io/codec.h"

typedef struct {
    gpufilter_context *context;
    gf_gpu *gpu;                  // its route's; until then, the first
    const gpufilter_chain *chain; // never NULL
    gpufilter_options options;
    gpufilter_result result;
    gf_reading reading;
    int pages_done;
    gf_shape source;                    // of the page that it reads; zeros until that is known
    void *const *stream;                // the caller's, for images on the device
    const atomic_bool *batch_cancelled; // or NULL
} gf_job;

// Fills in and checks the chain and the options alone.
bool gf_job_describe(gf_job *job, const gpufilter_chain *chain, const gpufilter_options *options,
                     gf_error *error);
bool gf_job_init(gf_job *job, gpufilter_context *context, const gpufilter_chain *chain,
                 const gpufilter_options *options, gf_error *error);

static inline bool gf_is_in_batch(const gf_job *job) {
    return job->batch_cancelled != NULL;
}

// The threads that this job may keep busy.
int gf_job_threads(const gf_job *job);
GF_PRINTF(2) void gf_job_warn(const gf_job *job, const char *format, ...);
void gf_job_span(const gf_job *job, const char *stage, int stream, double start, double end);

// For gf_watch_begin.
void gf_job_watch(const gf_job *job, gf_watch *watch);
// Without asking `on_progress`.
bool gf_job_check_cancelled(const gf_job *job, gf_error *error);
bool gf_job_wait(const gf_job *job, gf_stream *stream, gf_error *error);
// Fails if a run could never have so much.
bool gf_check_host_room(const gpufilter_context *context, size_t bytes, gf_error *error);
