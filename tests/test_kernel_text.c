// Convolution kernels as people type and save them.
#include "filters/matrix_text.h"
#include "tests/suites.h"
#include "tests/support.h"
#include <string.h>

static gf_matrix matrix;

static void expect_matrix(const char *text, int width, int height, const double *weights, double divisor,
                          double offset) {
    ck_assert_msg(matrix.width == width && matrix.height == height, "%s: %dx%d", text, matrix.width,
                  matrix.height);
    for (int i = 0; i < width * height; i++)
        ck_assert_msg(matrix.weights[i] == weights[i], "%s: weight %d is %g", text, i, matrix.weights[i]);
    ck_assert_msg(matrix.divisor == divisor && matrix.offset == offset, "%s: /%g%+g", text, matrix.divisor,
                  matrix.offset);
}

static bool read_saved(const char *text, gf_error *error) {
    return gf_matrix_from_bytes((const uint8_t *)text, strlen(text), &matrix, error);
}

START_TEST(saved_forms_give_the_same_kernel) {
    static const char *const forms[] = {
        "1 2.5 -1\n0 4 0\n0.25 0 1.25\n",
        "1,2.5,-1\r\n0,4,0\r\n0.25,0,1.25",
        "1\t2.5\t-1\r0\t4\t0\r0.25\t0\t1.25\r",
        "\xEF\xBB\xBF"
        "1;2.5;-1\n0;4;0\n0.25;0;1.25\n",
        "1;2,5;-1\r\n0;4;0\r\n0,25;0;1,25\r\n",
        "1 2,5 -1\n0 4 0\n0,25 0 1,25\n",
        "\"1\",\"2,5\",\"-1\"\n\"0\",\"4\",\"0\"\n\"0,25\",\"0\",\"1,25\"\n",
        "My 3x3 kernel\n\n# top\n1, 2.5, -1,  # first row\n\n0, 4, 0,\n,,\n.25, +0, 125e-2\n\n",
        "sep=;\nKernel;;\n;;\n1;2,5;-1;;\n0;4;0;;\n0,25;0;1,25;;\n",
        "1,2.5,-1;0,4,0;0.25,0,1.25\n",
        "[[1, 2.5, -1], [0, 4, 0],\n [0.25, 0, 1.25]]\n",
        "1 2.5 -1;\n0 4 0;\n0.25 0 1.25;\n",
        "1\xC2\xA0"
        "2.5\xC2\xA0\xE2\x88\x92"
        "1\n0 4 0\n0.25 0 1.25\n\x1A",
    };
    const double weights[] = {1, 2.5, -1, 0, 4, 0, 0.25, 0, 1.25};
    gf_error error;
    for (size_t i = 0; i < GF_COUNT(forms); i++) {
        ck_assert_msg(read_saved(forms[i], &error), "%s: %s", forms[i], error.message);
        expect_matrix(forms[i], 3, 3, weights, 8, 0);
    }
    for (int big_endian = 0; big_endian < 2; big_endian++) {
        uint8_t wide[128];
        size_t length = strlen(forms[0]);
        for (size_t i = 0; i <= length; i++)
            gf_put(wide + 2 * i, 2, big_endian, i ? (uint32_t)forms[0][i - 1] : 0xFEFF);
        ck_assert(gf_matrix_from_bytes(wide, 2 * length + 2, &matrix, &error));
        expect_matrix("UTF-16", 3, 3, weights, 8, 0);
    }
}
END_TEST

START_TEST(single_rows_columns_and_suffixes) {
    gf_error error;
    ck_assert(read_saved("1;2;1\n", &error));
    expect_matrix("a row", 3, 1, (double[]){1, 2, 1}, 4, 0);
    ck_assert(read_saved("0,25;0,5;0,25\n", &error));
    expect_matrix("a row of decimals", 3, 1, (double[]){0.25, 0.5, 0.25}, 1, 0);
    ck_assert(read_saved("0,25\n0,5\n0,25\n", &error));
    expect_matrix("a column of decimals", 1, 3, (double[]){0.25, 0.5, 0.25}, 1, 0);
    ck_assert(read_saved("-1 0 1\n/2 +128\n", &error));
    expect_matrix("a suffix", 3, 1, (double[]){-1, 0, 1}, 2, 128);
    ck_assert(gf_matrix_from_argument("1;2;1", &matrix, &error));
    expect_matrix("a typed column", 1, 3, (double[]){1, 2, 1}, 4, 0);
    ck_assert(gf_matrix_from_argument("-1, +0, 1e+0-5", &matrix, &error));
    expect_matrix("signs", 3, 1, (double[]){-1, 0, 1}, 1, -5);
    ck_assert(gf_matrix_from_argument("0.1,0.2,-0.3", &matrix, &error));
    expect_matrix("a sum of 0", 3, 1, (double[]){0.1, 0.2, -0.3}, 1, 0);

    enter_scratch_folder();
    write_whole("my-kernel+1", "1 2 1", 5);
    ck_assert_msg(gf_matrix_from_argument("@./my-kernel+1/8+3", &matrix, &error), "%s", error.message);
    expect_matrix("a file and a suffix", 3, 1, (double[]){1, 2, 1}, 8, 3);
    leave_scratch_folder();
}
END_TEST

START_TEST(mistakes_are_named) {
    static const char *const saved[][2] = {
        {"", "no numbers"},
        {"1 2 1\n2 4\n1 2 1\n", "line 2"},
        {"1 2 l\n2 4 2\n1 2 1\n", "'l' is not a number"},
        {"l 2 1\n2 4 2\n1 2 1\n", "line 1 was taken for a title"},
        {"1 2\n3 4\n", "odd"},
        {"1;1,000;1\n", "thousands"},
        {"0,5;0,5\n0,5;0,5\n0,5;0,5\n", "odd"},
        {"1 2 1\n2 nan 2\n1 2 1\n", "'nan'"},
        {"1/9 1/9 1/9\n", "fractions"},
    };
    static const char *const typed[][2] = {
        {"1,2,1/0", "divisor"},     {"blurry", "named kernels"},  {"1,2,1+9999", "offset"},
        {"@/no/such/file", "open"}, {"1e300,1,1/1", "too large"}, {"0x1,1,1", "not a number"},
    };
    gf_error error;
    for (size_t i = 0; i < GF_COUNT(saved); i++)
        ck_assert_msg(!read_saved(saved[i][0], &error) && strstr(error.message, saved[i][1]), "%s: %s",
                      saved[i][0], error.message);
    for (size_t i = 0; i < GF_COUNT(typed); i++)
        ck_assert_msg(!gf_matrix_from_argument(typed[i][0], &matrix, &error) &&
                          strstr(error.message, typed[i][1]),
                      "%s: %s", typed[i][0], error.message);
    char long_row[200] = "";
    for (size_t i = 0; i < 65; i++)
        memcpy(long_row + 2 * i, "1 ", 3);
    ck_assert(!read_saved(long_row, &error) && strstr(error.message, "63"));
}
END_TEST

void add_kernel_text_tests(Suite *suite) {
    add_test(suite, saved_forms_give_the_same_kernel, 1);
    add_test(suite, single_rows_columns_and_suffixes, 1);
    add_test(suite, mistakes_are_named, 1);
}
