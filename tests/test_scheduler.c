// Tiles, streams, pools and the choice of backend.
#include "tests/suites.h"
#include "tests/support.h"
#include <string.h>

static const gf_shape photo = {97, 120, 3, 8};

static gf_frame pinned_frame(gpufilter_context *context, gf_shape shape, size_t pitch) {
    void *memory;
    gf_error error;
    ck_assert_ok(gpufilter_pinned_new(context, pitch * (size_t)shape.height, &memory, &error), error);
    return (gf_frame){shape, {memset(memory, 0xEE, pitch * (size_t)shape.height), pitch, {0, shape.height}}};
}

START_TEST(pinned_frames_stream_with_any_stride) {
    sim_reset((sim_settings){.seed = (unsigned)_i});
    gpufilter_context *context =
        make_context((gpufilter_config){.backend = GPUFILTER_BACKEND_GPU, .tile_rows = 9, .streams = _i + 1},
                     device_under_test);
    gpufilter_chain *chain = make_chain("blur 2|convolve sharpen", GPUFILTER_BORDER_MIRROR);
    gf_frame source = make_frame(photo, NOISE, 1),
             expected = run_reference("blur 2|convolve sharpen", GPUFILTER_BORDER_MIRROR, &source);
    size_t row = (size_t)gf_row_bytes(photo), pitch = _i == 3 ? gf_pitch(photo) : row + (size_t)_i;
    gf_frame input = pinned_frame(context, photo, pitch), output = pinned_frame(context, photo, pitch);
    gf_copy_rows(input.pixels, source.pixels, source.pixels.span, photo);
    gpufilter_image in = gf_image_of(&input), out = gf_image_of(&output);
    gf_error error;
    ck_assert_ok(gpufilter_run_pixels(context, chain, &in, &out, NULL, NULL, &error), error);
    expect_same(&expected, &output, "%d streams", _i + 1);
    for (int y = 0; y < photo.height && pitch > row; y++)
        ck_assert_msg(gf_row(output.pixels, y)[row] == 0xEE, "the caller's padding was written");
    gpufilter_pinned_free(context, input.pixels.data);
    gpufilter_pinned_free(context, output.pixels.data);
    gf_frame_free(&source);
    gf_frame_free(&expected);
    gpufilter_chain_free(chain);
    gpufilter_context_free(context);
}
END_TEST

static void run_and_check(gpufilter_context *context, const char *text, gf_shape shape) {
    gpufilter_chain *chain = make_chain(text, GPUFILTER_BORDER_CLAMP);
    gf_frame input = make_frame(shape, NOISE, 2),
             expected = run_reference(text, GPUFILTER_BORDER_CLAMP, &input);
    gf_frame actual = run_chain(context, chain, &input);
    expect_same(&expected, &actual, "%s", text);
    gf_frame_free(&input);
    gf_frame_free(&expected);
    gf_frame_free(&actual);
    gpufilter_chain_free(chain);
}

START_TEST(streams_overlap_and_intermediates_stay_on_the_device) {
    sim_reset((sim_settings){0});
    gpufilter_context *context = make_context(
        (gpufilter_config){.backend = GPUFILTER_BACKEND_GPU, .tile_rows = 12, .streams = 3}, &sim_device);
    context->config.threads = 1;
    run_and_check(context, "gray|blur 1|convolve sharpen", photo);
    sim_report report = sim_status();
    ck_assert_int_eq(report.most_busy_streams, 3);
    ck_assert_int_eq(report.launches, 2 * 10);
    ck_assert_int_eq(report.uploads, 10 + 3); // and the weights, once for each stream
    ck_assert_int_eq(report.downloads, 10);
    gpufilter_context_free(context);
}
END_TEST

START_TEST(buffers_are_reused_and_do_not_grow_with_height) {
    sim_reset((sim_settings){0});
    gpufilter_context *context = make_context(
        (gpufilter_config){.backend = GPUFILTER_BACKEND_GPU, .tile_rows = 16, .streams = 2}, &sim_device);
    context->gpus->memory.exact = context->gpus->pinned.exact = false;
    run_and_check(context, "blur 1", photo);
    sim_report first = sim_status();
    run_and_check(context, "blur 1", (gf_shape){photo.width, 10 * photo.height, 3, 8});
    ck_assert_int_eq(sim_status().allocations, first.allocations);
    ck_assert_uint_eq(sim_status().peak_memory, first.peak_memory);
    gpufilter_context_free(context);
    ck_assert_int_eq(sim_status().leaks, 0);
}
END_TEST

