#include "engine/job.h"

#include "filters/chain.h"
#include "io/metadata/selection.h"
#include <math.h>
#include <stdarg.h>

static bool one_of(int value, int a, int b, int c, const char *rule, gf_error *error) {
    return !value || value == a || value == b || value == c ||
           gf_fail(error, GPUFILTER_BAD_ARGUMENT, "%s", rule);
}

bool gf_job_describe(gf_job *job, const gpufilter_chain *chain, const gpufilter_options *callers,
                     gf_error *error) {
    static const gpufilter_chain no_filters = {.background = {{255, 255, 255}}};
    *job = (gf_job){.chain = chain ? chain : &no_filters, .result = {.size = sizeof job->result}};
    gpufilter_options *options = &job->options;
    gf_import_struct(options, sizeof *options, callers);
    if (!isfinite(options->range[1] - options->range[0]) ||
        (options->range[0] == options->range[1] && options->range[0] != 0))
        return gf_fail(error, GPUFILTER_BAD_ARGUMENT, "the range must be two different, finite numbers");
    if (options->dpi != 0 && !(options->dpi >= 1 && options->dpi <= UINT16_MAX))
        return gf_fail(error, GPUFILTER_BAD_ARGUMENT, "dpi must be from 1 to %d", UINT16_MAX);
    return gf_check_range(options->colors, options->colors ? 2 : 0, 256, "colors", error) &&
           gf_check_range(options->keep, 0, 2 * GPUFILTER_KEEP_DATE - 1, "keep", error) &&
           gf_check_range(options->first_page, options->last_page != 0, INT32_MAX, "first_page", error) &&
           gf_check_range(options->last_page, options->last_page ? options->first_page : 0, INT32_MAX,
                          "last_page", error) &&
           gf_check_range(options->size_number, 0, job->chain->size_count, "size_number", error) &&
           gf_check_range(options->effort, 0, 9, "effort", error) &&
           gf_check_range(job->chain->border, 0, GPUFILTER_BORDER_ZERO, "border", error) &&
           gf_check_range(options->quality, 0, 100, "quality", error) &&
           one_of(options->depth, 8, 16, 0, "depth must be 8 or 16", error) &&
           one_of(options->channels, 1, 3, 4, "channels must be 1, 3 or 4", error) &&
           one_of(options->subsampling, 420, 422, 444, "subsampling must be 420, 422 or 444", error);
}

bool gf_job_init(gf_job *job, gpufilter_context *context, const gpufilter_chain *chain,
                 const gpufilter_options *options, gf_error *error) {
    if (!gf_job_describe(job, chain, options, error) || !gf_context_check(context, error))
        return false;
    job->context = context;
    job->gpu = context->gpus;
    job->reading = (gf_reading){.max_pixels = context->config.max_pixels,
                                .page = GF_MAX(job->options.first_page - 1, 0),
                                .picks_page = job->options.first_page > 0,
                                .salvage = job->options.salvage,
                                .to_srgb = gf_converts_to_srgb(&job->options),
                                .as_pillow = job->chain->like != GF_LIKE_NONE,
                                .range = {job->options.range[0], job->options.range[1]}};
    return gf_job_check_cancelled(job, error);
}

int gf_job_threads(const gf_job *job) {
    size_t threads = (size_t)job->context->config.threads;
    return (int)GF_CEIL_DIV(threads, GF_CLAMP(job->options.batch_size, 1, threads));
}

void gf_job_watch(const gf_job *job, gf_watch *watch) {
    *watch = (gf_watch){.all_cancelled = &job->context->cancelled,
                        .batch_cancelled = job->batch_cancelled,
                        .on_progress = job->options.on_progress,
                        .user = job->options.user,
                        .deadline = job->options.deadline,
                        .pages_done = job->pages_done,
                        .pages = job->result.pages,
                        .report_seconds = job->context->report_seconds,
                        .budget = &job->context->budget};
}

bool gf_job_check_cancelled(const gf_job *job, gf_error *error) {
    bool cancelled = job->context->cancelled || (job->batch_cancelled && *job->batch_cancelled);
    return !cancelled || gf_fail(error, GPUFILTER_CANCELLED, "cancelled");
}

void gf_job_warn(const gf_job *job, const char *format, ...) {
    char message[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    if (job->options.on_warning)
        job->options.on_warning(job->options.user, message);
}

void gf_job_span(const gf_job *job, const char *stage, int stream, double start, double end) {
    if (job->options.on_span)
        job->options.on_span(job->options.user, &(gpufilter_span){stage, stream, start, end});
}

bool gf_job_wait(const gf_job *job, gf_stream *stream, gf_error *error) {
    double begun = gf_now();
    bool ok = gf_gpu_wait(job->gpu, stream, error);
    gf_job_span(job, "wait for GPU", -1, begun, gf_now());
    return ok;
}

bool gf_check_host_room(const gpufilter_context *context, size_t bytes, gf_error *error) {
    return bytes <= context->budget.total ||
           gf_fail(error, GPUFILTER_LIMIT,
                   "needs %.1f MiB of memory, over the limit of %.1f MiB; " GF_RAISE_MEMORY,
                   (double)bytes / (1 << 20), (double)context->budget.total / (1 << 20));
}
