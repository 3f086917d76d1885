// The reference for gray and the linear filters, against double precision, and against values worked out
// apart from it.
#include "filters/lower.h"
#include "tests/formula.h"
#include "tests/suites.h"
#include <math.h>
#include <stdlib.h>

START_TEST(gray_has_pillows_values) {
    EXPECT_VALUES("gray", CLAMP, (6, 1, 3, 8),
                  (255, 0, 0, 0, 255, 0, 0, 0, 255, 255, 255, 255, 10, 200, 30, 1, 1, 0),
                  (76, 150, 29, 255, 124, 1));
    EXPECT_VALUES("gray", CLAMP, (2, 1, 4, 16), (65535, 0, 0, 7, 65535, 65535, 65535, 0),
                  (19595, 7, 65535, 0));
}
END_TEST

START_TEST(blur_and_box_have_known_values) {
    // 255 times 0.39905, 0.24204, 0.05401 and 0.00443.
    EXPECT_VALUES("blur 1", CLAMP, (9, 1, 1, 8), (0, 0, 0, 0, 255, 0, 0, 0, 0),
                  (0, 1, 14, 62, 102, 62, 14, 1, 0));
    EXPECT_VALUES("box 1", CLAMP, (3, 1, 1, 8), (0, 30, 90), (10, 40, 70));
    EXPECT_VALUES("box 1", MIRROR, (3, 1, 1, 8), (0, 30, 90), (20, 40, 50));
    EXPECT_VALUES("box 1", ZERO, (3, 1, 1, 8), (0, 30, 90), (3, 13, 13));
    // The first is (200 * 255 + 2 * 100 * 51) / 357, under an alpha of 357 / 3.
    EXPECT_VALUES("box 1", MIRROR, (2, 1, 2, 8), (200, 255, 100, 51), (171, 119, 191, 187));
}
END_TEST

START_TEST(convolve_has_known_values) {
    EXPECT_VALUES("convolve 1,0,0", ZERO, (3, 1, 1, 8), (10, 20, 30), (0, 10, 20)); // not flipped
    EXPECT_VALUES("convolve 0;0;1", CLAMP, (1, 3, 1, 8), (10, 20, 30), (20, 30, 30));
    EXPECT_VALUES("convolve 1,1,0", CLAMP, (3, 1, 1, 8), (0, 1, 4), (0, 1, 3)); // halves go up
    EXPECT_VALUES("convolve -1,0,1/2+128", CLAMP, (3, 1, 1, 8), (9, 4, 0), (126, 124, 126));
    EXPECT_VALUES("convolve -1,0,1", CLAMP, (3, 1, 2, 8), (9, 1, 4, 2, 200, 3), (0, 1, 191, 2, 196, 3));
    EXPECT_VALUES("convolve 1/1+1", CLAMP, (2, 1, 1, 16), (1000, 65500), (1257, 65535));
    EXPECT_VALUES("convolve -1,-2,-1", CLAMP, (3, 1, 1, 8), (0, 8, 0), (2, 4, 2));
}
END_TEST

static double weighted_mean(const formula_input *in, int x, int y, int channel, int radius, double sigma) {
    gf_shape shape = in->input->shape;
    bool weighted = gf_has_alpha(shape) && channel < gf_colours(shape);
    double sum = 0, covered = 0, total = 0;
    for (int dy = -radius; dy <= radius; dy++)
        for (int dx = -radius; dx <= radius; dx++) {
            double weight = exp(-(dx * dx + dy * dy) / (2 * sigma * sigma));
            double cover = weighted ? weight * input_at(in, x + dx, y + dy, shape.channels - 1) : weight;
            sum += cover * input_at(in, x + dx, y + dy, channel);
            covered += cover;
            total += weight;
        }
    return covered / total < 0.5 ? NAN : sum / covered; // no colour shows where alpha rounds to 0
}

static double gaussian(const formula_input *in, int x, int y, int channel) {
    return weighted_mean(in, x, y, channel, (int)ceil(3 * in->values[0]), in->values[0]);
}

