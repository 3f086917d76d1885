// Parallel Huffman decoding (Weissenberger and Schmidt 2021, arXiv 2111.09219).
//
// Each thread takes a stretch of the stream and guesses the state at its start. A decoder that starts wrong
// soon falls into step, so threads pass on the state at their ends and go again until nothing changes. The
// result is then that of one decoder that read it all.
#include "kernels/jpeg/scratch.cuh"

struct decoder_memory {
    uint16_t huffman[4][2 << GF_HUFFMAN_BITS];
    uint32_t words[GF_STRETCH_WORDS + 1][GF_BLOCK]; // a column, and so a bank, for each thread
    uint64_t exits[GF_BLOCK];
    uint32_t changed[4];
};
static_assert(sizeof(decoder_memory) == GF_JPEG_DECODE_SHARED, "the host knows its size");

// Where the next code starts, and what it is for.
struct decoder_state {
    uint32_t bit;
    int member, index; // the block in its unit, and the coefficient in the block
};

GF_DEVICE uint64_t packed(decoder_state state) {
    return (uint64_t)(state.member << 8 | state.index) << 32 | state.bit;
}

GF_DEVICE decoder_state unpacked(uint64_t state) {
    return {(uint32_t)state, (int)(state >> 40), (int)(state >> 32 & 255)};
}

GF_DEVICE uint32_t stretch_index() {
    return block_x() * (uint32_t)GF_BLOCK + thread_index();
}

// One starts even at the stream's very end, so that some thread meets that end.
GF_DEVICE bool stretch_exists(const gf_work &work, uint32_t index) {
    uint32_t bits = tables_of(work).stream_bits;
    return bits && index <= bits / GF_STRETCH_BITS;
}

// Bits after the stream's end hold anything. Only a code that crosses the end sees them, and it is dropped.
GF_DEVICE decoder_memory &stage_stretches(const gf_work &work) {
    decoder_memory &memory = *(decoder_memory *)shared_after_scan();
    for (int i = thread_index(); i < (int)(sizeof memory.huffman / 16); i += GF_BLOCK)
        ((uint4 *)memory.huffman)[i] = ((const uint4 *)tables_of(work).huffman)[i];
    if (stretch_exists(work, stretch_index())) {
        const uint4 *chunks =
            scratch_at<uint4>(work, work.decode.jpeg.stream) + stretch_index() * (GF_STRETCH_WORDS / 4);
        uint32_t(*words)[GF_BLOCK] = memory.words;
        GF_UNROLL
        for (int i = 0; i < GF_STRETCH_WORDS / 4; i++, words += 4) {
            uint4 chunk = chunks[i];
            words[0][thread_index()] = chunk.x, words[1][thread_index()] = chunk.y;
            words[2][thread_index()] = chunk.z, words[3][thread_index()] = chunk.w;
        }
        words[0][thread_index()] = chunks[GF_STRETCH_WORDS / 4].x;
    }
    if (thread_index() < 4)
        memory.changed[thread_index()] = 0;
    __syncthreads();
    return memory;
}

