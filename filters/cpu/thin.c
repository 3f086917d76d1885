#include "filters/cpu/rows.h"

// Which two neighbours a gradient points at.
enum { LEVEL, UPRIGHT, FALLING, RISING };

GF_INLINE int16_t size_of(int16_t value) {
    return (int16_t)GF_MAX(value, (int16_t)-value);
}

GF_INLINE void measure_row(const gf_window *window, int step, int width, int16_t *restrict strengths,
                           int16_t *restrict directions) {
    const uint8_t *restrict above = window->rows[0], *restrict row = window->rows[1],
                            *restrict below = window->rows[2];
    for (int x = 0; x < width; x++) {
        int i = x * step, falling = below[i + step] - above[i - step],
            rising = above[i + step] - below[i - step];
        int16_t across = (int16_t)(falling + rising + 2 * (row[i + step] - row[i - step])),
                down = (int16_t)(falling - rising + 2 * (below[i] - above[i]));
        int16_t wide = size_of(across), tall = size_of(down),
                limit = (int16_t)((uint32_t)(uint16_t)wide * GF_TAN_22 >> 16);
        int16_t direction = (int16_t)(across ^ down) < 0 ? RISING : FALLING;
        direction = tall > (int16_t)(limit + 2 * wide) ? UPRIGHT : direction;
        directions[x] = tall <= limit ? LEVEL : direction;
        strengths[x] = (int16_t)(wide + tall);
    }
}

GF_INLINE void mark_row(gf_canny_params params, int16_t *const *strengths, const int16_t *restrict directions,
                        int step, int width, uint8_t *restrict out) {
    const int16_t *restrict above = strengths[0], *restrict row = strengths[1],
                            *restrict below = strengths[2];
    const int16_t low = (int16_t)params.low, high = (int16_t)params.high;
    for (int x = 0; x < width; x++) {
        int16_t level = GF_MAX(row[x - 1], (int16_t)(row[x + 1] - 1)),
                upright = GF_MAX(above[x], (int16_t)(below[x] - 1)),
                falling = GF_MAX(above[x - 1], below[x + 1]), rising = GF_MAX(above[x + 1], below[x - 1]);
        int16_t rival = directions[x] == LEVEL ? level : upright;
        rival = directions[x] == FALLING ? falling : rival;
        rival = directions[x] == RISING ? rising : rival;
        int16_t mark = row[x] > high ? GF_STRONG : GF_WEAK;
        out[x * step] = (uint8_t)(row[x] > GF_MAX(rival, low) ? mark : 0);
    }
}

GF_INLINE void thin_tile(const gf_work *work, int step) {
    int width = work->to.width, top = work->out.span.top, first = GF_MAX(top - 1, 0);
    size_t pitch = (size_t)width + 2;
    int16_t *memory = memset(work->scratch, 0, 3 * pitch * sizeof *memory), *strengths[3];
    gf_work from_first = *work;
    gf_window window;
    from_first.out.span.top = first;
    window_start(&from_first, &window, 1, 1, memory + 6 * pitch);
    for (int y = first; is_row_wanted(work, y - 1); y++) {
        for (int i = 0; i < 3; i++)
            strengths[i] = memory + (size_t)((y + 1 + i) % 3) * pitch + 1;
        if (y < work->to.height) {
            window_shift(work, &window, y);
            measure_row(&window, step, width, strengths[2], strengths[2] + 3 * pitch);
        } else {
            memset(strengths[2], 0, (size_t)width * sizeof *memory);
        }
        if (y <= top)
            continue;
        mark_row(work->canny, strengths, strengths[1] + 3 * pitch, step, width, gf_row(work->out, y - 1));
        restore_alpha(work->to, gf_row(work->out, y - 1), gf_row(work->in, y - 1));
    }
}

GF_CPU_ROUTE(thin) {
    if (gf_has_alpha(work->to))
        thin_tile(work, 2);
    else
        thin_tile(work, 1);
}
