// The public interface as a service uses it.
#include "filters/chain.h"
#include "tests/suites.h"
#include "tests/support.h"

#include <malloc.h>
#include <stdlib.h>
#include <string.h>

static const char *const chains[] = {"gray",     "blur 1.5", "resize 50%",        "rotate 90 | sharpen 1",
                                     "median 1", "equalize", "sepia | crop 20x9", "sobel | invert"};

enum { THREADS = 16 };

typedef struct {
    gpufilter_context *context;
    const gpufilter_chain *chain;
    gf_frame input, expected;
    gpufilter_bytes jpeg, expected_jpeg;
    gpufilter_status status;
    bool right;
} client;

static void *serve_requests(void *argument) {
    client *self = argument;
    gpufilter_options options = {.size = sizeof options, .batch_size = THREADS};
    self->right = true;
    for (int round = 0; round < 3 && !self->status; round++) {
        gpufilter_image in = gf_image_of(&self->input), out = gf_image_of(&self->expected);
        size_t size = out.stride * (size_t)out.height;
        gpufilter_bytes jpeg = {0};
        out.pixels = malloc(size);
        self->status = gpufilter_run_pixels(self->context, self->chain, &in, &out, &options, NULL, NULL);
        if (!self->status)
            self->status = gpufilter_run_bytes(self->context, self->chain, self->jpeg.data, self->jpeg.size,
                                               &jpeg, &options, NULL, NULL);
        self->right &= !self->status && !memcmp(out.pixels, self->expected.pixels.data, size) &&
                       jpeg.size == self->expected_jpeg.size &&
                       !memcmp(jpeg.data, self->expected_jpeg.data, jpeg.size);
        free(out.pixels);
        gpufilter_free(jpeg.data);
    }
    return NULL;
}

static client make_client(gpufilter_context *reference, int index) {
    client made = {.chain = make_chain(chains[index % (int)GF_COUNT(chains)], GPUFILTER_BORDER_MIRROR),
                   .input = make_frame((gf_shape){40 + 9 * index, 30 + index, index % 5 ? 3 : 1, 8}, SMOOTH,
                                       (uint32_t)index)};
    gpufilter_image image = gf_image_of(&made.input);
    gpufilter_options options = {.size = sizeof options, .format = GPUFILTER_FORMAT_JPEG};
    made.expected = run_chain(reference, made.chain, &made.input);
    ck_assert(!gpufilter_save_bytes(reference, NULL, &image, &made.jpeg, &options, NULL, NULL) &&
              !gpufilter_run_bytes(reference, made.chain, made.jpeg.data, made.jpeg.size, &made.expected_jpeg,
                                   NULL, NULL, NULL));
    return made;
}

static void finish_client(client *self) {
    ck_assert_msg(self->right, "the client of width %d: status %d", self->input.shape.width, self->status);
    gpufilter_chain_free((gpufilter_chain *)self->chain);
    gf_frame_free(&self->input);
    gf_frame_free(&self->expected);
    gpufilter_free(self->jpeg.data);
    gpufilter_free(self->expected_jpeg.data);
}

// On the CPU; on the GPU, where they share launches; and with a GPU that fails under them.
START_TEST(sixteen_threads_share_a_context) {
    sim_reset((sim_settings){.seed = 1, .fail_call = _i < 2 ? 0 : 150 * _i});
    gpufilter_context *reference =
        make_context((gpufilter_config){.backend = GPUFILTER_BACKEND_REFERENCE}, &sim_device);
    gpufilter_backend backend = _i == 0   ? GPUFILTER_BACKEND_CPU
                                : _i == 1 ? GPUFILTER_BACKEND_GPU
                                          : GPUFILTER_BACKEND_AUTO;
    gpufilter_context *context =
        make_context((gpufilter_config){.backend = backend, .decode = GPUFILTER_DECODE_GPU, .threads = 32},
                     _i == 1 ? device_under_test : &sim_device);
    client clients[THREADS];
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++) {
        clients[i] = make_client(reference, i);
        clients[i].context = context;
    }
    for (int i = 0; i < THREADS; i++)
        ck_assert_int_eq(pthread_create(&threads[i], NULL, serve_requests, &clients[i]), 0);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    for (int i = 0; i < THREADS; i++)
        finish_client(&clients[i]);
    gpufilter_context_free(context);
    gpufilter_context_free(reference);
    ck_assert_int_eq(sim_status().leaks, 0);
}
END_TEST

