// The loader: each image in its place on every backend, and what befalls a tensor.
#include "tests/host_faults.h"
#include "tests/jpeg_recipes.h"
#include "tests/orders.h"
#include "tests/suites.h"

#include <stdlib.h>
#include <unistd.h>

enum { COUNT = 12, CUT = 3, JUNK = 7 };

static struct {
    const gf_device_api *device;
    gf_device_api api;
    atomic_int layers[GF_KERNEL_COUNT], launches_alone;
} spy;

static bool count_alone(gf_stream *stream, const gf_launch *launch, const gf_work *work, gf_error *error) {
    spy.launches_alone += launch->kernel != GF_KERNEL_transfer;
    return spy.device->launch(stream, launch, work, error);
}

static bool count_layers(gf_stream *stream, const gf_launch *launch, const gf_layer *layers, int count,
                         gf_error *error) {
    spy.layers[launch->kernel] += count;
    return spy.device->launch_layers(stream, launch, layers, count, error);
}

typedef struct {
    gpufilter_context *context;
    gpufilter_loader *loader;
} maker;

static maker open_maker(gpufilter_config config, const gf_device_api *device) {
    gf_error error;
    memset(&spy, 0, sizeof spy);
    spy.device = device;
    spy.api = *device;
    spy.api.launch = count_alone;
    spy.api.launch_layers = count_layers;
    config.threads = 2;
    maker made = {make_context(config, &spy.api)};
    ck_assert_ok(
        gpufilter_loader_new(made.context, config.backend == GPUFILTER_BACKEND_GPU, &made.loader, &error),
        error);
    return made;
}

static void close_maker(maker made) {
    gpufilter_loader_free(made.loader);
    gpufilter_context_free(made.context);
}

// Every pixel type, both kinds of JPEG, and two that fail.
static void make_items(gpufilter_item *items) {
    for (int i = 0; i < COUNT; i++) {
        gf_shape shape = shape_of_type(i, 20 + 7 * i, 60 - 3 * i);
        gpufilter_bytes file = i < PIXEL_TYPES && i != CUT
                                   ? encode_noise(shape, GPUFILTER_FORMAT_PNG)
                                   : make_jpeg((recipe){shape.width, shape.height, i % LAYOUTS, NOISE, 90,
                                                        .script = i % 2 ? BASELINE : LIBJPEG_SCANS});
        items[i] = (gpufilter_item){sizeof *items,
                                    NULL,
                                    file.data,
                                    i == JUNK ? 3 : file.size - (i == CUT ? 200 : 0),
                                    {i % 2 * 3, i % 2, i % 2 * 17, i % 2 * 21},
                                    i % 3 == 0};
    }
}

static void free_items(gpufilter_item *items, int count) {
    for (int i = 0; i < count; i++)
        gpufilter_free((void *)items[i].data);
}

static gpufilter_tensor *start(maker with, const gpufilter_chain *chain, gpufilter_tensor_spec spec,
                               const gpufilter_item *items, size_t count) {
    gpufilter_tensor *tensor;
    gf_error error;
    spec.size = sizeof spec;
    ck_assert_ok(gpufilter_loader_start(with.loader, chain, &spec, items, count, &tensor, &error), error);
    return tensor;
}

// Frees the tensor.
static gpufilter_bytes bytes_of(gpufilter_tensor *tensor, size_t failures) {
    gpufilter_tensor_view view = {sizeof view};
    gf_error error;
    ck_assert_ok(gpufilter_tensor_get(tensor, &view, &error), error);
    ck_assert_uint_eq(view.failures, failures);
    gpufilter_bytes copy = {malloc(view.bytes), view.bytes};
    ck_assert_ok(gpufilter_tensor_copy(tensor, copy.data, &error), error);
    gpufilter_tensor_free(tensor, false);
    return copy;
}

static gpufilter_bytes by_reference(const gpufilter_chain *chain, gpufilter_tensor_spec spec,
                                    const gpufilter_item *items, size_t count, size_t failures) {
    maker reference = open_maker((gpufilter_config){.backend = GPUFILTER_BACKEND_REFERENCE}, &sim_device);
    gpufilter_bytes made = bytes_of(start(reference, chain, spec, items, count), failures);
    close_maker(reference);
    return made;
}

