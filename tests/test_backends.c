// Visual diffs: every filter in the registry, on every backend, against the reference.
#include "filters/registry.h"
#include "kernels/common/band_sizes.h"
#include "tests/orders.h"
#include "tests/suites.h"
#include "tests/support.h"
#include <stdlib.h>
#include <string.h>

// Arguments that reach each route and limit of a filter, beyond its example. "WxH*N" stands for a kernel of
// random weights up to N.
static const struct {
    const char *filter, *arguments[14];
} edge_cases[] = {
    {"blur", {"0", "0.1", "0.7", "2.6", "5", "8.6", "13.3", "13.4", "20", "20.1", "50", "50.1", "333.33"}},
    {"box", {"0", "1", "8", "17", "40", "60", "90", "91", "1000"}},
    {"convolve",
     {"3/2", "edge+128", "3x3*127", "5x5*127", "31x3*9", "1x9*128", "11x1*32767", "7x3*40000",
      "3x3*2000000000", "63x63*3", "63x63*32767", ".3,-.11,.7;.2,.9,.01;0,0,.4", "0,0,0"}},
    {"sharpen", {"0", "0.4,100", "2,0.3,17.5", "21,2"}},
    {"median", {"0", "2", "3", "4", "5", "7", "8", "30"}},
    {"erode", {"0", "1", "7", "8", "33", "1000"}},
    {"dilate", {"1", "7", "32", "1000"}},
    {"open", {"1", "40"}},
    {"close", {"1", "40"}},
    {"bilateral", {"0,9", "0.3,1000", "1,0.01", "5,1000", "15,40"}},
    {"threshold", {"0", "127.5", "255"}},
    {"adaptive-threshold", {"1,0", "4,-255", "91,3.3"}},
    {"brightness", {"-255", "0.5"}},
    {"contrast", {"0", "100"}},
    {"gamma", {"0.01", "100"}},
    {"saturation", {"0", "30"}},
    {"color-matrix", {"30,30,30,1000;-30,-30,-30,-1000;30,-30,.001,0", "1.999,-2,0;0,1,0;.3,.3,.4"}},
    {"resize",
     {"1x1!", "230%", "97%,bicubic", "33x70!,bilinear", "300x3!,box", "7%,box", "61%,nearest", "170%,nearest",
      "90x5!", "12x34!"}},
    {"crop", {"1x1", "1x1+0+0", "16:9", "1:1000"}},
    {"rotate", {"0", "180", "270", "0.01", "-3", "26.5", "45", "-45", "100", "-222.2"}},
    {"pad", {"1x1", "131x41", "3:7", "200x3"}},
    {"trim", {"0", "200"}},
    {"overlay", {"@gray.png", "@wide.png"}},
    {"canny", {"0,0", "2040,0", "100,900", "400.5,700"}},
    {"clahe", {"0", "256,1", "0.01,3", "2,64"}},
    {"lut", {"@fine.cube", "@beyond.cube", "@shaped.cube"}},
};

// One below, at and one above each block size, for every pixel size; and sizes below most radii.
static const int widths[] = {1,  2,  3,  5,  10, 11, 15,  16,  17,  31,  32,  33,
                             34, 63, 64, 65, 85, 86, 127, 128, 129, 255, 256, 257};
static const int heights[] = {1, 2, 3, 4, 5, 7, 8, 9, 31, 32, 33, 37};
static const int tile_heights[] = {0, 1, 3, 8, 33};
enum { MAX_STREAMS = 4 };

typedef struct {
    gpufilter_context *reference, *cpu, *gpu;
    uint32_t seed;
} backends;

static backends open_backends(uint32_t seed) {
    sim_reset((sim_settings){.seed = seed});
    return (backends){
        make_context((gpufilter_config){.backend = GPUFILTER_BACKEND_REFERENCE}, &sim_device),
        make_context((gpufilter_config){.backend = GPUFILTER_BACKEND_CPU, .threads = 3}, &sim_device),
        make_context((gpufilter_config){.backend = GPUFILTER_BACKEND_GPU, .threads = 2}, device_under_test),
        seed};
}

static void close_backends(const backends *all) {
    gpufilter_context_free(all->reference);
    gpufilter_context_free(all->cpu);
    gpufilter_context_free(all->gpu);
    ck_assert_int_eq(sim_status().leaks, 0);
}

#define PICK(all, array) (array)[next_random(&(all)->seed) % GF_COUNT(array)]

