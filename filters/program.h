// A chain lowered for one image: the primitives to run, with their weights.
#pragma once
#include "core/error.h"
#include "filters/primitive.h"

// Fills a table of samples from the count of each sample value.
typedef void gf_table_builder(const uint64_t *counts, int depth, uint8_t *table);

typedef struct {
    const gf_primitive *primitive;
    gf_work work; // without strips or scratch; the table is in host memory
    size_t table_bytes;
    // Makes this stage a survey: its output is counts, and the next stage gets the same input as it did.
    gf_table_builder *builds_next_table;
} gf_stage;

typedef struct {
    gf_stage *stages;
    int count;
    gf_shape input, shape; // `shape` is what the last stage gives
    gpufilter_border border;
    uint8_t background[3];
    uint64_t max_pixels;
    size_t max_table_bytes; // 0 for no limit
    bool bilevel;           // opaque 8-bit gray, with only black and white
    bool transposed;        // the input's rows have become columns
} gf_program;

// Appends a stage whose input is the program's shape so far. The pointer holds until the next one is added.
// Its table starts as zeros.
gf_stage *gf_program_add(gf_program *program, const gf_primitive *primitive, gf_shape to, size_t table_bytes,
                         gf_error *error);
void gf_program_free(gf_program *program);

gf_span gf_stage_rows_needed(const gf_stage *stage, gf_span out);

// Writes one column of `taps` weights, `stride` apart, in quad form (see gf_quad_reach). Returns the end.
uint8_t *gf_pack_quad_weights(uint8_t *out, const int32_t *weights, int taps, int stride, int weight_bytes);
