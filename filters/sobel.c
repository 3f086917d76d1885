// The primitive that gives the Sobel gradient's magnitude.
#include "filters/lower.h"
#include "filters/reference.h"
#include <math.h>

static void reference(const gf_work *work) {
    GF_FOR_EACH_PIXEL(work->to, x, y) {
        for (int c = 0; c < work->to.channels; c++) {
            double across = 0, down = 0;
            for (int dy = -1; dy <= 1; dy++)
                for (int dx = -1; dx <= 1; dx++) {
                    double sample = (double)gf_source(work, x + dx, y + dy, c);
                    across += dx * (dy ? 1 : 2) * sample;
                    down += dy * (dx ? 1 : 2) * sample;
                }
            uint64_t magnitude = (uint64_t)llround(sqrt(across * across + down * down));
            gf_output(work, x, y, c,
                      gf_is_alpha(work->to, c) ? gf_source(work, x, y, c)
                                               : GF_MIN(magnitude, gf_max_sample(work->to.depth)));
        }
    }
}

static gf_span rows_needed(const gf_work *work, gf_span out) {
    return gf_span_with_halo(work, out, 1);
}

static size_t cpu_scratch(const gf_work *work) {
    return gf_window_bytes(work->from, 1, 1);
}

static double cpu_cost(const gf_work *work) {
    return work->from.depth == 8 ? 0.35 : 2;
}

static int launches(const gf_work *work, gf_launch *launch) {
    *launch = work->from.depth == 8 ? gf_cover_with_word_tiles(work, GF_KERNEL_sobel8, 1)
                                    : gf_cover_with_pixel_tiles(work, GF_KERNEL_sobel16, 1, 1);
    return 1;
}

static unsigned fusions(const gf_work *work) {
    return work->from.depth == 8 ? GF_FUSES_GRAY | GF_FUSES_TABLE : 0;
}

GF_DECLARE_CPU_ROUTES(sobel);
static const gf_primitive sobel = {.rows_needed = rows_needed,
                                   .transpose = gf_is_symmetric,
                                   .fusions = fusions,
                                   .reference = reference,
                                   .cpu = GF_CPU_ROUTES(sobel),
                                   .cpu_scratch = cpu_scratch,
                                   .cpu_cost = cpu_cost,
                                   .launches = launches};

bool gf_lower_sobel(gf_program *program, gf_error *error) {
    return gf_program_add(program, &sobel, program->shape, 0, error) != NULL;
}
