#include "engine/route.h"

#include "core/costs.h"
#include <math.h>
#include <stdlib.h>

#define explain(route, ...) (void)snprintf((route)->reason, sizeof(route)->reason, __VA_ARGS__)

static double bus_seconds(gf_shape shape) {
    return GF_COST_BUS_PER_BYTE * (double)gf_frame_bytes(shape);
}

// A serial decoder is no faster than a core, so it pays only with more files at once than there are cores.
static bool pays_to_decode(const gf_decode_plan *plan, gf_shape shape, const gf_job *job) {
    size_t fit = GF_MIN(GF_MOST_AWAY_BYTES / plan->upload_bytes,
                        job->gpu->most_bytes / (plan->scratch_bytes + 2 * gf_frame_bytes(shape)));
    size_t at_once = gf_is_in_batch(job) ? job->options.batch_size : 1; // otherwise each has a thread
    bool outnumber = GF_MIN(at_once, fit) > (size_t)job->context->config.threads;
    return plan->cpu_seconds > (outnumber ? GF_COST_SHARED_GPU_DECODING : GF_COST_GPU_DECODING) &&
           (outnumber || !plan->serial);
}

// The next two are the seconds of one core that the GPU would save, from the headers and the settings.
static double weigh_decoding(gf_route *route, gf_input *input, const gf_job *job) {
    gf_gpu_decoder decoder;
    gpufilter_decode asked = job->context->config.decode;
    bool on_gpu = asked != GPUFILTER_DECODE_CPU && gf_gpu_decoder_init(&decoder, job->gpu, &input->decoder) &&
                  (asked == GPUFILTER_DECODE_GPU || pays_to_decode(&decoder.plan, input->shape, job));
    route->decoding = on_gpu ? GF_DECODE_ON_GPU : GF_DECODE_ON_CPU;
    return on_gpu ? decoder.plan.cpu_seconds : -bus_seconds(input->shape);
}

static double weigh_branch(gf_branch *branch) {
    const gpufilter_context *context = branch->job.context;
    double encoding = gf_branch_plan_gpu_encoder(branch) ? branch->gpu_encoder.plan.cpu_seconds
                                                         : -bus_seconds(branch->program.shape);
    return gf_program_cpu_seconds(&branch->program, context->isa) + encoding -
           branch->job.gpu->api->image_seconds;
}

// Both backends write the same bytes, so the CPU may get on with a batch while the GPU starts. That slows the
// start, so it pays only where the CPU has to decode anyway.
static bool gpu_should_win(gf_route *route, const gf_job *job) {
    const double saving = route->saving;
    gf_gpu *gpu = job->gpu;
    int threads = job->context->config.threads;
    double overall = saving * (double)GF_MAX(job->options.batch_size, 1) / threads;
    double start = gpu->tried ? 0 : gpu->api->start_seconds;
    if (route->decoding && job->context->config.decode == GPUFILTER_DECODE_GPU) {
        explain(route, "asked to decode there");
        route->saving = INFINITY;
        return true;
    }
    explain(route, "a GPU should save %.2g s over %d CPU thread%s, and takes %.2g s to start",
            GF_MAX(overall, 0), threads, threads == 1 ? "" : "s", start);
    if (overall <= start)
        return false;
    if (route->decoding || saving / gf_job_threads(job) > start || !gf_gpu_prompt(gpu))
        return true;
    explain(route, "the GPU was still starting");
    return false;
}

static bool start_gpu(gf_gpu *gpu, const gf_job *job, gf_error *error) {
    if (gpu->tried)
        return gf_gpu_start(gpu, error);
    double begun = gf_now();
    bool ok = gf_gpu_start(gpu, error);
    gf_job_span(job, "start GPU", -1, begun, gf_now());
    return ok;
}

static bool is_hidden_on_purpose(void) {
    const char *visible = getenv("CUDA_VISIBLE_DEVICES");
    return visible && (!*visible || *visible == '-');
}

// Having no GPU is no news, but having one that cannot be used is.
static void warn_of(gf_gpu *gpu, const gf_job *job, const gf_error *failure, const char *instead) {
    if (gpu->warned || atomic_exchange(&gpu->warned, true) ||
        (failure->status == GPUFILTER_NO_GPU && (is_hidden_on_purpose() || !gpu->api->is_out_of_reach())))
        return;
    if (job->context->gpu_count > 1)
        gf_job_warn(job, "GPU %d: %s; using %s instead", gpu->index, failure->message, instead);
    else
        gf_job_warn(job, "%s; using %s instead", failure->message, instead);
}

void gf_route_end(gf_route *route) {
    if (route->gpu)
        route->gpu->requests--;
    route->gpu = NULL;
}

static void leave_gpu(gf_route *route, const gf_job *job, const gf_error *failure) {
    route->backend = GPUFILTER_BACKEND_CPU;
    route->gpu_failure = failure->status;
    explain(route, "%.250s", failure->message);
    warn_of(route->gpu ? route->gpu : job->gpu, job, failure, "the CPU");
    gf_route_end(route);
}

