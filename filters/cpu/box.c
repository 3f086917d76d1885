// Column sums slide down the image, and a running sum of those slides across each row.
#include "filters/cpu/box_columns.h"
#ifdef GF_AVX2
#include "filters/cpu/box_vectors.h"
#endif

// Zeros beyond the border count no times.
static row_term term_of(const gf_work *work, int y, int times) {
    const uint8_t *row = gf_input_row(work, y);
    return row ? (row_term){row, times} : (row_term){work->in.data, 0};
}

GF_INLINE void add_rows_of(gf_shape shape, void *columns, const row_term *two) {
    int x = 0;
#ifdef GF_AVX2
    if (shape.depth == 8 && GF_MAX(two[0].times, two[1].times) <= MOST_VECTOR_TIMES)
        x = add_rows_in_vectors(shape, columns, two[0], two[1]);
#endif
    for (const row_term *term = two; term < two + 2; term++)
        if (term->times == 1)
            add_pixels(shape, columns, term->row, x, 1);
        else if (term->times == -1)
            add_pixels(shape, columns, term->row, x, -1);
        else if (term->times)
            add_pixels(shape, columns, term->row, x, term->times);
}

static void add_rows(const gf_work *work, void *columns, row_term first, row_term second) {
    const row_term two[2] = {first, second};
    GF_WITH_PIXEL_TYPE(shape, work->from, add_rows_of(shape, columns, two))
}

GF_INLINE void slide_across(gf_shape shape, gf_box_params params, const folded_window *first,
                            const void *restrict columns, uint8_t *restrict out) {
    enum { RUN = 256 };
    int radius = params.radius, channels = shape.channels;
    uint32_t area = (uint32_t)((2 * radius + 1) * (2 * radius + 1));
    uint64_t sums[4] = {0};
    window_before(shape, radius, first, columns, sums);
    for (int left = 0; left < shape.width; left += RUN) {
        uint8_t *run = out + left * gf_pixel_bytes(shape);
        uint64_t windows[4 * RUN];
        uint32_t narrow_windows[3 * RUN];
        int pixels = GF_MIN(RUN, shape.width - left);
        bool narrow = !params.wide && !gf_has_alpha(shape);
        for (int x = 0; x < pixels; x++)
            for (int c = 0; c < channels; c++) {
                sums[c] += load_sum(shape, columns, (left + x + radius) * channels + c) -
                           load_sum(shape, columns, (left + x - radius - 1) * channels + c);
                if (narrow)
                    narrow_windows[x * channels + c] = (uint32_t)sums[c];
                else
                    windows[x * channels + c] = sums[c];
            }
        for (int i = 0; narrow && i < pixels * channels; i++)
            gf_store_sample(run, i, shape.depth, gf_divide(narrow_windows[i] + area / 2, params.divider));
        for (int x = 0; !narrow && x < pixels; x++)
            for (int c = 0; c < channels; c++) {
                const uint64_t *pixel = windows + x * channels;
                uint64_t divisor = gf_has_alpha(shape) && c < channels - 1 ? pixel[channels - 1] : area;
                gf_store_sample(run, x * channels + c, shape.depth,
                                divisor ? gf_rounded_quotient(pixel[c], divisor) : 0);
            }
    }
}

GF_INLINE void filter_row(const gf_work *work, gf_shape shape, const folded_window *first, void *columns,
                          int y) {
    uint8_t *out = gf_row(work->out, y);
    int radius = work->box.radius, channels = shape.channels;
    // Only the columns that enter or leave some window are padded.
    size_t pixel_bytes = sum_bytes(shape) * (size_t)channels;
    pad_span(work, columns, 0, -radius - 1, GF_MIN(shape.width - radius - 1, 0), pixel_bytes);
    pad_span(work, columns, 0, GF_MAX(radius, shape.width), shape.width + radius, pixel_bytes);
#ifdef GF_AVX2
    if (shape.depth == 8) {
        const uint8_t *coming = gf_row(work->in, GF_MIN(y + radius + 1, work->in.span.bottom - 1));
        gf_has_alpha(shape) && work->box.wide
            ? slide_across_in_vectors(shape, radius, true, first, columns, coming, out)
            : slide_across_in_vectors(shape, radius, false, first, columns, coming, out);
        return;
    }
#endif
    slide_across(shape, work->box, first, columns, out);
}

GF_CPU_ROUTE(box) {
    int radius = work->box.radius, top = work->out.span.top;
    folded_window down, across;
    fold_window(&down, top, radius, work->from.height, work->border);
    fold_window(&across, 0, radius, work->from.width, work->border);
    size_t pixel_bytes = sum_bytes(work->from) * (size_t)work->from.channels;
    uint8_t *columns =
        (uint8_t *)work->scratch + GF_ROUND_UP((size_t)(radius + 1) * pixel_bytes, GF_CACHE_LINE);
    memset(columns, 0, pixel_bytes * (size_t)work->from.width);
    for (int i = 0; i < down.count && !gf_cancelled(); i += 2)
        add_rows(work, columns, term_of(work, down.first + i, down.times[i]),
                 term_of(work, down.first + i + 1, i + 1 < down.count ? down.times[i + 1] : 0));
    for (int y = top; is_row_wanted(work, y); y++) {
        if (y > top)
            add_rows(work, columns, term_of(work, y + radius, 1), term_of(work, y - radius - 1, -1));
        GF_WITH_PIXEL_TYPE(shape, work->from, filter_row(work, shape, &across, columns, y))
    }
}
