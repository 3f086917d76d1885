// What the parts of comparing share about single pixels. Samples are on the 16-bit scale.
#pragma once
#include "engine/compare/compare.h"
#include <string.h>

enum { GF_LEVEL = 257 };

typedef struct {
    uint32_t rgba[4];
} gf_wide_colour;

GF_INLINE gf_wide_colour gf_colour_at(const gf_frame *frame, int x, int y) {
    gf_shape shape = frame->shape;
    const uint8_t *pixel = gf_pixel_at(frame, x, y);
    uint32_t scale = shape.depth == 8 ? GF_LEVEL : 1;
    gf_wide_colour found = {{0, 0, 0, 65535}};
    for (int c = 0; c < 3; c++)
        found.rgba[c] = scale * gf_load_sample(pixel, shape.channels < 3 ? 0 : c, shape.depth);
    if (gf_has_alpha(shape))
        found.rgba[3] = scale * gf_load_sample(pixel, shape.channels - 1, shape.depth);
    return found;
}

static inline bool gf_covers(const gf_frame *frame, int x, int y) {
    return x < frame->shape.width && y < frame->shape.height;
}

// The part that both have, in the type that holds both.
static inline gf_shape gf_overlap(gf_shape a, gf_shape b) {
    return (gf_shape){GF_MIN(a.width, b.width), GF_MIN(a.height, b.height),
                      GF_MAX(gf_colours(a), gf_colours(b)) + (gf_has_alpha(a) || gf_has_alpha(b)), 16};
}

// Whether both have this run of pixels, with the same colours.
bool gf_runs_match(const gf_frame *a, const gf_frame *b, int left, int y, int count);
// Sets a flag for each pixel of the run.
void gf_find_ignored(const gf_comparison *how, int left, int y, int count, bool *ignored);
// For a pixel that both have.
bool gf_is_antialiasing(const gf_frame *a, const gf_frame *b, int x, int y);

// A pixel's grade rises with how bad it is. One that differs has GF_EXCUSED plus its largest difference.
enum { GF_ALIKE, GF_EXCUSED, GF_ONE_SIDED = GF_EXCUSED + 65536 };
enum { GF_GRADED_RUN = 128 };
// Grades up to that many pixels, and adds to the largest difference and the squares. False, with no grades,
// if all are alike.
bool gf_grade_run(const gf_frame *a, const gf_frame *b, const gf_comparison *how, int left, int y, int count,
                  uint32_t *grades, gf_difference *found);