typedef struct {
    gf_shape shape;
    int border, tile_rows, streams;
} setting;

static void compare_on(backends *all, const char *text, setting with, pattern kind, uint32_t seed) {
    gpufilter_chain *chain = make_chain(text, (gpufilter_border)with.border);
    gf_frame input = make_frame(with.shape, kind, seed), expected = run_chain(all->reference, chain, &input);
    for (int route = 0; route <= (int)gf_best_isa() + 1; route++) {
        gpufilter_context *context = route ? all->cpu : all->gpu;
        context->isa = route ? (gf_isa)(route - 1) : GF_ISA_PORTABLE;
        context->config.tile_rows = with.tile_rows;
        context->config.streams = with.streams;
        context->config.threads = with.streams;
        gf_frame actual = run_chain(context, chain, &input);
        expect_same(&expected, &actual,
                    "%s, %.80s, %dx%dx%d at %d bits, border %d, tile rows %d, streams %d, pattern %d",
                    route == 0   ? "gpu"
                    : route == 1 ? "portable cpu"
                    : route == 2 ? "AVX2 cpu"
                                 : "AVX-512 cpu",
                    text, with.shape.width, with.shape.height, with.shape.channels, with.shape.depth,
                    with.border, with.tile_rows, with.streams, kind);
        gf_frame_free(&actual);
    }
    gf_frame_free(&input);
    gf_frame_free(&expected);
    gpufilter_chain_free(chain);
}

static void compare_always(backends *all, const char *text, setting with) {
    uint32_t seed = next_random(&all->seed);
    compare_on(all, text, with, seed % 8 < PATTERNS ? (pattern)(seed % 8) : NOISE, seed);
}

static void compare_backends(backends *all, const char *text, setting with) {
    if (is_brief() && with.tile_rows) // fewer launches
        with.tile_rows = GF_MAX(with.tile_rows, 20);
    if (!thinned_out())
        compare_always(all, text, with);
}

static setting random_setting(backends *all, int type, int width, int height) {
    return (setting){shape_of_type(type, width, height), (int)(next_random(&all->seed) % BORDERS),
                     PICK(all, tile_heights), 1 + (int)(next_random(&all->seed) % MAX_STREAMS)};
}

static int below(backends *all, int limit) {
    return (int)(next_random(&all->seed) % (uint32_t)limit);
}

// A crop has to fit its image, and a long image makes a huge square, so random sizes stand in for those
// examples.
static const char *example_text(backends *all, const gpufilter_filter_info *filter, gf_shape shape) {
    static char text[100];
    int x = below(all, shape.width / 3 + 1), y = below(all, shape.height / 3 + 1);
    if (strcmp(filter->name, "crop") == 0)
        snprintf(text, sizeof text, "crop %dx%d+%d+%d", shape.width - x - below(all, x + 1),
                 shape.height - y - below(all, y + 1), x, y);
    else if (strcmp(filter->name, "pad") == 0)
        snprintf(text, sizeof text, "pad %dx%d", shape.width + x % 40, shape.height + y % 40);
    else
        snprintf(text, sizeof text, "%s %s", filter->name, filter->example);
    return text;
}

static void compare_example(backends *all, int filter, setting with) {
    compare_backends(all, example_text(all, gpufilter_filter_at((size_t)filter), with.shape), with);
}

static const char *step_text(backends *all, const char *name, const char *argument) {
    static char text[1 << 16];
    int length = snprintf(text, sizeof text, "%s %s", name, strchr(argument, '*') ? "" : argument);
    if (!strchr(argument, '*'))
        return text;
    char *rest;
    long width = strtol(argument, &rest, 10), height = strtol(rest + 1, &rest, 10),
         largest = strtol(rest + 1, NULL, 10);
    for (long i = 0; i < width * height; i++)
        length +=
            snprintf(text + length, sizeof text - (size_t)length, "%s%ld",
                     !i          ? ""
                     : i % width ? ","
                                 : ";",
                     i ? (long)next_random(&all->seed) % (largest + largest / 2) - largest / 2 : largest);
    return text;
}

