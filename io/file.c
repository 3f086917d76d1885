#include "io/file.h"

#include "core/image.h"
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    WINDOW_BYTES = 120 << 10, // most small images at one go, and under the size that malloc maps
    JUMP_BYTES = 4 << 10,     // read after a jump, since another may follow
    FIRST_MEMORY_BYTES = 32 << 10,
};

gf_file gf_file_over(const void *data, size_t size) {
    return (gf_file){.size = size, .window = (uint8_t *)data, .window_size = size};
}

gf_file gf_file_on_disk(int descriptor, uint64_t origin, uint64_t size) {
    return (gf_file){.on_disk = true, .descriptor = descriptor, .origin = origin, .size = size};
}

gf_file gf_file_part(const gf_file *file, uint64_t offset, uint64_t size) {
    return file->on_disk ? gf_file_on_disk(file->descriptor, file->origin + offset, size)
                         : gf_file_over(file->window + offset, size);
}

gf_file gf_file_view(const gf_file *file) {
    return gf_file_part(file, 0, file->size);
}

void gf_file_drop_window(gf_file *file) {
    if (file->capacity)
        free(file->window);
    file->window = NULL;
    file->window_size = file->capacity = 0;
}

void gf_file_close(gf_file *file) {
    gf_file_drop_window(file);
    if (file->on_disk)
        close(file->descriptor);
    *file = (gf_file){0};
}

static bool reserve(gf_file *file, size_t capacity) {
    if (capacity <= file->capacity)
        return true;
    uint8_t *grown = realloc(file->window, capacity);
    if (grown) {
        file->window = grown;
        file->capacity = capacity;
    }
    return grown != NULL;
}

// A library may pass over a failed write, so the file remembers it.
static bool fail_writing(gf_file *file, int number, gf_error *error) {
    file->failure = number;
    return number == ENOMEM ? gf_fail_memory(error) : gf_fail_system(error, number, "write");
}

static bool write_to_disk(gf_file *file, uint64_t offset, const uint8_t *data, size_t size, gf_error *error) {
    for (size_t done = 0; done < size;) {
        ssize_t written =
            pwrite(file->descriptor, data + done, size - done, (off_t)(file->origin + offset + done));
        if (written < 0 && errno != EINTR)
            return fail_writing(file, errno, error);
        done += written > 0 ? (size_t)written : 0;
    }
    return true;
}

bool gf_flush(gf_file *file, gf_error *error) {
    if (file->failure)
        return fail_writing(file, file->failure, error);
    if (file->unwritten && !write_to_disk(file, file->window_at, file->window, file->window_size, error))
        return false;
    file->unwritten = false;
    return true;
}

static bool flush_for_reading(gf_file *file) {
    gf_error ignored;
    return !file->unwritten || gf_flush(file, &ignored);
}

// Returns how many there were.
static size_t read_from_disk(gf_file *file, uint64_t offset, uint8_t *data, size_t size) {
    size_t done = 0;
    while (done < size) {
        ssize_t got =
            pread(file->descriptor, data + done, size - done, (off_t)(file->origin + offset + done));
        if (got < 0 && errno == EINTR)
            continue;
        if (got < 0)
            file->failure = errno;
        if (got <= 0)
            break;
        done += (size_t)got;
    }
    return done;
}

static size_t at_hand(const gf_file *file, uint64_t offset) {
    uint64_t into = offset - file->window_at;
    return into < file->window_size ? file->window_size - into : 0;
}

static void move_window(gf_file *file) {
    bool onwards = file->position == file->window_at + file->window_size;
    size_t wanted = GF_MIN(file->size - file->position, onwards ? WINDOW_BYTES : JUMP_BYTES);
    if (!flush_for_reading(file))
        return;
    if (!reserve(file, wanted)) {
        file->failure = ENOMEM;
        return;
    }
    file->window_at = file->position;
    file->window_size = read_from_disk(file, file->position, file->window, wanted);
}

size_t gf_peek(gf_file *file, const uint8_t **data) {
    if (file->on_disk && file->position < file->size && !at_hand(file, file->position))
        move_window(file);
    size_t size = at_hand(file, file->position);
    *data = size ? file->window + (file->position - file->window_at) : NULL;
    return size;
}

bool gf_read_at(gf_file *file, uint64_t offset, void *data, size_t size) {
    if (size <= at_hand(file, offset)) {
        if (size)
            memcpy(data, file->window + (offset - file->window_at), size);
        return true;
    }
    return file->on_disk && offset <= file->size && size <= file->size - offset && flush_for_reading(file) &&
           read_from_disk(file, offset, data, size) == size;
}

bool gf_read(gf_file *file, void *data, size_t size, gf_error *error) {
    uint8_t *to = data;
    if (size >= WINDOW_BYTES && gf_read_at(file, file->position, to, size)) {
        file->position += size;
        return true;
    }
    // What there is of a file that is cut short is still worth having.
    for (size_t step; size; size -= step, to += step) {
        const uint8_t *from;
        step = gf_peek(file, &from);
        if (!step)
            return file->failure ? gf_fail_system(error, file->failure, "read") : gf_fail_truncated(error);
        step = GF_MIN(step, size);
        memcpy(to, from, step);
        file->position += step;
    }
    return true;
}

static bool write_to_memory(gf_file *file, const void *data, size_t size, gf_error *error) {
    size_t end = file->position + size;
    if (end > file->capacity && !reserve(file, GF_MAX(end + end / 2, FIRST_MEMORY_BYTES)))
        return fail_writing(file, ENOMEM, error);
    if (file->position > file->size)
        memset(file->window + file->size, 0, file->position - file->size);
    memcpy(file->window + file->position, data, size);
    file->window_size = GF_MAX(file->size, end);
    return true;
}

static bool write_through_window(gf_file *file, const void *data, size_t size, gf_error *error) {
    if (file->position != file->window_at + file->window_size || size > WINDOW_BYTES - file->window_size) {
        if (!gf_flush(file, error))
            return false;
        file->window_at = file->position;
        file->window_size = 0;
    }
    if (size > WINDOW_BYTES)
        return write_to_disk(file, file->position, data, size, error);
    if (!reserve(file, WINDOW_BYTES))
        return fail_writing(file, ENOMEM, error);
    memcpy(file->window + file->window_size, data, size);
    file->window_size += size;
    file->unwritten = true;
    return true;
}

bool gf_write(gf_file *file, const void *data, size_t size, gf_error *error) {
    if (!size)
        return true;
    if (!(file->on_disk ? write_through_window : write_to_memory)(file, data, size, error))
        return false;
    file->position += size;
    file->size = GF_MAX(file->size, file->position);
    return true;
}

bool gf_file_cut(gf_file *file, uint64_t size, gf_error *error) {
    file->position = size;
    if (size && size == file->size)
        return true;
    if (size && !gf_flush(file, error))
        return false;
    if (file->on_disk && file->size && ftruncate(file->descriptor, (off_t)size) != 0)
        return gf_fail_system(error, errno, "write");
    file->size = size;
    file->window_at = 0;
    file->window_size = file->on_disk ? 0 : size;
    file->unwritten = false;
    file->failure = 0;
    return true;
}

gpufilter_bytes gf_file_take(gf_file *file) {
    void *fitted = realloc(file->window, GF_MAX(file->size, 1));
    gpufilter_bytes bytes = {fitted ? fitted : file->window, file->size};
    *file = (gf_file){0};
    return bytes;
}
