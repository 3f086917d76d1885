#include "tests/fuzz/reader.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (size >= 2 && data[0] == 'P' && data[1] >= '1' && data[1] <= '7')
        read_as(GPUFILTER_FORMAT_PAM, data, size);
    return 0;
}
