// A TIFF file is one large EXIF block. This copies its descriptive tags into a small one.
#include "io/exif.h"

#include <string.h>

enum { MAX_ENTRIES = 256, MAX_EXIF_BYTES = 60000 }; // leaves it small enough for a JPEG segment

typedef struct {
    FILE *file;
    bool big_endian;
    gf_bytes *exif;
} copier;

static bool is_directory(uint32_t tag) {
    return tag == GF_TAG_EXIF_DIRECTORY || tag == GF_TAG_GPS_DIRECTORY || tag == GF_TAG_INTEROP_DIRECTORY;
}

// Directories nest two deep at most. A maker's note does not survive being moved.
static bool is_wanted(uint32_t tag, int depth) {
    static const uint32_t descriptive[] = {GF_EXIF_TEXT_TAGS,   GF_TAG_ORIENTATION,     GF_TAG_X_RESOLUTION,
                                           GF_TAG_Y_RESOLUTION, GF_TAG_RESOLUTION_UNIT, GF_TAG_EXIF_DIRECTORY,
                                           GF_TAG_GPS_DIRECTORY};
    if (depth > 0)
        return tag != GF_TAG_MAKER_NOTE &&
               (!is_directory(tag) || (depth == 1 && tag == GF_TAG_INTEROP_DIRECTORY));
    for (size_t i = 0; i < GF_COUNT(descriptive); i++)
        if (tag == descriptive[i])
            return true;
    return false;
}

// Appends a directory and its values. What cannot be read is left empty.
// NOLINTNEXTLINE(misc-no-recursion): is_wanted bounds the depth
static bool copy_directory(const copier *from, uint32_t offset, int depth, gf_error *error) {
    uint8_t entries[MAX_ENTRIES][GF_EXIF_ENTRY_BYTES], field[2];
    bool big = from->big_endian;
    size_t stored = gf_read_at(from->file, offset, field, 2) ? gf_get(field, 2, big) : 0, count = 0;
    stored = GF_MIN(stored, MAX_ENTRIES);
    if (!gf_read_at(from->file, (uint64_t)offset + 2, entries, stored * GF_EXIF_ENTRY_BYTES))
        stored = 0;
    size_t size = from->exif->size;
    for (size_t i = 0; i < stored; i++) {
        uint64_t bytes = gf_exif_value_bytes(entries[i], big) + GF_EXIF_ENTRY_BYTES;
        if (is_wanted(gf_get(entries[i], 2, big), depth) && size + bytes <= MAX_EXIF_BYTES) {
            memmove(entries[count++], entries[i], GF_EXIF_ENTRY_BYTES);
            size += bytes;
        }
    }
    gf_put(field, 2, big, (uint32_t)count);
    size_t first = from->exif->size + 2;
    if (!gf_bytes_append(from->exif, field, 2, error) ||
        !gf_bytes_append(from->exif, entries, count * GF_EXIF_ENTRY_BYTES, error) ||
        !gf_bytes_append(from->exif, NULL, 4, error))
        return false;
    for (size_t i = 0; i < count; i++) {
        size_t bytes = gf_exif_value_bytes(entries[i], big), target = from->exif->size;
        uint32_t source = gf_get(entries[i] + 8, 4, big);
        if (is_directory(gf_get(entries[i], 2, big))) {
            if (!copy_directory(from, source, depth + 1, error))
                return false;
        } else if (bytes > 4) {
            if (!gf_bytes_append(from->exif, NULL, GF_ROUND_UP(bytes, 2), error))
                return false;
            (void)gf_read_at(from->file, source, from->exif->data + target, bytes);
        } else {
            continue;
        }
        gf_put(from->exif->data + first + i * GF_EXIF_ENTRY_BYTES + 8, 4, big, (uint32_t)target);
    }
    return true;
}

bool gf_exif_from_tiff(gf_bytes *exif, FILE *file, gf_error *error) {
    uint8_t header[8];
    if (!gf_read_at(file, 0, header, sizeof header) || !gf_exif_is_valid(header, sizeof header))
        return true;
    copier from = {file, header[0] == 'M', exif};
    uint32_t first = gf_get(header + 4, 4, from.big_endian);
    gf_put(header + 4, 4, from.big_endian, sizeof header);
    if (!gf_bytes_append(exif, header, sizeof header, error) || !copy_directory(&from, first, 0, error))
        return false;
    if (!gf_get(exif->data + sizeof header, 2, from.big_endian))
        gf_bytes_free(exif);
    return true;
}
