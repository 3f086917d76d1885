// The reference for every filter but the linear ones, against formulas and values worked out apart from it.
#include "tests/formula.h"
#include "tests/suites.h"

#include <math.h>
#include <stdlib.h>

static bool is_alpha(const formula_input *in, int channel) {
    return channel == gf_colours(in->input->shape);
}

static double scale_of(const formula_input *in) {
    return gf_level_scale(in->input->shape.depth);
}

static int ascending(const void *a, const void *b) {
    return *(const int *)a - *(const int *)b;
}

// The values are the radius, and the place in the sorted window from 0 to 1.
static double ranked(const formula_input *in, int x, int y, int channel) {
    int radius = is_alpha(in, channel) ? 0 : (int)in->values[0], side = 2 * radius + 1, window[225];
    for (int i = 0; i < side * side; i++)
        window[i] = (int)input_at(in, x + i % side - radius, y + i / side - radius, channel);
    qsort(window, (size_t)(side * side), sizeof *window, ascending);
    return window[(int)(in->values[1] * (side * side - 1))];
}

START_TEST(rank_filters_pick_from_the_sorted_window) {
    expect_formula("median 1", ranked, (double[]){1, 0.5}, true);
    expect_formula("median 7", ranked, (double[]){7, 0.5}, true);
    expect_formula("erode 2", ranked, (double[]){2, 0}, true);
    expect_formula("dilate 7", ranked, (double[]){7, 1}, true);
    EXPECT_VALUES("open 1", CLAMP, (9, 1, 1, 8), (0, 9, 0, 7, 7, 7, 0, 5, 5), (0, 0, 0, 7, 7, 7, 0, 5, 5));
    EXPECT_VALUES("close 1", CLAMP, (7, 1, 1, 8), (9, 1, 9, 2, 2, 2, 9), (9, 9, 9, 2, 2, 2, 9));
}
END_TEST

static double gradient(const formula_input *in, int x, int y, int c) {
    double across = 0, down = 0;
    for (int k = -1; k <= 1; k++) {
        across += (2 - abs(k)) * (input_at(in, x + 1, y + k, c) - input_at(in, x - 1, y + k, c));
        down += (2 - abs(k)) * (input_at(in, x + k, y + 1, c) - input_at(in, x + k, y - 1, c));
    }
    return is_alpha(in, c) ? input_at(in, x, y, c) : hypot(across, down);
}

static double edge_keeping_mean(const formula_input *in, int x, int y, int channel) {
    int radius = is_alpha(in, channel) ? 0 : (int)ceil(2 * in->values[0]);
    double sum = 0, total = 0;
    for (int dy = -radius; dy <= radius; dy++)
        for (int dx = -radius; dx <= radius; dx++) {
            double gap = 0, distance = hypot(dx, dy);
            for (int c = 0; c < gf_colours(in->input->shape); c++)
                gap += fabs(input_at(in, x + dx, y + dy, c) - input_at(in, x, y, c)) / scale_of(in);
            double weight = distance > radius
                                ? 0
                                : exp(-(pow(distance / in->values[0], 2) + pow(gap / in->values[1], 2)) / 2);
            sum += weight * input_at(in, x + dx, y + dy, channel);
            total += weight;
        }
    return sum / total;
}

START_TEST(sobel_and_bilateral_follow_their_formulas) {
    expect_formula("sobel", gradient, NULL, true);
    expect_formula("bilateral 1.5,40", edge_keeping_mean, (double[]){1.5, 40}, false);
    expect_formula("bilateral 0.6,300", edge_keeping_mean, (double[]){0.6, 300}, false);
}
END_TEST

static double unsharp(const formula_input *in, int x, int y, int channel) {
    gf_frame blurred = run_reference("blur 0.4", in->border, in->input);
    double sample = input_at(in, x, y, channel), detail = sample - sample_at(&blurred, x, y, channel);
    gf_frame_free(&blurred);
    return is_alpha(in, channel) || fabs(detail) < in->values[1] * scale_of(in)
               ? sample
               : sample + in->values[0] * detail;
}

