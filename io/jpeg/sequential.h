// Decodes a baseline JPEG's coefficients a row of MCUs at a time, from a window that slides over its one
// scan.
#pragma once
#include "io/jpeg/coefficients.h"

typedef struct gf_sequential gf_sequential;

// For a codec that has started, so that libjpeg has checked its tables. NULL if it does not take the file.
gf_sequential *gf_sequential_new(const struct jpeg_decompress_struct *codec, const gf_file *file,
                                 uint64_t scan_offset);
// Rows come in order, and start as zeros. False at anything irregular.
bool gf_sequential_row(gf_sequential *scan, unsigned row, const gf_block_rows *components);
// Its place in the file, after the last row.
uint64_t gf_sequential_end_marker(const gf_sequential *scan);
void gf_sequential_free(gf_sequential *scan);
