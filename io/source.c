#include "io/source.h"

#include "io/output.h"
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

// Gives up early on what is plainly no image, since a stream may have no end.
static bool spool(gf_file *file, int descriptor, gf_error *error) {
    if (!gf_spool_open(file, error))
        return false;
    char buffer[1 << 16];
    for (ssize_t size; (size = read(descriptor, buffer, sizeof buffer)) != 0;) {
        if (size < 0 && errno == EINTR)
            continue;
        if (size < 0)
            return gf_fail_system(error, errno, "read");
        if (!gf_write(file, buffer, (size_t)size, error) || !gf_flush(file, error))
            return gf_fail_system(error, file->failure, "write a temporary file in $TMPDIR or /tmp");
        if (file->size >= sizeof buffer && !gf_format_sniff(file, NULL))
            break;
    }
    return true;
}

static bool keep_to_range(gf_file *file, const gpufilter_source *from, gf_error *error) {
    if (from->offset > file->size || from->length > file->size - from->offset)
        return gf_fail(error, GPUFILTER_BAD_FILE, "the range runs past the end of the file");
    file->origin = from->offset;
    file->size = from->length ? from->length : file->size - from->offset;
    return true;
}

static bool open_file(gf_source *source, const gpufilter_source *from, gf_error *error) {
    int descriptor = source->path ? open(source->path, O_RDONLY | O_CLOEXEC | O_NOCTTY)
                                  : fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0);
    if (descriptor < 0)
        return gf_fail_system(error, errno, "open");
    bool ok = fstat(descriptor, &source->identity) == 0 || gf_fail_system(error, errno, "open");
    if (ok && S_ISREG(source->identity.st_mode) && (source->path || lseek(descriptor, 0, SEEK_CUR) == 0)) {
        source->file = gf_file_on_disk(descriptor, 0, (uint64_t)source->identity.st_size);
        if (!source->path) // as if it had been read to its end
            lseek(descriptor, 0, SEEK_END);
        ok = keep_to_range(&source->file, from, error);
        source->is_part = source->file.size < (uint64_t)source->identity.st_size;
        return ok;
    }
    if (ok && (from->offset || from->length))
        ok = gf_fail(error, GPUFILTER_BAD_ARGUMENT, "a range needs a regular file");
    ok = ok && spool(&source->file, descriptor, error);
    close(descriptor);
    return ok;
}

static bool recognise(gf_source *source, gf_error *error) {
    const char *path = source->is_part ? NULL : source->path;
    const uint8_t *start;
    source->file.position = 0;
    // The reader is about to want these bytes too.
    if (!gf_peek(&source->file, &start))
        return source->file.failure ? gf_fail_system(error, source->file.failure, "read")
                                    : gf_fail(error, GPUFILTER_BAD_FILE, "the file is empty");
    source->format = gf_format_sniff(&source->file, path);
    return source->format ? gf_format_check(source->format, false, error) : gf_fail_unrecognised(path, error);
}

bool gf_source_open(gf_source *source, const gpufilter_source *from, gf_error *error) {
    *source = (gf_source){.path = from->path && strcmp(from->path, "-") != 0 ? from->path : NULL};
    if (from->path)
        return open_file(source, from, error) && recognise(source, error);
    source->file = gf_file_over((const uint8_t *)from->data + from->offset, from->length);
    return recognise(source, error);
}

bool gf_source_open_regular(gf_source *source, const gpufilter_source *from, gf_error *error) {
    struct stat status;
    if (!from->path)
        return gf_source_open(source, from, error);
    *source = (gf_source){.path = from->path};
    if (stat(from->path, &status) == 0 && !S_ISREG(status.st_mode))
        return gf_fail(error, GPUFILTER_IO, "cannot read: it is not a regular file");
    return open_file(source, from, error) && recognise(source, error);
}

static bool same_time(struct timespec a, struct timespec b) {
    return a.tv_sec == b.tv_sec && a.tv_nsec == b.tv_nsec;
}

// An editor can put the modification time back, but not the time of change. That also moves with the count of
// links.
bool gf_source_check_unchanged(const gf_source *source, bool strictly, gf_error *error) {
    const struct stat *before = &source->identity;
    struct stat now;
    if (!source->path || !S_ISREG(before->st_mode))
        return true;
    if (stat(source->path, &now) != 0)
        return gf_fail(error, GPUFILTER_IO,
                       "it went away while it was being filtered, so nothing was written");
    bool same = now.st_dev == before->st_dev && now.st_ino == before->st_ino &&
                now.st_size == before->st_size && same_time(now.st_mtim, before->st_mtim) &&
                (!strictly || now.st_nlink != before->st_nlink || same_time(now.st_ctim, before->st_ctim));
    return same ||
           gf_fail(error, GPUFILTER_IO, "it changed while it was being filtered, so nothing was written");
}

void gf_source_close(gf_source *source) {
    gf_file_close(&source->file);
}
