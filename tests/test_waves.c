// Many images in one launch, and what befalls them there.
#include "engine/route.h"
#include "tests/jpeg_recipes.h"
#include "tests/orders.h"
#include "tests/suites.h"

#include <stdlib.h>
#include <unistd.h>

// Between the engine and the device.
static struct {
    const gf_device_api *device;
    gf_device_api api;
    atomic_int alone, together, most_layers, shared[GF_KERNEL_COUNT];
    int unsettled_reports; // to fake
    gf_decode_report *report;
} spy;

static bool count_alone(gf_stream *stream, const gf_launch *launch, const gf_work *work, gf_error *error) {
    spy.alone++;
    if (spy.unsettled_reports && launch->kernel == GF_KERNEL_jpeg_coefficients)
        spy.report = work->decode.report;
    return spy.device->launch(stream, launch, work, error);
}

static bool count_together(gf_stream *stream, const gf_launch *launch, const gf_layer *layers, int count,
                           gf_error *error) {
    spy.together++;
    spy.shared[launch->kernel]++;
    if (count > spy.most_layers)
        spy.most_layers = count;
    return spy.device->launch_layers(stream, launch, layers, count, error);
}

static bool wait_and_unsettle(gf_stream *stream, double timeout, gf_error *error) {
    bool ok = spy.device->wait(stream, timeout, error);
    if (spy.report) {
        spy.report->unsettled = 1;
        spy.report = NULL;
        spy.unsettled_reports--;
    }
    return ok;
}

static gpufilter_context *open_spied(gpufilter_backend backend, const gf_device_api *device,
                                     sim_settings settings) {
    sim_reset(settings);
    memset(&spy, 0, sizeof spy);
    spy.device = device;
    spy.api = *device;
    spy.api.launch = count_alone;
    spy.api.launch_layers = count_together;
    spy.api.wait = wait_and_unsettle;
    return make_context((gpufilter_config){.backend = backend,
                                           .decode = GPUFILTER_DECODE_GPU,
                                           .threads = 2,
                                           .max_memory = (uint64_t)4 << 30},
                        &spy.api);
}

static void close_all(gpufilter_batch *batch, gpufilter_context *context) {
    gpufilter_batch_free(batch);
    ck_assert_uint_eq(context->budget.demand + context->gpus->budget.demand, 0);
    gpufilter_context_free(context);
    ck_assert_int_eq(sim_status().leaks, 0);
}

// Each launch's grid is too large for most of its images.
START_TEST(real_jobs_share_every_launch) {
    enum { COUNT = 120 };
    static order orders[COUNT];
    for (int i = 0; i < COUNT; i++)
        make_order(&orders[i],
                   encode_noise((gf_shape){i % 30 ? 16 + i % 23 : 900 + i, 16 + i % 37, 3, 8},
                                GPUFILTER_FORMAT_JPEG),
                   "resize 70%", GPUFILTER_FORMAT_JPEG);
    gpufilter_context *context = open_spied(GPUFILTER_BACKEND_GPU, device_under_test, (sim_settings){0});
    gpufilter_batch *batch = open_batch(context);
    gather(context, batch, orders, COUNT);
    ck_assert(!gpufilter_batch_wait(batch, GPUFILTER_UNTIL_DONE, 0.01));
    release(context);
    expect_orders_right(batch, orders, COUNT);
    for (int i = 0; i < COUNT; i++)
        ck_assert(orders[i].result.decoded_on_gpu && orders[i].result.encoded_on_gpu);
    ck_assert_int_eq(spy.alone, 0);
    ck_assert_int_eq(spy.most_layers, COUNT);
    ck_assert_int_eq(spy.together, 3 + 6 + 2 + 3); // uploads, decoding, resizing and encoding
    close_all(batch, context);
    free_orders(orders, COUNT);
}
END_TEST

#ifdef GF_HAVE_LCMS2
static const bool has_little_cms = true;
#else
static const bool has_little_cms = false;
#endif

static void add_conversion(order *wanted, int width) {
    static const gf_metadata display_p3 = {.colour.coded = {12, 13, 0, 1}};
    gf_frame frame = make_frame((gf_shape){width, 70, 3, 8}, NOISE, 1);
    gpufilter_free(wanted->input.data);
    wanted->input = encode_frame(&frame, GPUFILTER_FORMAT_PNG, &display_p3);
    wanted->options.strip = true;
    expect_from_reference(wanted);
    gf_frame_free(&frame);
}