START_TEST(sharpen_adds_back_what_blur_takes) {
    expect_formula("sharpen 0.4,1.37,5", unsharp, (double[]){1.37, 5}, false);
    // --blur 1 makes these 100, 106, 130, 170, 194 and 200.
    EXPECT_VALUES("sharpen 1", CLAMP, (6, 1, 1, 8), (100, 100, 100, 200, 200, 200),
                  (100, 94, 70, 230, 206, 200));
    EXPECT_VALUES("sharpen 1,2,7", CLAMP, (6, 1, 1, 8), (100, 100, 100, 200, 200, 200),
                  (100, 100, 40, 255, 200, 200));
}
END_TEST

// The values are a gain, an offset and an exponent.
static double curve(const formula_input *in, int x, int y, int channel) {
    double sample = input_at(in, x, y, channel), max = 255 * scale_of(in);
    return is_alpha(in, channel)
               ? sample
               : in->values[0] * max * pow(sample / max, in->values[2]) + in->values[1] * scale_of(in);
}

// The values are three rows of four.
static double mixed(const formula_input *in, int x, int y, int channel) {
    int colours = gf_colours(in->input->shape);
    if (channel == 3)
        return input_at(in, x, y, colours);
    double sum = in->values[4 * channel + 3] * scale_of(in);
    for (int k = 0; k < 3; k++)
        sum += in->values[4 * channel + k] * input_at(in, x, y, k % colours);
    return sum;
}

START_TEST(tables_and_matrices_follow_their_formulas) {
    expect_formula("invert", curve, (double[]){-1, 255, 1}, true);
    expect_formula("brightness -30.3", curve, (double[]){1, -30.3, 1}, true);
    expect_formula("contrast 1.7", curve, (double[]){1.7, -0.7 * 127.5, 1}, true);
    expect_formula("gamma 2.2", curve, (double[]){1, 0, 1 / 2.2}, true);
    expect_formula("sepia", mixed, (double[]){.393, .769, .189, 0, .349, .686, .168, 0, .272, .534, .131, 0},
                   false);
    expect_formula("color-matrix 29.3,-28.1,.013,4;.1,.23,.7,-9.3;0,0,1,0", mixed,
                   (double[]){29.3, -28.1, .013, 4, .1, .23, .7, -9.3, 0, 0, 1, 0}, false);
    EXPECT_VALUES("saturation 0", CLAMP, (1, 1, 3, 8), (255, 0, 0), (76, 76, 76));
    EXPECT_VALUES("saturation 2", CLAMP, (2, 1, 4, 8), (150, 100, 50, 7, 90, 90, 90, 0),
                  (191, 91, 0, 7, 90, 90, 90, 0));
}
END_TEST

START_TEST(thresholds_and_histograms_have_known_values) {
    EXPECT_VALUES("threshold 76", CLAMP, (2, 1, 3, 8), (255, 0, 0, 77, 77, 77), (0, 255));
    EXPECT_VALUES("threshold 100", CLAMP, (2, 1, 2, 16), (25700, 9, 25701, 8), (0, 9, 65535, 8));
    EXPECT_VALUES("threshold otsu", CLAMP, (6, 1, 1, 8), (10, 12, 30, 80, 90, 85), (0, 0, 0, 255, 255, 255));
    // The means are 100, 97, 97, 97 and 100; then 100, 95, 95, 95 and 100.
    EXPECT_VALUES("adaptive-threshold 1", CLAMP, (5, 1, 1, 8), (100, 100, 90, 100, 100),
                  (255, 255, 255, 255, 255));
    EXPECT_VALUES("adaptive-threshold 1", CLAMP, (5, 1, 1, 8), (100, 100, 85, 100, 100),
                  (255, 255, 0, 255, 255));
    EXPECT_VALUES("equalize", CLAMP, (5, 1, 1, 8), (50, 51, 51, 52, 200), (0, 128, 128, 191, 255));
    EXPECT_VALUES("auto-contrast", CLAMP, (4, 1, 2, 8), (50, 1, 100, 9, 60, 9, 255, 0),
                  (0, 1, 255, 9, 51, 9, 255, 0));
    EXPECT_VALUES("auto-contrast", CLAMP, (1, 1, 3, 16), (1000, 2000, 5000), (0, 16384, 65535));
    EXPECT_VALUES("equalize | auto-contrast", CLAMP, (2, 1, 1, 8), (77, 77), (77, 77));
}
END_TEST

