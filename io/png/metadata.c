// Writes PNG's ancillary chunks.
#include "io/png/chunks.h"
#include "io/png/text.h"

#include <libdeflate.h>
#include <math.h>
#include <string.h>
#include <zlib.h>

uint32_t gf_png_checksum(const char *type, const void *data, size_t size) {
    uint32_t crc = libdeflate_crc32(0, type, 4);
    return size ? libdeflate_crc32(crc, data, size) : crc;
}

bool gf_png_write_chunk(gf_file *file, const char *type, const void *data, size_t size, gf_error *error) {
    uint8_t header[8], crc[4];
    gf_put(header, 4, true, (uint32_t)size);
    memcpy(header + 4, type, 4);
    gf_put(crc, 4, true, gf_png_checksum(type, data, size));
    return gf_write(file, header, sizeof header, error) && (!size || gf_write(file, data, size, error)) &&
           gf_write(file, crc, sizeof crc, error);
}

static bool write_profile(gf_file *file, gf_bytes icc, gf_error *error) {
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

static void put_scaled(uint8_t *at, double value, double scale) {
    gf_put(at, 4, true, (uint32_t)llround(GF_MIN(value * scale, INT32_MAX)));
}

static bool write_palette(gf_file *file, const gf_palette *palette, gf_error *error) {
    uint8_t colours[3 * 256], alphas[256];
    size_t alpha_count = 0;
    for (int i = 0; i < palette->count; i++) {
        for (int c = 0; c < 3; c++)
            colours[3 * i + c] = gf_palette_level(palette, i, c);
        alphas[i] = gf_palette_level(palette, i, 3);
        alpha_count = alphas[i] == 255 ? alpha_count : (size_t)i + 1;
    }
    return gf_png_write_chunk(file, "PLTE", colours, 3 * (size_t)palette->count, error) &&
           (!alpha_count || gf_png_write_chunk(file, "tRNS", alphas, alpha_count, error));
}

// Those that go after a palette, or the rest. A background level has to fit the samples.
static bool write_natives(const gf_writer *writer, bool after_palette, gf_error *error) {
    for (gf_native_block block = {0};
         gf_metadata_next_native(writer->metadata, GPUFILTER_FORMAT_PNG, &block);) {
        char type[5] = "";
        gf_put((uint8_t *)type, 4, true, block.tag);
        bool is_background = !strcmp(type, "bKGD");
        if ((writer->palette && is_background) != after_palette ||
            (writer->bilevel && (is_background || !strcmp(type, "sBIT"))))
            continue;
        if (!gf_png_write_chunk(writer->file, type, block.data, block.size, error))
            return false;
    }
    return true;
}

bool gf_png_write_metadata(const gf_writer *writer, gf_error *error) {
    gf_file *file = writer->file;
    const gf_metadata *metadata = writer->metadata;
    const gf_colour_tags *colour = &metadata->colour;
    uint8_t gamma[4], chromaticities[32], density[9];
    put_scaled(gamma, colour->gamma, GF_PNG_FIXED_POINT);
    for (int i = 0; i < 8; i++)
        put_scaled(chromaticities + 4 * i, colour->chromaticities[i], GF_PNG_FIXED_POINT);
    density[8] = metadata->density.per_inch;
    put_scaled(density, metadata->density.x, density[8] ? 1 / GF_METRES_PER_INCH : 1);
    put_scaled(density + 4, metadata->density.y, density[8] ? 1 / GF_METRES_PER_INCH : 1);

    bool ok =
        (!colour->coded[0] || gf_png_write_chunk(file, "cICP", colour->coded, 4, error)) &&
        (metadata->icc.size ? write_profile(file, metadata->icc, error)
                            : !colour->srgb || gf_png_write_chunk(file, "sRGB", &colour->intent, 1, error)) &&
        (colour->gamma == 0 || gf_png_write_chunk(file, "gAMA", gamma, sizeof gamma, error)) &&
        (colour->chromaticities[1] == 0 ||
         gf_png_write_chunk(file, "cHRM", chromaticities, sizeof chromaticities, error)) &&
        (metadata->density.x == 0 || gf_png_write_chunk(file, "pHYs", density, sizeof density, error)) &&
        (!metadata->exif.size ||
         gf_png_write_chunk(file, "eXIf", metadata->exif.data, metadata->exif.size, error)) &&
        gf_png_write_texts(file, metadata, error);
    return ok && write_natives(writer, false, error) &&
           (!writer->palette ||
            (write_palette(file, writer->palette, error) && write_natives(writer, true, error)));
}
