#include "io/png_chunks.h"

#include <math.h>
#include <string.h>
#define ZLIB_CONST
#include <zlib.h>

enum { MAX_METADATA_BYTES = 32 << 20, FIXED_POINT = 100000 };
// The keyword, then: not compressed, method 0, no language, no translation.
static const char xmp_header[] = "XML:com.adobe.xmp\0\0\0\0";

// Leaves `out` empty if the data is damaged or too large.
static bool inflate_all(const uint8_t *data, size_t size, gf_bytes *out, gf_error *error) {
    z_stream stream = {.next_in = data, .avail_in = (uInt)size};
    int status = inflateInit(&stream);
    bool ok = true;
    while (ok && status == Z_OK && out->size < MAX_METADATA_BYTES) {
        uint8_t buffer[1 << 16];
        stream.next_out = buffer;
        stream.avail_out = sizeof buffer;
        status = inflate(&stream, Z_NO_FLUSH);
        ok = gf_bytes_append(out, buffer, sizeof buffer - stream.avail_out, error);
    }
    inflateEnd(&stream);
    if (status != Z_STREAM_END)
        gf_bytes_free(out);
    return ok && (status != Z_MEM_ERROR || gf_fail_memory(error));
}

// The offset after the terminated string at `at`; past the end if there is none.
static size_t after_string(gf_bytes chunk, size_t at) {
    return at > chunk.size ? at : at + strlen((const char *)chunk.data + at) + 1;
}

static bool read_xmp(gf_metadata *metadata, gf_bytes chunk, gf_error *error) {
    size_t flags = after_string(chunk, 0), text = after_string(chunk, after_string(chunk, flags + 2));
    if (text > chunk.size || metadata->xmp.size)
        return true;
    return chunk.data[flags] ? inflate_all(chunk.data + text, chunk.size - text, &metadata->xmp, error)
                             : gf_bytes_append(&metadata->xmp, chunk.data + text, chunk.size - text, error);
}

static bool read_text(gf_metadata *metadata, const char *type, gf_bytes chunk, gf_error *error) {
    // ImageMagick's copies of EXIF and of file dates, and thumbnailers' notes, would go stale.
    static const char *const stale[] = {"Raw profile type", "exif:", "date:", "Thumb::", "XML:com.adobe.xmp"};
    if (!strcmp(type, "iTXt") && !strcmp((const char *)chunk.data, xmp_header))
        return read_xmp(metadata, chunk, error);
    for (size_t i = 0; i < GF_COUNT(stale); i++)
        if (gf_starts_with(chunk.data, chunk.size, stale[i], strlen(stale[i])))
            return true;
    return gf_metadata_add_native(metadata, gf_get((const uint8_t *)type, 4, true), chunk.data, chunk.size,
                                  error);
}

static bool read_chunk(gf_reader *reader, const char *type, gf_bytes chunk, gf_error *error) {
    gf_metadata *metadata = &reader->metadata;
    const uint8_t *data = chunk.data;
    if (!strcmp(type, "eXIf"))
        return gf_metadata_set_exif(metadata, data, chunk.size, error);
    if (!strcmp(type + 1, "TXt") || !strcmp(type, "tEXt"))
        return read_text(metadata, type, chunk, error);
    size_t profile = after_string(chunk, 0) + 1;
    if (!strcmp(type, "iCCP") && profile < chunk.size && !metadata->icc.size)
        return inflate_all(data + profile, chunk.size - profile, &metadata->icc, error);
    if (!strcmp(type, "sRGB") && chunk.size == 1 && data[0] <= 3) {
        metadata->colour.srgb = true;
        metadata->colour.intent = data[0];
    } else if (!strcmp(type, "gAMA") && chunk.size == 4 && data[0] < 0x80) {
        metadata->colour.gamma = (double)gf_get(data, 4, true) / FIXED_POINT;
    } else if (!strcmp(type, "cHRM") && chunk.size == 32) {
        for (int i = 0; i < 8; i++)
            metadata->colour.chromaticities[i] = (double)gf_get(data + 4 * i, 4, true) / FIXED_POINT;
    } else if (!strcmp(type, "pHYs") && chunk.size == 9 && gf_get(data, 4, true) &&
               gf_get(data + 4, 4, true)) {
        double scale = data[8] == 1 ? GF_METRES_PER_INCH : 1;
        metadata->density =
            (gf_density){scale * gf_get(data, 4, true), scale * gf_get(data + 4, 4, true), data[8] == 1};
    } else if (!strcmp(type, "acTL") && chunk.size == 8) {
        reader->more_images = gf_get(data, 4, true) > 1;
    }
    return true;
}

static uint32_t checksum(const char *type, const void *data, size_t size) {
    uLong crc = crc32(0, (const Bytef *)type, 4);
    return (uint32_t)(size ? crc32_z(crc, data, size) : crc);
}

