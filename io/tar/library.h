// libarchive, which is loaded on first use.
#pragma once
#include "io/module.h"
#include "io/tar/tar.h"
#include <archive.h>
#include <archive_entry.h>

#define GF_TAR_FUNCTIONS(X)              \
    X(archive_read_new)                  \
    X(archive_read_support_format_tar)   \
    X(archive_read_open)                 \
    X(archive_read_next_header2)         \
    X(archive_read_header_position)      \
    X(archive_read_data)                 \
    X(archive_read_free)                 \
    X(archive_write_new)                 \
    X(archive_write_set_format_gnutar)   \
    X(archive_write_set_bytes_per_block) \
    X(archive_write_open)                \
    X(archive_write_header)              \
    X(archive_write_data)                \
    X(archive_write_close)               \
    X(archive_write_free)                \
    X(archive_errno)                     \
    X(archive_error_string)              \
    X(archive_entry_new)                 \
    X(archive_entry_free)                \
    X(archive_entry_pathname)            \
    X(archive_entry_copy_pathname)       \
    X(archive_entry_hardlink)            \
    X(archive_entry_filetype)            \
    X(archive_entry_size)                \
    X(archive_entry_set_size)

typedef struct {
    GF_TAR_FUNCTIONS(GF_POINTER_TO)
} gf_libarchive_functions;
extern gf_libarchive_functions gf_libarchive;
