// What a chain does to a picture, as far as its metadata cares.
#pragma once
#include "core/image.h"

typedef struct {
    gf_shape input, output; // the input is as stored, before any turn
    // Along axis `a`, x first, and in shares of the side: output = scale[a] * input + offset[a]. If
    // `transposed`, that input is along the other axis.
    bool transposed;
    double scale[2], offset[2];
    bool resampled; // to another size
    bool blended;   // by other than the nearest pixel
    bool retouched; // in any other way than moving or resampling
} gf_change;

// Of EXIF's orientation.
static inline bool gf_is_sideways(int orientation) {
    return orientation >= 5;
}

static inline gf_change gf_no_change(gf_shape shape) {
    return (gf_change){.input = shape, .output = shape, .scale = {1, 1}};
}

// Turned, flipped or cropped: a point's share of the sides is not what it was.
static inline bool gf_is_moved(const gf_change *change) {
    return change->transposed || change->scale[0] != 1 || change->scale[1] != 1;
}

static inline bool gf_keeps_positions(const gf_change *change) {
    return !gf_is_moved(change) && !change->resampled;
}

static inline bool gf_keeps_size(const gf_change *change) {
    return !change->transposed && change->input.width == change->output.width &&
           change->input.height == change->output.height;
}

// Every sample of the output is one of the input's.
static inline bool gf_keeps_samples(const gf_change *change) {
    return !change->resampled && !change->retouched;
}

// It would do the same to a palette's indices.
static inline bool gf_only_moves(const gf_change *change) {
    return !change->blended && !change->retouched;
}

static inline bool gf_changes_nothing(const gf_change *change) {
    return gf_keeps_positions(change) && !change->retouched;
}
