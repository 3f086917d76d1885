// Plays an animation whose frames are patches on those before, as GIF's and APNG's are.
#pragma once
#include "io/codec.h"

typedef struct {
    gf_frame shown, saved; // the second is for frames that are undone
    uint8_t ground;        // what a cleared sample is
    int drawn;             // frames
} gf_canvas;

typedef bool gf_painter(gf_reader *reader, const gf_cel *cel, const gf_frame *canvas, gf_error *error);

// The part of a frame's box that lies on the canvas.
gf_box gf_clip_box(gf_box box, gf_shape canvas);
// Whether any frame leaves part of the canvas bare, so that the animation needs alpha.
bool gf_cels_show_through(const gf_reader *reader);

// Gives the reader's page, going on from the last one if it can.
bool gf_canvas_show(gf_canvas *canvas, gf_reader *reader, gf_painter *paint, gf_strip rows, gf_error *error);
void gf_canvas_free(gf_canvas *canvas);
