// What travels with the pixels from one file to the next.
#pragma once
#include "core/image.h"
#include "io/bytes.h"

#define GF_METRES_PER_INCH 0.0254

// PNG's way of describing colour. Zeros mean that it is not given.
typedef struct {
    bool srgb;
    uint8_t intent;
    double gamma;             // as stored: 0.45455 for 2.2
    double chromaticities[8]; // x and y of white, red, green and blue
} gf_colour_tags;

typedef struct {
    double x, y;   // 0 when not given
    bool per_inch; // else they only give the pixels' aspect
} gf_density;

typedef struct {
    gf_bytes icc, exif, xmp; // EXIF starts at its TIFF header
    gf_colour_tags colour;
    gf_density density;
    int orientation; // EXIF's 1 to 8

    // Comments, captions and the like, which only the format that they came from can hold. Each is a
    // big-endian tag and size of four bytes, then its data.
    gf_bytes native;
    gpufilter_format native_format;
} gf_metadata;

typedef struct {
    uint32_t tag;
    const uint8_t *data;
    size_t size;
} gf_native_block;

void gf_metadata_free(gf_metadata *metadata);

bool gf_metadata_add_native(gf_metadata *metadata, uint32_t tag, const void *data, size_t size,
                            gf_error *error);
// Steps through the blocks that `format` can hold. Start with a zeroed block.
bool gf_metadata_next_native(const gf_metadata *metadata, gpufilter_format format, gf_native_block *block);

// Takes EXIF data, with or without JPEG's "Exif" prefix, unless there is some already or it is not EXIF.
bool gf_metadata_set_exif(gf_metadata *metadata, const uint8_t *data, size_t size, gf_error *error);

// After reading: takes from EXIF what the container did not say.
void gf_metadata_complete(gf_metadata *metadata);

// Before writing: corrects or drops whatever is not true of the output.
bool gf_metadata_update(gf_metadata *metadata, gf_shape output, bool oriented, bool transposed,
                        gf_error *error);

// Whether the profile's header is sound and names this colour space ("RGB ", "GRAY" or "CMYK").
bool gf_icc_is_for(gf_bytes icc, const char *space);
