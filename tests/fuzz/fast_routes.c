// A PNG or a JPEG by the CPU's fast route and by the general one. The outcome is the same.
#include "tests/fuzz/checksums.h"
#include "tests/fuzz/fuzz.h"
#include "tests/routes.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    uint8_t *copy = size > 8 ? malloc(size) : NULL;
    if (!copy)
        return -1;
    bool fast;
    memcpy(copy, data, size);
    if (*data != 0xFF)
        mend_checksums(copy, size);
    expect(routes_agree(*data == 0xFF ? GPUFILTER_FORMAT_JPEG : GPUFILTER_FORMAT_PNG, copy, size, &fast));
    free(copy);
    return 0;
}
