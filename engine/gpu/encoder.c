// Runs a format's encoding kernels, and writes what they send to the file, a window at a time.
// Pinned memory holds the table, the totals and the window; scratch the table, the pieces' sizes and their
// slots.
#include "engine/gpu/codec.h"

enum {
    WINDOW_BYTES = 2 << 20, // pinning is slow, and writing this much takes far longer than fetching it
    FRAMING_BYTES = 1024
};

static gf_totals *totals_of(const gf_gpu_encoder *gpu, const gf_codec_site *site) {
    return (gf_totals *)((uint8_t *)site->pinned + gpu->plan.table_bytes);
}

// Its window is the whole of the room, at the file's start.
static gf_work work_of(const gf_gpu_encoder *gpu, const gf_codec_site *site) {
    gf_shape shape = gpu->encoder->writer.shape;
    gf_work work = {.from = shape,
                    .to = shape,
                    .encode = gpu->plan.params,
                    .table = site->scratch,
                    .in = site->frame,
                    .scratch = (uint8_t *)site->scratch + gpu->plan.table_bytes};
    work.encode.totals = totals_of(gpu, site);
    work.encode.window = (uint8_t *)(work.encode.totals + 1);
    return work;
}

static bool queue_kernels(const gf_gpu_encoder *gpu, const gf_codec_site *site, const gf_launch *kernels,
                          int count, gf_error *error) {
    gf_work work = work_of(gpu, site);
    for (int i = 0; i < count; i++)
        if (!gf_queue_launch(site->queue, &kernels[i], &work, error))
            return false;
    return true;
}

static bool fail_writing(const gf_gpu_encoder *gpu, gf_error *error) {
    error->path = gpu->path;
    return false;
}

static bool begin_counting(gf_gpu_encoder *gpu, gf_codec_site *site, gf_error *error) {
    size_t half = gpu->plan.table_bytes / 2;
    if (!gpu->encoder->ops->gpu.begin_counting(&gpu->encoder->writer, site->pinned, error))
        return fail_writing(gpu, error);
    return gf_queue_transfer(site->queue, true, site->scratch, site->pinned, gpu->plan.table_bytes, error) &&
           queue_kernels(gpu, site, &gpu->plan.counting, 1, error) &&
           gf_queue_transfer(site->queue, false, (uint8_t *)site->pinned + half,
                             (uint8_t *)site->scratch + half, half, error);
}

static bool begin_coding(gf_gpu_encoder *gpu, gf_codec_site *site, gf_error *error) {
    gpu->is_counting = false;
    if (!gpu->encoder->ops->gpu.begin(&gpu->encoder->writer, site->pinned, error))
        return fail_writing(gpu, error);
    return gf_queue_transfer(site->queue, true, site->scratch, site->pinned, gpu->plan.table_bytes, error) &&
           queue_kernels(gpu, site, gpu->plan.launches, gpu->plan.launch_count, error);
}

static bool begin(gf_gpu_codec *codec, gf_codec_site *site, gf_error *error) {
    gf_gpu_encoder *gpu = (gf_gpu_encoder *)codec;
    gpu->is_counting = gpu->plan.counting.blocks_x > 0;
    return (gpu->is_counting ? begin_counting : begin_coding)(gpu, site, error);
}

static bool write_out(const gf_gpu_encoder *gpu, const gf_codec_site *site, const uint8_t *bytes,
                      size_t count, gf_error *error) {
    double begun = gf_now();
    if (!gf_write(gpu->encoder->writer.file, bytes, count, error))
        return fail_writing(gpu, error);
    gf_job_span(site->job, "write", -1, begun, gf_now());
    return true;
}

// The wave has filled the room. From there on, the card refills one half while the other is written.
static bool write_in_halves(const gf_gpu_encoder *gpu, gf_codec_site *site, uint32_t total, gf_error *error) {
    const gf_launch *send = &gpu->plan.launches[gpu->plan.launch_count - 1];
    gf_work work = work_of(gpu, site);
    uint8_t *room = work.encode.window;
    uint32_t half = work.encode.window_bytes /= 2;
    gf_lease lease = {&site->job->gpu->streams};
    void *stream;
    gf_error later;
    bool ok = gf_lease_take(&lease, 1, &stream, error);
    for (uint32_t start = 0; ok && start < total; start += half) {
        bool refills = start && start + half < total;
        work.encode.window_start = start + half;
        work.encode.window = room + (start + half) % (2 * half);
        ok = (!refills || site->job->gpu->api->launch(stream, send, &work, error)) &&
             write_out(gpu, site, room + start % (2 * half), GF_MIN(total - start, half), error);
        site->stranded = refills && !gf_gpu_wait(site->job->gpu, stream, ok ? error : &later);
        ok = ok && !site->stranded;
    }
    (site->stranded ? gf_lease_strand : gf_lease_end)(&lease);
    return ok;
}

static bool collect(gf_gpu_codec *codec, gf_codec_site *site, gf_error *error) {
    gf_gpu_encoder *gpu = (gf_gpu_encoder *)codec;
    if (gpu->is_counting)
        return begin_coding(gpu, site, error);
    gf_writer *writer = &gpu->encoder->writer;
    const gf_totals *totals = totals_of(gpu, site);
    if (totals->bytes > gpu->plan.params.window_bytes
            ? !write_in_halves(gpu, site, totals->bytes, error)
            : !write_out(gpu, site, (const uint8_t *)(totals + 1), totals->bytes, error))
        return false;
    bool again;
    if (!gpu->encoder->ops->gpu.end(writer, totals, error) ||
        !gf_encoder_judge_size(gpu->encoder, &again, error))
        return fail_writing(gpu, error);
    return !again || begin(codec, site, error);
}

bool gf_gpu_encoder_init(gf_gpu_encoder *gpu, const gf_gpu *card, gf_encoder *encoder, const char *path) {
    *gpu = (gf_gpu_encoder){.encoder = encoder, .path = path};
    gf_encode_plan *plan = &gpu->plan;
    if (!encoder->ops || !encoder->ops->gpu.plan || encoder->writer.book ||
        gf_frame_bytes(encoder->writer.shape) > GF_MAX_CODEC_FRAME ||
        !encoder->ops->gpu.plan(&encoder->writer, plan) ||
        gf_most_shared(plan->launches, plan->launch_count) > card->shared_bytes)
        return false;
    size_t window = GF_MIN(GF_ROUND_UP(plan->likely_bytes, 32) + FRAMING_BYTES, WINDOW_BYTES);
    plan->params.window_bytes = (uint32_t)window;
    gpu->codec = (gf_gpu_codec){
        "GPU encode", plan->table_bytes + (size_t)plan->params.pieces * (sizeof(gf_piece) + plan->slot_bytes),
        plan->table_bytes + sizeof(gf_totals) + window, begin, collect};
    return true;
}
