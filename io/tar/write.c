// GNU's format holds names of any length as they are, so the bytes do not depend on the locale.
#include "io/tar/library.h"

static la_ssize_t write_block(struct archive *archive, void *user, const void *data, size_t size) {
    (void)archive;
    gf_tar_writer *writer = user;
    return !writer->failure.status && gf_write(writer->file, data, size, &writer->failure) ? (la_ssize_t)size
                                                                                           : -1;
}

static bool check(gf_tar_writer *writer, bool ok, gf_error *error) {
    if (!ok && !writer->failure.status) {
        const char *cause = gf_libarchive.archive_error_string(writer->archive);
        gf_set_error(&writer->failure, GPUFILTER_IO, "cannot write: %s", cause ? cause : "libarchive failed");
    }
    if (!ok)
        *error = writer->failure;
    return ok;
}

bool gf_tar_begin(gf_tar_writer *writer, gf_file *file, gf_error *error) {
    *writer = (gf_tar_writer){gf_libarchive.archive_write_new(), file};
    if (!writer->archive)
        return gf_fail_memory(error);
    bool ok =
        gf_libarchive.archive_write_set_format_gnutar(writer->archive) == ARCHIVE_OK &&
        gf_libarchive.archive_write_set_bytes_per_block(writer->archive, 0) == ARCHIVE_OK &&
        gf_libarchive.archive_write_open(writer->archive, writer, NULL, write_block, NULL) == ARCHIVE_OK;
    return check(writer, ok, error);
}

bool gf_tar_add(gf_tar_writer *writer, const gf_tar_member *member, gf_error *error) {
    if (member->name != gf_libarchive.archive_entry_pathname(member->header))
        gf_libarchive.archive_entry_copy_pathname(member->header, member->name);
    gf_libarchive.archive_entry_set_size(member->header, (la_int64_t)member->size);
    bool ok = gf_libarchive.archive_write_header(writer->archive, member->header) == ARCHIVE_OK;
    if (ok && member->size)
        ok = (uint64_t)gf_libarchive.archive_write_data(writer->archive, member->data, member->size) ==
             member->size;
    return check(writer, ok, error);
}

bool gf_tar_end(gf_tar_writer *writer, gf_error *error) {
    return check(writer, gf_libarchive.archive_write_close(writer->archive) == ARCHIVE_OK, error);
}

void gf_tar_writer_free(gf_tar_writer *writer) {
    if (!writer->archive)
        return;
    gf_libarchive.archive_write_close(writer->archive); // after a fatal error, freeing alone would leak
    gf_libarchive.archive_write_free(writer->archive);
}
