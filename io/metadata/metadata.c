#include "io/metadata/metadata.h"

#include "io/metadata/exif.h"
#include "io/metadata/hidden_pictures.h"
#include "io/metadata/photoshop.h"
#include "io/metadata/xmp.h"
#include <string.h>

#define EACH_BYTES(of)                                                                            \
    {                                                                                             \
        &(of)->icc, &(of)->exif, &(of)->xmp, &(of)->xmp_extension, &(of)->iptc, &(of)->photoshop, \
            &(of)->gain_map, &(of)->native                                                        \
    }

void gf_metadata_free(gf_metadata *metadata) {
    gf_bytes *const parts[] = EACH_BYTES(metadata);
    for (size_t i = 0; i < GF_COUNT(parts); i++)
        gf_bytes_free(parts[i]);
    *metadata = (gf_metadata){.orientation = 1};
}

bool gf_metadata_copy(gf_metadata *to, const gf_metadata *from, gf_error *error) {
    *to = *from;
    gf_bytes *const parts[] = EACH_BYTES(to);
    bool ok = true;
    for (size_t i = 0; i < GF_COUNT(parts); i++) {
        gf_bytes shared = *parts[i];
        *parts[i] = (gf_bytes){0};
        ok = ok && (!shared.size || gf_bytes_append(parts[i], shared.data, shared.size, error));
    }
    return ok;
}

enum { NATIVE_HEADER = 9 };

bool gf_metadata_add_native(gf_metadata *metadata, gf_native_block block, gf_losses *losses,
                            gf_error *error) {
    if (gf_holds_picture(block.data, block.size)) {
        gf_lose(losses, GF_PART_ATTACHMENT);
        return true;
    }
    uint8_t header[NATIVE_HEADER] = {[8] = (uint8_t)block.flags};
    gf_put(header, 4, true, block.tag);
    gf_put(header + 4, 4, true, (uint32_t)block.size);
    return gf_bytes_append(&metadata->native, header, sizeof header, error) &&
           gf_bytes_append(&metadata->native, block.data, block.size, error);
}

static gf_native_block native_at(const uint8_t *at) {
    return (gf_native_block){gf_get(at, 4, true), at + NATIVE_HEADER, gf_get(at + 4, 4, true), at[8]};
}

bool gf_metadata_next_native(const gf_metadata *metadata, gpufilter_format format, gf_native_block *block) {
    if (format != metadata->native_format || !metadata->native.size)
        return false;
    const uint8_t *at = block->data ? block->data + block->size : metadata->native.data;
    if (at == metadata->native.data + metadata->native.size)
        return false;
    *block = native_at(at);
    return true;
}

bool gf_metadata_take(gf_metadata *metadata, gf_part part, const uint8_t *data, size_t size,
                      gf_losses *losses, gf_error *error) {
    gf_bytes *held = part == GF_PART_COLOUR ? &metadata->icc
                     : part == GF_PART_EXIF ? &metadata->exif
                     : part == GF_PART_XMP  ? &metadata->xmp
                                            : &metadata->iptc;
    if (part == GF_PART_EXIF && size >= 6 && gf_starts_with(data, size, "Exif", 5)) {
        data += 6;
        size -= 6;
    }
    if (!size)
        return true;
    if (part == GF_PART_EXIF && !gf_exif_is_valid(data, size))
        gf_lose_named(losses, part, "unreadable");
    else if (!held->size)
        return gf_bytes_append(held, data, size, error);
    else if (held->size != size || memcmp(held->data, data, size) != 0)
        gf_lose_named(losses, part, "a second copy, which differs");
    return true;
}

void gf_metadata_complete(gf_metadata *metadata) {
    if (metadata->orientation < 1 || metadata->orientation > 8)
        metadata->orientation = gf_exif_orientation(metadata->exif);
    gf_density density = gf_exif_density(metadata->exif);
    if (!metadata->density.per_inch && density.x > 0)
        metadata->density = density;
    // Cameras set to Adobe RGB say so in EXIF alone.
    if (!metadata->icc.size && !metadata->colour.srgb && !metadata->colour.coded[0] &&
        metadata->colour.gamma == 0 && gf_exif_says_adobe_rgb(metadata->exif))
        metadata->colour = (gf_colour_tags){
            .gamma = 256.0 / 563, .chromaticities = {0.3127, 0.329, 0.64, 0.33, 0.21, 0.71, 0.15, 0.06}};
}

bool gf_icc_is_for(gf_bytes icc, const char *space) {
    return icc.size >= 132 && !memcmp(icc.data + 36, "acsp", 4) && !memcmp(icc.data + 16, space, 4);
}

void gf_metadata_keep_natives(gf_metadata *metadata, bool (*keeps)(const void *user, gf_native_block block),
                              const void *user) {
    gf_bytes *all = &metadata->native;
    size_t kept = 0;
    for (size_t at = 0, size; at < all->size; at += size) {
        gf_native_block block = native_at(all->data + at);
        size = NATIVE_HEADER + block.size;
        if (!keeps(user, block))
            continue;
        memmove(all->data + kept, all->data + at, size);
        kept += size;
    }
    all->size = kept;
}

static bool lacks_flags(const void *flags, gf_native_block block) {
    return !(block.flags & *(const unsigned *)flags);
}

static void update_natives(gf_metadata *metadata, const gf_change *change, gpufilter_format format,
                           gf_losses *losses) {
    unsigned outdated = (gf_keeps_samples(change) ? 0 : GF_NEEDS_SAMPLES) |
                        (gf_keeps_size(change) ? 0 : GF_NEEDS_SCALE) |
                        (metadata->gain_map.size ? 0 : GF_NEEDS_GAIN_MAP);
    gf_metadata_keep_natives(metadata, lacks_flags, &outdated);
    for (gf_native_block block = {0}; gf_metadata_next_native(metadata, metadata->native_format, &block);)
        if (format != metadata->native_format && !(block.flags & GF_IS_HINT))
            gf_lose(losses, block.flags & GF_IS_TEXT ? GF_PART_TEXT : GF_PART_OTHER);
}

bool gf_metadata_update(gf_metadata *metadata, const gf_change *change, bool oriented,
                        gpufilter_format format, gf_losses *losses, gf_error *error) {
    // An orientation in XMP alone is not applied, as browsers do not apply it, and so it stays.
    bool turned = oriented && metadata->orientation > 1;
    if (change->transposed)
        metadata->density =
            (gf_density){metadata->density.y, metadata->density.x, metadata->density.per_inch};
    if (oriented)
        metadata->orientation = 1;
    update_natives(metadata, change, format, losses);
    if (!gf_exif_update(&metadata->exif, change, oriented, error))
        return false;
    gf_photoshop_update(metadata, change, format, losses);
    return gf_xmp_update(metadata, change, turned, format == GPUFILTER_FORMAT_JPEG, losses, error);
}
