// Writes APNG. Each frame replaces the box that has changed.
#include "io/animation.h"
#include "io/png/animation.h"
#include "io/png/chunks.h"

typedef struct {
    gf_frame previous;
    uint32_t sequence;
} apng_book;

static bool is_shown(const gf_book *book) {
    return book->duration.per_second != 0;
}

static bool write_control(const gf_writer *writer, gf_box box, gf_error *error) {
    gf_book *book = writer->book;
    gf_duration duration = book->duration;
    if (duration.ticks > UINT16_MAX || duration.per_second > UINT16_MAX) {
        duration.per_second = gf_seconds(duration) < 65 ? 1000 : 1;
        duration.ticks = gf_ticks_of_page(book, duration.per_second, UINT16_MAX);
    }
    const uint32_t words[] = {((apng_book *)book->state)->sequence++,
                              (uint32_t)box.width,
                              (uint32_t)box.height,
                              (uint32_t)box.left,
                              (uint32_t)box.top,
                              duration.ticks << 16 | duration.per_second};
    uint8_t control[GF_APNG_CONTROL_BYTES] = {0};
    for (size_t i = 0; i < GF_COUNT(words); i++)
        gf_put(control + 4 * i, 4, true, words[i]);
    return gf_png_write_chunk(writer->file, "fcTL", control, sizeof control, error);
}

// The still file's chunks up to its pixels, and then the animation's header.
static bool write_start(const gf_writer *writer, const uint8_t *still, size_t size, gf_error *error) {
    const gf_book *book = writer->book;
    uint8_t header[8];
    gf_put(header, 4, true, (uint32_t)(book->planned - !is_shown(book)));
    gf_put(header + 4, 4, true, (uint32_t)book->plays);
    return gf_write(writer->file, still, size, error) &&
           gf_png_write_chunk(writer->file, "acTL", header, sizeof header, error);
}

// Joins the IDAT chunks where they lie, after four bytes for the sequence number.
static bool write_pixels(const gf_writer *writer, uint8_t *chunks, gf_error *error) {
    uint8_t *joined = chunks;
    size_t size = 4;
    for (const uint8_t *at = chunks; !memcmp(at + 4, "IDAT", 4);) {
        size_t length = gf_get(at, 4, true);
        memmove(joined + size, at + GF_PNG_CHUNK_HEADER, length);
        size += length;
        at += GF_PNG_CHUNK_FRAMING + length;
    }
    if (!writer->book->count)
        return gf_png_write_chunk(writer->file, "IDAT", joined + 4, size - 4, error);
    gf_put(joined, 4, true, ((apng_book *)writer->book->state)->sequence++);
    return gf_png_write_chunk(writer->file, "fdAT", joined, size, error);
}

static bool write_frame(const gf_writer *writer, gf_box box, uint8_t *still, gf_error *error) {
    size_t pixels = GF_PNG_SIGNATURE_BYTES;
    while (memcmp(still + pixels + 4, "IDAT", 4) != 0)
        pixels += GF_PNG_CHUNK_FRAMING + gf_get(still + pixels, 4, true);
    return (writer->book->count || write_start(writer, still, pixels, error)) &&
           (!is_shown(writer->book) || write_control(writer, box, error)) &&
           write_pixels(writer, still + pixels, error);
}

static bool add_frame(gf_writer *writer, gf_strip frame, gf_error *error) {
    gf_book *book = writer->book;
    if (!book->state && !gf_new_state(&book->state, sizeof(apng_book), error))
        return false;
    apng_book *state = book->state;
    gf_box box;
    gf_file still = {0};
    writer->bilevel = false; // other frames may not be
    bool ok = gf_next_patch(writer, frame, &state->previous, 1, &box, error) &&
              gf_encode_patch(writer, &gf_png_writer, frame, box, !book->count, &still, error) &&
              write_frame(writer, box, still.window, error);
    gf_file_close(&still);
    if (!is_shown(book))
        gf_frame_free(&state->previous);
    return ok;
}

static bool end_frames(gf_writer *writer, gf_error *error) {
    return gf_png_write_chunk(writer->file, "IEND", NULL, 0, error);
}

static void close_frames(gf_book *book) {
    gf_frame_free(&((apng_book *)book->state)->previous);
}

const gf_book_ops gf_apng_book = {true, add_frame, end_frames, close_frames};
