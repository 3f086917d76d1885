// Sums up a program's stages as a gf_change.
#include "filters/lower.h"

// Exact for turns and flips, whose scales are 1 or -1.
static void follow_remap(gf_change *change, const gf_work *work) {
    gf_remap_params map = work->remap;
    const int from[2] = {work->from.width, work->from.height}, to[2] = {work->to.width, work->to.height};
    const int origin[2] = {map.origin_x, map.origin_y}, step[2] = {map.step_x, map.step_y};
    gf_change before = *change;
    for (int axis = 0; axis < 2; axis++) {
        int source = axis ^ map.transpose, edge = origin[source] + (step[source] < 0);
        double scale = (double)step[source] * from[source] / to[axis];
        change->scale[axis] = scale * before.scale[source];
        change->offset[axis] = scale * before.offset[source] - (double)step[source] * edge / to[axis];
    }
    change->transposed ^= map.transpose;
}

static void follow_pad(gf_change *change, const gf_work *work) {
    for (int axis = 0; axis < 2; axis++) {
        double from = axis ? work->from.height : work->from.width,
               to = axis ? work->to.height : work->to.width;
        change->scale[axis] *= from / to;
        change->offset[axis] = (from * change->offset[axis] + (axis ? work->pad.top : work->pad.left)) / to;
    }
    change->retouched = true;
}

// An upright region cannot follow a tilt, so all of them go far out of the picture.
static void follow_warp(gf_change *change) {
    for (int axis = 0; axis < 2; axis++) {
        change->scale[axis] *= 0.5;
        change->offset[axis] = 1e3;
    }
    change->retouched = true;
}

static void follow_resize(gf_change *change, const gf_work *work) {
    change->resampled = true;
    change->blended |= work->resample.taps > 1;
}

gf_change gf_program_change(const gf_program *program) {
    gf_change change = gf_no_change(program->input);
    change.output = program->shape;
    for (int i = 0; i < program->count; i++) {
        const gf_stage *stage = &program->stages[i];
        const gf_primitive *primitive = stage->primitive;
        if (primitive->effect == GF_MOVES)
            follow_remap(&change, &stage->work);
        else if (primitive->effect == GF_PADS)
            follow_pad(&change, &stage->work);
        else if (primitive->effect == GF_WARPS)
            follow_warp(&change);
        else if (primitive->effect == GF_RESAMPLES)
            follow_resize(&change, &stage->work);
        else if (!stage->is_detour && !(primitive->is_identity && primitive->is_identity(&stage->work)))
            change.retouched = true;
    }
    return change;
}
