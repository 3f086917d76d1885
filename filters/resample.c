// The primitive that resamples along one axis. A resize is a pass along each.
#include "filters/lower.h"
#include "filters/reference.h"
#include "filters/resample_weights.h"

#include <string.h>

static void reference(const gf_work *work) {
    gf_resample_params params = work->resample;
    gf_shape shape = work->to;
    int64_t max = gf_max_sample(shape.depth), one = 1 << GF_RESAMPLE_BITS;
    GF_FOR_EACH_PIXEL(shape, x, y) {
        int position = params.vertical ? y : x, first = gf_resample_first(work, position);
        for (int c = 0; c < shape.channels; c++) {
            bool weighted = params.weighted && !gf_is_alpha(shape, c);
            int64_t sum = 0, covered = 0, total = 0;
            for (int k = 0; k < params.taps; k++) {
                int source_x = params.vertical ? x : first + k, source_y = params.vertical ? first + k : y;
                int64_t weight = gf_resample_weights(work, position)[k];
                int64_t alpha =
                    weighted ? (int64_t)gf_source(work, source_x, source_y, shape.channels - 1) : max;
                sum += weight * alpha * (int64_t)gf_source(work, source_x, source_y, c);
                covered += weight * alpha;
                total += weight;
            }
            // Pillow takes its rounded weights to total one, so where all is opaque we do too.
            int64_t unit = covered == total * max ? one * max : covered;
            gf_output(
                work, x, y, c,
                sum <= 0 || unit <= 0 ? 0 : GF_MIN(gf_rounded((uint64_t)sum, (uint64_t)unit), (uint64_t)max));
        }
    }
}

static gf_span rows_needed(const gf_work *work, gf_span out) {
    if (!work->resample.vertical)
        return out;
    return (gf_span){gf_resample_first(work, out.top),
                     gf_resample_first(work, out.bottom - 1) + work->resample.taps};
}

static bool is_plain(const gf_work *work) {
    return work->from.depth == 8 && !gf_has_alpha(work->from);
}

// For gray, four rows in and out as the channels of one.
static size_t cpu_scratch(const gf_work *work) {
    return work->resample.vertical || work->from.channels > 1
               ? 0
               : 4 * ((size_t)work->from.width + (size_t)work->to.width);
}

static double cpu_cost(const gf_work *work) {
    bool rgba = work->from.depth == 8 && work->from.channels == 4;
    return 0.2 + work->resample.taps * (is_plain(work) ? 0.02 : rgba ? 0.05 : 0.6);
}

// A step of 32 inputs is mostly wasted on a few taps, and very many could overflow a sum.
static bool takes_planes(const gf_work *work) {
    enum { MOST_TAPS = 8192 };
    bool rival_is_slow = work->from.depth == 16 || (work->resample.weighted && !work->resample.vertical);
    int least_taps = rival_is_slow ? 3 : 12;
    return work->card.has_tensor_cores && work->resample.taps >= least_taps &&
           work->resample.taps <= MOST_TAPS &&
           ((work->resample.weighted && work->from.channels == 4) || !gf_has_alpha(work->from)) &&
           work->in.pitch <= UINT32_MAX;
}

static gf_launch cover_with_planes(const gf_work *work) {
    bool down = work->resample.vertical, deep = work->from.depth == 16;
    gf_kernel kernel = work->resample.weighted ? (deep ? GF_KERNEL_shrink_rgba16 : GF_KERNEL_shrink_rgba8)
                       : deep                  ? GF_KERNEL_shrink16
                       : down                  ? GF_KERNEL_shrink_down8
                                               : GF_KERNEL_shrink_across8;
    return down ? gf_cover(work, kernel, gf_row_bytes(work->to),
                           GF_RESAMPLE_DOWN_BYTES << (kernel == GF_KERNEL_shrink_rgba16),
                           GF_RESAMPLE_DOWN_ROWS, 0)
                : gf_cover(work, kernel, work->to.width, GF_BLOCK / 32 * 8,
                           kernel == GF_KERNEL_shrink_across8 ? GF_SHRINK_ROWS : 16, 0);
}

static int launches(const gf_work *work, gf_launch *launch) {
    if (takes_planes(work))
        *launch = cover_with_planes(work);
    else if (gf_weighs_rgba8(work))
        *launch = work->resample.vertical ? gf_cover_with_lanes(work, GF_KERNEL_resample_rgba8, 16)
                                          : gf_cover(work, GF_KERNEL_resample_rgba8, work->to.width, GF_LANES,
                                                     4 * GF_LANE_ROWS, 0);
    else if (!is_plain(work))
        *launch = gf_cover_with_lanes(work, GF_KERNEL_resample_any, gf_pixel_bytes(work->to));
    else if (work->resample.vertical)
        *launch = gf_cover_with_lanes(work, GF_KERNEL_resample_columns8, 16);
    else
        *launch = gf_cover(work, GF_KERNEL_resample_rows8, work->to.width, GF_LANES,
                           GF_LANE_ROWS * GF_RESAMPLE_ROWS, 0);
    return 1;
}

