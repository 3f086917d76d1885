#include "io/webp/chunks.h"
#include "io/trailer.h"

#include <string.h>

enum { HEADER_BYTES = 8, FRAME_HEADER_BYTES = 16, MAX_CHUNK = 32 << 20 };

static bool read_metadata(gf_reader *reader, gf_part part, uint64_t at, uint64_t size, gf_error *error) {
    gf_metadata *metadata = &reader->metadata;
    gf_bytes chunk = {0};
    bool ok = size > MAX_CHUNK || gf_bytes_append(&chunk, NULL, size, error);
    if (ok && chunk.data && gf_read_at(reader->file, at, chunk.data, size))
        ok = gf_metadata_take(metadata, part, chunk.data, size, &reader->losses, error);
    else
        gf_lose_named(&reader->losses, part, "unreadable");
    gf_bytes_free(&chunk);
    return ok;
}

static bool note_frame(gf_reader *reader, uint64_t at, gf_error *error) {
    enum { DURATION = 12 };
    uint8_t start[FRAME_HEADER_BYTES + 4] = {0};
    (void)gf_read_at(reader->file, at, start, sizeof start);
    reader->coding.lossless |= !memcmp(start + FRAME_HEADER_BYTES, "VP8L", 4);
    return gf_reader_add_cel(reader, (gf_cel){{gf_get(start + DURATION, 3, false), 1000}}, error);
}

bool gf_webp_read_chunks(gf_reader *reader, gf_error *error) {
    uint8_t header[HEADER_BYTES];
    const char *type = (const char *)header;
    uint64_t end = gf_read_at(reader->file, 0, header, HEADER_BYTES)
                       ? HEADER_BYTES + (uint64_t)gf_get(header + 4, 4, false)
                       : 0;
    uint64_t at = 12;
    int pictures = 0;
    bool ok = true;
    while (ok && at + HEADER_BYTES <= end && gf_read_at(reader->file, at, header, HEADER_BYTES)) {
        uint64_t size = gf_get(header + 4, 4, false);
        at += HEADER_BYTES;
        gf_part part = !memcmp(type, "ICCP", 4)   ? GF_PART_COLOUR
                       : !memcmp(type, "XMP ", 4) ? GF_PART_XMP
                       : !memcmp(type, "EXIF", 4) ? GF_PART_EXIF
                                                  : GF_PART_OTHER;
        if (part != GF_PART_OTHER) {
            ok = read_metadata(reader, part, at, size, error);
        } else if (!memcmp(type, "VP8 ", 4) || !memcmp(type, "VP8L", 4)) {
            reader->coding.lossless |= !pictures++ && type[3] == 'L';
        } else if (!memcmp(type, "ANMF", 4)) {
            ok = note_frame(reader, at, error);
        } else if (!memcmp(type, "ANIM", 4)) {
            uint8_t plays[2];
            reader->plays = gf_read_at(reader->file, at + 4, plays, 2) ? (int)gf_get(plays, 2, false) : 0;
        } else if (memcmp(type, "VP8X", 4) != 0 && memcmp(type, "ALPH", 4) != 0) {
            gf_lose_named(&reader->losses, GF_PART_OTHER, "chunk %.4s", type);
        }
        at += size + size % 2;
    }
    int frames = gf_cel_count(reader);
    if (pictures > !frames)
        gf_lose_named(&reader->losses, GF_PART_PAGES, "they are no animation");
    if (frames == 1)
        gf_lose_named(&reader->losses, GF_PART_OTHER, "the timing of its one frame");
    gf_account_for_trailer(reader, at, reader->file->size);
    return ok;
}
