// The project's own PNG encoder, and the GPU's JPEG encoder, against libpng and libjpeg-turbo.
#include "io/bytes.h"
#include "io/png/deflate.h"
#include "tests/suites.h"
#include "tests/support.h"

#include <stdlib.h>
#include <string.h>
#include <zlib.h>

typedef struct {
    gpufilter_context *cpu, *gpu;
} encoders;

static encoders open_encoders(void) {
    sim_reset((sim_settings){0});
    return (encoders){
        make_context((gpufilter_config){.backend = GPUFILTER_BACKEND_CPU, .threads = 3}, &sim_device),
        make_context((gpufilter_config){.backend = GPUFILTER_BACKEND_GPU}, device_under_test)};
}

static void close_encoders(encoders both) {
    gpufilter_context_free(both.cpu);
    gpufilter_context_free(both.gpu);
}

static void expect_read_back(encoders both, const gf_frame *frame, const char *chain, gpufilter_bytes png) {
    gpufilter_image loaded;
    gf_frame actual, expected = run_reference(chain, GPUFILTER_BORDER_CLAMP, frame);
    gf_error error;
    ck_assert_ok(gpufilter_load_bytes(both.cpu, NULL, png.data, png.size, &loaded, NULL, NULL, &error),
                 error);
    ck_assert(gf_frame_of(&loaded, "", &actual, &error));
    expect_same(&expected, &actual, "read back");
    gf_frame_free(&expected);
    gpufilter_free(loaded.pixels);
}

// Frees the frame, and returns the file's size.
static size_t expect_same_bytes(encoders both, gf_frame frame, const char *text, gpufilter_options options) {
    gpufilter_chain *chain = make_chain(text, GPUFILTER_BORDER_CLAMP);
    gpufilter_image image = gf_image_of(&frame);
    gpufilter_bytes cpu, gpu;
    gpufilter_result result = {.size = sizeof result};
    gf_error error;
    options.size = sizeof options;
    ck_assert_ok(gpufilter_save_bytes(both.cpu, chain, &image, &cpu, &options, NULL, &error), error);
    ck_assert_ok(gpufilter_save_bytes(both.gpu, chain, &image, &gpu, &options, &result, &error), error);
    ck_assert_int_eq(result.encoded_on_gpu, options.format == GPUFILTER_FORMAT_JPEG || has_large_codecs());
    if (options.format != GPUFILTER_FORMAT_JPEG)
        expect_read_back(both, &frame, text, cpu);
    ck_assert_msg(cpu.size == gpu.size && !memcmp(cpu.data, gpu.data, cpu.size),
                  "%dx%dx%d at %d bits, quality %d, %d: %zu bytes against %zu", image.width, image.height,
                  image.channels, image.depth, options.quality, options.subsampling, gpu.size, cpu.size);
    gpufilter_free(cpu.data);
    gpufilter_free(gpu.data);
    gpufilter_chain_free(chain);
    gf_frame_free(&frame);
    return cpu.size;
}

static size_t expect_same_png(encoders both, gf_frame frame) {
    return expect_same_bytes(both, frame, "", (gpufilter_options){0});
}

START_TEST(png_of_every_type_and_pattern) {
    encoders both = open_encoders();
    for (int kind = 0; kind < PATTERNS; kind++) {
        expect_same_png(both, make_frame(shape_of_type(_i, 1, 1), (pattern)kind, 1));
        expect_same_png(both, make_frame(shape_of_type(_i, 1 + kind, 41), (pattern)kind, 4));
        expect_same_png(both, make_frame(shape_of_type(_i, 131, 97), (pattern)kind, 2));
        expect_same_bytes(both, make_frame(shape_of_type(_i, 61 + kind, 30), (pattern)kind, 3),
                          "threshold 99", (gpufilter_options){0});
    }
    close_encoders(both);
}
END_TEST

// One row of gray is filtered against its left neighbour, so this gives deflate the bytes that a test
// chooses.
static gf_frame frame_of_residues(const uint8_t *residues, int count) {
    gf_frame frame = make_frame((gf_shape){count, 1, 1, 8}, BRIGHTEST, 0);
    for (int x = 0, sample = 0; x < count; x++)
        set_sample(&frame, x, 0, 0, sample = (sample + residues[x]) % 256);
    return frame;
}

