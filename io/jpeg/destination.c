#include "io/jpeg/destination.h"

#include "core/watch.h"

static void offer_buffer(j_compress_ptr codec) {
    gf_jpeg_output *output = (gf_jpeg_output *)codec->err;
    output->destination.next_output_byte = output->buffer;
    output->destination.free_in_buffer = sizeof output->buffer;
}

static void write_buffer(j_compress_ptr codec) {
    gf_jpeg_output *output = (gf_jpeg_output *)codec->err;
    if (!gf_write(output->file, output->buffer, sizeof output->buffer - output->destination.free_in_buffer,
                  output->errors.error))
        longjmp(output->errors.escape, 1);
    offer_buffer(codec);
}

// libjpeg does not keep the count up to date for this call.
static boolean write_full_buffer(j_compress_ptr codec) {
    codec->dest->free_in_buffer = 0;
    write_buffer(codec);
    return TRUE;
}

static void stop_if_cancelled(j_common_ptr codec) {
    gf_jpeg_errors *errors = (gf_jpeg_errors *)codec->err;
    if (!gf_check_cancelled(errors->error))
        longjmp(errors->escape, 1);
}

void gf_jpeg_output_create(gf_jpeg_output *output, gf_file *file) {
    jpeg_create_compress(&output->codec);
    output->file = file;
    output->destination =
        (struct jpeg_destination_mgr){NULL, 0, offer_buffer, write_full_buffer, write_buffer};
    output->codec.dest = &output->destination;
}

bool gf_jpeg_output_start(gf_jpeg_output *output, gf_writer *writer, jvirt_barray_ptr *coefficients,
                          gf_error *error) {
    // Such a file is coded in one long call at the end.
    output->progress.progress_monitor = stop_if_cancelled;
    output->codec.progress = output->codec.optimize_coding ? &output->progress : NULL;
    gf_jpeg_start(&output->codec, writer->metadata, coefficients);
    bool ok = gf_jpeg_write_markers(&output->codec, writer, &output->scratch, error);
    output->markers_end = output->file->position + sizeof output->buffer - output->destination.free_in_buffer;
    return ok;
}

bool gf_jpeg_output_end(const gf_jpeg_output *output, const gf_writer *writer, gf_error *error) {
    return gf_jpeg_write_gain_map(writer, output->markers_end, error) && gf_jpeg_write_trailer(writer, error);
}

void gf_jpeg_output_close(gf_jpeg_output *output) {
    jpeg_destroy_compress(&output->codec);
    gf_bytes_free(&output->scratch);
}
