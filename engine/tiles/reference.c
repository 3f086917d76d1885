#include "engine/tiles/reference.h"

#include "core/frame.h"
#include "engine/tiles/survey.h"
#include <stdlib.h>

static size_t scratch_bytes(const gf_stage *stage) {
    return stage->primitive->whole ? stage->primitive->cpu_scratch(&stage->work)
                                   : sizeof(uint64_t) * (size_t)gf_row_samples(stage->work.from);
}

size_t gf_reference_bytes(const gf_program *program) {
    size_t most = 0;
    for (int i = 0; i < program->count; i++) {
        const gf_work *work = &program->stages[i].work;
        size_t side = i ? gf_frame_bytes(program->stages[i - 1].work.from) : 0;
        most = GF_MAX(most, side + gf_frame_bytes(work->from) + gf_frame_bytes(work->to) +
                                scratch_bytes(&program->stages[i]));
    }
    return most;
}

// Moves `frame` to `side`, and puts the stage's output in its place. A survey leaves both alone.
static bool apply(const gf_job *job, const gf_stage *stage, gf_frame *side, gf_frame *frame,
                  gf_error *error) {
    double start = gf_now();
    gf_frame made = {0};
    gf_work work = stage->work;
    work.scratch = malloc(scratch_bytes(stage));
    bool ok = work.scratch ? gf_frame_new(&made, work.to, error) : gf_fail_memory(error);
    if (ok) {
        work.side = side->pixels;
        work.in = frame->pixels;
        work.out = made.pixels;
        stage->primitive->reference(&work);
        ok = gf_check_cancelled(error); // it may have stopped short
    }
    free(work.scratch);
    if (stage->builds_next_table) {
        gf_survey survey;
        ok = ok && gf_survey_start(&survey, stage, error) &&
             gf_survey_end(&survey, gf_survey_add(&survey, made.pixels, error));
        gf_frame_free(&made);
    } else {
        gf_frame_free(side);
        *side = *frame;
        *frame = made;
    }
    gf_job_span(job, "reference", -1, start, gf_now());
    return ok;
}

bool gf_reference_run(const gf_job *job, const gf_program *program, gf_port source, gf_port sink,
                      gf_error *error) {
    gf_watch watch;
    gf_job_watch(job, &watch);
    gf_watch_begin(&watch);
    gf_frame frame, side = {0};
    bool ok = gf_frame_new(&frame, program->input, error);
    if (ok && source.transfer)
        ok = gf_port_transfer(&source, frame.pixels, error);
    else if (ok)
        gf_copy_rows(frame.pixels, source.frame, frame.pixels.span, frame.shape);
    for (int i = 0; ok && i < program->count; i++)
        ok = gf_report_progress((double)i / program->count, error) &&
             apply(job, &program->stages[i], &side, &frame, error);
    gf_frame_free(&side);
    if (ok && sink.transfer)
        ok = gf_port_transfer(&sink, frame.pixels, error);
    else if (ok)
        gf_copy_rows(sink.frame, frame.pixels, frame.pixels.span, frame.shape);
    gf_frame_free(&frame);
    gf_watch_end(&watch);
    return ok;
}
