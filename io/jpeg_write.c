// Baseline JPEG with libjpeg-turbo's standard tables, which can be written as rows arrive.
#include "io/jpeg.h"

typedef struct {
    gf_jpeg_errors errors;
    struct jpeg_compress_struct codec;
} jpeg_writer;

static void start(j_compress_ptr codec, gf_writer *writer) {
    jpeg_create_compress(codec);
    jpeg_stdio_dest(codec, writer->file);
    codec->image_width = (JDIMENSION)writer->shape.width;
    codec->image_height = (JDIMENSION)writer->shape.height;
    codec->input_components = writer->shape.channels;
    codec->in_color_space = writer->shape.channels == 1 ? JCS_GRAYSCALE : JCS_RGB;
    jpeg_set_defaults(codec);
    jpeg_set_quality(codec, gf_quality(writer->options), TRUE);
    int subsampling = writer->options->subsampling;
    if (writer->shape.channels == 3) {
        codec->comp_info[0].h_samp_factor = subsampling == 444 ? 1 : 2;
        codec->comp_info[0].v_samp_factor = subsampling == 444 || subsampling == 422 ? 1 : 2;
    }
    gf_jpeg_set_density(codec, writer->metadata->density);
    jpeg_start_compress(codec, TRUE);
    gf_jpeg_write_markers(codec, writer);
}

static void write_rows(j_compress_ptr codec, gf_writer *writer, gf_strip rows) {
    if (!rows.span.top)
        start(codec, writer);
    for (int y = rows.span.top; y < rows.span.bottom; y++)
        jpeg_write_scanlines(codec, &(JSAMPROW){gf_row(rows, y)}, 1);
    if (rows.span.bottom == writer->shape.height)
        jpeg_finish_compress(codec);
}

static bool write_jpeg(gf_writer *writer, gf_strip rows, gf_error *error) {
    if (!writer->state && !gf_new_state(&writer->state, sizeof(jpeg_writer), error))
        return false;
    jpeg_writer *state = writer->state;
    state->codec.err = gf_jpeg_errors_init(&state->errors);
    state->errors.error = error;
    if (setjmp(state->errors.escape))
        return false;
    write_rows(&state->codec, writer, rows);
    return true;
}

static void close_jpeg(gf_writer *writer) {
    jpeg_destroy_compress(&((jpeg_writer *)writer->state)->codec);
}

const gf_writer_ops gf_jpeg_writer = {.channels = {0, 1, 1, 3, 3},
                                      .max_depth = 8,
                                      .max_side = JPEG_MAX_DIMENSION,
                                      .holds_profile = true,
                                      .write = write_jpeg,
                                      .close = close_jpeg};
