// Chooses a palette for a picture, and each pixel's place in it.
#pragma once
#include "core/frame.h"
#include "io/palette.h"

// The picture is 8-bit RGBA, and each pixel is either opaque or all zeros. A transparent colour comes last in
// the palette; `with_clear` asks for one even if no pixel needs it, provided that it costs no other colour.
typedef struct {
    gf_frame picture;
    bool with_clear, dither;
} gf_quantising;

enum { GF_QUANTISER_BYTES = 4 << 20 };

// Whether a palette can hold every colour.
bool gf_fits_palette(const gf_frame *picture);
// `indices` has a byte for each pixel, with no padding.
bool gf_quantise(const gf_quantising *how, gf_palette *palette, uint8_t *indices, gf_error *error);
