#include "io/tiff/tags.h"

#include "io/metadata/exif_from_tiff.h"
#include "io/metadata/photoshop.h"
#include <stdlib.h>
#include <string.h>
#include <tiff.h>

static void lose_tag(gf_losses *losses, int tag) {
    static const struct {
        uint16_t tag;
        gf_part part;
    } known[] = {
        {291, GF_PART_COLOUR},           // gray response curve
        {301, GF_PART_COLOUR},           // transfer function
        {343, GF_PART_PATHS},            // clipping path
        {33550, GF_PART_GEOREFERENCING}, // GeoTIFF's pixel scale
        {33920, GF_PART_GEOREFERENCING}, // Intergraph's matrix
        {33922, GF_PART_GEOREFERENCING}, // tie points
        {34264, GF_PART_GEOREFERENCING}, // transformation
        {34735, GF_PART_GEOREFERENCING}, // keys
        {34736, GF_PART_GEOREFERENCING}, // their numbers
        {34737, GF_PART_GEOREFERENCING}, // their text
        {37724, GF_PART_LAYERS},         // Photoshop's
        {42112, GF_PART_GEOREFERENCING}, // GDAL's metadata
        {42113, GF_PART_GEOREFERENCING}, // GDAL's value for no data
        {50784, GF_PART_LAYERS},         // SketchBook's
        {50844, GF_PART_GEOREFERENCING}, // a satellite's camera model
    };
    gf_part part = GF_PART_OTHER;
    for (size_t i = 0; i < GF_COUNT(known); i++)
        part = known[i].tag == tag ? known[i].part : part;
    gf_lose_named(losses, part, "tag %d", tag);
}

// Lines of key=value. A large stack has one directory, and its other images simply follow the first.
static void account_for_imagej(const char *text, int pages, gf_losses *losses) {
    static const char *const layout[] = {
        "ImageJ=", "images=", "channels=", "slices=", "frames=", "hyperstack=", "mode=", "loop="};
    for (const char *line = text; *line; line += strcspn(line, "\n"), line += strspn(line, "\n")) {
        bool known = false;
        for (size_t i = 0; i < GF_COUNT(layout); i++)
            known |= gf_has_prefix(line, layout[i]);
        if (!known)
            gf_lose_named(losses, GF_PART_OTHER, "ImageJ's calibration");
        if (gf_has_prefix(line, "images=") && strtol(line + strlen("images="), NULL, 10) > pages)
            gf_lose_named(losses, GF_PART_PAGES, "an ImageJ stack");
        if (pages > 1 && (gf_has_prefix(line, "channels=") || gf_has_prefix(line, "frames=")))
            gf_lose_named(losses, GF_PART_OTHER, "ImageJ's order of pages");
    }
}

// tifffile's note of an array's shape, to which a user may have added.
static void account_for_shape(const char *text, int pages, gf_losses *losses) {
    if (strstr(text, "\"truncated\": true"))
        gf_lose_named(losses, GF_PART_PAGES, "a stack");
    else if (strchr(text, ':') != strrchr(text, ':') ||
             (pages > 1 && strtol(text + strcspn(text, "123456789"), NULL, 10) != pages))
        gf_lose_named(losses, GF_PART_TEXT, "a description that gives the shape");
}

// Some programs keep the picture's layout in the description, where it would go stale.
static bool account_for_layout(const char *text, int pages, gf_losses *losses) {
    if (strstr(text, "<OME") || strstr(text, ":OME "))
        gf_lose_named(losses, GF_PART_OTHER, "OME-XML");
    else if (gf_has_prefix(text, "ImageJ="))
        account_for_imagej(text, pages, losses);
    else if (gf_has_prefix(text, "shape=(") || (text[0] == '{' && strstr(text, "\"shape\":")))
        account_for_shape(text, pages, losses);
    else
        return false;
    return true;
}

// The tag is often padded to whole words, and Photoshop's second copy of the records is not.
static size_t iptc_without_padding(gf_bytes iptc) {
    size_t end = 0;
    while (end + 5 <= iptc.size && iptc.data[end] == 0x1C)
        end += 5 + gf_get(iptc.data + end + 3, 2, true);
    for (size_t at = end; at < iptc.size; at++)
        if (iptc.data[at])
            return iptc.size;
    return GF_MIN(end, iptc.size);
}

