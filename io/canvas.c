#include "io/canvas.h"

#include "core/watch.h"

gf_box gf_clip_box(gf_box box, gf_shape canvas) {
    int width = GF_MIN(box.width, canvas.width - box.left),
        height = GF_MIN(box.height, canvas.height - box.top);
    return width > 0 && height > 0 ? (gf_box){box.left, box.top, width, height} : (gf_box){0};
}

static bool covers(gf_box outer, gf_box inner) {
    return outer.left <= inner.left && outer.top <= inner.top &&
           outer.left + outer.width >= inner.left + inner.width &&
           outer.top + outer.height >= inner.top + inner.height;
}

bool gf_cels_show_through(const gf_reader *reader) {
    gf_box bare = {0, 0, reader->shape.width, reader->shape.height};
    for (int i = 0; i < gf_cel_count(reader); i++) {
        const gf_cel *cel = gf_cel_at(reader, i);
        if (cel->at && bare.width && (cel->blends || !covers(cel->box, bare)))
            return true;
        if (cel->disposal != GF_RESTORE)
            bare = cel->disposal == GF_CLEAR ? gf_clip_box(cel->box, reader->shape) : (gf_box){0};
    }
    return false;
}

// From NULL, it clears to `ground`.
static void copy_box(const gf_frame *to, const gf_frame *from, uint8_t ground, gf_box box) {
    box = gf_clip_box(box, to->shape);
    size_t bytes = (size_t)box.width * (size_t)gf_pixel_bytes(to->shape);
    for (int y = box.top; y < box.top + box.height; y++)
        if (from)
            memcpy(gf_pixel_at(to, box.left, y), gf_pixel_at(from, box.left, y), bytes);
        else
            memset(gf_pixel_at(to, box.left, y), ground, bytes);
}

static bool draw_next(gf_canvas *canvas, gf_reader *reader, gf_painter *paint, gf_error *error) {
    const gf_cel *cel = gf_cel_at(reader, canvas->drawn), *last = canvas->drawn ? cel - 1 : NULL;
    if (!last)
        copy_box(&canvas->shown, NULL, canvas->ground,
                 (gf_box){0, 0, reader->shape.width, reader->shape.height});
    else if (last->disposal != GF_LEAVE)
        copy_box(&canvas->shown, last->disposal == GF_RESTORE ? &canvas->saved : NULL, canvas->ground,
                 last->box);
    if (cel->disposal == GF_RESTORE) {
        if (!canvas->saved.pixels.data && !gf_frame_new(&canvas->saved, reader->shape, error))
            return false;
        copy_box(&canvas->saved, &canvas->shown, 0, cel->box);
    }
    canvas->drawn++;
    return gf_check_cancelled(error) &&
           (cel->at ? paint(reader, cel, &canvas->shown, error) : gf_fail_truncated(error));
}

bool gf_canvas_show(gf_canvas *canvas, gf_reader *reader, gf_painter *paint, gf_strip rows, gf_error *error) {
    if (!canvas->shown.pixels.data && !gf_frame_new(&canvas->shown, reader->shape, error))
        return false;
    if (canvas->drawn > reader->asked.page)
        canvas->drawn = 0;
    bool sound = true;
    while (canvas->drawn <= reader->asked.page) {
        if (draw_next(canvas, reader, paint, error))
            continue;
        sound = false;
        if (!reader->asked.salvage || error->status != GPUFILTER_BAD_FILE) {
            canvas->drawn = 0;
            return false;
        }
    }
    gf_copy_rows(rows, canvas->shown.pixels, rows.span, reader->shape);
    return sound;
}

void gf_canvas_free(gf_canvas *canvas) {
    gf_frame_free(&canvas->shown);
    gf_frame_free(&canvas->saved);
}
