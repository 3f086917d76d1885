// The table of file formats.
#pragma once
#include "io/codec.h"

typedef struct {
    const char *name;
    const char *extensions[24]; // the usual one first
    const gf_reader_ops *reader;
    const gf_writer_ops *writer;
    const char *missing_library; // why a build has neither
} gf_format;

// The format must be a valid one.
const gf_format *gf_format_info(gpufilter_format format);
bool gf_format_check(gpufilter_format format, bool writing, gf_error *error);

// Looks at the first bytes. `path`, which may be NULL, tells camera raw files from the TIFF that they
// resemble.
gpufilter_format gf_format_sniff(FILE *file, const char *path);
