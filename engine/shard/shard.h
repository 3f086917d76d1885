// One shard on its way through the context's batch.
//
// The caller's thread reads members and gathers them into samples, which queue in order. Images come back in
// any order. Whichever thread completes the oldest sample writes it, and any complete ones behind it.
#pragma once
#include "engine/job.h"
#include "io/tar/tar.h"
#include "io/target.h"

typedef struct gf_shard_member {
    gf_tar_member stored; // an image's data, size and name become its output's
    struct gf_sample *sample;
    struct gf_shard_member *next;
    bool is_loose;  // it has no key, so it only lies among the sample's members
    char *new_name; // or NULL
    gpufilter_format format;
    bool filtered_on_gpu, decoded_on_gpu, encoded_on_gpu;
} gf_shard_member;

typedef struct gf_sample {
    struct gf_shard *shard;
    struct gf_sample *next;
    gf_shard_member *first, *last;
    char *key; // or NULL
    size_t members, stored_bytes;
    // Under the shard's lock.
    size_t unfinished; // its images, and the reader until it has moved on
    size_t held_bytes;
    bool failed;
} gf_sample;

typedef struct gf_shard {
    gpufilter_shard asked;
    gf_job job; // has the context, the chain and the options
    gpufilter_batch *batch;
    gf_tar_reader reader;
    gf_target target;
    gf_tar_writer writer;
    gpufilter_shard_result result; // the writing thread's

    pthread_mutex_t lock; // guards the rest
    pthread_cond_t changed;
    gf_sample *oldest, *newest;
    size_t held_bytes, samples, unfinished_images;
    size_t likely_output_bytes; // the most of late, and 0 before the first
    bool is_writing, reader_waits;
    gf_error failure; // the first that ends the shard
} gf_shard;

// Reads every member, and returns once all that it started have ended. The shard's `failure` says how it
// went.
void gf_shard_feed(gf_shard *shard);
// The callback of the shards' batch.
void gf_shard_take_image(void *member, const gpufilter_outcome *outcome);

// The queue of samples.
gf_sample *gf_sample_open(gf_shard *shard, gf_error *error);
void gf_sample_hold(gf_sample *sample, size_t bytes);
void gf_sample_begin_image(gf_sample *sample);
// It is written, and freed, once it is closed and its images have ended.
void gf_sample_end_image(gf_sample *sample, size_t input_bytes, size_t output_bytes);
void gf_sample_close(gf_sample *sample);
// Tells the caller, and takes the sample out of the output. A shard that is written counts as done, so if
// another try could do better, this fails the shard instead.
void gf_sample_refuse(gf_sample *sample, const char *member, const gf_error *cause);
void gf_shard_fail(gf_shard *shard, const gf_error *cause);
// Between samples. False if the shard has failed.
bool gf_shard_await_room(gf_shard *shard);
void gf_shard_await_end(gf_shard *shard);
void gf_shard_notify(const gf_shard *shard, gpufilter_notice notice);
