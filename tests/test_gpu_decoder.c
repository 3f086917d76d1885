// The GPU's JPEG decoder against libjpeg-turbo.
#include "tests/both_decoders.h"
#include "tests/jpeg_recipes.h"
#include "tests/suites.h"

static void expect_on_gpu(recipe how) {
    ck_assert_msg(decode_both_ways(make_jpeg(how)),
                  "left to the CPU: %dx%d, layout %d, pattern %d, quality %d, restarts %u, script %d",
                  how.width, how.height, how.layout, how.kind, how.quality, how.restart_units, how.script);
}

START_TEST(every_edge_quality_and_restart_interval) {
    open_decoders();
    for (int i = 0; i < 100; i++)
        if (!thinned_out())
            expect_on_gpu((recipe){5 + i % 37, 1 + i * 7 % 36, _i, (pattern)(i % 4), 100 - i,
                                   (unsigned)i % 7 / 2, i % 3 == 0});
    close_decoders();
}
END_TEST

// The last layout is gray that claims to be 2x2.
START_TEST(progressive_scripts_with_restarts) {
    int layout = _i < LAYOUTS ? _i : ALL_LAYOUTS - 1;
    open_decoders();
    for (int i = 0; i < 100; i++)
        if (!thinned_out())
            expect_on_gpu((recipe){5 + i * 11 % 67, 1 + i * 7 % 53, layout, (pattern)(i % 4), 100 - i,
                                   i % 7 < 4 ? 0 : (unsigned)i % 7 - 3, true,
                                   (scan_script)(LIBJPEG_SCANS + i % 3), i % 7 == 3});
    // Long runs of empty bands, and codes of every length.
    expect_on_gpu((recipe){500, 400, layout, BRIGHTEST, 90, .script = LIBJPEG_SCANS});
    expect_on_gpu((recipe){300, 200, layout, NOISE, 100, .script = LIBJPEG_SCANS});
    close_decoders();
}
END_TEST

START_TEST(streams_that_are_slow_to_fall_into_step) {
    open_decoders();
    expect_on_gpu((recipe){263, 241, _i, NOISE, 100});
    expect_on_gpu((recipe){230, 200, _i, EXTREMES, 100, 17, true});
    expect_on_gpu((recipe){601, 403, _i, BRIGHTEST, 90});
    expect_on_gpu((recipe){401, 303, _i, BRIGHTEST, 90, 0, true});
    expect_on_gpu((recipe){501, 403, _i, SMOOTH, 95, 1});
    close_decoders();
}
END_TEST

START_TEST(other_files_go_to_the_cpu) {
    open_decoders();
    ck_assert(!decode_both_ways(make_jpeg((recipe){40, 30, 4, SMOOTH, 90, .script = UNFINISHED_SCANS})));
    ck_assert(
        !decode_both_ways(make_jpeg((recipe){900, 900, 1, BRIGHTEST, 90, .script = NARROW_DEEP_SCANS})));
    ck_assert(!decode_both_ways(make_jpeg((recipe){4, 30, 4, NOISE, 90})));
    for (size_t cut = 1; cut < 9; cut++) {
        gpufilter_bytes jpeg =
            make_jpeg((recipe){40, 30, 4, NOISE, 90, .script = cut % 2 ? LIBJPEG_SCANS : BASELINE});
        ck_assert(!decode_both_ways((gpufilter_bytes){jpeg.data, jpeg.size - cut}));
    }
    close_decoders();
}
END_TEST

// A thousand on a real GPU.
START_TEST(mutated_files_have_the_same_outcome) {
    open_decoders();
    uint32_t seed = (uint32_t)_i << 20;
    int count = runs_large_cases() ? 1000 : 60, on_gpu = 0;
    for (int i = 0; i < count; i++) {
        gpufilter_bytes jpeg =
            make_jpeg((recipe){30 + i % 40, 20 + i % 23, _i % LAYOUTS, i % 3 ? SMOOTH : NOISE, 60 + i % 41,
                               (unsigned)i % 4, i % 2, _i % 2 ? LIBJPEG_SCANS : BASELINE});
        for (int times = 1 + i % 5 / 3; times; times--)
            mutate(&jpeg, &seed);
        on_gpu += decode_both_ways(jpeg);
    }
    ck_assert_int_gt(on_gpu, count / 20);
    close_decoders();
}
END_TEST

// Too slow to simulate. The flat one needs several rounds of synchronising.
START_TEST(photo_sized_images_decode_alike) {
    open_decoders();
    expect_on_gpu((recipe){4001, 3003, _i, BRIGHTEST, 90});
    expect_on_gpu((recipe){4001, 3003, _i, SMOOTH, 92, _i % 2 ? 251 : 0});
    expect_on_gpu((recipe){2001, 1503, _i, NOISE, 100});
    expect_on_gpu((recipe){4001, 3003, _i, SMOOTH, 92, .script = _i % 2 ? MOZJPEG_SCANS : LIBJPEG_SCANS});
    close_decoders();
}
END_TEST

void add_gpu_decoder_tests(Suite *suite) {
    add_large_codec_test(suite, every_edge_quality_and_restart_interval, LAYOUTS);
    add_test(suite, progressive_scripts_with_restarts, LAYOUTS + 1);
    add_large_codec_test(suite, streams_that_are_slow_to_fall_into_step, is_brief() ? 1 : LAYOUTS);
    add_large_codec_test(suite, other_files_go_to_the_cpu, 1);
    add_large_codec_test(suite, mutated_files_have_the_same_outcome, is_brief() ? 2 : 10);
    if (has_large_codecs())
        add_large_test(suite, photo_sized_images_decode_alike, LAYOUTS);
}
