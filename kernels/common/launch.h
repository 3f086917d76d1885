// The list of kernels, and the block geometry that they share with the host.
#pragma once
#include "kernels/common/work.h"

#define GF_KERNELS(X)      \
    X(transfer)            \
    X(copy)                \
    X(convert)             \
    X(gray_rgb8)           \
    X(blur_fused)          \
    X(remap)               \
    X(detail)              \
    X(resample_rows8)      \
    X(resample_columns8)   \
    X(png_choose)          \
    X(png_encode)          \
    X(png_send)            \
    X(jpeg_encode)         \
    X(jpeg_count_symbols)  \
    X(jpeg_measure)        \
    X(jpeg_send)           \
    X(jpeg_count_bytes)    \
    X(jpeg_unstuff)        \
    X(jpeg_synchronise)    \
    X(jpeg_coefficients)   \
    X(jpeg_invert)         \
    X(jpeg_gather)         \
    X(jpeg_colour)         \
    X(png_inflate)         \
    X(png_unfilter)        \
    X(png_expand)          \
    X(gray_rgba8)          \
    X(long_blur_columns)   \
    X(long_blur_rows)      \
    X(wide_blur_columns)   \
    X(wide_blur_thin_rows) \
    X(wide_blur_rows)      \
    X(box_columns)         \
    X(box_rows)            \
    X(box_thin_rows)       \
    X(extreme_thin_rows)   \
    X(convolve_int8)       \
    X(convolve_int16)      \
    X(convolve_any)        \
    X(lookup8)             \
    X(lookup16)            \
    X(colour_rgb8)         \
    X(colour_rgba8)        \
    X(colour16)            \
    X(shaper)              \
    X(histogram)           \
    X(sobel8)              \
    X(sobel16)             \
    X(median3)             \
    X(median5)             \
    X(median7)             \
    X(median9)             \
    X(median_sliding)      \
    X(median16)            \
    X(extreme_columns)     \
    X(extreme_rows)        \
    X(bilateral8)          \
    X(bilateral16)         \
    X(gray_rgb16)          \
    X(blur_small_2_steps)  \
    X(blur_small_3_steps)  \
    X(blur_planes8)        \
    X(blur_planes16)       \
    X(blur_gray_alpha16)   \
    X(blur_rgba16)         \
    X(box_small)           \
    X(box_fused)           \
    X(convolve_3x3)        \
    X(shrink_down8)        \
    X(shrink_across8)      \
    X(shrink_rgba8)        \
    X(shrink16)            \
    X(shrink_rgba16)       \
    X(resample_rgba8)      \
    X(resample_any)        \
    X(pad)                 \
    X(overlay8)            \
    X(overlay16)           \
    X(warp8)               \
    X(warp_any)            \
    X(cube8)               \
    X(cube16)              \
    X(thin)                \
    X(edges_settle)        \
    X(edges_label)         \
    X(edges_join)          \
    X(edges_keep)          \
    X(clahe_count)         \
    X(clahe_tables)        \
    X(clahe8)              \
    X(clahe16)             \
    X(tensor)

#define GF_KERNEL_ID(name) GF_KERNEL_##name,
typedef enum { GF_KERNELS(GF_KERNEL_ID) GF_KERNEL_COUNT } gf_kernel;

// A 2D grid of blocks of GF_BLOCK threads.
typedef struct {
    gf_kernel kernel;
    int blocks_x, blocks_y;
    int shared_bytes;
} gf_launch;

GF_INLINE int gf_most_shared(const gf_launch *launches, int count) {
    int most = 0;
    for (int i = 0; i < count; i++)
        most = GF_MAX(most, launches[i].shared_bytes);
    return most;
}

// One image's part in a wave's launch, whose argument is an array of these in device memory. The grid has a
// layer for each, and is as wide and high as any of them.
typedef struct {
    gf_work work;
    int blocks_x, blocks_y;
} gf_layer;

enum {
    GF_BLOCK = 256,
    GF_MAX_GRID_Y = 65535, // taller grids fold into z

    GF_SCAN_GROUP = 16, // threads whose values a block scan totals together
    GF_SCAN_SUMS = GF_BLOCK + GF_BLOCK / GF_SCAN_GROUP,
    GF_SCAN_SHARED = 4 * GF_SCAN_SUMS, // comes first in a codec's kernel

    GF_LANES = 64, // threads along a row, in kernels whose threads take whole 16-byte chunks
    GF_LANE_ROWS = GF_BLOCK / GF_LANES,
    GF_LOOKUP_ROUNDS = 4,   // chunks per thread
    GF_TRANSFER_ROUNDS = 4, // likewise

    GF_TILE_BYTES = 256, // a stencil block's output: this many bytes of
    GF_TILE_ROWS = 32,   // this many rows

    GF_WARP_ROWS = 48,        // that a convolution's warp makes at once
    GF_BLUR_TILE_BYTES = 512, // wider, since its halo is filtered too

    GF_3X3_TILE_BYTES = 512,
    GF_3X3_TILE_ROWS = 32,
    GF_3X3_PITCH = GF_3X3_TILE_BYTES + 32,

    GF_SHRINK_ROWS = 64,          // of opaque bytes going across, so that the weights stay in the cache
    GF_RESAMPLE_DOWN_BYTES = 128, // a shrinking block's output; each warp has 64 bytes of 8 rows
    GF_RESAMPLE_DOWN_ROWS = GF_BLOCK / 32 * 64 * 8 / GF_RESAMPLE_DOWN_BYTES,

