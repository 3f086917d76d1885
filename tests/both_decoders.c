#include "tests/both_decoders.h"

#include <stdlib.h>
#include <string.h>

static gpufilter_context *contexts[2];

void open_decoders(void) {
    sim_reset((sim_settings){0});
    contexts[0] = make_context(
        (gpufilter_config){.backend = GPUFILTER_BACKEND_CPU, .threads = 1, .max_pixels = 20000000},
        &sim_device);
    contexts[1] = make_context((gpufilter_config){.backend = GPUFILTER_BACKEND_GPU,
                                                  .decode = GPUFILTER_DECODE_GPU,
                                                  .threads = 1,
                                                  .max_pixels = 20000000},
                               device_under_test);
}

void close_decoders(void) {
    gpufilter_context_free(contexts[0]);
    gpufilter_context_free(contexts[1]);
}

static void note_warning(void *user, const char *message) {
    snprintf(user, 512, "%s", message);
}

bool decode_both_ways(gpufilter_bytes file) {
    gpufilter_image images[2];
    gf_frame frames[2];
    gf_error errors[2] = {0};
    char warnings[2][512] = {""};
    gpufilter_result result = {.size = sizeof result};
    gpufilter_status status[2];
    for (int i = 0; i < 2; i++) {
        gpufilter_options options = {.size = sizeof options, .on_warning = note_warning, .user = warnings[i]};
        status[i] = gpufilter_load_bytes(contexts[i], NULL, file.data, file.size, &images[i], &options,
                                         &result, &errors[i]);
        ck_assert(status[i] || gf_frame_of(&images[i], "", &frames[i], &errors[i]));
    }
    ck_assert_int_eq(status[0], status[1]);
    ck_assert_str_eq(errors[0].message, errors[1].message);
    ck_assert_str_eq(warnings[0], warnings[1]);
    if (!status[0])
        expect_same(&frames[0], &frames[1], "%dx%d from %zu bytes", result.width, result.height, file.size);
    gpufilter_free(images[0].pixels);
    gpufilter_free(images[1].pixels);
    free(file.data);
    return !status[1] && result.decoded_on_gpu;
}