// Pixel types count from gray at 8 bits to RGBA at 16.
START_TEST(every_kernel_runs_in_a_wave) {
    static const struct {
        const char *chain;
        int type;
        gpufilter_format output, input; // the second is PAM unless given
        bool progressive;
    } cases[] = {{"", 2, GPUFILTER_FORMAT_JPEG, GPUFILTER_FORMAT_JPEG},
                 {"gray", 2, GPUFILTER_FORMAT_PNG},
                 {"", .progressive = true},
                 {"", 6, .input = GPUFILTER_FORMAT_PNG},
                 {"gray", 3},
                 {"gray|invert|sobel", 6},
                 {"blur 1|blur 14|box 1|resize 20%|gray", 7},
                 {"blur 2|blur 3|box 9|box 61|resize 60x60!|resize 20%", 2},
                 {"sharpen 1|bilateral 1,30", 4},
                 {"blur 1|resize 60%", 5},
                 {"sharpen 1|rotate 90|resize 70%|sepia|invert", 2},
                 {"blur 21|box 3|erode 2|crop 5x9|box 61|erode 2|blur 3", 0},
                 {"sharpen 1|resize 130%|sepia", 3},
                 {"sepia|resize 60%|median 1|convolve 300,1,1", 6},
                 {"convolve edge|convolve 1,1,1,1,1|convolve 300,1,1;1,1,1;1,1,1|sobel", 0},
                 {"median 1|median 2|median 3|median 4|median 5", 0},
                 {"equalize|bilateral 1,30", 2},
                 {"overlay @logo.png|lut @look.cube|rotate 1|pad 300x80|clahe 2,2|canny 50,150", 2},
                 {"overlay @logo.png|lut @look.cube|rotate 1|clahe 2,2", 6}};
    enum { SIZES = 2, COUNT = SIZES * GF_COUNT(cases) };
    order orders[COUNT];
    gpufilter_context *context =
        open_spied(GPUFILTER_BACKEND_GPU, device_under_test, (sim_settings){.seed = 3});
    gpufilter_batch *batch = open_batch(context);
    for (size_t i = 0; i < COUNT; i++) {
        gf_shape shape = shape_of_type(cases[i / SIZES].type, i % SIZES ? 37 : 290, i % SIZES ? 70 : 9);
        gpufilter_format input = cases[i / SIZES].input ? cases[i / SIZES].input : GPUFILTER_FORMAT_PAM;
        make_order(&orders[i],
                   cases[i / SIZES].progressive
                       ? make_jpeg((recipe){shape.width, shape.height, 4, NOISE, 90, .script = LIBJPEG_SCANS})
                       : encode_noise(shape, input),
                   cases[i / SIZES].chain, cases[i / SIZES].output);
    }
    for (size_t i = 0; i < SIZES; i++) {
        orders[i].options.best_compression = true;
        expect_from_reference(&orders[i]);
    }
    for (size_t i = 0; has_little_cms && i < SIZES; i++)
        add_conversion(&orders[SIZES + i], i ? 37 : 290);
    for (size_t i = 0; i < COUNT; i += SIZES)
        run_in_step(context, batch, orders + i, SIZES);
    for (int kernel = 0; kernel < GF_KERNEL_COUNT; kernel++) {
        if (kernel == GF_KERNEL_tensor) // see test_tensors.c
            continue;
        bool is_codec = kernel >= GF_KERNEL_png_choose && kernel <= GF_KERNEL_png_expand;
        bool needs_tensor_cores = kernel >= GF_KERNEL_blur_small_2_steps && kernel <= GF_KERNEL_shrink_rgba16;
        ck_assert_msg(spy.shared[kernel] || (is_codec && !has_large_codecs()) ||
                          (needs_tensor_cores && !sim_has_tensor_cores(0)) ||
                          (kernel == GF_KERNEL_shaper && !has_little_cms),
                      "kernel %d was never shared", kernel);
    }
    close_all(batch, context);
    free_orders(orders, COUNT);
}
END_TEST

enum { MIXED = 8 };

