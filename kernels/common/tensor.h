// Where an image's samples lie in its part of a tensor.
#pragma once
#include "core/image.h"

// The work's table holds a uint32 for each channel and level, whose low bytes are the element.
typedef struct {
    int element_bytes;
    int pixel_step; // these three count elements
    size_t channel_step, frame_step;
    int frames;       // copies of each sample
    int patch, merge; // the sides of a patch in pixels, or 0, and of a group in patches
} gf_tensor_params;

enum { GF_TENSOR_LEVELS = 256, GF_TENSOR_ROWS = 4 }; // the second for each GPU thread

// Of a pixel's first channel, in elements. Groups come row by row, as do the patches in a group.
GF_INLINE size_t gf_tensor_offset(const gf_tensor_params *params, gf_shape shape, int x, int y) {
    int patch = params->patch, merge = params->merge;
    if (!patch)
        return ((size_t)y * (size_t)shape.width + (size_t)x) * (size_t)params->pixel_step;
    int column = x / patch, row = y / patch;
    size_t group = (size_t)(row / merge) * (size_t)(shape.width / patch / merge) + (size_t)(column / merge);
    size_t index = group * (size_t)(merge * merge) + (size_t)(row % merge * merge + column % merge);
    return index * (size_t)shape.channels * params->channel_step + (size_t)(y % patch * patch + x % patch);
}

GF_INLINE void gf_store_element(void *elements, size_t index, int bytes, uint32_t value) {
    if (bytes == 1)
        ((uint8_t *)elements)[index] = (uint8_t)value;
    else if (bytes == 2)
        ((uint16_t *)elements)[index] = (uint16_t)value;
    else
        ((uint32_t *)elements)[index] = value;
}
