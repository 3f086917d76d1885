// Holds a shard's samples in order, within a window of memory, and writes each when its turn has come.
#include "engine/batch.h"
#include "engine/shard/shard.h"
#include <stdlib.h>

// For each GPU, over all of a context's shards: a batch's waves and its queue, full of small photos.
static const size_t WINDOW_BYTES = 64 << 20;

void gf_shard_notify(const gf_shard *shard, gpufilter_notice notice) {
    notice.size = sizeof notice;
    if (shard->asked.on_notice)
        shard->asked.on_notice(shard->asked.user, &notice);
}

void gf_shard_fail(gf_shard *shard, const gf_error *cause) {
    pthread_mutex_lock(&shard->lock);
    if (!shard->failure.status)
        shard->failure = *cause;
    pthread_mutex_unlock(&shard->lock);
}

gf_sample *gf_sample_open(gf_shard *shard, gf_error *error) {
    gf_sample *sample = calloc(1, sizeof *sample);
    if (!sample) {
        (void)gf_fail_memory(error);
        return NULL;
    }
    *sample = (gf_sample){shard, .unfinished = 1};
    pthread_mutex_lock(&shard->lock);
    *(shard->oldest ? &shard->newest->next : &shard->oldest) = sample;
    shard->newest = sample;
    shard->samples++;
    pthread_mutex_unlock(&shard->lock);
    return sample;
}

void gf_sample_refuse(gf_sample *sample, const char *member, const gf_error *cause) {
    gf_shard *shard = sample->shard;
    pthread_mutex_lock(&shard->lock);
    sample->failed = true;
    pthread_mutex_unlock(&shard->lock);
    gf_shard_notify(shard,
                    (gpufilter_notice){.member = member, .status = cause->status, .message = cause->message});
}

static bool write_member(gf_shard *shard, gf_shard_member *member, gf_error *error) {
    gpufilter_shard_result *result = &shard->result;
    result->members++;
    result->images += member->format != GPUFILTER_FORMAT_NONE;
    result->decoded_on_gpu += member->decoded_on_gpu;
    result->filtered_on_gpu += member->filtered_on_gpu;
    result->encoded_on_gpu += member->encoded_on_gpu;
    if (member->new_name)
        member->stored.name = member->new_name;
    return gf_on_target(&shard->target, gf_tar_add(&shard->writer, &member->stored, error), error);
}

static void write_and_free(gf_sample *sample, bool is_wanted) {
    gf_shard *shard = sample->shard;
    shard->result.failed_samples += sample->failed;
    for (gf_shard_member *member = sample->first, *next; member; member = next) {
        gf_error error;
        if (is_wanted && (member->is_loose || !sample->failed) &&
            !(is_wanted = write_member(shard, member, &error)))
            gf_shard_fail(shard, &error);
        next = member->next;
        gf_tar_free(&member->stored);
        free(member->new_name);
        free(member);
    }
    free(sample->key);
    free(sample);
}

// Large images may pass the window, so that every thread has one. `share` is of both limits.
static bool has_room(const gf_shard *shard, double share) {
    const gpufilter_context *context = shard->job.context;
    share /= context->running_shards;
    double bytes = (double)shard->held_bytes;
    bool keeps_threads_busy = (double)shard->samples >= share * 3 * context->config.threads;
    return !shard->samples ||
           (bytes < share * (double)context->budget.total / 8 &&
            (bytes < share * (double)WINDOW_BYTES * context->gpu_count || !keeps_threads_busy));
}

void gf_sample_change(gf_sample *sample, ptrdiff_t bytes, int unfinished) {
    gf_shard *shard = sample->shard;
    pthread_mutex_lock(&shard->lock);
    sample->held_bytes += (size_t)bytes;
    shard->held_bytes += (size_t)bytes;
    sample->unfinished += (size_t)unfinished;
    while (!shard->is_writing && (sample = shard->oldest) && !sample->unfinished) {
        bool is_wanted = !shard->failure.status;
        size_t freed = sample->held_bytes;
        shard->oldest = sample->next;
        shard->is_writing = true;
        pthread_mutex_unlock(&shard->lock);
        write_and_free(sample, is_wanted);
        pthread_mutex_lock(&shard->lock);
        shard->is_writing = false;
        shard->held_bytes -= freed;
        shard->samples--;
    }
    // With some to spare, so that the reader is not woken for each image.
    if (shard->reader_waits ? has_room(shard, 0.875) : !shard->samples)
        pthread_cond_signal(&shard->changed);
    pthread_mutex_unlock(&shard->lock);
}

bool gf_shard_await_room(gf_shard *shard) {
    gf_batch_work_if_unmanned(shard->batch);
    pthread_mutex_lock(&shard->lock);
    while ((shard->reader_waits = !has_room(shard, 1)))
        pthread_cond_wait(&shard->changed, &shard->lock);
    bool ok = !shard->failure.status;
    pthread_mutex_unlock(&shard->lock);
    return ok;
}

void gf_shard_await_end(gf_shard *shard) {
    gf_batch_work_if_unmanned(shard->batch);
    pthread_mutex_lock(&shard->lock);
    while (shard->samples)
        pthread_cond_wait(&shard->changed, &shard->lock);
    pthread_mutex_unlock(&shard->lock);
}
