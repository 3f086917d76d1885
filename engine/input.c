#include "engine/input.h"

bool gf_input_describe(gf_input *input, gpufilter_source *from, const gpufilter_source *callers,
                       gf_error *error) {
    gf_import_struct(from, sizeof *from, callers);
    if (!callers->size)
        return gf_fail(error, GPUFILTER_BAD_ARGUMENT, "the source's `size` is not set");
    int given = !!from->path + !!from->data + !!from->image;
    if (given != 1)
        return gf_fail(error, GPUFILTER_BAD_ARGUMENT,
                       given ? "a source is only one of a path, data and an image" : "the input is NULL");
    if (!from->image)
        return true;
    input->picture.borrowed = true;
    bool ok = gf_frame_of(from->image, "input", &input->picture.frame, error);
    input->shape = input->picture.frame.shape;
    return ok;
}

// Pillow turns a TIFF upright as it reads it, and leaves an AVIF.
bool gf_turns_upright(const gf_job *job, const gf_input *input) {
    gpufilter_format format = input->source.format;
    return !job->options.no_orient ||
           (job->reading.as_pillow ? format == GPUFILTER_FORMAT_TIFF || format == GPUFILTER_FORMAT_HEIC
                                   : gf_codec_of(format)->turns_itself);
}

static bool differ_only_in_page(const gf_reading *a, const gf_reading *b) {
    return a->picks_page == b->picks_page && a->salvage == b->salvage && a->to_srgb == b->to_srgb &&
           a->as_pillow == b->as_pillow && a->indices == b->indices && a->only_checks == b->only_checks &&
           a->range[0] == b->range[0] && a->range[1] == b->range[1];
}

bool gf_decode_alike(const gf_job *a, const gf_job *b) {
    return a->reading.page == b->reading.page && differ_only_in_page(&a->reading, &b->reading);
}

static bool make_ready(gf_input *input, gf_reading wanted, gf_error *error) {
    gf_decoder *decoder = &input->decoder;
    const gf_reader *reader = &decoder->reader;
    bool alike = decoder->ops && differ_only_in_page(&reader->asked, &wanted);
    if (alike && gf_is_animated(reader) && wanted.page <= reader->further_pages)
        gf_decoder_turn_to(decoder, wanted.page);
    else if (!alike || input->touched || reader->asked.page != wanted.page) {
        gf_decoder_close(decoder);
        return gf_decoder_open(decoder, &input->source, wanted, error);
    }
    return true;
}

bool gf_input_rewind(gf_input *input, const gf_job *job, gf_error *error) {
    if (gf_input_is_picture(input))
        return true;
    bool ok = make_ready(input, job->reading, error);
    if (ok && job->source.width && !gf_same_shape(input->decoder.shape, job->source))
        ok = gf_fail(error, GPUFILTER_BAD_FILE, "the file changed while it was being read");
    if (!ok) {
        gf_decoder_close(&input->decoder);
        return false;
    }
    input->decoder.reader.workers = &job->context->workers;
    input->decoder.reader.threads = gf_job_threads(job);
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

bool gf_input_reserve(const gf_input *input, const gf_job *job, size_t bytes, gf_error *error) {
    if (!gf_check_host_room(job->context, bytes, error))
        return false;
    gf_watch watch;
    gf_job_watch(job, &watch);
    gf_watch_begin(&watch);
    bool ok =
        gf_budget_reserve(&job->context->budget, bytes, input->may_wait ? GF_WAIT_FOR_ROOM : GF_OVERDRAW) ||
        gf_check_cancelled(error);
    gf_watch_end(&watch);
    return ok;
}

void gf_input_rest(gf_input *input) {
    gf_decoder *decoder = &input->decoder;
    if (input->lingers && gf_is_animated(&decoder->reader))
        gf_decoder_turn_to(decoder, decoder->reader.asked.page);
    else
        gf_decoder_close(decoder);
    input->touched = true;
}

void gf_input_close(gf_input *input) {
    gf_decoder_close(&input->decoder);
    gf_source_close(&input->source);
}