static void expect_bytes(gpufilter_bytes actual, gpufilter_bytes expected) {
    ck_assert(actual.size == expected.size && !memcmp(actual.data, expected.data, actual.size));
    free(actual.data);
}

START_TEST(elements_and_their_places) {
    static const char file[] = "P6 2 2 255 \0\1\2\3\4\5\6\7\10\11\12\377";
    const gpufilter_item item = {sizeof item, NULL, file, sizeof file - 1};
    static const struct {
        gpufilter_tensor_spec spec;
        uint8_t levels[24];
    } cases[] = {{{.layout = GPUFILTER_NCHW}, {0, 3, 6, 9, 1, 4, 7, 10, 2, 5, 8, 255}},
                 {{.layout = GPUFILTER_NHWC}, {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 255}},
                 {{.layout = GPUFILTER_PATCHES,
                   .stretch = "box",
                   .patch = 1,
                   .merge = 2,
                   .frames = 2,
                   .most_pixels = 4},
                  {0, 0, 1, 1, 2, 2, 3, 3, 4, 4, 5, 5, 6, 6, 7, 7, 8, 8, 9, 9, 10, 10, 255, 255}}};
    for (size_t i = 0; i < GF_COUNT(cases); i++) {
        gpufilter_tensor_spec spec = cases[i].spec;
        spec.element = GPUFILTER_UINT8;
        expect_bytes(by_reference(NULL, spec, &item, 1, 0),
                     (gpufilter_bytes){(void *)cases[i].levels, spec.frames ? 24 : 12});
    }
    gpufilter_tensor_spec spec = {.layout = GPUFILTER_NHWC, .mean = {0.5, 0, 0.25}, .std = {2, 0, -0.5}};
    float *floats = by_reference(NULL, spec, &item, 1, 0).data;
    ck_assert(floats[0] == -0.25F && floats[1] == 1.0F / 255 && floats[11] == -1.5F);
    spec.element = GPUFILTER_FLOAT16;
    uint16_t *halves = by_reference(NULL, spec, &item, 1, 0).data;
    spec.element = GPUFILTER_BFLOAT16;
    uint16_t *brains = by_reference(NULL, spec, &item, 1, 0).data;
    ck_assert(halves[0] == 0xB400 && halves[1] == 0x1C04 && halves[11] == 0xBE00);
    ck_assert(brains[0] == 0xBE80 && brains[1] == 0x3B81 && brains[11] == 0xBFC0);
    free(floats);
    free(halves);
    free(brains);
}
END_TEST

START_TEST(backends_agree) {
    static const struct {
        const char *chain;
        gpufilter_tensor_spec spec;
    } cases[] = {
        {"like torchvision|resize 24x24^,bilinear|crop 21x19",
         {.mean = {0.4, 0.5, 0.6}, .std = {0.2, 0.3, 0.4}}},
        {"like transformers|flatten|crop 70x33", {0, 70, 33, .element = GPUFILTER_FLOAT16, GPUFILTER_NHWC}},
        {"equalize|rotate 90", {0, 5, 18, 1, "bicubic", GPUFILTER_UINT8}},
        {"like transformers",
         {.stretch = "bicubic", GPUFILTER_BFLOAT16, GPUFILTER_PATCHES, .patch = 3, 2, 2, 1000, 2000}}};
    gpufilter_item items[COUNT];
    make_items(items);
    sim_reset((sim_settings){.seed = (unsigned)_i});
    gpufilter_chain *chain = make_chain(cases[_i].chain, 0);
    gpufilter_bytes expected = by_reference(chain, cases[_i].spec, items, COUNT, 2);
    const gpufilter_config configs[] = {
        {.backend = GPUFILTER_BACKEND_CPU, .tile_rows = 5},
        {.backend = GPUFILTER_BACKEND_GPU, .decode = GPUFILTER_DECODE_GPU},
        {.backend = GPUFILTER_BACKEND_GPU, .decode = GPUFILTER_DECODE_CPU, .tile_rows = 8}};
    for (size_t i = 0; i < GF_COUNT(configs); i++) {
        maker with = open_maker(configs[i], device_under_test);
        gpufilter_tensor *all = start(with, chain, cases[_i].spec, items, COUNT),
                         *first = start(with, chain, cases[_i].spec, items, 1);
        gpufilter_bytes alone = bytes_of(first, 0);
        expect_bytes(alone, (gpufilter_bytes){expected.data, alone.size});
        expect_bytes(bytes_of(all, 2), expected);
        close_maker(with);
    }
    ck_assert_int_eq(sim_status().leaks, 0);
    free(expected.data);
    gpufilter_chain_free(chain);
    free_items(items, COUNT);
}
END_TEST

