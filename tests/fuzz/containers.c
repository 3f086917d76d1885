// Our own walks over JPEG segments and scans, PNG chunks, BMP headers, GIF blocks and the boxes of HEIC and
// AVIF.
#include "io/heif/survey.h"
#include "tests/fuzz/reader.h"

static void survey(const uint8_t *data, size_t size) {
    gf_file file = gf_file_over(data, size);
    gf_reader reader = {&file};
    gf_heif_facts facts;
    gf_error error = {0};
    expect(gf_heif_survey(&reader, 0, &facts, &error) ? facts.orientation >= 1 && facts.orientation <= 8
                                                      : *error.message);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (gf_starts_with(data, size, "\xFF\xD8\xFF", 3))
        read_as(GPUFILTER_FORMAT_JPEG, data, size);
    else if (gf_starts_with(data, size, "\x89PNG\r\n\x1A\n", 8))
        read_as(GPUFILTER_FORMAT_PNG, data, size);
    else if (gf_starts_with(data, size, "BM", 2))
        read_as(GPUFILTER_FORMAT_BMP, data, size);
    else if (gf_starts_with(data, size, "GIF8", 4) &&
             !gpufilter_format_check(GPUFILTER_FORMAT_GIF, false, NULL))
        read_as(GPUFILTER_FORMAT_GIF, data, size);
    else
        survey(data, size);
    return 0;
}
