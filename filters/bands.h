// Tables and launches for the kernels that filter with band matrices.
#pragma once
#include "filters/primitive.h"
#include "kernels/common/band_sizes.h"

// Writes a band for each of the weights' low `bytes`, and returns the end.
int32_t *gf_pack_band_across(int32_t *out, const int32_t *weights, gf_shape shape, int radius, int bytes);

// A separable filter's table starts with its plain weights. For opaque 8-bit images, the bands for going down
// follow, low byte first, and then those for going across. `weight_bytes` is 0 for a table with no bands.
size_t gf_narrow_table_bytes(gf_shape shape, int radius, int weight_bytes);
void gf_pack_narrow_bands(int32_t *table, gf_shape shape, int radius, int weight_bytes);
// For a radius of up to GF_SHORT_RADIUS.
gf_launch gf_cover_with_narrow_bands(const gf_work *work, gf_kernel small, gf_kernel any);

// For the others, weights have 30 bits, and the pass down keeps 15 of fraction, or none at 16 bits with
// alpha. Four bands follow them, and then how to divide by `unit`, which is what a weighted sample of 1 comes
// to after both passes.
bool gf_suits_planes(gf_shape shape, int radius);
size_t gf_plane_table_bytes(int radius);
void gf_pack_plane_bands(int32_t *table, gf_shape shape, int radius, uint32_t unit);
gf_launch gf_cover_with_planes(const gf_work *work);
