// Walks a GIF's blocks (CompuServe's GIF89a specification) without decoding anything.
#include "io/gif/gif.h"
#include "io/trailer.h"

enum { SCREEN_BYTES = 13, SCREEN_FLAGS = 10, ASPECT = 12, DESCRIPTOR_BYTES = 9, HAS_TABLE = 0x80 };
enum { MOST_EXTENSION_BYTES = 16 << 20, PER_SECOND = 100 };

static int table_bits(uint8_t flags) {
    return flags & HAS_TABLE ? (flags & 7) + 1 : 0;
}

static uint64_t table_bytes(uint8_t flags) {
    return flags & HAS_TABLE ? 3U << table_bits(flags) : 0;
}

// With no table it is gray, as in Pillow. An index past the table's end is black.
bool gf_gif_read_palette(gf_file *file, const gf_cel *cel, gf_palette *palette) {
    uint8_t flags, code_bits, table[256][3] = {0};
    uint64_t at = cel->at + DESCRIPTOR_BYTES;
    if (!gf_read_at(file, at - 1, &flags, 1) || !gf_read_at(file, at + table_bytes(flags), &code_bits, 1))
        return false;
    if (!table_bits(flags)) {
        at = SCREEN_BYTES;
        if (!gf_read_at(file, SCREEN_FLAGS, &flags, 1))
            return false;
    }
    for (int i = 0; i < 256 && !table_bits(flags); i++)
        memset(table[i], i, 3);
    int bits = GF_CLAMP(code_bits > 2 || !table_bits(flags) ? code_bits : 0, table_bits(flags), 8);
    while (bits < 1 || (cel->blends && cel->transparent_index >> bits))
        bits++;
    *palette = (gf_palette){1 << bits, bits};
    bool ok = gf_read_at(file, at, table, table_bytes(flags));
    for (int i = 0; i < 256; i++)
        gf_palette_set(palette, i, table[i], cel->blends && i == cel->transparent_index ? 0 : 255);
    return ok;
}

// Passes a run of blocks, and gathers their data if there is a place for it.
static bool read_run(gf_file *file, gf_bytes *data, gf_error *error) {
    for (int size; (size = gf_read_byte(file));) {
        if (size == EOF || file->position + (uint64_t)size > file->size)
            return gf_fail_truncated(error);
        if (!data)
            file->position += (uint64_t)size;
        else if (data->size > MOST_EXTENSION_BYTES)
            return gf_fail(error, GPUFILTER_LIMIT,
                           "it has a comment or other extension of over 16 MiB, which is the limit");
        else if (!gf_bytes_append(data, NULL, (size_t)size, error) ||
                 !gf_read(file, data->data + data->size - size, (size_t)size, error))
            return false;
    }
    return true;
}

static bool take_xmp(gf_reader *reader, uint64_t start, uint64_t end, gf_error *error) {
    gf_bytes text = {0};
    bool ok =
        end - start <= GF_GIF_XMP_RAMP ||
        (gf_bytes_append(&text, NULL, end - start - GF_GIF_XMP_RAMP, error) &&
         (gf_read_at(reader->file, start, text.data, text.size) || gf_fail_truncated(error)) &&
         gf_metadata_take(&reader->metadata, GF_PART_XMP, text.data, text.size, &reader->losses, error));
    gf_bytes_free(&text);
    return ok;
}

static bool is_named(gf_bytes data, const char *name) {
    return gf_starts_with(data.data, data.size, name, GF_GIF_NAME_BYTES);
}

static bool take_application(gf_reader *reader, gf_bytes data, uint64_t start, gf_error *error) {
    if (is_named(data, GF_GIF_XMP_NAME))
        return take_xmp(reader, start + 1 + GF_GIF_NAME_BYTES, reader->file->position, error);
    if (is_named(data, "ICCRGBG1012"))
        return gf_metadata_take(&reader->metadata, GF_PART_COLOUR, data.data + GF_GIF_NAME_BYTES,
                                data.size - GF_GIF_NAME_BYTES, &reader->losses, error);
    if (is_named(data, GF_GIF_LOOP_NAME) || is_named(data, "ANIMEXTS1.0")) {
        // It counts the repeats, which come after the first playing.
        if (data.size >= GF_GIF_NAME_BYTES + 3 && data.data[GF_GIF_NAME_BYTES] == 1) {
            int repeats = (int)gf_get(data.data + GF_GIF_NAME_BYTES + 1, 2, false);
            reader->plays = repeats ? repeats + 1 : 0;
        }
    } else if (!is_named(data, "ImageMagick")) { // which notes its usual gamma
        gf_lose_named(&reader->losses, GF_PART_OTHER, "an application's extension");
    }
    return true;
}

