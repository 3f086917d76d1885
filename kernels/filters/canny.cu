// Canny's edges. Thinning keeps a thread's gradients in registers. Hysteresis is a union-find over the weak
// marks, with hooking and path halving as in Jaiganesh and Burtscher's ECL-CC (2018):
//
//   index 0                        stands for every strong mark, and is the root of all that they reach
//   parents[1 + y * width + x]     a weak mark's parent, which is never a larger index; unused for others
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
            bool level = past<0, upright = past> wide << 17, rising = (dx ^ dy) < 0;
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

GF_DEVICE uint32_t node_of(const gf_work &work, int x, int y) {
    return 1 + (uint32_t)y * (uint32_t)work.from.width + (uint32_t)x;
}

GF_DEVICE uint32_t mark_at(const gf_work &work, int x, int y) {
    bool inside = (unsigned)x < (unsigned)work.from.width && (unsigned)y < (unsigned)work.from.height;
    return inside ? __ldg(gf_row(work.in, y) + x * work.from.channels) : 0;
}

// Calls `visit` with the column of each weak mark in a chunk, and its byte there.
template <typename Visit> GF_DEVICE void each_weak(const gf_work &work, lane at, uint4 chunk, Visit visit) {
    static_assert(GF_WEAK == 1 && GF_STRONG == 255, "only a weak mark has its lowest bit alone");
    auto weak_bits = [&](uint32_t word) {
        return (word & ~(word >> 1) & ~alpha_mask(work.from) & 0x01010101) * 0x01020408 >> 24;
    };
    uint32_t bits =
        weak_bits(chunk.x) | weak_bits(chunk.y) << 4 | weak_bits(chunk.z) << 8 | weak_bits(chunk.w) << 12;
    for (bits &= (1U << GF_MIN(gf_row_bytes(work.from) - 16 * at.index, 16)) - 1; bits; bits &= bits - 1) {
        int byte = __popc(~bits & (bits - 1));
        visit((16 * at.index + byte) >> (work.from.channels - 1), byte);
    }
}

GF_DEVICE uint32_t root_of(volatile uint32_t *parents, uint32_t node) {
    while (node) {
        uint32_t parent = parents[node];
        if (parent == node || !parent)
            return parent;
        uint32_t grandparent = parents[parent];
        if (grandparent != parent)
            parents[node] = grandparent;
        node = grandparent;
    }
    return 0;
}

GF_DEVICE void join(uint32_t *parents, uint32_t a, uint32_t b) {
    while ((a = root_of(parents, a)) != (b = root_of(parents, b))) {
        uint32_t high = GF_MAX(a, b);
        if (atomicCAS(parents + high, high, GF_MIN(a, b)) == high)
            return;
    }
}

GF_KERNEL(edges_label) {
    lane at = find_lane(work, 16);
    if (!at.stores)
        return;
    each_weak(work, at, chunk_or_zero(work, at.y, at.index), [&](int x, int) {
        uint32_t around = 0, node = node_of(work, x, at.y);
        GF_UNROLL
        for (int i = 0; i < 9; i++)
            around |= i == 4 ? 0 : mark_at(work, x + i % 3 - 1, at.y + i / 3 - 1);
        ((uint32_t *)work.scratch)[node] = around == GF_STRONG ? 0 : node;
    });
}

// Each mark joins the four neighbours that come before it.
GF_KERNEL(edges_join) {
    lane at = find_lane(work, 16);
    if (!at.stores)
        return;
    each_weak(work, at, chunk_or_zero(work, at.y, at.index), [&](int x, int) {
        GF_NO_UNROLL
        for (int i = 0; i < 4; i++)
            if (mark_at(work, x + i % 3 - 1, at.y + i / 3 - 1) == GF_WEAK)
                join((uint32_t *)work.scratch, node_of(work, x, at.y),
                     node_of(work, x + i % 3 - 1, at.y + i / 3 - 1));
    });
}

GF_KERNEL(edges_keep) {
    lane at = find_lane(work, 16);
    if (!at.stores)
        return;
    uint4 chunk = chunk_or_zero(work, at.y, at.index);
    uint64_t low = (uint64_t)chunk.y << 32 | chunk.x, high = (uint64_t)chunk.w << 32 | chunk.z;
    each_weak(work, at, chunk, [&](int x, int byte) {
        uint64_t change =
            (uint64_t)(GF_WEAK ^ (root_of((uint32_t *)work.scratch, node_of(work, x, at.y)) ? 0 : 255))
            << 8 * (byte % 8);
        low ^= byte < 8 ? change : 0;
        high ^= byte < 8 ? 0 : change;
    });
    store_chunk(work, at.y, at.index,
                uint4{(uint32_t)low, (uint32_t)(low >> 32), (uint32_t)high, (uint32_t)(high >> 32)});
}
