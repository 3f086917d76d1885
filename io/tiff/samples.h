// Turns a TIFF's decoded samples into ours: any number of bits, palettes, planes, Lab and premultiplied
// alpha.
#pragma once
#include "io/tiff/numbers.h"

typedef struct {
    uint16_t bits, samples, photometric;
    int used; // the leading samples, which are the colour and its alpha
    bool planes, has_alpha, premultiplied, as_pillow, gives_indices;
    bool via_rgba; // the rarer colour models, which libtiff converts; the fields above then describe its
                   // result
    uint16_t *palette[3];
    uint32_t palette_scale; // that brings its values to 16 bits
    gf_palette offered;
    gf_tiff_numbers numbers;
} gf_tiff_samples;

// Sets the reader's shape, and enters what that cannot hold as lost.
bool gf_tiff_describe_samples(gf_reader *reader, TIFF *handle, gf_tiff_samples *samples, gf_error *error);
bool gf_tiff_is_lab(const gf_tiff_samples *samples);

// Moves a row of `shape.width` pixels, or one plane of it, into its channels.
void gf_tiff_unpack(gf_tiff_samples *samples, gf_shape shape, int plane, const uint8_t *in, uint8_t *out);
// Once the row has all its planes.
void gf_tiff_finish_row(const gf_tiff_samples *samples, gf_shape shape, uint8_t *row);