// Moves the route to the best GPU that it has not been to and that starts. The others start meanwhile.
static bool take_next_gpu(gf_route *route, const gf_job *job) {
    gf_gpu *gpus = job->context->gpus, *next;
    int count = job->context->gpu_count;
    for (int i = 1; i < count && !route->gpus_left; i++)
        gf_gpu_prompt(&gpus[i]);
    gf_error failure;
    while ((next = gf_fleet_pick(gpus, count, route->gpus_left))) {
        route->gpus_left |= (uint64_t)1 << (next - gpus);
        if (start_gpu(next, job, &failure))
            break;
    }
    if (!next)
        return false;
    gf_route_end(route);
    route->gpu = next;
    next->requests++;
    for (gf_gpu *other = gpus; other < gpus + count; other++)
        if (other->failed && !other->warned && !gf_gpu_start(other, &failure))
            warn_of(other, job, &failure, "the others");
    return true;
}

bool gf_locate_picture(gf_picture *picture, const gf_job *job, const char *role, gf_error *error) {
    const gf_gpu *gpu = job->gpu;
    if (!picture->borrowed)
        return true;
    picture->place = gpu->api->locate(gpu->device, picture->frame.pixels.data);
    if (!job->stream) {
        // Managed memory is a host's too, and is copied in tiles as pinned memory is.
        picture->place = picture->place == GF_PAGEABLE ? GF_PAGEABLE : GF_PINNED;
        return true;
    }
    if (picture->place == GF_ON_ANOTHER_DEVICE)
        return gf_fail(error, GPUFILTER_BAD_ARGUMENT,
                       "the %s is on another GPU than the context's, which is %d", role, gpu->index);
    return picture->place == GF_ON_DEVICE ||
           gf_fail(error, GPUFILTER_BAD_ARGUMENT, "the %s is not in device memory", role);
}

// Work on a caller's images, and a tensor, is done where they are.
static gpufilter_backend backend_asked(const gf_branch *branch) {
    gpufilter_backend configured = branch->job.context->config.backend;
    if (branch->job.stream || (branch->slot && branch->slot->on_device))
        return GPUFILTER_BACKEND_GPU;
    return branch->slot && configured != GPUFILTER_BACKEND_REFERENCE ? GPUFILTER_BACKEND_CPU : configured;
}

bool gf_route_choose(gf_route *route, gf_input *input, gf_branch *branches, gf_error *error) {
    const gf_job *job = &branches->job;
    gpufilter_backend asked = backend_asked(branches);
    *route = (gf_route){asked, .may_leave_gpu = asked == GPUFILTER_BACKEND_AUTO, .whole_frames = true,
                        .decodes_once = true};
    explain(route, job->stream ? "the images are there" : "as asked");
    if (asked == GPUFILTER_BACKEND_CPU || asked == GPUFILTER_BACKEND_REFERENCE)
        return true;
    route->saving = weigh_decoding(route, input, job);
    if (route->may_leave_gpu) {
        for (gf_branch *branch = branches; branch; branch = branch->next)
            route->saving += weigh_branch(branch);
        route->backend = gpu_should_win(route, job) ? GPUFILTER_BACKEND_GPU : GPUFILTER_BACKEND_CPU;
    }
    if (route->backend == GPUFILTER_BACKEND_CPU)
        return true;
    // What is on a device is on the first.
    route->gpus_left = job->stream || branches->slot ? ~(uint64_t)1 : 0;
    if (take_next_gpu(route, job)) {
        branches->job.gpu = route->gpu;
        return gf_locate_picture(&input->picture, job, "input", error) &&
               gf_locate_picture(&branches->picture, job, "output", error);
    }
    gf_gpu_start(job->gpu, error); // for the cause
    if (route->may_leave_gpu)
        leave_gpu(route, job, error);
    return route->may_leave_gpu;
}

bool gf_route_overflow(gf_route *route, double wave_seconds) {
    if (route->backend != GPUFILTER_BACKEND_GPU || !route->may_leave_gpu || route->saving >= 2 * wave_seconds)
        return false;
    route->backend = GPUFILTER_BACKEND_CPU;
    route->overflowed = true;
    explain(route, "the GPU was full, and a core was free");
    return true;
}

static void return_to_gpu(gf_route *route) {
    route->backend = GPUFILTER_BACKEND_GPU;
    route->overflowed = false;
    route->saving = INFINITY;
    explain(route, "it needs less memory there");
}

bool gf_route_fall_back(gf_route *route, const gf_job *job, gf_obstacle obstacle, const gf_error *error) {
    bool on_gpu = route->backend == GPUFILTER_BACKEND_GPU;
    if (obstacle.lacks_room && route->overflowed)
        return_to_gpu(route);
    else if (obstacle.refusal == GF_UNSETTLED && route->decoding == GF_DECODE_ON_GPU)
        route->decoding = GF_DECODE_PATIENTLY;
    else if (obstacle.refusal)
        route->decoding = GF_DECODE_ON_CPU;
    else if (on_gpu && obstacle.lacks_room && route->whole_frames)
        route->whole_frames = false;
    else if (on_gpu && gf_is_gpu_failure(error->status) && take_next_gpu(route, job))
        explain(route, "another GPU failed");
    else if (on_gpu && route->may_leave_gpu && gf_is_gpu_failure(error->status))
        leave_gpu(route, job, error);
    else if (obstacle.in_common)
        route->decodes_once = false;
    else
        return false;
    return true;
}
