#include "filters/geometry.h"

#include "core/frame.h"
#include "core/number.h"
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static bool skip(const char **text, const char *word) {
    bool found = !strncasecmp(*text, word, strlen(word));
    *text += found ? strlen(word) : 0;
    return found;
}

// Leaves the text alone unless a whole number from `least` to GF_MAX_SIDE is there.
static bool scan_side(const char **text, int least, int *value) {
    size_t digits = strspn(*text, "0123456789");
    long number = digits && digits < 10 ? strtol(*text, NULL, 10) : -1;
    if (number < least || number > GF_MAX_SIDE)
        return false;
    *value = (int)number;
    *text += digits;
    return true;
}

// WxH, Wx, xH or W.
static bool scan_size(const char **text, gf_geometry *geometry) {
    scan_side(text, 1, &geometry->width);
    if (!skip(text, "x") && !skip(text, "\xC3\x97"))
        return geometry->width;
    return scan_side(text, 1, &geometry->height) || geometry->width;
}

bool gf_parse_method(const char *text, gf_resize_method *method, gf_error *error) {
    static const char *const methods[] = {"lanczos", "bicubic", "bilinear", "box", "nearest"};
    for (size_t i = 0; i < GF_COUNT(methods); i++)
        if (!*text || !strcasecmp(text, methods[i])) {
            *method = (gf_resize_method)i;
            return true;
        }
    return gf_fail(error, GPUFILTER_BAD_ARGUMENT,
                   "METHOD must be lanczos, bicubic, bilinear, box or nearest");
}

bool gf_parse_resize(const char *text, gf_geometry *geometry, gf_error *error) {
    bool ok = strchr(text, '%')
                  ? gf_scan_number(&text, &geometry->percent) && geometry->percent > 0 && skip(&text, "%")
                  : scan_size(&text, geometry);
    if (ok && *text &&
        strchr(geometry->width && geometry->height ? "!^>"
               : geometry->percent > 0             ? ""
                                                   : ">",
               *text))
        geometry->rule = *text++;
    if (!ok || (*text && !skip(&text, ",")))
        return gf_fail(error, GPUFILTER_BAD_ARGUMENT,
                       "the size must be WxH, WxH!, WxH^, WxH>, W, xH or N%%, with sides from 1 to %d",
                       GF_MAX_SIDE);
    return gf_parse_method(text, &geometry->method, error);
}

static bool parse_aspect(const char *text, double aspect[2], gf_error *error) {
    bool ok =
        gf_scan_number(&text, &aspect[0]) && skip(&text, ":") && gf_scan_number(&text, &aspect[1]) && !*text;
    return (ok && GF_MIN(aspect[0], aspect[1]) >= 0.001 && GF_MAX(aspect[0], aspect[1]) <= GF_MAX_SIDE) ||
           gf_fail(error, GPUFILTER_BAD_ARGUMENT, "a shape is W:H, such as 16:9, with each from 0.001 to %d",
                   GF_MAX_SIDE);
}

bool gf_parse_pad(const char *text, gf_geometry *geometry, gf_error *error) {
    if (strchr(text, ':'))
        return parse_aspect(text, geometry->aspect, error);
    return (scan_size(&text, geometry) && geometry->width && geometry->height && !*text) ||
           gf_fail(error, GPUFILTER_BAD_ARGUMENT, "it takes WxH or W:H, with sides from 1 to %d",
                   GF_MAX_SIDE);
}

bool gf_parse_crop(const char *text, gf_geometry *geometry, gf_error *error) {
    if (strchr(text, ':'))
        return parse_aspect(text, geometry->aspect, error);
    bool ok = scan_size(&text, geometry) && geometry->width && geometry->height;
    geometry->placed = skip(&text, "+");
    ok = ok && (!geometry->placed ||
                (scan_side(&text, 0, &geometry->x) && skip(&text, "+") && scan_side(&text, 0, &geometry->y)));
    return (ok && !*text) ||
           gf_fail(error, GPUFILTER_BAD_ARGUMENT,
                   "it takes WxH, WxH+X+Y or W:H, with sides from 1 to %d and offsets from 0", GF_MAX_SIDE);
}

// side * to / from, and never nothing. torchvision and transformers round it down.
static uint64_t scaled(const gf_program *program, uint64_t side, uint64_t to, uint64_t from) {
    return GF_MAX((2 * side * to + (program->like ? 0 : from)) / (2 * from), 1);
}

static uint64_t percent_of(int side, double percent) {
    return (uint64_t)GF_CLAMP(floor(side * percent / 100 + 0.5), 1, 1e18);
}