// Browsers take 4 for 3, as an early draft had it.
static void take_control(gf_bytes data, gf_cel *next) {
    if (data.size < 4)
        return;
    int disposal = data.data[0] >> 2 & 7;
    *next = (gf_cel){{gf_get(data.data + 1, 2, false), PER_SECOND},
                     .disposal = disposal == 2                    ? GF_CLEAR
                                 : disposal == 3 || disposal == 4 ? GF_RESTORE
                                                                  : GF_LEAVE,
                     .blends = data.data[0] & 1,
                     .transparent_index = data.data[3]};
}

static bool read_extension(gf_reader *reader, gf_cel *next, gf_error *error) {
    int kind = gf_read_byte(reader->file);
    uint64_t start = reader->file->position;
    gf_bytes data = {0};
    bool ok = read_run(reader->file, &data, error);
    if (ok && kind == GRAPHICS_EXT_FUNC_CODE)
        take_control(data, next);
    else if (ok && kind == APPLICATION_EXT_FUNC_CODE)
        ok = take_application(reader, data, start, error);
    else if (ok && kind == COMMENT_EXT_FUNC_CODE && data.size)
        ok = gf_metadata_add_native(
            &reader->metadata, (gf_native_block){COMMENT_EXT_FUNC_CODE, data.data, data.size, GF_IS_TEXT},
            &reader->losses, error);
    else if (ok && data.size)
        gf_lose_named(&reader->losses, kind == PLAINTEXT_EXT_FUNC_CODE ? GF_PART_TEXT : GF_PART_OTHER,
                      "extension %d", kind);
    gf_bytes_free(&data);
    return ok;
}

static bool read_image(gf_reader *reader, gf_cel cel, gf_error *error) {
    gf_file *file = reader->file;
    uint8_t fields[DESCRIPTOR_BYTES];
    cel.at = file->position;
    if (!gf_read(file, fields, sizeof fields, error))
        return false;
    cel.box = (gf_box){(int)gf_get(fields, 2, false), (int)gf_get(fields + 2, 2, false),
                       (int)gf_get(fields + 4, 2, false), (int)gf_get(fields + 6, 2, false)};
    file->position += table_bytes(fields[DESCRIPTOR_BYTES - 1]) + 1;
    return gf_check_size((uint64_t)GF_MAX(cel.box.width, 1), (uint64_t)GF_MAX(cel.box.height, 1),
                         reader->asked.max_pixels, error) &&
           gf_reader_add_cel(reader, cel, error) && read_run(file, NULL, error);
}

// Many lack the last byte, and some have stray zeros between blocks.
static bool walk(gf_reader *reader, gf_error *error) {
    const gf_cel plain = {{0, PER_SECOND}};
    gf_cel next = plain;
    for (int kind, last = 0;; last = kind ? kind : last) {
        kind = gf_read_byte(reader->file);
        if (kind == GF_GIF_END || (kind == EOF && last == GF_GIF_IMAGE))
            break;
        if (kind == EOF)
            return gf_fail_truncated(error);
        if (kind && kind != GF_GIF_EXTENSION && kind != GF_GIF_IMAGE)
            return gf_fail(error, GPUFILTER_BAD_FILE, "the GIF is damaged (a block of no known kind)");
        if (kind &&
            !(kind == GF_GIF_IMAGE ? read_image(reader, next, error) : read_extension(reader, &next, error)))
            return false;
        next = kind == GF_GIF_IMAGE ? plain : next;
    }
    gf_account_for_trailer(reader, reader->file->position, reader->file->size);
    return gf_cel_count(reader) || gf_fail(error, GPUFILTER_BAD_FILE, "the GIF has no picture");
}

bool gf_gif_read_blocks(gf_reader *reader, gf_error *error) {
    uint8_t screen[SCREEN_BYTES];
    if (!gf_read(reader->file, screen, sizeof screen, error))
        return false;
    reader->file->position += table_bytes(screen[SCREEN_FLAGS]);
    reader->plays = 1;
    if (screen[ASPECT] && screen[ASPECT] + 15 != 64)
        reader->metadata.density = (gf_density){64, screen[ASPECT] + 15};
    if (!walk(reader, error) &&
        (error->status != GPUFILTER_BAD_FILE || !gf_cel_count(reader) || !gf_reader_salvage(reader, error)))
        return false;
    // As in browsers, the screen grows to hold the first frame.
    gf_box first = gf_cel_at(reader, 0)->box;
    return gf_reader_set_shape(
        reader, GF_MAX(gf_get(screen + 6, 2, false), (uint32_t)(first.left + first.width)),
        GF_MAX(gf_get(screen + 8, 2, false), (uint32_t)(first.top + first.height)), 3, 8, error);
}
