// Reads and edits EXIF where it lies. Rewriting it would break the offsets inside makers' notes.
#pragma once
#include "io/metadata/metadata.h"

enum {
    GF_TAG_ORIENTATION = 0x112,
    GF_TAG_X_RESOLUTION = 0x11A,
    GF_TAG_Y_RESOLUTION = 0x11B,
    GF_TAG_RESOLUTION_UNIT = 0x128,
    GF_TAG_EXIF_DIRECTORY = 0x8769,
    GF_TAG_GPS_DIRECTORY = 0x8825,
    GF_TAG_INTEROP_DIRECTORY = 0xA005,
    GF_TAG_MAKER_NOTE = 0x927C,
    GF_EXIF_ENTRY_BYTES = 12,
};

bool gf_exif_is_valid(const uint8_t *data, size_t size);

// The bytes of an entry's value, from its type and count.
uint64_t gf_exif_value_bytes(const uint8_t *entry, bool big_endian);

// These accept empty or damaged data, and then give 1, no density, false and 0.
int gf_exif_orientation(gf_bytes exif);
gf_density gf_exif_density(gf_bytes exif);
bool gf_exif_says_adobe_rgb(gf_bytes exif);
uint32_t gf_exif_directory(gf_bytes exif, int tag);

bool gf_exif_has_orientation(gf_bytes exif);
bool gf_exif_has_maker_note(gf_bytes exif);
// Whether it has anything but a size, a resolution and an upright orientation.
bool gf_exif_says_more_than_layout(gf_bytes exif);

// What a JPEG's multi-picture index, which has EXIF's structure, lists after the first picture.
typedef struct {
    int previews, frames;
    int others; // gain maps and depth maps
} gf_picture_index;
gf_picture_index gf_read_picture_index(gf_bytes index);

typedef struct {
    enum { GF_LISTED_OTHER, GF_LISTED_PREVIEW, GF_LISTED_FRAME } kind;
    uint64_t at, size; // from the start of the index
} gf_listed_picture;
// False past the last.
bool gf_listed_picture_at(gf_bytes index, int number, gf_listed_picture *picture);

// Sets the size, resets the orientation if it was applied, and erases stale positions and every preview.
bool gf_exif_update(gf_bytes *exif, const gf_change *change, bool oriented, gf_error *error);

// Erases its bytes too. Sets `*edited` if there was one.
bool gf_exif_remove_position(gf_bytes *exif, bool *edited, gf_error *error);
// Unlists the other tags of the Exif directory. Their bytes stay.
void gf_exif_keep_tags(gf_bytes exif, bool (*keeps)(const void *user, int tag), const void *user);

// It may be empty at first.
bool gf_exif_set_density(gf_bytes *exif, gf_density density, gf_error *error);