// Each side decodes some and encodes some.
static void make_mixed_orders(order *orders) {
    static const gpufilter_format inputs[] = {GPUFILTER_FORMAT_JPEG, GPUFILTER_FORMAT_PAM},
                                  outputs[] = {GPUFILTER_FORMAT_JPEG, GPUFILTER_FORMAT_PPM,
                                               GPUFILTER_FORMAT_NONE};
    for (int i = 0; i < MIXED; i++)
        make_order(&orders[i], encode_noise((gf_shape){12 + 3 * i, 20 - i, 3, 8}, inputs[i % 2]),
                   i % 4 ? "sobel|flop" : "equalize|sobel|flop", outputs[i % 3]);
}

START_TEST(formats_share_their_filters_and_a_bad_image_fails_alone) {
    enum { CUT = MIXED, DAMAGED, VAST, JUNK, COUNT };
    order orders[COUNT];
    make_mixed_orders(orders);
    for (int i = MIXED; i < COUNT; i++) {
        gpufilter_bytes jpeg = encode_noise((gf_shape){40, 40, 3, 8}, GPUFILTER_FORMAT_JPEG);
        uint8_t *bytes = jpeg.data;
        jpeg.size -= i == CUT ? 100 : 0;
        if (i == DAMAGED)
            memcpy(bytes + jpeg.size - 100, (uint8_t[]){0xFF, 0xD3}, 2);
        if (i == VAST)
            memset((uint8_t *)memmem(bytes, jpeg.size, "\xFF\xC0", 2) + 5, 0xFF - 1, 4);
        bytes[0] ^= i == JUNK;
        make_order(&orders[i], jpeg, "flop", GPUFILTER_FORMAT_JPEG);
        ck_assert_int_eq(orders[i].expected_status, i == VAST ? GPUFILTER_LIMIT : GPUFILTER_BAD_FILE);
    }
    gpufilter_context *context = open_spied(GPUFILTER_BACKEND_GPU, device_under_test, (sim_settings){0});
    gpufilter_batch *batch = open_batch(context);
    gather(context, batch, orders, COUNT);
    release(context);
    expect_orders_right(batch, orders, COUNT);
    for (int i = 0; i < MIXED; i++)
        ck_assert(orders[i].result.decoded_on_gpu == (i % 2 == 0) &&
                  orders[i].result.encoded_on_gpu == (i % 3 == 0));
    ck_assert_int_eq(spy.most_layers, MIXED + 2);
    ck_assert_int_le(spy.shared[GF_KERNEL_remap], 2);
    close_all(batch, context);
    free_orders(orders, COUNT);
}
END_TEST

static bool try_fault(order *orders, gpufilter_backend backend, sim_settings fault) {
    fault.memory[0] = SIM_SMALL_MEMORY;
    gpufilter_context *context = open_spied(backend, &sim_device, fault);
    context->gpus->memory.exact = context->gpus->pinned.exact = false;
    gpufilter_batch *batch = open_batch(context);
    gather(context, batch, orders, MIXED);
    release(context);
    ck_assert(gpufilter_batch_wait(batch, GPUFILTER_UNTIL_DONE, 120));
    bool reached = sim_status().fault_injected;
    for (order *each = orders; each < orders + MIXED; each++) {
        bool excused = reached && backend == GPUFILTER_BACKEND_GPU && gf_is_gpu_failure(each->error.status);
        ck_assert_msg(each->ends == 1 && (excused || (each->right && !each->error.status)), "%s",
                      each->error.message);
        ck_assert(reached || each->result.backend == GPUFILTER_BACKEND_GPU);
    }
    close_all(batch, context);
    return reached;
}

START_TEST(each_call_of_a_wave_fails_or_hangs_in_turn) {
    enum { FIRST_AFTER_START = 3 };
    order orders[MIXED];
    make_mixed_orders(orders);
    gpufilter_backend backend = _i % 2 ? GPUFILTER_BACKEND_GPU : GPUFILTER_BACKEND_AUTO;
    int reached = 0;
    for (int call = FIRST_AFTER_START; call < 50; call++)
        reached +=
            try_fault(orders, backend, (sim_settings){(unsigned)call, _i / 2 ? 0 : call, _i / 2 ? call : 0});
    ck_assert_int_gt(reached, 15);
    free_orders(orders, MIXED);
}
END_TEST