static void await_waiting(gpufilter_context *context, size_t count) {
    while (count_waiting_or_ended(context, NULL, 0) < count)
        usleep(200);
}

START_TEST(jpegs_stay_on_the_gpu_and_share_every_launch) {
    enum { MANY = 20 };
    gpufilter_item items[MANY];
    for (int i = 0; i < MANY; i++) {
        gpufilter_bytes file = make_jpeg((recipe){40 + i, 70 - i, 4, NOISE, 90});
        items[i] = (gpufilter_item){sizeof *items, NULL, file.data, file.size};
    }
    sim_reset((sim_settings){0});
    gpufilter_chain *chain = make_chain("like torchvision|resize 32x32^,bilinear|crop 28x28", 0);
    gpufilter_tensor_spec spec = {0, 28, 28};
    gpufilter_bytes expected = by_reference(chain, spec, items, MANY, 0);
    maker with =
        open_maker((gpufilter_config){.backend = GPUFILTER_BACKEND_GPU, .decode = GPUFILTER_DECODE_GPU},
                   device_under_test);
    set_busy_lanes(with.context, GF_LANE_COUNT);
    gpufilter_tensor *tensor = start(with, chain, spec, items, MANY);
    await_waiting(with.context, MANY);
    ck_assert(!gpufilter_tensor_wait(tensor, 0.01));
    release(with.context);
    expect_bytes(bytes_of(tensor, 0), expected);
    ck_assert(spy.layers[GF_KERNEL_jpeg_colour] == MANY && spy.layers[GF_KERNEL_tensor] == MANY);
    ck_assert(!spy.launches_alone && !spy.layers[GF_KERNEL_remap]); // the resize has taken the crop over
    close_maker(with);
    free(expected.data);
    gpufilter_chain_free(chain);
    free_items(items, MANY);
}
END_TEST

START_TEST(the_gpus_memory_stays_within_its_limit) {
    enum { MANY = 100, LIMIT = 300 << 10 };
    gpufilter_bytes file = encode_noise((gf_shape){100, 100, 3, 8}, GPUFILTER_FORMAT_PAM);
    gpufilter_item items[MANY];
    for (int i = 0; i < MANY; i++)
        items[i] = (gpufilter_item){sizeof *items, NULL, file.data, file.size};
    sim_reset((sim_settings){0});
    maker with = open_maker((gpufilter_config){.backend = GPUFILTER_BACKEND_GPU, .max_gpu_memory = LIMIT},
                            &sim_device);
    set_busy_lanes(with.context, GF_LANE_COUNT);
    gpufilter_tensor *tensor =
        start(with, NULL, (gpufilter_tensor_spec){0, 1, 1, .stretch = "nearest"}, items, MANY);
    await_waiting(with.context, 6);
    ck_assert(!gpufilter_tensor_wait(tensor, 0.05));
    release(with.context);
    free(bytes_of(tensor, 0).data);
    ck_assert_uint_le(sim_status().peak_memory, LIMIT);
    close_maker(with);
    free(file.data);
}
END_TEST