// Literals, runs and copies, in shares that vary.
static void mix_residues(uint8_t *residues, int count, uint32_t seed) {
    uint32_t alphabet = 2U << next_random(&seed) % 8, longest = 4U << next_random(&seed) % 9,
             literals = next_random(&seed) % 64 + 1;
    for (int at = 0; at < count;) {
        uint32_t choice = next_random(&seed) % (literals + 2),
                 length = choice < 2 && at ? next_random(&seed) % longest : 0;
        int distance =
            choice && at ? 1 + (int)(next_random(&seed) % (uint32_t)at) / (1 << next_random(&seed) % 12) : 1;
        for (; length-- && at < count - 1; at++)
            residues[at] = residues[at - distance];
        residues[at++] = (uint8_t)(next_random(&seed) % alphabet);
    }
}

START_TEST(png_around_every_boundary) {
    static const int edges[] = {4,
                                8,
                                64,
                                GF_SEGMENT,
                                GF_HASH_ROUND,
                                GF_PROBE_SEGMENTS * GF_SEGMENT,
                                GF_DEFLATE_BLOCK,
                                GF_IDAT_BLOCKS * GF_DEFLATE_BLOCK};
    static uint8_t residues[GF_IDAT_BLOCKS * GF_DEFLATE_BLOCK + 8];
    encoders both = open_encoders();
    uint32_t seed = 1000 * (uint32_t)_i;
    for (size_t i = 0; i < GF_COUNT(edges); i++)
        for (int count = edges[i] - 2; count <= edges[i] + 5; count++) {
            mix_residues(residues, count, seed++);
            if (!thinned_out())
                expect_same_png(both, frame_of_residues(residues, count));
        }
    close_encoders(both);
}
END_TEST

// The rows are plain; noise; nearly the one above; that on the left and plain on the right; and plain again.
START_TEST(png_rows_take_the_filter_that_suits_them) {
    static const uint8_t expected[] = {GF_FILTER_SUB, GF_FILTER_PAETH, GF_FILTER_UP, GF_FILTER_PAETH,
                                       GF_FILTER_SUB};
    encoders both = open_encoders();
    gf_shape shape = shape_of_type(_i, 600 + _i, GF_COUNT(expected));
    gf_frame frame = make_frame(shape, NOISE, 1);
    for (int x = 0; x < shape.width; x++)
        for (int c = 0; c < shape.channels; c++) {
            set_sample(&frame, x, 0, c, 7);
            set_sample(&frame, x, 2, c, x % 10 ? sample_at(&frame, x, 1, c) : 0);
            set_sample(&frame, x, 3, c, x < 400 ? sample_at(&frame, x, 2, c) : 99);
            set_sample(&frame, x, 4, c, 200);
        }
    gpufilter_image image = gf_image_of(&frame);
    gpufilter_bytes png;
    gf_error error;
    ck_assert_ok(gpufilter_save_bytes(both.gpu, NULL, &image, &png, NULL, NULL, &error), error);
    static uint8_t stream[GF_DEFLATE_BLOCK];
    const uint8_t *zlib_header = memmem(png.data, png.size, "IDAT", 4), *blocks = zlib_header + 4 + 2 + 4 + 8;
    z_stream inflater = {(Bytef *)blocks, (uInt)gf_get(blocks - 8, 4, true), .next_out = stream,
                         sizeof stream};
    ck_assert(inflateInit2(&inflater, -MAX_WBITS) == Z_OK && inflate(&inflater, Z_SYNC_FLUSH) == Z_OK);
    inflateEnd(&inflater);
    for (int y = 0; y < shape.height; y++)
        ck_assert_int_eq(stream[y * (gf_row_bytes(shape) + 1)], expected[y]);
    gpufilter_free(png.data);
    expect_same_png(both, frame);
    close_encoders(both);
}
END_TEST