START_TEST(every_type_border_tile_height_and_stream_count) {
    backends all = open_backends((uint32_t)_i);
    for (int i = 0; i < PIXEL_TYPES * BORDERS * (int)GF_COUNT(tile_heights); i++) {
        setting with = {shape_of_type(i, 37, 35), i / PIXEL_TYPES % BORDERS,
                        tile_heights[i / PIXEL_TYPES / BORDERS], 1 + (i + i / PIXEL_TYPES) % MAX_STREAMS};
        if (with.tile_rows == 1)
            with.shape.height = 9;
        compare_example(&all, _i, with);
    }
    close_backends(&all);
}
END_TEST

START_TEST(sizes_around_every_block_edge) {
    backends all = open_backends((uint32_t)_i + 100);
    for (int type = 0; type < PIXEL_TYPES; type++) {
        for (size_t i = 0; i < GF_COUNT(widths); i++) {
            setting with = random_setting(&all, type, widths[i],
                                          heights[i ? (i + (size_t)type) % GF_COUNT(heights) : 0]);
            with.tile_rows *= with.tile_rows > 3;
            compare_example(&all, _i, with);
        }
        compare_example(&all, _i, random_setting(&all, type, 1023 + type % 3, type < 4 ? 21 : 3));
        compare_example(&all, _i, random_setting(&all, type, 4700, 1));
        compare_example(
            &all, _i,
            (setting){shape_of_type(type, 9, (int[]){47, 49, 97, 130}[type % 4]), type % BORDERS, 0, 1});
    }
    close_backends(&all);
}
END_TEST

// The CPU takes a short cut where all under an output is opaque, or all transparent.
START_TEST(resizing_opaque_transparent_and_mixed_areas) {
    static const char *const chains[] = {"resize 50%",           "resize 13%,bicubic", "resize 170%",
                                         "resize 90%,bilinear",  "resize 33%,box",     "resize 8x4!",
                                         "rotate 90|resize 41%", "flop|resize 7x70!"};
    backends all = open_backends(7);
    for (size_t i = 0; i < GF_COUNT(chains); i++)
        for (pattern kind = NOISE; kind < PATTERNS; kind++)
            if (kind == CUTOUT || !thinned_out())
                compare_on(&all, chains[i], (setting){{333 + (int)i, 70, 4, 8}, 0, i % 2 ? 9 : 0, 1}, kind,
                           1);
    close_backends(&all);
}
END_TEST

START_TEST(extreme_arguments) {
    backends all = open_backends((uint32_t)_i + 200);
    const gpufilter_filter_info *filter = gpufilter_filter_at((size_t)_i);
    size_t entry = 0;
    while (entry < GF_COUNT(edge_cases) && strcmp(edge_cases[entry].filter, filter->name) != 0)
        entry++;
    ck_assert_msg((entry < GF_COUNT(edge_cases)) == (*filter->arguments != 0), "--%s needs edge cases",
                  filter->name);
    for (size_t i = 0; *filter->arguments && edge_cases[entry].arguments[i]; i++) {
        const char *argument = edge_cases[entry].arguments[i];
        bool slow = !strncmp(argument, "63x63", 5) || !strcmp(argument, "15,40") ||
                    !strcmp(argument, "5,1000") ||
                    (!strcmp(filter->name, "median") && !strcmp(argument, "30"));
        for (int type = 0; type < PIXEL_TYPES; type++) {
            const char *text = step_text(&all, filter->name, argument);
            setting with = random_setting(&all, type, slow ? 35 : 90, slow ? 5 : 34);
            with.tile_rows = slow || type % 2 ? 0 : 20;
            compare_backends(&all, text, with);
            if (!slow)
                compare_backends(&all, text, random_setting(&all, type, 1 + type % 3, 1 + type / 3));
        }
    }
    close_backends(&all);
}
END_TEST

static void compare_in_a_wave(gpufilter_context *context, gpufilter_batch *batch, const char *text) {
    enum { COUNT = 2 * PIXEL_TYPES };
    order orders[COUNT];
    for (int i = 0; i < COUNT; i++) {
        gf_frame frame = make_frame(shape_of_type(i / 2, i % 2 ? 37 : 18, i % 2 ? 5 : 9), NOISE, (uint32_t)i);
        make_order(&orders[i], encode_frame(&frame, GPUFILTER_FORMAT_PAM, &(gf_metadata){0}), text,
                   GPUFILTER_FORMAT_NONE);
        gf_frame_free(&frame);
    }
    run_in_step(context, batch, orders, COUNT);
    free_orders(orders, COUNT);
}

