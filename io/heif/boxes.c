#include "io/heif/boxes.h"

#include "core/image.h"

enum { HEADER = 8, LONG_HEADER = 16 };

uint64_t gf_take_number(gf_cursor *from, int bytes) {
    uint64_t number = 0;
    while (bytes--)
        number = number << 8 | (from->at != from->end ? *from->at++ : 0);
    return number;
}

void gf_skip(gf_cursor *from, size_t bytes) {
    if (from->at != from->end)
        from->at += GF_MIN(bytes, (size_t)(from->end - from->at));
}

const char *gf_take_text(gf_cursor *from) {
    const uint8_t *start = from->at,
                  *nul = start != from->end ? memchr(start, 0, (size_t)(from->end - start)) : NULL;
    from->at = nul ? nul + 1 : from->end;
    return nul ? (const char *)start : "";
}

// A size of 0 means all that is left, and 1 that a longer one follows.
static bool take_header(gf_cursor *from, uint64_t left, char type[5], uint64_t *size) {
    if (left < HEADER)
        return false;
    *size = gf_take_number(from, 4);
    memcpy(type, from->at, 4);
    type[4] = '\0';
    from->at += 4;
    bool is_long = *size == 1;
    *size = is_long ? gf_take_number(from, 8) : *size ? *size : left;
    return is_long ? *size >= LONG_HEADER && left >= LONG_HEADER : *size >= HEADER;
}

bool gf_take_box(gf_cursor *from, gf_iso_box *box) {
    uint64_t left = from->at == from->end ? 0 : (uint64_t)(from->end - from->at), size;
    box->start = from->at;
    if (!take_header(from, left, box->type, &size) || size > left)
        return false;
    box->inside = (gf_cursor){from->at, box->start + size};
    from->at = box->inside.end;
    return true;
}

gf_cursor gf_find_box(gf_cursor within, const char *type) {
    for (gf_iso_box box; gf_take_box(&within, &box);)
        if (gf_is_box(&box, type))
            return box.inside;
    return (gf_cursor){0};
}

bool gf_box_in_file(gf_file *file, uint64_t at, char type[5], uint64_t *header_bytes, uint64_t *size) {
    uint8_t header[LONG_HEADER] = {0};
    gf_cursor from = {header, header + sizeof header};
    bool ok = at < file->size && gf_read_at(file, at, header, GF_MIN(sizeof header, file->size - at)) &&
              take_header(&from, file->size - at, type, size);
    *header_bytes = (uint64_t)(from.at - header);
    return ok;
}
