// gpufilter_run_pixels.
#include "core/frame.h"
#include "engine/backend.h"
#include "filters/chain.h"

typedef struct {
    gf_program program;
    gf_frame input, output;
} pixels_job;

static const uint8_t *end_of(const gf_frame *frame) {
    return gf_row(frame->pixels, frame->shape.height - 1) + gf_row_bytes(frame->shape);
}

static bool read_frame(void *user, gf_strip rows, gf_error *error) {
    (void)error;
    const gf_frame *frame = user;
    gf_copy_rows(rows, frame->pixels, rows.span, frame->shape);
    return true;
}

static bool write_frame(void *user, gf_strip rows, gf_error *error) {
    (void)error;
    const gf_frame *frame = user;
    gf_copy_rows(frame->pixels, rows, rows.span, frame->shape);
    return true;
}

// Pageable memory goes through pinned slots: the driver would do the same, but block while it did.
static gf_port port_for(const gf_job *job, gpufilter_backend backend, gf_frame *frame,
                        bool (*staged)(void *, gf_strip, gf_error *)) {
    const gf_gpu *gpu = &job->context->gpu;
    if (backend == GPUFILTER_BACKEND_GPU && !gpu->api->is_pinned(gpu->device, frame->pixels.data))
        return (gf_port){.transfer = staged, .user = frame};
    return (gf_port){.frame = frame->pixels};
}

static bool attempt(gf_job *job, gpufilter_backend backend, void *user, gf_error *error) {
    pixels_job *pixels = user;
    gf_schedule schedule;
    bool ok = gf_schedule_init(&schedule, job, backend, &pixels->program,
                               port_for(job, backend, &pixels->input, read_frame),
                               port_for(job, backend, &pixels->output, write_frame),
                               job->context->budget.total, error) &&
              gf_job_reserve(job, schedule.host_bytes, error);
    if (ok) {
        ok = gf_schedule_run(&schedule, job, error);
        gf_budget_return(&job->context->budget, schedule.host_bytes);
    }
    gf_schedule_free(&schedule);
    return ok;
}

static bool run(gf_job *job, pixels_job *pixels, gf_error *error) {
    const gf_frame *input = &pixels->input, *output = &pixels->output;
    if ((uintptr_t)input->pixels.data < (uintptr_t)end_of(output) &&
        (uintptr_t)output->pixels.data < (uintptr_t)end_of(input))
        return gf_fail(error, GPUFILTER_BAD_ARGUMENT, "the input and the output overlap");
    gf_program *program = &pixels->program;
    *program = gf_chain_start(job->chain, input->shape, &job->context->config);
    if (!gf_chain_lower(job->chain, program, error) || !gf_lower_forced_type(job, program, error) ||
        !gf_seal_program(job, program, job->context->config.backend, error))
        return false;
    gf_shape shape = program->shape;
    if (!gf_same_shape(shape, output->shape))
        return gf_fail(error, GPUFILTER_BAD_ARGUMENT, "the output must be %dx%d with %d channels of %d bits",
                       shape.width, shape.height, shape.channels, shape.depth);
    return gf_run_on_backend(job, program, (gf_codec_share){0}, attempt, pixels, error);
}

gpufilter_status gpufilter_run_pixels(gpufilter_context *context, const gpufilter_chain *chain,
                                      const gpufilter_image *input, const gpufilter_image *output,
                                      const gpufilter_options *options, gpufilter_result *result,
                                      gpufilter_error *error) {
    gf_error failure;
    gf_job job;
    pixels_job pixels = {0};
    bool ok = gf_job_init(&job, context, chain, options, &failure) &&
              gf_frame_of(input, "input", &pixels.input, &failure) &&
              gf_frame_of(output, "output", &pixels.output, &failure) && run(&job, &pixels, &failure);
    gf_program_free(&pixels.program);
    gf_export_struct(result, &job.result, sizeof job.result);
    return gf_conclude(ok, &failure, error);
}
