// The thinning of Canny's edges. A thread makes a word of THREAD_ROWS rows, and keeps the gradients of the
// three rows around the current one in registers.
#include "kernels/filters/tile.cuh"

template <int channels> GF_DEVICE void thin_words(const gf_work &work) {
    constexpr int own = 4 / channels, columns = own + 2; // a word's pixels, and one on each side
    constexpr uint32_t slope_weights = 0x000100FF, sum_weights = 0x00010201;
    const uint32_t *mine = stage_words(work, 2);
    int left = (block_x() * TILE_WORDS + thread_index() % TILE_WORDS) * own - 1;
    int top = block_top(work, GF_TILE_ROWS) + THREAD_ROWS * (thread_index() / TILE_WORDS) - 2;
    int slopes[THREAD_ROWS + 4][columns], sums[THREAD_ROWS + 4][columns], strengths[THREAD_ROWS + 4][columns],
        across[THREAD_ROWS + 4][columns], down[THREAD_ROWS + 4][columns];
    uint32_t words[THREAD_ROWS];
    GF_UNROLL
    for (int row = 0; row < THREAD_ROWS + 4; row++, mine += WORD_TILE_PITCH) {
        GF_UNROLL
        for (int i = 0; i < columns; i++) {
            uint32_t three = channels == 1
                                 ? word_at(mine, i - 2)
                                 : __byte_perm(word_at(mine, 2 * i - 4), word_at(mine, 2 * i), 0x420);
            slopes[row][i] = dot_int8(three, slope_weights, 0);
            sums[row][i] = dot_int8(three, sum_weights, 0);
            if (row < 2)
                continue;
            int dx = across[row - 1][i] = slopes[row - 2][i] + 2 * slopes[row - 1][i] + slopes[row][i];
            int dy = down[row - 1][i] = sums[row][i] - sums[row - 2][i];
            bool inside = (unsigned)(left + i) < (unsigned)work.from.width &&
                          (unsigned)(top + row - 1) < (unsigned)work.from.height;
            strengths[row - 1][i] = inside ? GF_MAX(dx, -dx) + GF_MAX(dy, -dy) : 0;
        }
        if (row < 4)
            continue;
        const int *above = strengths[row - 3], *middle = strengths[row - 2], *below = strengths[row - 1];
        words[row - 4] = 0;
        GF_UNROLL
        for (int i = 1; i <= own; i++) {
            int dx = across[row - 2][i], dy = down[row - 2][i], wide = GF_MAX(dx, -dx);
            int past = GF_MAX(dy, -dy) * 65536 - wide * GF_TAN_22;
            bool level = past < 0, rising = (dx ^ dy) < 0;
            bool upright = past > wide << 17;
            int before = level ? middle[i - 1] : upright ? above[i] : rising ? above[i + 1] : above[i - 1];
            int after = level     ? middle[i + 1] - 1
                        : upright ? below[i] - 1
                        : rising  ? below[i - 1]
                                  : below[i + 1];
            if (middle[i] > GF_MAX(GF_MAX(before, after), work.canny.low))
                words[row - 4] |= (uint32_t)(middle[i] > work.canny.high ? GF_STRONG : GF_WEAK)
                                  << 8 * channels * (i - 1);
        }
    }
    store_words(work, words, alpha_mask(work.from));
}

GF_KERNEL(thin) {
    gf_has_alpha(work.from) ? thin_words<2>(work) : thin_words<1>(work);
}
