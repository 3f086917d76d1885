// Any format as a sink for rows.
#pragma once
#include "io/fit.h"
#include "io/format.h"

typedef struct {
    const gf_writer_ops *ops;
    gf_writer writer;
    gf_strip gathered; // for a codec that takes the whole image
    gf_fit fit;
    gpufilter_options trial; // the writer's, once it tries a lower quality
} gf_encoder;

// The shape must be one that the format holds. Allocates nothing yet.
bool gf_encoder_open(gf_encoder *encoder, gpufilter_format format, gf_writer writer, gf_error *error);
size_t gf_encoder_bytes(const gf_encoder *encoder);
bool gf_encoder_write(gf_encoder *encoder, gf_strip rows, gf_error *error);
// After a whole file. If `max_bytes` calls for another quality, it empties the file and sets `*again`.
bool gf_encoder_judge_size(gf_encoder *encoder, bool *again, gf_error *error);
// For a page of a book, once it is final. After the last one, it ends the file.
bool gf_encoder_keep_page(gf_encoder *encoder, gf_error *error);
void gf_encoder_close(gf_encoder *encoder);
void gf_book_close(gf_book *book, const gf_writer_ops *ops);
