// GIF encoding. A frame stores only the pixels that change. It cannot make a pixel transparent again, except
// by having the frame before it cleared away, so each is written once the next is known.
#include "core/watch.h"
#include "io/animation.h"
#include "io/canvas.h"
#include "io/gif/gif.h"
#include "io/quantiser.h"
#include <math.h>
#include <stdlib.h>

enum { RGBA = 4, LONGEST_BLOCK = 255, PER_SECOND = 100 };

// Its frames are RGBA, with each pixel opaque or all zeros.
typedef struct {
    GifFileType *gif;
    gf_file *file; // NULL once nothing more may be written
    gf_error problem;
    gf_frame ground, waiting, spare; // what the waiting frame is drawn on
    uint32_t ticks;                  // of that frame
    int written;
    // From the first frame's metadata, which has gone by the time that it is written.
    gf_file opening;
    uint8_t aspect;
} gif_book;

typedef struct {
    gf_box box;
    const gf_palette *palette;
    uint8_t *indices;
    bool is_cleared; // afterwards
} patch;

static int write_bytes(GifFileType *gif, const GifByteType *data, int size) {
    gif_book *state = gif->UserData;
    return state->file && !state->problem.status && gf_write(state->file, data, (size_t)size, &state->problem)
               ? size
               : 0;
}

static bool check(const gif_book *state, bool ok, gf_error *error) {
    if (state->problem.status)
        *error = state->problem;
    return !state->problem.status && (ok || gf_fail_memory(error));
}

// `name` is an application's, or NULL.
static bool begin_extension(gf_file *file, uint8_t kind, const char *name, gf_error *error) {
    return gf_write(file, (uint8_t[]){GF_GIF_EXTENSION, kind, GF_GIF_NAME_BYTES}, name ? 3 : 2, error) &&
           (!name || gf_write(file, name, GF_GIF_NAME_BYTES, error));
}

static bool write_extension(gf_file *file, uint8_t kind, const char *name, const uint8_t *data, size_t size,
                            gf_error *error) {
    bool ok = begin_extension(file, kind, name, error);
    for (size_t at = 0; ok && at < size; at += LONGEST_BLOCK) {
        uint8_t length = (uint8_t)GF_MIN(size - at, LONGEST_BLOCK);
        ok = gf_write(file, &length, 1, error) && gf_write(file, data + at, length, error);
    }
    return ok && gf_write(file, "", 1, error);
}

static bool note_opening(const gf_writer *writer, gf_error *error) {
    gif_book *state = writer->book->state;
    gf_file *file = &state->opening;
    gf_density density = writer->metadata->density;
    if (density.x > 0 && density.x != density.y)
        state->aspect = (uint8_t)GF_CLAMP(round(64 * density.y / density.x) - 15, 1, 255);
    gf_bytes xmp = writer->metadata->xmp;
    int plays = writer->book->plays;
    uint8_t loop[3] = {1}, ramp[GF_GIF_XMP_RAMP] = {1};
    gf_put(loop + 1, 2, false, (uint64_t)GF_CLAMP(plays - 1, 0, UINT16_MAX));
    for (int i = 0; i < 256; i++)
        ramp[1 + i] = (uint8_t)(255 - i);
    bool ok = plays == 1 ||
              write_extension(file, APPLICATION_EXT_FUNC_CODE, GF_GIF_LOOP_NAME, loop, sizeof loop, error);
    for (gf_native_block block = {0};
         ok && gf_metadata_next_native(writer->metadata, GPUFILTER_FORMAT_GIF, &block);)
        ok = write_extension(file, COMMENT_EXT_FUNC_CODE, NULL, block.data, block.size, error);
    return ok && (!xmp.size ||
                  (begin_extension(file, APPLICATION_EXT_FUNC_CODE, GF_GIF_XMP_NAME, error) &&
                   gf_write(file, xmp.data, xmp.size, error) && gf_write(file, ramp, sizeof ramp, error)));
}

static bool write_screen(const gf_writer *writer, const ColorMapObject *table, int clear_index,
                         gf_error *error) {
    gif_book *state = writer->book->state;
    int code;
    state->gif = gf_giflib.EGifOpen(state, write_bytes, &code);
    if (!state->gif)
        return gf_fail_memory(error);
    gf_giflib.EGifSetGifVersion(state->gif, true);
    state->gif->AspectByte = state->aspect;
    return check(state,
                 gf_giflib.EGifPutScreenDesc(state->gif, writer->shape.width, writer->shape.height, 8,
                                             GF_MAX(clear_index, 0), table) == GIF_OK,
                 error);
}

