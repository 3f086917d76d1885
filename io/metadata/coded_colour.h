// Colour by ITU-T H.273's code points, as in PNG's cICP: primaries, transfer, matrix and full range.
#pragma once
#include <stdbool.h>
#include <stdint.h>

// From a container's numbers, for RGB of full range. It leaves zeros for sRGB.
void gf_take_code(uint8_t code[4], unsigned primaries, unsigned transfer);
bool gf_is_known_code(const uint8_t code[4]);

// The rest take a known one.
bool gf_code_means_srgb(const uint8_t code[4], bool gray);
bool gf_code_is_hdr(const uint8_t code[4]);
// x and y of white, red, green and blue.
const double *gf_coded_chromaticities(const uint8_t code[4]);
// A sample from 0 to 1 as linear light. HDR's reference white (ITU-R BT.2408) is 1, and what is brighter is
// clipped.
double gf_coded_light(const uint8_t code[4], double sample);
