// BMP reading. Plain rows are fetched from wherever they lie, so a file stored from the bottom streams too.
#include "io/bmp/runs.h"
#include <stdlib.h>
#include <string.h>

typedef struct {
    gf_bmp_header header;
    uint8_t *stored; // one row
    bool opaque;     // despite its fourth channel
    bool lacks_rows;
    bool as_pillow;
} bmp_reader;

static bool open_bmp(gf_reader *reader, gf_error *error) {
    if (!gf_new_state(&reader->state, sizeof(bmp_reader), error))
        return false;
    gf_bmp_header *header = &((bmp_reader *)reader->state)->header;
    if (!gf_bmp_read_header(reader, header, error))
        return false;
    reader->whole = header->run_length;
    if (!header->run_length) {
        reader->working_bytes = header->row_bytes;
        gf_bmp_account_for_end(reader, header,
                               header->pixels_at + header->pitch * (uint64_t)reader->shape.height);
    }
    return true;
}

// `row` counts in the file's order.
static bool fetch_row(const gf_reader *reader, bmp_reader *state, int row) {
    const gf_bmp_header *header = &state->header;
    return gf_read_at(reader->file, header->pixels_at + header->pitch * (uint64_t)row, state->stored,
                      header->row_bytes);
}

static bool uses_spare_byte(const gf_reader *reader, bmp_reader *state) {
    for (int row = 0; row < reader->shape.height && fetch_row(reader, state, row); row++)
        for (size_t i = 3; i < state->header.row_bytes; i += 4)
            if (state->stored[i])
                return true;
    return false;
}

// Repeats the field's bits until they fill the sample.
static uint32_t widen(uint32_t pixel, gf_bit_field field, int depth) {
    if (!field.bits)
        return 0;
    uint32_t sample = pixel >> field.shift << (32 - field.bits);
    for (int filled = field.bits; filled < 16; filled *= 2)
        sample |= sample >> filled;
    return sample >> (32 - depth);
}

static uint32_t widen_as_pillow(uint32_t pixel, gf_bit_field field, int depth) {
    if (!field.bits || depth > 8)
        return widen(pixel, field, depth);
    uint32_t max = (1U << field.bits) - 1;
    return (pixel >> field.shift & max) * 255 / max;
}

static bool has_byte_fields(const gf_bmp_header *header, gf_shape shape) {
    for (int c = 0; c < shape.channels; c++)
        if (header->fields[c].bits != 8 || header->fields[c].shift % 8)
            return false;
    return true;
}

static void unpack_fields(const bmp_reader *state, gf_shape shape, uint8_t *out) {
    const gf_bmp_header *header = &state->header;
    const uint8_t *in = state->stored;
    int step = header->bits / 8;
    bool bytes = has_byte_fields(header, shape);
    for (int c = 0; c < shape.channels; c++) {
        gf_bit_field field = header->fields[c];
        for (int x = 0; bytes && x < shape.width; x++)
            out[x * shape.channels + c] = in[x * step + field.shift / 8];
        for (int x = 0; !bytes && x < shape.width; x++)
            gf_store_sample(out, x * shape.channels + c, shape.depth,
                            (state->as_pillow ? widen_as_pillow : widen)(gf_get(in + x * step, step, false),
                                                                         field, shape.depth));
    }
}

static void unpack_indices(const gf_bmp_header *header, gf_shape shape, const uint8_t *in, uint8_t *out) {
    size_t bits = (size_t)header->bits;
    for (size_t x = 0; x < (size_t)shape.width; x++) {
        unsigned index = (unsigned)in[x * bits / 8] >> (8 - bits - x * bits % 8) & ((1U << bits) - 1);
        if (shape.channels == 3)
            memcpy(out + 3 * x, header->palette[index], 3);
        else
            out[x] = (uint8_t)index;
    }
}

static void unpack(const bmp_reader *state, gf_shape shape, uint8_t *out) {
    if (state->header.bits <= 8)
        unpack_indices(&state->header, shape, state->stored, out);
    else
        unpack_fields(state, shape, out);
    for (int x = 0; state->opaque && x < shape.width; x++)
        out[4 * x + 3] = 255;
}

static bool read_bmp(gf_reader *reader, gf_strip rows, gf_error *error) {
    bmp_reader *state = reader->state;
    const gf_bmp_header *header = &state->header;
    if (header->run_length)
        return gf_bmp_read_runs(reader, header, rows, error);
    int last = reader->shape.height - 1;
    if (!state->stored) {
        if (!(state->stored = malloc(header->row_bytes)))
            return gf_fail_memory(error);
        reader->any_pixels = fetch_row(reader, state, 0);
        state->as_pillow = reader->asked.as_pillow;
        state->opaque =
            header->alpha_is_guessed && (reader->asked.as_pillow || !uses_spare_byte(reader, state));
    }
    for (int y = rows.span.top; y < rows.span.bottom; y++) {
        if (fetch_row(reader, state, header->top_down ? y : last - y))
            unpack(state, reader->shape, gf_row(rows, y));
        else if (reader->asked.salvage && reader->any_pixels)
            state->lacks_rows = true;
        else
            return gf_fail_truncated(error);
    }
    // A cut file usually lacks its top, so salvaging goes on, and fails only after the last row.
    return rows.span.bottom <= last || !state->lacks_rows || gf_fail_truncated(error);
}

static void account_for_end(gf_reader *reader) {
    const gf_bmp_header *header = &((bmp_reader *)reader->state)->header;
    gf_error ignored;
    if (header->run_length)
        (void)gf_bmp_read_runs(reader, header, (gf_strip){0}, &ignored);
}

static void close_bmp(gf_reader *reader) {
    free(((bmp_reader *)reader->state)->stored);
}

const gf_reader_ops gf_bmp_reader = {open_bmp, read_bmp, close_bmp, account_for_end};
