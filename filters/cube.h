// The colour table of --lut, laid out once for all images.
#pragma once
#include "filters/program.h"

typedef struct gf_cube gf_cube;

// One block, for free().
bool gf_cube_load(const char *path, gf_cube **cube, gf_error *error);
bool gf_lower_cube(gf_program *program, const gf_cube *cube, gf_error *error);
