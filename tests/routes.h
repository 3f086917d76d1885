// Decodes a file by the CPU's fast route and by the general one alone, for tests and the fuzzer.
#pragma once
#include "io/decoder.h"
#include <string.h>

typedef struct {
    gf_frame frame;
    gf_error error, warning;
    gf_losses losses;
    bool fast; // the general route read no row
} decoding;

static inline decoding decode_by(bool general_route, gf_source source, int strip_rows) {
    gf_decoder decoder;
    decoding outcome = {0};
    bool ok = gf_decoder_open(&decoder, &source, (gf_reading){1 << 20}, &outcome.error) &&
              gf_frame_new(&outcome.frame, decoder.shape, &outcome.error);
    decoder.general_route = general_route;
    for (int top = 0; ok && top < decoder.shape.height; top += strip_rows) {
        gf_span span = {top, GF_MIN(top + strip_rows, decoder.shape.height)};
        ok = gf_decoder_read(&decoder, gf_substrip(outcome.frame.pixels, span), &outcome.error);
    }
    outcome.fast = ok && !decoder.general_route;
    outcome.warning = decoder.reader.warning;
    outcome.losses = decoder.reader.losses;
    gf_decoder_close(&decoder);
    return outcome;
}

// Whether both give the same pixels, warning and losses, or the same error.
static inline bool routes_agree(gpufilter_format format, const uint8_t *data, size_t size, bool *fast) {
    gf_source source = {.file = gf_file_over(data, size), .format = format};
    decoding ours = decode_by(false, source, 1 + (int)(size % 23)), judge = decode_by(true, source, 1 << 20);
    bool same = ours.error.status == judge.error.status && !strcmp(ours.error.message, judge.error.message);
    if (same && !ours.error.status) {
        same =
            !strcmp(ours.warning.message, judge.warning.message) && ours.losses.parts == judge.losses.parts;
        for (int y = 0; y < ours.frame.shape.height; y++)
            same &= !memcmp(gf_row(ours.frame.pixels, y), gf_row(judge.frame.pixels, y),
                            (size_t)gf_row_bytes(ours.frame.shape));
    }
    // zlib refuses a Huffman code with gaps. ISA-L reads on, and the checksum then vouches for the pixels.
    same |= ours.fast && format == GPUFILTER_FORMAT_PNG && strstr(judge.error.message, " set)");
    gf_frame_free(&ours.frame);
    gf_frame_free(&judge.frame);
    *fast = ours.fast;
    return same;
}
