#include "io/tiff/pages.h"

#include "io/metadata/exif.h"
#include "io/trailer.h"
#include <limits.h>
#include <string.h>
#include <tiff.h>

static uint64_t number(const gf_ifd_source *source, gf_ifd directory, int tag) {
    return gf_ifd_number(source, gf_ifd_find(source, directory, tag), 0);
}

static bool is_marked_reduced(const gf_ifd_source *source, gf_ifd directory) {
    return number(source, directory, TIFFTAG_SUBFILETYPE) & FILETYPE_REDUCEDIMAGE ||
           number(source, directory, TIFFTAG_OSUBFILETYPE) == OFILETYPE_REDUCEDIMAGE;
}

bool gf_tiff_is_camera_raw(const gf_ifd_source *source) {
    gf_ifd first = gf_ifd_at(source, source->first);
    // Canon's mark is where other files have their first samples, so the rest of its header must fit too.
    uint8_t mark[4];
    if (first.at == 16 && first.next && gf_ifd_read(source, 8, mark, 4) && !memcmp(mark, "CR\2\0", 4))
        return true;
    return gf_ifd_find(source, first, TIFFTAG_DNGVERSION).count ||
           (is_marked_reduced(source, first) && gf_ifd_find(source, first, TIFFTAG_SUBIFD).count);
}

typedef struct {
    gf_reader *reader;
    const gf_ifd_source *source;
    int directories_left; // they can form a loop
    uint64_t end;         // of all that has been pointed to
} survey;

// A thumbnail or a level of a pyramid. Some writers put the mark on pages of full size, or on a slide's
// label.
static bool is_preview(const survey *seen, gf_ifd directory) {
    uint64_t width = number(seen->source, directory, TIFFTAG_IMAGEWIDTH);
    if (!width) // as in EXIF
        return number(seen->source, directory, TIFFTAG_JPEGIFOFFSET) != 0;
    return is_marked_reduced(seen->source, directory) &&
           gf_could_be_preview(seen->reader->shape, width,
                               number(seen->source, directory, TIFFTAG_IMAGELENGTH), 0.05);
}

static void reach(survey *seen, uint64_t at, uint64_t size) {
    uint64_t file_end = seen->source->size;
    seen->end = GF_MAX(seen->end, at > file_end || size > file_end - at ? file_end : at + size);
}

// From the last, which often ends the file. One of no stated size may run to the end.
static void reach_blocks(survey *seen, gf_ifd directory, gf_ifd_entry offsets, int sizes_tag) {
    gf_ifd_entry sizes = gf_ifd_find(seen->source, directory, sizes_tag);
    for (uint64_t i = offsets.bytes ? offsets.count : 0; i-- > 0 && seen->end < seen->source->size;) {
        uint64_t at = gf_ifd_number(seen->source, offsets, i), size = gf_ifd_number(seen->source, sizes, i);
        reach(seen, at, at && !size ? UINT64_MAX : size);
    }
}

static void visit_images(survey *seen, uint64_t at);

// NOLINTNEXTLINE(misc-no-recursion): directories_left bounds the depth
static void visit(survey *seen, gf_ifd directory) {
    const gf_ifd_source *source = seen->source;
    if (seen->directories_left-- <= 0)
        return;
    reach(seen, directory.end, 0);
    gf_ifd_entry blocks = {0};
    for (size_t i = 0; i < directory.count; i++) {
        gf_ifd_entry entry = gf_ifd_entry_at(source, directory, i);
        reach(seen, entry.at, entry.bytes);
        switch (entry.tag) {
        case TIFFTAG_STRIPOFFSETS:
        case TIFFTAG_TILEOFFSETS:
            blocks = entry;
            break;
        case TIFFTAG_EXIFIFD:
        case TIFFTAG_GPSIFD:
        case GF_TAG_INTEROP_DIRECTORY:
        case TIFFTAG_GLOBALPARAMETERSIFD:
            visit(seen, gf_ifd_at(source, gf_ifd_number(source, entry, 0)));
            break;
        case TIFFTAG_SUBIFD:
            for (uint64_t j = 0; entry.bytes && j < entry.count && seen->directories_left >= 0; j++)
                visit_images(seen, gf_ifd_number(source, entry, j));
            break;
        default:
            break;
        }
    }
    reach_blocks(seen, directory, gf_ifd_find(source, directory, TIFFTAG_JPEGIFOFFSET),
                 TIFFTAG_JPEGIFBYTECOUNT);
    reach_blocks(seen, directory, blocks,
                 blocks.tag == TIFFTAG_TILEOFFSETS ? TIFFTAG_TILEBYTECOUNTS : TIFFTAG_STRIPBYTECOUNTS);
}

// NOLINTNEXTLINE(misc-no-recursion): as above
static void visit_images(survey *seen, uint64_t at) {
    while (at && !gf_is_lost(&seen->reader->losses, GF_PART_PAGES)) {
        gf_ifd directory = gf_ifd_at(seen->source, at);
        if (seen->directories_left > 0 && is_preview(seen, directory))
            visit(seen, directory);
        else
            gf_lose(&seen->reader->losses, GF_PART_PAGES);
        at = directory.next;
    }
}

// Directories that loop or overlap soon add up to more than the file.
static int count_further_pages(const survey *seen, gf_ifd first) {
    int pages = 0;
    uint64_t bytes = 0;
    for (gf_ifd page = gf_ifd_at(seen->source, first.next); page.count && page.at != first.at;
         page = gf_ifd_at(seen->source, page.next == page.at ? 0 : page.next)) {
        bytes += page.end - page.at;
        if (bytes > seen->source->size || pages == INT_MAX - 1)
            break;
        pages += !is_preview(seen, page);
    }
    return pages;
}

void gf_tiff_account_for_rest(gf_reader *reader, const gf_ifd_source *source) {
    survey seen = {reader, source, .directories_left = 64};
    gf_ifd first = gf_ifd_at(source, source->first);
    if (number(source, first, TIFFTAG_IMAGEDEPTH) > 1)
        gf_lose_named(&reader->losses, GF_PART_PAGES, "a volume");
    reader->further_pages = count_further_pages(&seen, first);
    visit_images(&seen, first.next);
    visit(&seen, first);
    if (!gf_is_lost(&reader->losses, GF_PART_PAGES))
        gf_account_for_trailer(reader, seen.end, source->size);
}
