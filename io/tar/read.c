#include "io/tar/library.h"

#include "core/image.h"
#include <errno.h>
#include <fcntl.h>
#include <locale.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { BLOCK_BYTES = 256 << 10, RECORD_BYTES = 512 };

gf_libarchive_functions gf_libarchive;
static locale_t plain_locale;

static void start(void) {
    plain_locale = newlocale(LC_CTYPE_MASK, "C", NULL);
}

static gf_module module =
    GF_MODULE("tar", GF_TAR_FILE, "libarchive13", gf_libarchive, GF_TAR_FUNCTIONS, start);

static la_ssize_t read_block(struct archive *archive, void *user, const void **data) {
    (void)archive;
    gf_tar_reader *reader = user;
    ssize_t size;
    while ((size = read(reader->descriptor, reader->block, BLOCK_BYTES)) < 0 && errno == EINTR)
        continue;
    reader->failure = size < 0 ? errno : reader->failure;
    reader->ended = size <= 0;
    ssize_t used = size;
    while (used > 0 && !reader->block[used - 1])
        used--;
    if (used > 0)
        reader->last_data = reader->bytes_read + (uint64_t)used;
    reader->bytes_read += (uint64_t)GF_MAX(size, 0);
    *data = reader->block;
    return size;
}

static bool fail(const gf_tar_reader *reader, gf_error *error) {
    const char *cause = gf_libarchive.archive_error_string(reader->archive);
    if (reader->failure)
        return gf_fail_system(error, reader->failure, "read");
    if (gf_libarchive.archive_errno(reader->archive) == ENOMEM)
        return gf_fail_memory(error);
    if (reader->ended)
        return gf_fail_truncated(error);
    return gf_fail(error, GPUFILTER_BAD_FILE, "the shard is damaged: %s",
                   cause ? cause : "it makes no sense");
}

bool gf_tar_open(gf_tar_reader *reader, const char *path, gf_error *error) {
    *reader = (gf_tar_reader){.descriptor = -1};
    if (!gf_module_load(&module, error))
        return false;
    reader->descriptor = strcmp(path, "-") ? open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY)
                                           : fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0);
    if (reader->descriptor < 0 || fstat(reader->descriptor, &reader->identity) != 0)
        return gf_fail_system(error, errno, "open");
    if (S_ISFIFO(reader->identity.st_mode)) // fewer turns between us and its writer
        (void)fcntl(reader->descriptor, F_SETPIPE_SZ, 4 * BLOCK_BYTES);
    if (!(reader->block = malloc(BLOCK_BYTES)) || !(reader->archive = gf_libarchive.archive_read_new()) ||
        gf_libarchive.archive_read_support_format_tar(reader->archive) != ARCHIVE_OK)
        return gf_fail_memory(error);
    if (gf_libarchive.archive_read_open(reader->archive, reader, NULL, read_block, NULL) == ARCHIVE_OK)
        return true;
    if (reader->failure)
        return fail(reader, error);
    return gf_fail(error, GPUFILTER_BAD_FILE, "%s",
                   reader->bytes_read
                       ? "it is not a tar file; pipe a compressed one through gzip -dc or the like"
                       : "the file is empty");
}

// libarchive takes a file that is cut between two members for whole, and a header of zeros for the end.
static bool check_end(gf_tar_reader *reader, gf_error *error) {
    uint64_t end = (uint64_t)gf_libarchive.archive_read_header_position(reader->archive);
    while (!reader->ended && reader->last_data <= end)
        read_block(NULL, reader, &(const void *){NULL});
    if (reader->last_data > end)
        return gf_fail(error, GPUFILTER_BAD_FILE,
                       "data follows its end: it is damaged, or several shards in one");
    return (!reader->failure && reader->bytes_read >= end + RECORD_BYTES) || fail(reader, error);
}

// In any other locale, libarchive would recode and normalise a pax header's names. In this one it warns that
// it cannot, and keeps their bytes.
static int read_header(const gf_tar_reader *reader, gf_tar_member *member) {
    locale_t callers = uselocale(plain_locale);
    int status = gf_libarchive.archive_read_next_header2(reader->archive, member->header);
    member->name = gf_libarchive.archive_entry_pathname(member->header);
    uselocale(callers);
    const char *cause = gf_libarchive.archive_error_string(reader->archive);
    return status == ARCHIVE_WARN && cause && strstr(cause, "can't be converted") ? ARCHIVE_OK : status;
}

bool gf_tar_next(gf_tar_reader *reader, gf_tar_member *member, gf_error *error) {
    *member = (gf_tar_member){gf_libarchive.archive_entry_new()};
    if (!member->header)
        return gf_fail_memory(error);
    int status = read_header(reader, member);
    if (status == ARCHIVE_EOF) {
        gf_tar_free(member);
        return check_end(reader, error);
    }
    if (status != ARCHIVE_OK)
        return fail(reader, error);
    if (!member->name || !*member->name)
        return gf_fail(error, GPUFILTER_BAD_FILE, "the shard is damaged: a member has no name");
    mode_t type = gf_libarchive.archive_entry_filetype(member->header);
    member->kind = type == AE_IFLNK || gf_libarchive.archive_entry_hardlink(member->header) ? GF_TAR_LINK
                   : type == AE_IFREG                                                       ? GF_TAR_REGULAR
                                                                                            : GF_TAR_OTHER;
    member->size =
        member->kind == GF_TAR_REGULAR ? (uint64_t)gf_libarchive.archive_entry_size(member->header) : 0;
    return true;
}

bool gf_tar_read(gf_tar_reader *reader, gf_tar_member *member, gf_error *error) {
    if (!(member->data = malloc(member->size + 1)))
        return gf_fail_memory(error);
    la_ssize_t size =
        member->size ? gf_libarchive.archive_read_data(reader->archive, member->data, member->size) : 0;
    if (size < 0)
        return fail(reader, error);
    // libarchive stops at a sparse file's last data, before any hole at its end.
    memset((char *)member->data + size, 0, member->size - (size_t)size);
    return true;
}

void gf_tar_free(gf_tar_member *member) {
    if (member->header)
        gf_libarchive.archive_entry_free(member->header);
    free(member->data);
    *member = (gf_tar_member){0};
}

void gf_tar_close(gf_tar_reader *reader) {
    if (reader->archive)
        gf_libarchive.archive_read_free(reader->archive);
    if (reader->descriptor >= 0)
        close(reader->descriptor);
    free(reader->block);
}