// A kernel's entry for waves is compiled apart from its other one, so a compiler's fault may be in either.
START_TEST(every_type_and_route_in_a_wave) {
    backends all = open_backends((uint32_t)_i + 300);
    const gpufilter_filter_info *filter = gpufilter_filter_at((size_t)_i);
    gpufilter_batch *batch = open_batch(all.gpu);
    compare_in_a_wave(all.gpu, batch, example_text(&all, filter, (gf_shape){18, 5}));
    for (size_t entry = 0; runs_large_cases() && entry < GF_COUNT(edge_cases); entry++)
        for (const char *const *argument = edge_cases[entry].arguments;
             *argument && !strcmp(edge_cases[entry].filter, filter->name); argument++)
            compare_in_a_wave(all.gpu, batch, step_text(&all, filter->name, *argument));
    gpufilter_batch_free(batch);
    close_backends(&all);
}
END_TEST

static int filter_count(void) {
    int count = 0;
    while (gpufilter_filter_at((size_t)count))
        count++;
    return count;
}

// Also checks that the reference's chain is its steps, one after the other.
START_TEST(random_chains) {
    backends all = open_backends((uint32_t)_i + 300);
    for (int round = 0; round < 24; round++) {
        setting with = random_setting(&all, round, 20 + (int)(next_random(&all.seed) % 70),
                                      20 + (int)(next_random(&all.seed) % 40));
        with.tile_rows += with.tile_rows == 1;
        gf_frame input = make_frame(with.shape, NOISE, 1), stepped = make_frame(with.shape, NOISE, 1);
        char text[512] = "";
        for (int steps = 2 + round % 4; steps > 0; steps--) {
            const gpufilter_filter_info *filter =
                gpufilter_filter_at(next_random(&all.seed) % (size_t)filter_count());
            const char *step = example_text(&all, filter, stepped.shape);
            snprintf(text + strlen(text), sizeof text - strlen(text), "%.100s|", step);
            gf_frame next = run_reference(step, (gpufilter_border)with.border, &stepped);
            gf_frame_free(&stepped);
            stepped = next;
        }
        gf_frame chained = run_reference(text, (gpufilter_border)with.border, &input);
        expect_same(&stepped, &chained, "%s in steps", text);
        compare_backends(&all, text, with);
        gf_frame_free(&input);
        gf_frame_free(&stepped);
        gf_frame_free(&chained);
    }
    close_backends(&all);
}
END_TEST

// The planner moves a turn behind the steps that shrink the image.
START_TEST(postponed_turns) {
    static const char *const turns[] = {
        "flip", "flop", "rotate 90", "rotate 180", "rotate 270", "rotate 90 | flop", "rotate 90 | flip"};
    static const char *const rest[] = {"gray | resize 41%", "resize 11x50!,nearest",
                                       "resize 90x9!,box | gray | sharpen 1"};
    backends all = open_backends(350);
    for (size_t i = 0; i < GF_COUNT(turns) * GF_COUNT(rest) * PIXEL_TYPES; i++) {
        char text[100];
        snprintf(text, sizeof text, "%s | %s", turns[i % GF_COUNT(turns)], rest[i % GF_COUNT(rest)]);
        compare_backends(&all, text, random_setting(&all, (int)i, 47, 30));
    }
    close_backends(&all);
}
END_TEST

// The planner moves a crop into the resize before it, on one axis or both.
START_TEST(early_crops) {
    static const char *const chains[] = {"resize 60%|crop 11x7",
                                         "resize 90x70!,bicubic|crop 80x1+10+69",
                                         "resize 47x12!|crop 20x5+0+3",
                                         "resize 30x30!,nearest|crop 30x9|crop 4x4+26+0",
                                         "resize 200%|resize 20x|crop 19x9+1+2",
                                         "rotate 270|resize 50%|crop 9x9+1+3",
                                         "blur 1|resize 70%|crop 8x8|sharpen 1",
                                         "pillow 13|resize 46x9!|crop 5x5+40+0",
                                         "like torchvision|resize 20x20^|crop 25x33",
                                         "like transformers|crop 90x41|crop 80x40"};
    backends all = open_backends(355);
    for (size_t i = 0; i < GF_COUNT(chains) * PIXEL_TYPES; i++) {
        setting with = random_setting(&all, (int)i, 47, 30);
        with.shape.width = 47;
        with.shape.height = 30;
        compare_backends(&all, chains[i / PIXEL_TYPES], with);
    }
    close_backends(&all);
}
END_TEST

