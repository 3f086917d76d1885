// The fast route for JPEG against libjpeg-turbo's own decoding.
#include "io/jpeg/script.h"
#include "tests/jpeg_recipes.h"
#include "tests/routes.h"
#include "tests/suites.h"

#include <stdlib.h>

// Frees the file, and says whether the fast route took it.
static bool expect_agreement(gpufilter_bytes jpeg, int number) {
    bool fast;
    ck_assert_msg(routes_agree(GPUFILTER_FORMAT_JPEG, jpeg.data, jpeg.size, &fast), "case %d", number);
    free(jpeg.data);
    return fast;
}

static recipe vary(int layout, int i) {
    return (recipe){1 + i * 11 % 71,
                    1 + i * 7 % 53,
                    layout,
                    (pattern)(i % 4),
                    100 - i * 3 % 97,
                    i % 7 < 4 ? 0 : (unsigned)i % 7 - 3,
                    i % 5 != 0 || i % 2,
                    i % 5 < 2 ? BASELINE : (scan_script)(LIBJPEG_SCANS + i % 3),
                    i % 7 == 3};
}

START_TEST(regular_files_take_the_fast_route) {
    for (int i = 0; i < 168; i++) {
        recipe how = vary(_i, i);
        // It would be too large for its pixels.
        how.quality = how.restart_units || how.restart_rows ? GF_MIN(how.quality, 60) : how.quality;
        ck_assert_msg(thinned_out() || expect_agreement(make_jpeg(how), i), "left to libjpeg: case %d", i);
    }
    // Empty bands in runs longer than one code can say, and codes of every length.
    ck_assert(
        expect_agreement(make_jpeg((recipe){1000, 1000, _i, BRIGHTEST, 90, .script = LIBJPEG_SCANS}), -1));
    ck_assert(expect_agreement(make_jpeg((recipe){300, 200, _i, NOISE, 100, .script = LIBJPEG_SCANS}), -2));
    // The window slides, with and without restarts.
    for (unsigned units = 0; units < 400; units = 8 * units + 5)
        ck_assert(expect_agreement(
            make_jpeg((recipe){500, 400, _i, units % 2 ? NOISE : EXTREMES, 100, units}), -3));
}
END_TEST

START_TEST(other_files_go_to_libjpeg) {
    recipe how = {60, 50, 4, SMOOTH, 90, .script = UNFINISHED_SCANS};
    ck_assert(!expect_agreement(make_jpeg(how), 0));
    for (int cut = 1; cut < 400; cut += 1 + cut / 16) {
        how.script = cut % 2 ? BASELINE : LIBJPEG_SCANS;
        gpufilter_bytes jpeg = make_jpeg(how);
        ck_assert(!expect_agreement((gpufilter_bytes){jpeg.data, jpeg.size - (size_t)cut}, cut));
    }
}
END_TEST

static gpufilter_bytes with_bytes_before_end(gpufilter_bytes jpeg, size_t before, const char *bytes,
                                             size_t size) {
    uint8_t *data = realloc(jpeg.data, jpeg.size + size), *gap = data + jpeg.size - before;
    memmove(gap + size, gap, before);
    memcpy(gap, bytes, size);
    return (gpufilter_bytes){data, jpeg.size + size};
}

START_TEST(what_follows_the_pixels_is_accounted_alike) {
    static const char unused[] = "twenty unused bytes.";
    recipe how = {60, 90, 4, SMOOTH, 90, .script = _i ? BASELINE : LIBJPEG_SCANS};
    ck_assert(expect_agreement(with_bytes_before_end(make_jpeg(how), 0, unused, 20), 0));
    // This shows only with the last row, so libjpeg takes over in mid-picture.
    ck_assert(!expect_agreement(with_bytes_before_end(make_jpeg(how), 2, unused, 20), 1));
    ck_assert(!expect_agreement(with_bytes_before_end(make_jpeg(how), 2, "\xFF\xFE\0\4hi", 6), 2));
}
END_TEST

START_TEST(a_script_stops_at_the_restarts_that_it_has_memory_for) {
    gpufilter_bytes jpeg = make_jpeg((recipe){64, 64, 0, SMOOTH, 90, 1, .script = MOZJPEG_SCANS});
    gf_source source = {.file = gf_file_over(jpeg.data, jpeg.size), .format = GPUFILTER_FORMAT_JPEG};
    gf_decoder decoder;
    gf_script script;
    gf_error error;
    uint64_t offset;
    ck_assert(gf_decoder_read_header(&decoder, &source, (gf_reading){1 << 20}, &error));
    const struct jpeg_decompress_struct *codec = gf_jpeg_header(&decoder.reader, &offset);
    size_t intervals = (size_t)4 * 64 - (size_t)_i; // four scans of 64 blocks
    ck_assert(gf_read_script(&script, codec, (uint8_t *)jpeg.data + offset, jpeg.size - offset, intervals) ==
              !_i);
    ck_assert_uint_eq(script.interval_ends.size, intervals * sizeof(uint32_t));
    gf_script_free(&script);
    gf_decoder_close(&decoder);
    free(jpeg.data);
}
END_TEST

START_TEST(mutated_files_have_the_same_outcome) {
    uint32_t seed = (uint32_t)_i << 20;
    int tried = 0, fast = 0;
    for (int i = 0; i < 600; i++) {
        if (thinned_out())
            continue;
        gpufilter_bytes jpeg = make_jpeg(vary(_i, i));
        for (int times = 1 + i % 7 / 5; times; times--)
            mutate(&jpeg, &seed);
        fast += expect_agreement(jpeg, i);
        tried++;
    }
    ck_assert(fast > tried / 20 && fast < tried * 3 / 4);
}
END_TEST

void add_fast_jpeg_tests(Suite *suite) {
    add_test(suite, regular_files_take_the_fast_route, ALL_LAYOUTS);
    add_test(suite, other_files_go_to_libjpeg, 1);
    add_test(suite, what_follows_the_pixels_is_accounted_alike, 2);
    add_test(suite, a_script_stops_at_the_restarts_that_it_has_memory_for, 2);
    add_test(suite, mutated_files_have_the_same_outcome, ALL_LAYOUTS);
}