static void reverse(int32_t *values, size_t count) {
    for (size_t i = 0; i < count / 2; i++) {
        int32_t first = values[i];
        values[i] = values[count - 1 - i];
        values[count - 1 - i] = first;
    }
}

// An axis that the turn reverses gets the mirror image of its table.
static void move_before_turn(gf_work *work, gf_remap_params turn) {
    gf_resample_params *params = &work->resample;
    int from = params->vertical ? work->from.height : work->from.width,
        to = params->vertical ? work->to.height : work->to.width;
    params->vertical ^= turn.transpose;
    if ((params->vertical ? turn.step_y : turn.step_x) > 0)
        return;
    size_t pitch = (size_t)params->pitch, taps = (size_t)params->taps;
    int32_t *weights = (int32_t *)work->table, *firsts = weights + pitch * (size_t)to;
    reverse(weights, pitch * (size_t)to);
    reverse(firsts, (size_t)to);
    for (int i = 0; i < to; i++, weights += pitch) {
        memmove(weights, weights + pitch - taps, sizeof *weights * taps);
        memset(weights + taps, 0, sizeof *weights * (pitch - taps));
        firsts[i] = from - params->taps - firsts[i];
    }
}

void gf_resample_only(gf_stage *stage, int first, int count) {
    gf_work *work = &stage->work;
    size_t pitch = (size_t)work->resample.pitch, kept = (size_t)count;
    int *side = work->resample.vertical ? &work->to.height : &work->to.width;
    int32_t *table = (int32_t *)work->table;
    memmove(table, gf_resample_weights(work, first), sizeof *table * pitch * kept);
    memmove(table + pitch * kept, gf_resample_weights(work, *side) + first, sizeof *table * kept);
    stage->table_bytes = sizeof *table * (pitch + 1) * kept;
    *side = count;
}

GF_DECLARE_CPU_ROUTES(resample);
static const gf_primitive resample = {.rows_needed = rows_needed,
                                      .effect = GF_RESAMPLES,
                                      .move_before_turn = move_before_turn,
                                      .reference = reference,
                                      .cpu = GF_CPU_ROUTES(resample),
                                      .cpu_scratch = cpu_scratch,
                                      .cpu_cost = cpu_cost,
                                      .launches = launches};

static int side_of(gf_shape shape, bool vertical) {
    return vertical ? shape.height : shape.width;
}

static gf_stage *add_stage(gf_program *program, int size, gf_resample_params params, gf_error *error) {
    gf_shape to = program->shape;
    *(params.vertical ? &to.height : &to.width) = size;
    params.pitch = GF_ROUND_UP(params.taps, 4);
    gf_stage *stage =
        gf_program_add(program, &resample, to, 4 * (size_t)size * ((size_t)params.pitch + 1), error);
    if (stage)
        stage->work.resample = params;
    return stage;
}

static bool add_axis(gf_program *program, bool vertical, int size, gf_resize_method method, gf_error *error) {
    gf_shape from = program->shape;
    gf_axis axis = {side_of(from, vertical), size, method, .exact_sum = from.depth == 16};
    if (axis.from == axis.to)
        return true;
    int taps = gf_axis_taps(axis);
    bool bilevel = program->bilevel && method == GF_NEAREST;
    gf_resample_params params = {vertical, gf_has_alpha(from) && method != GF_NEAREST, taps,
                                 .halves = method == GF_BOX && axis.from == 2 * (int64_t)axis.to};
    gf_stage *stage = add_stage(program, size, params, error);
    if (!stage)
        return false;
    program->bilevel = bilevel;
    int32_t *weights = (int32_t *)stage->work.table;
    int pitch = stage->work.resample.pitch;
    if (gf_axis_cache_fetch(program->axes, axis, weights, stage->table_bytes))
        return true;
    if (!gf_axis_weights(axis, taps, pitch, weights, weights + (size_t)size * (size_t)pitch, error))
        return false;
    gf_axis_cache_keep(program->axes, axis, weights, stage->table_bytes);
    return true;
}

// Each pass rounds to whole samples, so the order shows in the result.
static bool goes_down_first(gf_pass_order order, gf_shape from, int width, int height) {
    if (order == GF_PILLOW_13)
        return height < from.height && from.height - height > 2 * (from.width - width);
    return order == GF_PILLOW_12 && height < from.height && from.height > 100 * (int64_t)from.width;
}

bool gf_lower_resize(gf_program *program, int width, int height, gf_resize_method method, gf_error *error) {
    bool down = goes_down_first(program->pass_order, program->shape, width, height);
    return add_axis(program, down, down ? height : width, method, error) &&
           add_axis(program, !down, down ? width : height, method, error);
}