// Far more than either budget holds at once, on one thread or two.
START_TEST(a_batch_keeps_within_its_budgets) {
    enum { COUNT = 40, DEVICE_BYTES = 600 << 10 };
    order orders[COUNT];
    for (int i = 0; i < COUNT; i++)
        make_order(
            &orders[i],
            encode_noise((gf_shape){30 + i, 20, 3, 8}, i % 2 ? GPUFILTER_FORMAT_JPEG : GPUFILTER_FORMAT_PPM),
            "flop", GPUFILTER_FORMAT_JPEG);
    gpufilter_context *context =
        open_spied(GPUFILTER_BACKEND_GPU, &sim_device, (sim_settings){.memory = {_i % 2 ? DEVICE_BYTES : 0}});
    context->config.threads = 1 + _i / 2;
    context->budget.total = _i % 2 ? context->budget.total : 60 << 10;
    gpufilter_batch *batch = open_batch(context);
    set_busy_lanes(context, GF_LANE_COUNT);
    submit_orders(batch, orders, COUNT);
    while (count_waiting_or_ended(context, orders, COUNT) < 2)
        usleep(200);
    ck_assert(!gpufilter_batch_wait(batch, GPUFILTER_UNTIL_DONE, 0.05));
    ck_assert_uint_lt(count_waiting_or_ended(context, orders, COUNT), COUNT / 2);
    release(context);
    expect_orders_right(batch, orders, COUNT);
    for (int i = 0; i < COUNT; i++)
        ck_assert(orders[i].result.encoded_on_gpu);
    close_all(batch, context);
    free_orders(orders, COUNT);
}
END_TEST

START_TEST(a_cancel_reaches_those_in_a_wave) {
    order orders[MIXED];
    make_mixed_orders(orders);
    gpufilter_context *context = open_spied(GPUFILTER_BACKEND_GPU, device_under_test, (sim_settings){0});
    gpufilter_batch *batch = open_batch(context);
    gather(context, batch, orders, MIXED);
    gpufilter_batch_cancel(batch);
    release(context);
    ck_assert(gpufilter_batch_wait(batch, GPUFILTER_UNTIL_DONE, 120));
    for (int i = 0; i < MIXED; i++)
        ck_assert(orders[i].ends == 1 && orders[i].error.status == GPUFILTER_CANCELLED && !orders[i].right);
    ck_assert_int_eq(submit_as_branches(batch, orders, 1), GPUFILTER_CANCELLED);
    gpufilter_batch_free(batch);
    batch = open_batch(context);
    submit_orders(batch, orders, MIXED);
    expect_orders_right(batch, orders, MIXED);
    close_all(batch, context);
    free_orders(orders, MIXED);
}
END_TEST

// The simulated device runs blocks in order, so its streams always settle.
START_TEST(an_unsettled_stream_gets_a_second_try_and_then_the_cpu) {
    order wanted;
    make_order(&wanted, encode_noise((gf_shape){40, 30, 3, 8}, GPUFILTER_FORMAT_JPEG), "flop",
               GPUFILTER_FORMAT_JPEG);
    gpufilter_context *context = open_spied(GPUFILTER_BACKEND_GPU, device_under_test, (sim_settings){0});
    gpufilter_batch *batch = open_batch(context);
    spy.unsettled_reports = _i + 1;
    submit_orders(batch, &wanted, 1);
    expect_orders_right(batch, &wanted, 1);
    ck_assert(!spy.unsettled_reports && wanted.result.decoded_on_gpu == !_i && wanted.result.encoded_on_gpu);
    close_all(batch, context);
    free_orders(&wanted, 1);
}
END_TEST

// A tall image and a wide one would make a grid of their product.
START_TEST(a_grid_that_would_be_mostly_empty_is_split) {
    order orders[2];
    make_order(&orders[0], encode_noise((gf_shape){40000, 1, 1, 16}, GPUFILTER_FORMAT_PAM), "",
               GPUFILTER_FORMAT_NONE);
    make_order(&orders[1], encode_noise((gf_shape){1, 1000, 1, 16}, GPUFILTER_FORMAT_PAM), "",
               GPUFILTER_FORMAT_NONE);
    gpufilter_context *context = open_spied(GPUFILTER_BACKEND_GPU, device_under_test, (sim_settings){0});
    gpufilter_batch *batch = open_batch(context);
    gather(context, batch, orders, 2);
    release(context);
    expect_orders_right(batch, orders, 2);
    ck_assert(spy.alone == 2 && spy.shared[GF_KERNEL_transfer] == 2 && !spy.shared[GF_KERNEL_copy]);
    close_all(batch, context);
    free_orders(orders, 2);
}
END_TEST

