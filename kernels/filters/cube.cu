// Colour tables. At 8 bits an entry is one word, so that the usual 33 a side stay in the L1 cache.
#include "kernels/common/point_math.h"
#include "kernels/filters/quads.cuh"

template <int channels, int depth> GF_DEVICE void map_colours(const gf_work &work) {
    const gf_cube_params params = work.cube;
    const uint32_t *table = (const uint32_t *)work.table;
    change_quads<channels, depth>(work, [&](quad<channels, depth> &pixels, int, int) {
        change_pixels(pixels, [&](int, uint32_t *samples) {
            if (depth == 8)
                gf_cube_pixel8(&params, table, samples);
            else
                gf_cube_pixel16(&params, table, samples);
        });
    });
}

GF_KERNEL(cube8) {
    gf_has_alpha(work.to) ? map_colours<4, 8>(work) : map_colours<3, 8>(work);
}

GF_KERNEL(cube16) {
    gf_has_alpha(work.to) ? map_colours<4, 16>(work) : map_colours<3, 16>(work);
}
