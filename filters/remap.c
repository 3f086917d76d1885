// The primitive that moves pixels without changing them.
#include "filters/lower.h"
#include "filters/reference.h"

static void reference(const gf_work *work) {
    gf_remap_params map = work->remap;
    GF_FOR_EACH_PIXEL(work->to, x, y) {
        int source_x = map.origin_x + map.step_x * (map.transpose ? y : x);
        int source_y = map.origin_y + map.step_y * (map.transpose ? x : y);
        for (int c = 0; c < work->to.channels; c++)
            gf_output(work, x, y, c, gf_source(work, source_x, source_y, c));
    }
}

static gf_span rows_needed(const gf_work *work, gf_span out) {
    gf_remap_params map = work->remap;
    if (map.transpose)
        return (gf_span){0, work->from.height};
    if (map.step_y < 0)
        return (gf_span){map.origin_y + 1 - out.bottom, map.origin_y + 1 - out.top};
    return (gf_span){map.origin_y + out.top, map.origin_y + out.bottom};
}

static bool needs_frame(const gf_work *work) {
    return work->remap.transpose || work->remap.step_y < 0;
}

static double cpu_cost(const gf_work *work) {
    return work->remap.transpose ? 0.6 : 0.2;
}

static int launches(const gf_work *work, gf_launch *launch) {
    int side = gf_remap_side(work->to);
    *launch = gf_cover(work, GF_KERNEL_remap, work->to.width, side, side, side * gf_remap_pitch(work->to));
    return 1;
}

GF_DECLARE_CPU_ROUTES(remap);
static const gf_primitive remap = {.rows_needed = rows_needed,
                                   .needs_frame = needs_frame,
                                   .keeps_levels = true,
                                   .effect = GF_MOVES,
                                   .reference = reference,
                                   .cpu = GF_CPU_ROUTES(remap),
                                   .cpu_cost = cpu_cost,
                                   .launches = launches};

static bool add(gf_program *program, int width, int height, gf_remap_params params, gf_error *error) {
    gf_shape to = {width, height, program->shape.channels, program->shape.depth};
    gf_stage *stage = gf_program_add(program, &remap, to, 0, error);
    if (stage)
        stage->work.remap = params;
    return stage != NULL;
}

bool gf_lower_orientation(gf_program *program, int orientation, gf_error *error) {
    if (orientation < 2)
        return true;
    int width = program->shape.width, height = program->shape.height;
    bool transpose = orientation >= 5;
    bool from_right = orientation == 2 || orientation == 3 || orientation == 7 || orientation == 8;
    bool from_bottom = orientation == 3 || orientation == 4 || orientation == 6 || orientation == 7;
    gf_remap_params params = {transpose, from_right ? width - 1 : 0, from_bottom ? height - 1 : 0,
                              from_right ? -1 : 1, from_bottom ? -1 : 1};
    return add(program, transpose ? height : width, transpose ? width : height, params, error);
}

bool gf_lower_crop(gf_program *program, int left, int top, int width, int height, gf_error *error) {
    return (width == program->shape.width && height == program->shape.height) ||
           add(program, width, height, (gf_remap_params){false, left, top, 1, 1}, error);
}

bool gf_is_turn(const gf_stage *stage) {
    return stage->primitive == &remap && gf_pixel_count(stage->work.from) == gf_pixel_count(stage->work.to);
}

bool gf_is_crop(const gf_stage *stage) {
    return stage->primitive == &remap && !gf_is_turn(stage);
}
