// Runs a format's encoding kernels, and writes what they send to the file, a window at a time.
// Pinned memory holds the table and then the window; scratch the table, the pieces' sizes and their slots.
#include "engine/gpu/codec.h"

enum {
    WINDOW_BYTES = 2 << 20, // pinning is slow, and writing this much takes far longer than fetching it
    FRAMING_BYTES = 1024
};

static gf_totals *window_of(const gf_gpu_encoder *gpu, const gf_codec_site *site) {
    return (gf_totals *)((uint8_t *)site->pinned + gpu->plan.table_bytes);
}

static bool launch(const gf_gpu_encoder *gpu, const gf_codec_site *site, const gf_launch *kernel,
                   gf_error *error) {
    gf_shape shape = gpu->encoder->writer.shape;
    gf_work work = {.from = shape,
                    .to = shape,
                    .encode = gpu->plan.params,
                    .table = site->scratch,
                    .in = site->frame,
                    .scratch = (uint8_t *)site->scratch + gpu->plan.table_bytes};
    work.encode.window = window_of(gpu, site);
    return gf_queue_launch(site->queue, kernel, &work, error);
}

static bool queue_from(const gf_gpu_encoder *gpu, const gf_codec_site *site, int first, gf_error *error) {
    for (int i = first; i < gpu->plan.launch_count; i++)
        if (!launch(gpu, site, &gpu->plan.launches[i], error))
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
           launch(gpu, site, &gpu->plan.counting, error) &&
           gf_queue_transfer(site->queue, false, (uint8_t *)site->pinned + half,
                             (uint8_t *)site->scratch + half, half, error);
}

static bool begin_coding(gf_gpu_encoder *gpu, gf_codec_site *site, gf_error *error) {
    gpu->is_counting = false;
    gpu->plan.params.window_start = 0;
    if (!gpu->encoder->ops->gpu.begin(&gpu->encoder->writer, site->pinned, error))
        return fail_writing(gpu, error);
    return gf_queue_transfer(site->queue, true, site->scratch, site->pinned, gpu->plan.table_bytes, error) &&
           queue_from(gpu, site, 0, error);
}

static bool begin(gf_gpu_codec *codec, gf_codec_site *site, gf_error *error) {
    gf_gpu_encoder *gpu = (gf_gpu_encoder *)codec;
    gpu->is_counting = gpu->plan.counting.blocks_x > 0;
    return (gpu->is_counting ? begin_counting : begin_coding)(gpu, site, error);
}

static bool collect(gf_gpu_codec *codec, gf_codec_site *site, gf_error *error) {
    gf_gpu_encoder *gpu = (gf_gpu_encoder *)codec;
    if (gpu->is_counting)
        return begin_coding(gpu, site, error);
    gf_encode_params *params = &gpu->plan.params;
    gf_writer *writer = &gpu->encoder->writer;
    const gf_totals *totals = window_of(gpu, site);
    double begun = gf_now();
    if (!gf_write(writer->file, totals + 1,
                  GF_MIN(totals->bytes - params->window_start, params->window_bytes), error))
        return fail_writing(gpu, error);
    gf_job_span(site->job, "write", -1, begun, gf_now());
    params->window_start += params->window_bytes;
    if (params->window_start < totals->bytes)
        return queue_from(gpu, site, gpu->plan.launch_count - 1, error);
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
    size_t window = GF_MIN(GF_ROUND_UP(plan->likely_bytes, 16) + FRAMING_BYTES, WINDOW_BYTES);
    plan->params.window_bytes = (uint32_t)window;
    gpu->codec = (gf_gpu_codec){
        "GPU encode", plan->table_bytes + (size_t)plan->params.pieces * (sizeof(gf_piece) + plan->slot_bytes),
        plan->table_bytes + sizeof(gf_totals) + window, begin, collect};
    return true;
}
