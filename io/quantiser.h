// Chooses a palette for a picture, and each pixel's place in it.
#pragma once
#include "core/frame.h"
#include "io/palette.h"

// The picture is 8-bit RGBA. A transparent colour comes last in
// the palette; `with_clear` asks for one even if no pixel needs it, provided that it costs no other colour.
typedef struct {
    gf_frame picture;
    bool with_clear;
    // The second spares edges and texture, which hide the steps anyway, and so makes far smaller files.
    enum { GF_NO_DITHER, GF_DITHER_ALL, GF_DITHER_SMOOTH } dither;
    int most; // colours; 0 for 256
} gf_quantising;

enum { GF_QUANTISER_BYTES = 4 << 20 };

// Whether a palette can hold every colour.
bool gf_fits_palette(const gf_frame *picture);
// `indices` has a byte for each pixel, with no padding.
// This is false if there are too many colours. It keeps those under transparent pixels if it has room.
bool gf_index_exactly(const gf_quantising *how, gf_palette *palette, uint8_t *indices);
bool gf_quantise(const gf_quantising *how, gf_palette *palette, uint8_t *indices, gf_error *error);
