// The GPU's PNG decoder against the CPU's.
#include "io/png/chunks.h"
#include "tests/both_decoders.h"
#include "tests/png_recipes.h"
#include "tests/suites.h"

#include <libdeflate.h>
#include <zlib.h>

static void expect_on_gpu(png_recipe how) {
    ck_assert_msg(decode_both_ways(make_png(how)),
                  "left to the CPU: %dx%d, type %d, depth %d, level %d, strategy %d, seed %u", how.width,
                  how.height, how.as.type, how.as.depth, how.level, how.strategy, how.seed);
}

START_TEST(every_storage_filter_and_kind_of_block) {
    open_decoders();
    for (uint32_t seed = (uint32_t)_i; seed < (uint32_t)_i + (runs_large_cases() ? 120 : 16); seed++)
        if (!thinned_out())
            expect_on_gpu(vary_png(png_storages[_i], seed));
    close_decoders();
}
END_TEST

// Several windows, steps and deflate blocks, and more rows than threads.
START_TEST(long_streams) {
    static const png_recipe recipes[] = {
        {{RGB, 8, 3}, 90, 600, ANY_FILTER, 6},
        {{RGBA, 16, 4}, 1100, 9, ANY_FILTER, 1, .seed = 1},
        {{GRAY, 8, 1}, 1030, 260, ANY_FILTER, 9},
        {{GRAY, 8, 1}, 4095, 32, 0, 0},                  // stored, and whole steps
        {{RGBA, 8, 4}, 300, 300, 0, 9, .is_flat = true}, // each byte is a copy of the last
        {{RGB, 8, 3}, 200, 100, ANY_FILTER, 6, Z_FIXED},
        {{RGB, 8, 3}, 200, 100, ANY_FILTER, 6, Z_HUFFMAN_ONLY},
        {{RGBA, 16, 4}, 1350, 9, 2, 9, .seed = 1}, // matches from nearly the whole window back
        {{RGB, 8, 3}, 90, 90, ANY_FILTER, 6, .window_bits = 9},
        {{RGB, 8, 3}, 400, 40, ANY_FILTER, 6, .flush_bytes = 1201},
    };
    open_decoders();
    for (size_t i = 0; i < GF_COUNT(recipes); i++) {
        png_recipe how = recipes[i];
        how.chunk_bytes = 8192;
        expect_on_gpu(how);
    }
    close_decoders();
}
END_TEST

START_TEST(files_of_our_own_and_of_libdeflate) {
    enum { WIDTH = 300, HEIGHT = 120 };
    open_decoders();
    for (pattern kind = 0; kind < PATTERNS; kind++) {
        gf_frame frame = make_frame((gf_shape){WIDTH, HEIGHT, 4, 8}, kind, 1);
        ck_assert(decode_both_ways(encode_frame(&frame, GPUFILTER_FORMAT_PNG, &(gf_metadata){0})));
        gf_bytes rows = {0}, stream = {0};
        gf_error error;
        for (int y = 0; y < HEIGHT; y++)
            ck_assert(gf_bytes_append(&rows, "", 1, &error) &&
                      gf_bytes_append(&rows, gf_row(frame.pixels, y), (size_t)4 * WIDTH, &error));
        ck_assert(gf_bytes_append(&stream, NULL, 2 * rows.size, &error));
        struct libdeflate_compressor *packer = libdeflate_alloc_compressor(12 - 2 * (int)kind);
        stream.size = libdeflate_zlib_compress(packer, rows.data, rows.size, stream.data, stream.size);
        ck_assert(decode_both_ways(
            wrap_png((png_recipe){{RGBA, 8, 4}, WIDTH, HEIGHT, .chunk_bytes = 1 << 20}, stream)));
        libdeflate_free_compressor(packer);
        gf_bytes_free(&rows);
        gf_frame_free(&frame);
    }
    close_decoders();
}
END_TEST

