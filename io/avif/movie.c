// Corrects the movie box of an animation that libavif has made.
#include "io/avif/avif.h"
#include "io/heif/boxes.h"

enum {
    HEADER = 8,
    EDITS_BYTES = 44,
    MOVIE_DURATION_AT = 24,
    TRACK_DURATION_AT = 28
}; // in version 1, which it writes

// NOLINTNEXTLINE(misc-no-recursion): two levels
void gf_avif_forget_times(uint8_t *boxes, size_t size) {
    gf_cursor all = {boxes, boxes + size};
    for (gf_iso_box box; gf_take_box(&all, &box);) {
        uint8_t *inside = boxes + (box.inside.at - boxes);
        if (strstr("moov trak mdia", box.type))
            gf_avif_forget_times(inside, (size_t)(box.inside.end - inside));
        else if (strstr("mvhd tkhd mdhd", box.type))
            memset(inside + 4, 0, *inside ? 16 : 8);
    }
}

static bool copy_box(gf_file *file, gf_iso_box box, gf_error *error) {
    return gf_write(file, box.start, (size_t)(box.inside.end - box.start), error);
}

static bool write_number_at(gf_file *file, uint64_t at, int bytes, uint64_t number, gf_error *error) {
    uint8_t data[8];
    gf_put(data, bytes, true, number);
    file->position = at;
    bool ok = gf_write(file, data, (size_t)bytes, error);
    file->position = file->size;
    return ok;
}

static bool write_header(gf_file *file, gf_iso_box box, int plays, gf_error *error) {
    bool is_track = gf_is_box(&box, "tkhd");
    size_t at = is_track ? TRACK_DURATION_AT : MOVIE_DURATION_AT;
    gf_cursor field = box.inside;
    gf_skip(&field, at);
    uint64_t start = file->position, once = gf_take_number(&field, 8);
    uint8_t edits[EDITS_BYTES] = "\0\0\0\x2C"
                                 "edts\0\0\0\x24"
                                 "elst\1\0\0\1\0\0\0\1";
    gf_put(edits + 24, 8, true, once);
    gf_put(edits + 40, 2, true, 1); // the rate
    return copy_box(file, box, error) &&
           write_number_at(file, start + HEADER + at, 8, once * (uint64_t)plays, error) &&
           (!is_track || gf_write(file, edits, sizeof edits, error));
}

// NOLINTNEXTLINE(misc-no-recursion): a movie's tracks are one level down
static bool write_container(gf_file *file, gf_iso_box outer, int plays, gf_error *error) {
    uint64_t start = file->position;
    bool ok = gf_write(file, outer.start, HEADER, error);
    for (gf_iso_box box; ok && gf_take_box(&outer.inside, &box);)
        ok = gf_is_box(&box, "trak")                              ? write_container(file, box, plays, error)
             : gf_is_box(&box, "mvhd") || gf_is_box(&box, "tkhd") ? write_header(file, box, plays, error)
                                                                  : copy_box(file, box, error);
    return ok && write_number_at(file, start, 4, file->position - start, error);
}

// libavif before 1.0 writes no count of plays. That takes an edit list in each track, which would move all
// that follows. So the movie's box is left where it is as free space, and a new one goes at the file's end.
bool gf_avif_write_repeating(gf_file *file, avifRWData made, int plays, gf_error *error) {
    gf_cursor all = {made.data, made.data + made.size};
    gf_iso_box movie;
    bool ok = gf_write(file, made.data, made.size, error);
    while (ok && gf_take_box(&all, &movie))
        if (gf_is_box(&movie, "moov"))
            ok = write_number_at(file, (uint64_t)(movie.start - made.data) + 4, 4,
                                 gf_get((const uint8_t *)"free", 4, true), error) &&
                 write_container(file, movie, plays, error);
    return ok;
}
