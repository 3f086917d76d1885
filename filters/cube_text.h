// Colour tables in the .cube format, as Adobe and DaVinci Resolve define it.
#pragma once
#include "core/error.h"

enum { GF_MAX_CUBE_SIDE = 256, GF_MAX_CURVE_SIZE = 65536 };

typedef struct {
    int size;               // along an axis; 0 if there is no such table
    double low[3], high[3]; // the inputs at its ends
} gf_cube_part;

// The curves come first, if there are both. In the cube, red changes fastest.
typedef struct {
    gf_cube_part curves, cube;
    float (*rows)[3]; // of the curves, and then of the cube; the caller's to free, even after a failure
} gf_cube_file;

bool gf_cube_from_bytes(const uint8_t *bytes, size_t size, gf_cube_file *file, gf_error *error);
