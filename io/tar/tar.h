// Tar files as streams of members, on libarchive. Names are bytes, and never paths.
#pragma once
#include "io/file.h"
#include <sys/stat.h>

typedef struct {
    struct archive_entry *header; // NULL past the last
    const char *name;
    enum { GF_TAR_REGULAR, GF_TAR_LINK, GF_TAR_OTHER } kind;
    uint64_t size;
    void *data; // NULL until it is read
} gf_tar_member;

typedef struct {
    struct archive *archive;
    int descriptor;
    struct stat identity;
    uint8_t *block;
    uint64_t bytes_read, last_data; // the second is just past the last byte that is not zero
    int failure;                    // a read's errno
    bool ended;
} gf_tar_reader;

// "-" is standard input. Close it whether or not this succeeds.
bool gf_tar_open(gf_tar_reader *reader, const char *path, gf_error *error);
// At the end it checks that the archive is whole. Free the member whether or not these succeed.
bool gf_tar_next(gf_tar_reader *reader, gf_tar_member *member, gf_error *error);
bool gf_tar_read(gf_tar_reader *reader, gf_tar_member *member, gf_error *error);
void gf_tar_free(gf_tar_member *member);
void gf_tar_close(gf_tar_reader *reader);

typedef struct {
    struct archive *archive;
    gf_file *file;
    gf_error failure;
} gf_tar_writer;

// After gf_tar_open has succeeded. Free it whether or not these do.
bool gf_tar_begin(gf_tar_writer *writer, gf_file *file, gf_error *error);
// With its header's time, owner and mode, but its own name, size and data.
bool gf_tar_add(gf_tar_writer *writer, const gf_tar_member *member, gf_error *error);
bool gf_tar_end(gf_tar_writer *writer, gf_error *error);
void gf_tar_writer_free(gf_tar_writer *writer);
