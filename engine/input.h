// What a request's branches read: a source through its decoder, or a caller's picture.
#pragma once
#include "engine/job.h"
#include "engine/port.h"
#include "filters/chain.h"
#include "io/decoder.h"

typedef struct {
    gf_source source;
    gf_decoder decoder; // zeros for a picture
    gf_picture picture;
    gf_shape shape;
    const gf_job *reader; // whose options the decoder was opened with
    bool touched;         // it must be opened again before it is read
} gf_input;

static inline bool gf_input_is_picture(const gf_input *input) {
    return input->picture.borrowed;
}

static inline bool gf_reads_as_pillow(const gf_job *job) {
    return job->chain->like != GF_LIKE_NONE;
}

// Whether one decoding serves both.
static inline bool gf_decode_alike(const gf_job *a, const gf_job *b) {
    return a->options.strip == b->options.strip && a->options.salvage == b->options.salvage &&
           gf_reads_as_pillow(a) == gf_reads_as_pillow(b);
}

// Leaves the decoder at the top of the file, set up for this job.
bool gf_input_rewind(gf_input *input, const gf_job *job, gf_error *error);
gf_port gf_input_port(gf_input *input, gpufilter_backend backend);
// Frees what decoding took.
void gf_input_rest(gf_input *input);
