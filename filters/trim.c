// Finds the part of an image that differs from its top left pixel.
#include "filters/lower.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    gf_shape shape;
    int tolerance;
    uint32_t corner[4];
    int first_channel; // the colour of a transparent corner does not count
    int left, top, right, bottom;
} bounds;

GF_INLINE bool differs(const bounds *found, const uint8_t *row, int x, int depth) {
    bool any = false;
    for (int c = found->first_channel; c < found->shape.channels; c++)
        any |= abs((int)gf_load_sample(row, x * found->shape.channels + c, depth) - (int)found->corner[c]) >
               found->tolerance;
    return any;
}

GF_INLINE void take_row(bounds *found, const uint8_t *row, int y, int depth) {
    int width = found->shape.width, left = 0, right = width;
    while (left < width && !differs(found, row, left, depth))
        left++;
    if (left == width)
        return;
    while (right > found->right && !differs(found, row, right - 1, depth))
        right--;
    found->left = GF_MIN(found->left, left);
    found->right = right;
    found->top = GF_MIN(found->top, y);
    found->bottom = GF_MAX(found->bottom, y + 1);
}

static bool take_rows(void *user, gf_strip rows, gf_error *error) {
    (void)error;
    bounds *found = user;
    gf_shape shape = found->shape;
    if (!rows.span.top) {
        for (int c = 0; c < shape.channels; c++)
            found->corner[c] = gf_load_sample(rows.data, c, shape.depth);
        found->first_channel =
            gf_has_alpha(shape) && !found->corner[shape.channels - 1] ? shape.channels - 1 : 0;
    }
    for (int y = rows.span.top; y < rows.span.bottom; y++)
        shape.depth == 8 ? take_row(found, gf_row(rows, y), y, 8) : take_row(found, gf_row(rows, y), y, 16);
    return true;
}

bool gf_lower_trim(gf_program *program, double levels, gf_error *error) {
    gf_finding *finding = program->finding;
    gf_shape shape = program->shape;
    if (!finding)
        return gf_fail(error, GPUFILTER_BAD_ARGUMENT,
                       "the size after --trim depends on the pixels; use gpufilter_load_pixels");
    if (!finding->known) {
        bounds found = {shape, (int)(levels * gf_level_scale(shape.depth)), .left = shape.width,
                        .top = shape.height};
        if (!program->viewer->show(program->viewer, program, true, take_rows, &found, error))
            return false;
        if (!found.bottom)
            return gf_fail(
                error, GPUFILTER_BAD_ARGUMENT,
                "--trim would leave nothing: the image is blank, to within %g levels of its top left pixel",
                levels);
        *finding =
            (gf_finding){true, {found.left, found.top, found.right - found.left, found.bottom - found.top}};
    }
    gf_box kept = finding->region;
    if (kept.left + kept.width > shape.width || kept.top + kept.height > shape.height)
        return gf_fail(error, GPUFILTER_BAD_FILE, "the file changed while it was being read");
    return gf_lower_crop(program, kept.left, kept.top, kept.width, kept.height, error);
}
