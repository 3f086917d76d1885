// The CPU's short cuts: for thin images, for windows larger than the image, and for alpha.
#include "filters/chain.h"
#include "filters/cpu_run.h"
#include "tests/suites.h"
#include "tests/support.h"
#include <stdlib.h>
#include <string.h>

// On each instruction set. It frees the input.
static void compare_routes(const char *text, int border, int tile_rows, gf_frame input) {
    gpufilter_chain *chain = make_chain(text, (gpufilter_border)border);
    gpufilter_context *context = make_context(
        (gpufilter_config){.backend = GPUFILTER_BACKEND_CPU, .threads = 1, .tile_rows = tile_rows},
        &sim_device);
    gf_frame expected = run_reference(text, (gpufilter_border)border, &input);
    for (gf_isa isa = GF_ISA_PORTABLE; isa <= gf_best_isa(); isa++) {
        context->isa = isa;
        gf_frame actual = run_chain(context, chain, &input);
        expect_same(&expected, &actual,
                    "%s, %dx%dx%d at %d bits, border %d, tile rows %d, instruction set %d", text,
                    input.shape.width, input.shape.height, input.shape.channels, input.shape.depth, border,
                    tile_rows, isa);
        gf_frame_free(&actual);
    }
    gf_frame_free(&expected);
    gf_frame_free(&input);
    gpufilter_context_free(context);
    gpufilter_chain_free(chain);
}

static const char *const stencils[] = {
    "box 2",    "box 40",   "box 300",          "erode 3",    "dilate 200",
    "median 2", "median 6", "bilateral 1.5,40", "sobel",      "convolve 1,2,3,4,5;6,7,8,9,10;-1,0,0,3,1",
    "blur 1.5", "blur 15",  "blur 70",          "clahe 2,16", "adaptive-threshold 20"};

START_TEST(thin_images) {
    static const int thicknesses[] = {1, 2, 3, 7, 31};
    uint32_t seed = (uint32_t)_i + 1;
    for (int i = 0; i < PIXEL_TYPES * BORDERS; i++) {
        int thin = thicknesses[next_random(&seed) % GF_COUNT(thicknesses)], length = 4 * thin + 40;
        bool tall = (i / PIXEL_TYPES + i + _i) % 2;
        if (!thinned_out())
            compare_routes(
                stencils[_i], i % BORDERS, i % 5 ? 0 : 29,
                make_frame(shape_of_type(i, tall ? thin : length, tall ? length : thin), NOISE, seed));
    }
}
END_TEST

// Several transposed pieces in a tile, and several blocks of a blur.
START_TEST(long_thin_images) {
    static const char *const chains[] = {"box 9", "erode 9", "median 1", "blur 3"};
    for (int border = 0; border < BORDERS; border++)
        compare_routes(chains[_i], border, 0, make_frame(shape_of_type(_i + border, 2, 16003), NOISE, 1));
}
END_TEST

static gf_program lowered(const char *text, gf_shape shape) {
    gf_error error;
    gpufilter_chain *chain = make_chain(text, GPUFILTER_BORDER_CLAMP);
    gf_program program = gf_chain_start(chain, shape, &(gpufilter_config){.max_pixels = UINT64_MAX});
    ck_assert_msg(gf_chain_lower(chain, &program, &error), "%s", error.message);
    gpufilter_chain_free(chain);
    return program;
}

// Runs the first stage of `text` on a whole frame, by `route` if that is given. Returns its scratch.
static void *run_stage(const char *text, const gf_frame *input, gf_routine *route) {
    gf_program program = lowered(text, input->shape);
    gf_frame output = make_frame(input->shape, NOISE, 1);
    gf_primitive primitive = *program.stages->primitive;
    gf_work work = program.stages->work;
    work.in = input->pixels;
    work.out = output.pixels;
    work.scratch = calloc(1, gf_cpu_scratch(&primitive, &work));
    if (route)
        primitive.cpu[gf_best_isa()] = route;
    gf_run_on_cpu(&primitive, gf_best_isa(), &work);
    gf_frame_free(&output);
    gf_program_free(&program);
    return work.scratch;
}

static gf_shape shape_seen;

static void note_shape(const gf_work *work) {
    shape_seen = work->from;
}

START_TEST(stencils_run_across_a_narrow_image) {
    static const char *const chains[] = {"box 1000",       "erode 1000", "median 30",
                                         "bilateral 15,9", "sobel",      "convolve edge"};
    gf_frame input = make_frame((gf_shape){10, 500, 1, 8}, NOISE, 1);
    for (size_t i = 0; i < GF_COUNT(chains); i++) {
        free(run_stage(chains[i], &input, note_shape));
        ck_assert_msg(shape_seen.width == 500 && shape_seen.height == 10, "%s", chains[i]);
    }
    gf_frame_free(&input);
}
END_TEST

static size_t scratch_for(const char *text, gf_shape shape) {
    gf_program program = lowered(text, shape);
    gf_work work = program.stages->work;
    work.in = work.out = gf_frame_at(NULL, shape);
    size_t bytes = gf_cpu_scratch(program.stages->primitive, &work);
    gf_program_free(&program);
    return bytes;
}

// Scratch holds the padded window, so it shows the radius that a route works with.
START_TEST(windows_fold_onto_the_image) {
    const gf_shape shape = {70, 50, 3, 8};
    ck_assert_uint_eq(scratch_for("erode 1000", shape), scratch_for("erode 70", shape));
    ck_assert_uint_eq(scratch_for("blur 333", shape), scratch_for("blur 40", shape));
}
END_TEST

