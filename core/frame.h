// Whole images in host memory.
#pragma once
#include "core/error.h"
#include "core/image.h"

typedef struct {
    gf_shape shape;
    gf_strip pixels;
} gf_frame;

// The pixels start as zero.
bool gf_frame_new(gf_frame *frame, gf_shape shape, gf_error *error);
void gf_frame_free(gf_frame *frame);

// The size and type of a caller's image, which are checked. `role` names it in the error.
bool gf_shape_of(const gpufilter_image *image, const char *role, gf_shape *shape, gf_error *error);
// A view of a caller's image, whose pixels are checked too.
bool gf_frame_of(const gpufilter_image *image, const char *role, gf_frame *frame, gf_error *error);
gpufilter_image gf_image_of(const gf_frame *frame);
// Copies the rows of `span`, which both strips hold.
void gf_copy_rows(gf_strip to, gf_strip from, gf_span span, gf_shape shape);

static inline uint8_t *gf_pixel_at(const gf_frame *frame, int x, int y) {
    return gf_row(frame->pixels, y) + (size_t)x * (size_t)gf_pixel_bytes(frame->shape);
}

// Undoes premultiplying, in a row with alpha.
void gf_divide_by_alpha(gf_shape shape, uint8_t *row);

// Refuses a size that is empty, longer than GF_MAX_SIDE or over `max_pixels`.
bool gf_check_size(uint64_t width, uint64_t height, uint64_t max_pixels, gf_error *error);

// Saturates, so that a total that is too large stays too large.
static inline size_t gf_add_sizes(size_t a, size_t b) {
    return a > SIZE_MAX - b ? SIZE_MAX : a + b;
}
static inline size_t gf_multiply_sizes(size_t a, size_t b) {
    return b && a > SIZE_MAX / b ? SIZE_MAX : a * b;
}