static double box(const formula_input *in, int x, int y, int channel) {
    return weighted_mean(in, x, y, channel, (int)in->values[0], INFINITY);
}

// The values are 3x3 weights, the divisor and the offset.
static double correlation(const formula_input *in, int x, int y, int channel) {
    if (channel == gf_colours(in->input->shape))
        return input_at(in, x, y, channel);
    double sum = 0;
    for (int i = 0; i < 9; i++)
        sum += in->values[i] * input_at(in, x + i % 3 - 1, y + i / 3 - 1, channel);
    return sum / in->values[9] + in->values[10] * gf_level_scale(in->input->shape.depth);
}

START_TEST(blur_is_near_a_gaussian) {
    expect_formula("blur 0.2", gaussian, (double[]){0.2}, false);
    expect_formula("blur 0.85", gaussian, (double[]){0.85}, false);
    expect_formula("blur 2", gaussian, (double[]){2}, false);
    expect_formula("blur 4.5", gaussian, (double[]){4.5}, false);
}
END_TEST

// An edge between black and white fills the sums, and leaves the first pass's rounding with nothing to hide
// it.
START_TEST(long_blurs_follow_an_edge) {
    double sigma = (double[]){20, 20.1, 333}[_i], total = 0, above = 0, bias = 0;
    int radius = (int)ceil(3 * sigma), side = 2 * radius + 1;
    char chain[20];
    snprintf(chain, sizeof chain, "blur %g", sigma);
    gf_frame input = make_frame((gf_shape){1, side, 1, 8}, NOISE, 0);
    for (int y = 0; y < side; y++) {
        set_sample(&input, 0, y, 0, y < radius ? 0 : 255);
        total += exp(-(y - radius) * (y - radius) / (2 * sigma * sigma));
    }
    gf_frame output = run_reference(chain, GPUFILTER_BORDER_CLAMP, &input);
    for (int y = 0; y < side; y++) {
        above += exp(-(y - radius) * (y - radius) / (2 * sigma * sigma));
        double error = sample_at(&output, 0, y, 0) - 255 * above / total;
        ck_assert_double_lt(fabs(error), 0.53);
        bias += error / side;
    }
    ck_assert_double_lt(fabs(bias), 0.03);
    gf_frame_free(&input);
    gf_frame_free(&output);
}
END_TEST

START_TEST(box_is_the_exact_mean) {
    expect_formula("box 1", box, (double[]){1}, true);
    expect_formula("box 12", box, (double[]){12}, true);
}
END_TEST

START_TEST(convolve_is_exact_or_near) {
    expect_formula("convolve 1,2,3;4,5,6;7,8,10", correlation, (double[]){1, 2, 3, 4, 5, 6, 7, 8, 10, 46, 0},
                   true);
    expect_formula("convolve sharpen", correlation, (double[]){0, -1, 0, -1, 5, -1, 0, -1, 0, 1, 0}, true);
    expect_formula("convolve edge/-7+100.25", correlation,
                   (double[]){-1, -1, -1, -1, 8, -1, -1, -1, -1, -7, 100.25}, true);
    expect_formula("convolve .1,.2,-.3;.013,1.7,0;0,-.9,.33", correlation,
                   (double[]){.1, .2, -.3, .013, 1.7, 0, 0, -.9, .33, 1.143, 0}, false);
    expect_formula("convolve .1,.2,-.3;0,0,0;0,0,0+128", correlation,
                   (double[]){.1, .2, -.3, 0, 0, 0, 0, 0, 0, 1, 128}, false);
}
END_TEST

