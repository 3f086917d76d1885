#include "filters/cpu/rows.h"

typedef struct {
    int depth;
    bool greatest;
} mode; // constant once inlined

GF_INLINE uint32_t pick(mode how, uint32_t a, uint32_t b) {
    return how.greatest ? GF_MAX(a, b) : GF_MIN(a, b);
}

// `out` may be either input.
GF_INLINE void pick_rows(mode how, uint8_t *out, const uint8_t *a, const uint8_t *b, int bytes) {
    INDEPENDENT_STEPS
    for (int i = 0; i < bytes / (how.depth / 8); i++)
        gf_store_sample(out, i, how.depth,
                        pick(how, gf_load_sample(a, i, how.depth), gf_load_sample(b, i, how.depth)));
}

// van Herk's method. The windows of 2 radius + 1 consecutive rows all hold one middle row, so each is a
// running extreme upwards from it, joined with one downwards.
GF_INLINE void slide_down(const gf_work *work, mode how, int top, int left) {
    static const _Alignas(2) uint8_t zeros[GF_BAND_BYTES];
    int radius = gf_extreme_radius(work, work->to.height),
        bytes = GF_MIN(GF_BAND_BYTES, gf_row_bytes(work->to) - left);
    uint8_t(*upwards)[GF_BAND_BYTES] = work->scratch;
    for (int k = 2 * radius; k >= 0; k--) {
        const uint8_t *row = gf_input_row(work, top - radius + k), *in = row ? row + left : zeros;
        pick_rows(how, upwards[k], k < 2 * radius ? upwards[k + 1] : in, in, bytes);
    }
    memcpy(gf_row(work->out, top) + left, upwards[0], (size_t)bytes);
    uint8_t *downwards = upwards[0];
    for (int k = 1; k <= 2 * radius && top + k < work->out.span.bottom; k++) {
        const uint8_t *row = gf_input_row(work, top + radius + k), *in = row ? row + left : zeros;
        pick_rows(how, downwards, k > 1 ? downwards : in, in, bytes);
        pick_rows(how, gf_row(work->out, top + k) + left, upwards[k], downwards, bytes);
    }
}

// The extreme of four windows, `step` bytes apart, the last no further than `reach`.
GF_INLINE void pick_four(mode how, uint8_t *restrict out, const uint8_t *restrict in, int step, int reach,
                         int bytes) {
    const uint8_t *second = in + GF_MIN(step, reach), *third = in + GF_MIN(2 * step, reach),
                  *fourth = in + reach;
    for (int i = 0, depth = how.depth; i < bytes / (depth / 8); i++)
        gf_store_sample(out, i, depth,
                        pick(how, pick(how, gf_load_sample(in, i, depth), gf_load_sample(second, i, depth)),
                             pick(how, gf_load_sample(third, i, depth), gf_load_sample(fourth, i, depth))));
}

// Each round makes every window four times as wide.
GF_INLINE void widen(const gf_work *work, mode how, uint8_t *row) {
    int radius = gf_extreme_radius(work, work->to.width), pixel = gf_pixel_bytes(work->to),
        bytes = gf_row_bytes(work->to);
    int window = (2 * radius + 1) * pixel, width = pixel;
    uint8_t *from = work->scratch, *to = from + gf_window_pitch(work->to, radius);
    pad_row(work, memcpy(from + radius * pixel, row, (size_t)bytes), radius, (size_t)pixel);
    for (; 4 * width < window; width *= 4) {
        pick_four(how, to, from, width, 3 * width, bytes + window - 4 * width);
        uint8_t *swap = from;
        from = to;
        to = swap;
    }
    pick_four(how, row, from, width, window - width, bytes);
}

GF_INLINE void filter(const gf_work *work, mode how) {
    int side = 2 * gf_extreme_radius(work, work->to.height) + 1;
    for (int top = work->out.span.top; is_row_wanted(work, top); top += side) {
        for (int left = 0; left < gf_row_bytes(work->to); left += GF_BAND_BYTES)
            slide_down(work, how, top, left);
        for (int y = top; y < GF_MIN(top + side, work->out.span.bottom); y++) {
            widen(work, how, gf_row(work->out, y));
            restore_alpha(work->to, gf_row(work->out, y), gf_row(work->in, y));
        }
    }
}

GF_CPU_ROUTE(extreme) {
    WITH_DEPTH(depth, work->to,
               work->rank.greatest ? filter(work, (mode){depth, true}) : filter(work, (mode){depth, false}))
}
