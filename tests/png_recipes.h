// PNGs of every storage and kind of deflate stream, and damage to them.
#pragma once
#include "tests/support.h"

enum { GRAY = 0, RGB = 2, PALETTE = 3, GRAY_ALPHA = 4, RGBA = 6, ANY_FILTER = 5 };

typedef struct {
    int type, depth, channels;
    bool transparency;
} png_storage;

// The CPU's fast route takes the first ones.
enum { COMMON_STORAGES = 13, PNG_STORAGES = 22, PNG_DAMAGES = 6 };
extern const png_storage png_storages[PNG_STORAGES];

typedef struct {
    png_storage as;
    int width, height, filter, level, strategy, window_bits;
    size_t chunk_bytes;
    uint32_t seed;
    uint32_t flush_bytes; // ends a deflate block this often
    bool is_flat;
} png_recipe;

png_recipe vary_png(png_storage as, uint32_t seed);
gpufilter_bytes make_png(png_recipe how);
// Each kind of damage lies under right checksums as far as it can, so that it gets as deep as it can.
gpufilter_bytes make_damaged_png(png_recipe how, int damage);
// Around a zlib stream, which it frees.
gpufilter_bytes wrap_png(png_recipe how, gf_bytes stream);
