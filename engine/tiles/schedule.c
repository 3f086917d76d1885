#include "engine/tiles/schedule.h"

#include "core/costs.h"
#include "engine/tiles/reference.h"
#include "filters/lower.h"
#include "filters/optimise.h"
#include <stdlib.h>

enum {
    CPU_TILE_BYTES = 1 << 20,        // near a core's cache
    CODEC_TILE_BYTES = 2 << 20,      // the codecs set the pace, and pinning is slow
    STREAM_TILE_BYTES = 8 << 20,     // fills the bus
    RESIDENT_TILE_BYTES = 256 << 20, // with no copies to overlap, fewer launches are better
    RING_BYTES = 96 << 20,           // more slots than fit here gain little
};

// libjpeg-turbo writes aligned rows past the cache. That suits the bus, but not a filter about to read them.
enum { DECODER_SKEW = 16 };

static int shared_bytes_of(const gf_stage *stage) {
    gf_launch launches[GF_MAX_LAUNCHES];
    return gf_most_shared(launches, stage->primitive->launches(&stage->work, launches));
}

// At half width every filter fits the 48 KiB that all cards have. Failing that, the image fails and the card
// stays in use.
static bool fit_to_card(gf_stage *stages, int count, const gf_gpu *gpu, gf_error *error) {
    int limit = gpu->shared_bytes;
    for (gf_stage *stage = stages; stage < stages + count; stage++) {
        stage->work.half_width = shared_bytes_of(stage) > limit;
        if (stage->work.half_width && shared_bytes_of(stage) > limit)
            return gf_fail(error, GPUFILTER_NO_GPU_MEMORY,
                           "a filter needs %d KiB of shared memory, and the GPU has %d",
                           GF_CEIL_DIV(shared_bytes_of(stage), 1024), limit / 1024);
    }
    return true;
}

static bool split(gf_schedule *schedule, const gf_job *job, gf_error *error) {
    const gf_program *program = schedule->program;
    schedule->passes = calloc((size_t)program->count + 1, sizeof *schedule->passes);
    bool gpu = schedule->backend == GPUFILTER_BACKEND_GPU;
    schedule->fused = gpu ? calloc((size_t)program->count, sizeof *schedule->fused) : NULL;
    if (!schedule->passes || (gpu && !schedule->fused))
        return gf_fail_memory(error);
    const gf_stage *stages = gpu ? schedule->fused : program->stages;
    int count =
        gpu ? gf_fuse(program, (gf_card){job->gpu->shared_bytes, job->gpu->has_tensor_cores}, schedule->fused)
            : program->count;
    if (gpu && !fit_to_card(schedule->fused, count, job->gpu, error))
        return false;
    bool source_is_frame = !schedule->source.transfer && schedule->source.on_device == gpu;
    if (gf_stage_needs_frame(stages) && !source_is_frame) {
        schedule->lead = (gf_program){.shape = program->input, .max_pixels = program->max_pixels};
        if (!gf_lower_copy(&schedule->lead, error))
            return false;
        schedule->passes[schedule->pass_count++] = gf_pass_over(schedule->lead.stages, 1);
    }
    for (int first = 0, end = 1; end <= count; end++)
        if (end == count || gf_stage_needs_frame(&stages[end]) || stages[first].builds_next_table ||
            stages[first].primitive->whole) {
            schedule->passes[schedule->pass_count++] = gf_pass_over(stages + first, end - first);
            first = end;
        }
    return true;
}

static void raise_to(size_t *size, size_t least) {
    *size = GF_MAX(*size, least);
}

static void measure(gf_schedule *schedule, int index, int *frames_made) {
    const gf_pass *pass = &schedule->passes[index];
    bool gpu = schedule->backend == GPUFILTER_BACKEND_GPU, first = index == 0,
         last = index == schedule->pass_count - 1;
    gf_tile_sizes sizes = gf_pass_measure(pass, gpu);
    if (first) {
        schedule->host_in_skew = schedule->source.transfer && !gpu ? DECODER_SKEW : 0;
        schedule->host_in = schedule->source.transfer ? schedule->host_in_skew + sizes.in : 0;
        schedule->tile.in = gpu && !schedule->source.on_device ? sizes.in : 0;
    }
    bool survey = pass->stages->builds_next_table;
    if ((last && !schedule->sink.codec) || survey) {
        raise_to(&schedule->host_out, survey || schedule->sink.transfer ? sizes.out : 0);
        raise_to(&schedule->tile.out, gpu && (survey || !schedule->sink.on_device) ? sizes.out : 0);
    } else {
        raise_to(&schedule->frames[(*frames_made)++ % 2], gf_frame_bytes(pass->to));
    }
    for (int i = 0; i < GF_STEP_BUFFERS; i++)
        raise_to(&schedule->tile.steps[i], sizes.steps[i]);
    raise_to(&schedule->tile.scratch, sizes.scratch);
    raise_to(&schedule->tile.tables, sizes.tables);
    schedule->pinned_tables += sizes.tables;
}

static int slots_within(int wanted, size_t slot_bytes, size_t limit, size_t taken) {
    size_t fit = slot_bytes ? (limit - GF_MIN(taken, limit)) / slot_bytes : SIZE_MAX;
    return (int)GF_CLAMP(fit, 1, (size_t)wanted);
}

// More than can keep up with the quickest decoder would only add memory, which the decoder must fault in.
static int filtering_threads(const gf_schedule *schedule, const gf_job *job) {
    if (!schedule->source.transfer)
        return gf_job_threads(job);
    double decoding = (double)gf_frame_bytes(schedule->program->input) * GF_COST_LEAST_DECODING_PER_BYTE;
    return (int)GF_MIN(2 + gf_program_cpu_seconds(schedule->program, job->context->isa) / decoding,
                       gf_job_threads(job));
}

