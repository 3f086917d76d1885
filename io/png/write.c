// Writes PNG with the project's own compression, on the CPU's threads or from the GPU's chunks.
#include "core/costs.h"
#include "io/png/animation.h"
#include "io/png/chunks.h"
#include "io/png/deflate.h"
#include "io/png/libpng.h"
#include "io/quantiser.h"
#include "kernels/png/block.h"

#include <libdeflate.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

enum { PORTION_BYTES = GF_IDAT_BLOCKS * GF_DEFLATE_BLOCK, SLACK = 64 };

// What one task compresses, into one chunk.
typedef struct {
    gf_task task; // first, so that the task is the portion
    bool pending;
    size_t size, deflated;
    size_t start, line_bytes; // in the stream
    uint32_t adler;
    uint8_t data[SLACK + PORTION_BYTES + SLACK], chunk[GF_IDAT_BLOCKS * GF_IDAT_SLOT];
    gf_deflater deflater;
} portion;

typedef struct {
    void *libpng; // where it is used
    portion *portions;
    int count, current;
    size_t submitted; // bytes
    uint32_t adler;
    uint8_t *rows; // the memory of these three
    uint8_t *above, *row, *line;
} png_writer;

// Files that came with a palette or single bits were made to be small, and have few bytes to compress.
static bool uses_libpng(const gf_writer *writer) {
    return writer->options->best_compression || writer->options->colors || writer->palette ||
           (writer->bilevel && writer->coding.packed);
}

static size_t line_bytes(const gf_writer *writer) {
    return 1 + (size_t)(writer->bilevel ? GF_CEIL_DIV(writer->shape.width, 8) : gf_row_bytes(writer->shape));
}

static size_t stream_bytes(const gf_writer *writer) {
    return line_bytes(writer) * (size_t)writer->shape.height;
}

static int portion_count(const gf_writer *writer) {
    return writer->threads > 1
               ? (int)GF_MIN(GF_CEIL_DIV(stream_bytes(writer), PORTION_BYTES), (size_t)writer->threads + 4)
               : 1;
}

static size_t working_bytes(const gf_writer *writer) {
    if (writer->options->colors)
        return gf_pixel_count(writer->shape) + GF_QUANTISER_BYTES;
    return sizeof(portion) * (size_t)portion_count(writer) + 4 * line_bytes(writer);
}

static bool write_header(gf_writer *writer, gf_error *error) {
    gf_shape shape = writer->shape;
    uint8_t header[13] = {[8] = (uint8_t)(writer->bilevel ? 1 : shape.depth),
                          (gf_colours(shape) == 3 ? 2 : 0) | (gf_has_alpha(shape) ? 4 : 0)};
    gf_put(header, 4, true, (uint32_t)shape.width);
    gf_put(header + 4, 4, true, (uint32_t)shape.height);
    return gf_write(writer->file, "\x89PNG\r\n\x1A\n", 8, error) &&
           gf_png_write_chunk(writer->file, "IHDR", header, sizeof header, error) &&
           gf_png_write_metadata(writer, error) &&
           gf_png_write_chunk(writer->file, "IDAT", "\x78\x01", 2, error);
}

// An empty final block, and the checksum.
static bool write_end(gf_writer *writer, uint32_t adler, gf_error *error) {
    uint8_t end[6] = {3, 0};
    gf_put(end + 2, 4, true, adler);
    return gf_png_write_chunk(writer->file, "IDAT", end, sizeof end, error) &&
           gf_png_write_chunk(writer->file, "IEND", NULL, 0, error);
}

static void compress_portion(gf_task *task) {
    portion *part = (portion *)task;
    memset(part->data, 0, SLACK);
    memset(part->data + SLACK + part->size, 0, SLACK);
    part->adler = libdeflate_adler32(1, part->data + SLACK, part->size);
    uint8_t *type = memcpy(part->chunk + 4, (const char[]){'I', 'D', 'A', 'T'}, 4), *end = type + 4;
    for (size_t at = 0, line = part->line_bytes; at < part->size; at += GF_DEFLATE_BLOCK)
        end += gf_deflate_block(&part->deflater, part->data + SLACK + at,
                                (int)GF_MIN(part->size - at, GF_DEFLATE_BLOCK),
                                (uint32_t)((line - (part->start + at) % line) % line), end);
    gf_put(part->chunk, 4, true, (uint32_t)(end - type - 4));
    gf_put(end, 4, true, libdeflate_crc32(0, type, (size_t)(end - type)));
    part->deflated = (size_t)(end + 4 - part->chunk);
}

