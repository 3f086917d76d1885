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
    if (!gf_is_fault_of_file(cause)) {
        gf_error named;
        gf_set_error(&named, cause->status, "%.150s: %s", member, cause->message);
        named.path = shard->asked.input;
        gf_shard_fail(shard, &named);
        return;
    }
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
    double bytes = (double)shard->held_bytes, threads = share * context->config.threads,
           to_come = (double)shard->unfinished_images * (double)shard->likely_output_bytes;
    if (!shard->samples)
        return true;
    if (bytes + to_come >= share * (double)context->budget.total / 8 ||
        (!shard->likely_output_bytes && (double)shard->unfinished_images >= threads))
        return false;
    return bytes < share * (double)WINDOW_BYTES * context->gpu_count || (double)shard->samples < 3 * threads;
}

void gf_sample_hold(gf_sample *sample, size_t bytes) {
    gf_shard *shard = sample->shard;
    pthread_mutex_lock(&shard->lock);
    sample->held_bytes += bytes;
    shard->held_bytes += bytes;
    pthread_mutex_unlock(&shard->lock);
}

void gf_sample_begin_image(gf_sample *sample) {
    gf_shard *shard = sample->shard;
    pthread_mutex_lock(&shard->lock);
    sample->unfinished++;
    shard->unfinished_images++;
    pthread_mutex_unlock(&shard->lock);
}

// With the lock held, which it lets go of while it writes.
static void write_finished(gf_shard *shard) {
    gf_sample *sample;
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
}

void gf_sample_end_image(gf_sample *sample, size_t input_bytes, size_t output_bytes) {
    gf_shard *shard = sample->shard;
    pthread_mutex_lock(&shard->lock);
    sample->held_bytes += output_bytes - input_bytes;
    shard->held_bytes += output_bytes - input_bytes;
    sample->unfinished--;
    shard->unfinished_images--;
    shard->likely_output_bytes =
        GF_MAX(output_bytes, shard->likely_output_bytes - shard->likely_output_bytes / 64);
    write_finished(shard);
    pthread_mutex_unlock(&shard->lock);
}

void gf_sample_close(gf_sample *sample) {
    gf_shard *shard = sample->shard;
    pthread_mutex_lock(&shard->lock);
    sample->unfinished--;
    write_finished(shard);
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
