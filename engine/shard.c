// gpufilter_run_shard: a shard's two files, around engine/shard/.
#include "engine/shard/shard.h"

#include "engine/request.h"
#include "filters/chain.h"
#include <stdlib.h>

#ifdef GF_HAVE_TAR
// All shards share one, and so its threads and its waves.
static bool join_batch(gf_shard *shard, gf_error *error) {
    gpufilter_context *context = shard->job.context;
    pthread_mutex_lock(&context->shards_lock);
    bool ok = context->shards || !gpufilter_batch_new(context, gf_shard_take_image, &context->shards, error);
    shard->batch = context->shards;
    pthread_mutex_unlock(&context->shards_lock);
    return ok;
}

static bool check_arguments(const gf_shard *shard, gf_error *error) {
    const gpufilter_options *options = &shard->job.options;
    const char *fault = !shard->asked.input || !shard->asked.output ? "a shard needs an input and an output"
                        : gf_is_inside_request()                    ? "a shard cannot be run from a callback"
                        : options->check_only                       ? "a shard cannot be only checked"
                        : shard->job.chain->size_count > 1 && !options->size_number
                            ? "a shard takes only one of --sizes"
                            : NULL;
    if (fault)
        return gf_fail(error, GPUFILTER_BAD_ARGUMENT, "%s", fault);
    return !options->format || !gpufilter_format_check(options->format, true, error);
}

static bool filter_members(gf_shard *shard, gf_error *error) {
    gpufilter_context *context = shard->job.context;
    gf_watch watch;
    gf_job_watch(&shard->job, &watch);
    gf_watch_begin(&watch);
    context->running_shards++;
    gf_shard_feed(shard);
    context->running_shards--;
    gf_watch_end(&watch);
    *error = shard->failure;
    return !error->status && (shard->result.images || !shard->result.failed_samples ||
                              gf_fail(error, GPUFILTER_BAD_FILE, "none of its images could be filtered"));
}

static bool run_opened(gf_shard *shard, gf_error *error) {
    gf_target *target = &shard->target;
    const char *input = shard->asked.input;
    gf_source source = {.path = strcmp(input, "-") ? input : NULL, .identity = shard->reader.identity};
    target->path = shard->asked.output;
    if (!gf_target_examine(target, &shard->job.context->outputs, &source, error))
        return false;
    if (target->output.precious)
        return gf_fail(error, GPUFILTER_BAD_ARGUMENT,
                       "a shard is never replaced, since it could lose samples");
    if (!gf_target_begin(target, 0, error) || !gf_tar_begin(&shard->writer, &target->output.file, error) ||
        !filter_members(shard, error) || !gf_on_target(target, gf_tar_end(&shard->writer, error), error))
        return false;
    shard->result.bytes = target->output.file.size;
    return gf_job_check_cancelled(&shard->job, error) &&
           gf_target_commit(target, &source, &shard->job.options, error);
}

static bool run(gf_shard *shard, gf_error *error) {
    if (!check_arguments(shard, error) || !join_batch(shard, error))
        return false;
    bool ok = gf_tar_open(&shard->reader, shard->asked.input, error) && run_opened(shard, error);
    if (!ok && !error->path)
        error->path = shard->asked.input;
    gf_tar_writer_free(&shard->writer);
    gf_output_close(&shard->target.output);
    gf_tar_close(&shard->reader);
    return ok;
}
#else
static bool run(gf_shard *shard, gf_error *error) {
    (void)shard;
    return gf_fail(error, GPUFILTER_UNSUPPORTED, "tar needs libarchive, " GF_BUILD_AGAIN);
}
#endif

gpufilter_status gpufilter_run_shard(gpufilter_context *context, const gpufilter_chain *chain,
                                     const gpufilter_shard *asked, const gpufilter_options *options,
                                     gpufilter_shard_result *result, gpufilter_error *error) {
    gf_error failure;
    gf_shard shard = {.lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER};
    gf_import_struct(&shard.asked, sizeof shard.asked, asked);
    bool ok = gf_job_init(&shard.job, context, chain, options, &failure) && run(&shard, &failure);
    gf_export_struct(result, ok ? &shard.result : &(gpufilter_shard_result){0}, sizeof shard.result);
    return gf_conclude(ok, &failure, error);
}
