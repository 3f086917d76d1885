// The primitive that changes channels and depth.
#include "filters/lower.h"
#include "filters/reference.h"

static void reference(const gf_work *work) {
    gf_shape from = work->from, to = work->to;
    uint64_t max = gf_max_sample(from.depth);
    GF_FOR_EACH_PIXEL(to, x, y) {
        uint64_t alpha = gf_has_alpha(from) ? gf_source(work, x, y, from.channels - 1) : max, rgb[3];
        for (int c = 0; c < 3; c++) {
            rgb[c] = gf_source(work, x, y, gf_colours(from) == 1 ? 0 : c);
            if (work->convert.flatten)
                rgb[c] = gf_rounded(rgb[c] * alpha + work->convert.background[c] * (max - alpha), max);
        }
        uint64_t gray = (19595 * rgb[0] + 38470 * rgb[1] + 7471 * rgb[2] + 32768) >> 16;
        for (int c = 0; c < to.channels; c++) {
            uint64_t sample = gf_is_alpha(to, c) ? alpha : gf_colours(to) == 1 ? gray : rgb[c];
            gf_output(work, x, y, c, gf_rounded(sample * gf_max_sample(to.depth), max));
        }
    }
}

static double cpu_cost(const gf_work *work) {
    return work->from.depth == 8 && !work->convert.flatten ? 0.2 : 1.5;
}

static int launches(const gf_work *work, gf_launch *launch) {
    gf_shape from = work->from, to = work->to;
    if (gf_same_shape(from, to))
        *launch = gf_cover_with_lanes(work, GF_KERNEL_copy, 16);
    else if (from.depth == 8 && to.depth == 8 && from.channels == to.channels + 2 && !work->convert.flatten)
        *launch =
            gf_cover_with_lanes(work, gf_has_alpha(from) ? GF_KERNEL_gray_rgba8 : GF_KERNEL_gray_rgb8, 16);
    else if (from.depth == 16 && to.depth == 16 && from.channels == 3 && to.channels == 1)
        *launch = gf_cover_with_lanes(work, GF_KERNEL_gray_rgb16, 16);
    else
        *launch = gf_cover(work, GF_KERNEL_convert, to.width, GF_BLOCK, 1, 0);
    return 1;
}

static unsigned fusions(const gf_work *work) {
    return work->from.channels == 3 && work->from.depth == 8 && gf_pixel_bytes(work->to) == 1
               ? GF_IS_GRAY | GF_FUSES_TABLE
               : 0;
}

static void move_before_turn(gf_work *work, gf_remap_params turn) {
    (void)work, (void)turn;
}

GF_DECLARE_CPU_ROUTES(convert);
static const gf_primitive convert = {.move_before_turn = move_before_turn,
                                     .fusions = fusions,
                                     .reference = reference,
                                     .cpu = GF_CPU_ROUTES(convert),
                                     .cpu_cost = cpu_cost,
                                     .launches = launches};

static bool add(gf_program *program, int channels, int depth, gf_error *error) {
    gf_shape from = program->shape, to = {from.width, from.height, channels, depth};
    gf_stage *stage = gf_program_add(program, &convert, to, 0, error);
    if (!stage)
        return false;
    stage->work.convert.flatten = gf_has_alpha(from) && !gf_has_alpha(to);
    for (int c = 0; c < 3; c++)
        stage->work.convert.background[c] =
            (uint32_t)(program->background.rgb[c] * gf_level_scale(from.depth));
    return true;
}

bool gf_lower_copy(gf_program *program, gf_error *error) {
    return add(program, program->shape.channels, program->shape.depth, error);
}

bool gf_lower_type(gf_program *program, int channels, int depth, gf_error *error) {
    return (channels == program->shape.channels && depth == program->shape.depth) ||
           add(program, channels, depth, error);
}

bool gf_lower_gray(gf_program *program, gf_error *error) {
    return gf_lower_type(program, gf_has_alpha(program->shape) ? 2 : 1, program->shape.depth, error);
}

bool gf_lower_drop_alpha(gf_program *program, gf_error *error) {
    if (!gf_has_alpha(program->shape))
        return true;
    if (!add(program, gf_colours(program->shape), program->shape.depth, error))
        return false;
    program->stages[program->count - 1].work.convert.flatten = false;
    return true;
}

static int colours_with(gf_shape shape, gf_colour colour) {
    return colour.rgb[0] == colour.rgb[1] && colour.rgb[1] == colour.rgb[2] ? gf_colours(shape) : 3;
}

bool gf_lower_room_for(gf_program *program, gf_colour fill, gf_error *error) {
    gf_shape shape = program->shape;
    return gf_lower_type(program, colours_with(shape, fill) + (fill.transparent || gf_has_alpha(shape)),
                         shape.depth, error);
}

uint32_t gf_fill_sample(gf_colour fill, gf_shape shape, int channel) {
    int level = fill.transparent ? 0 : gf_is_alpha(shape, channel) ? 255 : fill.rgb[channel];
    return (uint32_t)(level * gf_level_scale(shape.depth));
}

bool gf_lower_flatten(gf_program *program, gf_error *error) {
    int channels = colours_with(program->shape, program->background);
    return !gf_has_alpha(program->shape) || gf_lower_type(program, channels, program->shape.depth, error);
}
