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

// WxH, Wx or xH.
static bool scan_size(const char **text, gf_geometry *geometry) {
    scan_side(text, 1, &geometry->width);
    if (!skip(text, "x") && !skip(text, "\xC3\x97"))
        return false;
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
                       "the size must be WxH, WxH!, WxH^, WxH>, Wx, xH or N%%, with sides from 1 to %d",
                       GF_MAX_SIDE);
    return gf_parse_method(text, &geometry->method, error);
}

bool gf_parse_crop(const char *text, gf_geometry *geometry, gf_error *error) {
    bool ok = scan_size(&text, geometry) && geometry->width && geometry->height;
    geometry->placed = skip(&text, "+");
    ok = ok && (!geometry->placed ||
                (scan_side(&text, 0, &geometry->x) && skip(&text, "+") && scan_side(&text, 0, &geometry->y)));
    return (ok && !*text) ||
           gf_fail(error, GPUFILTER_BAD_ARGUMENT,
                   "it takes WxH or WxH+X+Y, with sides from 1 to %d and offsets from 0", GF_MAX_SIDE);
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
           gf_lower_pad(program, GF_MAX(-left, 0), GF_MAX(-top, 0), geometry->width, geometry->height, error);
}

bool gf_crop_to(const gf_geometry *geometry, gf_program *program, gf_error *error) {
    int spare_x = program->shape.width - geometry->width, spare_y = program->shape.height - geometry->height;
    if (program->like && !geometry->placed)
        return crop_or_pad(geometry, program, error);
    if (geometry->x > spare_x || geometry->y > spare_y)
        return gf_fail(error, GPUFILTER_BAD_ARGUMENT,
                       "--crop needs %dx%d but the image is %dx%d there; put --resize '%dx%d^' before it",
                       geometry->x + geometry->width, geometry->y + geometry->height, program->shape.width,
                       program->shape.height, geometry->x + geometry->width, geometry->y + geometry->height);
    return gf_lower_crop(program, geometry->placed ? geometry->x : spare_x / 2,
                         geometry->placed ? geometry->y : spare_y / 2, geometry->width, geometry->height,
                         error);
}
