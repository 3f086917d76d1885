// Metadata in JPEG segments.
#include "io/jpeg/jpeg.h"
#include "io/metadata/photoshop.h"
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    APP1 = JPEG_APP0 + 1,
    APP2 = JPEG_APP0 + 2,
    APP13 = JPEG_APP0 + 13,
    APP14,
    MAX_SEGMENT = 65533,
    JFIF_BYTES = 14
};
enum {
    DIGEST_BYTES = 32,
    EXTENSION_HEADER = DIGEST_BYTES + 8
}; // then the whole's size, and this piece's place

// Each includes its terminator.
static const char exif_prefix[] = "Exif\0", xmp_prefix[] = "http://ns.adobe.com/xap/1.0/",
                  extension_prefix[] = "http://ns.adobe.com/xmp/extension/",
                  photoshop_prefix[] = "Photoshop 3.0";

typedef struct {
    gf_reader *reader;
    gf_jpeg_rest *rest;
    gf_bytes resources;
    size_t extension_missing;
    bool has_profile;
} gathering;

void gf_jpeg_keep_markers(j_decompress_ptr codec) {
    jpeg_save_markers(codec, JPEG_COM, 0xFFFF);
    for (int marker = JPEG_APP0; marker < JPEG_APP0 + 16; marker++)
        jpeg_save_markers(codec, marker, 0xFFFF);
}

static bool is_one_of(gf_bytes segment, const char *const *names) {
    while (*names && !gf_starts_with(segment.data, segment.size, *names, strlen(*names)))
        names++;
    return *names != NULL;
}

// Pieces may come in any order.
static bool gather_extension(gathering *all, gf_bytes piece, gf_error *error) {
    gf_metadata *metadata = &all->reader->metadata;
    gf_bytes *whole = &metadata->xmp_extension;
    bool sound = piece.size > EXTENSION_HEADER;
    size_t size = sound ? gf_get(piece.data + DIGEST_BYTES, 4, true) : 0;
    if (sound && !whole->size && size <= all->reader->file->size) {
        memcpy(metadata->xmp_digest, piece.data, DIGEST_BYTES);
        all->extension_missing = size;
        if (!gf_bytes_append(whole, NULL, size, error))
            return false;
    }
    size_t at = sound ? gf_get(piece.data + DIGEST_BYTES + 4, 4, true) : 0,
           length = piece.size - EXTENSION_HEADER;
    if (sound && size == whole->size && at + length <= size &&
        !memcmp(metadata->xmp_digest, piece.data, DIGEST_BYTES)) {
        memcpy(whole->data + at, piece.data + EXTENSION_HEADER, length);
        all->extension_missing -= length;
    } else {
        gf_lose_named(&all->reader->losses, GF_PART_XMP, "a stray extension");
    }
    return true;
}

static bool skip(gf_bytes *segment, const char *prefix, size_t size) {
    bool found = gf_starts_with(segment->data, segment->size, prefix, size);
    if (found)
        *segment = (gf_bytes){segment->data + size, segment->size - size};
    return found;
}

// ISO's, or Apple's at the end of JFIF's segment.
static bool marks_gain_map(int marker, gf_bytes segment) {
    return (marker == APP2 && skip(&segment, GF_ISO_GAIN_MAP, strlen(GF_ISO_GAIN_MAP))) ||
           (marker == JPEG_APP0 && segment.size == JFIF_BYTES + 4 &&
            !memcmp(segment.data + JFIF_BYTES, "AMPF", 4));
}

static bool take_gain_map_mark(gathering *all, gf_native_block mark, gf_error *error) {
    all->rest->has_gain_map = true;
    mark.flags |= GF_NEEDS_GAIN_MAP;
    return gf_metadata_add_native(&all->reader->metadata, mark, &all->reader->losses, error);
}