static bool is_wanted(const char *type) {
    static const char wanted[][5] = {"eXIf", "iCCP", "sRGB", "gAMA", "cHRM",
                                     "pHYs", "acTL", "tEXt", "zTXt", "iTXt"};
    for (size_t i = 0; i < GF_COUNT(wanted); i++)
        if (!strcmp(type, wanted[i]))
            return true;
    return false;
}

bool gf_png_read_chunks(gf_reader *reader, gf_error *error) {
    uint8_t header[9] = {0}, crc[4];
    const char *type = (const char *)header + 4;
    size_t room = MAX_METADATA_BYTES;
    bool ok = true;
    for (uint64_t at = 8; ok && gf_read_at(reader->file, at, header, 8) && strcmp(type, "IEND") != 0;) {
        size_t size = gf_get(header, 4, true);
        at += 12 + size;
        if (!is_wanted(type) || size > room || at > reader->file_bytes)
            continue;
        room -= size;
        gf_bytes chunk = {0};
        ok = gf_bytes_append(&chunk, NULL, size, error);
        if (ok && gf_read_at(reader->file, at - 4 - size, chunk.data, size) &&
            gf_read_at(reader->file, at - 4, crc, 4) &&
            gf_get(crc, 4, true) == checksum(type, chunk.data, size))
            ok = read_chunk(reader, type, chunk, error);
        gf_bytes_free(&chunk);
    }
    return ok;
}

bool gf_png_write_chunk(FILE *file, const char *type, const void *data, size_t size, gf_error *error) {
    uint8_t header[8], crc[4];
    gf_put(header, 4, true, (uint32_t)size);
    memcpy(header + 4, type, 4);
    gf_put(crc, 4, true, checksum(type, data, size));
    return gf_write(file, header, sizeof header, error) && (!size || gf_write(file, data, size, error)) &&
           gf_write(file, crc, sizeof crc, error);
}

static bool write_profile(FILE *file, gf_bytes icc, gf_error *error) {
    static const char name[] = "ICC profile\0"; // and method 0
    gf_bytes chunk = {0};
    uLongf size = compressBound(icc.size);
    bool ok =
        gf_bytes_append(&chunk, name, sizeof name, error) && gf_bytes_append(&chunk, NULL, size, error) &&
        (compress(chunk.data + sizeof name, &size, icc.data, icc.size) == Z_OK || gf_fail_memory(error)) &&
        gf_png_write_chunk(file, "iCCP", chunk.data, sizeof name + size, error);
    gf_bytes_free(&chunk);
    return ok;
}

static bool write_xmp(FILE *file, gf_bytes xmp, gf_error *error) {
    gf_bytes chunk = {0};
    // The chunk's text may hold no NUL, and some cameras end the packet with one.
    bool ok = gf_bytes_append(&chunk, xmp_header, sizeof xmp_header, error) &&
              gf_bytes_append(&chunk, xmp.data, strlen((const char *)xmp.data), error) &&
              gf_png_write_chunk(file, "iTXt", chunk.data, chunk.size, error);
    gf_bytes_free(&chunk);
    return ok;
}

static void put_scaled(uint8_t *at, double value, double scale) {
    gf_put(at, 4, true, (uint32_t)llround(GF_MIN(value * scale, INT32_MAX)));
}

bool gf_png_write_metadata(FILE *file, const gf_metadata *metadata, gf_error *error) {
    const gf_colour_tags *colour = &metadata->colour;
    uint8_t gamma[4], chromaticities[32], density[9];
    put_scaled(gamma, colour->gamma, FIXED_POINT);
    for (int i = 0; i < 8; i++)
        put_scaled(chromaticities + 4 * i, colour->chromaticities[i], FIXED_POINT);
    density[8] = metadata->density.per_inch;
    put_scaled(density, metadata->density.x, density[8] ? 1 / GF_METRES_PER_INCH : 1);
    put_scaled(density + 4, metadata->density.y, density[8] ? 1 / GF_METRES_PER_INCH : 1);

    bool ok =
        (metadata->icc.size ? write_profile(file, metadata->icc, error)
                            : !colour->srgb || gf_png_write_chunk(file, "sRGB", &colour->intent, 1, error)) &&
        (colour->gamma == 0 || gf_png_write_chunk(file, "gAMA", gamma, sizeof gamma, error)) &&
        (colour->chromaticities[1] == 0 ||
         gf_png_write_chunk(file, "cHRM", chromaticities, sizeof chromaticities, error)) &&
        (metadata->density.x == 0 || gf_png_write_chunk(file, "pHYs", density, sizeof density, error)) &&
        (!metadata->exif.size ||
         gf_png_write_chunk(file, "eXIf", metadata->exif.data, metadata->exif.size, error)) &&
        (!metadata->xmp.size || write_xmp(file, metadata->xmp, error));
    for (gf_native_block block = {0};
         ok && gf_metadata_next_native(metadata, GPUFILTER_FORMAT_PNG, &block);) {
        uint8_t type[4];
        gf_put(type, 4, true, block.tag);
        ok = gf_png_write_chunk(file, (const char *)type, block.data, block.size, error);
    }
    return ok;
}