// With rows that the kernels can use as they are, and rows that they cannot. Padding must stay as it was.
START_TEST(images_on_the_device) {
    sim_reset((sim_settings){0});
    gpufilter_context *context =
        make_context((gpufilter_config){.backend = GPUFILTER_BACKEND_GPU}, device_under_test);
    gf_gpu *gpu = context->gpus;
    gpufilter_chain *chain = make_chain(chains[_i / 2], GPUFILTER_BORDER_CLAMP);
    gf_frame input = make_frame((gf_shape){_i % 2 ? 61 : 64, 32, 3, 8}, NOISE, 1),
             expected = run_reference(chains[_i / 2], GPUFILTER_BORDER_CLAMP, &input);
    gpufilter_image in = gf_image_of(&input), out = {0};
    gf_error error;
    ck_assert_ok(gpufilter_output_shape(chain, &in, &out, NULL, &error), error);
    ck_assert_int_eq(gpufilter_run_device(context, chain, &in,
                                          &(gpufilter_image){expected.pixels.data, out.stride, out.width,
                                                             out.height, out.channels, 8},
                                          NULL, NULL, NULL, NULL),
                     GPUFILTER_BAD_ARGUMENT);
    const size_t bytes = 1 << 15, offset = (size_t)_i % 2;
    gf_lease pinned = {&gpu->pinned}, memory = {&gpu->memory}, streams = {&gpu->streams};
    void *host, *device, *stream;
    ck_assert(gf_lease_take(&pinned, bytes, &host, &error) &&
              gf_lease_take(&memory, bytes, &device, &error) && gf_lease_take(&streams, 1, &stream, &error));
    memcpy((uint8_t *)memset(host, 7, bytes) + offset, in.pixels, in.stride * 32);
    in.pixels = (uint8_t *)device + offset;
    out.pixels = (uint8_t *)device + bytes / 2 + offset;
    out.stride += 16;
    // The simulator leaves the upload queued on the caller's stream.
    ck_assert(gpu->api->copy(stream, &(gf_copy){true, device, bytes, host, bytes, bytes, 1}, &error) &&
              (device_under_test == &sim_device || gpu->api->wait(stream, 60, &error)));
    ck_assert_ok(gpufilter_run_device(context, chain, &in, &out,
                                      device_under_test == &sim_device ? stream : NULL, NULL, NULL, &error),
                 error);
    ck_assert(gpu->api->copy(stream, &(gf_copy){false, host, bytes, device, bytes, bytes, 1}, &error) &&
              gpu->api->wait(stream, 60, &error));
    gf_frame actual = {expected.shape, {(uint8_t *)host + bytes / 2 + offset, out.stride, {0, out.height}}};
    expect_same(&expected, &actual, "%s", chains[_i / 2]);
    for (int y = 0; y < out.height; y++)
        ck_assert_int_eq(gf_row(actual.pixels, y)[out.stride - 16], 7);
    gf_lease_end(&pinned);
    gf_lease_end(&memory);
    gf_lease_end(&streams);
    gf_frame_free(&input);
    gf_frame_free(&expected);
    gpufilter_chain_free(chain);
    gpufilter_context_free(context);
}
END_TEST

typedef struct {
    double last, stop_at;
    int calls;
} watcher;