START_TEST(geometry_has_known_values) {
    EXPECT_VALUES("rotate 90", CLAMP, (3, 2, 1, 8), (1, 2, 3, 4, 5, 6), (4, 1, 5, 2, 6, 3));
    EXPECT_VALUES("rotate 180", CLAMP, (3, 2, 1, 8), (1, 2, 3, 4, 5, 6), (6, 5, 4, 3, 2, 1));
    EXPECT_VALUES("rotate 270", CLAMP, (3, 2, 1, 8), (1, 2, 3, 4, 5, 6), (3, 6, 2, 5, 1, 4));
    EXPECT_VALUES("flip", CLAMP, (3, 2, 1, 8), (1, 2, 3, 4, 5, 6), (4, 5, 6, 1, 2, 3));
    EXPECT_VALUES("flop", CLAMP, (3, 2, 1, 8), (1, 2, 3, 4, 5, 6), (3, 2, 1, 6, 5, 4));
    EXPECT_VALUES("crop 1x1", CLAMP, (3, 2, 1, 8), (1, 2, 3, 4, 5, 6), (2));
    EXPECT_VALUES("crop 2x1+1+1", CLAMP, (3, 2, 1, 8), (1, 2, 3, 4, 5, 6), (5, 6));
    EXPECT_VALUES("resize 4x1!,bilinear", CLAMP, (2, 1, 1, 16), (0, 40000), (0, 10000, 30000, 40000));
    EXPECT_VALUES("resize 1x1,box", CLAMP, (2, 1, 2, 8), (200, 255, 100, 51), (183, 153));
    EXPECT_VALUES("flatten", CLAMP, (2, 1, 2, 8), (0, 51, 100, 255), (204, 100));
}
END_TEST

START_TEST(resize_reads_each_geometry) {
    static const struct {
        const char *step;
        int width, height;
    } cases[] = {{"resize 100x100", 100, 67},  {"resize 100x100!", 100, 100}, {"resize 100x100^", 150, 100},
                 {"resize 100x100>", 100, 67}, {"resize 900x900>", 300, 200}, {"resize 900x900", 900, 600},
                 {"resize 60x", 60, 40},       {"resize x60", 90, 60},        {"resize 12.5%", 38, 25},
                 {"resize 1x1", 1, 1}};
    for (size_t i = 0; i < GF_COUNT(cases); i++) {
        gpufilter_chain *chain = make_chain(cases[i].step, GPUFILTER_BORDER_CLAMP);
        gf_shape shape = output_shape(chain, (gf_shape){300, 200, 3, 8});
        ck_assert_msg(shape.width == cases[i].width && shape.height == cases[i].height, "%s", cases[i].step);
        gpufilter_chain_free(chain);
    }
}
END_TEST

void add_definitions_tests(Suite *suite) {
    add_test(suite, rank_filters_pick_from_the_sorted_window, 1);
    add_test(suite, sobel_and_bilateral_follow_their_formulas, 1);
    add_test(suite, sharpen_adds_back_what_blur_takes, 1);
    add_test(suite, tables_and_matrices_follow_their_formulas, 1);
    add_test(suite, thresholds_and_histograms_have_known_values, 1);
    add_test(suite, geometry_has_known_values, 1);
    add_test(suite, resize_reads_each_geometry, 1);
}
