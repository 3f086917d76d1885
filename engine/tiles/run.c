#include "engine/tiles/run.h"

#include "engine/tiles/reference.h"
#include "engine/tiles/survey.h"
#include <stdlib.h>

enum { DECODE = -2, EQUIP = -1 }; // the steps before the passes

void gf_run_init(gf_run *run, const gf_schedule *schedule, const gf_job *job) {
    gpufilter_context *context = job->context;
    bool gpu = schedule->backend == GPUFILTER_BACKEND_GPU;
    *run = (gf_run){.schedule = schedule,
                    .host = {gpu ? &job->gpu->pinned : &context->heap},
                    .working = {gpu ? &job->gpu->memory : &context->heap},
                    .streams = {&job->gpu->streams},
                    .ring = {.job = job,
                             .watch = &run->watch,
                             .executor = gpu ? &gf_gpu_executor : &gf_cpu_executor,
                             .slot_count = schedule->slots,
                             .pass_count = schedule->pass_count,
                             .lock = PTHREAD_MUTEX_INITIALIZER,
                             .changed = PTHREAD_COND_INITIALIZER},
                    .member = {.weight = GF_MAX(gf_frame_bytes(schedule->program->input),
                                                gf_frame_bytes(schedule->program->shape)),
                               .timed = job->options.on_span != NULL},
                    .step = DECODE,
                    .source = schedule->source};
    gf_job_watch(job, &run->watch);
}

static bool equip_slot(gf_run *run, gf_slot *slot, gf_error *error) {
    const gf_schedule *schedule = run->schedule;
    const gf_tile_sizes *sizes = &schedule->tile;
    void *stream = NULL;
    bool ok = gf_lease_take(&run->host, schedule->host_in, &slot->host_in, error) &&
              gf_lease_take(&run->host, schedule->host_out, &slot->host_out, error) &&
              gf_lease_take(&run->working, sizes->in, &slot->device_in, error) &&
              gf_lease_take(&run->working, sizes->out, &slot->device_out, error) &&
              gf_lease_take(&run->working, sizes->scratch, &slot->buffers.scratch, error) &&
              gf_lease_take(&run->working, sizes->tables, &slot->buffers.tables, error) &&
              gf_lease_take(&run->streams, schedule->needs_streams, &stream, error);
    if (slot->host_in)
        slot->host_in = (uint8_t *)slot->host_in + schedule->host_in_skew;
    slot->ring = &run->ring;
    slot->queue = (gf_queue){run->ring.job->gpu->api, stream};
    for (int i = 0; ok && i < GF_STEP_BUFFERS; i++)
        ok = gf_lease_take(&run->working, sizes->steps[i], &slot->buffers.steps[i], error);
    return ok;
}

static bool equip(gf_run *run, gf_error *error) {
    const gf_schedule *schedule = run->schedule;
    gf_ring *ring = &run->ring;
    const gf_job *job = ring->job;
    double begun = gf_now();
    ring->slots = calloc((size_t)ring->slot_count, sizeof *ring->slots);
    if (!ring->slots)
        return gf_fail_memory(error);
    bool ok = gf_lease_take(&run->working, schedule->frames[1], &run->frames[1], error) &&
              gf_lease_take(&run->host, schedule->pinned_tables, &ring->pinned_tables, error);
    for (int i = 0; ok && i < ring->slot_count; i++)
        ok = equip_slot(run, &ring->slots[i], error);
    if (ok && job->stream)
        job->gpu->api->redirect(ring->slots->queue.stream, job->stream);
    gf_job_span(job, "allocate", -1, begun, gf_now());
    return ok;
}

static gf_port next_frame(gf_run *run, gf_shape shape) {
    return (gf_port){.frame = gf_frame_at(run->frames[run->frames_made++ % 2], shape),
                     .on_device = run->schedule->backend == GPUFILTER_BACKEND_GPU};
}

static bool begin_codec(gf_run *run, gf_gpu_codec *codec, gf_codec_site *site, gf_error *error) {
    *site = (gf_codec_site){run->ring.job, &run->member.queue, run->source.frame, run->codec_scratch,
                            .pins = {run->host.pool}};
    run->noted = codec->stage;
    return gf_lease_take(&site->pins, codec->pinned_bytes, &site->pinned, error) &&
           codec->begin(codec, site, error);
}

// It takes only the memory that it needs, since a serial decoder holds that for long.
static bool begin_decoding(gf_run *run, gf_error *error) {
    const gf_schedule *schedule = run->schedule;
    gf_gpu_codec *codec = schedule->source.codec;
    if (schedule->backend == GPUFILTER_BACKEND_GPU && !gf_gpu_start(run->ring.job->gpu, error))
        return false;
    bool ok = gf_lease_take(&run->working, schedule->frames[0], &run->frames[0], error) &&
              gf_lease_take(&run->working, schedule->codec_scratch, &run->codec_scratch, error);
    if (!ok || !codec)
        return ok;
    run->source = next_frame(run, schedule->program->input);
    run->decoder_due = codec->collect != NULL;
    return begin_codec(run, codec, &run->decoding, error);
}

static bool begin_encoding(gf_run *run, gf_error *error) {
    gf_gpu_codec *codec = run->schedule->sink.codec;
    run->encoder_due = codec && codec->collect;
    return !codec || begin_codec(run, codec, &run->encoding, error);
}

