// Float, signed and 32-bit samples. They have no black or white of their own, and are scaled to 16 bits.
#pragma once
#include "io/tiff/file.h"

typedef struct {
    uint16_t format, bits; // SAMPLEFORMAT's; 0 for ordinary samples
    bool is_given;         // the range; otherwise samples must fit it unasked
    bool as_pillow;
    double black, white;
    double least, greatest; // so far
} gf_tiff_numbers;

bool gf_tiff_describe_numbers(gf_reader *reader, uint16_t format, uint16_t bits, int samples,
                              uint16_t photometric, gf_tiff_numbers *numbers, gf_error *error);
uint32_t gf_tiff_scale_number(gf_tiff_numbers *numbers, const uint8_t *row, size_t index, bool is_alpha);
// After the last one, since a refusal names the range that was found.
bool gf_tiff_check_range(const gf_tiff_numbers *numbers, gf_error *error);
