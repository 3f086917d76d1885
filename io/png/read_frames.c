// Reads APNG's frames.
#include "io/decoder.h"
#include "io/png/animation.h"
#include "io/png/chunks.h"

static bool has_alpha(const gf_reader *reader) {
    bool found = gf_has_alpha(reader->shape);
    for (int i = 0; reader->palette && i < reader->palette->count; i++)
        found |= gf_palette_level(reader->palette, i, 3) < 255;
    return found;
}

// A frame with no width is one whose control chunk is damaged.
static gf_cel read_control(const gf_reader *reader, uint64_t at, size_t size) {
    uint8_t data[GF_APNG_CONTROL_BYTES + 4];
    gf_cel damaged = {{0, 1}};
    if (size != GF_APNG_CONTROL_BYTES || !gf_read_at(reader->file, at, data, sizeof data) ||
        gf_get(data + size, 4, true) != gf_png_checksum("fcTL", data, size))
        return damaged;
    uint64_t width = gf_get(data + GF_APNG_WIDTH, 4, true), height = gf_get(data + GF_APNG_HEIGHT, 4, true),
             left = gf_get(data + GF_APNG_LEFT, 4, true), top = gf_get(data + GF_APNG_TOP, 4, true);
    if (!height || left + width > (uint64_t)reader->shape.width ||
        top + height > (uint64_t)reader->shape.height || data[GF_APNG_DISPOSAL] > GF_RESTORE)
        return damaged;
    uint32_t per_second = gf_get(data + GF_APNG_PER_SECOND, 2, true);
    return (gf_cel){{gf_get(data + GF_APNG_TICKS, 2, true), per_second ? per_second : 100},
                    {(int)left, (int)top, (int)width, (int)height},
                    data[GF_APNG_DISPOSAL],
                    data[GF_APNG_BLENDS] && has_alpha(reader)};
}

bool gf_apng_note_chunk(gf_reader *reader, const char *type, uint64_t at, size_t size, gf_error *error) {
    if (!strcmp(type, "fcTL"))
        return gf_reader_add_cel(reader, read_control(reader, at, size), error);
    bool is_default = !strcmp(type, "IDAT");
    if (is_default && !gf_cel_count(reader) &&
        !gf_reader_add_cel(reader, (gf_cel){.disposal = GF_CLEAR}, error))
        return false;
    if (!gf_cel_count(reader))
        return true;
    gf_cel *cel = gf_cel_at(reader, gf_cel_count(reader) - 1);
    if (is_default)
        cel->box = (gf_box){0, 0, reader->shape.width, reader->shape.height};
    // Over nothing, a frame keeps even the colours that are transparent.
    cel->blends &= !is_default && gf_cel_count(reader) > 1 && cel[-1].duration.per_second;
    if (!cel->at && cel->box.width)
        cel->at = at - GF_PNG_CHUNK_HEADER;
    return true;
}

bool gf_apng_end_frames(gf_reader *reader, int64_t promised, gf_error *error) {
    int found = gf_cel_count(reader);
    if (found && promised > found - !gf_cel_at(reader, 0)->duration.per_second)
        return gf_reader_add_cel(reader, (gf_cel){{0, 1}}, error);
    if (found == 1)
        gf_lose_named(&reader->losses, GF_PART_OTHER, "the timing of its one frame");
    return true;
}

// Indices can be composited if no colour is mixed with another, and one can stand for a bare canvas.
static bool suits_indices(const gf_reader *reader, gf_canvas *canvas) {
    bool blends = false, has_clear = false;
    for (int i = 0; i < gf_cel_count(reader); i++)
        blends |= gf_cel_at(reader, i)->blends;
    for (int i = 0; i < reader->palette->count; i++) {
        uint8_t alpha = gf_palette_level(reader->palette, i, 3);
        if (blends && alpha && alpha < 255)
            return false;
        canvas->ground = reader->asked.indices && !alpha && !has_clear ? (uint8_t)i : canvas->ground;
        has_clear |= !alpha;
    }
    return has_clear || !gf_cels_show_through(reader);
}

void gf_apng_describe(gf_reader *reader, gf_canvas *canvas) {
    enum { FRAMES = 4 }; // the canvas, its copy, the frame as it is decoded, and about as much as stored
    if (reader->palette && !suits_indices(reader, canvas))
        reader->palette = NULL;
    reader->shape.channels +=
        !reader->asked.indices && !gf_has_alpha(reader->shape) && gf_cels_show_through(reader);
    reader->working_bytes += FRAMES * gf_frame_bytes(reader->shape);
    reader->whole = true;
    reader->coding.packed = false;
}

typedef struct {
    char type[5];
    size_t size;
    uint64_t at, next;
} chunk;

static bool chunk_at(gf_file *file, uint64_t at, chunk *found) {
    uint8_t header[GF_PNG_CHUNK_HEADER] = {0};
    bool ok = gf_read_at(file, at, header, sizeof header);
    *found = (chunk){.size = gf_get(header, 4, true), .at = at + sizeof header};
    found->next = at + GF_PNG_CHUNK_FRAMING + found->size;
    memcpy(found->type, header + 4, 4);
    return ok && found->next <= file->size;
}