static bool write_patch(const gf_writer *writer, patch part, gf_error *error) {
    gif_book *state = writer->book->state;
    GifColorType colours[256];
    ColorMapObject table = {1 << part.palette->bits, part.palette->bits, false, colours};
    int clear_index = -1;
    for (int i = 0; i < table.ColorCount; i++) {
        colours[i] =
            (GifColorType){gf_palette_level(part.palette, i, 0), gf_palette_level(part.palette, i, 1),
                           gf_palette_level(part.palette, i, 2)};
        clear_index = i < part.palette->count && !part.palette->colours[i][3] ? i : clear_index;
    }
    uint8_t control[4] = {
        (uint8_t)((part.is_cleared ? DISPOSE_BACKGROUND : DISPOSE_DO_NOT) << 2 | (clear_index >= 0)),
        [3] = (uint8_t)GF_MAX(clear_index, 0)};
    gf_put(control + 1, 2, false, state->ticks + writer->coding.delay);
    bool is_first = !state->written++;
    if (is_first && !(write_screen(writer, &table, clear_index, error) &&
                      gf_write(state->file, state->opening.window, state->opening.size, error)))
        return false;
    if ((writer->book->planned > 1 || clear_index >= 0 || writer->coding.delay) &&
        !write_extension(state->file, GRAPHICS_EXT_FUNC_CODE, NULL, control, sizeof control, error))
        return false;
    gf_box box = part.box;
    bool ok = gf_giflib.EGifPutImageDesc(state->gif, box.left, box.top, box.width, box.height, false,
                                         is_first ? NULL : &table) == GIF_OK;
    for (size_t y = 0; ok && y < (size_t)box.height && !gf_cancelled(); y++)
        ok = gf_giflib.EGifPutLine(state->gif, part.indices + y * (size_t)box.width, box.width) == GIF_OK;
    return check(state, ok, error) && gf_check_cancelled(error);
}

static gf_frame view_of(const gf_frame *frame, gf_box box) {
    return (gf_frame){{box.width, box.height, RGBA, 8},
                      {gf_pixel_at(frame, box.left, box.top), frame->pixels.pitch, {0, box.height}}};
}

// Turns the ground, within the box, into the pixels that differ from it.
static void keep_changes(const gif_book *state, gf_box box) {
    for (int y = box.top; y < box.top + box.height; y++) {
        uint8_t *ground = gf_pixel_at(&state->ground, box.left, y);
        const uint8_t *pixel = gf_pixel_at(&state->waiting, box.left, y);
        for (int x = 0; x < box.width; x++, ground += RGBA, pixel += RGBA)
            memcpy(ground, memcmp(ground, pixel, RGBA) ? pixel : (const uint8_t[RGBA]){0}, RGBA);
    }
}

// `cleared` is around what the next frame needs transparent. The waiting frame becomes the ground.
static bool write_waiting(gf_writer *writer, gf_box cleared, gf_error *error) {
    gif_book *state = writer->book->state;
    gf_shape shape = state->waiting.shape;
    gf_box box =
        state->written
            ? gf_box_around(gf_changed_box(shape, state->ground.pixels, state->waiting.pixels), cleared)
            : (gf_box){0, 0, shape.width, shape.height};
    box = box.width ? box : (gf_box){0, 0, 1, 1};
    bool is_animated = writer->book->planned > 1;
    gf_quantising how = {view_of(&state->waiting, box), is_animated && gf_has_alpha(writer->shape),
                         is_animated ? GF_NO_DITHER : GF_DITHER_ALL, writer->options->colors};
    if (state->written) {
        keep_changes(state, box);
        gf_frame changes = view_of(&state->ground, box);
        if (gf_fits_palette(&changes) || !gf_fits_palette(&how.picture))
            how.picture = changes;
    }
    if (gf_is_lossless(writer) && !how.most && !gf_fits_palette(&how.picture))
        gf_lose_named(&writer->losses, GF_PART_EXACTNESS, "a GIF's frame has 256 colours");
    gf_palette palette;
    patch part = {box, &palette, malloc(gf_pixel_count(how.picture.shape)), cleared.width > 0};
    bool ok = (part.indices || gf_fail_memory(error)) && gf_quantise(&how, &palette, part.indices, error) &&
              write_patch(writer, part, error);
    free(part.indices);
    for (int y = box.top; part.is_cleared && y < box.top + box.height; y++)
        memset(gf_pixel_at(&state->waiting, box.left, y), 0, (size_t)box.width * RGBA);
    gf_frame old_ground = state->ground;
    state->ground = state->waiting;
    state->waiting = old_ground;
    return ok;
}

