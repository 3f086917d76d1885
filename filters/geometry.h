// The arguments of --resize, --crop and --pad, and what they mean for an image.
#pragma once
#include "filters/lower.h"

typedef struct {
    int width, height; // 0 when left out
    double percent;    // in place of both
    char rule;         // !, ^, > or 0
    gf_resize_method method;
    bool placed; // a crop with offsets
    int x, y;
    double aspect[2]; // W:H, in place of a size; or zeros
} gf_geometry;

// What holds for the steps after it. Zeros are the defaults.
typedef struct {
    int gravity[2]; // x first: -1 at the start, 0 in the middle and 1 at the end
    int margin;
    double transparency, overlay_percent;
    bool linear;
} gf_settings;

// Where the smaller of two things starts in the larger, which has so much to spare.
static inline int gf_place_by(int gravity, int spare) {
    return gravity < 0 ? 0 : gravity ? spare : spare / 2;
}

bool gf_parse_method(const char *text, gf_resize_method *method, gf_error *error);
bool gf_parse_resize(const char *text, gf_geometry *geometry, gf_error *error);
bool gf_parse_crop(const char *text, gf_geometry *geometry, gf_error *error);
bool gf_parse_pad(const char *text, gf_geometry *geometry, gf_error *error);

bool gf_resize_to(const gf_geometry *geometry, gf_program *program, gf_error *error);
bool gf_pad_to(const gf_geometry *geometry, const int gravity[2], gf_program *program, gf_error *error);
bool gf_crop_to(const gf_geometry *geometry, const int gravity[2], gf_program *program, gf_error *error);
