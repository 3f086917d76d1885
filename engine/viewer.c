#include "engine/viewer.h"

#include "engine/route.h"
#include "engine/tiles/run.h"
#include "filters/chain.h"
#include <stdlib.h>

static bool run_within_budget(const gf_job *job, const gf_input *input, const gf_schedule *schedule,
                              gf_error *error) {
    size_t bytes = gf_add_sizes(gf_decoder_bytes(&input->decoder), schedule->host_bytes);
    if (!gf_input_reserve(input, job, bytes, error))
        return false;
    gf_run run;
    gf_run_init(&run, schedule, job);
    bool ok = gf_run_resume(&run, error) == GF_FINISHED;
    gf_budget_return(&job->context->budget, bytes);
    return ok;
}

// A caller's image on the device is looked at from there.
static bool show_page(const gf_job *job, gf_input *input, const gf_program *program, gf_port sink,
                      gf_error *error) {
    gpufilter_backend backend = job->stream ? GPUFILTER_BACKEND_GPU : GPUFILTER_BACKEND_CPU;
    if (job->stream &&
        !(gf_gpu_start(job->gpu, error) && gf_locate_picture(&input->picture, job, "input", error)))
        return false;
    if (!gf_input_rewind(input, job, error))
        return false;
    gf_schedule schedule;
    size_t limit = job->context->budget.total, held = gf_decoder_bytes(&input->decoder);
    bool ok = gf_schedule_init(&schedule, job, backend, program, gf_input_port(input, backend), sink,
                               limit - GF_MIN(held, limit), error) &&
              run_within_budget(job, input, &schedule, error);
    gf_schedule_free(&schedule);
    input->touched = true;
    return ok;
}

static bool show(gf_viewer *viewer, gf_program *program, bool all_frames, gf_row_taker *take, void *user,
                 gf_error *error) {
    const gf_branch *branch = ((gf_branch_viewer *)viewer)->branch;
    gf_input *input = ((gf_branch_viewer *)viewer)->input;
    gf_job job = branch->job;
    job.options.on_progress = NULL; // the run's own starts from zero later
    int last = all_frames && gf_is_animated(&input->decoder.reader) ? branch->last_page : job.reading.page;
    gf_program before = *program;
    bool ok = program->count || gf_lower_copy(program, error);
    for (; ok && job.reading.page <= last; job.reading.page++)
        ok = show_page(&job, input, program, (gf_port){take, user}, error);
    gf_program_return_to(program, &before);
    input->reader = &branch->job;
    return ok && gf_input_rewind(input, &branch->job, error);
}

gf_branch_viewer gf_viewer_of(gf_branch *branch, gf_input *input) {
    return (gf_branch_viewer){{show, &branch->findings, branch->picture.borrowed}, branch, input};
}

void gf_inherit_findings(gf_branch *branch, const gf_branch *prepared) {
    const gf_job *job = &branch->job, *other = &prepared->job;
    gf_job in_colour = *other;
    in_colour.reading.indices = false;
    if (branch->findings || !prepared->findings || prepared->keeps_findings || branch->slot ||
        job->chain != other->chain || job->options.no_orient != other->options.no_orient ||
        !gf_decode_alike(job, &in_colour))
        return;
    branch->findings = calloc((size_t)job->chain->count, sizeof *branch->findings);
    for (int i = 0; branch->findings && i < job->chain->count && !job->chain->steps[i].forks; i++)
        branch->findings[i] = prepared->findings[i];
}
