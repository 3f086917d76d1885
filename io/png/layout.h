// How a PNG stores its pixels, for the routes that read them without libpng.
#pragma once
#include "io/codec.h"

typedef struct {
    gf_shape shape;
    int index_bits;          // 0 if it stores samples; gray of under 8 bits counts as a palette
    uint8_t palette[256][4]; // the shape's channels come first
    bool has_key;            // it stores no alpha, and one colour is transparent
    uint16_t key[3];
    uint64_t first_chunk; // where the first IDAT starts
} gf_png_layout;

// Of an open reader. NULL if it is interlaced, or otherwise for libpng alone.
const gf_png_layout *gf_png_layout_of(const gf_reader *reader);

static inline int gf_png_stored_bits(const gf_png_layout *layout) {
    return layout->index_bits ? layout->index_bits
                              : (layout->shape.channels - layout->has_key) * layout->shape.depth;
}

// Without its filter's byte.
static inline int gf_png_stored_row_bytes(const gf_png_layout *layout) {
    return (int)GF_CEIL_DIV((int64_t)layout->shape.width * gf_png_stored_bits(layout), 8);
}

extern const gf_gpu_reader_ops gf_png_gpu_reader;
