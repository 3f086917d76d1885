// "Over" compositing. The picture's quads line up with the image's.
#include "kernels/common/point_math.h"
#include "kernels/filters/quads.cuh"

template <int channels, int depth> GF_DEVICE void lay_over(const gf_work &work) {
    constexpr int own = channels < 3 ? 2 : 4;
    const gf_shape shape = {0, 0, channels, depth};
    gf_box area = work.overlay;
    change_quads<channels, depth>(work, [&](quad<channels, depth> &pixels, int x, int y) {
        if ((unsigned)(x - area.left) >= (unsigned)area.width ||
            (unsigned)(y - area.top) >= (unsigned)area.height)
            return;
        auto picture = load_quad<own, depth>((const uint32_t *)gf_overlay_at(&work, shape, x, y),
                                             quad<own, depth>::word_count);
        change_pixels(pixels, [&](int pixel, uint32_t *samples) {
            uint32_t top[own];
            GF_UNROLL
            for (int c = 0; c < own; c++)
                top[c] = sample_of(picture, pixel * own + c);
            gf_lay_over(shape, top, samples);
        });
    });
}

GF_KERNEL(overlay8) {
    WITH_CHANNELS_AT(8, lay_over, work);
}

GF_KERNEL(overlay16) {
    WITH_CHANNELS_AT(16, lay_over, work);
}
