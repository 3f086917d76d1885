#include "io/tiff/pages.h"

#include "io/metadata/exif.h"
#include "io/trailer.h"
#include <string.h>
#include <tiff.h>

enum { MOST_BELOW_A_PAGE = 64 }; // directories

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
    gf_ifd page;
    int directories_left; // below that page; they can form a loop
    uint64_t end;         // of all that has been pointed to
} survey;

// A thumbnail or a level of a pyramid. Some writers put the mark on pages of full size, or on a slide's
// label.
static bool is_preview(const gf_ifd_source *source, gf_ifd page, gf_ifd directory) {
    uint64_t width = number(source, directory, TIFFTAG_IMAGEWIDTH);
    if (!width) // as in EXIF
        return number(source, directory, TIFFTAG_JPEGIFOFFSET) != 0;
    if (!is_marked_reduced(source, directory))
        return false;
    gf_shape full = {(int)GF_CLAMP(number(source, page, TIFFTAG_IMAGEWIDTH), 1, GF_MAX_SIDE),
                     (int)GF_CLAMP(number(source, page, TIFFTAG_IMAGELENGTH), 1, GF_MAX_SIDE)};
    return gf_could_be_preview(full, width, number(source, directory, TIFFTAG_IMAGELENGTH), 0.05);
}

static bool is_mask(const gf_ifd_source *source, gf_ifd directory) {
    return number(source, directory, TIFFTAG_SUBFILETYPE) & FILETYPE_MASK;
}

// Passes over previews and masks. 0 after the last page; a link to nowhere is a page that cannot be read.
static uint64_t page_after(const gf_ifd_source *source, uint64_t at) {
    gf_ifd page = gf_ifd_at(source, at), next = page;
    for (int left = MOST_BELOW_A_PAGE; next.next && left; left--) {
        at = next.next;
        next = gf_ifd_at(source, at);
        if (!next.count || !(is_preview(source, page, next) || is_mask(source, next)))
            return at;
    }
    return next.next;
}

// If the pages form a loop, those before it closes. Brent's way of finding one needs no list of them.
static int count_pages(const gf_ifd_source *source) {
    uint64_t mark = source->first, at = page_after(source, mark);
    int pages = 1, loop = 1;
    for (int stride = 1; at && at != mark && pages <= 3 * GF_MAX_PAGES; pages++, loop++) {
        if (loop == stride) {
            mark = at;
            stride *= 2;
            loop = 0;
        }
        at = page_after(source, at);
    }
    if (!at || at != mark)
        return pages;
    mark = at = source->first;
    for (pages = 0; pages < loop || at != mark; pages++) {
        at = page_after(source, at);
        mark = pages < loop ? mark : page_after(source, mark);
    }
    return pages;
}

bool gf_tiff_find_page(gf_reader *reader, gf_ifd_source *source, gf_error *error) {
    gf_bookmark *mark = reader->bookmark;
    if (!mark->pages || mark->page > reader->asked.page)
        *mark = (gf_bookmark){0, mark->pages ? mark->pages : count_pages(source), source->first};
    if (!gf_reader_set_pages(reader, mark->pages, error))
        return false;
    if (reader->asked.page >= mark->pages)
        return gf_fail_no_page(mark->pages, error);
    for (; mark->page < reader->asked.page; mark->page++)
        mark->at = page_after(source, mark->at);
    source->first = mark->at;
    if (number(source, gf_ifd_at(source, mark->at), TIFFTAG_IMAGEDEPTH) > 1)
        gf_lose_named(&reader->losses, GF_PART_PAGES, "a volume");
    return true;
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
        if (seen->directories_left > 0 && is_preview(seen->source, seen->page, directory))
            visit(seen, directory);
        else
            gf_lose_named(&seen->reader->losses, GF_PART_PAGES, "in sub-directories");
        at = directory.next;
    }
}

// tifffile copies it after each directory of a stack, and points at the first.
static bool ends_with_spare_resolution(const gf_ifd_source *source, uint64_t end) {
    uint8_t used[16], spare[sizeof used];
    gf_ifd_entry entry = gf_ifd_find(source, gf_ifd_at(source, source->first), TIFFTAG_XRESOLUTION);
    return source->size - end == sizeof spare && entry.count &&
           gf_ifd_read(source, entry.at, used, sizeof used) &&
           gf_ifd_read(source, end, spare, sizeof spare) && !memcmp(used, spare, sizeof used);
}

void gf_tiff_account_for_rest(gf_reader *reader, const gf_ifd_source *source) {
    survey seen = {reader, source};
    uint64_t at = source->first;
    for (int page = 0; page <= reader->further_pages; page++) {
        uint64_t next_page = page_after(source, at);
        seen.page = gf_ifd_at(source, at);
        seen.directories_left = 2 * MOST_BELOW_A_PAGE;
        if (!seen.page.count) // the rest may be this page's
            return;
        for (gf_ifd directory = seen.page; seen.directories_left > 0;
             directory = gf_ifd_at(source, directory.next)) {
            visit(&seen, directory);
            if (directory.at != at && is_mask(source, directory))
                gf_lose_named(&reader->losses, GF_PART_ALPHA, "a transparency mask");
            if (!directory.next || directory.next == next_page)
                break;
        }
        at = next_page;
    }
    if (!gf_is_lost(&reader->losses, GF_PART_PAGES) && !ends_with_spare_resolution(source, seen.end))
        gf_account_for_trailer(reader, seen.end, source->size);
}
