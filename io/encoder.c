#include "io/encoder.h"

#include "core/watch.h"
#include <inttypes.h>
#include <stdlib.h>

static bool animates(const gf_encoder *encoder) {
    return (encoder->writer.book && encoder->ops->pages->animates) || !encoder->ops->write;
}

static bool seeks_quality(const gf_encoder *encoder) {
    const gf_writer *writer = &encoder->writer;
    return writer->options && writer->options->max_bytes && encoder->ops->has_quality && !writer->book &&
           !(encoder->ops->may_be_lossless && gf_is_lossless(writer));
}

// Where the codec would otherwise take rows as they come.
static bool keeps_frame(const gf_encoder *encoder) {
    return animates(encoder) || seeks_quality(encoder) ||
           (encoder->ops->has_palette && encoder->writer.options->colors);
}

bool gf_encoder_open(gf_encoder *encoder, gpufilter_format format, gf_writer writer, gf_error *error) {
    const gf_codec *info = gf_codec_of(format);
    *encoder = (gf_encoder){.ops = info->writer, .writer = writer};
    gf_shape shape = writer.shape;
    if (GF_MAX(shape.width, shape.height) > info->writer->max_side)
        return gf_fail(error, GPUFILTER_LIMIT,
                       "%dx%d is too large for %s, whose sides end at %d; use PNG or TIFF", shape.width,
                       shape.height, info->name, info->writer->max_side);
    // The libraries that take whole images count their bytes in an int.
    if ((info->writer->whole_bytes_per_pixel || animates(encoder)) &&
        4 * gf_pixel_count(shape) > INT32_MAX - 1024)
        return gf_fail(error, GPUFILTER_LIMIT, "%dx%d is too large for %s; use PNG or TIFF", shape.width,
                       shape.height, info->name);
    return true;
}

static size_t bytes_for_one_image(const gf_encoder *encoder) {
    gf_shape shape = encoder->writer.shape;
    if (encoder->ops->working_bytes)
        return encoder->ops->working_bytes(&encoder->writer);
    int extra = encoder->ops->whole_bytes_per_pixel;
    // Streaming codecs keep some rows: libjpeg the most, at two rows of blocks.
    return extra ? gf_pixel_count(shape) * (size_t)(gf_pixel_bytes(shape) + extra)
                 : (size_t)gf_row_bytes(shape) * (size_t)GF_MIN(shape.height + 4, 32);
}

// An animation also has the frame, the one before, and the file of what has changed.
size_t gf_encoder_bytes(const gf_encoder *encoder) {
    size_t frames = !keeps_frame(encoder) ? 0 : encoder->writer.book ? 4 : 1;
    return bytes_for_one_image(encoder) + frames * gf_frame_bytes(encoder->writer.shape);
}

// zlib's best can take seconds over a megabyte.
static bool write_streaming(gf_encoder *encoder, gf_strip rows, gf_error *error) {
    int step = encoder->writer.options->best_compression || encoder->writer.palette ? 1 : gf_rows(rows.span);
    for (int y = rows.span.top; y < rows.span.bottom; y += step)
        if (!gf_check_cancelled(error) ||
            !encoder->ops->write(&encoder->writer, gf_substrip(rows, (gf_span){y, y + step}), error))
            return false;
    return true;
}

bool gf_encoder_keep_page(gf_encoder *encoder, gf_error *error) {
    const gf_book_ops *ops = encoder->ops->pages;
    gf_writer *writer = &encoder->writer;
    gf_book *book = writer->book;
    if (!ops->add(writer, encoder->gathered, error))
        return false;
    book->end = writer->file->size;
    book->seconds += gf_seconds(book->duration);
    return ++book->count < book->planned || !ops->end || ops->end(writer, error);
}

static bool write_as_book(gf_encoder *encoder, gf_error *error) {
    gf_book book = {.planned = 1, .plays = 1};
    encoder->writer.book = &book;
    bool ok = gf_encoder_keep_page(encoder, error);
    encoder->writer.book = NULL;
    gf_book_close(&book, encoder->ops);
    return ok;
}

static void close_codec(gf_encoder *encoder) {
    if (encoder->writer.state && encoder->ops->close)
        encoder->ops->close(&encoder->writer);
    free(encoder->writer.state);
    encoder->writer.state = NULL;
}

bool gf_encoder_judge_size(gf_encoder *encoder, bool *again, gf_error *error) {
    gf_writer *writer = &encoder->writer;
    *again = false;
    if (!seeks_quality(encoder))
        return true;
    gpufilter_options options = *writer->options;
    int usual = encoder->ops->usual_quality, tried = usual && !options.quality ? usual : gf_quality(&options);
    options.quality = gf_fit_next(&encoder->fit, (gf_trial){tried, writer->file->size}, options.max_bytes);
    if (!options.quality)
        return gf_fail(error, GPUFILTER_LIMIT,
                       "even at quality 1 it has %" PRIu64 " bytes, over --max-bytes %" PRIu64
                       "; resize it, or --strip it",
                       writer->file->size, options.max_bytes);
    *again = options.quality != tried;
    if (!*again)
        return true;
    close_codec(encoder);
    encoder->trial = options;
    writer->options = &encoder->trial;
    return gf_file_cut(writer->file, 0, error) && gf_check_cancelled(error);
}

bool gf_encoder_write(gf_encoder *encoder, gf_strip rows, gf_error *error) {
    if (!encoder->ops->whole_bytes_per_pixel && !keeps_frame(encoder))
        return write_streaming(encoder, rows, error);
    gf_shape shape = encoder->writer.shape;
    size_t pitch = (size_t)gf_row_bytes(shape);
    if (!encoder->gathered.data)
        encoder->gathered = (gf_strip){malloc(pitch * (size_t)shape.height), pitch, {0, shape.height}};
    if (!encoder->gathered.data)
        return gf_fail_memory(error);
    gf_copy_rows(encoder->gathered, rows, rows.span, shape);
    if (rows.span.bottom < shape.height || encoder->writer.book)
        return true;
    for (bool again = true; again;) {
        bool ok = encoder->ops->write ? encoder->ops->write(&encoder->writer, encoder->gathered, error)
                                      : write_as_book(encoder, error);
        if (!ok || !gf_encoder_judge_size(encoder, &again, error))
            return false;
    }
    return true;
}

void gf_encoder_close(gf_encoder *encoder) {
    close_codec(encoder);
    free(encoder->gathered.data);
    *encoder = (gf_encoder){0};
}

void gf_book_close(gf_book *book, const gf_writer_ops *ops) {
    if (book->state && ops->pages->close)
        ops->pages->close(book);
    free(book->state);
    *book = (gf_book){0};
}