bool gf_resize_to(const gf_geometry *geometry, gf_program *program, gf_error *error) {
    gf_shape shape = program->shape;
    uint64_t width = (uint64_t)geometry->width, height = (uint64_t)geometry->height;
    uint64_t old_width = (uint64_t)shape.width, old_height = (uint64_t)shape.height;
    bool width_is_tighter = !height || (width && width * old_height <= height * old_width);
    if (geometry->percent > 0) {
        width = percent_of(shape.width, geometry->percent);
        height = percent_of(shape.height, geometry->percent);
    } else if (geometry->rule != '!' && width_is_tighter != (geometry->rule == '^')) {
        height = scaled(program, old_height, width, old_width);
    } else if (geometry->rule != '!') {
        width = scaled(program, old_width, height, old_height);
    }
    if (geometry->rule == '>' && width >= old_width && height >= old_height)
        return true;
    return gf_check_size(width, height, program->max_pixels, error) &&
           gf_lower_resize(program, (int)width, (int)height, geometry->method, error);
}

// Where a centred crop starts, which is before the image if that is too small.
static int centred(const gf_program *program, int spare) {
    if (program->like != GF_LIKE_TORCHVISION)
        return (int)floor(spare / 2.0);
    return spare < 0 ? spare / 2 : (int)rint(spare / 2.0);
}

// torchvision and transformers fill in with black.
static bool crop_or_pad(const gf_geometry *geometry, gf_program *program, gf_error *error) {
    gf_shape shape = program->shape;
    int left = centred(program, shape.width - geometry->width),
        top = centred(program, shape.height - geometry->height);
    return gf_lower_crop(program, GF_MAX(left, 0), GF_MAX(top, 0), GF_MIN(geometry->width, shape.width),
                         GF_MIN(geometry->height, shape.height), error) &&
           gf_lower_pad(program,
                        (gf_box){GF_MAX(-left, 0), GF_MAX(-top, 0), geometry->width, geometry->height},
                        (gf_colour){0}, error);
}

// The side that goes with the other one in that shape, along `axis`.
static uint64_t side_in_shape(const gf_geometry *geometry, gf_shape shape, int axis) {
    double side = (axis ? shape.width : shape.height) * geometry->aspect[axis] / geometry->aspect[!axis];
    return (uint64_t)GF_CLAMP(floor(side + 0.5 + 1e-9), 1, 1e18);
}

// A shape that fits along one axis, after rounding, is left as it is.
static bool has_shape(const gf_geometry *geometry, gf_shape shape) {
    return side_in_shape(geometry, shape, 0) == (uint64_t)shape.width ||
           side_in_shape(geometry, shape, 1) == (uint64_t)shape.height;
}

bool gf_pad_to(const gf_geometry *geometry, const int gravity[2], gf_program *program, gf_error *error) {
    gf_shape shape = program->shape;
    bool by_shape = geometry->aspect[0] > 0 && !has_shape(geometry, shape);
    uint64_t width = by_shape ? side_in_shape(geometry, shape, 0) : (uint64_t)geometry->width,
             height = by_shape ? side_in_shape(geometry, shape, 1) : (uint64_t)geometry->height;
    width = GF_MAX(width, (uint64_t)shape.width);
    height = GF_MAX(height, (uint64_t)shape.height);
    if (!gf_check_size(width, height, program->max_pixels, error))
        return false;
    gf_box place = {gf_place_by(gravity[0], (int)width - shape.width),
                    gf_place_by(gravity[1], (int)height - shape.height), (int)width, (int)height};
    return (program->background.transparent || gf_lower_flatten(program, error)) &&
           gf_lower_pad(program, place, program->background, error);
}

static bool crop_to_shape(const gf_geometry *geometry, const int gravity[2], gf_program *program,
                          gf_error *error) {
    gf_shape shape = program->shape;
    gf_geometry sized = {(int)GF_MIN(side_in_shape(geometry, shape, 0), (uint64_t)shape.width),
                         (int)GF_MIN(side_in_shape(geometry, shape, 1), (uint64_t)shape.height)};
    return has_shape(geometry, shape) ||
           gf_lower_crop(program, gf_place_by(gravity[0], shape.width - sized.width),
                         gf_place_by(gravity[1], shape.height - sized.height), sized.width, sized.height,
                         error);
}

bool gf_crop_to(const gf_geometry *geometry, const int gravity[2], gf_program *program, gf_error *error) {
    if (geometry->aspect[0] > 0)
        return crop_to_shape(geometry, gravity, program, error);
    int spare_x = program->shape.width - geometry->width, spare_y = program->shape.height - geometry->height;
    if (program->like && !geometry->placed && !gravity[0] && !gravity[1])
        return crop_or_pad(geometry, program, error);
    if (geometry->x > spare_x || geometry->y > spare_y)
        return gf_fail(error, GPUFILTER_BAD_ARGUMENT,
                       "--crop needs %dx%d but the image is %dx%d there; put --resize '%dx%d^' before it",
                       geometry->x + geometry->width, geometry->y + geometry->height, program->shape.width,
                       program->shape.height, geometry->x + geometry->width, geometry->y + geometry->height);
    return gf_lower_crop(program, geometry->placed ? geometry->x : gf_place_by(gravity[0], spare_x),
                         geometry->placed ? geometry->y : gf_place_by(gravity[1], spare_y), geometry->width,
                         geometry->height, error);
}
