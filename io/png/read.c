// Reads PNG: the header with libpng, and the rows by the fast route for as long as they are regular.
#include "core/watch.h"
#include "io/png/animation.h"
#include "io/png/chunks.h"
#include "io/png/fast.h"
#include "io/png/libpng.h"
#include <stdlib.h>
#include <string.h>

typedef struct {
    gf_libpng general;
    int passes;         // 0 until it has begun on the rows
    uint64_t rows_from; // in the file, for it
    gf_png_layout layout;
    bool is_regular;
    gf_fast_png *fast;
    gf_palette palette;
    gf_canvas canvas;
} png_state;

// An index past the palette's end is opaque black, as libpng has it.
static void take_palette(gf_png_layout *layout, gf_palette *palette, png_structp codec, png_infop info) {
    png_colorp colours = NULL;
    png_bytep alphas = NULL;
    int colour_count = 0, alpha_count = 0;
    png_get_PLTE(codec, info, &colours, &colour_count);
    png_get_tRNS(codec, info, &alphas, &alpha_count, NULL);
    for (int i = 0; i < 256; i++) {
        png_color colour = i < colour_count ? colours[i] : (png_color){0};
        memcpy(layout->palette[i],
               (uint8_t[]){colour.red, colour.green, colour.blue, i < alpha_count ? alphas[i] : 255}, 4);
        gf_palette_set(palette, i, layout->palette[i], layout->palette[i][3]);
    }
    palette->count = colour_count;
    palette->bits = layout->index_bits;
}

static void make_gray_palette(gf_png_layout *layout) {
    for (int i = 0, white = (1 << layout->index_bits) - 1; i <= white; i++) {
        layout->palette[i][0] = (uint8_t)(i * 255 / white);
        layout->palette[i][1] = i == layout->key[0] ? 0 : 255;
    }
}

// False if transparency is misplaced or out of range, which libpng has its own ways with.
static bool take_layout(gf_reader *reader, png_state *state) {
    gf_png_layout *layout = &state->layout;
    png_structp codec = state->general.codec;
    png_infop info = state->general.info;
    int depth = png_get_bit_depth(codec, info), keys = 0;
    png_color_16p key = NULL;
    bool reported = png_get_tRNS(codec, info, NULL, &keys, &key);
    if (png_get_color_type(codec, info) == PNG_COLOR_TYPE_PALETTE) {
        layout->index_bits = depth;
        take_palette(layout, &state->palette, codec, info);
        reader->palette = &state->palette;
        for (int i = 0; reader->asked.indices && i < 256; i++)
            layout->palette[i][0] = (uint8_t)i;
        layout->index_bits = reader->asked.indices && depth == 8 ? 0 : depth;
        return true;
    }
    bool gray = gf_colours(layout->shape) == 1;
    layout->has_key = keys && key;
    if (layout->has_key)
        memcpy(layout->key, gray ? (uint16_t[3]){key->gray} : (uint16_t[3]){key->red, key->green, key->blue},
               sizeof layout->key);
    if (depth < 8) {
        layout->index_bits = depth;
        make_gray_palette(layout);
    }
    return reported == layout->has_key && !((layout->key[0] | layout->key[1] | layout->key[2]) >> depth);
}

const gf_png_layout *gf_png_layout_of(const gf_reader *reader) {
    const png_state *state = reader->state;
    return state->is_regular ? &state->layout : NULL;
}

#ifdef GF_HAVE_ISAL
// 0 if that route is not for this file.
static size_t fast_route_bytes(const gf_reader *reader) {
    const gf_png_layout *layout = gf_png_layout_of(reader);
    return layout && !reader->asked.salvage ? gf_fast_png_bytes(layout) : 0;
}

static int read_fast(gf_reader *reader, gf_strip rows) {
    png_state *state = reader->state;
    if (!rows.span.top && fast_route_bytes(reader))
        state->fast = gf_fast_png_new(reader->file, &state->layout);
    int y = rows.span.top;
    while (state->fast && y < rows.span.bottom && !gf_cancelled() &&
           gf_fast_png_read(state->fast, reader->asked.only_checks ? NULL : gf_row(rows, y)))
        y++;
    return y;
}
#else
static size_t fast_route_bytes(const gf_reader *reader) {
    (void)reader;
    return 0;
}

#define read_fast NULL
#endif