static bool take_iptc(gf_reader *reader, gf_bytes iptc, gf_error *error) {
    gf_metadata *metadata = &reader->metadata;
    // The records are bytes, but are often typed as words, which some writers then swap.
    bool swapped =
        iptc.size >= 4 && ((iptc.data[0] != 0x1C && iptc.data[3] == 0x1C) || !memcmp(iptc.data, "MIB8", 4));
    for (size_t at = 0; swapped && at + 4 <= iptc.size; at += 4)
        gf_put(iptc.data + at, 4, true, gf_get(iptc.data + at, 4, false));
    if (gf_starts_with(iptc.data, iptc.size, "8BIM", 4))
        return gf_photoshop_read(metadata, iptc.data, iptc.size, &reader->losses, error);
    // The padding stays, since Photoshop's digest of the records may cover it.
    size_t size = iptc_without_padding(iptc);
    if (size && size == iptc_without_padding(metadata->iptc) && !memcmp(metadata->iptc.data, iptc.data, size))
        gf_bytes_free(&metadata->iptc);
    return gf_metadata_take(metadata, GF_PART_IPTC, iptc.data, iptc.size, &reader->losses, error);
}

static void carry(gf_ifd_list *descriptive, gf_ifd_entry entry, gf_losses *losses) {
    if (!gf_ifd_list_add(descriptive, entry))
        gf_lose_named(losses, GF_PART_OTHER, "a second tag %u", entry.tag);
}

static bool take_value(gf_reader *reader, gf_ifd_entry entry, gf_bytes value, gf_ifd_list *descriptive,
                       gf_error *error) {
    gf_losses *losses = &reader->losses;
    switch (entry.tag) {
    case TIFFTAG_ICCPROFILE:
        return gf_metadata_take(&reader->metadata, GF_PART_COLOUR, value.data, value.size, losses, error);
    case TIFFTAG_XMLPACKET:
        return gf_metadata_take(&reader->metadata, GF_PART_XMP, value.data, value.size, losses, error);
    case TIFFTAG_PHOTOSHOP:
        return gf_photoshop_read(&reader->metadata, value.data, value.size, losses, error);
    case TIFFTAG_RICHTIFFIPTC:
        return take_iptc(reader, value, error);
    default:
        if (!account_for_layout((const char *)value.data, reader->further_pages + 1, losses))
            carry(descriptive, entry, losses);
        return true;
    }
}

static bool needs_value(int tag) {
    return tag == TIFFTAG_ICCPROFILE || tag == TIFFTAG_XMLPACKET || tag == TIFFTAG_PHOTOSHOP ||
           tag == TIFFTAG_RICHTIFFIPTC || tag == TIFFTAG_IMAGEDESCRIPTION;
}

static bool describes_colour(int tag) {
    return tag == TIFFTAG_ICCPROFILE || tag == TIFFTAG_WHITEPOINT || tag == TIFFTAG_PRIMARYCHROMATICITIES;
}

bool gf_tiff_read_tags(gf_reader *reader, const gf_ifd_source *source, bool recoloured, gf_error *error) {
    gf_ifd first = gf_ifd_at(source, source->first);
    gf_ifd_list descriptive = {0};
    uint64_t allowance = source->size; // which only values that overlap can pass
    // From the last, so that Photoshop's copy of the IPTC records is there to compare with.
    for (size_t i = first.count; i-- > 0;) {
        gf_ifd_entry entry = gf_ifd_entry_at(source, first, i);
        if (!entry.count || gf_tag_is_structural(entry.tag) || (recoloured && describes_colour(entry.tag)))
            continue;
        if (needs_value(entry.tag) && entry.bytes && entry.bytes <= allowance) {
            gf_bytes value = {0};
            allowance -= entry.bytes;
            bool ok = gf_ifd_append_value(source, entry, &value, error) &&
                      take_value(reader, entry, value, &descriptive, error);
            gf_bytes_free(&value);
            if (!ok)
                return false;
        } else if (gf_tag_is_descriptive(entry.tag) && !needs_value(entry.tag)) {
            carry(&descriptive, entry, &reader->losses);
        } else {
            lose_tag(&reader->losses, entry.tag);
        }
    }
    return gf_exif_from_entries(source, &descriptive, GF_PORTABLE_EXIF_BYTES, &reader->metadata.exif,
                                &reader->losses, error);
}
