// Marks are promoted in the output. Only a weak one beside a strong one starts a flood, and vectors find
// those.
#include "filters/cpu/rows.h"

// A weak mark that is known to stay, but whose neighbours have not been seen.
enum { SEED = GF_WEAK + 1 };

static void flood(const gf_work *work, int x, int y) {
    const gf_shape shape = work->to;
    const gf_strip marks = work->out;
    uint32_t *stack = work->scratch, *top = stack, width = (uint32_t)shape.width;
    gf_row(marks, y)[x * shape.channels] = GF_STRONG;
    for (;;) {
        for (int j = GF_MAX(y - 1, 0); j <= GF_MIN(y + 1, shape.height - 1); j++)
            for (int i = GF_MAX(x - 1, 0); i <= GF_MIN(x + 1, shape.width - 1); i++) {
                uint8_t *mark = gf_row(marks, j) + i * shape.channels;
                if (*mark == GF_WEAK) {
                    *mark = GF_STRONG;
                    *top++ = (uint32_t)j * width + (uint32_t)i;
                }
            }
        if (top == stack)
            return;
        y = (int)(*--top / width);
        x = (int)(*top % width);
    }
}

GF_INLINE uint8_t seeded(const uint8_t *above, const uint8_t *row, const uint8_t *below, int left, int i,
                         int right) {
    uint8_t around = above[left] | above[i] | above[right] | row[left] | row[right] | below[left] | below[i] |
                     below[right];
    return (uint8_t)(row[i] + (uint8_t)((row[i] == GF_WEAK) & (around == GF_STRONG)));
}

GF_INLINE void seed_row(const gf_work *work, int y, int step, uint8_t *restrict out) {
    const uint8_t *above = gf_input_row(work, GF_MAX(y - 1, 0)), *row = gf_row(work->in, y),
                  *below = gf_input_row(work, GF_MIN(y + 1, work->to.height - 1));
    int last = (work->to.width - 1) * step;
    for (int i = step; i < last; i += step)
        out[i] = seeded(above, row, below, i - step, i, i + step);
    out[0] = seeded(above, row, below, 0, 0, GF_MIN(step, last));
    out[last] = seeded(above, row, below, GF_MAX(last - step, 0), last, last);
    for (int i = 1; step == 2 && i <= last + 1; i += 2)
        out[i] = 0;
}

GF_CPU_ROUTE(hysteresis) {
    const int step = work->to.channels, bytes = gf_row_bytes(work->to);
    for (int y = 0; is_row_wanted(work, y); y++)
        step == 1 ? seed_row(work, y, 1, gf_row(work->out, y)) : seed_row(work, y, 2, gf_row(work->out, y));
    for (int y = 0; is_row_wanted(work, y); y++) {
        uint8_t *row = gf_row(work->out, y);
        for (uint8_t *seed = row; (seed = memchr(seed, SEED, (size_t)(row + bytes - seed)));)
            flood(work, (int)(seed - row) >> (step - 1), y);
    }
    for (int y = 0; is_row_wanted(work, y); y++) {
        uint8_t *row = gf_row(work->out, y);
        for (int i = 0; i < bytes; i++)
            row[i] = row[i] == GF_STRONG ? 255 : 0;
        restore_alpha(work->to, row, gf_row(work->in, y));
    }
}
