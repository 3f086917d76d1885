// One step's work on one tile: the single argument of every kernel, CPU route and reference function.
#pragma once
#include "core/border.h"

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

// Changes the channels and the depth, in the order: flatten, gray, depth.
typedef struct {
    bool flatten;           // composite on `background`; otherwise alpha that has no place is ignored
    uint32_t background[3]; // at the input's depth
} gf_convert_params;

// Columns first, rounded to `fraction_bits`, then rows. The table holds 2 radius + 1 uint32 weights that sum
// to 2^weight_bits, then (narrow only) their quad form.
typedef struct {
    int radius, weight_bits, fraction_bits;
    bool narrow; // opaque 8-bit with GF_NARROW_* precision, which 16-bit SIMD lanes can hold
} gf_separable_params;
enum {
    GF_NARROW_WEIGHT_BITS = 15,
    GF_NARROW_FRACTION_BITS = 6,
    GF_NARROW_RADIUS = 60, // beyond it, the rounding of so many weights could add up to half a level
};

typedef struct {
    int radius;
    bool wide;          // window sums need 64 bits
    gf_divider divider; // by the window's area
} gf_box_params;

// floor((sum + bias) / divisor), clamped. The table holds int32 weights by rows, then their quad form.
typedef struct {
    int radius_x, radius_y;
    int64_t bias, divisor;
    int weight_bytes; // 1 or 2 when the image is 8-bit, the weights fit that, and sums fit an int32; else 4
    gf_divider divider;
} gf_convolve_params;

// Output (x, y) is input (x, y), or (y, x) if transposed, counted from `origin` in the direction of `step`.
typedef struct {
    bool transpose;
    int origin_x, origin_y, step_x, step_y;
} gf_remap_params;

typedef struct {
    gf_shape from, to;
    gpufilter_border border;
    union {
        gf_convert_params convert;
        gf_separable_params separable;
        gf_box_params box;
        gf_convolve_params convolve;
        gf_remap_params remap;
    };
    const void *table;
    gf_strip in, out;
    void *scratch;
} gf_work;
