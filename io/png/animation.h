// APNG. Each frame is coded as a PNG of its own would be, so the still codec reads and writes them.
#pragma once
#include "io/canvas.h"

// For each fcTL and fdAT chunk, and the first IDAT. `at` is where its data starts.
bool gf_apng_note_chunk(gf_reader *reader, const char *type, uint64_t at, size_t size, gf_error *error);
// After the last chunk, with the count in acTL, or -1 if there was none.
bool gf_apng_end_frames(gf_reader *reader, int64_t promised, gf_error *error);
// Makes the reader's shape and needs those of the canvas.
void gf_apng_describe(gf_reader *reader, gf_canvas *canvas);
gf_painter gf_apng_paint;

extern const gf_book_ops gf_apng_book;

// The layout of an fcTL chunk.
enum {
    GF_APNG_WIDTH = 4,
    GF_APNG_HEIGHT = 8,
    GF_APNG_LEFT = 12,
    GF_APNG_TOP = 16,
    GF_APNG_TICKS = 20,
    GF_APNG_PER_SECOND = 22,
    GF_APNG_DISPOSAL = 24,
    GF_APNG_BLENDS = 25,
    GF_APNG_CONTROL_BYTES = 26
};
// Around a chunk's data, and before the first chunk.
enum { GF_PNG_CHUNK_HEADER = 8, GF_PNG_CHUNK_FRAMING = 12, GF_PNG_SIGNATURE_BYTES = 8 };
