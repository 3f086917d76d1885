#include "io/tiff/write_tags.h"

#include "io/metadata/exif.h"
#include "io/metadata/exif_from_tiff.h"
#include <math.h>

enum { HEADER_BYTES = 8, LARGEST_EXIF = 64 << 20 };

// EXIF's own resolution is exact, and keeps its unit.
static bool has_density(gf_bytes exif, gf_density wanted) {
    gf_density own = gf_exif_density(exif);
    return own.per_inch == wanted.per_inch && fabs(own.x / wanted.x - 1) < 1e-6 &&
           fabs(own.y / wanted.y - 1) < 1e-6;
}

static void set_bytes(TIFF *handle, uint32_t tag, gf_bytes bytes) {
    if (bytes.size)
        TIFFSetField(handle, tag, (uint32_t)bytes.size, bytes.data);
}

static void set_fields(const gf_metadata *metadata, gf_bytes exif, TIFF *handle) {
    if (metadata->orientation > 1)
        TIFFSetField(handle, TIFFTAG_ORIENTATION, metadata->orientation);
    if (metadata->density.x > 0 && !has_density(exif, metadata->density)) {
        TIFFSetField(handle, TIFFTAG_XRESOLUTION, metadata->density.x);
        TIFFSetField(handle, TIFFTAG_YRESOLUTION, metadata->density.y);
        TIFFSetField(handle, TIFFTAG_RESOLUTIONUNIT,
                     metadata->density.per_inch ? RESUNIT_INCH : RESUNIT_NONE);
    }
    set_bytes(handle, TIFFTAG_ICCPROFILE, metadata->icc);
    set_bytes(handle, TIFFTAG_XMLPACKET, metadata->xmp);
    set_bytes(handle, TIFFTAG_RICHTIFFIPTC, metadata->iptc);
    set_bytes(handle, TIFFTAG_PHOTOSHOP, metadata->photoshop);
}

// EXIF counts its offsets from a TIFF header, so placed over this file's, they all stay true. Anywhere else,
// only the first directory's values are of use.
static bool select_exif(gf_writer *writer, gf_tiff_page *page, gf_error *error) {
    gf_ifd_source source = {.data = writer->metadata->exif.data, .size = writer->metadata->exif.size};
    if (!gf_ifd_start(&source))
        return true;
    gf_ifd first = gf_ifd_at(&source, source.first);
    if (!first.at)
        gf_lose_named(&writer->losses, GF_PART_EXIF, "unreadable");
    gf_ifd_list entries = {0};
    for (size_t i = 0; i < first.count; i++) {
        gf_ifd_entry entry = gf_ifd_entry_at(&source, first, i);
        if (!entry.count || gf_tag_is_structural(entry.tag))
            continue;
        if (source.big_endian != page->file.big_endian ||
            (page->origin && (entry.tag == GF_TAG_EXIF_DIRECTORY || entry.tag == GF_TAG_GPS_DIRECTORY)))
            gf_lose_named(&writer->losses, GF_PART_EXIF,
                          page->file.big_tiff ? "no place in a TIFF this large" : "no place on a later page");
        else if (!gf_tag_is_descriptive(entry.tag) || !gf_ifd_list_add(&entries, entry))
            gf_lose_named(&writer->losses, GF_PART_EXIF, "tag %u", entry.tag);
    }
    return gf_exif_from_entries(&source, &entries, LARGEST_EXIF, &page->exif, &writer->losses, error);
}

bool gf_tiff_begin_tags(gf_writer *writer, TIFF *handle, gf_tiff_page *page, gf_error *error) {
    gf_file *file = writer->file;
    page->origin = GF_ROUND_UP(file->size, 2) - HEADER_BYTES;
    if (!select_exif(writer, page, error))
        return false;
    set_fields(writer->metadata, page->exif, handle);
    file->position = page->origin + HEADER_BYTES;
    return !page->exif.size ||
           gf_write(file, page->exif.data + HEADER_BYTES, page->exif.size - HEADER_BYTES, error);
}

// Where a tag is in both, libtiff's stays.
static void merge_entries(const gf_ifd_source *file, const gf_ifd_source *exif, uint64_t origin,
                          gf_ifd_list *all) {
    gf_ifd own = gf_ifd_at(file, file->first), more = gf_ifd_at(exif, exif->first);
    for (size_t i = 0; i < own.count; i++)
        gf_ifd_list_add(all, gf_ifd_entry_at(file, own, i));
    for (size_t i = 0; i < more.count; i++) {
        gf_ifd_entry entry = gf_ifd_entry_at(exif, more, i);
        entry.at += origin;
        gf_ifd_list_add(all, entry);
    }
}

static bool write_number(const gf_ifd_source *to, int size, uint64_t value, gf_error *error) {
    uint8_t bytes[8];
    gf_put(bytes, size, to->big_endian, value);
    return gf_write(to->file, bytes, (size_t)size, error);
}

// Appends a directory of all the entries, whose values are in the file already, and makes it the page's.
static bool append_merged(gf_tiff_page *page, const gf_ifd_source *added, gf_error *error) {
    gf_ifd_source *written = &page->file;
    gf_ifd_list all = {0};
    merge_entries(written, added, page->origin, &all);
    int word = gf_ifd_word(written->big_tiff), padding = (int)(written->size % 2);
    written->file->position = written->size;
    bool ok = write_number(written, padding, 0, error) &&
              write_number(written, written->big_tiff ? 8 : 2, all.count, error);
    for (size_t i = 0; ok && i < all.count; i++) {
        uint8_t stored[GF_IFD_LARGEST_ENTRY];
        size_t size = gf_ifd_put_entry(written, all.entries[i], all.entries[i].at, written->big_tiff, stored);
        ok = gf_write(written->file, stored, size, error);
    }
    written->first = written->size + (uint64_t)padding;
    page->link = written->file->position;
    return ok && write_number(written, word, 0, error);
}

bool gf_tiff_end_tags(gf_tiff_page *page, uint64_t link, gf_error *error) {
    gf_ifd_source *written = &page->file, added = {.data = page->exif.data, .size = page->exif.size};
    int word = gf_ifd_word(written->big_tiff);
    if (!gf_flush(written->file, error))
        return false;
    written->size = written->file->size;
    gf_ifd own = gf_ifd_at(written, written->first);
    if (!own.count)
        return gf_fail_reading_back(error);
    page->link = own.end - (uint64_t)word;
    if (gf_ifd_start(&added) && !append_merged(page, &added, error))
        return false;
    written->file->position = link ? link : (uint64_t)word;
    return write_number(written, word, written->first, error);
}
