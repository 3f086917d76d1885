// Canny's edges (1986) as two primitives. Thinning marks where the gradient peaks, and hysteresis keeps the
// weak marks that lead to a strong one. Ties and angles are settled as in OpenCV.
#include "filters/lower.h"
#include "filters/reference.h"
#include <stdlib.h>

typedef struct {
    int across, down;
} gradient;

static gradient gradient_at(const gf_work *work, int x, int y) {
    gradient sum = {0, 0};
    if (x < 0 || x >= work->from.width || y < 0 || y >= work->from.height)
        return sum;
    for (int dy = -1; dy <= 1; dy++)
        for (int dx = -1; dx <= 1; dx++) {
            int sample = (int)gf_source(work, x + dx, y + dy, 0);
            sum.across += dx * (dy ? 1 : 2) * sample;
            sum.down += dy * (dx ? 1 : 2) * sample;
        }
    return sum;
}

static int strength_at(const gf_work *work, int x, int y) {
    gradient slope = gradient_at(work, x, y);
    return abs(slope.across) + abs(slope.down);
}

static void thin_reference(const gf_work *work) {
    GF_FOR_EACH_PIXEL(work->to, x, y) {
        gradient slope = gradient_at(work, x, y);
        int across = abs(slope.across), down = abs(slope.down), strength = across + down;
        bool level = down << 16 < across * GF_TAN_22, upright = down << 16 > across * (GF_TAN_22 + (2 << 16));
        int dx = upright ? 0 : level || slope.across * slope.down >= 0 ? 1 : -1, dy = !level;
        bool peaks = strength > strength_at(work, x - dx, y - dy) &&
                     strength + (level || upright) > strength_at(work, x + dx, y + dy);
        gf_output(work, x, y, 0,
                  !peaks || strength <= work->canny.low ? 0
                  : strength > work->canny.high         ? GF_STRONG
                                                        : GF_WEAK);
        if (gf_has_alpha(work->to))
            gf_output(work, x, y, 1, gf_source(work, x, y, 1));
    }
}

static gf_span thin_rows_needed(const gf_work *work, gf_span out) {
    return gf_span_with_halo(work, out, 2);
}

// Three rows each of strengths and of directions, with a zero at both ends, and then the window.
static size_t thin_scratch(const gf_work *work) {
    return 6 * sizeof(int16_t) * ((size_t)work->to.width + 2) + gf_window_bytes(work->from, 1, 1);
}

static double thin_cost(const gf_work *work) {
    return 0.6 / work->to.channels;
}

static int thin_launches(const gf_work *work, gf_launch *launch) {
    *launch = gf_cover_with_word_tiles(work, GF_KERNEL_thin, 2);
    return 1;
}

static unsigned thin_fusions(const gf_work *work) {
    (void)work;
    return GF_FUSES_GRAY;
}

GF_DECLARE_CPU_ROUTES(thin);
static const gf_primitive thin = {.rows_needed = thin_rows_needed,
                                  .fusions = thin_fusions,
                                  .reference = thin_reference,
                                  .cpu = GF_CPU_ROUTES(thin),
                                  .cpu_scratch = thin_scratch,
                                  .cpu_cost = thin_cost,
                                  .launches = thin_launches};

// A search outwards from all strong marks, with a queue of pixels.
static void hysteresis_reference(const gf_work *work) {
    gf_shape shape = work->to;
    uint32_t *queue = work->scratch, *end = queue, width = (uint32_t)shape.width;
    GF_FOR_EACH_PIXEL(shape, x, y) {
        bool strong = gf_source(work, x, y, 0) == GF_STRONG;
        gf_output(work, x, y, 0, strong ? 255 : 0);
        if (gf_has_alpha(shape))
            gf_output(work, x, y, 1, gf_source(work, x, y, 1));
        if (strong)
            *end++ = (uint32_t)y * width + (uint32_t)x;
    }
    for (; queue < end; queue++)
        for (int i = 0; i < 9; i++) {
            int x = (int)(*queue % width) + i % 3 - 1, y = (int)(*queue / width) + i / 3 - 1;
            if (x < 0 || x >= shape.width || y < 0 || y >= shape.height ||
                gf_source(work, x, y, 0) != GF_WEAK || gf_row(work->out, y)[x * shape.channels])
                continue;
            gf_output(work, x, y, 0, 255);
            *end++ = (uint32_t)y * width + (uint32_t)x;
        }
}

static size_t word_for_each_pixel(const gf_work *work) {
    return sizeof(uint32_t) * (gf_pixel_count(work->to) + 1);
}

static double hysteresis_cost(const gf_work *work) {
    return 0.5 / work->to.channels;
}

static int hysteresis_launches(const gf_work *work, gf_launch *launch) {
    launch[0] = gf_cover(work, GF_KERNEL_edges_settle, gf_row_bytes(work->to), GF_SETTLE_BYTES, GF_BLOCK,
                         2 * GF_BLOCK * sizeof(uint64_t));
    launch[1] = gf_cover_with_lanes(work, GF_KERNEL_edges_label, 16);
    launch[2] = gf_cover_with_lanes(work, GF_KERNEL_edges_join, 16);
    launch[3] = gf_cover_with_lanes(work, GF_KERNEL_edges_keep, 16);
    return 4;
}

GF_DECLARE_CPU_ROUTES(hysteresis);
static const gf_primitive hysteresis = {.rows_needed = gf_all_rows,
                                        .needs_frame = gf_always,
                                        .whole = true,
                                        .reference = hysteresis_reference,
                                        .cpu = GF_CPU_ROUTES(hysteresis),
                                        .cpu_scratch = word_for_each_pixel,
                                        .cpu_cost = hysteresis_cost,
                                        .launches = hysteresis_launches,
                                        .gpu_scratch = word_for_each_pixel};

bool gf_lower_canny(gf_program *program, double low, double high, gf_error *error) {
    if (!gf_lower_type(program, gf_has_alpha(program->shape) ? 2 : 1, 8, error))
        return false;
    gf_stage *stage = gf_program_add(program, &thin, program->shape, 0, error);
    if (!stage)
        return false;
    stage->work.border = GPUFILTER_BORDER_CLAMP;
    stage->work.canny = (gf_canny_params){(int)GF_MIN(low, high), (int)GF_MAX(low, high)};
    return gf_program_add(program, &hysteresis, program->shape, 0, error) &&
           gf_end_as_bilevel(program, error);
}