START_TEST(freed_memory_waits_for_the_callers_work) {
    const gpufilter_item items[] = {{sizeof *items, NULL, "P5 1 1 255 a", 12},
                                    {sizeof *items, NULL, "P5 1 1 255 b", 12}};
    gpufilter_tensor_spec spec = {.channels = 1, .element = GPUFILTER_UINT8};
    gpufilter_tensor_view view = {sizeof view}, next = view;
    gf_error error;
    sim_reset((sim_settings){0});
    maker with = open_maker((gpufilter_config){.backend = GPUFILTER_BACKEND_GPU}, &sim_device);
    gf_device *device = with.context->gpus->device;
    gf_stream *stream = sim_device.stream_new(device, 0, &error);
    char *seen = sim_device.pin(device, 1, &error);
    for (int round = 0; round < 20; round++) {
        gpufilter_tensor *tensor = start(with, NULL, spec, items, 1);
        ck_assert_ok(gpufilter_tensor_get(tensor, &view, &error), error);
        ck_assert(sim_device.copy(stream, &(gf_copy){false, seen, 1, view.data, 1, 1, 1}, &error));
        gpufilter_tensor_free(tensor, true);
        tensor = start(with, NULL, spec, items + 1, 1);
        ck_assert_ok(gpufilter_tensor_get(tensor, &next, &error), error);
        ck_assert(sim_device.wait(stream, 1, &error) && next.data == view.data && *seen == 'a');
        gpufilter_tensor_free(tensor, false);
    }
    sim_device.unpin(device, seen);
    sim_device.stream_free(device, stream);
    close_maker(with);
    ck_assert_int_eq(sim_status().leaks, 0);
}
END_TEST

START_TEST(a_cancel_stops_one_tensor) {
    gpufilter_item items[COUNT];
    make_items(items);
    gpufilter_tensor_spec spec = {0, 9, 9, .stretch = "box"};
    sim_reset((sim_settings){0});
    gpufilter_bytes expected = by_reference(NULL, spec, items, COUNT, 2);
    maker with = open_maker((gpufilter_config){.backend = _i ? GPUFILTER_BACKEND_GPU : GPUFILTER_BACKEND_CPU},
                            device_under_test);
    gpufilter_tensor *tensors[16];
    for (size_t i = 0; i < GF_COUNT(tensors); i++)
        tensors[i] = start(with, NULL, spec, items, COUNT);
    for (size_t i = GF_COUNT(tensors); i-- > 0;) {
        if (i % 8 != 1)
            gpufilter_tensor_cancel(tensors[i]);
        gpufilter_status status = gpufilter_tensor_get(tensors[i], NULL, NULL);
        ck_assert(!status || (status == GPUFILTER_CANCELLED && i % 8 != 1));
        if (status)
            gpufilter_tensor_free(tensors[i], false);
        else
            expect_bytes(bytes_of(tensors[i], 2), expected);
    }
    close_maker(with);
    ck_assert_int_eq(sim_status().leaks, 0);
    free(expected.data);
    free_items(items, COUNT);
}
END_TEST

// The result is right, or the whole tensor fails: a fault of the machine's is never passed off as an image's.
// Returns whether the fault was reached.
static bool load_despite_faults(bool on_device, const gpufilter_item *items, gpufilter_bytes expected) {
    gpufilter_config config = {sizeof config, GPUFILTER_BACKEND_CPU, .threads = 2};
    gpufilter_tensor_spec spec = {sizeof spec, .stretch = "box"};
    gpufilter_tensor_view view = {sizeof view};
    gpufilter_context *context = NULL;
    gpufilter_loader *loader = NULL;
    gpufilter_tensor *tensor = NULL;
    gf_error error;
    static uint8_t made[1 << 10];
    bool ok = gf_context_new(&config, &sim_device, &context, &error) &&
              !gpufilter_loader_new(context, on_device, &loader, &error) &&
              !gpufilter_loader_start(loader, NULL, &spec, items, 3, &tensor, &error) &&
              !gpufilter_tensor_get(tensor, &view, &error) && !gpufilter_tensor_copy(tensor, made, &error);
    bool right = ok && view.failures == 1 && view.errors[1] && !memcmp(made, expected.data, expected.size);
    gpufilter_tensor_free(tensor, false);
    gpufilter_loader_free(loader);
    gpufilter_context_free(context);
    bool reached = fault_was_hit() || sim_status().fault_injected;
    ck_assert_msg(ok ? right
                     : reached && (gf_is_gpu_failure(error.status) || error.status == GPUFILTER_NO_MEMORY),
                  "%s", error.message);
    ck_assert_int_eq(sim_status().leaks, 0);
    return reached;
}