START_TEST(steps_under_their_settings) {
    static const char *const chains[] = {"background 9,200,77|rotate 17",
                                         "background transparent|rotate -40",
                                         "background black|rotate 5|rotate 44",
                                         "background 9,200,77|gravity southeast|pad 301x97",
                                         "background transparent|gravity north|pad 9:1",
                                         "gravity northwest|margin 3|opacity 0.4|overlay @logo.png",
                                         "gravity southeast|overlay-width 100%|overlay @wide.png",
                                         "linear|overlay-width 37%|overlay @gray.png|blur 1|resize 60%",
                                         "blur 2|canny 5,40|dilate 1",
                                         "blur 1|clahe 2,2|sharpen 1"};
    backends all = open_backends(357);
    for (size_t i = 0; i < GF_COUNT(chains) * PIXEL_TYPES; i++) {
        setting with = random_setting(&all, (int)i, i % 8 < 3 ? 211 : 45, i % 8 < 3 ? 150 : 31);
        with.tile_rows = i % 3 ? 0 : 37;
        compare_backends(&all, chains[i / PIXEL_TYPES], with);
    }
    for (size_t i = 0; runs_large_cases() && i < GF_COUNT(chains) * 2; i++)
        compare_backends(&all, chains[i / 2],
                         (setting){{1531, 1027, i % 2 ? 1 : 3, 8}, .streams = MAX_STREAMS});
    close_backends(&all);
}
END_TEST

// A faint line that crosses many tiles, and is strong only at one end, or nowhere.
START_TEST(hysteresis_follows_an_edge_to_its_end) {
    backends all = open_backends(358);
    gpufilter_chain *chain = make_chain("canny 20,300", GPUFILTER_BORDER_CLAMP);
    for (int i = 0; i < 8; i++) {
        bool upright = i & 1, anchored = i & 2;
        gf_frame input = make_frame((gf_shape){upright ? 9 : 600, upright ? 600 : 9, 1 + i / 4, 8}, NOISE, 1);
        for (int along = 0; along < 600; along++)
            for (int across = 0; across < 9; across++)
                set_sample(&input, upright ? across : along, upright ? along : across, 0,
                           across < 4 ? 0 : 20 + (anchored ? GF_MAX(along - 530, 0) : 0));
        gf_frame expected = run_chain(all.reference, chain, &input);
        ck_assert_int_eq(sample_at(&expected, upright ? 3 : 0, upright ? 0 : 3, 0), anchored ? 255 : 0);
        for (int route = 0; route < 2; route++) {
            gf_frame actual = run_chain(route ? all.cpu : all.gpu, chain, &input);
            expect_same(&expected, &actual, "line %d, route %d", i, route);
            gf_frame_free(&actual);
        }
        gf_frame_free(&expected);
        gf_frame_free(&input);
    }
    compare_on(&all, "blur 1|canny 30,130", (setting){{150, 300, 1, 8}, .streams = 1}, NOISE, 1);
    gpufilter_chain_free(chain);
    close_backends(&all);
}
END_TEST

// Sizes that make the vector routes refill and reuse their buffers, and ratios on both sides of their limits.
START_TEST(long_resamples_and_turns) {
    static const int sizes[] = {1, 2, 33, 35, 36, 37, 38, 190, 1499, 1700};
    static const char *const methods[] = {"lanczos", "nearest", "box"};
    backends all = open_backends(360);
    for (size_t i = 0; i < GF_COUNT(sizes) * GF_COUNT(methods); i++) {
        char text[100];
        int size = sizes[i / GF_COUNT(methods)], channels = (int[]){1, 3, 4, 4, 3, 1, 4}[i % 7];
        const char *method = methods[i % GF_COUNT(methods)];
        snprintf(text, sizeof text, "resize %dx19!,%s", size, method);
        compare_backends(&all, text, (setting){{1501, 19, channels, 8}, .streams = 1});
        snprintf(text, sizeof text, "resize %dx%d!,%s", 69 / channels, size, method);
        compare_backends(&all, text, (setting){{69 / channels, 1501, channels, 8}, .streams = 1});
    }
    for (int i = 0; i < 2 * PIXEL_TYPES; i++)
        compare_backends(&all, i < PIXEL_TYPES ? "rotate 90" : "rotate 270",
                         (setting){shape_of_type(i, 53, 35), .tile_rows = 19, .streams = 2});
    close_backends(&all);
}
END_TEST