static pthread_barrier_t company;

static bool wait_for_company(gf_stream *stream, double timeout, gf_error *error) {
    pthread_barrier_wait(&company);
    return sim_device.wait(stream, timeout, error);
}

// Each is a full wave, so more leave at once than otherwise would, each on a stream of its own.
START_TEST(full_waves_overlap_on_streams) {
    enum { COUNT = 6 };
    order orders[COUNT];
    for (int i = 0; i < COUNT; i++)
        make_order(&orders[i], encode_noise((gf_shape){20 + i, 20, 3, 8}, GPUFILTER_FORMAT_PPM), "flop",
                   GPUFILTER_FORMAT_NONE);
    gpufilter_context *context = open_spied(GPUFILTER_BACKEND_GPU, &sim_device, (sim_settings){0});
    gpufilter_batch *batch = open_batch(context);
    spy.api.wait = wait_for_company;
    pthread_barrier_init(&company, NULL, COUNT + 1);
    gather(context, batch, orders, COUNT);
    for (gf_member *member = context->gpus->waves.lines->first; member; member = member->next) {
        member->weight += 1 << 30;
        context->gpus->waves.lines->weight += 1 << 30;
    }
    set_busy_lanes(context, -GF_LANE_COUNT);
    gf_wave_ride(context->gpus, &(gf_member){.weight = 1 << 30});
    expect_orders_right(batch, orders, COUNT);
    ck_assert_int_eq(sim_status().most_busy_streams, COUNT);
    close_all(batch, context);
    free_orders(orders, COUNT);
}
END_TEST

START_TEST(serial_decoding_travels_apart_and_pins_nothing) {
    enum { COUNT = 7 };
    int waiting = 0;
    order orders[COUNT];
    for (int i = 0; i < COUNT; i++)
        make_order(
            &orders[i],
            encode_noise((gf_shape){20 + i, 20, 3, 8}, i % 2 ? GPUFILTER_FORMAT_JPEG : GPUFILTER_FORMAT_PNG),
            "flop", GPUFILTER_FORMAT_JPEG);
    gpufilter_context *context = open_spied(GPUFILTER_BACKEND_GPU, device_under_test, (sim_settings){0});
    gpufilter_batch *batch = open_batch(context);
    context->gpus->pinned.exact = true;
    gather(context, batch, orders, COUNT);
    run_gathered(context, orders, COUNT);
    for (int i = 0; i < COUNT; i++)
        ck_assert(orders[i].ends == i % 2);
    for (const gf_member *member = context->gpus->waves.lines[true].first; member; member = member->next)
        waiting++;
    ck_assert(waiting == 4 && !spy.shared[GF_KERNEL_png_inflate]);
    ck_assert_uint_eq(context->gpus->pinned.held_bytes, 0);
    release(context);
    expect_orders_right(batch, orders, COUNT);
    for (int i = 0; i < COUNT; i++)
        ck_assert(orders[i].result.decoded_on_gpu);
    ck_assert_int_eq(spy.shared[GF_KERNEL_png_inflate], 1);
    close_all(batch, context);
    free_orders(orders, COUNT);
}
END_TEST

static gpufilter_context *open_undemanding(gpufilter_backend backend) {
    gpufilter_context *context = open_spied(backend, &sim_device, (sim_settings){0});
    context->config.decode = GPUFILTER_DECODE_AUTO;
    return context;
}

// The context has two threads.
START_TEST(serial_decoding_needs_more_files_than_threads) {
    order wanted;
    make_order(&wanted, encode_noise((gf_shape){450, 400, 3, 8}, GPUFILTER_FORMAT_PNG), "",
               GPUFILTER_FORMAT_NONE);
    gpufilter_context *context = open_undemanding(GPUFILTER_BACKEND_GPU);
    gpufilter_batch *batch = open_batch(context);
    wanted.options.batch_size = 2 + (size_t)_i;
    submit_orders(batch, &wanted, 1);
    expect_orders_right(batch, &wanted, 1);
    ck_assert(wanted.result.decoded_on_gpu == _i);
    gpufilter_image image;
    ck_assert(!gpufilter_load_bytes(context, NULL, wanted.input.data, wanted.input.size, &image,
                                    &wanted.options, &wanted.result, NULL) &&
              !wanted.result.decoded_on_gpu);
    gpufilter_free(image.pixels);
    close_all(batch, context);
    free_orders(&wanted, 1);
}
END_TEST

