// The boxes of ISO's base media file format (ISO/IEC 14496-12), which HEIC and AVIF are made of.
#pragma once
#include "io/file.h"

// Bytes that are yet to be read. Past their end come zeros.
typedef struct {
    const uint8_t *at, *end;
} gf_cursor;

typedef struct {
    char type[5];
    const uint8_t *start; // of its header
    gf_cursor inside;
} gf_iso_box;

uint64_t gf_take_number(gf_cursor *from, int bytes);
void gf_skip(gf_cursor *from, size_t bytes);
// Up to a NUL. "" if there is none.
const char *gf_take_text(gf_cursor *from);

bool gf_take_box(gf_cursor *from, gf_iso_box *box);
// The inside of the first of that type; empty if there is none.
gf_cursor gf_find_box(gf_cursor within, const char *type);

static inline bool gf_is_box(const gf_iso_box *box, const char *type) {
    return !memcmp(box->type, type, 4);
}

// Reads the header of a box in a file. False if there is none, but its size may reach past the file's end.
bool gf_box_in_file(gf_file *file, uint64_t at, char type[5], uint64_t *header_bytes, uint64_t *size);
