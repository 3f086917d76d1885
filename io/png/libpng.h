// libpng over our files and errors, and writing with its best compression.
#pragma once
#include "io/codec.h"
#include <png.h>

// Set `error`, and setjmp on the codec's buffer, before each use.
typedef struct {
    png_structp codec;
    png_infop info;
    gf_file *file;
    gf_error *error;
} gf_libpng;

// Destroy the codec and the info even if it fails.
bool gf_libpng_init(gf_libpng *state, bool writing, gf_file *file, gf_error *error);

// The writer's two functions. `*state` starts as NULL.
bool gf_libpng_write(void **state, const gf_writer *writer, gf_strip rows, gf_error *error);
void gf_libpng_close(void *state);
// The whole of an 8-bit RGBA picture.
bool gf_png_write_with_palette(const gf_writer *writer, gf_strip frame, gf_error *error);
