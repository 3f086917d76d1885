// What a request's branches read: a source through its decoder, or a caller's picture.
#pragma once
#include "engine/job.h"
#include "engine/port.h"
#include "io/decoder.h"

typedef struct {
    gf_source source;
    gf_decoder decoder; // zeros for a picture
    gf_picture picture;
    gf_shape shape;
    const gf_job *reader; // that the decoder was last made ready for
    bool touched;         // it must be made ready again before it is read
    bool lingers;         // a later page is wanted, so an animation stays open
    bool may_wait;        // for memory, outside an attempt
} gf_input;

static inline bool gf_input_is_picture(const gf_input *input) {
    return input->picture.borrowed;
}

// Checks a caller's source and copies it to `from`, which keeps pointers to its path and data.
bool gf_input_describe(gf_input *input, gpufilter_source *from, const gpufilter_source *callers,
                       gf_error *error);
bool gf_turns_upright(const gf_job *job, const gf_input *input);
// Whether one decoding serves both.
bool gf_decode_alike(const gf_job *a, const gf_job *b);

// Leaves the decoder at the top of this job's page.
bool gf_input_rewind(gf_input *input, const gf_job *job, gf_error *error);
gf_port gf_input_port(gf_input *input, gpufilter_backend backend);
// Takes from the host's budget, for work on it outside an attempt.
bool gf_input_reserve(const gf_input *input, const gf_job *job, size_t bytes, gf_error *error);
// Frees what decoding took, except what the next frame is made from.
void gf_input_rest(gf_input *input);
void gf_input_close(gf_input *input);
