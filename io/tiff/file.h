// libtiff on one of our streams, with its messages kept to this file's handle.
#pragma once
#include "io/codec.h"
#include "io/metadata/ifd.h"
#include "io/tiff/messages.h"

typedef struct {
    gf_tiff_listener listener; // first, so that libtiff's pointer is ours
    TIFF *handle;
    gf_file *file;
    bool decoding;    // a codec's warnings then mean lost pixels
    gf_error problem; // the first since it was cleared
    // What libtiff sees in place of the file's header, so that it takes any page for the first.
    uint8_t header[16];
    size_t header_bytes;
} gf_tiff;

// `page` gives the file's form and the directory to read, if any. With NULL, libtiff has the real header.
bool gf_tiff_open(gf_tiff *tiff, gf_file *file, const gf_ifd_source *page, const char *mode, gf_error *error);
// Where libtiff has written its directory, after it was opened with a `page`.
uint64_t gf_tiff_directory_written(const gf_tiff *tiff);
// Passes if `ok` and nothing has gone wrong meanwhile.
bool gf_tiff_check(const gf_tiff *tiff, bool ok, gf_error *error);
void gf_tiff_close(gf_tiff *tiff);

// A field of 16 bits, or its default.
uint16_t gf_tiff_short(TIFF *handle, uint32_t tag);

#define gf_tiff_refuse(what, error) \
    gf_fail(error, GPUFILTER_UNSUPPORTED, "%s cannot be read; convert it to 8- or 16-bit RGB first", what)
