// The fast route for PNG against libpng.
#include "io/png/unfilter.h"
#include "tests/png_recipes.h"
#include "tests/routes.h"
#include "tests/suites.h"

#include <stdlib.h>

// Frees the file, and says whether the fast route took it.
static bool expect_agreement(gpufilter_bytes file, uint32_t seed) {
    bool fast;
    ck_assert_msg(routes_agree(GPUFILTER_FORMAT_PNG, file.data, file.size, &fast), "seed %u", seed);
    gpufilter_free(file.data);
    return fast;
}

static bool is_taken(png_recipe how) {
    return expect_agreement(make_png(how), how.seed);
}

START_TEST(regular_files_take_the_fast_route) {
    for (uint32_t seed = 0; seed < 120; seed++)
        ck_assert_msg(thinned_out() || is_taken(vary_png(png_storages[_i], seed)), "left to libpng: seed %u",
                      seed);
    ck_assert(
        is_taken((png_recipe){png_storages[_i], 600, 150, ANY_FILTER, 6, .chunk_bytes = 65536, .seed = 1}));
    ck_assert(
        is_taken((png_recipe){png_storages[_i], 7, 8, ANY_FILTER, 6, .window_bits = 9, .chunk_bytes = 99}));
}
END_TEST

START_TEST(other_files_go_to_libpng) {
    for (uint32_t i = COMMON_STORAGES; i < PNG_STORAGES; i++)
        ck_assert(!is_taken(vary_png(png_storages[i], i)));
    ck_assert(
        !is_taken((png_recipe){png_storages[2], 90, 90, ANY_FILTER, 6, .window_bits = 9, .chunk_bytes = 99}));
    ck_assert(!is_taken((png_recipe){png_storages[2], 30000, 2, ANY_FILTER, 1, .chunk_bytes = 8192}));
}
END_TEST

START_TEST(damaged_files_have_the_same_outcome) {
    int fast = 0;
    for (uint32_t seed = 0; seed < 800; seed++) {
        if (thinned_out())
            continue;
        fast += expect_agreement(make_damaged_png(vary_png(png_storages[seed % COMMON_STORAGES], seed), _i),
                                 seed);
    }
    // A flipped bit may be padding, or in a chunk that can be done without.
    ck_assert_int_le(fast, _i == 1 || _i >= 4 ? 100 : 0);
}
END_TEST

// Without a file, so that every instruction set has a turn.
START_TEST(every_instruction_set_unfilters_alike) {
    enum { LONGEST = 50 * 8, PITCH = LONGEST + 2 * GF_UNFILTER_MARGIN, ALL = (GF_UNFILTER_ROWS + 2) * PITCH };
    uint32_t seed = 5;
    for (int round = 0; round < 600; round++) {
        static uint8_t filtered[ALL], rows[GF_ISA_COUNT][ALL];
        int step = (int[]){1, 2, 3, 4, 6, 8}[round % 6], bytes = step * (1 + round / 6 % 50),
            count = 1 + round % 7 + round % 2;
        for (int i = 0; i < ALL; i++)
            filtered[i] = (uint8_t)next_random(&seed),
            rows[0][i] = rows[1][i] = rows[2][i] = (uint8_t)next_random(&seed);
        for (int row = 0; row < count; row++)
            filtered[GF_UNFILTER_MARGIN + row * (bytes + 1)] %= ANY_FILTER;
        for (gf_isa isa = GF_ISA_PORTABLE; isa <= gf_best_isa(); isa++) {
            gf_filtered_band band = {filtered + GF_UNFILTER_MARGIN,
                                     rows[isa] + PITCH + GF_UNFILTER_MARGIN,
                                     PITCH,
                                     bytes,
                                     step,
                                     count};
            ck_assert(gf_unfilter(&band, isa));
            for (int row = 0; row < count; row++)
                ck_assert_mem_eq(band.rows + row * PITCH, rows[0] + (row + 1) * PITCH + GF_UNFILTER_MARGIN,
                                 (size_t)bytes);
        }
    }
}
END_TEST

void add_png_reader_tests(Suite *suite) {
#ifdef GF_HAVE_ISAL
    add_test(suite, regular_files_take_the_fast_route, COMMON_STORAGES);
#else
    skip_test(regular_files_take_the_fast_route, "this build has no ISA-L");
#endif
    add_test(suite, other_files_go_to_libpng, 1);
    add_test(suite, damaged_files_have_the_same_outcome, PNG_DAMAGES);
    add_test(suite, every_instruction_set_unfilters_alike, 1);
}
