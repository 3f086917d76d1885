#include "io/png/chunks.h"
#include "io/png/animation.h"
#include "io/png/text.h"
#include "io/trailer.h"

#include <string.h>

enum { PALETTE_TYPE = 3 };

typedef struct {
    gf_reader *reader;
    int type, depth; // as stored
    uint8_t palette[3 * 256];
    size_t room;
    bool has_pixels;
    int64_t frames; // that it says it has; -1 if it is no animation
} walk;

static bool is_one_of(const char *type, const char *list) {
    for (; *list; list += list[4] ? 5 : 4)
        if (!memcmp(type, list, 4))
            return true;
    return false;
}

static bool carry(const walk *png, const char *type, const uint8_t *data, size_t size, unsigned flags,
                  gf_error *error) {
    gf_native_block block = {gf_get((const uint8_t *)type, 4, true), data, size, flags};
    return gf_metadata_add_native(&png->reader->metadata, block, &png->reader->losses, error);
}

// These two are in terms of the stored samples, and unless it keeps its indices the output has no palette and
// at least 8 bits.
static bool carry_background(const walk *png, gf_bytes chunk, gf_error *error) {
    size_t colours = (size_t)gf_colours(png->reader->shape);
    uint8_t samples[6];
    if (png->reader->asked.indices)
        return carry(png, "bKGD", chunk.data, chunk.size, GF_IS_HINT, error);
    if (chunk.size != (png->type == PALETTE_TYPE ? 1 : 2 * colours))
        return true;
    for (size_t c = 0; c < colours; c++) {
        uint32_t sample = png->type == PALETTE_TYPE
                              ? png->palette[3 * (size_t)chunk.data[0] + c]
                              : gf_get(chunk.data + 2 * c, 2, true) *
                                    (gf_max_sample(png->reader->shape.depth) / ((1U << png->depth) - 1));
        gf_put(samples + 2 * c, 2, true, sample);
    }
    return carry(png, "bKGD", samples, 2 * colours, GF_IS_HINT | GF_NEEDS_SAMPLES, error);
}

static bool carry_significant_bits(const walk *png, gf_bytes chunk, gf_error *error) {
    gf_shape shape = png->reader->shape;
    uint8_t bits[4];
    memset(bits, shape.depth, sizeof bits);
    memcpy(bits, chunk.data, GF_MIN(chunk.size, sizeof bits));
    return carry(png, "sBIT", bits, png->reader->asked.indices ? 3 : (size_t)shape.channels,
                 GF_IS_HINT | GF_NEEDS_SAMPLES, error);
}

// False if it is none of these, or is malformed.
static bool read_description(gf_metadata *metadata, const char *type, gf_bytes chunk) {
    const uint8_t *data = chunk.data;
    if (!strcmp(type, "sRGB") && chunk.size == 1 && data[0] <= 3) {
        metadata->colour.srgb = true;
        metadata->colour.intent = data[0];
    } else if (!strcmp(type, "cICP") && chunk.size == 4 && data[0] && !data[2]) {
        memcpy(metadata->colour.coded, data, 4);
    } else if (!strcmp(type, "gAMA") && chunk.size == 4 && data[0] < 0x80) {
        metadata->colour.gamma = (double)gf_get(data, 4, true) / GF_PNG_FIXED_POINT;
    } else if (!strcmp(type, "cHRM") && chunk.size == 32) {
        for (int i = 0; i < 8; i++)
            metadata->colour.chromaticities[i] = (double)gf_get(data + 4 * i, 4, true) / GF_PNG_FIXED_POINT;
    } else if (!strcmp(type, "pHYs") && chunk.size == 9) {
        double scale = data[8] == 1 ? GF_METRES_PER_INCH : 1;
        if (gf_get(data, 4, true) && gf_get(data + 4, 4, true))
            metadata->density =
                (gf_density){scale * gf_get(data, 4, true), scale * gf_get(data + 4, 4, true), data[8] == 1};
    } else {
        return false;
    }
    return true;
}

static bool read_profile(walk *png, gf_bytes chunk, gf_error *error) {
    gf_reader *reader = png->reader;
    size_t start = strlen((const char *)chunk.data) + 2;
    gf_bytes profile = {0};
    bool ok = (start >= chunk.size || !png->room ||
               gf_png_inflate(chunk.data + start, chunk.size - start, &profile, error)) &&
              gf_metadata_take(&reader->metadata, GF_PART_COLOUR, profile.data, profile.size, &reader->losses,
                               error);
    png->room -= profile.size ? GF_MIN(profile.size, png->room) : png->room / 2;
    if (!profile.size)
        gf_lose_named(&reader->losses, GF_PART_COLOUR, "unreadable");
    gf_bytes_free(&profile);
    return ok;
}

