// The primitive that puts an image on a larger canvas.
#include "filters/lower.h"
#include "filters/reference.h"

static void reference(const gf_work *work) {
    gf_shape from = work->from;
    GF_FOR_EACH_PIXEL(work->to, x, y) {
        int source_x = x - work->pad.left, source_y = y - work->pad.top;
        bool inside = source_x >= 0 && source_x < from.width && source_y >= 0 && source_y < from.height;
        for (int c = 0; c < from.channels; c++)
            gf_output(work, x, y, c,
                      inside ? gf_source(work, source_x, source_y, c)
                             : gf_load_sample(work->table, c, from.depth));
    }
}

static gf_span rows_needed(const gf_work *work, gf_span out) {
    int height = work->from.height;
    return (gf_span){GF_CLAMP(out.top - work->pad.top, 0, height - 1),
                     GF_CLAMP(out.bottom - work->pad.top, 1, height)};
}

static double cpu_cost(const gf_work *work) {
    return 0.01 * work->to.depth;
}

static int launches(const gf_work *work, gf_launch *launch) {
    *launch =
        gf_cover(work, GF_KERNEL_pad, gf_row_bytes(work->to), 16 * GF_LANES, GF_LANE_ROWS * GF_PAD_ROWS, 0);
    return 1;
}

GF_DECLARE_CPU_ROUTES(pad);
static const gf_primitive pad = {.rows_needed = rows_needed,
                                 .effect = GF_PADS,
                                 .reference = reference,
                                 .cpu = GF_CPU_ROUTES(pad),
                                 .cpu_cost = cpu_cost,
                                 .launches = launches};

bool gf_lower_pad(gf_program *program, gf_box place, gf_colour fill, gf_error *error) {
    if (place.width == program->shape.width && place.height == program->shape.height)
        return true;
    if (!gf_lower_room_for(program, fill, error))
        return false;
    gf_shape to = {place.width, place.height, program->shape.channels, program->shape.depth};
    bool bilevel = program->bilevel && fill.rgb[0] % 255 == 0;
    gf_stage *stage = gf_program_add(program, &pad, to, GF_FILL_BYTES, error);
    if (!stage)
        return false;
    stage->work.pad = (gf_pad_params){place.left, place.top};
    for (int i = 0; i < GF_FILL_BYTES * 8 / to.depth; i++)
        gf_store_sample((uint8_t *)stage->work.table, i, to.depth, gf_fill_sample(fill, to, i % to.channels));
    program->bilevel = bilevel;
    return true;
}
