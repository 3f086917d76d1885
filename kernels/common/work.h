// One step's work on one tile: the single argument of every kernel, CPU route and reference function.
#pragma once
#include "core/border.h"
#include "kernels/common/codec_work.h"
#include "kernels/common/tensor.h"

// Exact division of n < 2^31 by a constant (Granlund and Montgomery 1994).
typedef struct {
    uint32_t multiplier, shift;
} gf_divider;

GF_INLINE gf_divider gf_divider_for(uint32_t divisor) {
    gf_divider divider = {0, 0};
    while (((uint64_t)1 << divider.shift) < divisor)
        divider.shift++;
    divider.multiplier = (uint32_t)GF_CEIL_DIV((uint64_t)1 << (31 + divider.shift), divisor);
    return divider;
}
GF_INLINE uint32_t gf_divide(uint32_t n, gf_divider divider) {
    return (uint32_t)((uint64_t)(n * 2) * divider.multiplier >> 32) >> divider.shift;
}

// Stages are compared by their bytes, so their parameters have no padding.
typedef int32_t gf_flag;
#ifndef __cplusplus
#pragma GCC diagnostic push
#pragma GCC diagnostic error "-Wpadded"
#endif

// Changes the channels and the depth, in the order: flatten, gray, depth.
typedef struct {
    gf_flag flatten;        // composite on `background`; otherwise alpha that has no place is ignored
    uint32_t background[3]; // at the input's depth
} gf_convert_params;

// Compares each sample x of `side` with the same sample b of the input, which is a smoothed copy.
typedef struct {
    gf_flag binary; // white where x - b > limit; otherwise x + amount (x - b) where |x - b| >= limit
    int32_t amount; // with GF_AMOUNT_BITS of fraction
    int32_t limit;
} gf_detail_params;
enum { GF_AMOUNT_BITS = 12 };

// Columns first, rounded to `fraction_bits`, then rows. The table holds 2 radius + 1 uint32 weights that sum
// to 2^weight_bits, and then their bands: see filters/bands.h.
typedef struct {
    int radius, weight_bits, fraction_bits;
    gf_flag narrow;   // opaque 8-bit: weights and column results fit 16-bit SIMD lanes, and sums a uint32
    gf_flag sharpens; // its kernel has taken over the next step, which is `detail`
    gf_detail_params detail;
} gf_separable_params;
// Narrow precision. Beyond the short radius, the rounding of so many weights could add up to half a level.
// They are small by then, so finer ones still fit.
enum {
    GF_SHORT_RADIUS = 60,
    GF_SHORT_WEIGHT_BITS = 15,
    GF_SHORT_FRACTION_BITS = 6,
    GF_LONG_WEIGHT_BITS = 19,
    GF_LONG_FRACTION_BITS = 5,
};

typedef struct {
    int radius;
    gf_flag wide;       // window sums need 64 bits
    gf_divider divider; // by the window's area
} gf_box_params;

// floor((sum + bias) / divisor), clamped. The table holds int32 weights by rows, then each row's bands, low
// byte first.
typedef struct {
    int radius_x, radius_y;
    int64_t bias, divisor;
    int weight_bytes; // 1, or 2 in an 8-bit image, when the weights fit that and sums fit an int32; else 4
    gf_divider divider;
    uint32_t multiplier; // puts any clamped sum's quotient in the top byte; 0 if none does
} gf_convolve_params;

// Output (x, y) is input (x, y), or (y, x) if transposed, counted from `origin` in the direction of `step`.
typedef struct {
    gf_flag transpose;
    int origin_x, origin_y, step_x, step_y;
} gf_remap_params;

// (sum + bias) >> bits, clamped, for each output colour. At 8 bits the weights fit an int16.
typedef struct {
    int32_t weights[3][3];
    int bits;
    int64_t bias[3];
} gf_colour_params;

// Output row r holds a uint32 count for each sample value, over `rows` input rows from r * rows on.
typedef struct {
    int rows;
} gf_histogram_params;

// Over the square of side 2 radius + 1: the median, or the least or (with `greatest`) the largest sample.
typedef struct {
    int radius;
    gf_flag greatest;
} gf_rank_params;
enum { GF_NETWORK_RADIUS = 4 }; // the largest 8-bit median that has a sorting network

// The table holds uint32 weights with 31 bits of fraction: by place in the square, then by colour distance.
typedef struct {
    int radius;
} gf_bilateral_params;

// Along one axis. For each output position, the table holds `pitch` int32 weights, of which `taps` are in
// use. After all of those comes each position's first input position.
typedef struct {
    gf_flag vertical;
    gf_flag weighted; // colour by alpha
    int taps, pitch;
    gf_flag halves; // each output is the mean of the next two inputs
} gf_resample_params;
enum { GF_RESAMPLE_BITS = 22 };

// Where the input lies in the output. The table repeats the pixel that is all around it.
typedef struct {
    int left, top;
} gf_pad_params;
enum { GF_FILL_BYTES = 48 }; // whole chunks, and whole pixels of any type