// Counts that follow Fibonacci's numbers ask for a code of 20 bits.
START_TEST(png_codes_keep_to_the_length_limit) {
    static uint8_t residues[GF_DEFLATE_BLOCK];
    int count = 0;
    uint32_t seed = 1;
    for (int value = 0, times = 2, before = 1; value < 19; value++, times += before, before = times - before)
        for (int i = 0; i < times; i++, count++) {
            int place = (int)(next_random(&seed) % (uint32_t)(count + 1));
            residues[count] = residues[place];
            residues[place] = (uint8_t)(value + 10);
        }
    encoders both = open_encoders();
    ck_assert_uint_lt(expect_same_png(both, frame_of_residues(residues, count)), (size_t)count * 2 / 5);
    close_encoders(both);

    gf_deflate_code code;
    uint32_t counts[GF_SYMBOLS] = {2, 2}, space = 0;
    for (int symbol = 2; symbol < 21; symbol++)
        counts[symbol] = counts[symbol - 1] + counts[symbol - 2];
    gf_make_code(gf_huffman_in(code.literal_room, GF_DISTANCES), counts, GF_DISTANCES, GF_LONGEST_CODE,
                 code.codes);
    for (int symbol = 0; symbol < 21; symbol++)
        space += 1U << (GF_LONGEST_CODE - (code.codes[symbol] & 255));
    ck_assert_uint_eq(code.codes[0] & 255, GF_LONGEST_CODE);
    ck_assert_uint_eq(space, 1U << GF_LONGEST_CODE);
}
END_TEST

START_TEST(png_of_noise_stays_within_its_bound_over_several_windows) {
    encoders both = open_encoders();
    size_t stream = 800 * (3 * 900 + 1),
           size = expect_same_png(both, make_frame((gf_shape){900, 800, 3, 8}, NOISE, 1));
    ck_assert_uint_gt(size, stream);
    ck_assert_uint_le(
        size, stream + GF_CEIL_DIV(stream, GF_DEFLATE_BLOCK) * (GF_IDAT_BOUND - GF_DEFLATE_BLOCK) + 77);
    ck_assert_uint_lt(expect_same_png(both, make_frame((gf_shape){900, 200, 3, 8}, BRIGHTEST, 1)), 2000);
    close_encoders(both);
}
END_TEST

static void expect_same_jpeg(encoders both, int layout, int width, int height, pattern kind, int quality) {
    gpufilter_options options = {.format = GPUFILTER_FORMAT_JPEG,
                                 .quality = quality,
                                 .subsampling = (int[]){0, 420, 422, 444}[layout]};
    expect_same_bytes(both, make_frame((gf_shape){width, height, layout ? 3 : 1, 8}, kind, (uint32_t)quality),
                      "", options);
}

START_TEST(jpeg_equals_libjpeg_at_every_quality_and_edge) {
    encoders both = open_encoders();
    for (int quality = 1; quality <= 100; quality++)
        if (!thinned_out())
            expect_same_jpeg(both, _i, 1 + quality % 35, 1 + quality * 7 % 34, (pattern)(quality % 4),
                             quality);
    // Several pieces, with a last one of a single unit; and several windows.
    for (int kind = 0; kind < 4; kind++) {
        expect_same_jpeg(both, _i, (int[]){511 * 8, 83 * 16, 127 * 16, 169 * 8}[_i], 3, (pattern)kind, 100);
        expect_same_jpeg(both, _i, 263 + kind, 246 + kind, (pattern)kind, 100 - 25 * kind);
    }
    close_encoders(both);
}
END_TEST

// Too slow to simulate.
START_TEST(photo_sized_images_encode_alike) {
    encoders both = open_encoders();
    for (int layout = 0; layout < 4; layout++)
        expect_same_jpeg(both, layout, 3001, 2002, (pattern)_i, 100 - 3 * _i);
    expect_same_png(both, make_frame(shape_of_type(_i + 2, 3001, 2002), (pattern)_i, 1));
    close_encoders(both);
}
END_TEST

void add_codecs_tests(Suite *suite) {
    add_large_codec_test(suite, png_of_every_type_and_pattern, PIXEL_TYPES);
    add_large_codec_test(suite, png_around_every_boundary, 3);
    add_large_codec_test(suite, png_rows_take_the_filter_that_suits_them, PIXEL_TYPES);
    add_large_codec_test(suite, png_codes_keep_to_the_length_limit, 1);
    add_large_codec_test(suite, png_of_noise_stays_within_its_bound_over_several_windows, 1);
    add_test(suite, jpeg_equals_libjpeg_at_every_quality_and_edge, 4);
    add_large_test(suite, photo_sized_images_encode_alike, PATTERNS);
}
