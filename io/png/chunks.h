// PNG's ancillary chunks. They are read here rather than by libpng because they may follow the pixels, and
// the orientation and profile must be known before the first row.
#pragma once
#include "io/codec.h"

enum { GF_PNG_FIXED_POINT = 100000 };

uint32_t gf_png_checksum(const char *type, const void *data, size_t size);

// A damaged chunk costs no pixels, and is only entered as lost.
bool gf_png_read_chunks(gf_reader *reader, gf_error *error);

bool gf_png_write_chunk(gf_file *file, const char *type, const void *data, size_t size, gf_error *error);
// Everything that goes between IHDR and the first IDAT, with any palette.
bool gf_png_write_metadata(const gf_writer *writer, gf_error *error);