static void count_slots(gf_schedule *schedule, const gf_job *job, size_t host_limit) {
    bool gpu = schedule->backend == GPUFILTER_BACKEND_GPU;
    const gf_tile_sizes *tile = &schedule->tile;
    size_t working = tile->in + tile->out + tile->scratch + tile->tables,
           frames = schedule->frames[0] + schedule->frames[1] + schedule->codec_scratch;
    for (int i = 0; i < GF_STEP_BUFFERS; i++)
        working += tile->steps[i];
    size_t host_slot = schedule->host_in + schedule->host_out + (gpu ? 0 : working);
    size_t host_fixed = gpu ? schedule->pinned_tables + schedule->codec_pinned : frames;

    int threads = gf_job_threads(job), streams = job->context->config.streams, tiles = 1;
    for (int i = 0; i < schedule->pass_count; i++)
        tiles = GF_MAX(tiles, schedule->passes[i].tiles);
    int slots;
    if (gpu) {
        // Pinned frames need a deep queue to keep the bus busy both ways. Codecs only need the next tile.
        slots = streams ? streams : !host_slot ? 8 : threads > 1 ? 4 : 2;
        if (job->stream || (schedule->source.on_device && schedule->sink.on_device))
            slots = 1;
        slots = slots_within(slots, working, job->gpu->budget.total, frames);
    } else {
        // One is being decoded and one encoded while the rest are filtered. Only a long halo makes slots
        // this large, and then filtering is the slow part and worth the memory.
        slots = threads > 1 ? filtering_threads(schedule, job) + 2 : 1;
        if (host_slot < RING_BYTES / 8)
            slots = slots_within(slots, host_slot, RING_BYTES, 0);
    }
    schedule->slots = slots_within(GF_MIN(slots, tiles), host_slot, host_limit, host_fixed);
    schedule->host_bytes = gf_add_sizes(host_fixed, gf_multiply_sizes((size_t)schedule->slots, host_slot));
    schedule->device_bytes =
        gpu ? gf_add_sizes(frames, gf_multiply_sizes((size_t)schedule->slots, working)) : 0;
}

static void make_room_for(gf_schedule *schedule, const gf_gpu_codec *codec) {
    raise_to(&schedule->codec_scratch, codec ? codec->scratch_bytes : 0);
    schedule->codec_pinned += codec ? codec->pinned_bytes : 0;
}

static size_t tile_bytes(const gf_schedule *schedule, int pass) {
    bool first = pass == 0, last = pass == schedule->pass_count - 1;
    if (schedule->backend != GPUFILTER_BACKEND_GPU)
        return CPU_TILE_BYTES;
    if (schedule->source.on_device && schedule->sink.on_device)
        return RESIDENT_TILE_BYTES;
    if ((first && schedule->source.transfer) || (last && schedule->sink.transfer))
        return CODEC_TILE_BYTES;
    return STREAM_TILE_BYTES;
}

// A run that streams at both ends has its streams at hand, and a caller's work stays on the caller's.
static bool suits_a_wave(const gf_schedule *schedule, const gf_job *job, int index) {
    const gf_pass *pass = &schedule->passes[index];
    bool reads_device = index > 0 || schedule->source.on_device;
    bool writes_device = index < schedule->pass_count - 1 || schedule->sink.on_device;
    return !job->stream && (schedule->source.on_device || schedule->sink.on_device) && reads_device &&
           (pass->stages->builds_next_table ? pass->tiles == 1 : writes_device);
}

bool gf_schedule_init(gf_schedule *schedule, const gf_job *job, gpufilter_backend backend,
                      const gf_program *program, gf_port source, gf_port sink, size_t host_limit,
                      gf_error *error) {
    *schedule = (gf_schedule){.backend = backend, .program = program, .source = source, .sink = sink};
    if (backend == GPUFILTER_BACKEND_REFERENCE) {
        schedule->host_bytes = gf_reference_bytes(program);
        return true;
    }
    if (!split(schedule, job, error))
        return false;
    bool gpu = backend == GPUFILTER_BACKEND_GPU;
    make_room_for(schedule, source.codec);
    make_room_for(schedule, sink.codec);
    schedule->frames[0] = source.codec ? gf_frame_bytes(program->input) : 0;
    // Small images are still shared out, but not in pieces too small to pay for waking a thread.
    int pieces =
        gpu ? 1 : (int)GF_MIN((size_t)gf_job_threads(job), 1 + gf_frame_bytes(program->input) / (64 << 10));
    for (int i = 0, frames_made = source.codec != NULL; i < schedule->pass_count; i++) {
        gf_pass *pass = &schedule->passes[i];
        int rows = pass->stages->primitive->whole ? pass->to.height : job->context->config.tile_rows;
        gf_pass_set_tile_rows(pass,
                              rows ? rows : gf_pass_good_tile_rows(pass, tile_bytes(schedule, i), pieces));
        pass->in_wave = suits_a_wave(schedule, job, i);
        schedule->needs_streams |= gpu && !pass->in_wave;
        measure(schedule, i, &frames_made);
    }
    count_slots(schedule, job, host_limit);
    return true;
}

void gf_schedule_free(gf_schedule *schedule) {
    gf_program_free(&schedule->lead);
    free(schedule->fused);
    free(schedule->passes);
    schedule->fused = NULL;
    schedule->passes = NULL;
}
