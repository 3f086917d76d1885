#include "engine/input.h"

bool gf_input_rewind(gf_input *input, const gf_job *job, gf_error *error) {
    if (gf_input_is_picture(input) || (input->reader == job && !input->touched))
        return true;
    gf_input_rest(input);
    bool ok = gf_decoder_open(&input->decoder, &input->source, &job->options, gf_reads_as_pillow(job),
                              job->context->config.max_pixels, error);
    if (ok && input->shape.width && !gf_same_shape(input->decoder.shape, input->shape))
        ok = gf_fail(error, GPUFILTER_BAD_FILE, "the file changed while it was being read");
    if (!ok) {
        gf_input_rest(input);
        return false;
    }
    input->shape = input->decoder.shape;
    input->reader = job;
    input->touched = false;
    return true;
}

static bool decode(void *user, gf_strip rows, gf_error *error) {
    gf_input *input = user;
    double begun = gf_now();
    bool ok = gf_decoder_read(&input->decoder, rows, error);
    gf_job_span(input->reader, "decode", -1, begun, gf_now());
    return ok;
}

gf_port gf_input_port(gf_input *input, gpufilter_backend backend) {
    return gf_input_is_picture(input) ? gf_picture_port(&input->picture, backend, false)
                                      : (gf_port){decode, input};
}

void gf_input_rest(gf_input *input) {
    gf_decoder_close(&input->decoder);
    input->touched = true;
}
