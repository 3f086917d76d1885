// The primitive that turns an image by up to 45 degrees.
#include "filters/lower.h"
#include "filters/reference.h"
#include "kernels/common/warp_math.h"

static uint64_t source_or_fill(const gf_work *work, int64_t x, int64_t y, int channel) {
    bool inside = x >= 0 && x < work->from.width && y >= 0 && y < work->from.height;
    return inside ? gf_source(work, (int)x, (int)y, channel) : work->warp.fill[channel];
}

static void reference(const gf_work *work) {
    gf_shape shape = work->to;
    int64_t max = gf_max_sample(shape.depth);
    GF_FOR_EACH_PIXEL(shape, x, y) {
        int64_t u = gf_warp_position(&work->warp, 0, x, y), v = gf_warp_position(&work->warp, 1, x, y);
        int across[4], down[4];
        gf_warp_weights(gf_warp_phase((int32_t)u), across);
        gf_warp_weights(gf_warp_phase((int32_t)v), down);
        for (int c = 0; c < shape.channels; c++) {
            int64_t sum = 0, covered = 0;
            for (int tap = 0; tap < 16; tap++) {
                int64_t source_x = (u >> GF_WARP_BITS) - 1 + tap % 4,
                        source_y = (v >> GF_WARP_BITS) - 1 + tap / 4;
                int64_t weight = (int64_t)across[tap % 4] * down[tap / 4];
                if (gf_has_alpha(shape) && !gf_is_alpha(shape, c))
                    weight *= (int64_t)source_or_fill(work, source_x, source_y, shape.channels - 1);
                sum += weight * (int64_t)source_or_fill(work, source_x, source_y, c);
                covered += weight;
            }
            gf_output(work, x, y, c,
                      sum <= 0 || covered <= 0
                          ? 0
                          : GF_MIN(gf_rounded((uint64_t)sum, (uint64_t)covered), (uint64_t)max));
        }
    }
}

static bool is_plain(const gf_work *work) {
    return work->to.depth == 8 && !gf_has_alpha(work->to);
}

static double cpu_cost(const gf_work *work) {
    return (work->to.depth == 8 ? 4.0 : 40.0) / work->to.channels;
}

static int launches(const gf_work *work, gf_launch *launch) {
    *launch = is_plain(work) ? gf_cover(work, GF_KERNEL_warp8, work->to.width, GF_WARP_TILE_WIDTH,
                                        GF_WARP_TILE_ROWS, gf_warp_shared_bytes(work))
                             : gf_cover_with_lanes(work, GF_KERNEL_warp_any, gf_pixel_bytes(work->to));
    return 1;
}

GF_DECLARE_CPU_ROUTES(warp);
static const gf_primitive warp = {.rows_needed = gf_all_rows,
                                  .needs_frame = gf_always,
                                  .effect = GF_WARPS,
                                  .reference = reference,
                                  .cpu = GF_CPU_ROUTES(warp),
                                  .cpu_cost = cpu_cost,
                                  .launches = launches};

// Centre goes to centre. The half phase makes truncating to a phase round.
static gf_warp_params params_for(gf_shape from, gf_shape to, double radians) {
    int32_t cosine = (int32_t)lround(ldexp(cos(radians), GF_WARP_BITS)),
            sine = (int32_t)lround(ldexp(sin(radians), GF_WARP_BITS));
    gf_warp_params params = {.across = {cosine, -sine}, .down = {sine, cosine}};
    for (int axis = 0; axis < 2; axis++) {
        int64_t twice = ((int64_t)((axis ? from.height : from.width) - 1) << GF_WARP_BITS) -
                        gf_warp_position(&params, axis, to.width - 1, to.height - 1);
        params.origin[axis] = (twice >> 1) + (1 << (GF_WARP_BITS - GF_WARP_PHASE_BITS - 1));
    }
    return params;
}

bool gf_lower_tilt(gf_program *program, double degrees, bool grows, gf_error *error) {
    if (degrees == 0)
        return true;
    if (!gf_lower_room_for(program, program->background, error))
        return false;
    gf_shape from = program->shape, to = from;
    double radians = degrees * M_PI / 180, cosine = cos(radians), sine = fabs(sin(radians));
    if (grows) {
        to.width = (int)ceil(from.width * cosine + from.height * sine - 1e-6);
        to.height = (int)ceil(from.height * cosine + from.width * sine - 1e-6);
    }
    gf_stage *stage = gf_program_add(program, &warp, to, 0, error);
    if (!stage)
        return false;
    stage->work.warp = params_for(from, to, radians);
    for (int c = 0; c < to.channels; c++)
        stage->work.warp.fill[c] = (uint16_t)gf_fill_sample(program->background, to, c);
    return true;
}

bool gf_lower_rotation(gf_program *program, double degrees, gf_error *error) {
    static const int orientations[] = {1, 6, 3, 8};
    double within_turn = fmod(degrees, 360), rest = remainder(within_turn, 90);
    return gf_lower_orientation(program, orientations[lround((within_turn - rest) / 90 + 4) % 4], error) &&
           gf_lower_tilt(program, rest, true, error);
}