// Routes that the examples miss, over several of their blocks and bands.
START_TEST(long_blurs_and_larger_medians) {
    static const char *const chains[] = {"blur 21", "median 3", "median 4", "median 9"};
    backends all = open_backends(365);
    for (int i = 0; i < BORDERS; i++)
        compare_backends(&all, chains[_i],
                         (setting){{i ? 290 : 70, i ? 37 : 150, (int[]){1, 3, 4}[i], 8}, i, 0, 2});
    if (runs_large_cases())
        compare_backends(&all, chains[_i], (setting){{1531, 1027, 3, 8}, .streams = MAX_STREAMS});
    close_backends(&all);
}
END_TEST

// Over several tiles, so that inner ones take their short cuts, and on the brightest image, where sums are
// largest.
START_TEST(tuned_kernels_take_their_cases) {
    static const struct {
        const char *step;
        int channels, depth;
        gf_kernel kernel, without_tensor_cores;
    } cases[] = {{"blur 1.6", 3, 8, GF_KERNEL_blur_small_2_steps, GF_KERNEL_blur_fused},
                 {"sharpen 2.6,3", 3, 8, GF_KERNEL_blur_small_3_steps, GF_KERNEL_blur_fused},
                 {"sharpen 3", 3, 8, GF_KERNEL_blur_fused, GF_KERNEL_blur_fused},
                 {"blur 2", 4, 8, GF_KERNEL_blur_planes8, GF_KERNEL_wide_blur_rows},
                 {"blur 13.3", 2, 8, GF_KERNEL_blur_planes8, GF_KERNEL_wide_blur_rows},
                 {"blur 5", 3, 16, GF_KERNEL_blur_planes16, GF_KERNEL_wide_blur_rows},
                 {"blur 13.3", 4, 16, GF_KERNEL_blur_rgba16, GF_KERNEL_wide_blur_rows},
                 {"blur 3", 2, 16, GF_KERNEL_blur_gray_alpha16, GF_KERNEL_wide_blur_rows},
                 {"sharpen 4,100,9", 4, 8, GF_KERNEL_blur_planes8, GF_KERNEL_wide_blur_rows},
                 {"box 6", 3, 8, GF_KERNEL_box_small, GF_KERNEL_box_rows},
                 {"box 60", 1, 8, GF_KERNEL_box_fused, GF_KERNEL_box_rows},
                 {"box 9", 4, 8, GF_KERNEL_blur_planes8, GF_KERNEL_box_rows},
                 {"box 40", 1, 16, GF_KERNEL_blur_planes16, GF_KERNEL_box_rows},
                 {"convolve 1,8,6;4,2,9;7,5,3", 3, 8, GF_KERNEL_convolve_3x3, GF_KERNEL_convolve_int8},
                 {"convolve 1,8,6;4,-2,9;7,5,3", 4, 16, GF_KERNEL_convolve_int8, GF_KERNEL_convolve_any},
                 {"gray", 3, 16, GF_KERNEL_gray_rgb16, GF_KERNEL_gray_rgb16},
                 {"bilateral 1,60", 3, 8, GF_KERNEL_bilateral8, GF_KERNEL_bilateral8},
                 {"resize 25%", 3, 8, GF_KERNEL_shrink_across8, GF_KERNEL_resample_rows8},
                 {"resize 9%", 1, 8, GF_KERNEL_shrink_down8, GF_KERNEL_resample_columns8},
                 {"resize 31%", 4, 8, GF_KERNEL_shrink_rgba8, GF_KERNEL_resample_rgba8},
                 {"resize 25%", 3, 16, GF_KERNEL_shrink16, GF_KERNEL_resample_any},
                 {"resize 27%", 4, 16, GF_KERNEL_shrink_rgba16, GF_KERNEL_resample_any}};
    backends all = open_backends(366);
    for (size_t i = 0; i < GF_COUNT(cases); i++) {
        gf_kernel expected = sim_has_tensor_cores(0) ? cases[i].kernel : cases[i].without_tensor_cores;
        for (pattern kind = NOISE; kind < PATTERNS; kind++) {
            bool is_large = runs_large_cases() && kind == NOISE;
            if (!runs_large_cases() && kind != NOISE && (kind != BRIGHTEST || thinned_out()))
                continue;
            int before = sim_status().kernels[expected];
            gf_shape shape = {is_large ? 1031 : 600 / cases[i].channels,
                              is_large ? 427
                              : kind   ? 40
                                       : 140,
                              cases[i].channels, cases[i].depth};
            compare_on(&all, cases[i].step, (setting){shape, (int)(i + kind) % BORDERS, 0, 1}, kind, 1);
            ck_assert_msg(device_under_test != &sim_device || sim_status().kernels[expected] > before, "%s",
                          cases[i].step);
        }
    }
    close_backends(&all);
}
END_TEST

