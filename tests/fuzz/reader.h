// Decodes a file, and corrects its metadata as for writing.
#pragma once
#include "io/decoder.h"
#include "io/metadata/originals.h"
#include "tests/fuzz/fuzz.h"

static inline void read_as(gpufilter_format format, const uint8_t *data, size_t size) {
    gf_source input = {.file = gf_file_over(data, size), .format = format};
    gf_decoder decoder;
    gf_frame frame = {0};
    gf_error error = {0};
    gf_reading asked = {1 << 14, .page = size % 7 == 0, .salvage = size % 2, .as_pillow = size % 5 == 0};
    bool ok = gf_decoder_open(&decoder, &input, asked, &error) &&
              gf_frame_new(&frame, decoder.shape, &error) && gf_decoder_read(&decoder, frame.pixels, &error);
    gf_change change = gf_no_change(frame.shape);
    ok = ok && gf_carry_metadata(&decoder.reader.metadata, &change, true,
                                 size % 3 ? format : GPUFILTER_FORMAT_JPEG, &decoder.reader.losses, &error);
    expect(ok || *error.message);
    gf_frame_free(&frame);
    gf_decoder_close(&decoder);
    gf_source_close(&input);
}