START_TEST(any_call_may_fail) {
    const gpufilter_item items[] = {{sizeof *items, NULL, "P5 2 2 255 abcd", 15},
                                    {sizeof *items, NULL, "P5 2 2 255 ab", 13},
                                    {sizeof *items, NULL, "P5 1 3 255 abc", 14}};
    sim_reset((sim_settings){0});
    gpufilter_bytes expected = by_reference(NULL, (gpufilter_tensor_spec){.stretch = "box"}, items, 3, 1);
    int nth = 0;
    do {
        sim_reset((sim_settings){.fail_call = _i ? 0 : ++nth, .memory = {SIM_SMALL_MEMORY}});
        arm_fault(_i == 3 ? THREADS : ALLOCATIONS, _i ? ++nth : 0);
    } while (load_despite_faults(_i != 2, items, expected));
    ck_assert_int_gt(nth, 3);
    free(expected.data);
}
END_TEST

START_TEST(bad_arguments_are_refused) {
    static const gpufilter_tensor_spec specs[] = {
        {0, 5, 0},
        {0, -1, -1},
        {.channels = 4},
        {.stretch = "best"},
        {.element = 4},
        {.layout = 3},
        {.scale = 1e300},
        {.std = {1, 1e-60}},
        {.layout = GPUFILTER_PATCHES, .stretch = "box", .most_pixels = 9},
        {.layout = GPUFILTER_PATCHES, .patch = 14, .most_pixels = 9},
        {.layout = GPUFILTER_PATCHES, .stretch = "box", .patch = 14, .least_pixels = 10, .most_pixels = 9}};
    sim_reset((sim_settings){0});
    maker with = open_maker((gpufilter_config){.backend = GPUFILTER_BACKEND_CPU}, &sim_device);
    gpufilter_tensor *tensor;
    for (size_t i = 0; i < GF_COUNT(specs); i++) {
        gpufilter_tensor_spec spec = specs[i];
        spec.size = sizeof spec;
        ck_assert(gpufilter_loader_start(with.loader, NULL, &spec, NULL, 0, &tensor, NULL) ==
                      GPUFILTER_BAD_ARGUMENT &&
                  !tensor);
    }
    ck_assert(gpufilter_loader_start(NULL, NULL, NULL, NULL, 0, &tensor, NULL) == GPUFILTER_BAD_ARGUMENT);
    ck_assert(gpufilter_loader_start(with.loader, NULL, NULL, NULL, 1, &tensor, NULL) ==
              GPUFILTER_BAD_ARGUMENT);
    ck_assert(gpufilter_tensor_get(NULL, NULL, NULL) == GPUFILTER_BAD_ARGUMENT);
    const gpufilter_item nothing = {sizeof nothing};
    expect_bytes(bytes_of(start(with, NULL, (gpufilter_tensor_spec){0, 1, 1}, &nothing, 1), 1),
                 (gpufilter_bytes){(float[3]){0}, 12});
    close_maker(with);
}
END_TEST

void add_tensors_tests(Suite *suite) {
    add_test(suite, elements_and_their_places, 1);
    add_test(suite, backends_agree, 4);
    add_large_codec_test(suite, jpegs_stay_on_the_gpu_and_share_every_launch, 1);
    add_test(suite, the_gpus_memory_stays_within_its_limit, 1);
    add_test(suite, freed_memory_waits_for_the_callers_work, 1);
    add_test(suite, a_cancel_stops_one_tensor, 2);
    add_test(suite, any_call_may_fail, 4);
    add_test(suite, bad_arguments_are_refused, 1);
}
