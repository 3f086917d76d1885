// A libjpeg compressor that writes to a writer's file, with its metadata.
#pragma once
#include "io/jpeg/jpeg.h"

typedef struct {
    gf_jpeg_errors errors; // first, so that libjpeg's pointer is ours
    struct jpeg_compress_struct codec;
    struct jpeg_destination_mgr destination;
    struct jpeg_progress_mgr progress;
    gf_file *file;
    gf_bytes scratch;
    uint64_t markers_end;
    JOCTET buffer[4096];
} gf_jpeg_output;

// From zeros, with `errors` ready for a jump. Close it either way.
void gf_jpeg_output_create(gf_jpeg_output *output, gf_file *file);
// Once the codec is set up. It takes `coefficients` in place of rows, unless they are NULL.
bool gf_jpeg_output_start(gf_jpeg_output *output, gf_writer *writer, jvirt_barray_ptr *coefficients,
                          gf_error *error);
// What follows the end marker.
bool gf_jpeg_output_end(const gf_jpeg_output *output, const gf_writer *writer, gf_error *error);
void gf_jpeg_output_close(gf_jpeg_output *output);
