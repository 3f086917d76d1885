// What the PNG decoder's kernels share with the host.
#pragma once
#include "kernels/common/launch.h"

enum {
    GF_PNG_PALETTE_BYTES = 256 * 4, // each entry has the frame's channels first
    GF_INFLATE_SHARED = 64 << 10,
    GF_INFLATE_STEP = 16 * GF_BLOCK, // bytes that are written at once
    GF_UNFILTER_PIXELS = 4,          // in a group, which is then whole words
};

GF_INLINE int gf_unfilter_groups(const gf_png_decode_params *png) {
    return GF_CEIL_DIV(png->row_bytes, GF_UNFILTER_PIXELS * png->pixel_bytes);
}

// The steps from a thread's row to its next one.
GF_INLINE int gf_unfilter_period(const gf_png_decode_params *png) {
    return GF_MAX(gf_unfilter_groups(png), (int)GF_BLOCK);
}

// Until the last row has ended.
GF_INLINE int gf_unfilter_steps(const gf_png_decode_params *png, int height) {
    return (height - 1) / GF_BLOCK * gf_unfilter_period(png) + (height - 1) % GF_BLOCK +
           gf_unfilter_groups(png);
}
