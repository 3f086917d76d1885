// Sends a file's coded data to the GPU, and runs its format's decoding kernels.
// Pinned memory holds the report and then the upload.
//
// Hundreds of files may be with a serial decoder at once, so they hold no pinned memory meanwhile. Their
// upload, their decoding and their report each take a wave, and the report waits at the end of scratch
// memory.
#include "engine/gpu/codec.h"

static bool refuse(gf_gpu_decoder *gpu, gf_refusal why, gf_error *error) {
    gpu->refusal = why;
    return gf_fail(error, GPUFILTER_UNSUPPORTED, "the GPU's decoder does not take this file");
}

static bool launch(const gf_gpu_decoder *gpu, const gf_codec_site *site, gf_error *error) {
    return gpu->decoder->ops->gpu->launch(gpu->work, gpu->patient, gf_queue_launch, site->queue, error);
}

static bool begin(gf_gpu_codec *codec, gf_codec_site *site, gf_error *error) {
    gf_gpu_decoder *gpu = (gf_gpu_decoder *)codec;
    gf_reader *reader = &gpu->decoder->reader;
    gf_decode_params *params = &gpu->work.decode;
    gf_decode_report *report = site->pinned;
    double begun = gf_now();
    gpu->work = (gf_work){.from = reader->shape,
                          .to = reader->shape,
                          .decode = gpu->plan.params,
                          .out = site->frame,
                          .scratch = site->scratch};
    params->report = report;
    *report = (gf_decode_report){0};
    size_t bytes = gpu->decoder->ops->gpu->fill(reader, params, report + 1, gpu->plan.upload_bytes);
    if (!bytes)
        return gf_check_cancelled(error) && refuse(gpu, GF_IRREGULAR, error);
    gf_job_span(site->job, "read", -1, begun, gf_now());
    if (!gf_queue_transfer(site->queue, true, site->scratch, report + 1, bytes, error))
        return false;
    if (!codec->serial)
        return launch(gpu, site, error);
    params->report = (gf_decode_report *)((uint8_t *)site->scratch + gpu->plan.scratch_bytes);
    return gf_queue_transfer(site->queue, true, params->report, report, sizeof *report, error);
}

static bool collect(gf_gpu_codec *codec, gf_codec_site *site, gf_error *error) {
    enum { UPLOADED = 1, DECODED };
    gf_gpu_decoder *gpu = (gf_gpu_decoder *)codec;
    gpu->waves_done++;
    if (codec->serial && gpu->waves_done == UPLOADED) {
        gf_lease_end(&site->pins);
        site->queue->serial = true;
        return launch(gpu, site, error);
    }
    const size_t size = sizeof(gf_decode_report);
    if (codec->serial && gpu->waves_done == DECODED)
        return gf_lease_take(&site->pins, size, &site->pinned, error) &&
               gf_queue_transfer(site->queue, false, site->pinned, gpu->work.decode.report, size, error);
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
    if (!decoder->ops || !decoder->ops->gpu || gf_decoder_converts_rows(decoder) || reader->warning.status ||
        gf_frame_bytes(reader->shape) > GF_MAX_CODEC_FRAME || !decoder->ops->gpu->plan(reader, plan) ||
        plan->shared_bytes > card->shared_bytes)
        return false;
    gpu->codec = (gf_gpu_codec){"GPU decode",
                                plan->scratch_bytes + sizeof(gf_decode_report),
                                plan->upload_bytes + sizeof(gf_decode_report),
                                begin,
                                collect,
                                plan->serial};
    return true;
}
