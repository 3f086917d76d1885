// The routes fill vectors from a row, and pad every row by the radius, so a narrow image would waste nearly
// all of their work. A stencil therefore runs on its transpose, a piece at a time.
//
//     halo  a b                        halo    piece   halo
//     piece c d    transposed    --->   a   |   c e   |  g       What the route makes of the halos is wrong,
//           e f                         b   |   d f   |  h       and is dropped.
//     halo  g h
#include "filters/cpu_run.h"

#include "core/watch.h"
#include "kernels/common/pixel_math.h"
#include <string.h>

enum {
    THIN_PIXELS = 32, // from here on, transposing costs more than it saves
    LEAST_ASPECT = 4,
    PIECE_ROWS =
        8000, // several times the largest halo, and no power of two, which would crowd a cache's sets
};

static bool runs_transposed(const gf_primitive *primitive, const gf_work *work) {
    return primitive->transpose && work->from.width < THIN_PIXELS &&
           gf_rows(work->out.span) >= LEAST_ASPECT * work->from.width;
}

static gf_span piece_from(const gf_work *work, int top) {
    return (gf_span){top, GF_MIN(top + PIECE_ROWS, work->out.span.bottom)};
}

// The work on a whole image, which is the transpose of `rows` of the input. Its strips have no memory yet.
static gf_work transposed(const gf_primitive *primitive, const gf_work *work, gf_span rows,
                          void *table_room) {
    gf_work flat = *work;
    flat.from.width = flat.to.width = gf_rows(rows);
    flat.from.height = flat.to.height = work->from.width;
    flat.in = flat.out = gf_frame_at(NULL, flat.from);
    primitive->transpose(&flat, table_room);
    return flat;
}

static size_t route_scratch(const gf_primitive *primitive, const gf_work *work) {
    return primitive->cpu_scratch ? primitive->cpu_scratch(work) : 0;
}

// A transposed piece takes a table, its input, its output and then the route's own scratch.
size_t gf_cpu_scratch(const gf_primitive *primitive, const gf_work *work) {
    if (!runs_transposed(primitive, work))
        return route_scratch(primitive, work);
    size_t most = 0;
    for (int top = work->out.span.top; top < work->out.span.bottom; top += PIECE_ROWS) {
        gf_work flat = transposed(primitive, work, primitive->rows_needed(work, piece_from(work, top)), NULL);
        size_t bytes = 2 * gf_frame_bytes(flat.from) + route_scratch(primitive, &flat);
        most = GF_MAX(most, bytes);
    }
    return GF_TRANSPOSED_TABLE_BYTES + most;
}

// `shape` is that of the pixels as they lie in `in`.
GF_INLINE void transpose_pixels(gf_shape shape, const uint8_t *in, size_t in_pitch, uint8_t *out,
                                size_t out_pitch) {
    size_t pixel = (size_t)gf_pixel_bytes(shape);
    for (size_t y = 0; y < (size_t)shape.height; y++)
        for (size_t x = 0; x < (size_t)shape.width; x++)
            memcpy(out + x * out_pitch + y * pixel, in + y * in_pitch + x * pixel, pixel);
}

static void run_piece(const gf_primitive *primitive, gf_isa isa, const gf_work *work, gf_span piece) {
    gf_span rows = primitive->rows_needed(work, piece);
    gf_work flat = transposed(primitive, work, rows, work->scratch);
    flat.in.data = (uint8_t *)work->scratch + GF_TRANSPOSED_TABLE_BYTES;
    flat.out.data = flat.in.data + gf_frame_bytes(flat.from);
    flat.scratch = flat.out.data + gf_frame_bytes(flat.from);

    gf_shape taken = work->from, kept = flat.to;
    taken.height = gf_rows(rows);
    kept.width = gf_rows(piece);
    GF_WITH_PIXEL_TYPE(
        shape, taken,
        transpose_pixels(shape, gf_row(work->in, rows.top), work->in.pitch, flat.in.data, flat.in.pitch))
    primitive->cpu[isa](&flat);
    const uint8_t *made = flat.out.data + (piece.top - rows.top) * gf_pixel_bytes(kept);
    GF_WITH_PIXEL_TYPE(
        shape, kept,
        transpose_pixels(shape, made, flat.out.pitch, gf_row(work->out, piece.top), work->out.pitch))
}

void gf_run_on_cpu(const gf_primitive *primitive, gf_isa isa, const gf_work *work) {
    if (!runs_transposed(primitive, work)) {
        primitive->cpu[isa](work);
        return;
    }
    for (int top = work->out.span.top; top < work->out.span.bottom && !gf_cancelled(); top += PIECE_ROWS)
        run_piece(primitive, isa, work, piece_from(work, top));
}