static bool copy_chunk(gf_file *from, const chunk *stored, gf_box box, gf_file *to, gf_error *error) {
    bool is_numbered = !strcmp(stored->type, "fdAT");
    size_t size = stored->size, skipped = is_numbered ? 4 : 0;
    gf_bytes data = {0};
    if (!gf_bytes_append(&data, NULL, size + 4, error))
        return false;
    bool ok = (size >= skipped && gf_read_at(from, stored->at, data.data, data.size) &&
               gf_get(data.data + size, 4, true) == gf_png_checksum(stored->type, data.data, size)) ||
              gf_fail(error, GPUFILTER_BAD_FILE, "the PNG is damaged (%s: CRC error)", stored->type);
    if (!strcmp(stored->type, "IHDR") && size >= 8) {
        gf_put(data.data, 4, true, (uint32_t)box.width);
        gf_put(data.data + 4, 4, true, (uint32_t)box.height);
    }
    ok = ok && gf_png_write_chunk(to, is_numbered ? "IDAT" : stored->type, data.data + skipped,
                                  size - skipped, error);
    gf_bytes_free(&data);
    return ok;
}

static bool make_still(gf_file *file, const gf_cel *cel, gf_file *still, gf_error *error) {
    chunk next;
    bool ok = gf_write(still, "\x89PNG\r\n\x1A\n", GF_PNG_SIGNATURE_BYTES, error);
    for (uint64_t at = GF_PNG_SIGNATURE_BYTES;
         ok && chunk_at(file, at, &next) && strcmp(next.type, "IDAT") != 0; at = next.next)
        if (!strcmp(next.type, "IHDR") || !strcmp(next.type, "PLTE") || !strcmp(next.type, "tRNS"))
            ok = copy_chunk(file, &next, cel->box, still, error);
    for (uint64_t at = cel->at;
         ok && chunk_at(file, at, &next) && strcmp(next.type, "fcTL") != 0 && strcmp(next.type, "IEND") != 0;
         at = next.next)
        if (!strcmp(next.type, "IDAT") || !strcmp(next.type, "fdAT"))
            ok = copy_chunk(file, &next, cel->box, still, error);
    return ok && gf_png_write_chunk(still, "IEND", NULL, 0, error);
}

// PNG's "over", for alpha that is not premultiplied.
static void blend_pixel(gf_shape shape, const uint8_t *above, uint8_t *below) {
    int last = shape.channels - 1, depth = shape.depth;
    uint64_t max = gf_max_sample(depth), over = gf_load_sample(above, last, depth) * max,
             under = gf_load_sample(below, last, depth) * (max - over / max), both = over + under;
    if (!over)
        return;
    for (int c = 0; c < last; c++)
        gf_store_sample(below, c, depth,
                        (uint32_t)((gf_load_sample(above, c, depth) * over +
                                    gf_load_sample(below, c, depth) * under + both / 2) /
                                   both));
    gf_store_sample(below, last, depth, (uint32_t)((both + max / 2) / max));
}

// `palette` is NULL unless the samples are indices.
static void place(const gf_frame *patch, const gf_cel *cel, const gf_palette *palette,
                  const gf_frame *canvas) {
    gf_shape shape = patch->shape;
    size_t pixel = (size_t)gf_pixel_bytes(shape), step = (size_t)gf_pixel_bytes(canvas->shape);
    for (int y = 0; y < shape.height; y++) {
        const uint8_t *from = gf_row(patch->pixels, y);
        uint8_t *to = gf_pixel_at(canvas, cel->box.left, cel->box.top + y);
        if (!cel->blends && pixel == step) {
            memcpy(to, from, (size_t)gf_row_bytes(shape));
            continue;
        }
        for (int x = 0; x < shape.width; x++, from += pixel, to += step)
            if (palette)
                *to = palette->colours[*from][3] ? *from : *to;
            else if (pixel == step)
                blend_pixel(shape, from, to);
            else
                memcpy(memset(to, 0xFF, step), from, pixel);
    }
}

bool gf_apng_paint(gf_reader *reader, const gf_cel *cel, const gf_frame *canvas, gf_error *error) {
    gf_source still = {.format = GPUFILTER_FORMAT_PNG};
    gf_decoder decoder = {0};
    gf_frame patch = {0};
    gf_reading asked = {reader->asked.max_pixels, .salvage = reader->asked.salvage,
                        .indices = reader->asked.indices};
    bool ok =
        make_still(reader->file, cel, &still.file, error) && gf_decoder_open(&decoder, &still, asked, error);
    if (ok && (decoder.shape.width != cel->box.width || decoder.shape.height != cel->box.height ||
               decoder.shape.depth != canvas->shape.depth || decoder.shape.channels > canvas->shape.channels))
        ok = gf_fail(error, GPUFILTER_BAD_FILE, "the PNG is damaged (its frames disagree with its header)");
    ok = ok && gf_frame_new(&patch, decoder.shape, error) && gf_decoder_read(&decoder, patch.pixels, error);
    if (ok)
        place(&patch, cel, asked.indices ? reader->palette : NULL, canvas);
    reader->any_pixels |= decoder.reader.any_pixels;
    if (ok && decoder.given_up)
        ok = gf_fail(error, GPUFILTER_BAD_FILE, "the PNG is damaged");
    gf_frame_free(&patch);
    gf_decoder_close(&decoder);
    gf_file_close(&still.file);
    return ok;
}