// No image can be further off than half the range times the weights' total error, in each of two passes.
START_TEST(no_input_can_push_a_blur_past_near) {
    for (int step = 0; step < 2000; step++) {
        double sigma = 0.05 * pow(333.33 / 0.05, step / 1999.0), total = 0, lost = 0;
        gf_program program = {.shape = {1, 1, 1, _i ? 16 : 8}, .max_pixels = 1};
        gf_error error;
        ck_assert(gf_lower_gaussian(&program, sigma, &error));
        gf_separable_params params = program.stages->work.separable;
        const uint32_t *weights = (const uint32_t *)program.stages->work.table + params.radius;
        for (int k = -params.radius; k <= params.radius; k++)
            total += exp(-k * k / (2 * sigma * sigma));
        for (int k = -params.radius; k <= params.radius; k++)
            lost += fabs(ldexp(weights[k], -params.weight_bits) - exp(-k * k / (2 * sigma * sigma)) / total);
        double worst = lost * gf_max_sample(program.shape.depth) + ldexp(0.5, -params.fraction_bits) + 0.5;
        ck_assert_msg(params.radius == (int)ceil(3 * sigma) && worst <= 1, "sigma %g can be off by %g", sigma,
                      worst);
        gf_program_free(&program);
    }
}
END_TEST

START_TEST(flat_areas_stay_flat) {
    static const char *const chains[] = {"blur 0.3",
                                         "blur 7.7",
                                         "blur 333",
                                         "box 1000",
                                         "sharpen 2,9",
                                         "bilateral 3,50",
                                         "resize 47x9! | resize 3x2!,bicubic",
                                         "convolve .11,.37,.023;.5,.7,.11;.3,.3,.9"};
    uint32_t seed = (uint32_t)_i;
    for (int round = 0; round < 40; round++) {
        gf_frame flat = make_frame(shape_of_type(_i, 3, 2), NOISE, 0);
        for (int c = 0; c < flat.shape.channels; c++)
            for (int i = 0, value = (int)(next_random(&seed) % gf_max_sample(flat.shape.depth)) + 1; i < 6;
                 i++)
                set_sample(&flat, i % 3, i / 3, c, value);
        const char *chain = chains[(size_t)round % GF_COUNT(chains)];
        gf_frame output = run_reference(chain, (gpufilter_border)(round % 2), &flat);
        expect_same(&flat, &output, "%s", chain);
        gf_frame_free(&flat);
        gf_frame_free(&output);
    }
}
END_TEST

START_TEST(yellow_stays_yellow_to_its_faintest_edge) {
    static const char *const chains[] = {"blur 3", "box 9",
                                         "blur 2 | sharpen 1 | resize 17x17 | resize 31x31"};
    gf_shape shape = {31, 31, 4, _i % 2 ? 16 : 8};
    int max = (int)gf_max_sample(shape.depth), faint = 0;
    const int yellow[] = {max, max * 4 / 5, 0, max};
    gf_frame logo = make_frame(shape, NOISE, 0);
    for (int i = 0; i < 31 * 31 * 4; i++)
        set_sample(&logo, i / 4 % 31, i / 4 / 31, i % 4,
                   hypot(i / 4 % 31 - 15, floor(i / (4 * 31.0)) - 15) < 4 ? yellow[i % 4] : 0);
    gf_frame output = run_reference(chains[_i / 2], GPUFILTER_BORDER_CLAMP, &logo);
    for (int i = 0; i < 31 * 31; i++) {
        int alpha = sample_at(&output, i % 31, i / 31, 3);
        faint += alpha > 0 && alpha < max / 40;
        for (int c = 0; c < 3 && alpha; c++)
            ck_assert_int_le(abs(sample_at(&output, i % 31, i / 31, c) - yellow[c]), max / 20000);
    }
    ck_assert_int_gt(faint, 0);
    gf_frame_free(&logo);
    gf_frame_free(&output);
}
END_TEST

void add_reference_tests(Suite *suite) {
    add_test(suite, gray_has_pillows_values, 1);
    add_test(suite, blur_and_box_have_known_values, 1);
    add_test(suite, convolve_has_known_values, 1);
    add_test(suite, blur_is_near_a_gaussian, 1);
    add_test(suite, long_blurs_follow_an_edge, 3);
    add_test(suite, box_is_the_exact_mean, 1);
    add_test(suite, convolve_is_exact_or_near, 1);
    add_test(suite, no_input_can_push_a_blur_past_near, 2);
    add_test(suite, flat_areas_stay_flat, PIXEL_TYPES);
    add_test(suite, yellow_stays_yellow_to_its_faintest_edge, 6);
}
