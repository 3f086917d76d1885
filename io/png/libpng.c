#include "io/png/libpng.h"

#include "core/watch.h"
#include "io/png/chunks.h"
#include <stdlib.h>
#include <string.h>

static void on_error(png_structp codec, png_const_charp text) {
    gf_libpng *state = png_get_error_ptr(codec);
    if (strstr(text, "memory"))
        (void)gf_fail_memory(state->error);
    else
        gf_set_error(state->error, GPUFILTER_BAD_FILE, "the PNG is damaged (%s)", text);
    png_longjmp(codec, 1);
}

// libpng only warns of a wrong zlib checksum when it comes after the last row.
static void on_warning(png_structp codec, png_const_charp text) {
    if (strstr(text, "incorrect data check") || strstr(text, "ADLER32"))
        on_error(codec, text);
}

static void read_bytes(png_structp codec, png_bytep data, size_t size) {
    gf_libpng *state = png_get_error_ptr(codec);
    if (!gf_read(state->file, data, size, state->error))
        png_longjmp(codec, 1);
}

static void write_bytes(png_structp codec, png_bytep data, size_t size) {
    gf_libpng *state = png_get_error_ptr(codec);
    if (!gf_write(state->file, data, size, state->error))
        png_longjmp(codec, 1);
}

static void leave_flushing_to_commit(png_structp codec) {
    (void)codec;
}

bool gf_libpng_init(gf_libpng *state, bool writing, gf_file *file, gf_error *error) {
    *state = (gf_libpng){.file = file, .error = error};
    state->codec = (writing ? png_create_write_struct : png_create_read_struct)(PNG_LIBPNG_VER_STRING, state,
                                                                                on_error, on_warning);
    state->info = png_create_info_struct(state->codec);
    png_set_user_limits(state->codec, PNG_UINT_31_MAX, PNG_UINT_31_MAX); // ours apply instead
    if (writing)
        png_set_write_fn(state->codec, NULL, write_bytes, leave_flushing_to_commit);
    else
        png_set_read_fn(state->codec, NULL, read_bytes);
    return state->info || gf_fail_memory(error);
}

static bool write_header(const gf_writer *writer, png_structp codec, png_infop info, gf_error *error) {
    gf_shape shape = writer->shape;
    png_set_IHDR(codec, info, (png_uint_32)shape.width, (png_uint_32)shape.height,
                 writer->bilevel   ? 1
                 : writer->palette ? writer->palette->bits
                                   : shape.depth,
                 writer->palette ? PNG_COLOR_TYPE_PALETTE
                                 : (gf_colours(shape) == 3 ? PNG_COLOR_MASK_COLOR : 0) |
                                       (gf_has_alpha(shape) ? PNG_COLOR_MASK_ALPHA : 0),
                 PNG_INTERLACE_NONE, PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
    png_set_compression_level(codec, 9);
    png_set_compression_buffer_size(codec, 1 << 17);
    png_write_info_before_PLTE(codec, info);
    png_set_check_for_invalid_index(codec, 0); // it has not seen the palette
    png_set_packing(codec);
    if (GF_LITTLE_ENDIAN)
        png_set_swap(codec);
    return gf_png_write_metadata(writer, error);
}

static bool write_rows(const gf_writer *writer, const gf_libpng *state, gf_strip rows, gf_error *error) {
    if (!rows.span.top && !write_header(writer, state->codec, state->info, error))
        return false;
    for (int y = rows.span.top; y < rows.span.bottom; y++) {
        if (!gf_check_cancelled(error)) // zlib's best can take seconds over a megabyte
            return false;
        png_write_row(state->codec, gf_row(rows, y));
    }
    if (rows.span.bottom == writer->shape.height)
        png_write_end(state->codec, NULL);
    return true;
}

bool gf_libpng_write(void **opaque, const gf_writer *writer, gf_strip rows, gf_error *error) {
    if (!*opaque && !(gf_new_state(opaque, sizeof(gf_libpng), error) &&
                      gf_libpng_init(*opaque, true, writer->file, error)))
        return false;
    gf_libpng *state = *opaque;
    state->error = error;
    if (setjmp(png_jmpbuf(state->codec)))
        return false;
    return write_rows(writer, state, rows, error);
}

void gf_libpng_close(void *opaque) {
    gf_libpng *state = opaque;
    if (state)
        png_destroy_write_struct(&state->codec, &state->info);
    free(state);
}
