// Metadata for a TIFF page that is being written. libtiff takes only the tags that it knows, so EXIF's are
// written apart, and the two directories are then merged.
#pragma once
#include "io/tiff/file.h"

typedef struct {
    gf_ifd_source file; // whose `first` is the page's directory, once libtiff has written it
    gf_bytes exif;      // as written
    uint64_t origin;    // that its offsets count from
    uint64_t link;      // where the finished page points to the next
} gf_tiff_page;

#define gf_fail_reading_back(error) gf_fail(error, GPUFILTER_IO, "cannot read back what was written")

// Before the first row.
bool gf_tiff_begin_tags(gf_writer *writer, TIFF *handle, gf_tiff_page *page, gf_error *error);
// After libtiff has written its directory. `link` is the page before's, or 0 for the header's.
bool gf_tiff_end_tags(gf_tiff_page *page, uint64_t link, gf_error *error);