static bool read_marker(gathering *all, int marker, gf_bytes segment, gf_error *error) {
    // How the pixels were coded, thumbnails, and previews.
    static const char *const outdated[] = {"JFIF",         "JFXX", "AVI1",    "Q 70",
                                           "\xFF\xD8\xFF", "FPXR", "SCALADO", NULL};
    // Cameras' and editors' notes, which hold no offsets into the file. So do any too small for a picture.
    static const char *const notes[] = {"Meta",
                                        "META",
                                        "Ducky",
                                        "OLYMPUS",
                                        "[picture info]",
                                        "Type=",
                                        "Agfa Gevaert",
                                        "SEIKO EPSON",
                                        "\x1AQualcomm Camera",
                                        "RMETA",
                                        "EPPIM",
                                        "ssuniqueid",
                                        "AROT",
                                        "GoPro",
                                        "PENTAX",
                                        "UNICODE",
                                        NULL};
    enum { SMALL_NOTE = 256 };
    gf_metadata *metadata = &all->reader->metadata;
    gf_losses *losses = &all->reader->losses;
    gf_native_block native = {(uint32_t)marker, segment.data, segment.size,
                              marker == JPEG_COM ? GF_IS_TEXT : GF_IS_HINT};
    if (marker == JPEG_COM)
        return gf_metadata_add_native(metadata, native, losses, error);
    if (marker == APP1 && skip(&segment, extension_prefix, sizeof extension_prefix))
        return gather_extension(all, segment, error);
    if (marker == APP1 && skip(&segment, xmp_prefix, sizeof xmp_prefix))
        return gf_metadata_take(metadata, GF_PART_XMP, segment.data, segment.size, losses, error);
    if (marker == APP1 && (gf_starts_with(segment.data, segment.size, "Exif", 5) ||
                           gf_exif_is_valid(segment.data, segment.size))) {
        all->rest->exif = metadata->exif.size ? all->rest->exif : segment;
        return gf_metadata_take(metadata, GF_PART_EXIF, segment.data, segment.size, losses, error);
    }
    if (marker == APP13 && skip(&segment, photoshop_prefix, sizeof photoshop_prefix))
        return gf_bytes_append(&all->resources, segment.data, segment.size, error);
    if (marker == APP2 && skip(&segment, "MPF", 4))
        all->rest->listing = segment;
    else if (marker == APP2 && skip(&segment, "ICC_PROFILE", 12))
        all->has_profile = true;
    else if (marks_gain_map(marker, segment))
        return take_gain_map_mark(all, native, error);
    else if (gf_starts_with(segment.data, segment.size, "FPXR", 4) &&
             memmem(segment.data, segment.size, "A\0u\0d\0i\0o", 9))
        gf_lose_named(losses, GF_PART_ATTACHMENT, "FlashPix audio");
    else if (is_one_of(segment, outdated) || (marker == APP14 && skip(&segment, "Adobe", 5)))
        return true;
    else if (segment.size <= SMALL_NOTE || is_one_of(segment, notes))
        return gf_metadata_add_native(metadata, native, losses, error);
    else if (memcmp(segment.data, segment.data + 1, segment.size - 1) != 0) // else it only reserves room
        gf_lose_named(losses, GF_PART_OTHER, "segment APP%d", marker - JPEG_APP0);
    return true;
}

bool gf_jpeg_read_markers(j_decompress_ptr codec, gf_reader *reader, gf_jpeg_rest *rest, gf_error *error) {
    gf_metadata *metadata = &reader->metadata;
    gathering all = {reader, rest};
    bool ok = true;
    for (const struct jpeg_marker_struct *marker = codec->marker_list; ok && marker; marker = marker->next)
        ok = read_marker(&all, marker->marker, (gf_bytes){marker->data, marker->data_length}, error);
    ok = ok && gf_photoshop_read(metadata, all.resources.data, all.resources.size, &reader->losses, error);
    gf_bytes_free(&all.resources);
    if (!ok)
        return false;
    rest->index = gf_read_picture_index(rest->listing);
    if (all.extension_missing) {
        gf_lose_named(&reader->losses, GF_PART_XMP, "an incomplete extension");
        gf_bytes_free(&metadata->xmp_extension);
    }
    if (!gf_exif_has_maker_note(metadata->exif))
        rest->exif = (gf_bytes){0};
    rest->has_gain_map |= metadata->xmp.size && strstr((const char *)metadata->xmp.data, "hdr-gain-map");
    double scale = codec->density_unit == 2 ? 2.54 : 1;
    bool per_inch = codec->density_unit == 1 || codec->density_unit == 2;
    if (codec->saw_JFIF_marker && codec->X_density && codec->Y_density &&
        (per_inch || codec->X_density != codec->Y_density))
        reader->metadata.density = (gf_density){scale * codec->X_density, scale * codec->Y_density, per_inch};
    JOCTET *profile;
    unsigned size;
    if (!jpeg_read_icc_profile(codec, &profile, &size)) {
        if (all.has_profile)
            gf_lose_named(&reader->losses, GF_PART_COLOUR, "an incomplete profile");
        return true;
    }
    ok = gf_bytes_append(&reader->metadata.icc, profile, size, error);
    free(profile);
    return ok;
}

static void set_density(j_compress_ptr codec, gf_density density) {
    if (density.x < 0.5 || density.y < 0.5 || density.x > UINT16_MAX || density.y > UINT16_MAX)
        return;
    codec->density_unit = density.per_inch;
    codec->X_density = (UINT16)lround(density.x);
    codec->Y_density = (UINT16)lround(density.y);
}

static bool is_apples_mark(gf_native_block block) {
    return block.tag == JPEG_APP0 && block.flags & GF_NEEDS_GAIN_MAP;
}