// An odd radius starts its tile a pixel early, and an odd width ends in half a pair. Pairs are loaded
// only where all of a thread's rows are inside the image.
START_TEST(planes_align_their_pairs_at_every_radius) {
    static const int types[] = {1, 3, 4, 6};
    backends all = open_backends(367);
    for (int radius = 1; radius <= GF_PLANE_RADIUS; radius++) {
        char step[16];
        snprintf(step, sizeof step, "box %d", radius);
        gf_shape shape = shape_of_type(types[(radius / 2 + _i) % 4], 49 + radius / 8 % 2, 36);
        compare_always(&all, step, (setting){shape, radius % BORDERS, 0, 1});
    }
    close_backends(&all);
}
END_TEST

// Either side of the width at which rows share a block, and with windows of many periods.
START_TEST(windows_far_larger_than_the_image) {
    static const char *const steps[] = {"box 69", "erode 69", "blur 23"};
    static const int sides[] = {1, 2, 3, GF_THIN_WIDTH, GF_THIN_WIDTH + 1, 70};
    backends all = open_backends(368);
    for (int i = 0; i < (int)GF_COUNT(sides) * BORDERS; i++) {
        gf_shape shape = shape_of_type(i + _i, sides[i / BORDERS], 1 + i % 4);
        compare_always(&all, steps[_i], (setting){shape, i % BORDERS, 0, 1});
    }
    close_backends(&all);
}
END_TEST

// The heights take several blocks, and the chains would fuse on a wider image.
START_TEST(thin_images_blur_without_tiles) {
    static const char *const chains[] = {"blur 3", "sharpen 3 | invert", "gray | blur 21 | gamma 2"};
    static const int thin_widths[] = {1, 7, GF_THIN_WIDTH};
    backends all = open_backends(369);
    for (int i = 0; i < PIXEL_TYPES; i++) {
        int width = thin_widths[(i + _i) % 3], before = sim_status().kernels[GF_KERNEL_wide_blur_thin_rows];
        gf_shape shape = shape_of_type(i, width, 1100 / width);
        compare_always(&all, chains[_i], (setting){shape, i % BORDERS, i % 2 * 29, 1});
        ck_assert(device_under_test != &sim_device ||
                  sim_status().kernels[GF_KERNEL_wide_blur_thin_rows] > before);
    }
    close_backends(&all);
}
END_TEST

// The planner folds gray and tables into their neighbours' kernels.
START_TEST(fused_steps) {
    static const struct {
        const char *chain;
        int launches;
        bool has_alpha; // and so needs tensor cores
    } cases[] = {{"gray | blur 2 | threshold 128", 1},
                 {"gray | convolve edge | gamma 2 | invert", 1},
                 {"gray | sobel | invert", 1},
                 {"gray | median 2 | gamma 2 | median 1", 2},
                 {"gray | median 3 | invert | median 4", 2},
                 {"gray | blur 21 | invert", 2},
                 {"threshold 99", 1},
                 {"blur 1 | contrast 2", 1},
                 {"gray | sharpen 1 | invert", 2},
                 {"sharpen 4,2,9", 1},
                 {"sharpen 21", 2},
                 {"sharpen 1,3,2", 1, true},
                 {"gray | equalize | invert | blur 1 | gamma 3", 5}};
    backends all = open_backends(370);
    for (size_t i = 0; i < GF_COUNT(cases); i++) {
        int before = sim_status().launches;
        compare_always(&all, cases[i].chain,
                       (setting){{301, 45, 3 + cases[i].has_alpha, 8}, (int)i % BORDERS, 0, 1});
        if (device_under_test == &sim_device && (!cases[i].has_alpha || sim_has_tensor_cores(0)))
            ck_assert_msg(sim_status().launches - before == cases[i].launches, "%s", cases[i].chain);
        for (int type = 0; type < PIXEL_TYPES + 8; type++)
            compare_backends(&all, cases[i].chain,
                             random_setting(&all, type < PIXEL_TYPES ? type : 2, PICK(&all, widths), 11));
    }
    close_backends(&all);
}
END_TEST

