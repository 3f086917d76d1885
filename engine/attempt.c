#include "engine/attempt.h"

#include "engine/lowering.h"
#include "engine/verify.h"

// A larger frame fills a card by itself, and pinning it whole would be slow.
enum { LARGEST_FERRIED_FRAME = 4 << 20 };

static const double MIB = 1 << 20;

static gf_port through(gf_gpu_codec *codec) {
    return (gf_port){.on_device = true, .codec = codec};
}

// An image by itself does better in tiles, whose decoding and encoding overlap.
static gf_port by_ferry(gf_ferry *ferry, const gf_job *job, gf_port port, gf_shape shape, bool to_device) {
    if (!port.transfer || job->options.batch_size < 2 || gf_frame_bytes(shape) > LARGEST_FERRIED_FRAME)
        return port;
    gf_ferry_init(ferry, port, shape, to_device);
    return through(&ferry->codec);
}

// A branch that may be stopped by itself runs all of its own stages.
static int shared_stages(const gf_branch *branches) {
    int count = branches->program.count;
    for (const gf_branch *branch = branches; branch; branch = branch->next)
        count = branch->job.options.on_progress || branch->job.options.deadline > 0
                    ? 0
                    : gf_common_stages(&branches->program, &branch->program, count);
    return count;
}

static bool fits_on_device(const gf_route *route, gf_shape shape) {
    return route->backend == GPUFILTER_BACKEND_GPU && route->whole_frames &&
           gf_frame_bytes(shape) <= GF_MAX_CODEC_FRAME;
}

// The trunk decodes, and runs the stages that all branches start with. Off the GPU's route it only decodes.
static bool plan_trunk(gf_attempt *attempt, const gf_route *route, gf_branch *trunk, gf_shape source,
                       gf_error *error) {
    const gf_job *first = &attempt->current->job;
    gpufilter_context *context = first->context;
    int shared = shared_stages(attempt->current);
    gf_program common = shared ? gf_program_part(&attempt->current->program, 0, shared) : (gf_program){0};
    if (route->backend == GPUFILTER_BACKEND_GPU &&
        !(fits_on_device(route, source) && fits_on_device(route, common.shape)))
        shared = 0;
    for (gf_branch *branch = attempt->current; branch; branch = branch->next)
        branch->part = gf_program_part(&branch->program, shared, branch->program.count - shared);
    gf_shape shape = shared ? common.shape : source;
    bool on_device = fits_on_device(route, shape);
    *trunk =
        (gf_branch){.job = *first,
                    .picture = {{shape, gf_frame_at(NULL, shape)}, on_device ? GF_ON_DEVICE : GF_PAGEABLE},
                    .program = gf_job_program(first, shape),
                    .next = attempt->current};
    // One branch must not cancel the others.
    trunk->job.options.on_progress = NULL;
    trunk->job.options.deadline = 0;
    trunk->job.options.verify = false;
    attempt->current = attempt->trunk = trunk;
    attempt->picture = (gf_lease){on_device ? &attempt->gpu->memory : &context->heap};
    bool ok = gf_seal_program(&trunk->program, context->config.backend, error);
    trunk->part = shared ? common : trunk->program;
    return ok;
}

static bool makes_own_frame(const gf_attempt *attempt, const gf_branch *branch) {
    return gf_verifies(branch) ||
           !(branch->encodes || branch->slot || branch->picture.borrowed || branch == attempt->trunk);
}

// Moves each end of the branch to the device, where the route and the image allow it.
static void use_whole_frames(gf_attempt *attempt, const gf_route *route, gf_input *input, gf_branch *branch,
                             gf_port *source, gf_port *sink) {
    const gf_job *job = &branch->job;
    if (branch == attempt->current && route->decoding &&
        gf_gpu_decoder_init(&attempt->decoder, job->gpu, &input->decoder))
        *source = through(&attempt->decoder.codec);
    attempt->decoder.patient = route->decoding == GF_DECODE_PATIENTLY;
    if (gf_branch_plan_gpu_encoder(branch))
        *sink = through(&branch->gpu_encoder.codec);
    *source = by_ferry(&branch->ferry_in, job, *source, branch->part.input, true);
    *sink = by_ferry(&branch->ferry_out, job, *sink, branch->program.shape, false);
}

// On the host, besides its schedule's.
static size_t bytes_held_by(const gf_attempt *attempt, const gf_input *input, const gf_branch *branch) {
    const gpufilter_result *result = &branch->job.result;
    bool decodes = (branch == attempt->current && !result->decoded_on_gpu) || gf_verifies(branch);
    size_t for_gpu = branch == attempt->current ? attempt->decoder.plan.working_bytes : 0;
    const size_t parts[] = {decodes ? gf_decoder_bytes(&input->decoder) : for_gpu,
                            branch->encodes && !result->encoded_on_gpu ? gf_encoder_bytes(&branch->encoder)
                                                                       : 0,
                            makes_own_frame(attempt, branch) ? gf_frame_bytes(branch->program.shape) : 0,
                            gf_verifies(branch) ? gf_verify_bytes(branch) : 0};
    return gf_add_sizes(gf_add_sizes(parts[0], parts[1]), gf_add_sizes(parts[2], parts[3]));
}

