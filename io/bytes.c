#include "io/bytes.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

bool gf_bytes_append(gf_bytes *bytes, const void *data, size_t size, gf_error *error) {
    uint8_t *grown = realloc(bytes->data, bytes->size + size + 1);
    if (!grown)
        return gf_fail_memory(error);
    if (data)
        memcpy(grown + bytes->size, data, size);
    else
        memset(grown + bytes->size, 0, size);
    *bytes = (gf_bytes){grown, bytes->size + size};
    grown[bytes->size] = 0;
    return true;
}

void gf_bytes_free(gf_bytes *bytes) {
    free(bytes->data);
    *bytes = (gf_bytes){0};
}

bool gf_starts_with(const uint8_t *data, size_t size, const char *prefix, size_t prefix_size) {
    return size >= prefix_size && !memcmp(data, prefix, prefix_size);
}

bool gf_read_at(FILE *file, uint64_t offset, void *data, size_t size) {
    return pread(fileno(file), data, size, (off_t)offset) == (ssize_t)size;
}

bool gf_read(FILE *file, void *data, size_t size, gf_error *error) {
    if (fread(data, 1, size, file) == size)
        return true;
    return ferror(file) ? gf_fail_system(error, errno, "read") : gf_fail_truncated(error);
}

bool gf_write(FILE *file, const void *data, size_t size, gf_error *error) {
    return fwrite(data, 1, size, file) == size || gf_fail_system(error, errno, "write");
}

bool gf_seek(FILE *file, long offset, gf_error *error) {
    return fseek(file, offset, SEEK_SET) == 0 || gf_fail_system(error, errno, "write");
}

FILE *gf_memory_file_open(gf_error *error) {
    int descriptor = memfd_create("gpufilter", MFD_CLOEXEC);
    FILE *file = descriptor < 0 ? NULL : fdopen(descriptor, "w+b");
    if (!file)
        (void)gf_fail_system(error, errno, "create a file in memory");
    if (!file && descriptor >= 0)
        close(descriptor);
    return file;
}

bool gf_memory_file_read(FILE *file, gpufilter_bytes *contents, gf_error *error) {
    long size = fseek(file, 0, SEEK_END) == 0 ? ftell(file) : -1;
    if (size <= 0)
        return gf_fail_system(error, errno, "write");
    void *data = malloc((size_t)size);
    if (!data)
        return gf_fail_memory(error);
    bool ok = gf_seek(file, 0, error) && gf_read(file, data, (size_t)size, error);
    if (ok)
        *contents = (gpufilter_bytes){data, (size_t)size};
    else
        free(data);
    return ok;
}