// No wave leaves, and the batch has room for two in waves. Only the quick filter is worth a core's while.
START_TEST(free_cores_take_what_the_gpu_has_no_room_for) {
    enum { COUNT = 8, ROOM = 2 };
    const bool is_auto = _i < 2, is_quick = _i != 1, overflows = is_auto && is_quick;
    order orders[COUNT];
    for (int i = 0; i < COUNT; i++) {
        int side = is_quick || !i ? 16 : 100;
        make_order(&orders[i], encode_noise((gf_shape){side, side, 1, 8}, GPUFILTER_FORMAT_PAM),
                   is_quick ? "median 1" : "bilateral 3,30", GPUFILTER_FORMAT_JPEG);
        orders[i].options.batch_size = COUNT;
    }
    gpufilter_context *context = open_undemanding(is_auto ? GPUFILTER_BACKEND_AUTO : GPUFILTER_BACKEND_GPU);
    gf_error error;
    ck_assert(gf_gpu_start(context->gpus, &error));
    context->config.threads = 1;
    context->config.max_memory = (size_t)ROOM * (2 << 20);
    gpufilter_batch *batch = open_batch(context);
    submit_orders(batch, orders, 1); // so that the batch has timed a wave
    expect_orders_right(batch, orders, 1);
    set_busy_lanes(context, GF_LANE_COUNT);
    submit_orders(batch, orders + 1, COUNT - 1);
    while (count_waiting_or_ended(context, orders + 1, COUNT - 1) < (overflows ? COUNT - 1 : ROOM))
        usleep(200);
    ck_assert(!gpufilter_batch_wait(batch, GPUFILTER_UNTIL_DONE, 0.05));
    for (int i = 1; i < COUNT; i++) {
        bool overflowed = overflows && i > ROOM;
        ck_assert(orders[i].ends == overflowed &&
                  (!overflowed || orders[i].result.backend == GPUFILTER_BACKEND_CPU));
    }
    release(context);
    expect_orders_right(batch, orders, COUNT);
    close_all(batch, context);
    free_orders(orders, COUNT);
}
END_TEST

// As a progressive JPEG may: libjpeg would keep all of its coefficients.
START_TEST(a_request_that_fits_only_the_gpu_goes_back_and_stays) {
    gf_route route = {GPUFILTER_BACKEND_GPU, .may_leave_gpu = true, .saving = 0.001};
    gf_error error = {GPUFILTER_LIMIT};
    ck_assert(gf_route_overflow(&route, 1) && route.backend == GPUFILTER_BACKEND_CPU);
    ck_assert(gf_route_fall_back(&route, NULL, (gf_obstacle){.lacks_room = true}, &error));
    ck_assert(!gf_route_overflow(&route, 1) && route.backend == GPUFILTER_BACKEND_GPU);
    ck_assert(!gf_route_fall_back(&route, NULL, (gf_obstacle){.lacks_room = true}, &error));
}
END_TEST

void add_waves_tests(Suite *suite) {
    add_large_codec_test(suite, real_jobs_share_every_launch, 1);
    add_test(suite, every_kernel_runs_in_a_wave, 1);
    add_large_codec_test(suite, formats_share_their_filters_and_a_bad_image_fails_alone, 1);
    add_slow_test(suite, each_call_of_a_wave_fails_or_hangs_in_turn, 4);
    add_slow_test(suite, a_batch_keeps_within_its_budgets, 4);
    add_test(suite, a_cancel_reaches_those_in_a_wave, 1);
    add_large_codec_test(suite, an_unsettled_stream_gets_a_second_try_and_then_the_cpu, 2);
    add_test(suite, a_grid_that_would_be_mostly_empty_is_split, 1);
    add_test(suite, full_waves_overlap_on_streams, 1);
    add_large_codec_test(suite, serial_decoding_travels_apart_and_pins_nothing, 1);
    add_large_codec_test(suite, serial_decoding_needs_more_files_than_threads, 2);
    add_test(suite, a_request_that_fits_only_the_gpu_goes_back_and_stays, 1);
    add_test(suite, free_cores_take_what_the_gpu_has_no_room_for, 3);
}
