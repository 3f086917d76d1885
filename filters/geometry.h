// The arguments of --resize and --crop, and what they mean for an image.
#pragma once
#include "filters/lower.h"

typedef struct {
    int width, height; // 0 when left out
    double percent;    // in place of both
    char rule;         // !, ^, > or 0
    gf_resize_method method;
    bool placed; // a crop with offsets
    int x, y;
} gf_geometry;

bool gf_parse_method(const char *text, gf_resize_method *method, gf_error *error);
bool gf_parse_resize(const char *text, gf_geometry *geometry, gf_error *error);
bool gf_parse_crop(const char *text, gf_geometry *geometry, gf_error *error);

bool gf_resize_to(const gf_geometry *geometry, gf_program *program, gf_error *error);
bool gf_crop_to(const gf_geometry *geometry, gf_program *program, gf_error *error);
