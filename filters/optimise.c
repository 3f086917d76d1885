#include "filters/optimise.h"
#include "filters/lower.h"

// Turning a photo upright needs a whole frame, so it waits until after the steps that make the photo smaller.
static void postpone_turns(gf_program *program) {
    for (gf_stage *stage = program->stages; stage + 1 < program->stages + program->count; stage++) {
        gf_stage turn = stage[0], next = stage[1];
        gf_shape from = next.work.from, to = next.work.to;
        bool shrinks = gf_pixel_count(to) * (uint64_t)gf_pixel_bytes(to) <
                       gf_pixel_count(from) * (uint64_t)gf_pixel_bytes(from);
        if (!gf_is_turn(&turn) || !next.primitive->move_before_turn || !shrinks)
            continue;
        next.primitive->move_before_turn(&next.work, turn.work.remap);
        next.work.from = turn.work.from;
        if (turn.work.remap.transpose)
            next.work.to = (gf_shape){to.height, to.width, to.channels, to.depth};
        turn.work.from = next.work.to;
        turn.work.to = to;
        turn.work.remap.origin_x = turn.work.remap.step_x < 0 ? next.work.to.width - 1 : 0;
        turn.work.remap.origin_y = turn.work.remap.step_y < 0 ? next.work.to.height - 1 : 0;
        stage[0] = next;
        stage[1] = turn;
    }
}

void gf_optimise(gf_program *program) {
    postpone_turns(program);
}
