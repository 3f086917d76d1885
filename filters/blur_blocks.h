// How the CPU's general blur cuts up a tile, and where it keeps the pieces in its scratch. A block is a few
// rows of a band. It goes down a strip at a time, small enough for the first-level cache, and then across.
//
//                  radius_x |<------ band ------>| radius_x
//                  +--------+
//        radius_y  | strip  |
//                  |........|-------------------------------+
//        rows      |        |     the block's columns       |
//                  |........|-------------------------------+
//        radius_y  |        |
//                  +--------+
#pragma once
#include "filters/primitive.h"

enum { GF_BLUR_ROWS_TOGETHER = 4 }; // a block has room for whole groups of these

typedef struct {
    int radius_x, radius_y;      // once folded onto the image
    int band, rows, strip;       // in pixels
    int column_pitch;            // in samples, with a vector of slack
    size_t sums, columns, words; // where these follow the strip, and the total, in uint32s
} gf_blur_blocks;

// The other routes take only narrow precision, at which they are quicker. But they waste work on short rows,
// and on taps beyond the edges.
static inline bool gf_blurs_in_blocks(const gf_work *work) {
    enum { SHORTEST_ROW = 64 };
    int radius = work->separable.radius;
    return !work->separable.narrow || gf_row_samples(work->from) < SHORTEST_ROW ||
           2 * GF_MIN(work->from.width, work->from.height) <= radius;
}

static inline gf_blur_blocks gf_blur_blocks_for(const gf_work *work) {
    enum {
        LEAST_BAND = 512,
        BAND_RADII = 16, // so that going down the halos adds at most an eighth
        LEAST_ROWS = 32,
        LEAST_BLOCK_PIXELS = 4096,
        STRIP_SAMPLES = 6144,
        STRIP_STEP = 16,
        LINE_WORDS = GF_CACHE_LINE / sizeof(uint32_t),
        SLACK = GF_VECTOR_SLACK / sizeof(uint32_t),
    };
    int width = work->from.width, channels = work->from.channels, radius = work->separable.radius;
    gf_blur_blocks blocks = {GF_MIN(radius, width - 1), GF_MIN(radius, work->from.height - 1)};
    blocks.band = GF_MIN(GF_MAX(LEAST_BAND, BAND_RADII * blocks.radius_x), width);
    blocks.rows = GF_MIN(GF_MAX(LEAST_ROWS, LEAST_BLOCK_PIXELS / width), gf_rows(work->out.span));
    blocks.rows = GF_ROUND_UP(blocks.rows, GF_BLUR_ROWS_TOGETHER);
    int padded = blocks.band + 2 * blocks.radius_x, strip_rows = blocks.rows + 2 * blocks.radius_y;
    int steps = GF_MAX(STRIP_SAMPLES / (strip_rows * channels * STRIP_STEP), 1);
    blocks.strip = GF_MIN(steps * STRIP_STEP, GF_MIN(padded, width));
    blocks.column_pitch = GF_ROUND_UP(padded * channels, LINE_WORDS) + LINE_WORDS;
    size_t strip_sums = (size_t)(GF_MAX(blocks.rows * blocks.strip, blocks.band) * channels);
    blocks.sums = GF_ROUND_UP((size_t)(strip_rows * blocks.strip * channels), LINE_WORDS) + SLACK;
    blocks.columns = blocks.sums + GF_ROUND_UP(strip_sums, LINE_WORDS) + SLACK;
    blocks.words = blocks.columns + (size_t)(blocks.rows * blocks.column_pitch) + SLACK;
    return blocks;
}
