// Reads a regular PNG's rows at over twice libpng's speed. It gives no errors: at anything irregular it
// stops, and libpng is the judge.
#pragma once
#include "io/png/layout.h"

typedef struct gf_fast_png gf_fast_png;

// What reading takes; 0 if this route is not for the file.
size_t gf_fast_png_bytes(const gf_png_layout *layout);
// NULL if there is no memory. Free it with `free`. Reading moves the file's position.
gf_fast_png *gf_fast_png_new(gf_file *file, const gf_png_layout *layout);
// Gives the next row. The last one only once the checksums have held. With no `row`, for every row, it only
// checks the stream.
bool gf_fast_png_read(gf_fast_png *png, uint8_t *row);
