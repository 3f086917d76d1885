// 8-bit medians at a cost that does not grow with the radius (Perreault and Hebert 2007, "Median filtering in
// constant time"). Each column keeps a histogram of its rows, and the window's is the sum of its columns'.
// The high hex digit is found first, and only the low digits under it are brought up to date.
#pragma once
#include "filters/cpu/folding.h"

// Lane i counts the samples whose digit is i or less. A window has at most 61 * 61.
typedef int16_t tally __attribute__((vector_size(32), aligned(2), may_alias));

typedef struct {
    int side, count;                              // columns in a window; and in the band, halos included
    tally *high, *low;                            // by column; and by high digit, then column
    int sources[GF_TALLY_BAND + MAX_WINDOW_ROWS]; // each column's sample in a row, or GF_OUTSIDE
} column_tallies;

GF_INLINE void tally_row(const column_tallies *columns, const uint8_t *row, int16_t change) {
    static const int16_t step[32] = {[16] = 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1};
    tally *high = columns->high, *low = columns->low;
    for (int i = 0, count = columns->count; i < count; i++) {
        int sample = row && columns->sources[i] != GF_OUTSIDE ? row[columns->sources[i]] : 0;
        high[i] += *(const tally *)(step + 16 - (sample >> 4)) * change;
        low[(sample >> 4) * count + i] += *(const tally *)(step + 16 - (sample & 15)) * change;
    }
}

// The digit of the sample that has `rank` others before it.
GF_INLINE int digit_at(const tally *counts, int rank) {
    tally beyond = *counts > (int16_t)rank;
#ifdef GF_AVX2
    return __builtin_ctz((unsigned)_mm256_movemask_epi8((__m256i)beyond)) / 2;
#else
    int digit = 16;
    for (int i = 0; i < 16; i++)
        digit += beyond[i];
    return digit;
#endif
}

static void medians_from_tallies(const column_tallies *columns, uint8_t *out, int step) {
    int side = columns->side, count = columns->count, rank = side * side / 2;
    int updated[16]; // the window that each of `low` stands for
    const tally *highs = columns->high, *lows = columns->low;
    tally high = {0}, low[16] = {0};
    for (int digit = 0; digit < 16; digit++)
        updated[digit] = -side;
    for (int i = 0; i < side - 1; i++)
        high += highs[i];
    for (int x = 0; x + side <= count; high -= highs[x++]) {
        high += highs[x + side - 1];
        int digit = digit_at(&high, rank), since = updated[digit];
        const tally *parts = lows + digit * count;
        tally sum = low[digit];
        if (2 * (x - since) > side) {
            sum = parts[x];
            for (int i = 1; i < side; i++)
                sum += parts[x + i];
        } else {
            for (int i = since; i < x; i++)
                sum += parts[i + side] - parts[i];
        }
        low[digit] = sum;
        updated[digit] = x;
        out[x * step] = (uint8_t)(16 * digit + digit_at(&sum, rank - (digit ? high[digit - 1] : 0)));
    }
}

static void tally_band(const gf_work *work, const folded_window *rows, int left, int channel) {
    int radius = work->rank.radius, channels = work->from.channels, top = work->out.span.top;
    column_tallies columns = {2 * radius + 1, GF_MIN(GF_TALLY_BAND, work->from.width - left) + 2 * radius};
    columns.high = memset(work->scratch, 0, gf_tally_bytes(columns.count));
    columns.low = columns.high + columns.count;
    for (int i = 0; i < columns.count; i++) {
        int x = gf_border_index(left - radius + i, work->from.width, work->border);
        columns.sources[i] = x == GF_OUTSIDE ? x : x * channels + channel;
    }
    for (int i = 0; i < rows->count; i++)
        tally_row(&columns, gf_row(work->in, rows->first + i), rows->times[i]);
    if (rows->zeros)
        tally_row(&columns, NULL, rows->zeros);
    for (int y = top; is_row_wanted(work, y); y++) {
        if (y > top) {
            tally_row(&columns, gf_input_row(work, y - radius - 1), -1);
            tally_row(&columns, gf_input_row(work, y + radius), 1);
        }
        medians_from_tallies(&columns, gf_row(work->out, y) + left * channels + channel, channels);
    }
}

static void median_by_tallies(const gf_work *work) {
    folded_window rows;
    fold_window(&rows, work->out.span.top, work->rank.radius, work->from.height, work->border);
    for (int left = 0; left < work->from.width && !gf_cancelled(); left += GF_TALLY_BAND)
        for (int c = 0; c < gf_colours(work->from); c++)
            tally_band(work, &rows, left, c);
    for (int y = work->out.span.top; y < work->out.span.bottom; y++)
        restore_alpha(work->from, gf_row(work->out, y), gf_row(work->in, y));
}
