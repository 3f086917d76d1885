// Accounts for the parts of a HEIC or AVIF file (ISO/IEC 23008-12), many of which the libraries pass over in
// silence.
#pragma once
#include "io/codec.h"

typedef struct {
    int pictures; // that are no tile, thumbnail or companion of another
    bool has_sequence;
    int plays;         // of that; 0 for ever
    uint32_t tone_map; // the item of ISO 21496-1, or 0
    struct {
        uint64_t at, size;
    } references;        // between items, in the file
    uint32_t largest[2]; // the width and height of the item with the most pixels, which may be a tile
    // Of one item.
    int orientation; // EXIF's
    bool is_cropped;
    uint8_t code[4]; // zeros if it has none
} gf_heif_facts;

// Enters what is never carried as lost. An `item` of 0 is the primary one.
bool gf_heif_survey(gf_reader *reader, uint32_t item, gf_heif_facts *facts, gf_error *error);

// EXIF's orientation for quarter turns anticlockwise and then a mirror: 0 exchanges top and bottom, 1 left
// and right, and -1 is none.
int gf_heif_orientation(int turns, int mirror);
// EXIF as both have it, after the offset of its header.
bool gf_take_boxed_exif(gf_reader *reader, const uint8_t *data, size_t size, gf_error *error);
