// The primitive that compares an image with its smoothed copy.
#include "filters/lower.h"
#include "filters/reference.h"
#include <math.h>
#include <stdlib.h>

static void reference(const gf_work *work) {
    gf_detail_params params = work->detail;
    gf_shape shape = work->to;
    int64_t max = gf_max_sample(shape.depth), unit = 1 << GF_AMOUNT_BITS;
    GF_FOR_EACH_PIXEL(shape, x, y) {
        for (int c = 0; c < shape.channels; c++) {
            int64_t sample = gf_load_sample(gf_row(work->side, y), x * shape.channels + c, shape.depth);
            int64_t detail = gf_is_alpha(shape, c) ? 0 : sample - (int64_t)gf_source(work, x, y, c);
            if (params.binary && !gf_is_alpha(shape, c))
                sample = detail > params.limit ? max : 0;
            else if (llabs(detail) >= params.limit)
                sample = (int64_t)gf_rounded(
                    (uint64_t)GF_CLAMP(sample * unit + params.amount * detail, 0, max * unit),
                    (uint64_t)unit);
            gf_output(work, x, y, c, (uint64_t)sample);
        }
    }
}

static double cpu_cost(const gf_work *work) {
    return work->detail.binary ? 0.2 : 0.4;
}

static int launches(const gf_work *work, gf_launch *launch) {
    *launch = gf_cover_with_lanes(work, GF_KERNEL_detail, 16);
    return 1;
}

static unsigned fusions(const gf_work *work) {
    return work->detail.binary ? 0 : GF_IS_DETAIL;
}

GF_DECLARE_CPU_ROUTES(detail);
static const gf_primitive detail = {.reads_side = true,
                                    .reference = reference,
                                    .cpu = GF_CPU_ROUTES(detail),
                                    .cpu_cost = cpu_cost,
                                    .fusions = fusions,
                                    .launches = launches};

// The stage before must be the one that smoothed.
static bool add(gf_program *program, gf_detail_params params, gf_error *error) {
    gf_stage *stage = gf_program_add(program, &detail, program->shape, 0, error);
    if (stage)
        stage->work.detail = params;
    return stage != NULL;
}

bool gf_lower_sharpen(gf_program *program, double sigma, double amount, double threshold, gf_error *error) {
    gf_detail_params params = {false, (int32_t)lround(ldexp(amount, GF_AMOUNT_BITS)),
                               (int32_t)ceil(threshold * gf_level_scale(program->shape.depth))};
    return sigma == 0 || (gf_lower_gaussian(program, sigma, error) && add(program, params, error));
}

bool gf_lower_adaptive_threshold(gf_program *program, int radius, double offset, gf_error *error) {
    gf_detail_params params = {true, 0, (int32_t)floor(-offset * gf_level_scale(program->shape.depth))};
    return gf_lower_gray(program, error) && gf_lower_box(program, radius, error) &&
           add(program, params, error) && gf_end_as_bilevel(program, error);
}
