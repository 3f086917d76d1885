#include "tests/support.h"
#include "tests/fixtures.h"

#include "engine/compare/compare.h"
#include "filters/chain.h"
#include "io/decoder.h"
#include "io/encoder.h"
#include "io/save.h"
#include <dirent.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

uint32_t next_random(uint32_t *seed) {
    uint32_t mixed = *seed += 0x9E3779B9;
    mixed = (mixed ^ mixed >> 16) * 0x85EBCA6B;
    mixed = (mixed ^ mixed >> 13) * 0xC2B2AE35;
    return mixed ^ mixed >> 16;
}

gf_shape shape_of_type(int type, int width, int height) {
    return (gf_shape){width, height, type % 4 + 1, type % PIXEL_TYPES < 4 ? 8 : 16};
}

static gf_frame tight_frame(gf_shape shape) {
    size_t pitch = (size_t)gf_row_bytes(shape), bytes = pitch * (size_t)shape.height;
    uint8_t *data = malloc(bytes);
    ck_assert_ptr_nonnull(data);
    return (gf_frame){shape, {memset(data, 0x5C, bytes), pitch, {0, shape.height}}};
}

int sample_at(const gf_frame *frame, int x, int y, int channel) {
    return (int)gf_load_sample(gf_row(frame->pixels, y), x * frame->shape.channels + channel,
                               frame->shape.depth);
}

void set_sample(const gf_frame *frame, int x, int y, int channel, int value) {
    gf_store_sample(gf_row(frame->pixels, y), x * frame->shape.channels + channel, frame->shape.depth,
                    (uint32_t)value);
}

gf_frame make_frame(gf_shape shape, pattern kind, uint32_t seed) {
    gf_frame frame = tight_frame(shape);
    uint32_t max = gf_max_sample(shape.depth);
    for (int y = 0; y < shape.height; y++)
        for (int x = 0; x < shape.width; x++)
            for (int c = 0; c < shape.channels; c++) {
                uint32_t noise = next_random(&seed), value = noise & max;
                if (kind == EXTREMES || kind == BRIGHTEST)
                    value = kind == BRIGHTEST || noise & 256 ? max : 0;
                else if (kind == SMOOTH)
                    value = (uint32_t)((x * (c + 1) + 2 * y) % 200 * gf_level_scale(shape.depth)) +
                            noise % (max / 20);
                else if (kind == FAINT_ALPHA && c == gf_colours(shape))
                    value = noise >> 28 < 3 ? noise >> 20 & 15 : 0;
                else if (kind == CUTOUT && c == gf_colours(shape) && noise >> 22)
                    value = (x / 53 + y / 29) % 2 ? 0 : max;
                set_sample(&frame, x, y, c, (int)value);
            }
    return frame;
}

gf_frame frame_of_samples(gf_shape shape, const int *samples) {
    gf_frame frame = tight_frame(shape);
    for (int i = 0; i < gf_row_samples(shape) * shape.height; i++)
        gf_store_sample(frame.pixels.data, i, shape.depth, (uint32_t)samples[i]);
    return frame;
}

gpufilter_chain *make_chain(const char *text, gpufilter_border border) {
    gpufilter_chain *chain = gpufilter_chain_new();
    gpufilter_chain_set_border(chain, border);
    char *copy = strdup(text), *steps;
    for (char *step = strtok_r(copy, "|", &steps); step; step = strtok_r(NULL, "|", &steps)) {
        char *words;
        const char *name = strtok_r(step, " ", &words), *argument = strtok_r(NULL, " ", &words);
        gf_error error;
        ck_assert_ok(gpufilter_chain_add(chain, name, with_fixture(argument), &error), error);
    }
    free(copy);
    return chain;
}

gf_shape output_shape(const gpufilter_chain *chain, gf_shape input) {
    gf_error error;
    gf_program program = gf_chain_start(chain, input, &(gpufilter_config){.max_pixels = UINT64_MAX});
    ck_assert_msg(gf_chain_lower(chain, &program, &error), "%s", error.message);
    gf_program_free(&program);
    return program.shape;
}

gpufilter_context *make_context(gpufilter_config config, const gf_device_api *device) {
    gpufilter_context *context;
    gf_error error;
    config.size = sizeof config;
    ck_assert_msg(gf_context_new(&config, device, &context, &error), "%s", error.message);
    context->heap.exact = context->gpus->memory.exact = true;
    // Pinning is too slow on a real GPU to do it for every case, and no kernel sees that memory.
    context->gpus->pinned.exact = device == &sim_device;
    return context;
}

// A blank image, which cannot be trimmed, comes back as it is.
static gf_frame run_to_unknown_size(gpufilter_context *context, const gpufilter_chain *chain,
                                    const gf_frame *input) {
    gpufilter_image in = gf_image_of(input), out;
    gf_frame made = *input;
    gf_error error;
    if (gpufilter_load_pixels(context, chain, &in, &out, NULL, NULL, &error))
        ck_assert_msg(strstr(error.message, "blank"), "%s", error.message);
    else
        ck_assert(gf_frame_of(&out, "output", &made, &error));
    gf_frame output = tight_frame(made.shape);
    gf_copy_rows(output.pixels, made.pixels, made.pixels.span, made.shape);
    gpufilter_free(out.pixels);
    return output;
}

