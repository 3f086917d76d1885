// The operations that filters are made of. Each appends primitives to a program, or nothing when it would
// change nothing.
#pragma once
#include "filters/program.h"

enum { GF_MAX_RADIUS = 1000, GF_MAX_KERNEL_SIDE = 63 };

typedef struct {
    int width, height;
    double divisor, offset;
    double weights[GF_MAX_KERNEL_SIDE * GF_MAX_KERNEL_SIDE]; // by rows
} gf_matrix;

// Alpha that has no place in `channels` is flattened on the background.
bool gf_lower_type(gf_program *program, int channels, int depth, gf_error *error);
bool gf_lower_gray(gf_program *program, gf_error *error);
bool gf_lower_flatten(gf_program *program, gf_error *error);
// Always adds a stage.
bool gf_lower_copy(gf_program *program, gf_error *error);

bool gf_lower_gaussian(gf_program *program, double sigma, gf_error *error);
bool gf_lower_box(gf_program *program, int radius, gf_error *error);

// Fails when the weights cannot be held precisely enough at either depth.
bool gf_check_matrix(const gf_matrix *matrix, gf_error *error);
bool gf_lower_convolve(gf_program *program, const gf_matrix *matrix, gf_error *error);

// Turns upright an image that has this EXIF orientation, 1 to 8.
bool gf_lower_orientation(gf_program *program, int orientation, gf_error *error);
