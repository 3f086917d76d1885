// Our own walks over JPEG segments and scans, PNG chunks and BMP headers.
#include "tests/fuzz/reader.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (gf_starts_with(data, size, "\xFF\xD8\xFF", 3))
        read_as(GPUFILTER_FORMAT_JPEG, data, size);
    else if (gf_starts_with(data, size, "\x89PNG\r\n\x1A\n", 8))
        read_as(GPUFILTER_FORMAT_PNG, data, size);
    else if (gf_starts_with(data, size, "BM", 2))
        read_as(GPUFILTER_FORMAT_BMP, data, size);
    return 0;
}
