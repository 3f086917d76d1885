#include "filters/registry.h"

#include "filters/matrix_text.h"
#include <stdlib.h>

static bool lower_gray(const gf_step *step, gf_program *program, gf_error *error) {
    (void)step;
    return gf_lower_gray(program, error);
}

static bool lower_blur(const gf_step *step, gf_program *program, gf_error *error) {
    return gf_lower_gaussian(program, step->values[0], error);
}

static bool lower_box(const gf_step *step, gf_program *program, gf_error *error) {
    return gf_lower_box(program, (int)step->values[0], error);
}

static bool parse_convolve(const char *argument, gf_step *step, gf_error *error) {
    step->matrix = calloc(1, sizeof *step->matrix);
    return step->matrix ? gf_matrix_from_argument(argument, step->matrix, error) : gf_fail_memory(error);
}

static bool lower_convolve(const gf_step *step, gf_program *program, gf_error *error) {
    return gf_lower_convolve(program, step->matrix, error);
}

static const gf_filter filters[] = {
    {{"gray", "", "remove colour",
      "Exactly (19595 R + 38470 G + 7471 B + 32768) >> 16, as Pillow's convert(\"L\"). The output has one "
      "colour channel, and keeps alpha.",
      ""},
     .lower = lower_gray},
    {{"blur", "SIGMA", "Gaussian blur",
      "Near a normalised Gaussian of radius ceil(3 SIGMA), with SIGMA from 0 to 333.33 pixels. Alpha is "
      "blurred, and colour is weighted by it.",
      "2"},
     {{"SIGMA", 0, GF_MAX_RADIUS / 3.0}},
     .lower = lower_blur},
    {{"box", "R", "mean of a square",
      "The exact mean of the square of side 2R+1, with R from 0 to 1000. Alpha is averaged, and colour is "
      "weighted by it.",
      "3"},
     {{"R", 0, GF_MAX_RADIUS, .whole = true}},
     .lower = lower_box},
    {{"convolve", "KERNEL", "convolve with rows of weights, a named kernel or @FILE",
      "KERNEL is rows such as '1,2,1;2,4,2;1,2,1', a name (sharpen, emboss, edge, laplacian) or @FILE. Sides "
      "are odd, up to 63. It is applied as written (correlation) and divided by its sum, unless that is 0. A "
      "suffix such as /16+128 sets the divisor and adds an offset. Exact for whole weights, else near.",
      "1,2,1;2,4,2;1,2,1"},
     .parse = parse_convolve,
     .lower = lower_convolve},
};

const gf_filter *gf_filter_at(size_t index) {
    return index < GF_COUNT(filters) ? &filters[index] : NULL;
}

const gpufilter_filter_info *gpufilter_filter_at(size_t index) {
    return index < GF_COUNT(filters) ? &filters[index].info : NULL;
}
