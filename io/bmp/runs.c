#include "io/bmp/runs.h"

#include <string.h>

enum { END_OF_ROW, END_OF_PICTURE, JUMP }; // after a count of 0; a higher code counts literal pixels

typedef struct {
    const gf_bmp_header *header;
    gf_shape shape;
    gf_strip picture;
    int x, row; // rows count in the file's order
} pen;

static void paint(pen *at, int index) {
    if (at->picture.data && at->x < at->shape.width) {
        int y = at->header->top_down ? at->row : at->shape.height - 1 - at->row;
        memcpy(gf_row(at->picture, y) + at->shape.channels * at->x, at->header->palette[index],
               (size_t)at->shape.channels);
    }
    at->x++;
}

// The pixels passed over take the palette's first colour.
static void move_to(pen *at, int x, int row) {
    for (; at->row < at->shape.height; at->row++, at->x = 0) {
        int end = at->row < row ? at->shape.width : GF_MIN(x, at->shape.width);
        while (at->picture.data && at->x < end)
            paint(at, 0);
        if (at->row == row) {
            at->x = GF_MAX(at->x, end);
            return;
        }
    }
}

// `step` is 1 for literal pixels, and 0 to repeat one byte.
static bool paint_run(pen *at, const uint8_t *bytes, int step, int count, gf_error *error) {
    int bits = at->header->bits;
    // Some writers code a row's padding too.
    if ((uint64_t)(at->x + count) * (uint64_t)bits > 8 * at->header->pitch)
        return gf_fail_bmp(error, "a run passes the end of its row");
    for (int i = 0; i < count; i++)
        paint(at, bits == 8 ? bytes[step * i] : bytes[step * (i / 2)] >> (i % 2 ? 0 : 4) & 0xF);
    return true;
}

static bool obey(pen *at, gf_file *file, const uint8_t code[2], gf_error *error) {
    uint8_t bytes[256];
    if (code[0])
        return paint_run(at, code + 1, 0, code[0], error);
    switch (code[1]) {
    case END_OF_ROW:
        move_to(at, 0, at->row + 1);
        return true;
    case END_OF_PICTURE:
        move_to(at, 0, at->shape.height);
        return true;
    case JUMP:
        if (!gf_read(file, bytes, 2, error))
            return false;
        move_to(at, at->x + bytes[0], at->row + bytes[1]);
        return true;
    default:
        return gf_read(file, bytes, 2 * (size_t)GF_CEIL_DIV(code[1] * at->header->bits, 16), error) &&
               paint_run(at, bytes, 1, code[1], error);
    }
}

static bool is_finished(const pen *at) {
    return at->row + (at->x >= at->shape.width) >= at->shape.height;
}

// After the last pixel may come a run of padding, and the ends of the row and the picture. Some writers omit
// them.
static uint64_t skip_ending(gf_file *file) {
    uint8_t code[2];
    uint64_t at = file->position;
    for (uint64_t i = 0; i < 3 && gf_read_at(file, at + 2 * i, code, 2); i++)
        if (!code[0] && code[1] == END_OF_PICTURE)
            return at + 2 * i + 2;
    return at;
}

bool gf_bmp_read_runs(gf_reader *reader, const gf_bmp_header *header, gf_strip picture, gf_error *error) {
    pen at = {header, reader->shape, picture};
    uint8_t code[2];
    reader->file->position = header->pixels_at;
    while (!is_finished(&at)) {
        if (!gf_read(reader->file, code, 2, error) || !obey(&at, reader->file, code, error))
            return false;
        reader->any_pixels = true;
    }
    gf_bmp_account_for_end(reader, header, skip_ending(reader->file));
    return true;
}