static bool filter(gf_run *run, const gf_pass *pass, gf_port sink, gf_error *error) {
    gf_ring *ring = &run->ring;
    size_t tables = ring->pinned_tables ? gf_pass_pack_tables(pass, ring->pinned_tables) : 0;
    bool ok = pass->in_wave
                  ? gf_note_pass(ring, pass, run->source.frame, sink.frame, &run->member.queue, error)
                  : gf_ring_run(ring, pass, run->source, sink, error);
    run->noted = pass->in_wave ? "kernels" : NULL;
    if (tables) // these may not have been copied yet
        ring->pinned_tables = (uint8_t *)ring->pinned_tables + tables;
    return ok;
}

// Its counts go to the host, and the next pass gets the same source.
static bool survey(gf_run *run, const gf_pass *pass, gf_error *error) {
    gf_survey counts;
    if (!pass->in_wave)
        return gf_survey_start(&counts, pass->stages, error) &&
               gf_survey_end(&counts, filter(run, pass, (gf_port){gf_survey_add, &counts}, error));
    const gf_slot *slot = run->ring.slots;
    run->survey_due = pass;
    return filter(run, pass, (gf_port){.frame = gf_frame_at(slot->device_out, pass->to)}, error) &&
           gf_queue_transfer(&run->member.queue, false, slot->host_out, slot->device_out,
                             gf_frame_bytes(pass->to), error);
}

static bool collect_survey(gf_run *run, gf_error *error) {
    const gf_pass *pass = run->survey_due;
    gf_survey counts;
    run->survey_due = NULL;
    return gf_survey_start(&counts, pass->stages, error) &&
           gf_survey_end(&counts,
                         gf_survey_add(&counts, gf_frame_at(run->ring.slots->host_out, pass->to), error));
}

static bool take_step(gf_run *run, int step, gf_error *error) {
    const gf_schedule *schedule = run->schedule;
    if (step == EQUIP)
        return equip(run, error);
    if (step == DECODE)
        return begin_decoding(run, error);
    if (step == schedule->pass_count)
        return begin_encoding(run, error);
    const gf_pass *pass = &schedule->passes[step];
    if (pass->stages->builds_next_table)
        return survey(run, pass, error);
    bool last = step == schedule->pass_count - 1 && !schedule->sink.codec;
    gf_port sink = last ? schedule->sink : next_frame(run, pass->to);
    bool ok = filter(run, pass, sink, error);
    run->source = sink;
    return ok;
}

// Filters and an encoder follow a decoder into its wave, in the hope that it takes the file. They are thrown
// away if it does not. A run that is timed has a wave for each step.
static bool must_wait(const gf_run *run) {
    const gf_schedule *schedule = run->schedule;
    bool streams_next =
        run->step >= 0 && run->step < schedule->pass_count && !schedule->passes[run->step].in_wave;
    bool goes_alone = run->member.timed || (run->decoder_due && schedule->source.codec->serial);
    return run->member.queue.count &&
           (run->step > schedule->pass_count || streams_next || run->survey_due || goes_alone);
}

static bool collect(gf_run *run, gf_error *error) {
    const gf_member *member = &run->member;
    gf_gpu_codec *decoder = run->schedule->source.codec, *encoder = run->schedule->sink.codec;
    run->ring.unsettled |= member->stranded;
    if (member->failure.status) {
        *error = member->failure;
        return false;
    }
    gf_job_span(run->ring.job, run->noted, member->lane, member->start, member->end);
    if (!gf_check_cancelled(error) || (run->decoder_due && !decoder->collect(decoder, &run->decoding, error)))
        return false;
    run->decoder_due &= member->queue.count > 0;
    if (run->survey_due)
        return collect_survey(run, error);
    return !run->encoder_due || encoder->collect(encoder, &run->encoding, error);
}

static bool let_go(gf_run *run, bool ok, gf_error *error) {
    gf_ring *ring = &run->ring;
    gf_gpu *gpu = ring->job->gpu;
    gf_stream *stream = ring->slots ? ring->slots->queue.stream : NULL;
    gf_error later;
    ring->unsettled |= run->encoding.stranded;
    if (ring->left_queued && !gf_job_wait(ring->job, stream, ok ? error : &later)) {
        ring->unsettled = true;
        ok = false;
    }
    if (stream && ring->job->stream)
        gpu->api->redirect(stream, NULL);
    void (*end)(gf_lease *) = ring->unsettled ? gf_lease_strand : gf_lease_end;
    end(&run->streams);
    end(&run->working);
    end(&run->host);
    end(&run->decoding.pins);
    end(&run->encoding.pins);
    free(ring->slots);
    free(run->member.queue.noted);
    if (!ok && run->schedule->backend == GPUFILTER_BACKEND_GPU)
        gf_gpu_report(gpu, error);
    return ok;
}

gf_progress gf_run_resume(gf_run *run, gf_error *error) {
    const gf_schedule *schedule = run->schedule;
    if (schedule->backend == GPUFILTER_BACKEND_REFERENCE)
        return gf_reference_run(run->ring.job, schedule->program, schedule->source, schedule->sink, error)
                   ? GF_FINISHED
                   : GF_FAILED;
    gf_watch_begin(&run->watch);
    bool ok = run->step == DECODE || collect(run, error);
    while (ok && !must_wait(run) && run->step <= schedule->pass_count)
        ok = take_step(run, run->step++, error);
    gf_watch_end(&run->watch);
    if (ok && must_wait(run))
        return GF_NEEDS_WAVE;
    return let_go(run, ok, error) ? GF_FINISHED : GF_FAILED;
}

void gf_run_ride(gf_run *run) {
    const gf_job *job = run->ring.job;
    double begun = gf_now();
    gf_wave_ride(job->gpu, &run->member);
    gf_job_span(job, "wait for GPU", -1, begun, gf_now());
}
