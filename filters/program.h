// A chain lowered for one image: the primitives to run, with their weights.
#pragma once
#include "core/change.h"
#include "core/frame.h"
#include "filters/primitive.h"

// Fills a table of samples from the count of each sample value.
typedef void gf_table_builder(const uint64_t *counts, int depth, uint8_t *table);

typedef struct {
    const gf_primitive *primitive;
    gf_work work; // without strips or scratch; the table is in host memory
    size_t table_bytes;
    // Makes this stage a survey: its output is counts, and the next stage gets the same input as it did.
    gf_table_builder *builds_next_table;
    bool is_detour; // into or out of linear light, which changes nothing in the end
} gf_stage;

// Whose preprocessing a chain follows: how it reads files, and rounds sizes and centres.
typedef enum { GF_LIKE_NONE, GF_LIKE_TORCHVISION, GF_LIKE_TRANSFORMERS } gf_like;
// Which pass of a resize comes first. Each is named for a version of Pillow.
typedef enum { GF_PILLOW_11 = 11, GF_PILLOW_12, GF_PILLOW_13 } gf_pass_order;

typedef struct {
    uint8_t rgb[3];
    bool transparent; // where it fills; where alpha is removed, `rgb` still shows
} gf_colour;

// What a step has learned from the pixels.
typedef struct {
    bool known;
    gf_box region;
    double degrees;
} gf_finding;

struct gf_program;
typedef bool gf_row_taker(void *user, gf_strip rows, gf_error *error);
typedef struct gf_viewer {
    // Gives the rows that the program makes so far, in order: of this page, or of an animation's every frame.
    bool (*show)(struct gf_viewer *viewer, struct gf_program *program, bool all_frames, gf_row_taker *take,
                 void *user, gf_error *error);
    gf_finding *
        *findings;      // one for each step, made when first needed; they last while the pixels are the same
    bool type_is_fixed; // the caller made the output before the pixels were seen
} gf_viewer;

typedef struct gf_program {
    gf_stage *stages;
    int count;
    gf_shape input, shape; // `shape` is what the last stage gives
    gpufilter_border border;
    gf_colour background;
    gf_like like;
    gf_pass_order pass_order; // 0 is as GF_PILLOW_11
    uint64_t max_pixels;
    size_t max_table_bytes;     // 0 for no limit
    struct gf_axis_cache *axes; // or NULL
    bool bilevel;               // opaque 8-bit gray, with only black and white
    int size_number;            // which of --sizes, from 1; or 0
    // Only while a chain is lowered, and NULL if there are no pixels to see.
    gf_viewer *viewer;
    gf_finding *finding; // of this step
} gf_program;

// Appends a stage whose input is the program's shape so far. The pointer holds until the next one is added.
// Its table starts as zeros.
gf_stage *gf_program_add(gf_program *program, const gf_primitive *primitive, gf_shape to, size_t table_bytes,
                         gf_error *error);
bool gf_check_table_bytes(const gf_program *program, size_t bytes, gf_error *error);
// Drops the stages that were added since it was copied to `before`.
void gf_program_return_to(gf_program *program, const gf_program *before);
// Runs it on this thread, on whole frames, for small pictures of our own. It may have no survey or side.
bool gf_program_apply(const gf_program *program, const gf_frame *input, gf_frame *output, gf_error *error);
void gf_program_free(gf_program *program);
// How many stages, of at most `most`, could run once for both. Each is left with one at least.
int gf_common_stages(const gf_program *a, const gf_program *b, int most);
// A view of some stages, which owns nothing.
gf_program gf_program_part(const gf_program *program, int first, int count);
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