// The stream declares a window of 256 bytes.
static gpufilter_bytes with_matches_beyond_the_window(void) {
    enum { ROW = 1000 };
    uint8_t rows[2 * ROW] = {0}, packed[2 * ROW];
    uint32_t seed = 1;
    for (int i = 1; i < ROW; i++)
        rows[i] = rows[ROW + i] = (uint8_t)next_random(&seed);
    uLongf size = sizeof packed;
    gf_bytes stream = {0};
    gf_error error;
    ck_assert(compress(packed, &size, rows, sizeof rows) == Z_OK &&
              gf_bytes_append(&stream, packed, size, &error));
    gf_put(stream.data, 2, true, 0x081D);
    return wrap_png((png_recipe){{GRAY, 8, 1}, ROW - 1, 2, .chunk_bytes = 8192}, stream);
}

// Most are whole, but would hold up a wave.
START_TEST(other_files_go_to_the_cpu) {
    open_decoders();
    ck_assert(
        !decode_both_ways(make_png((png_recipe){{GRAY, 8, 1}, 1, 5000, ANY_FILTER, 6, .chunk_bytes = 8192})));
    ck_assert(!decode_both_ways(
        make_png((png_recipe){{GRAY, 8, 1}, 20000, 1, ANY_FILTER, 6, .chunk_bytes = 8192})));
    ck_assert(!decode_both_ways(make_png((png_recipe){
        {RGB, 8, 3}, 100, 60, ANY_FILTER, 6, .chunk_bytes = 8192, .flush_bytes = 50, .is_flat = true})));
    ck_assert(!decode_both_ways(with_matches_beyond_the_window()));
    close_decoders();
}
END_TEST

// No stream this short could fill the frame, so the GPU's decoder never takes memory for one.
START_TEST(a_header_that_promises_too_much_costs_little) {
    png_recipe how = {{GRAY, 8, 1}, 256, 4, 0, 6, .chunk_bytes = 8192, .is_flat = true};
    gpufilter_bytes file = make_png(how);
    uint8_t *header = (uint8_t *)file.data + 16;
    gf_put(header + 4, 4, true, 70000);
    gf_put(header + 13, 4, true, gf_png_checksum("IHDR", header, 13));
    open_decoders();
    ck_assert(!decode_both_ways(file));
    ck_assert_uint_lt(sim_status().peak_memory, 16 << 20);
    close_decoders();
}
END_TEST

START_TEST(damaged_files_have_the_same_outcome) {
    open_decoders();
    int count = runs_large_cases() ? 800 : 60, on_gpu = 0;
    for (uint32_t seed = 0; seed < (uint32_t)count; seed++)
        on_gpu += decode_both_ways(make_damaged_png(vary_png(png_storages[seed % PNG_STORAGES], seed), _i));
    // A flipped bit may be padding, or in a chunk that can be done without.
    ck_assert_int_le(on_gpu, _i == 1 || _i >= 4 ? count / 6 : 0);
    close_decoders();
}
END_TEST

START_TEST(photo_sized_images_decode_alike) {
    open_decoders();
    expect_on_gpu((png_recipe){png_storages[_i], 2001, 1503, ANY_FILTER, 1, .chunk_bytes = 65536,
                               .seed = (uint32_t)_i});
    close_decoders();
}
END_TEST

void add_gpu_png_tests(Suite *suite) {
    add_large_codec_test(suite, every_storage_filter_and_kind_of_block, PNG_STORAGES);
    add_large_codec_test(suite, long_streams, 1);
    add_large_codec_test(suite, files_of_our_own_and_of_libdeflate, 1);
    add_large_codec_test(suite, other_files_go_to_the_cpu, 1);
    if (device_under_test == &sim_device)
        add_large_codec_test(suite, a_header_that_promises_too_much_costs_little, 1);
    add_large_codec_test(suite, damaged_files_have_the_same_outcome, PNG_DAMAGES);
    if (has_large_codecs())
        add_large_test(suite, photo_sized_images_decode_alike, COMMON_STORAGES);
}
