// What a card's limits cost it: a codec may go to the CPU, but no filter, and never the whole GPU.
#include "kernels/common/band_sizes.h"
#include "tests/suites.h"
#include "tests/support.h"

#include <stdlib.h>
#include <string.h>

static gpufilter_context *open_card(int capability, gpufilter_backend backend) {
    sim_reset((sim_settings){.card = capability});
    return make_context((gpufilter_config){.backend = backend, .decode = GPUFILTER_DECODE_GPU, .threads = 1},
                        &sim_device);
}

static void refuse_warning(void *user, const char *message) {
    (void)user;
    ck_abort_msg("%s", message);
}

START_TEST(a_codec_that_does_not_fit_costs_that_route_alone) {
    sim_card card = sim_cards[_i];
    bool roomy = card.capability >= 70;
    gpufilter_context *cpu = open_card(0, GPUFILTER_BACKEND_CPU);
    gpufilter_context *gpu =
        open_card(card.capability, _i % 2 ? GPUFILTER_BACKEND_GPU : GPUFILTER_BACKEND_AUTO);
    gpufilter_chain *chain = make_chain("blur 1", GPUFILTER_BORDER_CLAMP);
    gf_frame frame = make_frame((gf_shape){40, 30, 3, 8}, SMOOTH, 1);
    gpufilter_image image = gf_image_of(&frame);
    gpufilter_options options = {
        .size = sizeof options, .on_warning = refuse_warning, .format = GPUFILTER_FORMAT_JPEG};
    gpufilter_bytes jpeg, expected, actual;
    gf_error error;
    ck_assert_ok(gpufilter_save_bytes(cpu, NULL, &image, &jpeg, &options, NULL, &error), error);
    for (int png = 1; png >= 0; png--) {
        gpufilter_result result = {.size = sizeof result};
        options.format = png ? GPUFILTER_FORMAT_PNG : GPUFILTER_FORMAT_JPEG;
        ck_assert_ok(gpufilter_run_bytes(cpu, chain, jpeg.data, jpeg.size, &expected, &options, NULL, &error),
                     error);
        ck_assert_ok(
            gpufilter_run_bytes(gpu, chain, jpeg.data, jpeg.size, &actual, &options, &result, &error), error);
        ck_assert(actual.size == expected.size && !memcmp(actual.data, expected.data, actual.size));
        ck_assert_int_eq(result.backend, GPUFILTER_BACKEND_GPU);
        ck_assert_int_eq(result.decoded_on_gpu, roomy);
        ck_assert_int_eq(result.encoded_on_gpu, roomy || !png);
        gpufilter_free(expected.data);
        gpufilter_free(actual.data);
    }
    gpufilter_free(jpeg.data);
    gf_frame_free(&frame);
    gpufilter_chain_free(chain);
    gpufilter_context_free(gpu);
    gpufilter_context_free(cpu);
}
END_TEST

static const char *largest_convolution(int weight) {
    static char text[63 * 63 * 8];
    int length = snprintf(text, sizeof text, "convolve ");
    for (int i = 0; i < 63 * 63; i++)
        length += snprintf(text + length, sizeof text - (size_t)length, "%s%d",
                           !i       ? ""
                           : i % 63 ? ","
                                    : ";",
                           weight - i % 3);
    return text;
}

static void expect_reference_on(int capability, const char *step, gf_shape shape) {
    gf_frame input = make_frame(shape, NOISE, 1),
             expected = run_reference(step, GPUFILTER_BORDER_MIRROR, &input);
    gpufilter_chain *chain = make_chain(step, GPUFILTER_BORDER_MIRROR);
    gpufilter_context *context = open_card(capability, GPUFILTER_BACKEND_GPU);
    gf_frame actual = run_chain(context, chain, &input);
    expect_same(&expected, &actual, "%.20s", step);
    gf_frame_free(&input);
    gf_frame_free(&expected);
    gf_frame_free(&actual);
    gpufilter_chain_free(chain);
    gpufilter_context_free(context);
}

// Each asks for over 48 KiB where it can have it. The images are a few of the narrower tiles wide.
START_TEST(the_largest_tiles_fit_the_smallest_card) {
    static const struct {
        const char *step;
        int weight;
        gf_shape shape;
    } cases[] = {{"blur 20", 0, {200, 34, 3, 8}}, {"median 5", 0, {100, 9, 3, 8}},
                 {"median 8", 0, {50, 9, 3, 8}},  {"median 30", 0, {35, 2, 4, 16}},
                 {NULL, 3, {70, 2, 4, 8}},        {NULL, 300, {70, 2, 4, 8}},
                 {NULL, 3, {35, 2, 4, 16}}};
    const char *step = cases[_i].step ? cases[_i].step : largest_convolution(cases[_i].weight);
    expect_reference_on(SMALLEST_CARD, step, cases[_i].shape);
}
END_TEST

START_TEST(roomy_cards_take_wider_tiles) {
    static const int capabilities[] = {86, 80, 90}, widths[] = {96, 224, 352};
    gf_work work = {.from = {widths[_i] + 21, 3, 4, 8},
                    .separable.radius = 15,
                    .card = {sim_shared_bytes(capabilities[_i])}};
    ck_assert_int_eq(gf_plane_tile_width(&work), widths[_i]);
    expect_reference_on(capabilities[_i], "blur 5", work.from);
}
END_TEST

// No supported card is this small.
START_TEST(a_filter_that_does_not_fit_costs_that_image_alone) {
    gpufilter_context *context = open_card(0, (gpufilter_backend)_i);
    gf_error error;
    ck_assert(gf_gpu_start(context->gpus, &error));
    context->gpus->shared_bytes = 24 << 10;
    gf_frame input = make_frame((gf_shape){40, 30, 3, 8}, NOISE, 1),
             output = make_frame(input.shape, NOISE, 2);
    gpufilter_image in = gf_image_of(&input), out = gf_image_of(&output);
    for (int fits = 0; fits < 2; fits++) {
        gpufilter_chain *chain = make_chain(fits ? "median 4" : "median 5", GPUFILTER_BORDER_CLAMP);
        gpufilter_result result = {.size = sizeof result};
        gpufilter_status status = gpufilter_run_pixels(context, chain, &in, &out, NULL, &result, &error);
        if (!fits && _i == GPUFILTER_BACKEND_GPU)
            ck_assert(status == GPUFILTER_NO_GPU_MEMORY && strstr(error.message, "shared memory"));
        else
            ck_assert(!status && result.backend == (fits ? GPUFILTER_BACKEND_GPU : GPUFILTER_BACKEND_CPU));
        gpufilter_chain_free(chain);
    }
    gf_frame_free(&input);
    gf_frame_free(&output);
    gpufilter_context_free(context);
}
END_TEST

void add_cards_tests(Suite *suite) {
    add_test(suite, a_codec_that_does_not_fit_costs_that_route_alone, SIM_CARD_COUNT);
    add_slow_test(suite, the_largest_tiles_fit_the_smallest_card, 7);
    add_test(suite, roomy_cards_take_wider_tiles, 3);
    add_test(suite, a_filter_that_does_not_fit_costs_that_image_alone, 2);
}
