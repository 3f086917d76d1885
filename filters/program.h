// A chain lowered for one image: the primitives to run, with their weights.
#pragma once
#include "core/change.h"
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

// Whose preprocessing a chain follows: how it reads files, and rounds sizes and centres.
typedef enum { GF_LIKE_NONE, GF_LIKE_TORCHVISION, GF_LIKE_TRANSFORMERS } gf_like;
// Which pass of a resize comes first. Each is named for a version of Pillow.
typedef enum { GF_PILLOW_11 = 11, GF_PILLOW_12, GF_PILLOW_13 } gf_pass_order;

typedef struct {
    gf_stage *stages;
    int count;
    gf_shape input, shape; // `shape` is what the last stage gives
    gpufilter_border border;
    uint8_t background[3];
    gf_like like;
    gf_pass_order pass_order; // 0 is as GF_PILLOW_11
    uint64_t max_pixels;
    size_t max_table_bytes;     // 0 for no limit
    struct gf_axis_cache *axes; // or NULL
    bool bilevel;               // opaque 8-bit gray, with only black and white
} gf_program;

// Appends a stage whose input is the program's shape so far. The pointer holds until the next one is added.
// Its table starts as zeros.
gf_stage *gf_program_add(gf_program *program, const gf_primitive *primitive, gf_shape to, size_t table_bytes,
                         gf_error *error);
void gf_program_free(gf_program *program);
gf_change gf_program_change(const gf_program *program);
// On one core, roughly.
double gf_program_cpu_seconds(const gf_program *program, gf_isa isa);

gf_span gf_stage_rows_needed(const gf_stage *stage, gf_span out);

// What it reads.
static inline gf_shape gf_stage_input(const gf_stage *stage) {
    gf_shape shape = stage->work.from;
    shape.channels = stage->work.gray_input ? 3 : shape.channels;
    return shape;
}

// Write a band (see gf_band_words_across) for each of the weights' low `bytes`, and return the end.
int32_t *gf_pack_band_across(int32_t *out, const int32_t *weights, gf_shape shape, int radius, int bytes);
int32_t *gf_pack_band_down(int32_t *out, const int32_t *weights, int radius, int bytes);
