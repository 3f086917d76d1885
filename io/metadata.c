#include "io/metadata.h"

#include "io/exif.h"
#include "io/xmp.h"
#include <string.h>

void gf_metadata_free(gf_metadata *metadata) {
    gf_bytes_free(&metadata->icc);
    gf_bytes_free(&metadata->exif);
    gf_bytes_free(&metadata->xmp);
    gf_bytes_free(&metadata->native);
    *metadata = (gf_metadata){.orientation = 1};
}

bool gf_metadata_add_native(gf_metadata *metadata, uint32_t tag, const void *data, size_t size,
                            gf_error *error) {
    uint8_t header[8];
    gf_put(header, 4, true, tag);
    gf_put(header + 4, 4, true, (uint32_t)size);
    return gf_bytes_append(&metadata->native, header, sizeof header, error) &&
           gf_bytes_append(&metadata->native, data, size, error);
}

bool gf_metadata_next_native(const gf_metadata *metadata, gpufilter_format format, gf_native_block *block) {
    if (format != metadata->native_format || !metadata->native.size)
        return false;
    const uint8_t *at = block->data ? block->data + block->size : metadata->native.data;
    if (at == metadata->native.data + metadata->native.size)
        return false;
    *block = (gf_native_block){gf_get(at, 4, true), at + 8, gf_get(at + 4, 4, true)};
    return true;
}

bool gf_metadata_set_exif(gf_metadata *metadata, const uint8_t *data, size_t size, gf_error *error) {
    size_t prefix = size >= 6 && gf_starts_with(data, size, "Exif", 5) ? 6 : 0;
    return metadata->exif.size || !gf_exif_is_valid(data + prefix, size - prefix) ||
           gf_bytes_append(&metadata->exif, data + prefix, size - prefix, error);
}

void gf_metadata_complete(gf_metadata *metadata) {
    if (metadata->orientation < 1 || metadata->orientation > 8)
        metadata->orientation = gf_exif_orientation(metadata->exif);
    gf_density density = gf_exif_density(metadata->exif);
    if (!metadata->density.per_inch && density.x > 0)
        metadata->density = density;
    // Cameras set to Adobe RGB say so in EXIF alone.
    if (!metadata->icc.size && !metadata->colour.srgb && metadata->colour.gamma == 0 &&
        gf_exif_says_adobe_rgb(metadata->exif))
        metadata->colour = (gf_colour_tags){
            .gamma = 256.0 / 563, .chromaticities = {0.3127, 0.329, 0.64, 0.33, 0.21, 0.71, 0.15, 0.06}};
}

bool gf_icc_is_for(gf_bytes icc, const char *space) {
    return icc.size >= 132 && !memcmp(icc.data + 36, "acsp", 4) && !memcmp(icc.data + 16, space, 4);
}

bool gf_metadata_update(gf_metadata *metadata, gf_shape output, bool oriented, bool transposed,
                        gf_error *error) {
    bool gray = gf_colours(output) == 1;
    if (!gf_icc_is_for(metadata->icc, gray ? "GRAY" : "RGB "))
        gf_bytes_free(&metadata->icc);
    if (transposed)
        metadata->density =
            (gf_density){metadata->density.y, metadata->density.x, metadata->density.per_inch};
    if (oriented)
        metadata->orientation = 1;
    gf_exif_update(&metadata->exif, output, oriented, transposed);
    return gf_xmp_update(&metadata->xmp, output, oriented, metadata->icc.size > 0, error);
}
