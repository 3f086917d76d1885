// The arithmetic of overlays, colour tables and CLAHE, which the kernels and the CPU routes share. Each
// changes one pixel's samples in place.
#pragma once
#include "kernels/common/pixel_math.h"

// `top` has the shape's colours, and then alpha.
GF_INLINE void gf_lay_over(gf_shape shape, const uint32_t *top, uint32_t *pixel) {
    const int colours = gf_colours(shape);
    const uint32_t max = gf_max_sample(shape.depth), cover = top[colours];
    if (!gf_has_alpha(shape) || pixel[colours] == max) {
        for (int c = 0; c < colours; c++) {
            uint32_t mix = top[c] * cover + pixel[c] * (max - cover) + max / 2;
            pixel[c] = shape.depth == 8 ? (mix * 0x8081) >> 23 : mix / 65535;
        }
    } else if (cover) {
        uint64_t above = (uint64_t)cover * max, below = (uint64_t)pixel[colours] * (max - cover);
        for (int c = 0; c < colours; c++)
            pixel[c] = gf_rounded_quotient(top[c] * above + pixel[c] * below, above + below);
        pixel[colours] = ((uint32_t)(above + below) + max / 2) / max;
    }
}

// The tetrahedron that holds a point of a cell: from the cell's first corner, one step along each axis in
// the order of their fractions, the largest first.
typedef struct {
    uint32_t corners[4], weights[4];
} gf_tetrahedron;

// Fractions are of `whole`, and a key is one of them << `shift`, plus its axis's stride in the table.
GF_INLINE gf_tetrahedron gf_tetrahedron_of(uint32_t cell, const uint32_t *keys, int shift, uint32_t whole) {
    const uint32_t stride = (1U << shift) - 1, all = keys[0] + keys[1] + keys[2];
    uint32_t most = GF_MAX(GF_MAX(keys[0], keys[1]), keys[2]),
             least = GF_MIN(GF_MIN(keys[0], keys[1]), keys[2]);
    uint32_t high = most >> shift, middle = (all - most - least) >> shift, low = least >> shift;
    gf_tetrahedron found = {
        {cell, cell + (most & stride), cell + ((all - least) & stride), cell + (all & stride)},
        {whole - high, high - middle, middle - low, low}};
    return found;
}

// A sample lies `sample * (side - 1)` 255ths along its axis. Times 257 / 65536 is just under a 255th, so the
// last sample falls at the end of the last cell, and not past it.
GF_INLINE void gf_cube_pixel8(const gf_cube_params *params, const uint32_t *entries, uint32_t *pixel) {
    enum { KEY_SHIFT = 24, CODE = (1 << GF_CUBE_CODE_BITS) - 1 };
    uint32_t side = (uint32_t)params->side, cell = 0, keys[3], sums[3] = {0, 0, 0};
    for (uint32_t c = 0, stride = 1; c < 3; c++, stride *= side) {
        uint32_t index = pixel[c] * ((side - 1) * 257) >> 16;
        keys[c] = ((pixel[c] * (side - 1) - 255 * index) << KEY_SHIFT) + stride;
        cell += index * stride;
    }
    gf_tetrahedron around = gf_tetrahedron_of(cell, keys, KEY_SHIFT, 255);
    for (int k = 0; k < 4; k++) {
        uint32_t entry = entries[around.corners[k]];
        sums[0] += around.weights[k] * (entry & CODE);
        sums[1] += around.weights[k] * (entry & CODE << GF_CUBE_CODE_BITS);
        sums[2] += around.weights[k] * (entry >> 2 * GF_CUBE_CODE_BITS);
    }
    sums[1] >>= GF_CUBE_CODE_BITS;
    for (int c = 0; c < 3; c++) {
        int32_t level = ((int32_t)sums[c] * params->gain + params->bias) >> GF_CUBE_GAIN_BITS;
        pixel[c] = (uint32_t)GF_CLAMP(level, 0, 255);
    }
}

