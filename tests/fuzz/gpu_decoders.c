// A JPEG or a PNG through the CPU's decoder, and through the GPU's on the simulated device. The outcome is
// the same.
#include "core/frame.h"
#include "engine/context.h"
#include "tests/fuzz/checksums.h"
#include "tests/fuzz/fuzz.h"
#include "tests/sim/sim.h"

static gpufilter_context *open_context(gpufilter_backend backend) {
    gpufilter_config config = {sizeof config, backend, GPUFILTER_DECODE_GPU, .threads = 1,
                               .max_pixels = 10000};
    gpufilter_context *context;
    gf_error error;
    expect(gf_context_new(&config, &sim_device, &context, &error));
    context->gpus->memory.exact = context->gpus->pinned.exact = true;
    return context;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    uint8_t *copy = size > 8 && (data[0] == 0xFF || data[0] == 0x89) ? malloc(size) : NULL;
    if (!copy)
        return -1;
    memcpy(copy, data, size);
    if (*data != 0xFF)
        mend_checksums(copy, size);
    gpufilter_image images[2];
    gf_error errors[2] = {0};
    for (int i = 0; i < 2; i++) {
        gpufilter_context *context = open_context(i ? GPUFILTER_BACKEND_GPU : GPUFILTER_BACKEND_CPU);
        gpufilter_load_bytes(context, NULL, copy, size, &images[i], NULL, NULL, &errors[i]);
        gpufilter_context_free(context);
    }
    expect(errors[0].status == errors[1].status && !strcmp(errors[0].message, errors[1].message));
    for (size_t y = 0; y < (size_t)images[0].height; y++)
        expect(!memcmp((uint8_t *)images[0].pixels + y * images[0].stride,
                       (uint8_t *)images[1].pixels + y * images[1].stride,
                       (size_t)images[0].width * (size_t)(images[0].channels * images[0].depth / 8)));
    gpufilter_free(images[0].pixels);
    gpufilter_free(images[1].pixels);
    free(copy);
    return 0;
}