static bool watch(void *user, double share) {
    watcher *self = user;
    ck_assert(share >= self->last && share <= 1);
    self->last = share;
    self->calls++;
    return share < self->stop_at;
}

START_TEST(progress_rises_and_can_cancel_one_run) {
    sim_reset((sim_settings){0});
    gpufilter_context *context = make_context(
        (gpufilter_config){.backend = (gpufilter_backend)(_i + 1), .tile_rows = 8}, device_under_test);
    gpufilter_chain *chain = make_chain("blur 1 | rotate 90 | sobel | sepia", GPUFILTER_BORDER_CLAMP);
    gf_frame input = make_frame((gf_shape){40, 40, 3, 8}, NOISE, 1);
    gpufilter_image image = gf_image_of(&input);
    for (int finish = 0; finish < 2; finish++) {
        watcher seen = {.stop_at = finish ? 2 : 0.5};
        gpufilter_options options = {.size = sizeof options, .on_progress = watch, .user = &seen};
        gpufilter_bytes bytes;
        ck_assert_int_eq(gpufilter_save_bytes(context, chain, &image, &bytes, &options, NULL, NULL),
                         finish ? GPUFILTER_OK : GPUFILTER_CANCELLED);
        ck_assert((bytes.data != NULL) == finish && seen.calls >= 3 && (seen.last > 0.7) == finish);
        gpufilter_free(bytes.data);
    }
    gf_frame_free(&input);
    gpufilter_chain_free(chain);
    gpufilter_context_free(context);
}
END_TEST

START_TEST(failures_have_their_own_status) {
    sim_reset((sim_settings){.device_count = -1});
    gpufilter_context *context = make_context((gpufilter_config){.max_pixels = 100}, &sim_device);
    static const char large[] = "P5 20 20 255\n", cut[] = "P5 2 2 255\nabc";
    uint8_t samples[2] = {0};
    gpufilter_image image = {samples, 1, 1, 1, 1, 8}, other = {samples + 1, 1, 1, 1, 1, 8}, loaded;
    ck_assert_int_eq(gpufilter_load_bytes(context, NULL, large, sizeof large, &loaded, NULL, NULL, NULL),
                     GPUFILTER_LIMIT);
    ck_assert_int_eq(gpufilter_load_bytes(context, NULL, cut, sizeof cut - 1, &loaded, NULL, NULL, NULL),
                     GPUFILTER_BAD_FILE);
    ck_assert_int_eq(
        gpufilter_load_bytes(context, NULL, "\x89PNG\r\n\x1A\n\0\0\0\4CgBI", 16, &loaded, NULL, NULL, NULL),
        GPUFILTER_UNSUPPORTED);
    ck_assert_int_eq(gpufilter_load_file(context, NULL, "/nowhere/x.png", &loaded, NULL, NULL, NULL),
                     GPUFILTER_IO);
    ck_assert_ptr_null(loaded.pixels);
    ck_assert_int_eq(gpufilter_run_bytes(context, NULL, NULL, 0, NULL, NULL, NULL, NULL),
                     GPUFILTER_BAD_ARGUMENT);
    ck_assert_int_eq(gpufilter_run_pixels(context, NULL, &image, &image, NULL, NULL, NULL),
                     GPUFILTER_BAD_ARGUMENT);
    ck_assert_int_eq(gpufilter_run_device(context, NULL, &image, &other, NULL, NULL, NULL, NULL),
                     GPUFILTER_NO_GPU);
    gpufilter_context_free(context);
}
END_TEST