// Moves on to the oldest portion, and empties it into the file.
static bool next_portion(gf_writer *writer, gf_error *error) {
    png_writer *state = writer->state;
    portion *part = &state->portions[state->current = (state->current + 1) % state->count];
    if (!part->pending) // NOLINT(clang-analyzer-core.uninitialized.Branch): `start` clears each one
        return true;
    if (state->count > 1)
        gf_workers_wait(writer->workers, &part->task);
    state->adler = (uint32_t)adler32_combine(state->adler, part->adler, (z_off_t)part->size);
    part->pending = false;
    part->size = 0;
    return gf_write(writer->file, part->chunk, part->deflated, error);
}

static bool submit_portion(gf_writer *writer, gf_error *error) {
    png_writer *state = writer->state;
    portion *part = &state->portions[state->current];
    part->pending = true;
    part->start = state->submitted;
    part->line_bytes = line_bytes(writer);
    state->submitted += part->size;
    part->task.run = compress_portion;
    if (state->count > 1)
        gf_workers_submit(writer->workers, &part->task);
    else
        compress_portion(&part->task);
    return next_portion(writer, error);
}

// `row` and `above` have a pixel of zeros before them.
static void paeth_row(const uint8_t *restrict row, const uint8_t *restrict above, uint8_t *restrict out,
                      int count, int step) {
    for (int x = 0; x < count; x++)
        out[x] = (uint8_t)(row[x] - gf_paeth(row[x - step], above[x], above[x - step]));
}

static void subtract_row(const uint8_t *row, const uint8_t *other, uint8_t *restrict out, int count) {
    for (int x = 0; x < count; x++)
        out[x] = (uint8_t)(row[x] - other[x]);
}

// A count in a byte vectorises widest.
static uint32_t count_changes(const uint8_t *row, const uint8_t *other, int count) {
    enum { STRETCH = 240 };
    uint32_t total = 0;
    for (int start = 0; start < count; start += STRETCH) {
        uint8_t changes = 0;
        for (int x = start; x < GF_MIN(start + STRETCH, count); x++)
            changes = (uint8_t)(changes + (row[x] != (other ? other[x] : 0)));
        total += changes;
    }
    return total;
}

// Returns the filter's number.
static int apply_best_filter(const uint8_t *row, const uint8_t *above, uint8_t *out, int count, int step) {
    uint32_t by_sub = count_changes(row, row - step, count), by_up = count_changes(row, above, count);
    paeth_row(row, above, out, count, step);
    int filter = gf_is_flat_row(by_sub, by_up, count)
                     ? gf_flat_row_filter(by_sub, by_up, count_changes(out, NULL, count))
                     : GF_FILTER_PAETH;
    if (filter != GF_FILTER_PAETH)
        subtract_row(row, filter == GF_FILTER_UP ? above : row - step, out, count);
    return filter;
}

static void filter_row(const gf_writer *writer, const uint8_t *pixels) {
    png_writer *state = writer->state;
    uint8_t *above = state->row, *restrict row = state->above, *line = state->line;
    int count = (int)line_bytes(writer) - 1;
    state->above = above;
    state->row = row;
    if (writer->bilevel) {
        for (int x = 0; x < count; x++)
            row[x] = gf_packed_bits(pixels, x, writer->shape.width);
        line[0] = GF_FILTER_UP;
        subtract_row(row, above, line + 1, count);
        return;
    }
    if (writer->shape.depth == 16 && GF_LITTLE_ENDIAN)
        for (int x = 0; x < count; x += 2)
            row[x] = pixels[x + 1], row[x + 1] = pixels[x];
    else
        memcpy(row, pixels, (size_t)count);
    line[0] = (uint8_t)apply_best_filter(row, above, line + 1, count, gf_pixel_bytes(writer->shape));
}

static bool add_line(gf_writer *writer, gf_error *error) {
    png_writer *state = writer->state;
    for (size_t done = 0, size = line_bytes(writer); done < size;) {
        portion *part = &state->portions[state->current];
        // NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): `start` clears each one
        size_t step = GF_MIN(size - done, PORTION_BYTES - part->size);
        memcpy(part->data + SLACK + part->size, state->line + done, step);
        done += step;
        part->size += step;
        if (part->size == PORTION_BYTES && !submit_portion(writer, error))
            return false;
    }
    return true;
}

