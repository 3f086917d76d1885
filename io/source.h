// An image's bytes, in a file or in memory. They can be read more than once, even from a pipe.
#pragma once
#include "io/format.h"
#include <sys/stat.h>

typedef struct {
    gf_file file;
    const char *path;     // or NULL
    struct stat identity; // of what was named, not of a spooled copy
    bool is_part;         // of that file
    gf_bookmark bookmark;
    gpufilter_format format; // one that this build reads
} gf_source;

// From a path or data. Close it whether or not this succeeds.
bool gf_source_open(gf_source *source, const gpufilter_source *from, gf_error *error);
// The same, but a path must be a regular file's, and "-" is one like any other.
bool gf_source_open_regular(gf_source *source, const gpufilter_source *from, gf_error *error);
// Whether its path still leads to the file that was read. It may be closed by now.
bool gf_source_check_unchanged(const gf_source *source, bool strictly, gf_error *error);
void gf_source_close(gf_source *source);