static bool plan_branch(gf_attempt *attempt, const gf_route *route, gf_input *input, gf_branch *branch,
                        gf_error *error) {
    gf_job *job = &branch->job;
    gf_branch *trunk = attempt->trunk;
    size_t picture = trunk ? gf_frame_bytes(trunk->picture.frame.shape) : 0,
           picture_on_device = trunk && trunk->picture.place == GF_ON_DEVICE ? picture : 0;
    gpufilter_backend backend = route->backend;
    if (branch == trunk && backend == GPUFILTER_BACKEND_GPU && !picture_on_device)
        backend = GPUFILTER_BACKEND_CPU;
    if (!gf_branch_open_encoder(branch, error))
        return false;
    gf_port source = trunk && branch != trunk ? gf_picture_port(&trunk->picture, backend, false)
                                              : gf_input_port(input, backend);
    gf_port sink = gf_branch_port(branch, backend);
    if (backend == GPUFILTER_BACKEND_GPU && route->whole_frames)
        use_whole_frames(attempt, route, input, branch, &source, &sink);
    job->result.decoded_on_gpu = attempt->decoder.codec.begin != NULL;
    job->result.encoded_on_gpu = sink.codec == &branch->gpu_encoder.codec;

    size_t held = gf_add_sizes(bytes_held_by(attempt, input, branch), picture - picture_on_device),
           limit = job->context->budget.total;
    gf_schedule *schedule = &branch->schedule;
    if (!gf_schedule_init(schedule, job, backend, &branch->part, source, sink, limit - GF_MIN(held, limit),
                          error))
        return false;
    attempt->host_bytes = GF_MAX(attempt->host_bytes, gf_add_sizes(held, schedule->host_bytes));
    attempt->device_bytes =
        GF_MAX(attempt->device_bytes, gf_add_sizes(picture_on_device, schedule->device_bytes));
    return true;
}

static bool check_room(gf_attempt *attempt, const gpufilter_context *context, gf_error *error) {
    const gf_gpu *gpu = attempt->gpu;
    attempt->lacks_room = true;
    if (!gf_check_host_room(context, attempt->host_bytes, error))
        return false;
    if (attempt->device_bytes && attempt->device_bytes > gpu->spare_bytes)
        return gf_fail(error, GPUFILTER_NO_GPU_MEMORY, "needs %.1f MiB on the GPU, which can spare %.1f MiB",
                       (double)attempt->device_bytes / MIB, (double)gpu->spare_bytes / MIB);
    if (attempt->device_bytes) // a larger one has the card to itself
        attempt->device_bytes = GF_MIN(attempt->device_bytes, gpu->budget.total);
    attempt->lacks_room = false;
    return true;
}

bool gf_attempt_plan(gf_attempt *attempt, const gf_route *route, gf_input *input, gf_branch *branches,
                     gf_branch *trunk, gf_error *error) {
    *attempt = (gf_attempt){branches, .gpu = route->gpu ? route->gpu : branches->job.gpu};
    for (gf_branch *branch = branches; branch; branch = branch->next)
        branch->job.gpu = attempt->gpu;
    if (!gf_input_rewind(input, &branches->job, error))
        return false;
    branches->part = branches->program;
    if (branches->next && !plan_trunk(attempt, route, trunk, input->shape, error))
        return false;
    input->reader = &attempt->current->job;
    for (gf_branch *branch = attempt->current; branch; branch = branch->next)
        if (!plan_branch(attempt, route, input, branch, error))
            return false;
    return check_room(attempt, branches->job.context, error);
}

// Always the host's first, so that no two runs wait for each other.
bool gf_attempt_reserve(gf_attempt *attempt, gf_patience patience, bool gpu_is_full, gf_error *error) {
    attempt->gpu_is_full = gpu_is_full && attempt->device_bytes;
    if (attempt->gpu_is_full)
        return true;
    const gf_job *job = &attempt->current->job;
    gpufilter_context *context = job->context;
    gf_watch watch;
    gf_job_watch(job, &watch);
    gf_watch_begin(&watch);
    attempt->reserved = gf_budget_reserve(&context->budget, attempt->host_bytes, patience);
    if (attempt->reserved && attempt->device_bytes &&
        !gf_budget_reserve(&attempt->gpu->budget, attempt->device_bytes, patience)) {
        gf_budget_return(&context->budget, attempt->host_bytes);
        attempt->reserved = false;
        attempt->gpu_is_full = true;
    }
    bool ok = attempt->reserved || patience == GF_DO_WITHOUT || gf_check_cancelled(error);
    gf_watch_end(&watch);
    return ok;
}

static void point_at(gf_port *port, const gf_picture *picture) {
    if (!port->transfer && !port->codec)
        port->frame = picture->frame.pixels;
}

bool gf_attempt_equip(gf_attempt *attempt, gf_error *error) {
    gf_branch *branch = attempt->current;
    gf_frame *frame = &branch->picture.frame;
    if (branch->encodes && !gf_target_begin(&branch->target, branch->book.end, error))
        return false;
    if (branch == attempt->trunk) {
        void *memory;
        if (!gf_lease_take(&attempt->picture, gf_frame_bytes(frame->shape), &memory, error))
            return false;
        frame->pixels.data = memory;
    }
    if (makes_own_frame(attempt, branch) && !gf_frame_new(frame, frame->shape, error))
        return false;
    point_at(&branch->schedule.sink, &branch->picture);
    if (attempt->trunk && branch != attempt->trunk)
        point_at(&branch->schedule.source, &attempt->trunk->picture);
    return true;
}

void gf_attempt_end(gf_attempt *attempt, gpufilter_context *context, bool stranded) {
    for (gf_branch *branch = attempt->current; branch; branch = branch->next)
        gf_schedule_free(&branch->schedule);
    if (attempt->trunk)
        gf_program_free(&attempt->trunk->program);
    (stranded ? gf_lease_strand : gf_lease_end)(&attempt->picture);
    if (attempt->reserved && attempt->device_bytes)
        gf_budget_return(&attempt->gpu->budget, attempt->device_bytes);
    if (attempt->reserved)
        gf_budget_return(&context->budget, attempt->host_bytes);
    *attempt = (gf_attempt){0};
}
