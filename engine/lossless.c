#include "engine/lossless.h"

#include "io/jpeg/transcode.h"

const char *gf_obstacle_to_lossless(const gf_branch *branch, const gf_input *input, const gf_change *change) {
    const gpufilter_options *options = &branch->job.options;
    const gf_reader *reader = &input->decoder.reader;
    if (gf_input_is_picture(input) || input->source.format != GPUFILTER_FORMAT_JPEG)
        return "--lossless cannot keep them in a JPEG";
    if (reader->cmyk)
        return "CMYK has to become RGB";
    if (input->decoder.transform.state)
        return "--strip converts them; add --keep icc";
    if (!gf_keeps_samples(change) || gf_pixel_count(change->input) != gf_pixel_count(change->output))
        return "--lossless only turns and flips a JPEG";
    if (options->quality || options->subsampling)
        return "--quality and --subsampling recompress";
    return gf_jpeg_can_transcode(reader, change) ? NULL : "its size is not whole blocks, so cannot turn";
}

static bool transcode(gf_branch *branch, gf_input *input, gf_error *error) {
    gf_reader *reader = &input->decoder.reader;
    if (!gf_target_begin(&branch->target, 0, error))
        return false;
    bool ok = gf_jpeg_transcode(reader, &branch->turn, &branch->encoder.writer, error);
    if (branch->target.output.file.failure)
        gf_on_target(&branch->target, ok, error);
    gf_branch_take_notes(branch, reader);
    gf_branch_rest(branch, ok);
    gf_input_rest(input);
    return ok;
}

bool gf_transcode_branch(gf_branch *branch, gf_input *input, gf_error *error) {
    gf_job *job = &branch->job;
    if (!gf_input_rewind(input, job, error))
        return false;
    size_t bytes = gf_jpeg_transcoding_bytes(&input->decoder.reader);
    if (!gf_input_reserve(input, job, bytes, error))
        return false;
    gf_watch watch;
    double begun = gf_now();
    gf_job_watch(job, &watch);
    gf_watch_begin(&watch);
    bool ok = gf_report_progress(0, error) && transcode(branch, input, error);
    gf_watch_end(&watch);
    gf_budget_return(&job->context->budget, bytes);
    gf_job_span(job, "transcode", -1, begun, gf_now());
    job->result.transcoded = true;
    job->result.backend = GPUFILTER_BACKEND_CPU;
    snprintf(job->result.reason, sizeof job->result.reason, "it is not recompressed");
    return ok && gf_branch_commit(branch, input, error);
}
