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

bool gf_png_write_metadata(gf_file *file, const gf_metadata *metadata, gf_error *error) {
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
    for (gf_native_block block = {0};
         ok && gf_metadata_next_native(metadata, GPUFILTER_FORMAT_PNG, &block);) {
        uint8_t type[4];
        gf_put(type, 4, true, block.tag);
        ok = gf_png_write_chunk(file, (const char *)type, block.data, block.size, error);
    }
    return ok;
}