void gf_jpeg_start(j_compress_ptr codec, const gf_metadata *metadata, jvirt_barray_ptr *coefficients) {
    bool is_marked = false;
    for (gf_native_block block = {0}; gf_metadata_next_native(metadata, GPUFILTER_FORMAT_JPEG, &block);)
        is_marked |= is_apples_mark(block) && codec->write_JFIF_header;
    set_density(codec, metadata->density);
    codec->write_JFIF_header &= !is_marked;
    if (coefficients)
        jpeg_write_coefficients(codec, coefficients);
    else
        jpeg_start_compress(codec, TRUE);
    uint8_t header[JFIF_BYTES + 4] = {'J', 'F', 'I', 'F', 0, 1, 1, codec->density_unit, [JFIF_BYTES] = 'A',
                                      'M', 'P', 'F'};
    gf_put(header + 8, 4, true, (uint32_t)codec->X_density << 16 | codec->Y_density);
    if (is_marked)
        jpeg_write_marker(codec, JPEG_APP0, header, sizeof header);
}

// libjpeg takes a byte at a time, which is slow. It gets each run's last, and so empties a full buffer.
static void write_bytes(j_compress_ptr codec, const uint8_t *data, size_t size) {
    struct jpeg_destination_mgr *to = codec->dest;
    for (size_t at = 0; at < size; at++) {
        size_t count = GF_MIN(size - at, to->free_in_buffer) - 1;
        memcpy(to->next_output_byte, data + at, count);
        to->next_output_byte += count;
        to->free_in_buffer -= count;
        at += count;
        jpeg_write_m_byte(codec, data[at]);
    }
}

static void write_segment(j_compress_ptr codec, int marker, const void *prefix, size_t prefix_size,
                          const uint8_t *body, size_t size) {
    jpeg_write_m_header(codec, marker, (unsigned)(prefix_size + size));
    write_bytes(codec, prefix, prefix_size);
    write_bytes(codec, body, size);
}

static bool fits(gf_writer *writer, gf_part part, size_t size, size_t room) {
    if (size > room)
        gf_lose_named(&writer->losses, part, "too large for JPEG; PNG can hold it");
    return size && size <= room;
}

static void write_extension(j_compress_ptr codec, const gf_metadata *metadata) {
    gf_bytes whole = metadata->xmp_extension;
    uint8_t header[sizeof extension_prefix + EXTENSION_HEADER], *digest = header + sizeof extension_prefix;
    memcpy(header, extension_prefix, sizeof extension_prefix);
    memcpy(digest, metadata->xmp_digest, DIGEST_BYTES);
    gf_put(digest + DIGEST_BYTES, 4, true, (uint32_t)whole.size);
    for (size_t at = 0, room = MAX_SEGMENT - sizeof header; at < whole.size; at += room) {
        gf_put(digest + DIGEST_BYTES + 4, 4, true, (uint32_t)at);
        write_segment(codec, APP1, header, sizeof header, whole.data + at, GF_MIN(room, whole.size - at));
    }
}

bool gf_jpeg_write_markers(j_compress_ptr codec, gf_writer *writer, gf_bytes *scratch, gf_error *error) {
    const gf_metadata *metadata = writer->metadata;
    gf_bytes exif = metadata->exif, xmp = metadata->xmp;
    if (fits(writer, GF_PART_EXIF, exif.size, MAX_SEGMENT - sizeof exif_prefix))
        write_segment(codec, APP1, exif_prefix, sizeof exif_prefix, exif.data, exif.size);
    if (fits(writer, GF_PART_XMP, xmp.size, MAX_SEGMENT - sizeof xmp_prefix))
        write_segment(codec, APP1, xmp_prefix, sizeof xmp_prefix, xmp.data, xmp.size);
    if (fits(writer, GF_PART_COLOUR, metadata->icc.size, (size_t)255 * (MAX_SEGMENT - 14)))
        jpeg_write_icc_profile(codec, metadata->icc.data, (unsigned)metadata->icc.size);
    write_extension(codec, metadata);
    if (!gf_photoshop_write(metadata, scratch, error))
        return false;
    for (size_t at = 0, room = MAX_SEGMENT - sizeof photoshop_prefix; at < scratch->size; at += room)
        write_segment(codec, APP13, photoshop_prefix, sizeof photoshop_prefix, scratch->data + at,
                      GF_MIN(room, scratch->size - at));
    for (gf_native_block block = {0}; gf_metadata_next_native(metadata, GPUFILTER_FORMAT_JPEG, &block);)
        if (block.tag != GF_JPEG_TRAILER && !is_apples_mark(block))
            jpeg_write_marker(codec, (int)block.tag, block.data, (unsigned)block.size);
    if (metadata->gain_map.size)
        gf_jpeg_write_index(codec);
    return true;
}
