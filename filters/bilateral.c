// The bilateral primitive (Tomasi and Manduchi 1998), with OpenCV's disc and colour distance.
#include "filters/lower.h"
#include "filters/reference.h"
#include <math.h>
#include <stdlib.h>

static void reference(const gf_work *work) {
    gf_shape shape = work->from;
    int radius = work->bilateral.radius, side = 2 * radius + 1;
    const uint32_t *by_place = work->table, *by_distance = by_place + side * side;
    GF_FOR_EACH_PIXEL(shape, x, y) {
        uint64_t sums[3] = {0}, total = 0;
        for (int place = 0; place < side * side; place++) {
            int other_x = x + place % side - radius, other_y = y + place / side - radius;
            int64_t distance = 0;
            for (int c = 0; c < gf_colours(shape); c++)
                distance +=
                    llabs((int64_t)gf_source(work, other_x, other_y, c) - (int64_t)gf_source(work, x, y, c));
            uint64_t weight = (uint64_t)by_place[place] * by_distance[distance] >> 32;
            for (int c = 0; c < gf_colours(shape); c++)
                sums[c] += weight * gf_source(work, other_x, other_y, c);
            total += weight;
        }
        for (int c = 0; c < shape.channels; c++)
            gf_output(work, x, y, c,
                      gf_is_alpha(shape, c) ? gf_source(work, x, y, c) : gf_rounded(sums[c], total));
    }
}

static gf_span rows_needed(const gf_work *work, gf_span out) {
    return gf_span_with_halo(work, out, work->bilateral.radius);
}

static size_t cpu_scratch(const gf_work *work) {
    return gf_window_bytes(work->from, work->bilateral.radius, work->bilateral.radius);
}

static double cpu_cost(const gf_work *work) {
    return (work->from.depth == 8 ? 3.0 : 9.0) * work->bilateral.radius * work->bilateral.radius /
           work->from.channels;
}

static int launches(const gf_work *work, gf_launch *launch) {
    int radius = work->bilateral.radius, side = GF_BILATERAL_SIDE + 2 * radius;
    *launch = work->from.depth == 16
                  ? gf_cover_with_pixel_tiles(work, GF_KERNEL_bilateral16, radius, radius)
                  : gf_cover(work, GF_KERNEL_bilateral8, work->to.width, GF_BILATERAL_SIDE, GF_BILATERAL_SIDE,
                             4 * (GF_BILATERAL_DISTANCES + GF_BILATERAL_PITCH * side));
    return 1;
}

GF_DECLARE_CPU_ROUTES(bilateral);
static const gf_primitive bilateral = {.rows_needed = rows_needed,
                                       .transpose = gf_is_symmetric,
                                       .reference = reference,
                                       .cpu = GF_CPU_ROUTES(bilateral),
                                       .cpu_scratch = cpu_scratch,
                                       .cpu_cost = cpu_cost,
                                       .launches = launches};

static uint32_t bell(double squared_distance, double sigma) {
    return (uint32_t)llround(
        ldexp(squared_distance > 0 ? exp(-0.5 * squared_distance / sigma / sigma) : 1, 31));
}

bool gf_lower_bilateral(gf_program *program, double sigma_space, double sigma_range, gf_error *error) {
    if (sigma_space == 0 || sigma_range == 0)
        return true;
    gf_shape shape = program->shape;
    int radius = (int)ceil(2 * sigma_space), side = 2 * radius + 1;
    int distances = gf_colours(shape) * (int)gf_max_sample(shape.depth) + 1;
    gf_stage *stage =
        gf_program_add(program, &bilateral, shape, 4 * (size_t)(side * side + distances), error);
    if (!stage)
        return false;
    stage->work.bilateral.radius = radius;
    uint32_t *weight = (uint32_t *)stage->work.table;
    for (int dy = -radius; dy <= radius; dy++)
        for (int dx = -radius; dx <= radius; dx++)
            *weight++ = dx * dx + dy * dy <= radius * radius ? bell(dx * dx + dy * dy, sigma_space) : 0;
    for (int distance = 0; distance < distances; distance++)
        *weight++ = bell((double)distance * distance, sigma_range * gf_level_scale(shape.depth));
    return true;
}