START_TEST(the_gpu_with_most_free_memory_is_chosen) {
    sim_settings three = {.device_count = 3, .memory = {1 << 20, 3 << 20, 2 << 20}};
    sim_reset(three);
    gpufilter_context_free(make_context((gpufilter_config){.backend = GPUFILTER_BACKEND_GPU}, &sim_device));
    ck_assert_int_eq(sim_status().opened_index, 1);
    sim_reset(three);
    gpufilter_config config = {
        .size = sizeof config, .backend = GPUFILTER_BACKEND_GPU, .use_gpu_index = true, .gpu_index = 0};
    gpufilter_context_free(make_context(config, &sim_device));
    ck_assert_int_eq(sim_status().opened_index, 0);
    config.gpu_index = 3;
    gpufilter_context *context;
    gf_error error;
    ck_assert(!gf_context_new(&config, &sim_device, &context, &error) && strstr(error.message, "no GPU 3"));
    config.backend = GPUFILTER_BACKEND_AUTO;
    context = make_context(config, &sim_device);
    gpufilter_chain *chain = make_chain("blur 5", GPUFILTER_BORDER_CLAMP);
    gf_frame input = make_frame(photo, NOISE, 3), output = make_frame(photo, NOISE, 4);
    gpufilter_image in = gf_image_of(&input), out = gf_image_of(&output);
    gpufilter_result result = {.size = sizeof result};
    ck_assert_ok(gpufilter_run_pixels(context, chain, &in, &out, NULL, &result, &error), error);
    ck_assert(result.backend == GPUFILTER_BACKEND_CPU && strstr(result.reason, "no GPU 3"));
    gf_frame expected = run_reference("blur 5", GPUFILTER_BORDER_CLAMP, &input);
    expect_same(&expected, &output, "on the CPU instead");
    gf_frame_free(&expected);
    gf_frame_free(&input);
    gf_frame_free(&output);
    gpufilter_chain_free(chain);
    gpufilter_context_free(context);
}
END_TEST

START_TEST(auto_starts_the_gpu_only_when_it_pays) {
    gf_device_api slow_to_start = sim_device;
    slow_to_start.start_seconds = 0.5;
    sim_reset((sim_settings){.hang_call = 2});
    gpufilter_context *context = make_context((gpufilter_config){.threads = 4}, &slow_to_start);
    gpufilter_chain *chain = make_chain("blur 5", GPUFILTER_BORDER_CLAMP);
    gf_frame input = make_frame(photo, NOISE, 3), output = make_frame(photo, NOISE, 4);
    gpufilter_image in = gf_image_of(&input), out = gf_image_of(&output);
    // A long batch starts it, but carries on with the CPU until it is up. The second call, to open it,
    // blocks.
    for (int step = 0; step < 3; step++) {
        gpufilter_options options = {.size = sizeof options, .batch_size = step ? 1000000 : 100};
        gpufilter_result result = {.size = sizeof result};
        gf_error error;
        if (step == 2) {
            sim_unblock_start();
            ck_assert(gf_gpu_start(context->gpus, &error));
        }
        ck_assert_ok(gpufilter_run_pixels(context, chain, &in, &out, &options, &result, &error), error);
        ck_assert_int_eq(result.backend, step == 2 ? GPUFILTER_BACKEND_GPU : GPUFILTER_BACKEND_CPU);
        ck_assert_int_eq(context->gpus->prompted, step > 0);
    }
    gf_frame_free(&input);
    gf_frame_free(&output);
    gpufilter_chain_free(chain);
    gpufilter_context_free(context);
}
END_TEST

typedef struct {
    gpufilter_context *context;
    gpufilter_chain *chain;
    gf_frame input, output;
    gpufilter_status status;
    pthread_t thread;
} caller;

static void *call_repeatedly(void *argument) {
    caller *self = argument;
    gpufilter_image in = gf_image_of(&self->input), out = gf_image_of(&self->output);
    for (int i = 0; i < 3 && !self->status; i++)
        self->status = gpufilter_run_pixels(self->context, self->chain, &in, &out, NULL, NULL, NULL);
    return NULL;
}

// With budgets so tight that callers must take turns.
START_TEST(many_threads_share_one_context) {
    static const char *const chains[] = {"blur 1", "gray|box 4", "convolve edge", "blur 3|gray"};
    sim_reset((sim_settings){.memory = {400 << 10}});
    gpufilter_context *context = make_context(
        (gpufilter_config){
            .backend = (gpufilter_backend)_i, .threads = 4, .tile_rows = 30, .max_memory = 200 << 10},
        device_under_test);
    caller callers[8];
    for (size_t i = 0; i < GF_COUNT(callers); i++) {
        gpufilter_chain *chain = make_chain(chains[i % GF_COUNT(chains)], GPUFILTER_BORDER_CLAMP);
        callers[i] = (caller){context, chain, make_frame(photo, NOISE, (uint32_t)i),
                              make_frame(output_shape(chain, photo), NOISE, 0)};
        pthread_create(&callers[i].thread, NULL, call_repeatedly, &callers[i]);
    }
    for (size_t i = 0; i < GF_COUNT(callers); i++) {
        pthread_join(callers[i].thread, NULL);
        ck_assert_int_eq(callers[i].status, GPUFILTER_OK);
        gf_frame expected =
            run_reference(chains[i % GF_COUNT(chains)], GPUFILTER_BORDER_CLAMP, &callers[i].input);
        expect_same(&expected, &callers[i].output, "caller %zu", i);
        gf_frame_free(&expected);
        gf_frame_free(&callers[i].input);
        gf_frame_free(&callers[i].output);
        gpufilter_chain_free(callers[i].chain);
    }
    gpufilter_context_free(context);
}
END_TEST

void add_scheduler_tests(Suite *suite) {
    add_slow_test(suite, pinned_frames_stream_with_any_stride, 4);
    add_test(suite, streams_overlap_and_intermediates_stay_on_the_device, 1);
    add_test(suite, buffers_are_reused_and_do_not_grow_with_height, 1);
    add_test(suite, the_gpu_with_most_free_memory_is_chosen, 1);
    add_test(suite, auto_starts_the_gpu_only_when_it_pays, 1);
    add_slow_test(suite, many_threads_share_one_context, 4);
}
