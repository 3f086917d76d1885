// The primitive that lays a picture over the image.
#include "filters/lower.h"
#include "filters/reference.h"
#include <string.h>

static void reference(const gf_work *work) {
    gf_box area = work->overlay;
    gf_shape shape = work->to;
    int colours = gf_colours(shape);
    uint64_t max = gf_max_sample(shape.depth);
    GF_FOR_EACH_PIXEL(shape, x, y) {
        bool inside =
            x >= area.left && x < area.left + area.width && y >= area.top && y < area.top + area.height;
        const uint8_t *top = inside ? gf_overlay_at(work, shape, x, y) : NULL;
        uint64_t cover = top ? gf_load_sample(top, colours, shape.depth) : 0;
        uint64_t above = cover * max,
                 below = (gf_has_alpha(shape) ? gf_source(work, x, y, colours) : max) * (max - cover);
        for (int c = 0; c < shape.channels; c++) {
            uint64_t sample = gf_source(work, x, y, c);
            if (cover)
                sample = gf_is_alpha(shape, c)
                             ? gf_rounded(above + below, max)
                             : gf_rounded(gf_load_sample(top, c, shape.depth) * above + sample * below,
                                          above + below);
            gf_output(work, x, y, c, sample);
        }
    }
}

static double cpu_cost(const gf_work *work) {
    return 0.1 + 0.5 * work->overlay.width * work->overlay.height / (double)gf_pixel_count(work->to);
}

static int launches(const gf_work *work, gf_launch *launch) {
    *launch = gf_cover_with_quads(work, work->to.depth == 8 ? GF_KERNEL_overlay8 : GF_KERNEL_overlay16);
    return 1;
}

GF_DECLARE_CPU_ROUTES(overlay);
static const gf_primitive overlay = {
    .reference = reference, .cpu = GF_CPU_ROUTES(overlay), .cpu_cost = cpu_cost, .launches = launches};

bool gf_lower_overlay(gf_program *program, const gf_frame *picture, int left, int top, double opacity,
                      gf_error *error) {
    gf_shape shape = program->shape, own = picture->shape;
    int first = GF_MAX(left, 0), end = GF_MIN(left + own.width, shape.width);
    gf_box area = {first / 4 * 4, GF_MAX(top, 0)};
    area.width = GF_ROUND_UP(end, 4) - area.left;
    area.height = GF_MIN(top + own.height, shape.height) - area.top;
    if (end <= first || area.height <= 0 || opacity == 0)
        return true;
    size_t pixel = (size_t)gf_pixel_bytes(own);
    gf_stage *stage =
        gf_program_add(program, &overlay, shape, (size_t)area.width * (size_t)area.height * pixel, error);
    if (!stage)
        return false;
    stage->work.overlay = area;
    for (int y = area.top; y < area.top + area.height; y++) {
        uint8_t *row = (uint8_t *)gf_overlay_at(&stage->work, shape, first, y);
        memcpy(row, gf_pixel_at(picture, first - left, y - top), (size_t)(end - first) * pixel);
        for (int i = own.channels - 1; opacity < 1 && i < (end - first) * own.channels; i += own.channels)
            gf_store_sample(row, i, own.depth, (uint32_t)(gf_load_sample(row, i, own.depth) * opacity + 0.5));
    }
    return true;
}