gf_frame run_chain(gpufilter_context *context, const gpufilter_chain *chain, const gf_frame *input) {
    for (int i = 0; i < chain->count; i++)
        if (!strcmp(chain->steps[i].filter->info.name, "trim"))
            return run_to_unknown_size(context, chain, input);
    gf_frame output = tight_frame(output_shape(chain, input->shape));
    gpufilter_image in = gf_image_of(input), out = gf_image_of(&output);
    gf_error error;
    ck_assert_ok(gpufilter_run_pixels(context, chain, &in, &out, NULL, NULL, &error), error);
    return output;
}

gf_frame run_reference(const char *text, gpufilter_border border, const gf_frame *input) {
    gpufilter_context *context = make_context(
        (gpufilter_config){.backend = GPUFILTER_BACKEND_REFERENCE, .threads = 1, .max_memory = 1 << 30},
        &sim_device);
    gpufilter_chain *chain = make_chain(text, border);
    gf_frame output = run_chain(context, chain, input);
    gpufilter_chain_free(chain);
    gpufilter_context_free(context);
    return output;
}

void save_frame(const char *path, const gf_frame *frame) {
    gf_outputs outputs;
    gf_outputs_init(&outputs);
    gf_error error;
    ck_assert_msg(gf_save(&outputs, path, gpufilter_format_of_path(path), frame, &error), "%s",
                  error.message);
}

gpufilter_bytes encode_frame(const gf_frame *frame, gpufilter_format format, const gf_metadata *metadata) {
    gf_file file = {0};
    gf_encoder encoder;
    gf_error error;
    gf_writer writer = {&file, frame->shape, metadata, &(gpufilter_options){0}};
    ck_assert_msg(gf_encoder_open(&encoder, format, writer, &error) &&
                      gf_encoder_write(&encoder, frame->pixels, &error),
                  "%s", error.message);
    gf_encoder_close(&encoder);
    return gf_file_take(&file);
}

gf_frame load_frame(const char *path) {
    gf_source input;
    gf_decoder decoder = {0};
    gf_frame frame = {0};
    gf_error error;
    ck_assert_msg(gf_source_open(&input, &(gpufilter_source){.path = path}, &error) &&
                      gf_decoder_open(&decoder, &input, (gf_reading){UINT64_MAX}, &error) &&
                      gf_frame_new(&frame, decoder.shape, &error) &&
                      gf_decoder_read(&decoder, frame.pixels, &error),
                  "%s: %s", path, error.message);
    gf_decoder_close(&decoder);
    gf_source_close(&input);
    return frame;
}

static char scratch[64];
static int home = -1;

void expect_same(const gf_frame *expected, const gf_frame *actual, const char *format, ...) {
    gf_comparison exactly = {.exact = true};
    gf_difference difference = gf_compare(expected, actual, exactly);
    if (!difference.pixels && gf_same_shape(expected->shape, actual->shape))
        return;
    char label[512], path[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(label, sizeof label, format, arguments);
    va_end(arguments);
    gf_frame map;
    gf_error error;
    ck_assert(gf_draw_heatmap(expected, actual, exactly, 1, &map, &error) && (home < 0 || fchdir(home) == 0));
    mkdir("build", 0777);
    mkdir("build/failures", 0777);
    const gf_frame *frames[] = {expected, actual, &map};
    const char *names[] = {"expected", "actual", "difference"};
    for (size_t i = 0; i < GF_COUNT(frames); i++) {
        snprintf(path, sizeof path, "build/failures/%s-%d-%s.png", tcase_name(), getpid(), names[i]);
        save_frame(path, frames[i]);
    }
    ck_abort_msg("%s: %llu pixels differ, the first at %d,%d; see %s", label,
                 (unsigned long long)difference.pixels, difference.first_x, difference.first_y, path);
}

void expect_samples(const gf_frame *actual, const int *samples, size_t count) {
    ck_assert_uint_eq(gf_pixel_count(actual->shape) * (size_t)actual->shape.channels, count);
    int row = gf_row_samples(actual->shape);
    for (int i = 0; i < (int)count; i++) {
        int found = (int)gf_load_sample(gf_row(actual->pixels, i / row), i % row, actual->shape.depth);
        ck_assert_msg(found == samples[i], "sample %d is %d, not %d", i, found, samples[i]);
    }
}

void enter_scratch_folder(void) {
    snprintf(scratch, sizeof scratch, "/tmp/gpufilter-test-XXXXXX");
    home = open(".", O_RDONLY | O_CLOEXEC);
    ck_assert(mkdtemp(scratch) && chdir(scratch) == 0);
}

int files_in_folder(void) {
    DIR *folder = opendir(".");
    int count = -2; // . and ..
    while (readdir(folder))
        count++;
    closedir(folder);
    return count;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place) {
    (void)status, (void)kind, (void)place;
    return remove(path);
}

void leave_scratch_folder(void) {
    ck_assert(fchdir(home) == 0 && nftw(scratch, remove_entry, 8, FTW_DEPTH | FTW_PHYS) == 0 &&
              close(home) == 0);
    home = -1;
}

gf_bytes read_whole(const char *path) {
    FILE *file = fopen(path, "rbe");
    struct stat status;
    gf_bytes bytes = {0};
    gf_error error;
    ck_assert_msg(file && stat(path, &status) == 0 &&
                      gf_bytes_append(&bytes, NULL, (size_t)status.st_size, &error) &&
                      fread(bytes.data, 1, bytes.size, file) == bytes.size,
                  "cannot read %s", path);
    fclose(file);
    return bytes;
}

void write_whole(const char *path, const void *data, size_t size) {
    FILE *file = fopen(path, "wbe");
    ck_assert(file && fwrite(data, 1, size, file) == size && fclose(file) == 0);
}