GF_INLINE void gf_cube_pixel16(const gf_cube_params *params, const uint32_t *places, uint32_t *pixel) {
    enum { WHOLE = 1 << GF_CUBE_FRACTION_BITS };
    const int32_t *entries = (const int32_t *)places + GF_CUBE_PLACES;
    uint32_t side = (uint32_t)params->side, cell = 0, fractions[3], strides[3] = {1, side, side * side};
    for (int c = 0; c < 3; c++) {
        uint32_t place = places[c << 16 | (int)pixel[c]], index = GF_MIN(place / WHOLE, side - 2);
        fractions[c] = place - index * WHOLE;
        cell += index * strides[c];
    }
    // Strides leave these fractions no room in a key, so here it names the axis, by a bit.
    const uint32_t keys[3] = {fractions[0] << 3 | 1, fractions[1] << 3 | 2, fractions[2] << 3 | 4};
    gf_tetrahedron around = gf_tetrahedron_of(0, keys, 3, WHOLE);
    int64_t sums[3] = {0, 0, 0};
    for (int k = 0; k < 4; k++) {
        uint32_t axes = around.corners[k],
                 at = cell + (axes & 1) + (axes >> 1 & 1) * side + (axes >> 2) * strides[2];
        for (uint32_t c = 0; c < 3; c++)
            sums[c] += (int64_t)around.weights[k] * entries[3 * at + c];
    }
    for (int c = 0; c < 3; c++) {
        uint64_t sample =
            gf_shift_rounding((uint64_t)GF_MAX(sums[c], 0), GF_CUBE_FRACTION_BITS + GF_CUBE_FINE_BITS);
        pixel[c] = (uint32_t)GF_MIN(sample, 65535);
    }
}

GF_INLINE uint32_t gf_pixel_luma(gf_shape shape, const uint32_t *pixel) {
    return gf_colours(shape) == 1 ? pixel[0] : gf_luma(pixel[0], pixel[1], pixel[2]);
}

GF_INLINE void gf_shift_luma(gf_shape shape, uint32_t *pixel, uint32_t from, uint32_t to) {
    for (int c = 0; c < gf_colours(shape); c++) {
        int sample = (int)(pixel[c] + to - from);
        pixel[c] =
            gf_colours(shape) == 1 ? to : (uint32_t)GF_CLAMP(sample, 0, (int)gf_max_sample(shape.depth));
    }
}

// What clipping adds to a bin, of the `excess` that it took from all of them. As in OpenCV, what does not
// divide evenly goes to bins that are evenly spaced.
GF_INLINE uint32_t gf_clahe_share(uint32_t excess, uint32_t bin) {
    uint32_t rest = excess % 256, step = 256 / GF_MAX(rest, 1);
    return excess / 256 + (bin % step == 0 && bin / step < rest);
}

// In a float, for OpenCV's rounding.
GF_INLINE uint8_t gf_clahe_level(const gf_clahe_params *params, uint32_t reached) {
    return (uint8_t)fminf(rintf((float)reached * params->scale), 255);
}

// `tables` has 256 levels for each tile, by rows. The result has twice GF_CLAHE_BITS of fraction.
GF_INLINE uint32_t gf_clahe_blend(const uint8_t *tables, int tiles, gf_clahe_place x, gf_clahe_place y,
                                  uint32_t bin) {
    const uint8_t *above = tables + 256 * tiles * y.before + bin,
                  *below = tables + 256 * tiles * y.after + bin;
    int upper = (above[256 * x.before] << GF_CLAHE_BITS) +
                (above[256 * x.after] - above[256 * x.before]) * x.weight,
        lower = (below[256 * x.before] << GF_CLAHE_BITS) +
                (below[256 * x.after] - below[256 * x.before]) * x.weight;
    return (uint32_t)((upper << GF_CLAHE_BITS) + (lower - upper) * y.weight);
}

GF_INLINE void gf_clahe_pixel(gf_shape shape, const uint8_t *tables, int tiles, gf_clahe_place x,
                              gf_clahe_place y, uint32_t *pixel) {
    uint32_t luma = gf_pixel_luma(shape, pixel), scale = (uint32_t)gf_level_scale(shape.depth);
    uint32_t bin = luma / scale, past = luma % scale;
    uint64_t blended = (uint64_t)gf_clahe_blend(tables, tiles, x, y, bin) * (scale - past);
    if (past)
        blended += (uint64_t)gf_clahe_blend(tables, tiles, x, y, bin + 1) * past;
    gf_shift_luma(shape, pixel, luma, (uint32_t)gf_shift_rounding(blended, 2 * GF_CLAHE_BITS));
}

GF_INLINE void gf_load_pixel(gf_shape shape, const uint8_t *row, int x, uint32_t *pixel) {
    for (int c = 0; c < shape.channels; c++)
        pixel[c] = gf_load_sample(row, x * shape.channels + c, shape.depth);
}

GF_INLINE void gf_store_pixel(gf_shape shape, uint8_t *row, int x, const uint32_t *pixel) {
    for (int c = 0; c < shape.channels; c++)
        gf_store_sample(row, x * shape.channels + c, shape.depth, pixel[c]);
}

GF_INLINE uint32_t gf_clahe_bin(gf_shape shape, const uint8_t *row, int x) {
    uint32_t pixel[4] = {0, 0, 0, 0};
    gf_load_pixel(shape, row, x, pixel);
    return gf_change_depth(gf_pixel_luma(shape, pixel), shape.depth, 8);
}
