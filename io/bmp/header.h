// Everything in a BMP but its pixels: the headers of Windows and OS/2, the palette and the colour
// description.
#pragma once
#include "io/codec.h"

typedef struct {
    int shift, bits;
} gf_bit_field;

typedef struct {
    int bits; // of a pixel; up to 8 are an index
    bool top_down, run_length;
    bool alpha_is_guessed;   // the spare byte of 32, which is alpha only if some pixel uses it
    gf_bit_field fields[4];  // red, green, blue and alpha
    uint8_t palette[256][3]; // the first of each is the index itself, if indices are asked for
    gf_palette offered;
    uint64_t pixels_at, row_bytes, pitch;
    uint64_t profile_at, profile_end; // zeros if there is none
} gf_bmp_header;

// Also sets the reader's shape and metadata.
bool gf_bmp_read_header(gf_reader *reader, gf_bmp_header *header, gf_error *error);
// Enters as lost whatever lies past the pixels, other than the profile.
void gf_bmp_account_for_end(gf_reader *reader, const gf_bmp_header *header, uint64_t pixels_end);

#define gf_fail_bmp(error, why) gf_fail(error, GPUFILTER_BAD_FILE, "the BMP is damaged (%s)", why)