// A program built against an older header has shorter structs, and one built against a newer one longer.
START_TEST(structs_are_read_and_written_by_their_size) {
    gpufilter_context *context =
        make_context((gpufilter_config){.backend = GPUFILTER_BACKEND_CPU}, &sim_device);
    uint8_t samples[2] = {9};
    gpufilter_image in = {samples, 1, 1, 1, 1, 8}, out = {samples + 1, 1, 1, 1, 1, 8};
    gpufilter_options options = {.size = offsetof(gpufilter_options, depth), .depth = 99};
    gpufilter_result result = {.size = offsetof(gpufilter_result, width), .width = -1};
    ck_assert_int_eq(gpufilter_run_pixels(context, NULL, &in, &out, &options, &result, NULL), GPUFILTER_OK);
    ck_assert(samples[1] == 9 && result.backend == GPUFILTER_BACKEND_CPU && result.width == -1);
    gpufilter_context_free(context);
}
END_TEST

START_TEST(chains_are_read_as_the_command_line_is) {
    gpufilter_chain *chain;
    gf_error error;
    ck_assert_ok(
        gpufilter_chain_parse(
            " --gray --brightness -5\n--convolve '1 2 1' --resize=\"9x9>\" --border zero --background 1,2,3 ",
            &chain, &error),
        error);
    ck_assert(chain->count == 4 && chain->steps[1].values[0] == -5 && chain->steps[2].matrix->width == 3 &&
              chain->steps[3].geometry.rule == '>');
    ck_assert(chain->border == GPUFILTER_BORDER_ZERO && chain->background.rgb[2] == 3);
    gpufilter_chain_free(chain);
    static const char *const wrong[] = {"gray",      "--gray 2",   "--blur", "--blur '2",
                                        "--blurr 2", "--blur 2 3", "'"};
    for (size_t i = 0; i < GF_COUNT(wrong); i++)
        ck_assert_msg(gpufilter_chain_parse(wrong[i], &chain, &error) == GPUFILTER_BAD_ARGUMENT && !chain,
                      "%s", wrong[i]);
}
END_TEST

// Sizes vary, and some calls fail.
START_TEST(memory_is_flat_over_100000_calls) {
    gpufilter_context *context;
    ck_assert(!gpufilter_context_new(
        &(gpufilter_config){sizeof(gpufilter_config), GPUFILTER_BACKEND_CPU, .threads = 1}, &context, NULL));
    gpufilter_chain *chain = make_chain("blur 1 | resize 50% | crop 2x2", GPUFILTER_BORDER_CLAMP);
    uint8_t samples[40 * 8 * 3] = {0}, result[12];
    size_t settled = 0;
    for (int call = 0; call < 100000; call++) {
        gpufilter_image in = {samples, 120, 1 + call % 40, 8, 3, 8}, out = {result, 6, 2, 2, 3, 8};
        gpufilter_bytes png = {0};
        gpufilter_status status = call % 7
                                      ? gpufilter_run_pixels(context, chain, &in, &out, NULL, NULL, NULL)
                                      : gpufilter_save_bytes(context, chain, &in, &png, NULL, NULL, NULL);
        if (status != (in.width < 3 ? GPUFILTER_BAD_ARGUMENT : GPUFILTER_OK))
            ck_abort_msg("call %d: status %d", call, status);
        gpufilter_free(png.data);
        settled = call == 1000 ? mallinfo2().uordblks : settled;
    }
    ck_assert_uint_lt(mallinfo2().uordblks, settled + 65536);
    gpufilter_chain_free(chain);
    gpufilter_context_free(context);
}
END_TEST

void add_library_tests(Suite *suite) {
    add_slow_test(suite, sixteen_threads_share_a_context, 6);
    add_test(suite, images_on_the_device, 2 * GF_COUNT(chains));
    add_test(suite, progress_rises_and_can_cancel_one_run, 3);
    add_test(suite, chains_are_read_as_the_command_line_is, 1);
    if (mallinfo2().uordblks)
        add_test(suite, memory_is_flat_over_100000_calls, 1);
    else
        skip_test(memory_is_flat_over_100000_calls, "a sanitizer has replaced malloc");
    add_test(suite, failures_have_their_own_status, 1);
    add_test(suite, structs_are_read_and_written_by_their_size, 1);
}
