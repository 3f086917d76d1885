#include "engine/backend.h"

#include "filters/lower.h"
#include <stdio.h>

// Seconds of one core that the GPU route costs per byte moved: queueing, and decoding into uncached memory.
static const double GPU_SECONDS_PER_BYTE = 0.1e-9;

// Both backends decode and encode on the CPU, so the choice is between filtering there and starting CUDA.
// The rule reads headers and settings alone, never a clock.
static bool gpu_should_win(gf_job *job, const gf_program *program) {
    gpufilter_context *context = job->context;
    double cpu_seconds = 0;
    for (const gf_stage *stage = program->stages; stage < program->stages + program->count; stage++)
        cpu_seconds += 1e-9 * stage->primitive->cpu_cost(&stage->work) *
                       (double)gf_pixel_count(stage->work.to) * stage->work.to.channels;
    if (context->isa == GF_ISA_PORTABLE)
        cpu_seconds *= 3;
    double moved = (double)gf_frame_bytes(program->input) + (double)gf_frame_bytes(program->shape);
    double scale = (double)job->options.batch_size / context->config.threads;
    double on_cpu = scale * cpu_seconds, on_gpu = scale * moved * GPU_SECONDS_PER_BYTE;
    if (!gf_gpu_is_running(&context->gpu))
        on_gpu += context->gpu.api->start_seconds;
    snprintf(job->result.reason, sizeof job->result.reason,
             "filtering should take %.2g s on %d CPU thread%s, against %.2g s to start and feed a GPU",
             on_cpu, context->config.threads, context->config.threads == 1 ? "" : "s", on_gpu);
    return on_gpu < on_cpu;
}

static bool start_gpu(gf_job *job, gf_error *error) {
    gf_gpu *gpu = &job->context->gpu;
    if (gf_gpu_is_running(gpu))
        return true;
    double begun = gf_now();
    bool ok = gf_gpu_start(gpu, error);
    gf_job_span(job, "start GPU", -1, begun, gf_now());
    return ok;
}

bool gf_run_on_backend(gf_job *job, const gf_program *program, gf_attempt *attempt, void *user,
                       gf_error *error) {
    gpufilter_result *result = &job->result;
    result->backend = job->context->config.backend;
    if (result->backend != GPUFILTER_BACKEND_AUTO) {
        snprintf(result->reason, sizeof result->reason, "as asked");
        return (result->backend != GPUFILTER_BACKEND_GPU || start_gpu(job, error)) &&
               attempt(job, result->backend, user, error);
    }
    if (gpu_should_win(job, program)) {
        result->backend = GPUFILTER_BACKEND_GPU;
        if (start_gpu(job, error)) {
            if (attempt(job, GPUFILTER_BACKEND_GPU, user, error))
                return true;
            if (!gf_is_gpu_failure(error->status))
                return false;
        }
        result->gpu_failure = error->status;
        snprintf(result->reason, sizeof result->reason, "%.250s", error->message);
        if (error->status != GPUFILTER_NO_GPU && !atomic_exchange(&job->context->warned_of_gpu, true))
            gf_job_warn(job, "%s; using the CPU instead", error->message);
    }
    result->backend = GPUFILTER_BACKEND_CPU;
    return attempt(job, GPUFILTER_BACKEND_CPU, user, error);
}

bool gf_lower_forced_type(const gf_job *job, gf_program *program, gf_error *error) {
    int channels = job->options.channels, depth = job->options.depth;
    return gf_lower_type(program, channels ? channels : program->shape.channels,
                         depth ? depth : program->shape.depth, error);
}

bool gf_seal_program(gf_job *job, gf_program *program, gf_error *error) {
    job->result.width = program->shape.width;
    job->result.height = program->shape.height;
    job->result.channels = program->shape.channels;
    job->result.depth = program->shape.depth;
    return program->count || gf_lower_copy(program, error);
}
