// Colour management, on Little CMS where the build has it.
#pragma once
#include "io/metadata/metadata.h"
#include "kernels/common/shaper.h"

// At most one of these converts. Tables are for a program's first stage, on any backend; what they cannot say
// is left to gf_transform_row.
typedef struct {
    const gf_shaper *shaper;
    const uint8_t *gray_levels; // a sample for each
    void *by_rows;
    struct gf_transform_state *state; // NULL if there is nothing to convert
} gf_transform;

// Prepares to convert stored samples to sRGB: gray stays gray, and CMYK loses a channel. Gives
// GPUFILTER_BAD_FILE when the profile is unusable.
bool gf_transform_init(gf_transform *transform, const gf_metadata *metadata, gf_shape stored, bool cmyk,
                       gf_error *error);
// For 8-bit Lab, with the results that Pillow gets from Little CMS.
bool gf_transform_from_lab(gf_transform *transform, gf_error *error);
void gf_transform_row(const gf_transform *transform, const uint8_t *in, uint8_t *out, int width);
void gf_transform_free(gf_transform *transform);

// Replaces an RGB profile by a gray one with the same tones, or the other way round, or by none if they are
// sRGB's. After a failure there is none.
bool gf_recast_profile(gf_bytes *icc, bool gray, gf_error *error);

// For formats that have no cICP, gAMA or cHRM: says the same with a profile, unless there is one or they mean
// sRGB.
bool gf_profile_from_tags(gf_metadata *metadata, gf_shape shape, gf_error *error);

bool gf_same_colour_description(const gf_metadata *a, const gf_metadata *b);
// Whether dropping the colour description would leave the picture looking the same.
bool gf_looks_like_srgb(const gf_metadata *metadata, gf_shape shape);
