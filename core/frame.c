#include "core/frame.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

_Static_assert(sizeof(size_t) >= 8, "offsets are 64-bit");

bool gf_frame_new(gf_frame *frame, gf_shape shape, gf_error *error) {
    *frame = (gf_frame){shape, gf_frame_at(calloc(1, gf_frame_bytes(shape)), shape)};
    return frame->pixels.data || gf_fail_memory(error);
}

void gf_frame_free(gf_frame *frame) {
    free(frame->pixels.data);
    frame->pixels.data = NULL;
}

void gf_copy_rows(gf_strip to, gf_strip from, gf_span span, gf_shape shape) {
    // memmove, top down: a halo may slide up within one buffer.
    for (int y = span.top; y < span.bottom; y++)
        memmove(gf_row(to, y), gf_row(from, y), (size_t)gf_row_bytes(shape));
}

bool gf_check_size(uint64_t width, uint64_t height, uint64_t max_pixels, gf_error *error) {
    if (!width || !height)
        return gf_fail(error, GPUFILTER_BAD_FILE, "the image has no pixels");
    if (gf_multiply_sizes(width, height) > max_pixels)
        return gf_fail(error, GPUFILTER_LIMIT,
                       "%" PRIu64 "x%" PRIu64 " is over the limit of %" PRIu64
                       " pixels; raise --max-pixels if that size is right",
                       width, height, max_pixels);
    if (width > GF_MAX_SIDE || height > GF_MAX_SIDE)
        return gf_fail(error, GPUFILTER_LIMIT, "%" PRIu64 "x%" PRIu64 " has a side longer than %d pixels",
                       width, height, GF_MAX_SIDE);
    return true;
}

bool gf_shape_of(const gpufilter_image *image, const char *role, gf_shape *shape, gf_error *error) {
    if (!image || image->width < 1 || image->height < 1 || image->width > GF_MAX_SIDE ||
        image->height > GF_MAX_SIDE || image->channels < 1 || image->channels > 4 ||
        (image->depth != 8 && image->depth != 16))
        return gf_fail(error, GPUFILTER_BAD_ARGUMENT,
                       "the %s needs pixels, sides from 1 to %d, 1 to 4 channels and a depth of 8 or 16",
                       role, GF_MAX_SIDE);
    *shape = (gf_shape){image->width, image->height, image->channels, image->depth};
    return true;
}

bool gf_frame_of(const gpufilter_image *image, const char *role, gf_frame *frame, gf_error *error) {
    if (!image || !image->pixels)
        return gf_shape_of(NULL, role, &frame->shape, error);
    if (!gf_shape_of(image, role, &frame->shape, error))
        return false;
    frame->pixels = (gf_strip){image->pixels, image->stride, {0, image->height}};
    if (image->stride < (size_t)gf_row_bytes(frame->shape))
        return gf_fail(error, GPUFILTER_BAD_ARGUMENT, "the %s's stride is shorter than a row", role);
    if (image->depth == 16 && ((uintptr_t)image->pixels | image->stride) % 2)
        return gf_fail(error, GPUFILTER_BAD_ARGUMENT, "the %s's 16-bit samples are at odd addresses", role);
    return true;
}

gpufilter_image gf_image_of(const gf_frame *frame) {
    gf_shape shape = frame->shape;
    return (gpufilter_image){frame->pixels.data, frame->pixels.pitch, shape.width,
                             shape.height,       shape.channels,      shape.depth};
}

void gpufilter_free(void *memory) {
    free(memory);
}

void gf_divide_by_alpha(gf_shape shape, uint8_t *row) {
    uint32_t max = gf_max_sample(shape.depth);
    for (int i = 0; i < gf_row_samples(shape); i += shape.channels) {
        uint32_t alpha = gf_load_sample(row, i + shape.channels - 1, shape.depth);
        for (int c = 0; alpha && c < gf_colours(shape); c++) {
            uint32_t colour = gf_load_sample(row, i + c, shape.depth);
            gf_store_sample(row, i + c, shape.depth, (GF_MIN(colour, alpha) * max + alpha / 2) / alpha);
        }
    }
}
