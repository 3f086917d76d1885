// Metadata in JPEG segments.
#include "io/exif.h"
#include "io/jpeg.h"
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { APP1 = JPEG_APP0 + 1, APP2 = JPEG_APP0 + 2, APP13 = JPEG_APP0 + 13, MAX_SEGMENT = 65533 };

// Each includes its terminator.
static const char exif_prefix[] = "Exif\0", xmp_prefix[] = "http://ns.adobe.com/xap/1.0/",
                  extended_xmp_prefix[] = "http://ns.adobe.com/xmp/extension/",
                  photoshop_prefix[] = "Photoshop 3.0";

void gf_jpeg_keep_markers(j_decompress_ptr codec) {
    static const int kept[] = {APP1, APP2, APP13, JPEG_COM};
    for (size_t i = 0; i < GF_COUNT(kept); i++)
        jpeg_save_markers(codec, kept[i], 0xFFFF);
}

// Of Photoshop's resources, keeps the IPTC captions. The rest hold thumbnails and editor state.
static bool keep_captions(gf_metadata *metadata, const uint8_t *data, size_t size, gf_error *error) {
    enum { IPTC = 0x404 };
    for (size_t at = sizeof photoshop_prefix; at + 12 <= size && !memcmp(data + at, "8BIM", 4);) {
        size_t length_at = at + 6 + GF_ROUND_UP((size_t)data[at + 6] + 1, 2);
        if (length_at + 4 > size)
            break;
        size_t end = length_at + 4 + gf_get(data + length_at, 4, true);
        if (end <= size && gf_get(data + at + 4, 2, true) == IPTC) {
            gf_bytes segment = {0};
            bool ok = gf_bytes_append(&segment, photoshop_prefix, sizeof photoshop_prefix, error) &&
                      gf_bytes_append(&segment, data + at, GF_MIN(end + end % 2, size) - at, error) &&
                      gf_metadata_add_native(metadata, APP13, segment.data, segment.size, error);
            gf_bytes_free(&segment);
            return ok;
        }
        at = end + end % 2;
    }
    return true;
}

static bool read_marker(const struct jpeg_marker_struct *marker, gf_reader *reader, gf_error *error) {
    gf_metadata *metadata = &reader->metadata;
    uint8_t *data = marker->data;
    size_t size = marker->data_length;
    if (marker->marker == JPEG_COM ||
        (marker->marker == APP1 &&
         gf_starts_with(data, size, extended_xmp_prefix, sizeof extended_xmp_prefix)))
        return gf_metadata_add_native(metadata, marker->marker, data, size, error);
    if (marker->marker == APP1 && gf_starts_with(data, size, xmp_prefix, sizeof xmp_prefix))
        return metadata->xmp.size ||
               gf_bytes_append(&metadata->xmp, data + sizeof xmp_prefix, size - sizeof xmp_prefix, error);
    if (marker->marker == APP1)
        return gf_metadata_set_exif(metadata, data, size, error);
    if (marker->marker == APP2 && gf_starts_with(data, size, "MPF", 4)) {
        reader->attachments = true;
        reader->more_images |= gf_picture_index_has_frames((gf_bytes){data + 4, size - 4});
    }
    if (marker->marker == APP13 && gf_starts_with(data, size, photoshop_prefix, sizeof photoshop_prefix))
        return keep_captions(metadata, data, size, error);
    return true;
}

bool gf_jpeg_read_markers(j_decompress_ptr codec, gf_reader *reader, gf_error *error) {
    for (const struct jpeg_marker_struct *marker = codec->marker_list; marker; marker = marker->next)
        if (!read_marker(marker, reader, error))
            return false;
    double scale = codec->density_unit == 2 ? 2.54 : 1;
    bool per_inch = codec->density_unit == 1 || codec->density_unit == 2;
    if (codec->saw_JFIF_marker && codec->X_density && codec->Y_density &&
        (per_inch || codec->X_density != codec->Y_density))
        reader->metadata.density = (gf_density){scale * codec->X_density, scale * codec->Y_density, per_inch};
    JOCTET *profile;
    unsigned size;
    if (!jpeg_read_icc_profile(codec, &profile, &size))
        return true;
    bool ok = gf_bytes_append(&reader->metadata.icc, profile, size, error);
    free(profile);
    return ok;
}

void gf_jpeg_set_density(j_compress_ptr codec, gf_density density) {
    if (density.x < 0.5 || density.y < 0.5 || density.x > UINT16_MAX || density.y > UINT16_MAX)
        return;
    codec->density_unit = density.per_inch;
    codec->X_density = (UINT16)lround(density.x);
    codec->Y_density = (UINT16)lround(density.y);
}

static void warn_too_large(gf_writer *writer, const char *what) {
    gf_set_error(&writer->warning, GPUFILTER_LIMIT,
                 "the %s is too large for JPEG and was left out; PNG can hold it", what);
}

static void write_app1(j_compress_ptr codec, gf_writer *writer, const char *what, const char *prefix,
                       size_t prefix_size, gf_bytes body) {
    if (prefix_size + body.size > MAX_SEGMENT) {
        warn_too_large(writer, what);
    } else if (body.size) {
        jpeg_write_m_header(codec, APP1, (unsigned)(prefix_size + body.size));
        for (size_t i = 0; i < prefix_size + body.size; i++)
            jpeg_write_m_byte(codec, i < prefix_size ? prefix[i] : body.data[i - prefix_size]);
    }
}

void gf_jpeg_write_markers(j_compress_ptr codec, gf_writer *writer) {
    const gf_metadata *metadata = writer->metadata;
    write_app1(codec, writer, "EXIF data", exif_prefix, sizeof exif_prefix, metadata->exif);
    write_app1(codec, writer, "XMP data", xmp_prefix, sizeof xmp_prefix, metadata->xmp);
    if (metadata->icc.size > (size_t)255 * (MAX_SEGMENT - 14))
        warn_too_large(writer, "colour profile");
    else if (metadata->icc.size)
        jpeg_write_icc_profile(codec, metadata->icc.data, (unsigned)metadata->icc.size);
    for (gf_native_block block = {0}; gf_metadata_next_native(metadata, GPUFILTER_FORMAT_JPEG, &block);)
        jpeg_write_marker(codec, (int)block.tag, block.data, (unsigned)block.size);
}