static bool start(gf_writer *writer, gf_error *error) {
    png_writer *state = writer->state;
    size_t pitch = line_bytes(writer) + 8;
    state->rows = calloc(3, pitch);
    state->portions = malloc(sizeof *state->portions * (size_t)portion_count(writer));
    if (!state->rows || !state->portions)
        return gf_fail_memory(error);
    for (; state->count < portion_count(writer); state->count++) {
        state->portions[state->count].pending = false;
        state->portions[state->count].size = 0;
    }
    state->above = state->rows + 8;
    state->row = state->above + pitch;
    state->line = state->row + pitch;
    state->adler = 1;
    return write_header(writer, error);
}

static bool write_png(gf_writer *writer, gf_strip rows, gf_error *error) {
    if (writer->options->colors)
        return gf_png_write_with_palette(writer, rows, error);
    if (!writer->state && !gf_new_state(&writer->state, sizeof(png_writer), error))
        return false;
    png_writer *state = writer->state;
    if (uses_libpng(writer))
        return gf_libpng_write(&state->libpng, writer, rows, error);
    bool ok = rows.span.top || start(writer, error);
    for (int y = rows.span.top; ok && y < rows.span.bottom; y++) {
        filter_row(writer, gf_row(rows, y));
        ok = add_line(writer, error);
    }
    if (!ok || rows.span.bottom < writer->shape.height)
        return ok;
    ok = !state->portions[state->current].size || submit_portion(writer, error);
    for (int i = 0; ok && i < state->count; i++)
        ok = next_portion(writer, error);
    return ok && write_end(writer, state->adler, error);
}

static void close_png(gf_writer *writer) {
    png_writer *state = writer->state;
    for (int i = 0; state->count > 1 && i < state->count; i++)
        if (state->portions[i].pending)
            gf_workers_withdraw(writer->workers, &state->portions[i].task);
    gf_libpng_close(state->libpng);
    free(state->portions);
    free(state->rows);
}

static bool plan_for_gpu(const gf_writer *writer, gf_encode_plan *plan) {
    int pieces = (int)GF_CEIL_DIV(stream_bytes(writer), GF_DEFLATE_BLOCK), height = writer->shape.height;
    *plan = (gf_encode_plan){
        .params = {.pieces = pieces,
                   .png = {writer->bilevel, (uint32_t)line_bytes(writer), (uint32_t)stream_bytes(writer)}},
        .slot_bytes = GF_IDAT_SLOT + (size_t)GF_CEIL_DIV(height, pieces), // with room for the rows' filters
        .likely_bytes = gf_frame_bytes(writer->shape),
        .cpu_seconds = GF_COST_PNG_ENCODING_PER_BYTE * (double)gf_frame_bytes(writer->shape),
        .launches = {{GF_KERNEL_png_choose, writer->bilevel ? 1 : GF_CEIL_DIV(height, GF_PNG_CHOICE_ROWS), 1,
                      4 * GF_BLOCK},
                     {GF_KERNEL_png_encode, pieces, 1, GF_SCAN_SHARED + sizeof(gf_png_block)},
                     {GF_KERNEL_png_send, pieces, 1, GF_SCAN_SHARED}},
        .launch_count = 3};
    return !uses_libpng(writer);
}

static bool begin_for_gpu(gf_writer *writer, void *table, gf_error *error) {
    (void)table;
    return write_header(writer, error);
}

// Adler-32 starts from 1, which its second half meets once for each byte.
static bool end_for_gpu(gf_writer *writer, const gf_totals *totals, gf_error *error) {
    uint32_t low = (totals->adler[0] + 1) % GF_ADLER_MODULUS;
    return write_end(
        writer, (uint32_t)((totals->adler[1] + stream_bytes(writer)) % GF_ADLER_MODULUS) << 16 | low, error);
}

const gf_writer_ops gf_png_writer = {.channels = {0, 1, 2, 3, 4},
                                     .max_depth = 16,
                                     .max_side = GF_MAX_SIDE,
                                     .holds_metadata = true,
                                     .holds_iptc = true,
                                     .has_palette = true,
                                     .working_bytes = working_bytes,
                                     .write = write_png,
                                     .close = close_png,
                                     .gpu = {plan_for_gpu, NULL, begin_for_gpu, end_for_gpu},
                                     .pages = &gf_apng_book};
