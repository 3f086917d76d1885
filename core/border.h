// The one border function, for host and device.
#pragma once
#include "core/image.h"
#include "gpufilter.h"

enum { GF_OUTSIDE = -1 };

// The index in [0, size) that stands for `index`, however far out, or GF_OUTSIDE where samples are zero.
GF_INLINE int gf_border_index(int index, int size, gpufilter_border border) {
    if (index >= 0 && index < size)
        return index;
    if (border == GPUFILTER_BORDER_ZERO)
        return GF_OUTSIDE;
    if (border == GPUFILTER_BORDER_CLAMP || size == 1)
        return index < 0 ? 0 : size - 1;
    int period = 2 * (size - 1);
    int phase = (index < 0 ? -index : index) % period;
    return phase < size ? phase : period - phase;
}
