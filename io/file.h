// Bytes in memory or in a range of an open file, with a position to read and write at.
//
// Not stdio, whose streams copy memory and share one locked list, which hundreds of open images would queue
// for. Not mapped either: a file that shrinks would raise a signal.
#pragma once
#include "io/bytes.h"

// Zeros are an empty file in memory, which grows as it is written.
typedef struct {
    bool on_disk;
    int descriptor;
    uint64_t origin; // of the range; every other offset counts from there
    uint64_t size, position;
    int failure; // the errno of a read or a write that failed; no later flush succeeds

    // The bytes at hand. In memory, that is all of them.
    uint8_t *window;
    uint64_t window_at;
    size_t window_size, capacity; // no capacity if the window is someone else's
    bool unwritten;
} gf_file;

// For reading alone, with no copy.
gf_file gf_file_over(const void *data, size_t size);
// Takes the descriptor over.
gf_file gf_file_on_disk(int descriptor, uint64_t origin, uint64_t size);
// A second position and window for reading the same bytes. Drop its window, and do not close it.
gf_file gf_file_view(const gf_file *file);
// The same for a range of them, which must lie in the file.
gf_file gf_file_part(const gf_file *file, uint64_t offset, uint64_t size);
void gf_file_drop_window(gf_file *file);
// Writes nothing.
void gf_file_close(gf_file *file);

// Sets `*data` to bytes from the position on, and counts them: none at the end, or after a failure. They last
// until the next call on this file, other than gf_read_at.
size_t gf_peek(gf_file *file, const uint8_t **data);
// Fails with the cause: the system's error, or a file that ends too soon.
bool gf_read(gf_file *file, void *data, size_t size, gf_error *error);
// Leaves the position alone. False if the file is too short.
bool gf_read_at(gf_file *file, uint64_t offset, void *data, size_t size);

// EOF at the end.
static inline int gf_read_byte(gf_file *file) {
    const uint8_t *data;
    if (file->position - file->window_at >= file->window_size && !gf_peek(file, &data))
        return EOF;
    return file->window[file->position++ - file->window_at];
}

bool gf_write(gf_file *file, const void *data, size_t size, gf_error *error);
bool gf_flush(gf_file *file, gf_error *error);
// Drops all but its first bytes, and moves to the new end.
bool gf_file_cut(gf_file *file, uint64_t size, gf_error *error);
// Hands over what was written to memory, for the caller to free.
gpufilter_bytes gf_file_take(gf_file *file);

#define gf_fail_truncated(error) gf_fail(error, GPUFILTER_BAD_FILE, "the file is truncated")