GF_DEVICE int first_interval_reaching(const gf_work &work, uint32_t bit) {
    const uint32_t *ends = scratch_at<uint32_t>(work, work.decode.jpeg.interval_ends);
    int low = 0, high = work.decode.jpeg.intervals - 1;
    while (low < high) {
        int middle = (low + high) / 2;
        if (ends[middle] < bit)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

// T.81's EXTEND, on the value that follows a code.
GF_DEVICE int value_of(uint32_t bits, uint32_t entry) {
    uint32_t size = entry >> 5 & 15, value = bits >> (32 - (entry & 31)) & ((1U << size) - 1);
    return (int)(2 * value >> size ? value : value + 1 - (1U << size));
}

// An interval must end with its last unit, and with less than a byte to spare.
GF_DEVICE void check_interval(const gf_work &work, int interval, decoder_state state, uint32_t end,
                              uint32_t blocks) {
    uint32_t units =
        GF_MIN((uint32_t)(interval + 1) * work.decode.jpeg.interval_units, (uint32_t)work.decode.jpeg.units);
    if (state.index || end - state.bit >= 8 || blocks != units * blocks_in_unit(work))
        leave_to_the_cpu(work);
    else if (interval == work.decode.jpeg.intervals - 1)
        work.decode.report->complete = 1;
}

// Decodes the codes that start in this thread's stretch, adding to `tally`. No code is all ones, so the
// padding at an interval's end looks like the start of one that runs over it. Every step moves on by a bit or
// more, or to the next interval.
template <bool writing>
GF_DEVICE decoder_state decode_stretch(const gf_work &work, const decoder_memory &memory, decoder_state state,
                                       gf_block_tally &tally) {
    const uint32_t *ends = scratch_at<uint32_t>(work, work.decode.jpeg.interval_ends);
    const uint32_t start = stretch_index() * GF_STRETCH_BITS, unit_blocks = blocks_in_unit(work);
    const int lumas = work.decode.jpeg.across * work.decode.jpeg.down;
    int interval = first_interval_reaching(work, state.bit);
    for (uint32_t end = ends[interval]; state.bit - start < GF_STRETCH_BITS;) {
        const uint32_t *word = &memory.words[(state.bit - start) / 32][thread_index()];
        uint32_t bits = __funnelshift_l(word[GF_BLOCK], word[0], state.bit), code = bits >> 16;
        uint32_t entry =
            memory.huffman[2 * (state.member >= lumas) + (state.index > 0)]
                          [code < GF_HUFFMAN_LONG ? code >> (16 - GF_HUFFMAN_BITS)
                                                  : code - GF_HUFFMAN_LONG + (1 << GF_HUFFMAN_BITS)];
        if (state.bit + (entry & 31) > end) {
            if (writing)
                check_interval(work, interval, state, end, tally.sums[0]);
            state = {end, 0, 0};
            bool empty = ++interval < work.decode.jpeg.intervals && ends[interval] == end;
            if (writing && empty)
                leave_to_the_cpu(work);
            if (empty || interval == work.decode.jpeg.intervals)
                return {GF_MAX(start + GF_STRETCH_BITS, end), 0, 0};
            end = ends[interval];
            continue;
        }
        int value = value_of(bits, entry), component = GF_MAX(state.member - lumas + 1, 0),
            step = (int)(entry >> 9);
        GF_UNROLL
        for (int c = 0; c < 3; c++)
            if (!state.index && c == component)
                value = (int)(tally.sums[1 + c] += value);
        if (writing) {
            int index = state.index + step - 1;
            if (step == GF_HUFFMAN_BAD || (value && index > 63))
                leave_to_the_cpu(work);
            else if (value && tally.sums[0] < work.decode.jpeg.units * unit_blocks)
                coefficients_of(work, tally.sums[0])[index] = (int16_t)value;
        }
        state.bit += entry & 31;
        state.index += step;
        if (state.index > 63) {
            tally.sums[0]++;
            state.index = 0;
            state.member = state.member + 1 == (int)unit_blocks ? 0 : state.member + 1;
        }
    }
    return state;
}

// The block before may be rewriting this, but either value will do: the next kernel checks.
GF_DEVICE uint64_t exit_before(const gf_stretch *mine) {
    return stretch_index() ? *(const volatile uint64_t *)&mine[-1].exit : 0;
}

// Each round settles one more thread at least, so there are at most as many as threads.
GF_KERNEL(jpeg_synchronise) {
    if (!stretch_exists(work, block_x() * GF_BLOCK))
        return;
    decoder_memory &memory = stage_stretches(work);
    gf_stretch *stored = scratch_at<gf_stretch>(work, work.decode.jpeg.stretches) + stretch_index(),
               mine = {};
    int thread = thread_index();
    bool exists = stretch_exists(work, stretch_index());
    uint64_t entry = stretch_index() * GF_STRETCH_BITS;
    if (exists && !work.decode.jpeg.guess) {
        mine = *stored;
        entry = thread ? mine.entry : exit_before(stored);
    }
    for (int round = 0;; round++) {
        if (exists && (entry != mine.entry || (!round && work.decode.jpeg.guess))) {
            mine = {entry, 0, {}};
            mine.exit = packed(decode_stretch<false>(work, memory, unpacked(entry), mine.tally));
        }
        memory.exits[thread] = mine.exit;
        __syncthreads();
        entry = thread ? memory.exits[thread - 1] : entry;
        if (exists && entry != mine.entry)
            atomicMax(&memory.changed[round % 2], (uint32_t)round + 1);
        __syncthreads();
        if (memory.changed[round % 2] != (uint32_t)round + 1)
            break;
    }
    if (exists)
        *stored = mine;
    GF_UNROLL
    for (int i = 0; i < 4; i++) {
        uint32_t total = scan_block(mine.tally.sums[i]).total;
        if (thread == 0)
            scratch_at<gf_block_tally>(work, work.decode.jpeg.block_tallies)[block_x()].sums[i] = total;
    }
}

// DC values are written as sums from the scan's start. The next kernel takes each interval's start off them.
GF_KERNEL(jpeg_coefficients) {
    if (!stretch_exists(work, block_x() * GF_BLOCK))
        return;
    const decoder_memory &memory = stage_stretches(work);
    const gf_stretch *mine = scratch_at<gf_stretch>(work, work.decode.jpeg.stretches) + stretch_index();
    const gf_block_tally *blocks = scratch_at<gf_block_tally>(work, work.decode.jpeg.block_tallies);
    bool exists = stretch_exists(work, stretch_index());
    gf_block_tally tally;
    GF_UNROLL
    for (int i = 0; i < 4; i++) {
        tally.sums[i] = sum_over(block_x(), [&](int block) { return blocks[block].sums[i]; });
        tally.sums[i] += scan_block(exists ? mine->tally.sums[i] : 0).before;
    }
    if (exists && mine->entry != exit_before(mine))
        work.decode.report->unsettled = 1;
    else if (exists)
        decode_stretch<true>(work, memory, unpacked(mine->entry), tally);
}
