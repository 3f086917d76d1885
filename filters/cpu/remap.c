#include "filters/cpu/rows.h"

GF_INLINE void move_pixels(const gf_work *work, int pixel_bytes) {
    gf_remap_params map = work->remap;
    ptrdiff_t across = (ptrdiff_t)map.step_x * pixel_bytes, down = map.step_y * (ptrdiff_t)work->in.pitch;
    ptrdiff_t step = map.transpose ? down : across;
    // A transpose goes down narrow bands, so that the input lines that it touches stay cached.
    int width = work->to.width, band = map.transpose ? 64 : width;
    for (int left = 0; left < width; left += band)
        for (int y = work->out.span.top; y < work->out.span.bottom; y++) {
            const uint8_t *in = gf_row(work->in, map.origin_y + map.step_y * (map.transpose ? left : y)) +
                                (map.origin_x + map.step_x * (map.transpose ? y : left)) * pixel_bytes;
            uint8_t *out = gf_row(work->out, y) + left * pixel_bytes;
            int count = GF_MIN(band, width - left);
            if (step == pixel_bytes)
                memcpy(out, in, (size_t)count * (size_t)pixel_bytes);
            else
                for (int x = 0; x < count; x++)
                    memcpy(out + x * pixel_bytes, in + x * step, (size_t)pixel_bytes);
        }
}

GF_CPU_ROUTE(remap) {
    GF_WITH_PIXEL_TYPE(shape, work->from, move_pixels(work, gf_pixel_bytes(shape)))
}