// Into the spare frame. Returns the box around what turns transparent.
static gf_box take_frame(gf_writer *writer, gf_strip frame) {
    const gif_book *state = writer->book->state;
    gf_shape shape = writer->shape;
    gf_box cleared = {0};
    bool is_partial = false;
    for (int y = 0; y < shape.height; y++) {
        const uint8_t *from = gf_row(frame, y),
                      *before = writer->book->count ? gf_row(state->waiting.pixels, y) : NULL;
        uint8_t *to = gf_row(state->spare.pixels, y);
        for (int x = 0; x < shape.width; x++, from += shape.channels, to += RGBA) {
            uint8_t alpha = gf_has_alpha(shape) ? from[3] : 255;
            is_partial |= alpha && alpha < 255;
            memcpy(to,
                   alpha < 128 ? (const uint8_t[RGBA]){0}
                               : (const uint8_t[RGBA]){from[0], from[1], from[2], 255},
                   RGBA);
            if (before && before[RGBA * x + 3] && !to[3])
                cleared = gf_box_around(cleared, (gf_box){x, y, 1, 1});
        }
    }
    // A filter softens a GIF's own edges, which were never soft.
    if (is_partial && !writer->coding.has_hard_edges)
        gf_lose_named(&writer->losses, GF_PART_ALPHA, "a GIF's pixels are opaque or clear");
    return cleared;
}

static bool add_frame(gf_writer *writer, gf_strip frame, gf_error *error) {
    gf_book *book = writer->book;
    if (!book->state && !gf_new_state(&book->state, sizeof(gif_book), error))
        return false;
    gif_book *state = book->state;
    gf_shape shape = {writer->shape.width, writer->shape.height, RGBA, 8};
    state->file = writer->file;
    if (!book->count && !note_opening(writer, error))
        return false;
    if (writer->palette)
        return write_patch(writer, (patch){{0, 0, shape.width, shape.height}, writer->palette, frame.data},
                           error);
    if (!state->spare.pixels.data && !gf_frame_new(&state->spare, shape, error))
        return false;
    gf_box cleared = take_frame(writer, frame);
    if (book->count && !write_waiting(writer, cleared, error))
        return false;
    gf_frame unused = state->waiting;
    state->waiting = state->spare;
    state->spare = unused;
    state->ticks = gf_ticks_of_page(book, PER_SECOND, UINT16_MAX);
    return true;
}

static bool end_frames(gf_writer *writer, gf_error *error) {
    return (writer->palette || write_waiting(writer, (gf_box){0}, error)) &&
           gf_write(writer->file, (uint8_t[]){GF_GIF_END}, 1, error);
}

static void close_frames(gf_book *book) {
    gif_book *state = book->state;
    int code;
    state->file = NULL;
    gf_giflib.EGifCloseFile(state->gif, &code);
    gf_file_close(&state->opening);
    gf_frame_free(&state->ground);
    gf_frame_free(&state->waiting);
    gf_frame_free(&state->spare);
}

static size_t working_bytes(const gf_writer *writer) {
    return gf_pixel_count(writer->shape) * (writer->palette ? 0
                                            : writer->book  ? 3 * RGBA + 1
                                                            : RGBA + 1) +
           GF_QUANTISER_BYTES;
}

static const gf_book_ops pages = {true, add_frame, end_frames, close_frames};
const gf_writer_ops gf_gif_writer = {.channels = {0, 3, 4, 3, 4},
                                     .max_depth = 8,
                                     .max_side = UINT16_MAX,
                                     .holds_xmp = true,
                                     .has_palette = true,
                                     .working_bytes = working_bytes,
                                     .pages = &pages};
