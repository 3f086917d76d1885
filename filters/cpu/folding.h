// Beyond an edge, a window meets only samples that it has met inside, or zeros. Folding it back onto the
// image bounds its cost by the image's size, and changes no integer sum.
#pragma once
#include "filters/cpu/rows.h"
#include "filters/lower.h"

// How many times a window holds each of the positions from `first` on, and the border's zero.
typedef struct {
    int first, count;
    int16_t zeros, times[2 * GF_MAX_RADIUS + 1];
} folded_window;

static inline void fold_window(folded_window *window, int centre, int radius, int size,
                               gpufilter_border border) {
    window->first = GF_MAX(centre - radius, 0);
    window->count = GF_MIN(centre + radius + 1, size) - window->first;
    window->zeros = 0;
    memset(window->times, 0, sizeof *window->times * (size_t)window->count);
    for (int i = centre - radius; i <= centre + radius; i++) {
        int source = gf_border_index(i, size, border);
        ++*(source == GF_OUTSIDE ? &window->zeros : &window->times[source - window->first]);
    }
}

// A symmetric kernel, by distance. Each weight is for the sum of two taps, so the centre's is halved.
typedef struct {
    int radius;
    uint32_t weights[GF_MAX_RADIUS + 1];
} folded_kernel;

// Wherever the centre lies, the two taps at a distance of `size` or more read what a nearer two read.
static inline void fold_kernel(folded_kernel *kernel, const uint32_t *centre, int radius, int size,
                               gpufilter_border border) {
    kernel->radius = GF_MIN(radius, size - 1);
    memset(kernel->weights, 0, sizeof *kernel->weights * (size_t)(kernel->radius + 1));
    for (int distance = 0; distance <= radius; distance++) {
        int nearer = gf_border_index(distance, size, border);
        if (nearer != GF_OUTSIDE)
            kernel->weights[nearer] += distance ? centre[distance] : *centre / 2;
    }
}
