// Sends a file's coded data to the GPU, and runs its format's decoding kernels.
// Pinned memory holds the report and then the upload.
#include "engine/gpu/codec.h"

static bool refuse(gf_gpu_decoder *gpu, gf_refusal why, gf_error *error) {
    gpu->refusal = why;
    return gf_fail(error, GPUFILTER_UNSUPPORTED, "the GPU's decoder does not take this file");
}

static bool begin(gf_gpu_codec *codec, const gf_codec_site *site, gf_error *error) {
    gf_gpu_decoder *gpu = (gf_gpu_decoder *)codec;
    gf_reader *reader = &gpu->decoder->reader;
    const gf_gpu_reader_ops *ops = gpu->decoder->ops->gpu;
    double begun = gf_now();
    gf_decode_report *report = site->pinned;
    gf_work work = {.from = reader->shape,
                    .to = reader->shape,
                    .decode = gpu->plan.params,
                    .out = site->frame,
                    .scratch = site->scratch};
    work.decode.report = report;
    *report = (gf_decode_report){0};
    size_t bytes = ops->fill(reader, &work.decode, report + 1, gpu->plan.upload_bytes);
    if (!bytes)
        return gf_check_cancelled(error) && refuse(gpu, GF_IRREGULAR, error);
    gf_job_span(site->job, "read", -1, begun, gf_now());
    return gf_queue_transfer(site->queue, true, site->scratch, report + 1, bytes, error) &&
           ops->launch(work, gpu->patient, gf_queue_launch, site->queue, error);
}

static bool collect(gf_gpu_codec *codec, const gf_codec_site *site, gf_error *error) {
    gf_gpu_decoder *gpu = (gf_gpu_decoder *)codec;
    const gf_decode_report *report = site->pinned;
    if (report->unsettled || report->irregular || !report->complete)
        return refuse(gpu, report->unsettled ? GF_UNSETTLED : GF_IRREGULAR, error);
    if (gpu->decoder->ops->gpu->end)
        gpu->decoder->ops->gpu->end(&gpu->decoder->reader, report);
    return true;
}

bool gf_gpu_decoder_init(gf_gpu_decoder *gpu, const gf_gpu *card, gf_decoder *decoder) {
    const gf_reader *reader = &decoder->reader;
    *gpu = (gf_gpu_decoder){.decoder = decoder};
    gf_decode_plan *plan = &gpu->plan;
    if (!decoder->ops || !decoder->ops->gpu || decoder->transform.by_rows || reader->warning.status ||
        gf_frame_bytes(reader->shape) > GF_MAX_CODEC_FRAME || !decoder->ops->gpu->plan(reader, plan) ||
        plan->shared_bytes > card->shared_bytes)
        return false;
    gpu->codec = (gf_gpu_codec){
        "GPU decode", plan->scratch_bytes, plan->upload_bytes + sizeof(gf_decode_report), begin,
        collect,      plan->serial};
    return true;
}
