// The sizes of band matrices and of the tiles that they filter, for kernels and the host. See
// kernels/filters/bands.cuh.
#pragma once
#include "kernels/common/launch.h"

#include <assert.h>

enum {
    GF_BAND_LEAD_DOWN = 7, // the first tap's place, so that no quad's lies before the table

    GF_SMALL_BLUR_RADIUS = 8, // 16 rows and their halo are one step
    GF_SMALL_BLUR_ROWS = 16 * (GF_BLOCK / 32),
    GF_SMALL_BLUR_PITCH =
        GF_TILE_BYTES + 2 * 32 + 16, // an odd number of chunks, which spreads rows over the banks
    GF_SMALL_BLUR_SHARED = GF_SMALL_BLUR_PITCH * (GF_SMALL_BLUR_ROWS + 2 * GF_SMALL_BLUR_RADIUS),

    GF_PLANE_RADIUS = 40,       // beyond it, sums overflow and the halo crowds out the tile
    GF_PLANE_SHARED = 32 << 10, // a tile takes a multiple, which gives each warp as many groups
    GF_PLANE_WEIGHT_BYTES = 4,
    GF_PLANE_GROUP_BYTES = 16 * 16 * 4, // for each channel
};

// It follows the bands for planes, and takes a sum of both passes to a sample.
typedef struct {
    uint32_t half;
    gf_divider divider;
} gf_plane_mean;

// A box's parameters start as a Gaussian's do.
static_assert(offsetof(gf_work, box.radius) == offsetof(gf_work, separable.radius),
              "so one read serves both");
GF_INLINE int gf_blur_radius(const gf_work *work) {
    return work->separable.radius;
}

// Convolution is a product with a band matrix, in steps of 32 inputs. Along a row, 32 outputs take so many
// steps,
GF_INLINE int gf_steps_across(gf_shape shape, int radius) {
    return 1 + gf_halo_bytes(shape, radius) / 16;
}

// and down a column, 16 outputs take so many.
GF_INLINE int gf_steps_down(int radius) {
    return GF_CEIL_DIV(16 + 2 * radius, 32);
}

// The steps' worth of columns in a row and both its halos.
GF_INLINE int gf_blur_chunks(gf_shape shape, int radius) {
    return GF_CEIL_DIV(gf_row_bytes(shape), 32) + gf_steps_across(shape, radius) - 1;
}

// A band has an entry for each place. An entry is words that each hold one byte of four weights: from that
// place and from 16 on, as a right matrix takes them,
GF_INLINE int gf_band_words_across(int steps) {
    return 2 * (32 * steps + 16);
}

// or as a left one does, each followed by that from 8 places before.
GF_INLINE int gf_band_words_down(int steps) {
    return 4 * 32 * steps;
}

// Where a table's bands start, in words, after `taps` plain weights.
GF_INLINE int gf_bands_offset(int taps) {
    return GF_ROUND_UP(taps, 4);
}

// An odd number of chunks, so that eight rows fill the banks.
GF_INLINE int gf_convolve_pitch(const gf_work *work) {
    return gf_tile_width(work, GF_TILE_BYTES) + 2 * gf_halo_bytes(work->from, work->convolve.radius_x) + 16;
}

// As many as shared memory has room for.
GF_INLINE int gf_convolve_rows(int radius) {
    return radius <= 7 ? 2 * GF_WARP_ROWS : GF_WARP_ROWS;
}

// Even, so that pairs of pixels are aligned. The spare pixel never adds a group.
GF_INLINE int gf_plane_left_halo(int radius) {
    return GF_ROUND_UP(radius, 2);
}

GF_INLINE int gf_plane_halo_groups(int radius) {
    return GF_CEIL_DIV(2 * radius, 16);
}

// A wider tile spends less on its halo, but two blocks must still share a multiprocessor. One channel's
// tile is wide already, and is quicker with the rest left to the L1 cache.
GF_INLINE int gf_plane_shared(const gf_work *work) {
    int most = work->from.channels == 1 ? 2 : 3;
    return GF_PLANE_SHARED * GF_CLAMP(work->card.shared_bytes / (2 * GF_PLANE_SHARED), 1, most);
}

// In pixels.
GF_INLINE int gf_plane_tile_width(const gf_work *work) {
    int channels = work->from.channels, radius = gf_blur_radius(work);
    int groups = gf_plane_shared(work) / GF_PLANE_GROUP_BYTES / (channels == 3 ? 4 : channels);
    return 16 * (groups - gf_plane_halo_groups(radius));
}
