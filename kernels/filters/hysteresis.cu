// Canny's hysteresis. The first kernel settles the weak marks whose fate lies within a tile. The others work
// on its output, as a union-find with hooking and path halving (Jaiganesh and Burtscher's ECL-CC, 2018):
//
//   index 0                        stands for every strong mark, and is the root of all that they reach
//   parents[1 + y * width + x]     a weak mark's parent, which is never a larger index; unused for others
#include "kernels/common/prelude.cuh"

static_assert(GF_WEAK == 1 && GF_STRONG == 255, "bit 0 is set in any mark, and bit 1 in a strong one");

// That bit of each of the chunk's bytes, except for alpha.
GF_DEVICE uint32_t marks_of(const gf_work &work, uint4 chunk, int bit) {
    auto four = [&](uint32_t word) {
        return (word >> bit & ~alpha_mask(work.from) & 0x01010101) * 0x01020408 >> 24;
    };
    return four(chunk.x) | four(chunk.y) << 4 | four(chunk.z) << 8 | four(chunk.w) << 12;
}

GF_DEVICE uint32_t bits_as_bytes(uint64_t bits) {
    return ((uint32_t)bits & 15) * 0x00204081 & 0x01010101;
}

// A thread has a row of the tile, with a bit for each byte. Two floods spread through the marks: one from the
// strong ones, and one from the tile's rim. What neither reaches is dropped, unless they were cut short.
GF_KERNEL(edges_settle) {
    enum { CHUNKS = GF_SETTLE_BYTES / 16, MOST_ROUNDS = 96 };
    const int row = thread_index(), y = block_top(work, GF_BLOCK) + row, step = work.from.channels;
    const int bytes = y < work.from.height ? gf_row_bytes(work.from) - block_x() * GF_SETTLE_BYTES : 0;
    uint4 chunks[CHUNKS];
    uint64_t marks = 0, floods[2] = {0, 0}, (*shown)[GF_BLOCK] = (uint64_t(*)[GF_BLOCK])shared_memory();
    GF_UNROLL
    for (int i = 0; i < CHUNKS; i++) {
        chunks[i] = 16 * i < bytes ? chunk_or_zero(work, y, block_x() * CHUNKS + i) : uint4{0, 0, 0, 0};
        marks |= (uint64_t)marks_of(work, chunks[i], 0) << 16 * i;
        floods[0] |= (uint64_t)marks_of(work, chunks[i], 1) << 16 * i;
    }
    marks &= bytes < GF_SETTLE_BYTES ? (1ULL << GF_MAX(bytes, 0)) - 1 : ~0ULL;
    floods[0] &= marks;
    floods[1] = row == 0 || row == GF_BLOCK - 1 ? marks : marks & (1 | 1ULL << (GF_SETTLE_BYTES - step));
    bool spreads = true;
    for (int round = 0; spreads && round < MOST_ROUNDS; round++) {
        shown[0][row] = floods[0];
        shown[1][row] = floods[1];
        __syncthreads();
        uint64_t gained = 0;
        GF_UNROLL
        for (int i = 0; i < 2; i++) {
            uint64_t near =
                shown[i][GF_MAX(row - 1, 0)] | floods[i] | shown[i][GF_MIN(row + 1, GF_BLOCK - 1)];
            near = (near | near << step | near >> step) & marks;
            gained |= near & ~floods[i] & ~floods[0];
            floods[i] = near;
        }
        spreads = __syncthreads_or(gained != 0);
    }
    uint64_t kept = spreads ? marks : floods[1];
    auto word = [&](int index, uint32_t before) {
        return blend(bits_as_bytes(floods[0] >> 4 * index) * GF_STRONG | bits_as_bytes(kept >> 4 * index),
                     before, alpha_mask(work.from));
    };
    GF_UNROLL
    for (int i = 0; i < CHUNKS; i++)
        if (16 * i < bytes)
            store_chunk(work, y, block_x() * CHUNKS + i,
                        uint4{word(4 * i, chunks[i].x), word(4 * i + 1, chunks[i].y),
                              word(4 * i + 2, chunks[i].z), word(4 * i + 3, chunks[i].w)});
}

GF_DEVICE uint32_t node_of(const gf_work &work, int x, int y) {
    return 1 + (uint32_t)y * (uint32_t)work.from.width + (uint32_t)x;
}

GF_DEVICE uint32_t mark_at(const gf_work &work, int x, int y) {
    bool inside = (unsigned)x < (unsigned)work.from.width && (unsigned)y < (unsigned)work.from.height;
    return inside ? gf_row(work.out, y)[x * work.from.channels] : 0;
}

// Calls `visit` with the column of each weak mark in a chunk, and its byte there.
template <typename Visit> GF_DEVICE void each_weak(const gf_work &work, lane at, uint4 chunk, Visit visit) {
    uint32_t bits = marks_of(work, chunk, 0) & ~marks_of(work, chunk, 1);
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

GF_DEVICE uint4 own_chunk(const gf_work &work, lane at) {
    return ((const uint4 *)gf_row(work.out, at.y))[at.index];
}

GF_KERNEL(edges_label) {
    lane at = find_lane(work, 16);
    if (!at.stores)
        return;
    each_weak(work, at, own_chunk(work, at), [&](int x, int) {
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
    each_weak(work, at, own_chunk(work, at), [&](int x, int) {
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
    uint4 chunk = own_chunk(work, at);
    uint64_t low = (uint64_t)chunk.y << 32 | chunk.x, high = (uint64_t)chunk.w << 32 | chunk.z;
    each_weak(work, at, chunk, [&](int x, int byte) {
        uint64_t change =
            (uint64_t)(GF_WEAK ^ (root_of((uint32_t *)work.scratch, node_of(work, x, at.y)) ? 0 : 255))
            << 8 * (byte % 8);
        low ^= byte < 8 ? change : 0;
        high ^= byte < 8 ? 0 : change;
    });
    if (marks_of(work, chunk, 0) != marks_of(work, chunk, 1))
        store_chunk(work, at.y, at.index,
                    uint4{(uint32_t)low, (uint32_t)(low >> 32), (uint32_t)high, (uint32_t)(high >> 32)});
}
