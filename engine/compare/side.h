// One of two sources that are being compared: a page of it, upright, as a band of rows that slides down.
#pragma once
#include "engine/input.h"
#include "filters/program.h"

enum { GF_BAND_ROWS = 64 };

typedef struct {
    gpufilter_source from;
    gf_input input;
    gf_job job;
    gf_program program; // turns it and converts its colours
    int pages;
    gf_frame rows; // has the page's shape, and the rows that are at hand
    gf_losses losses;
    gf_error warning;
} gf_side;

// Close it whether or not this succeeds. An error of any of these has the source's path.
bool gf_side_open(gf_side *side, gpufilter_context *context, const gpufilter_source *from,
                  const gpufilter_options *options, gf_error *error);
// Reads the page's header, and allocates nothing that grows with it.
bool gf_side_turn_to(gf_side *side, int page, gf_error *error);
// What reading the page takes, in bands or whole.
size_t gf_side_bytes(const gf_side *side, bool whole);
// Brings these rows to hand, if it has them. Spans come in order, and are a band and its reach, or
// everything.
bool gf_side_fetch(gf_side *side, gf_span wanted, gf_error *error);
// Frees the rows, and takes note of what the reader had to say.
void gf_side_rest(gf_side *side);
void gf_side_close(gf_side *side);