// The image is of one colour and opaque, so the first sample of a strip is a known integer, or that as a
// float.
START_TEST(short_blurs_with_alpha_are_estimated) {
    gf_frame input = make_frame((gf_shape){100, 40, 4, 8}, BRIGHTEST, 1);
    float *estimated = run_stage("blur 4", &input, NULL);
    uint32_t *exact = run_stage("blur 4.1", &input, NULL);
    ck_assert(gf_best_isa() == GF_ISA_PORTABLE || *estimated == 255 * 255);
    ck_assert_uint_eq(*exact, 255 * 255);
    free(estimated);
    free(exact);
    gf_frame_free(&input);
}
END_TEST

// The pattern also picks the borders, and the one chain that gets gray.
static void compare_with_alpha(const char *const chains[4], int width, int height, pattern kind) {
    for (int i = 0, turn = (int)kind; i < 4; i++)
        if (!thinned_out())
            compare_routes(chains[i], (i + turn) % BORDERS, 0,
                           make_frame((gf_shape){width, height, i == turn % 4 ? 2 : 4, 8}, kind, 1));
}

// Over more than one band and block.
START_TEST(blurs_with_alpha) {
    static const char *const chains[] = {"blur 0.4", "blur 2", "blur 4", "blur 4.1"};
    compare_with_alpha(chains, 541, 35, (pattern)_i);
}
END_TEST

// Away from the edges, a blurred chequerboard of levels n and n + 1 is all but a tie, so every estimate is in
// doubt.
START_TEST(blurs_of_ties) {
    for (int width = 9; width < 600; width *= 8) {
        gf_frame input = make_frame((gf_shape){width, 32, 4, 8}, BRIGHTEST, 1);
        for (int y = 0; y < input.shape.height; y++)
            for (int i = 0; i < gf_row_samples(input.shape); i++)
                set_sample(&input, i / 4, y, i % 4, 80 * (i % 4) + (i / 4 + y) % 2);
        compare_routes("blur 2", GPUFILTER_BORDER_MIRROR, 0, input);
    }
}
END_TEST

// On both sides of the radius at which sums wrap, over several runs of a row.
START_TEST(boxes_with_alpha) {
    static const char *const chains[] = {"box 1", "box 90", "box 91", "box 1000"};
    compare_with_alpha(chains, 275, 5, (pattern)_i);
}
END_TEST

// A mostly opaque tile is resized without weights first, and then corrected.
START_TEST(resizing_a_few_holes) {
    static const char *const chains[] = {"resize 50%", "resize 23%,box", "resize 130%,bicubic"};
    for (size_t i = 0; i < GF_COUNT(chains); i++) {
        gf_frame input = make_frame((gf_shape){250, 70, 4, 8}, NOISE, 1);
        for (int y = 0; y < input.shape.height; y++)
            for (int x = 0; x < input.shape.width; x++)
                if (x < 170 || y > 60)
                    set_sample(&input, x, y, 3, 255);
                else if (x > 180)
                    set_sample(&input, x, y, 3, 0);
        compare_routes(chains[i], 0, 0, input);
    }
}
END_TEST

START_TEST(halving_every_pair_of_alphas) {
    bool down = _i;
    gf_frame input = make_frame((gf_shape){down ? 256 : 512, down ? 512 : 256, 4, 8}, NOISE, 1);
    for (int line = 0; line < 256; line++)
        for (int along = 0; along < 512; along++)
            set_sample(&input, down ? line : along, down ? along : line, 3, along % 2 ? line : along / 2);
    compare_routes("resize 256x256!,box", 0, 0, input);
}
END_TEST

// The planner moves these turns and crops across the resize. Rows end within a vector, or are shorter than
// one.
START_TEST(halving_among_other_steps) {
    static const char *const chains[] = {"rotate 90|resize 50%,box", "flop|resize 50%,box|crop 19x9+5+3",
                                         "resize 50%,box|crop 7x20+30+1", "resize 75%,box|crop 41x23+2+1"};
    compare_with_alpha(chains, 82, 46, (pattern)_i);
}
END_TEST

// Without their weights, the other routes give zeros.
START_TEST(halving_reads_no_weights) {
    gf_frame input = make_frame((gf_shape){32, 32, 4, 8}, BRIGHTEST, 1);
    gf_program program = lowered(_i ? "resize 32x16!,box" : "resize 16x32!,box", input.shape);
    gf_work work = program.stages->work;
    gf_frame output = make_frame(work.to, NOISE, 1), expected = make_frame(work.to, BRIGHTEST, 1);
    work.in = input.pixels;
    work.out = output.pixels;
    memset((void *)work.table, 0, 16 * (size_t)work.resample.pitch * sizeof(int32_t));
    gf_run_on_cpu(program.stages->primitive, gf_best_isa(), &work);
    expect_same(&expected, &output, "halving");
    gf_frame_free(&expected);
    gf_frame_free(&output);
    gf_frame_free(&input);
    gf_program_free(&program);
}
END_TEST

void add_cpu_routes_tests(Suite *suite) {
    add_test(suite, thin_images, GF_COUNT(stencils));
    add_test(suite, long_thin_images, 4);
    add_test(suite, stencils_run_across_a_narrow_image, 1);
    add_test(suite, windows_fold_onto_the_image, 1);
    add_test(suite, short_blurs_with_alpha_are_estimated, 1);
    add_test(suite, blurs_with_alpha, PATTERNS);
    add_test(suite, blurs_of_ties, 1);
    add_test(suite, boxes_with_alpha, PATTERNS);
    add_test(suite, resizing_a_few_holes, 1);
    add_test(suite, halving_every_pair_of_alphas, 2);
    add_test(suite, halving_among_other_steps, PATTERNS);
    if (gf_best_isa() == GF_ISA_PORTABLE)
        skip_test(halving_reads_no_weights, "needs AVX2");
    else
        add_test(suite, halving_reads_no_weights, 2);
}