    GF_BILATERAL_SIDE = 32,
    GF_BILATERAL_PITCH = 96, // with the largest halo
    GF_BILATERAL_DISTANCES = 3 * 256,

    GF_PIXEL_TILE_WIDTH = 32, // the output of a block with one pixel per thread
    GF_PIXEL_TILE_ROWS = GF_BLOCK / GF_PIXEL_TILE_WIDTH,

    GF_BLUR_COLUMN_ROWS = 4, // per thread
    GF_THIN_WIDTH = 32,
    GF_BOX_RUN = 9,           // pixels per thread and round; odd, to spread over the banks
    GF_HISTOGRAM_BINS = 8192, // the most that one block counts
    GF_EXTREME_SPAN = 4096,   // bytes of a row that one block makes
    GF_RESAMPLE_ROWS = 8,     // per thread
    GF_SHAPER_ROWS = 16,      // likewise; a block's pixels then outweigh its tables
    GF_PAD_ROWS = 4,          // likewise
    GF_QUAD_ROWS = 4,         // likewise
    GF_SETTLE_BYTES = 64,     // of each of a block's rows, in hysteresis: the bits of a uint64

    GF_WARP_TILE_WIDTH = 64, // a rotating block's output
    GF_WARP_TILE_ROWS = 32,
    GF_WARP_BOX =
        80, // columns of input: the tile's diagonal, its taps, and a start that is rounded down to four
};

// A block's width, in kernels whose tiles can outgrow 48 KiB.
GF_INLINE int gf_tile_width(const gf_work *work, int usual) {
    return usual >> work->half_width;
}

// A remap block turns a square of pixels. Its shared rows are an odd number of words apart, which keeps a
// column off a single bank. For RGB, this one has the fewest conflicts.
GF_INLINE int gf_remap_side(gf_shape shape) {
    return gf_pixel_bytes(shape) <= 2 ? 128 : 64;
}
GF_INLINE int gf_remap_pitch(gf_shape shape) {
    return gf_remap_side(shape) * gf_pixel_bytes(shape) + (gf_pixel_bytes(shape) == 3 ? 28 : 20);
}

// Bytes that a tile holds on each side for `radius` pixels: whole 16-byte chunks.
GF_INLINE int gf_halo_bytes(gf_shape shape, int radius) {
    return GF_ROUND_UP(radius * gf_pixel_bytes(shape), 16);
}

// Rows that one thread slides a median's histogram over.
GF_INLINE int gf_median_rows(int radius) {
    return GF_MAX(64, 8 * radius);
}

// Its 256 counts take a byte each while they fit one, and there is room for half as many threads when they do
// not.
GF_INLINE int gf_median_count_bytes(int radius) {
    return radius <= 7 ? 1 : 2;
}
GF_INLINE int gf_median_columns(const gf_work *work) {
    return gf_tile_width(work, GF_BLOCK / gf_median_count_bytes(work->rank.radius));
}

GF_INLINE int gf_word_tile_bytes(gf_shape shape, int radius) {
    return (GF_TILE_BYTES + 2 * gf_halo_bytes(shape, radius)) * (GF_TILE_ROWS + 2 * radius);
}

GF_INLINE int gf_pixel_tile_pitch(const gf_work *work, int radius) {
    return gf_tile_width(work, GF_PIXEL_TILE_WIDTH) * gf_pixel_bytes(work->from) +
           2 * gf_halo_bytes(work->from, radius);
}

// Along a side of `size`. A window that passes both edges already holds every sample that the border gives.
GF_INLINE int gf_extreme_radius(const gf_work *work, int size) {
    return GF_MIN(work->rank.radius, size);
}

// A block to each of a thin image's rows would be mostly idle, so rows share one.
GF_INLINE bool gf_is_thin(gf_shape shape) {
    return shape.width <= GF_THIN_WIDTH;
}

// With a thread to a column, a block holds so many lines of threads, one below the other.
GF_INLINE int gf_stacked_lines(gf_shape shape) {
    return GF_MAX(GF_BLOCK / shape.width, 1);
}

// Of a row's column sums: a zero comes first.
GF_INLINE int gf_box_plane_length(const gf_work *work) {
    return 1 + work->from.width;
}

// Rows that one thread slides a box over: enough to dwarf summing the first window.
GF_INLINE int gf_box_chunk_rows(int radius) {
    return GF_MAX(32, 2 * radius);
}

// In words.
GF_INLINE int gf_warp_pitch(int channels) {
    return GF_ROUND_UP((channels == 1 ? 1 : 2) * GF_WARP_BOX, 32);
}
GF_INLINE int gf_warp_box_rows(const gf_warp_params *map) {
    int32_t sine = GF_MAX(map->across[1], -map->across[1]);
    return ((sine * (GF_WARP_TILE_WIDTH - 1) + map->down[1] * (GF_WARP_TILE_ROWS - 1)) >> GF_WARP_BITS) + 5;
}
// Two words of weights for each phase, and then the box.
GF_INLINE int gf_warp_shared_bytes(const gf_work *work) {
    return 4 * (2 * GF_WARP_PHASES + gf_warp_pitch(work->from.channels) * gf_warp_box_rows(&work->warp));
}