static bool read_chunk(walk *png, const char *type, gf_bytes chunk, gf_error *error) {
    gf_reader *reader = png->reader;
    if (!strcmp(type, "IHDR") && chunk.size == 13) {
        png->depth = GF_CLAMP(chunk.data[8], 1, 16);
        png->type = chunk.data[9];
        return true;
    }
    if (is_one_of(type, "PLTE hIST") && png->type == PALETTE_TYPE) {
        memcpy(png->palette, chunk.data, *type == 'P' ? GF_MIN(chunk.size, sizeof png->palette) : 0);
        return true;
    }
    if (!strcmp(type, "acTL") && chunk.size == 8 && !png->has_pixels) {
        png->frames = gf_get(chunk.data, 4, true);
        reader->plays = (int)GF_MIN(gf_get(chunk.data + 4, 4, true), INT32_MAX);
        return true;
    }
    if (!strcmp(type, "eXIf"))
        return gf_metadata_take(&reader->metadata, GF_PART_EXIF, chunk.data, chunk.size, &reader->losses,
                                error);
    if (!strcmp(type, "iCCP"))
        return read_profile(png, chunk, error);
    if (is_one_of(type, "tEXt zTXt iTXt"))
        return gf_png_read_text(reader, type, chunk, &png->room, error);
    if (!strcmp(type, "bKGD"))
        return carry_background(png, chunk, error);
    if (!strcmp(type, "sBIT"))
        return carry_significant_bits(png, chunk, error);
    // Suggested palettes, light levels, and the meaning of samples.
    if (is_one_of(type, "PLTE hIST sPLT cLLI cLLi pCAL"))
        return (*type == 'P' && gf_colours(reader->shape) == 1) ||
               carry(png, type, chunk.data, chunk.size, GF_NEEDS_SAMPLES | (*type == 'p' ? 0 : GF_IS_HINT),
                     error);
    if (is_one_of(type, "mDCV mDCv"))
        return carry(png, type, chunk.data, chunk.size, GF_IS_HINT, error);
    // A place on a page or canvas, and a pixel's size.
    if (is_one_of(type, "oFFs vpAg caNv sCAL"))
        return carry(png, type, chunk.data, chunk.size, GF_NEEDS_SCALE | (*type == 's' ? 0 : GF_IS_HINT),
                     error);
    if (!read_description(&reader->metadata, type, chunk))
        gf_lose_named(&reader->losses, GF_PART_OTHER, "chunk %s", type);
    return true;
}

static bool visit(walk *png, const char *type, uint64_t at, size_t size, gf_error *error) {
    gf_reader *reader = png->reader;
    bool is_first_pixels = !png->has_pixels && !strcmp(type, "IDAT");
    png->has_pixels |= is_first_pixels;
    if (png->frames >= 0 && (is_first_pixels || is_one_of(type, "fcTL fdAT")))
        return gf_apng_note_chunk(reader, type, at, size, error);
    if (!strcmp(type, "fdAT"))
        gf_lose_named(&reader->losses, GF_PART_PAGES, "the animation's header is damaged");
    // The pixels, and notes on how and when they were written.
    if (is_one_of(type, "IDAT tRNS tIME iDOT orNT fcTL fdAT"))
        return true;
    gf_bytes chunk = {0};
    uint8_t crc[4];
    bool ok = size > png->room || gf_bytes_append(&chunk, NULL, size, error);
    png->room -= chunk.size;
    if (ok && chunk.data && gf_read_at(reader->file, at, chunk.data, size) &&
        gf_read_at(reader->file, at + size, crc, 4) &&
        gf_get(crc, 4, true) == gf_png_checksum(type, chunk.data, size))
        ok = read_chunk(png, type, chunk, error);
    else
        gf_lose_named(&reader->losses, GF_PART_OTHER, "an unreadable chunk %s", type);
    gf_bytes_free(&chunk);
    return ok;
}

bool gf_png_read_chunks(gf_reader *reader, gf_error *error) {
    uint8_t header[9] = {0};
    const char *type = (const char *)header + 4;
    walk png = {reader, .depth = 8, .room = GF_PNG_METADATA_BYTES, .frames = -1};
    uint64_t at = 8;
    bool ok = true, ended = false;
    while (ok && !ended && gf_read_at(reader->file, at, header, 8)) {
        size_t size = gf_get(header, 4, true);
        if (at + 12 + size > reader->file->size || strlen(type) < 4) {
            // A cut in the pixels is the decoder's to report, and one in the end marker loses nothing.
            at = is_one_of(type, "IDAT IEND") ? reader->file->size : at;
            break;
        }
        ended = !strcmp(type, "IEND");
        ok = ended || visit(&png, type, at + 8, size, error);
        at += 12 + size;
    }
    if (ended || at + 8 <= reader->file->size)
        gf_account_for_trailer(reader, at, reader->file->size);
    return ok && gf_apng_end_frames(reader, png.frames, error);
}
