// GIF decoding.
#include "core/watch.h"
#include "io/canvas.h"
#include "io/gif/gif.h"
#include <stdlib.h>

gf_giflib_functions gf_giflib;
gf_module gf_gif_module =
    GF_MODULE("GIF", GF_GIF_FILE, "giflib (libgif7)", gf_giflib, GF_GIF_FUNCTIONS, NULL);

typedef struct {
    gf_canvas canvas;
    gf_palette palette; // of the frame that was last looked at
    gf_file *file;
    gf_error problem;
} gif_reader;

static int read_bytes(GifFileType *gif, GifByteType *data, int size) {
    gif_reader *state = gif->UserData;
    return gf_read(state->file, data, (size_t)size, &state->problem) ? size : 0;
}

static bool explain(const gif_reader *state, int code, gf_error *error) {
    if (state->problem.status) {
        *error = state->problem;
        return false;
    }
    return code == D_GIF_ERR_NOT_ENOUGH_MEM
               ? gf_fail_memory(error)
               : gf_fail(error, GPUFILTER_BAD_FILE,
                         "the GIF is damaged (its pixel data is cut short or wrong)");
}

// Pillow shows the colours under the first frame's transparency.
static void paint_row(const gf_palette *palette, const uint8_t *indices, int count, bool paints_clear,
                      int channels, uint8_t *out) {
    for (int x = 0; x < count && channels > 1; x++)
        for (int c = 0; c < channels && (paints_clear || palette->colours[indices[x]][3]); c++)
            out[x * channels + c] = gf_palette_level(palette, indices[x], c);
    if (channels == 1)
        memcpy(out, indices, (size_t)count);
}

static bool paint_rows(gf_reader *reader, GifFileType *gif, const gf_cel *cel, uint8_t *indices,
                       const gf_frame *canvas, gf_error *error) {
    static const struct { int first, step; } passes[] = {{0, 8}, {4, 8}, {2, 4}, {1, 2}, {0, 1}};
    gif_reader *state = reader->state;
    gf_box shown = gf_clip_box(cel->box, canvas->shape);
    bool paints_clear = reader->asked.as_pillow && cel == gf_cel_at(reader, 0);
    for (int pass = gif->Image.Interlace ? 0 : 4; pass < (gif->Image.Interlace ? 4 : 5); pass++)
        for (int y = passes[pass].first; y < cel->box.height; y += passes[pass].step) {
            if (!gf_check_cancelled(error))
                return false;
            if (gf_giflib.DGifGetLine(gif, indices, cel->box.width) != GIF_OK)
                return explain(state, gif->Error, error);
            reader->any_pixels = true;
            if (y < shown.height)
                paint_row(&state->palette, indices, shown.width, paints_clear, canvas->shape.channels,
                          gf_pixel_at(canvas, shown.left, shown.top + y));
        }
    return true;
}

// What the first frame does not cover is its transparent colour. In Pillow, that or the first colour.
static void paint_ground(const gf_reader *reader, const gf_cel *cel, uint8_t *indices,
                         const gf_frame *canvas) {
    const gif_reader *state = reader->state;
    memset(indices, cel->blends ? cel->transparent_index : 0, (size_t)canvas->shape.width);
    for (int y = 0; y < canvas->shape.height; y++)
        paint_row(&state->palette, indices, canvas->shape.width, true, canvas->shape.channels,
                  gf_row(canvas->pixels, y));
}

// giflib reads the file's header, and is then sent to the frame.
static bool paint(gf_reader *reader, const gf_cel *cel, const gf_frame *canvas, gf_error *error) {
    gif_reader *state = reader->state;
    if (!cel->box.width || !cel->box.height)
        return true;
    if (!gf_gif_read_palette(reader->file, cel, &state->palette))
        return gf_fail_truncated(error);
    uint8_t *indices = malloc((size_t)GF_MAX(cel->box.width, canvas->shape.width));
    if (!indices)
        return gf_fail_memory(error);
    if (cel == gf_cel_at(reader, 0) && (reader->asked.as_pillow || reader->asked.indices))
        paint_ground(reader, cel, indices, canvas);
    int code = 0;
    state->problem.status = GPUFILTER_OK;
    reader->file->position = 0;
    GifFileType *gif = gf_giflib.DGifOpen(state, read_bytes, &code);
    reader->file->position = cel->at;
    bool ok = gif && gf_giflib.DGifGetImageHeader(gif) == GIF_OK
                  ? paint_rows(reader, gif, cel, indices, canvas, error)
                  : explain(state, gif ? gif->Error : code, error);
    gf_giflib.DGifCloseFile(gif, &code);
    free(indices);
    return ok;
}

static bool open_gif(gf_reader *reader, gf_error *error) {
    if (!gf_new_state(&reader->state, sizeof(gif_reader), error) || !gf_gif_read_blocks(reader, error))
        return false;
    gif_reader *state = reader->state;
    const gf_cel *first = gf_cel_at(reader, 0);
    state->file = reader->file;
    reader->coding.delay = gf_is_animated(reader) ? 0 : (uint16_t)first->duration.ticks;
    reader->shape.channels += gf_cels_show_through(reader);
    bool has_indices = !gf_is_animated(reader) && first->box.width && first->box.height &&
                       (first->blends || !gf_has_alpha(reader->shape));
    if (has_indices && gf_gif_read_palette(reader->file, first, &state->palette))
        reader->palette = &state->palette;
    if (reader->asked.indices)
        reader->shape.channels = 1;
    reader->whole = reader->coding.lossless = reader->coding.has_hard_edges = true;
    reader->working_bytes = (gf_is_animated(reader) ? 2 : 1) * gf_frame_bytes(reader->shape);
    return true;
}

static bool read_gif(gf_reader *reader, gf_strip rows, gf_error *error) {
    return gf_canvas_show(&((gif_reader *)reader->state)->canvas, reader, paint, rows, error);
}

static void close_gif(gf_reader *reader) {
    gf_canvas_free(&((gif_reader *)reader->state)->canvas);
}

const gf_reader_ops gf_gif_reader = {open_gif, read_gif, close_gif};
