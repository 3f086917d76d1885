// What travels with the pixels from one file to the next.
#pragma once
#include "core/change.h"
#include "io/bytes.h"
#include "io/metadata/losses.h"

#define GF_METRES_PER_INCH 0.0254

// PNG's way of describing colour. Zeros mean that it is not given.
typedef struct {
    bool srgb;
    uint8_t intent;
    double gamma;             // as stored: 0.45455 for 2.2
    double chromaticities[8]; // x and y of white, red, green and blue
    uint8_t coded[4]; // cICP: ITU-T H.273's primaries, transfer, matrix and range. It outranks the rest.
} gf_colour_tags;

typedef struct {
    double x, y;   // 0 when not given
    bool per_inch; // else they only give the pixels' aspect
} gf_density;

typedef struct {
    gf_bytes icc, exif, xmp; // EXIF starts at its TIFF header
    gf_bytes xmp_extension;  // the part of a JPEG's XMP that one segment has no room for
    char xmp_digest[33];     // which names it
    gf_bytes iptc;           // IIM records
    gf_bytes photoshop;      // image resources, other than IPTC
    gf_bytes gain_map;       // a JPEG, which only an output has
    gf_colour_tags colour;
    gf_density density;
    int orientation; // EXIF's 1 to 8

    // Comments and the like, which only the format that they came from can hold. Each is a big-endian tag and
    // size of four bytes, a byte of flags, then its data.
    gf_bytes native;
    gpufilter_format native_format;
} gf_metadata;

enum {
    GF_IS_TEXT = 1,
    GF_IS_HINT = 2,         // nothing is lost without it
    GF_NEEDS_SAMPLES = 4,   // outdated unless the pixels have only been moved
    GF_NEEDS_SCALE = 8,     // outdated once the picture has another size
    GF_NEEDS_GAIN_MAP = 16, // outdated unless that is carried
};

typedef struct {
    uint32_t tag;
    const uint8_t *data;
    size_t size;
    unsigned flags;
} gf_native_block;

void gf_metadata_free(gf_metadata *metadata);
// Free the copy whether or not this succeeds.
bool gf_metadata_copy(gf_metadata *to, const gf_metadata *from, gf_error *error);

// One that holds a picture is entered as lost instead.
bool gf_metadata_add_native(gf_metadata *metadata, gf_native_block block, gf_losses *losses, gf_error *error);
// Steps through the blocks that `format` can hold. Start with a zeroed block.
bool gf_metadata_next_native(const gf_metadata *metadata, gpufilter_format format, gf_native_block *block);
void gf_metadata_keep_natives(gf_metadata *metadata, bool (*keeps)(const void *user, gf_native_block block),
                              const void *user);

// Takes the file's GF_PART_COLOUR (a profile), EXIF, XMP or IPTC. A second one that differs from the first is
// lost, and so is EXIF that is not valid. EXIF may have JPEG's prefix.
bool gf_metadata_take(gf_metadata *metadata, gf_part part, const uint8_t *data, size_t size,
                      gf_losses *losses, gf_error *error);

// After reading: takes from EXIF what the container did not say.
void gf_metadata_complete(gf_metadata *metadata);

// Before writing to `format`: corrects or drops whatever the change makes untrue, and every hidden copy of
// the picture. `oriented` says that the change includes turning it upright.
bool gf_metadata_update(gf_metadata *metadata, const gf_change *change, bool oriented,
                        gpufilter_format format, gf_losses *losses, gf_error *error);

// Whether the profile's header is sound and names this colour space ("RGB ", "GRAY" or "CMYK").
bool gf_icc_is_for(gf_bytes icc, const char *space);
