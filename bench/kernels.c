// Times filters on an image that is already where they run: on the GPU, or on one CPU core.
// With no steps, it times every filter's example. `avx2` and `portable` hold the CPU to those routes.
// The image is noise, or the photo that PHOTO names, repeated to fill it.
#include "bench/support.h"
#include "engine/lowering.h"
#include "engine/tiles/run.h"
#include "filters/chain.h"

static gf_error error;
static void *const default_stream = NULL;

typedef struct {
    gf_job job;
    gf_schedule schedule;
    double kernel_seconds;
} timed_run;

static void add_kernel_time(void *user, const gpufilter_span *span) {
    if (!strcmp(span->stage, "kernels") || !strcmp(span->stage, "filter"))
        ((timed_run *)user)->kernel_seconds += span->end - span->start;
}

static double run_once(void *user) {
    timed_run *run = user;
    run->kernel_seconds = 0;
    gf_run once;
    gf_run_init(&once, &run->schedule, &run->job);
    require(gf_run_resume(&once, &error) == GF_FINISHED, &error);
    return run->kernel_seconds;
}

static void fill_frame(uint8_t *memory, gf_shape shape) {
    if (!getenv("PHOTO")) {
        fill_with_noise(memory, gf_frame_bytes(shape));
        return;
    }
    gpufilter_context *context;
    gpufilter_image photo;
    require(!gpufilter_context_new(&(gpufilter_config){sizeof(gpufilter_config), GPUFILTER_BACKEND_CPU},
                                   &context, &error) &&
                !gpufilter_load_file(context, NULL, getenv("PHOTO"), &photo,
                                     &(gpufilter_options){sizeof(gpufilter_options), .depth = shape.depth,
                                                          .channels = shape.channels},
                                     NULL, &error),
            &error);
    for (int y = 0; y < shape.height; y++)
        for (int x = 0; x < shape.width; x += photo.width)
            memcpy(gf_row(gf_frame_at(memory, shape), y) + x * gf_pixel_bytes(shape),
                   (uint8_t *)photo.pixels + (size_t)(y % photo.height) * photo.stride,
                   (size_t)(GF_MIN(photo.width, shape.width - x) * gf_pixel_bytes(shape)));
    gpufilter_free(photo.pixels);
    gpufilter_context_free(context);
}

static gf_port source_frame(gpufilter_context *context, gf_lease *lease, gf_shape shape) {
    gf_gpu *gpu = context->gpus;
    size_t bytes = gf_frame_bytes(shape);
    void *memory, *staged, *stream;
    require(gf_lease_take(lease, bytes, &memory, &error), &error);
    gf_port port = {.frame = gf_frame_at(memory, shape), .on_device = gpu->device != NULL};
    if (!port.on_device) {
        fill_frame(memory, shape);
        return port;
    }
    gf_lease pinned = {&gpu->pinned}, streams = {&gpu->streams};
    require(gf_lease_take(&pinned, bytes, &staged, &error) && gf_lease_take(&streams, 1, &stream, &error),
            &error);
    fill_frame(staged, shape);
    require(gpu->api->copy(stream, &(gf_copy){true, memory, bytes, staged, bytes, bytes, 1}, &error) &&
                gpu->api->wait(stream, gpu->timeout, &error),
            &error);
    gf_lease_end(&pinned);
    gf_lease_end(&streams);
    return port;
}

static void measure(gpufilter_context *context, gf_lease *lease, gf_port source, gf_shape shape,
                    const char *step) {
    gpufilter_chain *chain = chain_of(step);
    gf_program program = gf_chain_start(chain, shape, &context->config);
    timed_run run;
    gpufilter_options options = {.size = sizeof options, .on_span = add_kernel_time, .user = &run};
    gf_lease output = {lease->pool};
    void *memory;
    require(gf_job_init(&run.job, context, chain, &options, &error) &&
                gf_chain_lower(chain, &program, &error) &&
                gf_seal_program(&program, context->config.backend, &error) &&
                gf_lease_take(&output, gf_frame_bytes(program.shape), &memory, &error),
            &error);
    // On a stream of its own, the kernels are timed without their tables' upload.
    run.job.stream = source.on_device ? &default_stream : NULL;
    gf_port sink = {.frame = gf_frame_at(memory, program.shape), .on_device = source.on_device};
    require(gf_schedule_init(&run.schedule, &run.job, context->config.backend, &program, source, sink,
                             SIZE_MAX, &error),
            &error);
    // A core is often shared, which can only slow it.
    printf("%s\t%.6g\t%zu\n", step, (source.on_device ? median_seconds : least_seconds)(run_once, &run),
           gf_frame_bytes(shape) + gf_frame_bytes(program.shape));
    gf_schedule_free(&run.schedule);
    gf_lease_end(&output);
    gf_program_free(&program);
    gpufilter_chain_free(chain);
}

static gf_shape shape_of(const char *size, const char *type) {
    char *height, *depth;
    int width = (int)strtol(size, &height, 10), channels = (int)strtol(type, &depth, 10);
    return (gf_shape){width, *height ? (int)strtol(height + 1, NULL, 10) : width, channels,
                      *depth ? (int)strtol(depth + 1, NULL, 10) : 8};
}

static gf_isa isa_of(const char *name) {
    gf_isa best = gf_best_isa();
    return !strcmp(name, "portable") ? GF_ISA_PORTABLE
           : !strcmp(name, "avx2")   ? GF_MIN(GF_ISA_AVX2, best)
                                     : best;
}

int main(int argc, char **argv) {
    if (argc < 4) {
        fputs("usage: kernels gpu|cpu|avx2|portable SIDE|WxH CHANNELS[xDEPTH] [STEP]...\n", stderr);
        return 2;
    }
    bool gpu = !strcmp(argv[1], "gpu");
    gf_shape shape = shape_of(argv[2], argv[3]);
    gpufilter_config config = {.size = sizeof config,
                               .backend = gpu ? GPUFILTER_BACKEND_GPU : GPUFILTER_BACKEND_CPU,
                               .threads = 1,
                               .streams = 1,
                               .tile_rows = gpu ? INT32_MAX : 0};
    gpufilter_context *context;
    require(!gpufilter_context_new(&config, &context, &error), &error);
    context->isa = isa_of(argv[1]);
    gf_lease lease = {gpu ? &context->gpus->memory : &context->heap};
    gf_port source = source_frame(context, &lease, shape);
    for (int i = 4; i < argc; i++)
        measure(context, &lease, source, shape, argv[i]);
    const gpufilter_filter_info *filter;
    for (size_t i = 0; argc == 4 && (filter = gpufilter_filter_at(i)); i++) {
        char step[256];
        bool names_file = *filter->example == '@';
        snprintf(step, sizeof step, "%s %s%s", filter->name, names_file ? "@samples/" : "",
                 filter->example + names_file);
        if (!gf_filter_at(i)->looks)
            measure(context, &lease, source, shape, step);
    }
    gf_lease_end(&lease);
    gpufilter_context_free(context);
    return 0;
}
