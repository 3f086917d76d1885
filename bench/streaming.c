// Streams 8192x8192 RGB frames through a blur, beside the bus's own two-way rate. Rows are GB/s each way.
// usage: streaming TRACE.json [STREAMS TILE_ROWS]...
#include "bench/support.h"
#include "engine/context.h"
#include <math.h>

enum { SIDE = 8192 };
static const size_t FRAME_BYTES = (size_t)3 * SIDE * SIDE;
static gf_error error;

typedef struct {
    gpufilter_context *context;
    gpufilter_chain *chain;
    uint8_t *in, *out;
    gpufilter_options options;

    void *device[2], *streams[2];
    size_t piece; // of the bare copies
} setup;

static double copy_both_ways(void *user) {
    const setup *with = user;
    const gf_device_api *api = with->context->gpus->api;
    double start = gf_now();
    for (size_t at = 0, size = with->piece; at < FRAME_BYTES; at += size)
        require(
            api->copy(with->streams[0],
                      &(gf_copy){true, (uint8_t *)with->device[0] + at, size, with->in + at, size, size, 1},
                      &error) &&
                api->copy(
                    with->streams[1],
                    &(gf_copy){false, with->out + at, size, (uint8_t *)with->device[1] + at, size, size, 1},
                    &error),
            &error);
    require(api->wait(with->streams[0], 60, &error) && api->wait(with->streams[1], 60, &error), &error);
    return gf_now() - start;
}

static double blur(void *user) {
    const setup *with = user;
    gpufilter_image in = {with->in, (size_t)3 * SIDE, SIDE, SIDE, 3, 8}, out = in;
    out.pixels = with->out;
    double start = gf_now();
    require(!gpufilter_run_pixels(with->context, with->chain, &in, &out, &with->options, NULL, &error),
            &error);
    return gf_now() - start;
}

static void report(const char *label, double seconds) {
    printf("%s\t%.6g\n", label, 1e-9 * (double)FRAME_BYTES / seconds);
}

// The bus's rate drifts with the host's load, so the two take turns. The bus gets its best piece size.
static void measure_beside_bus(setup *with) {
    enum { ROUNDS = 41, PIECE_SIZES = 4 };
    gf_lease memory = {&with->context->gpus->memory}, streams = {&with->context->gpus->streams};
    for (int i = 0; i < 2; i++)
        require(gf_lease_take(&memory, FRAME_BYTES, &with->device[i], &error) &&
                    gf_lease_take(&streams, 1, &with->streams[i], &error),
                &error);
    double bus[PIECE_SIZES][ROUNDS], pipeline[ROUNDS], best = 1e9;
    for (int round = 0; round < ROUNDS; round++) {
        for (int size = 0; size < PIECE_SIZES; size++) {
            with->piece = FRAME_BYTES >> 2 * size;
            bus[size][round] = copy_both_ways(with);
        }
        pipeline[round] = blur(with);
    }
    for (int size = 0; size < PIECE_SIZES; size++)
        best = fmin(best, median(bus[size], ROUNDS));
    report("bus", best);
    report("pinned", median(pipeline, ROUNDS));
    gf_lease_end(&memory);
    gf_lease_end(&streams);
}

static void write_span(void *user, const gpufilter_span *span) {
    if (span->stream >= 0)
        fprintf(user, "%s{\"ph\":\"X\",\"name\":\"%s\",\"pid\":1,\"tid\":%d,\"ts\":%.1f,\"dur\":%.1f}\n",
                ftell(user) ? "," : "[", span->stage, span->stream, 1e6 * span->start,
                1e6 * (span->end - span->start));
}

static bool trace(setup with, const char *path) {
    FILE *file = fopen(path, "we");
    if (!file)
        return false;
    with.options = (gpufilter_options){.size = sizeof with.options, .on_span = write_span, .user = file};
    blur(&with);
    fputs("]\n", file);
    return fclose(file) == 0;
}

int main(int argc, char **argv) {
    setup with = {.chain = chain_of("blur 2")};
    gpufilter_config config = {.size = sizeof config, .backend = GPUFILTER_BACKEND_GPU};
    void *in, *out;
    require(!gpufilter_context_new(&config, &with.context, &error) &&
                !gpufilter_pinned_new(with.context, FRAME_BYTES, &in, &error) &&
                !gpufilter_pinned_new(with.context, FRAME_BYTES, &out, &error),
            &error);
    fill_with_noise(with.in = in, FRAME_BYTES);
    with.out = out;
    measure_beside_bus(&with);
    bool traced = argc > 1 && trace(with, argv[1]);

    gpufilter_config *tuning = &with.context->config;
    for (int i = 2; i + 1 < argc; i += 2) {
        char label[64];
        tuning->streams = (int)strtol(argv[i], NULL, 10);
        tuning->tile_rows = (int)strtol(argv[i + 1], NULL, 10);
        snprintf(label, sizeof label, "pinned, %d streams of %d rows", tuning->streams, tuning->tile_rows);
        report(label, median_seconds(blur, &with));
    }
    tuning->streams = 1;
    tuning->tile_rows = 0;
    report("pinned, one stream", median_seconds(blur, &with));

    tuning->streams = 0;
    uint8_t *pageable = gf_heap.allocate(NULL, 2 * FRAME_BYTES, &error);
    require(pageable != NULL, &error);
    with.in = memcpy(pageable, in, FRAME_BYTES);
    with.out = pageable + FRAME_BYTES;
    report("pageable", median_seconds(blur, &with));

    free(pageable);
    gpufilter_pinned_free(with.context, in);
    gpufilter_pinned_free(with.context, out);
    gpufilter_chain_free(with.chain);
    gpufilter_context_free(with.context);
    return !traced;
}