// Output (x, y) lies at origin + x across + y down of the input, x first, with GF_WARP_BITS of fraction.
typedef struct {
    int64_t origin[2];
    int32_t across[2], down[2];
    uint16_t fill[4]; // the pixel beyond the input
} gf_warp_params;
enum {
    GF_WARP_BITS = 22,
    GF_WARP_PHASE_BITS = 8,
    GF_WARP_PHASES = 1 << GF_WARP_PHASE_BITS,
    GF_WARP_WEIGHT_BITS = GF_RESAMPLE_BITS / 2
};

// At 8 bits, the table has a uint32 for each entry, with a code for each colour. A sample is (gain * their
// sum, weighted in 255ths, + bias) >> GF_CUBE_GAIN_BITS. At 16 bits, it has GF_CUBE_PLACES uint32s, for where
// each sample of each colour lies along its axis, and then three int32 samples for each entry.
typedef struct {
    int side;
    int32_t gain, bias;
} gf_cube_params;
enum {
    GF_CUBE_CODE_BITS = 10,
    GF_CUBE_GAIN_BITS = 22,
    GF_CUBE_PLACES = 3 << 16,
    GF_CUBE_FRACTION_BITS = 20, // of a place
    GF_CUBE_FINE_BITS = 4,      // of an entry's sample
};

// A peak of the gradient is a strong mark above `high`, and else a weak one above `low`.
typedef struct {
    int low, high;
} gf_canny_params;
enum { GF_WEAK = 1, GF_STRONG = 255, GF_TAN_22 = 27146 }; // 22.5 degrees, in 65536ths

// The table has a place for each column, and then for each row.
typedef struct {
    int tiles; // along a side; they may pass the image's edge
    int tile_width, tile_rows;
    int bands;      // of a tile, that the GPU counts apart
    uint32_t limit; // of a bin
    float scale;    // from a count to a level
} gf_clahe_params;
typedef struct __attribute__((aligned(4))) {
    uint8_t before, after; // the tiles whose centres it lies between
    uint16_t weight;       // of the second
} gf_clahe_place;
enum { GF_CLAHE_BITS = 11 };

#ifndef __cplusplus
#pragma GCC diagnostic pop
#endif

typedef struct {
    int shared_bytes;      // the most for a block
    bool has_tensor_cores; // and code for them
} gf_card;

typedef struct {
    gf_shape from, to;
    gpufilter_border border;
    union {
        gf_convert_params convert;
        gf_separable_params separable;
        gf_box_params box;
        gf_convolve_params convolve;
        gf_remap_params remap;
        gf_colour_params colour;
        gf_detail_params detail;
        gf_histogram_params histogram;
        gf_rank_params rank;
        gf_bilateral_params bilateral;
        gf_resample_params resample;
        gf_pad_params pad;
        gf_box overlay; // whole quads; the table has its pixels, with the image's colours and then alpha
        gf_warp_params warp;
        gf_cube_params cube;
        gf_canny_params canny;
        gf_clahe_params clahe;
        gf_encode_params encode;
        gf_decode_params decode;
        gf_tensor_params tensor;
    };
    const void *table;
    // Steps fused into a kernel, for opaque 8-bit images.
    bool gray_input;       // `in` holds RGB, of which `from` describes the gray
    const uint8_t *finish; // a table for the output samples, or null
    bool shared;           // the launch serves several images, each in a layer of the grid
    bool half_width;       // blocks take tiles half as wide, on a card with little shared memory
    gf_card card;
    gf_strip in, out;
    gf_strip side; // the previous step's input
    void *scratch;
} gf_work;

// Input row `y` through the border, or null for zeros. Rows that the strip lacks feed only outputs past the
// strip's end, which are never stored.
GF_INLINE const uint8_t *gf_input_row(const gf_work *work, int y) {
    y = gf_border_index(y, work->from.height, work->border);
    return y >= work->in.span.top && y < work->in.span.bottom ? gf_row(work->in, y) : NULL;
}

GF_INLINE const int32_t *gf_resample_weights(const gf_work *work, int position) {
    return (const int32_t *)work->table + (size_t)position * (size_t)work->resample.pitch;
}
GF_INLINE int gf_resample_first(const gf_work *work, int position) {
    return gf_resample_weights(work, work->resample.vertical ? work->to.height : work->to.width)[position];
}

GF_INLINE const uint8_t *gf_overlay_at(const gf_work *work, gf_shape shape, int x, int y) {
    gf_box area = work->overlay;
    size_t index = (size_t)(y - area.top) * (size_t)area.width + (size_t)(x - area.left);
    return (const uint8_t *)work->table + index * (size_t)((gf_colours(shape) + 1) * shape.depth / 8);
}

GF_INLINE size_t gf_clahe_table_bytes(const gf_work *work) {
    return 256 * (size_t)work->clahe.tiles * (size_t)work->clahe.tiles;
}