static bool read_header(gf_reader *reader, png_state *state, gf_error *error) {
    png_structp codec = state->general.codec;
    png_infop info = state->general.info;
    png_set_keep_unknown_chunks(codec, PNG_HANDLE_CHUNK_NEVER, NULL, -1); // all that pixels do not need
    png_read_info(codec, info);
    int type = png_get_color_type(codec, info), keys = 0;
    png_get_tRNS(codec, info, NULL, &keys, NULL);
    int channels = (type & PNG_COLOR_MASK_COLOR ? 3 : 1) + (type & PNG_COLOR_MASK_ALPHA || keys);
    channels = reader->asked.indices ? 1 : channels;
    if (!gf_reader_set_shape(reader, png_get_image_width(codec, info), png_get_image_height(codec, info),
                             channels, png_get_bit_depth(codec, info) == 16 ? 16 : 8, error))
        return false;
    reader->has_colour_key = keys && !(type & (PNG_COLOR_MASK_ALPHA | PNG_COLOR_MASK_PALETTE));
    reader->whole = png_get_interlace_type(codec, info) != PNG_INTERLACE_NONE;
    state->rows_from = reader->file->position;
    state->layout = (gf_png_layout){reader->shape, .first_chunk = state->rows_from - 8};
    state->is_regular = take_layout(reader, state) && !reader->whole;
    reader->coding.packed = type == PNG_COLOR_TYPE_GRAY && png_get_bit_depth(codec, info) == 1 && !keys;
    reader->working_bytes = 2 * gf_pitch(reader->shape) + fast_route_bytes(reader);
    if (!gf_png_read_chunks(reader, error))
        return false;
    if (gf_is_animated(reader)) {
        state->is_regular = false;
        gf_apng_describe(reader, &state->canvas);
    }
    return true;
}

static bool open_png(gf_reader *reader, gf_error *error) {
    char first[4];
    if (gf_read_at(reader->file, 12, first, sizeof first) && !memcmp(first, "CgBI", sizeof first))
        return gf_fail(error, GPUFILTER_UNSUPPORTED,
                       "Apple's CgBI variant of PNG, from an iOS app, cannot be read; Xcode's `pngcrush "
                       "-revert-iphone-optimizations` makes it a standard PNG");
    if (!gf_new_state(&reader->state, sizeof(png_state), error))
        return false;
    png_state *state = reader->state;
    if (!gf_libpng_init(&state->general, false, reader->file, error))
        return false;
    if (setjmp(png_jmpbuf(state->general.codec)))
        return false;
    return read_header(reader, state, error);
}

static void begin_general_route(gf_reader *reader, png_state *state) {
    png_structp codec = state->general.codec;
    reader->file->position = state->rows_from;
    (reader->asked.indices ? png_set_packing : png_set_expand)(codec);
    if (GF_LITTLE_ENDIAN)
        png_set_swap(codec);
    state->passes = png_set_interlace_handling(codec);
    // libpng drops a misplaced tRNS, but may still report it.
    if (gf_has_alpha(reader->shape))
        png_set_add_alpha(codec, 0xFFFF, PNG_FILLER_AFTER);
    png_read_update_info(codec, state->general.info);
    if (png_get_rowbytes(codec, state->general.info) != (size_t)gf_row_bytes(reader->shape))
        png_error(codec, "its chunks disagree about transparency");
}

// The last row's call also checks the end of the pixel data. What follows it, even a missing IEND, is
// harmless. libpng cannot seek, so it first passes the rows that the fast route gave.
static void read_rows(gf_reader *reader, png_state *state, gf_strip rows) {
    int first = state->passes ? rows.span.top : 0;
    if (!state->passes)
        begin_general_route(reader, state);
    for (int pass = 0; pass < state->passes; pass++)
        for (int y = first; y < rows.span.bottom; y++) {
            if (!gf_check_cancelled(state->general.error))
                png_longjmp(state->general.codec, 1);
            // As a display row, each pass fills the gaps too, which is the best that a cut file can give.
            uint8_t *row = y < rows.span.top ? NULL : gf_row(rows, y);
            png_read_row(state->general.codec, reader->asked.salvage ? NULL : row,
                         reader->asked.salvage ? row : NULL);
            reader->any_pixels = true;
        }
}

static bool read_png(gf_reader *reader, gf_strip rows, gf_error *error) {
    png_state *state = reader->state;
    if (gf_is_animated(reader))
        return gf_canvas_show(&state->canvas, reader, gf_apng_paint, rows, error);
    state->general.error = error;
    if (setjmp(png_jmpbuf(state->general.codec)))
        return false;
    read_rows(reader, state, rows);
    return true;
}

static void close_png(gf_reader *reader) {
    png_state *state = reader->state;
    png_destroy_read_struct(&state->general.codec, &state->general.info, NULL);
    free(state->fast);
    gf_canvas_free(&state->canvas);
}

const gf_reader_ops gf_png_reader = {open_png, read_png, close_png, NULL, &gf_png_gpu_reader, read_fast};
