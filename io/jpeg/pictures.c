// A JPEG's multi-picture index (CIPA DC-007), which lists an MPO's frames and a photo's HDR gain map.
#include "io/jpeg/gain_map.h"
#include "io/jpeg/jpeg.h"
#include "io/jpeg/layout.h"
#include "io/jpeg/marker_codes.h"

static const char index_prefix[] = "MPF";

// The segments before a picture's tables, in turn. Start with `*at` just after its first marker.
static bool next_segment(gf_file *file, uint64_t *at, int *marker, uint64_t *start, size_t *size) {
    uint8_t header[4];
    if (!gf_read_at(file, *at, header, sizeof header) || header[0] != 0xFF || header[1] == SOS ||
        gf_get(header + 2, 2, true) < 2)
        return false;
    *marker = header[1];
    *start = *at + sizeof header;
    *size = gf_get(header + 2, 2, true) - 2;
    *at = *start + *size;
    return *at <= file->size;
}

// The index counts from its own header.
static bool locate(gf_file *file, gf_listed_picture *picture) {
    uint8_t head[sizeof index_prefix];
    uint64_t at = 2, start;
    size_t size;
    for (int marker; next_segment(file, &at, &marker, &start, &size);)
        if (marker == APP0 + 2 && gf_read_at(file, start, head, sizeof head) &&
            !memcmp(head, index_prefix, sizeof head)) {
            picture->at += start + sizeof head;
            return picture->at + picture->size <= file->size && gf_read_at(file, picture->at, head, 2) &&
                   head[1] == SOI;
        }
    return false;
}

bool gf_jpeg_find_frame(gf_file *file, const gf_jpeg_rest *rest, int page, gf_file *frame, gf_error *error) {
    gf_listed_picture picture = {0};
    for (int i = 1; page && gf_listed_picture_at(rest->listing, i, &picture); i++)
        page -= picture.kind == GF_LISTED_FRAME;
    if (page)
        return gf_fail_no_page(rest->index.frames + 1, error);
    if (!locate(file, &picture))
        return gf_fail(error, GPUFILTER_BAD_FILE, "the JPEG is damaged (its index points at no picture)");
    *frame = gf_file_part(file, picture.at, picture.size);
    return true;
}

static bool has_text(gf_bytes segment, const char *text) {
    return memmem(segment.data, segment.size, text, strlen(text)) != NULL;
}

bool gf_jpeg_read_gain_map_notes(gf_file *map, gf_metadata *notes, bool *is_gain_map, gf_error *error) {
    uint64_t at = 2, start;
    size_t size;
    bool ok = true;
    notes->native_format = GPUFILTER_FORMAT_JPEG;
    for (int marker; ok && next_segment(map, &at, &marker, &start, &size);) {
        gf_bytes segment = {0};
        if (marker != APP0 + 1 && marker != APP0 + 2)
            continue;
        ok = gf_bytes_append(&segment, NULL, size, error) &&
             (gf_read_at(map, start, segment.data, size) || gf_fail_truncated(error));
        if (ok && !gf_starts_with(segment.data, size, "Exif", 4) &&
            !gf_starts_with(segment.data, size, index_prefix, sizeof index_prefix)) {
            *is_gain_map |= has_text(segment, "hdr-gain-map") || has_text(segment, "hdrgainmap") ||
                            has_text(segment, "HDRGainMap") || has_text(segment, GF_ISO_GAIN_MAP);
            ok = gf_metadata_add_native(notes, (gf_native_block){(uint32_t)marker, segment.data, size},
                                        &(gf_losses){0}, error);
        }
        gf_bytes_free(&segment);
    }
    return ok;
}

bool gf_jpeg_find_gain_map(gf_reader *reader, const gf_jpeg_rest *rest, gf_error *error) {
    enum { MOST_PICTURES = 16 };
    gf_listed_picture picture;
    bool found = false, ok = true;
    for (int i = 1; ok && !found && i < MOST_PICTURES && gf_listed_picture_at(rest->listing, i, &picture);
         i++) {
        if (picture.kind != GF_LISTED_OTHER || !locate(reader->file, &picture))
            continue;
        gf_file map = gf_file_part(reader->file, picture.at, picture.size);
        gf_metadata notes = {0};
        ok = gf_jpeg_read_gain_map_notes(&map, &notes, &found, error);
        gf_metadata_free(&notes);
        gf_file_drop_window(&map);
    }
    if (found) {
        reader->gain_map.at = picture.at;
        reader->gain_map.size = picture.size;
    }
    return ok;
}

// A TIFF header, a directory of the version, the count and the entries, and an entry for each picture.
enum {
    ENTRIES_AT = 50,
    ENTRY_BYTES = 16,
    INDEX_BYTES = ENTRIES_AT + 2 * ENTRY_BYTES,
    PRIMARY_KIND = 0x030000
};

void gf_jpeg_write_index(j_compress_ptr codec) {
    static const uint8_t segment[sizeof index_prefix + INDEX_BYTES] = "MPF\0MM\0*\0\0\0\x08\0\3"
                                                                      "\xB0\0\0\7\0\0\0\4"
                                                                      "0100"
                                                                      "\xB0\1\0\4\0\0\0\1\0\0\0\2"
                                                                      "\xB0\2\0\7\0\0\0\x20\0\0\0\x32";
    jpeg_write_marker(codec, APP0 + 2, segment, sizeof segment);
}

bool gf_jpeg_write_gain_map(const gf_writer *writer, uint64_t index_end, gf_error *error) {
    gf_file *file = writer->file;
    gf_bytes map = writer->metadata->gain_map;
    uint64_t end = file->position, index = index_end - INDEX_BYTES;
    if (!map.size)
        return true;
    if (end + map.size > UINT32_MAX)
        return gf_fail(error, GPUFILTER_LIMIT, "a JPEG with a gain map ends at 4 GiB; --strip drops the map");
    uint8_t entries[2 * ENTRY_BYTES] = {0};
    gf_put(entries, 4, true, PRIMARY_KIND);
    gf_put(entries + 4, 4, true, end);
    gf_put(entries + ENTRY_BYTES + 4, 4, true, map.size);
    gf_put(entries + ENTRY_BYTES + 8, 4, true, end - index);
    file->position = index + ENTRIES_AT;
    bool ok = gf_write(file, entries, sizeof entries, error);
    file->position = end;
    return ok && gf_write(file, map.data, map.size, error);
}