START_TEST(every_forced_type) {
    backends all = open_backends(400);
    gpufilter_chain *chain = make_chain("", GPUFILTER_BORDER_CLAMP);
    gpufilter_chain_set_background(chain, 250, 7, 99);
    for (int i = 0; i < PIXEL_TYPES * PIXEL_TYPES; i++) {
        gf_shape to = shape_of_type(i / PIXEL_TYPES, 70, 5);
        if (to.channels == 2)
            continue;
        gf_frame input = make_frame(shape_of_type(i, 70, 5), NOISE, (uint32_t)i), outputs[5];
        gpufilter_options options = {.size = sizeof options, .channels = to.channels, .depth = to.depth};
        gpufilter_context *contexts[] = {all.reference, all.gpu, all.cpu, all.cpu, all.cpu};
        for (int route = 0; route < 5; route++) {
            contexts[route]->isa = (gf_isa)GF_CLAMP(route - 2, 0, (int)gf_best_isa());
            outputs[route] = make_frame(to, NOISE, 0);
            gpufilter_image in = gf_image_of(&input), out = gf_image_of(&outputs[route]);
            gf_error error;
            ck_assert_ok(gpufilter_run_pixels(contexts[route], chain, &in, &out, &options, NULL, &error),
                         error);
            expect_same(&outputs[0], &outputs[route], "route %d, types %d to %d", route, i % PIXEL_TYPES,
                        i / PIXEL_TYPES);
        }
        for (int route = 0; route < 5; route++)
            gf_frame_free(&outputs[route]);
        gf_frame_free(&input);
    }
    gpufilter_chain_free(chain);
    close_backends(&all);
}
END_TEST

// More rows in one tile than a grid has in y, for the kernels whose blocks make one row.
START_TEST(tall_tiles_fold_the_grid) {
    backends all = open_backends(500);
    compare_always(&all, "gray", (setting){{1, 66001, 3, 16}, GPUFILTER_BORDER_CLAMP, 70000, 1});
    close_backends(&all);
}
END_TEST

// Too slow to simulate: many blocks in flight, and shapes that could overflow an index or a grid.
START_TEST(large_and_extreme_shapes) {
    static const gf_shape shapes[] = {
        {1531, 1027, 3, 8}, {1, 2200000, 1, 8}, {2200000, 1, 1, 8}, {700, 500, 4, 8}};
    backends all = open_backends((uint32_t)_i + 600);
    for (int i = 0; i < (int)GF_COUNT(shapes); i++)
        compare_example(&all, _i, (setting){shapes[i], i % BORDERS, i == 1 ? 3000000 : 0, MAX_STREAMS});
    close_backends(&all);
}
END_TEST

void add_backends_tests(Suite *suite) {
    add_test(suite, every_type_border_tile_height_and_stream_count, filter_count());
    add_test(suite, sizes_around_every_block_edge, filter_count());
    add_test(suite, resizing_opaque_transparent_and_mixed_areas, 1);
    add_test(suite, every_type_and_route_in_a_wave, filter_count());
    add_test(suite, extreme_arguments, filter_count());
    add_test(suite, random_chains, 4);
    add_test(suite, postponed_turns, 1);
    add_test(suite, early_crops, 1);
    add_test(suite, hysteresis_follows_an_edge_to_its_end, 1);
    add_test(suite, steps_under_their_settings, 1);
    add_test(suite, long_resamples_and_turns, 1);
    add_test(suite, long_blurs_and_larger_medians, 4);
    add_test(suite, tuned_kernels_take_their_cases, 1);
    add_slow_test(suite, planes_align_their_pairs_at_every_radius, 4);
    add_test(suite, windows_far_larger_than_the_image, 3);
    add_test(suite, thin_images_blur_without_tiles, 3);
    add_test(suite, fused_steps, 1);
    add_test(suite, every_forced_type, 1);
    if (!is_brief())
        add_test(suite, tall_tiles_fold_the_grid, 1);
    add_large_test(suite, large_and_extreme_shapes, filter_count());
    if (gf_best_isa() < GF_ISA_AVX2)
        skip_test(&(TTest){.name = "AVX2 routes"}, "this processor or build has no AVX2");
    if (gf_best_isa() < GF_ISA_AVX512)
        skip_test(&(TTest){.name = "AVX-512 routes"},
                  "this processor or build has no AVX-512 with VNNI and VBMI");
}
