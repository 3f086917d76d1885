// For the box mean, each column keeps the sum of its window's rows: of colour times alpha, and of alpha.
#pragma once
#include "filters/cpu/folding.h"

// Column sums need 64 bits only at 16 bits with alpha.
GF_INLINE size_t sum_bytes(gf_shape shape) {
    return shape.depth == 16 && gf_has_alpha(shape) ? 8 : 4;
}

GF_INLINE uint64_t load_sum(gf_shape shape, const void *sums, int index) {
    return sum_bytes(shape) == 8 ? ((const uint64_t *)sums)[index] : ((const uint32_t *)sums)[index];
}

typedef struct {
    const uint8_t *row;
    int times;
} row_term;

// Adds the pixels from `x` on, so many times.
GF_INLINE void add_pixels(gf_shape shape, void *restrict columns, const uint8_t *restrict in, int x,
                          int times) {
    for (int i = x * shape.channels; !gf_has_alpha(shape) && i < gf_row_samples(shape); i++)
        ((uint32_t *)columns)[i] += gf_load_sample(in, i, shape.depth) * (uint32_t)times;
    for (; gf_has_alpha(shape) && x < shape.width; x++)
        for (int c = 0, last = shape.channels - 1; c <= last; c++) {
            int i = x * shape.channels + c;
            uint32_t cover = c < last ? gf_load_sample(in, i - c + last, shape.depth) : 1;
            uint32_t sample = gf_load_sample(in, i, shape.depth) * cover;
            if (sum_bytes(shape) == 8)
                ((uint64_t *)columns)[i] += sample * (uint64_t)times;
            else
                ((uint32_t *)columns)[i] += sample * (uint32_t)times;
        }
}

// Each channel's sum over the window one step before a row's `first`.
GF_INLINE void window_before(gf_shape shape, int radius, const folded_window *first, const void *columns,
                             uint64_t *sums) {
    for (int c = 0; c < shape.channels; c++)
        sums[c] = load_sum(shape, columns, (-radius - 1) * shape.channels + c) -
                  load_sum(shape, columns, radius * shape.channels + c);
    for (int x = 0; x < first->count; x++)
        for (int c = 0; c < shape.channels; c++)
            sums[c] += load_sum(shape, columns, x * shape.channels + c) * (uint16_t)first->times[x];
}
