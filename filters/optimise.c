#include "filters/optimise.h"
#include "filters/lower.h"

#include <stdlib.h>

// Moves one axis of a crop into the resize before it, which then makes only what is kept.
static void crop_axis_early(gf_stage *stages, gf_stage *crop, bool vertical) {
    gf_stage *stage = crop;
    do {
        if (stage == stages || (--stage)->primitive->effect != GF_RESAMPLES)
            return;
    } while (stage->work.resample.vertical != vertical);
    int *origin = vertical ? &crop->work.remap.origin_y : &crop->work.remap.origin_x;
    int count = vertical ? crop->work.to.height : crop->work.to.width;
    gf_resample_only(stage, *origin, count);
    *origin = 0;
    for (stage++; stage <= crop; stage++) {
        stage->work.from = stage[-1].work.to;
        *(vertical ? &stage->work.to.height : &stage->work.to.width) = count;
    }
}

static void crop_early(gf_program *program) {
    int kept = 0;
    for (int i = 0; i < program->count; i++) {
        gf_stage *stage = &program->stages[kept++];
        *stage = program->stages[i];
        if (!gf_is_crop(stage))
            continue;
        crop_axis_early(program->stages, stage, false);
        crop_axis_early(program->stages, stage, true);
        kept -= gf_same_shape(stage->work.from, stage->work.to);
    }
    program->count = kept;
}

// Turning a photo upright needs a whole frame, so it waits until after the steps that make the photo smaller.
static void postpone_turns(gf_program *program) {
    for (int i = 0; i + 1 < program->count; i++) {
        gf_stage *stage = &program->stages[i];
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

static unsigned fusions_of(const gf_stage *stage) {
    return stage->primitive->fusions ? stage->primitive->fusions(&stage->work) : 0;
}

// Not where a survey has yet to fill the first.
static void join_tables(gf_program *program) {
    int kept = 0;
    for (int i = 0; i < program->count; i++) {
        const gf_stage *stage = &program->stages[i];
        if (!kept || !(fusions_of(stage) & fusions_of(&program->stages[kept - 1]) & GF_IS_TABLE) ||
            (kept > 1 && program->stages[kept - 2].builds_next_table)) {
            program->stages[kept++] = *stage;
            continue;
        }
        uint8_t *first = (uint8_t *)program->stages[kept - 1].work.table,
                *second = (uint8_t *)stage->work.table;
        for (int value = 0; value < 256; value++)
            first[value] = second[first[value]];
        free(second);
    }
    program->count = kept;
}

int gf_fuse(const gf_program *program, gf_card card, gf_stage *fused) {
    int count = 0;
    for (const gf_stage *stage = program->stages, *end = stage + program->count; stage < end; stage++) {
        unsigned mine = fusions_of(stage) & (gf_has_alpha(stage->work.from) ? GF_IS_DETAIL : ~0U);
        unsigned before = count && !fused[count - 1].work.finish ? fusions_of(&fused[count - 1]) : 0;
        if (mine & GF_IS_TABLE && before & GF_FUSES_TABLE) {
            fused[count - 1].work.finish = stage->work.table;
            continue;
        }
        if (mine & GF_IS_DETAIL && before & GF_FUSES_DETAIL) {
            fused[count - 1].work.separable.sharpens = true;
            fused[count - 1].work.separable.detail = stage->work.detail;
            continue;
        }
        bool gray = mine & GF_FUSES_GRAY && before & GF_IS_GRAY &&
                    !(stage + 1 < end && stage[1].primitive->reads_side);
        count -= gray;
        fused[count] = *stage;
        fused[count].work.card = card;
        fused[count++].work.gray_input = gray;
    }
    return count;
}

void gf_optimise(gf_program *program) {
    crop_early(program);
    postpone_turns(program);
    join_tables(program);
}
