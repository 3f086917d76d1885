// Any format as a stream of gray or RGB rows: a codec, with colour conversion and salvage on top.
#pragma once
#include "io/metadata/colour.h"
#include "io/source.h"

typedef struct {
    const gf_reader_ops *ops;
    gf_reader reader;
    gf_shape shape;         // of the rows that come out
    gf_transform transform; // where this is tables, the rows have yet to go through them
    gf_frame staged;    // the whole image, or one row of another type, where the codec cannot write to the
                        // caller's rows
    bool general_route; // the codec's fast one is no longer tried
    bool given_up;      // salvaging, past the damage
} gf_decoder;

// Both start from the top of the file. Close it whether or not they succeed. The first is only for looking.
bool gf_decoder_read_header(gf_decoder *decoder, gf_source *source, gf_reading asked, gf_error *error);
bool gf_decoder_open(gf_decoder *decoder, gf_source *source, gf_reading asked, gf_error *error);
// For an animation: frees what its last frame took, and makes ready to give this one.
void gf_decoder_turn_to(gf_decoder *decoder, int page);
// Whether the codec's own rows are not yet what comes out.
bool gf_decoder_converts_rows(const gf_decoder *decoder);
size_t gf_decoder_bytes(const gf_decoder *decoder);
bool gf_decoder_read(gf_decoder *decoder, gf_strip rows, gf_error *error);
void gf_decoder_close(gf_decoder *decoder);
