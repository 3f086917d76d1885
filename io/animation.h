// What the writers of animations share: each stores only the part of a frame that has changed.
#pragma once
#include "io/codec.h"

// Around the pixels that differ; zeros if none do.
gf_box gf_changed_box(gf_shape shape, gf_strip before, gf_strip after);
gf_box gf_box_around(gf_box a, gf_box b);

// The book's current duration in ticks. Rounding errors do not add up from frame to frame.
uint32_t gf_ticks_of_page(const gf_book *book, uint32_t per_second, uint32_t most);

// Ticks a second that give the book's current duration exactly, and any other to a millisecond.
uint32_t gf_fine_rate(const gf_book *book);

// Gives the box to store of the writer's frame, and keeps the frame in `previous` for the next. The box is
// never empty, and starts at multiples of `grid`.
bool gf_next_patch(const gf_writer *writer, gf_strip frame, gf_frame *previous, int grid, gf_box *box,
                   gf_error *error);
// Makes a file of one image in memory from that box. Close it either way.
bool gf_encode_patch(gf_writer *writer, const gf_writer_ops *ops, gf_strip frame, gf_box box,
                     bool with_metadata, gf_file *still, gf_error *error);
