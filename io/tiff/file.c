#include "io/tiff/file.h"

#include <errno.h>
#include <string.h>

static void note(gf_tiff *tiff, const gf_error *problem) {
    if (!tiff->problem.status)
        tiff->problem = *problem;
}

static tmsize_t read_bytes(thandle_t user, void *data, tmsize_t size) {
    gf_tiff *tiff = user;
    gf_error problem;
    uint64_t at = tiff->file->position;
    if (!gf_read(tiff->file, data, (size_t)size, &problem)) {
        note(tiff, &problem);
        return 0;
    }
    if (at < tiff->header_bytes)
        memcpy(data, tiff->header + at, GF_MIN((size_t)size, tiff->header_bytes - at));
    return size;
}

static tmsize_t write_bytes(thandle_t user, void *data, tmsize_t size) {
    gf_tiff *tiff = user;
    gf_error problem;
    uint64_t at = tiff->file->position;
    if (at + (size_t)size <= tiff->header_bytes) {
        memcpy(tiff->header + at, data, (size_t)size);
        tiff->file->position += (size_t)size;
        return size;
    }
    if (gf_write(tiff->file, data, (size_t)size, &problem))
        return size;
    note(tiff, &problem);
    return 0;
}

static toff_t seek(thandle_t user, toff_t offset, int whence) {
    gf_file *file = ((gf_tiff *)user)->file;
    toff_t position = offset + (whence == SEEK_CUR ? file->position : whence == SEEK_END ? file->size : 0);
    return position > INT64_MAX ? (toff_t)-1 : (file->position = position);
}

static toff_t size_of(thandle_t user) {
    return ((gf_tiff *)user)->file->size;
}

static void on_error(gf_tiff *tiff, const char *text) {
    gf_error problem;
    // It has the same words for a size that makes no sense.
    if (errno == ENOMEM && (strstr(text, "No space") || strstr(text, "memory")))
        (void)gf_fail_memory(&problem);
    else if (strstr(text, "Maximum TIFF file size"))
        gf_set_error(&problem, GPUFILTER_LIMIT, "the TIFF would pass 4 GiB; choose fewer --pages");
    else if (strstr(text, "not configured") || strstr(text, "not implemented"))
        gf_set_error(&problem, GPUFILTER_UNSUPPORTED, "this TIFF cannot be read (%s)", text);
    else
        gf_set_error(&problem, GPUFILTER_BAD_FILE, "the TIFF is damaged (%s)", text);
    note(tiff, &problem);
}

// The JPEG, fax and PackBits codecs fill in what they cannot decode, and only warn.
static bool loses_pixels(const char *warning) {
    return strcasestr(warning, "premature") || strstr(warning, "bad Huffman") ||
           strstr(warning, "instead of RST") || strstr(warning, "Line length") ||
           strstr(warning, "Terminating") || strstr(warning, "Discarding");
}

static void on_message(gf_tiff_listener *listener, bool is_error, const char *text) {
    gf_tiff *tiff = (gf_tiff *)listener;
    if (is_error || (tiff->decoding && loses_pixels(text)))
        on_error(tiff, text);
}

uint64_t gf_tiff_directory_written(const gf_tiff *tiff) {
    gf_ifd_source header = {.data = tiff->header, .size = tiff->header_bytes};
    return gf_ifd_start(&header) ? header.first : 0;
}

bool gf_tiff_open(gf_tiff *tiff, gf_file *file, const gf_ifd_source *page, const char *mode,
                  gf_error *error) {
    *tiff = (gf_tiff){.listener = {on_message}, .file = file};
    errno = 0;
    if (page) {
        int word = gf_ifd_word(page->big_tiff);
        if (!gf_read_at(file, 0, tiff->header, (size_t)word))
            return gf_fail_truncated(error);
        gf_put(tiff->header + word, word, page->big_endian, page->first);
        tiff->header_bytes = 2 * (size_t)word;
    }
    file->position = 0;
    tiff->handle = gf_tiff_open_heard(&tiff->listener, mode, read_bytes, write_bytes, seek, size_of);
    if (!tiff->handle)
        return gf_tiff_check(tiff, false, error);
    tiff->problem.status = GPUFILTER_OK; // bad tags that it could do without
    return true;
}

bool gf_tiff_check(const gf_tiff *tiff, bool ok, gf_error *error) {
    if (tiff->problem.status)
        *error = tiff->problem;
    return !tiff->problem.status && (ok || gf_fail(error, GPUFILTER_BAD_FILE, "the TIFF is damaged"));
}

void gf_tiff_close(gf_tiff *tiff) {
    if (tiff->handle)
        gf_tiff_close_heard(&tiff->listener, tiff->handle);
    tiff->handle = NULL;
}

uint16_t gf_tiff_short(TIFF *handle, uint32_t tag) {
    uint16_t value = 0;
    TIFFGetFieldDefaulted(handle, tag, &value);
    return value;
}
