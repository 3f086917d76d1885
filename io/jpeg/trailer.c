// What follows a JPEG's end marker: previews, gain maps, videos, and phones' notes.
#include "io/trailer.h"
#include "io/jpeg/jpeg.h"
#include "io/jpeg/layout.h"

#include <string.h>

// Samsung ends a photo with blocks, their directory "SEFH", its size, and "SEFT". Entries count back from the
// directory, so it can all be moved. A small one holds only notes, such as the time in UTC.
bool gf_jpeg_read_trailer(gf_reader *reader, gf_jpeg_rest *rest, gf_error *error) {
    enum { MOST_NOTES = 4096, HEADER = 12, ENTRY = 12 };
    uint8_t tail[MOST_NOTES];
    size_t size = GF_MIN(reader->file->size, sizeof tail);
    rest->end = reader->file->size;
    if (size < 8 || !gf_read_at(reader->file, rest->end - 4, tail, 4) || memcmp(tail, "SEFT", 4) != 0 ||
        !gf_read_at(reader->file, rest->end - size, tail, size))
        return true;
    size_t length = gf_get(tail + size - 8, 4, false), directory = size - 8 - length, furthest = 0;
    if (length < HEADER || length > size - 8 || memcmp(tail + directory, "SEFH", 4) != 0)
        return true;
    for (size_t at = HEADER; at + ENTRY <= length; at += ENTRY)
        furthest = GF_MAX(furthest, gf_get(tail + directory + at + 4, 4, false));
    if (furthest > directory)
        return true;
    gf_native_block notes = {GF_JPEG_TRAILER, tail + directory - furthest, furthest + length + 8};
    // These point at a video or another picture by its place in the file.
    if (memmem(notes.data, notes.size, "MotionPhoto", 11) || memmem(notes.data, notes.size, "DualShot", 8))
        return true;
    rest->end -= notes.size;
    return gf_metadata_add_native(&reader->metadata, notes, &reader->losses, error);
}

bool gf_jpeg_write_trailer(const gf_writer *writer, gf_error *error) {
    for (gf_native_block block = {0};
         gf_metadata_next_native(writer->metadata, GPUFILTER_FORMAT_JPEG, &block);)
        if (block.tag == GF_JPEG_TRAILER)
            return gf_write(writer->file, block.data, block.size, error);
    return true;
}

// Some makers put a short header before a preview, and overwrite its first byte.
static gf_jpeg_layout picture_near(gf_file *file, uint64_t start, uint64_t end) {
    uint8_t head[64];
    size_t size = GF_MIN(end - start, sizeof head);
    const uint8_t *found = gf_read_at(file, start, head, size) ? memmem(head, size, "\xD8\xFF", 2) : NULL;
    return found ? gf_walk_jpeg(file, (long)start + (found - head) + 1, false) : (gf_jpeg_layout){0};
}

// Older cameras list a preview in the maker's note, each in its own way, but all give its size there. Sony
// counts a header of 32 bytes too.
static bool exif_gives_size(gf_bytes exif, uint64_t size) {
    for (size_t at = 0; at + 4 <= exif.size; at++)
        for (int big_endian = 0; big_endian < 2; big_endian++) {
            uint32_t number = gf_get(exif.data + at, 4, big_endian);
            if (number == size || number == size + 32)
                return true;
        }
    return false;
}

// Previews are often made for a screen of another shape.
static bool is_preview(const gf_reader *reader, const gf_jpeg_rest *rest, gf_jpeg_layout picture, int count) {
    if (rest->has_gain_map || rest->index.frames || rest->index.others ||
        !gf_could_be_preview(reader->shape, (uint64_t)picture.width, (uint64_t)picture.height, 0.45))
        return false;
    return count < rest->index.previews ||
           exif_gives_size(rest->exif, (uint64_t)(picture.end - picture.start)) ||
           exif_gives_size(rest->exif, rest->end - (uint64_t)picture.start);
}

static gf_part kind_of(const gf_reader *reader, const gf_jpeg_rest *rest, gf_jpeg_layout picture) {
    bool as_large = (uint64_t)picture.width * (uint64_t)picture.height >= gf_pixel_count(reader->shape);
    if (rest->index.frames || (as_large && !rest->has_gain_map && !reader->gain_map.size))
        return GF_PART_PAGES;
    return rest->has_gain_map && !reader->gain_map.size ? GF_PART_GAIN_MAP : GF_PART_ATTACHMENT;
}

void gf_jpeg_account_for_trailer(gf_reader *reader, const gf_jpeg_rest *rest, uint64_t start) {
    enum { MOST_PICTURES = 64 };
    for (int count = 0; count < MOST_PICTURES; count++) {
        uint64_t content = gf_skip_padding(reader->file, start, rest->end);
        gf_jpeg_layout picture =
            content < rest->end ? picture_near(reader->file, content, rest->end) : (gf_jpeg_layout){0};
        if (!picture.scan || !picture.end)
            break;
        // A gain map's fate is decided for each output, and so is that of frames when some are chosen.
        bool is_offered = (uint64_t)picture.start == reader->gain_map.at ||
                          (rest->index.frames && reader->asked.picks_page);
        if (!is_offered && !is_preview(reader, rest, picture, count))
            gf_lose(&reader->losses, kind_of(reader, rest, picture));
        start = (uint64_t)picture.end;
    }
    gf_account_for_trailer(reader, start, rest->end);
}
