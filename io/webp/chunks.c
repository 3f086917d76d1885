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

bool gf_webp_read_chunks(gf_reader *reader, gf_error *error) {
    uint8_t header[HEADER_BYTES];
    const char *type = (const char *)header;
    uint64_t end = gf_read_at(reader->file, 0, header, HEADER_BYTES)
                       ? HEADER_BYTES + (uint64_t)gf_get(header + 4, 4, false)
                       : 0;
    uint64_t at = 12;
    int frames = 0, pictures = 0;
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
            char inner[4];
            reader->coding.lossless |= !frames++ &&
                                       gf_read_at(reader->file, at + FRAME_HEADER_BYTES, inner, 4) &&
                                       !memcmp(inner, "VP8L", 4);
        } else if (memcmp(type, "VP8X", 4) != 0 && memcmp(type, "ALPH", 4) != 0 &&
                   memcmp(type, "ANIM", 4) != 0) {
            gf_lose_named(&reader->losses, GF_PART_OTHER, "chunk %.4s", type);
        }
        at += size + size % 2;
    }
    reader->further_pages = GF_MAX(frames + pictures - 1, 0);
    if (reader->further_pages)
        gf_lose(&reader->losses, GF_PART_PAGES);
    else if (frames)
        gf_lose_named(&reader->losses, GF_PART_OTHER, "the timing of its one frame");
    gf_account_for_trailer(reader, at, reader->file->size);
    return ok;
}
