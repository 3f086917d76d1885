// Inflates a zlib stream (RFC 1950 and 1951) with one thread block, a window of the stream at a time.
//
//     stream   ...| header | codes ......................... end | header | ...
//     window               | thread 0 | thread 1 | ... | thread 200 | ... | thread 255 |
//
// Each thread guesses that a code starts where its stretch does. A decoder that starts wrong soon falls into
// step, so threads pass on where they ended and go again until they agree up to the deflate block's end. A
// prefix sum of their output then gives each its place, and they read their stretches once more to write.
//
// Every thread keeps the same `inflater`, so all take the same branches between barriers.
#include "kernels/png/inflate_output.cuh"

enum {
    // A stretch is an odd number of words, which spreads the threads over the banks.
    NARROWEST_STRETCH = 3,
    WIDEST_STRETCH = 13,
    SPARE_WORDS = 4, // for a match that starts in the last stretch
    HEADER_WORDS = GF_BLOCK,
    DISTANCE_BITS = 10,
    DISTANCE_TABLE = 1 << QUICK_BITS,
    LENGTH_CODE_BITS = 7,
    ZLIB_HEADER_BITS = 16,
    ADLER_BYTES = 4,
};

// Effort counts the time of a stretch's word, and output earns it. Ordinary files take under a sixth of what
// is allowed. One that is made of tiny blocks, or that will not fall into step, is left to the CPU before it
// holds up a wave.
enum { HEADER_EFFORT = 40, STORED_EFFORT = 4, FREE_EFFORT = 4000, BYTES_PER_EFFORT = 32 };

// Flags on where a stretch ended.
enum : uint32_t { STOPPED = 1U << 31, AT_INVALID_CODE = 1U << 30 };

struct alignas(16) inflater_memory {
    uint16_t ring[RING_CELLS];
    uint32_t words[WIDEST_STRETCH * GF_BLOCK + SPARE_WORDS];
    uint32_t quick[DISTANCE_TABLE + (1 << DISTANCE_BITS)];
    huffman_code codes[2]; // for literals and lengths, and for distances
    uint32_t exits[GF_BLOCK];
    uint32_t first_event[2];
    uint32_t header_end; // 0 if it is invalid
    uint8_t lengths[LITERAL_SYMBOLS + 2 + DISTANCE_SYMBOLS + 2], distance_lengths[DISTANCE_SYMBOLS + 2];
};
static_assert(GF_SCAN_SHARED + sizeof(inflater_memory) <= GF_INFLATE_SHARED, "the host knows its size");

struct inflater {
    const gf_work &work;
    inflater_memory &memory;
    inflated out;
    uint32_t bit, place; // in the stream, and in the output
    uint32_t origin;     // the bit at which `words` starts
    uint32_t effort;
};

GF_DEVICE const uint8_t *stream_of(const gf_work &work) {
    return scratch_at<uint8_t>(work, GF_PNG_PALETTE_BYTES);
}

GF_DEVICE bool is_in_bounds(const inflater &self) {
    return self.bit <= 8 * (self.work.decode.png.stream_bytes - ADLER_BYTES) &&
           self.effort <= FREE_EFFORT + self.place / BYTES_PER_EFFORT;
}

// Zeros follow the stream's end. It starts and ends with a barrier.
GF_DEVICE void stage(inflater &self, int count) {
    const uint32_t first = self.bit / 32, end = GF_CEIL_DIV(self.work.decode.png.stream_bytes, 4);
    self.origin = 32 * first;
    __syncthreads();
    for (int i = thread_index(); i < count; i += GF_BLOCK)
        self.memory.words[i] =
            first + i < end ? __ldg((const uint32_t *)stream_of(self.work) + first + i) : 0;
    if (thread_index() < 2)
        self.memory.first_event[thread_index()] = ~0U;
    __syncthreads();
}

// The next 32, from a bit that counts from the origin.
GF_DEVICE uint32_t bits_at(const inflater_memory &memory, uint32_t bit) {
    return __funnelshift_r(memory.words[bit / 32], memory.words[bit / 32 + 1], bit);
}

GF_DEVICE uint32_t take_bits(inflater &self, int count) {
    uint32_t bits = bits_at(self.memory, self.bit - self.origin) & ((1U << count) - 1);
    self.bit += count;
    return bits;
}

struct code_reader {
    uint32_t bit, ahead; // the next 32, so that a look-up need not wait for their load
};

struct code {
    uint32_t entry, value;
};

GF_DEVICE code read_code(const inflater_memory &memory, code_reader &in, bool is_distance) {
    const uint32_t bits = in.ahead, further = bits_at(memory, in.bit + 32);
    uint32_t entry =
        memory.quick[is_distance ? DISTANCE_TABLE + bits % (1 << DISTANCE_BITS) : bits % (1 << QUICK_BITS)];
    if (!entry)
        entry = search<DISTANCE_BITS + 1>(memory.codes[is_distance], bits);
    in = {in.bit + (entry & BIT_COUNT), __funnelshift_r(bits, further, entry)};
    return {entry, value_of(entry, bits)};
}

// Reads the literals and matches that start before `end`, a code at a time so that the threads keep together.
// Returns where that left it.
GF_DEVICE uint32_t measure_stretch(const inflater_memory &memory, uint32_t bit, uint32_t end,
                                   uint32_t &bytes) {
    code_reader in = {bit, bits_at(memory, bit)};
    uint32_t entry = 0;
    for (bytes = 0; !(entry & STOP) && (in.bit < end || entry & LENGTH);) {
        code next = read_code(memory, in, entry & LENGTH);
        bytes += next.entry & LENGTH ? next.value : !((entry & LENGTH) | (next.entry & STOP));
        entry = next.entry;
    }
    return in.bit | (entry & STOP ? (uint32_t)STOPPED : 0) |
           ((entry & INVALID) == INVALID ? (uint32_t)AT_INVALID_CODE : 0);
}

struct stretch {
    uint32_t bit, bytes; // where it starts, and what it makes
};

// Each round settles one more thread at least. Sets `exit` to the window's, and empties the stretches past
// that.
GF_DEVICE stretch synchronise(inflater &self, uint32_t width, uint32_t &exit) {
    inflater_memory &memory = self.memory;
    const uint32_t thread = thread_index(), end = 32 * width * (thread + 1);
    stretch mine = {thread ? end - 32 * width : self.bit - self.origin, 0};
    bool moved = true;
    for (uint32_t round = 0;; round++) {
        self.effort += width;
        if (moved)
            memory.exits[thread] = measure_stretch(memory, mine.bit, end, mine.bytes);
        __syncthreads();
        uint32_t before = thread ? memory.exits[thread - 1] : mine.bit, own = memory.exits[thread];
        moved = before != mine.bit && !(before & STOPPED);
        mine.bit = moved ? before : mine.bit;
        if (moved || own & STOPPED || thread == GF_BLOCK - 1)
            atomicMin(&memory.first_event[round % 2], 2 * thread + !moved);
        if (thread == 0)
            memory.first_event[(round + 1) % 2] = ~0U;
        __syncthreads();
        uint32_t event = memory.first_event[round % 2];
        if (event % 2) {
            exit = memory.exits[event / 2];
            return {mine.bit, thread <= event / 2 ? mine.bytes : 0};
        }
    }
}

// Goes on with a stretch that has been measured, up to the place `end`.
GF_DEVICE void write_stretch(const inflater &self, code_reader &in, uint32_t &place, uint32_t end) {
    const uint32_t window = self.work.decode.png.window_bytes;
    uint32_t any_too_far = 0;
    for (uint32_t length = 0; place < end;) {
        code next = read_code(self.memory, in, length);
        bool is_match = length && next.value <= GF_MIN(place, window);
        any_too_far |= is_match ? 0 : length;
        if (!(next.entry & LENGTH))
            place = note_run(self.out, place, GF_MAX(length, 1),
                             is_match ? IS_MATCH + next.value - 1 : IS_LITERAL | (next.value & 255));
        length = next.entry & LENGTH ? next.value : 0;
    }
    if (any_too_far)
        leave_to_the_cpu(self.work);
}

GF_DEVICE bool read_window(inflater &self, uint32_t width, bool &ended) {
    uint32_t exit;
    stage(self, (int)width * GF_BLOCK + SPARE_WORDS);
    stretch mine = synchronise(self, width, exit);
    scanned sums = scan_block(mine.bytes);
    uint32_t place = self.place + sums.before, end = place + mine.bytes;
    ended = exit & STOPPED;
    self.bit = self.origin + (exit & ~STOPPED);
    self.place += sums.total;
    if (exit & AT_INVALID_CODE || self.place > self.work.decode.png.filtered_bytes)
        return false;
    code_reader in = {mine.bit, bits_at(self.memory, mine.bit)};
    for (uint32_t limit = 0; limit < self.place;) {
        limit = GF_MIN(ring_limit(self.out), self.place);
        write_stretch(self, in, place, GF_MIN(end, limit));
        store_steps(self.out, limit);
    }
    return is_in_bounds(self);
}

// Equal windows that just cover the bits expected.
GF_DEVICE uint32_t stretch_width(uint32_t bits) {
    uint32_t words = bits / (32 * GF_BLOCK) + 1, windows = GF_CEIL_DIV(words, (uint32_t)WIDEST_STRETCH);
    return GF_MAX(GF_CEIL_DIV(words, windows) | 1, (uint32_t)NARROWEST_STRETCH);
}

// A block is expected to be a little longer than the last, or else twice what has been read.
GF_DEVICE bool read_codes(inflater &self, uint32_t &last_block_bits) {
    const uint32_t start = self.bit, expected = last_block_bits + last_block_bits / 16;
    for (bool ended = false; !ended;) {
        uint32_t done = self.bit - start;
        if (!read_window(self, stretch_width(done < expected ? expected - done : done), ended))
            return false;
    }
    last_block_bits = self.bit - start;
    return true;
}

GF_DEVICE bool copy_stored_block(inflater &self) {
    self.bit = GF_ROUND_UP(self.bit, 8);
    uint32_t size = take_bits(self, 16), check = take_bits(self, 16), first = self.place;
    const uint8_t *from = stream_of(self.work) + self.bit / 8;
    self.bit += 8 * size;
    self.effort += STORED_EFFORT;
    if ((size ^ check) != 0xFFFF || !is_in_bounds(self) || first + size > self.work.decode.png.filtered_bytes)
        return false;
    while (self.place < first + size) {
        uint32_t limit = GF_MIN(ring_limit(self.out), first + size);
        for (uint32_t place = self.place + thread_index(); place < limit; place += GF_BLOCK)
            note(self.out, place, IS_LITERAL | __ldg(from + (place - first)));
        store_steps(self.out, self.place = limit);
    }
    return true;
}

// For one thread. Returns the bit after them, or 0.
GF_DEVICE uint32_t read_code_lengths(inflater_memory &memory, uint32_t bit, uint32_t count) {
    uint32_t last = REPEAT_LAST;
    for (uint32_t done = 0, ahead = bits_at(memory, bit); done < count;) {
        // The look-up need not wait for the load.
        uint32_t entry = memory.quick[ahead % (1 << LENGTH_CODE_BITS)], bits = bits_at(memory, bit);
        uint32_t length = entry >> 16 & 255, repeats = (entry >> 24) + value_of(entry & 0xFFFF, bits);
        ahead = bits >> (entry & BIT_COUNT);
        bit += entry & BIT_COUNT;
        last = length == REPEAT_LAST ? last : length;
        if (last == REPEAT_LAST || repeats > count - done)
            return 0;
        GF_NO_UNROLL
        do
            memory.lengths[done++] = (uint8_t)last;
        while (--repeats);
    }
    return bit;
}

GF_DEVICE_TABLE uint8_t LENGTH_ORDER[LENGTH_SYMBOLS] = {16, 17, 18, 0, 8,  7, 9,  6, 10, 5,
                                                        11, 4,  12, 3, 13, 2, 14, 1, 15};

GF_DEVICE bool read_dynamic_header(inflater &self, int &literals, int &distances) {
    inflater_memory &memory = self.memory;
    const int thread = thread_index();
    literals = END_SYMBOL + 1 + (int)take_bits(self, 5);
    distances = 1 + (int)take_bits(self, 5);
    const int given = 4 + (int)take_bits(self, 4);
    if (thread < LENGTH_SYMBOLS)
        memory.lengths[LENGTH_ORDER[thread]] =
            thread < given ? bits_at(memory, self.bit - self.origin + 3 * thread) & 7 : 0;
    self.bit += 3 * given;
    if (literals > LITERAL_SYMBOLS || distances > DISTANCE_SYMBOLS ||
        !build_code<CODE_LENGTHS>(memory.codes[0], memory.quick, LENGTH_CODE_BITS, memory.lengths,
                                  LENGTH_SYMBOLS) ||
        memory.codes[0].ends[LONGEST_CODE] != 1 << LONGEST_CODE)
        return false;
    if (thread == 0)
        memory.header_end = read_code_lengths(memory, self.bit - self.origin, literals + distances);
    __syncthreads();
    self.bit = self.origin + memory.header_end;
    return memory.header_end && memory.lengths[END_SYMBOL];
}

GF_DEVICE void take_fixed_lengths(inflater_memory &memory, int literals, int distances) {
    for (int symbol = thread_index(); symbol < literals + distances; symbol += GF_BLOCK)
        memory.lengths[symbol] = symbol < 144        ? 8
                                 : symbol < 256      ? 9
                                 : symbol < 280      ? 7
                                 : symbol < literals ? 8
                                                     : 5;
    __syncthreads();
}

GF_DEVICE bool read_header(inflater &self, bool dynamic) {
    inflater_memory &memory = self.memory;
    int literals = LITERAL_SYMBOLS + 2, distances = DISTANCE_SYMBOLS + 2;
    self.effort += HEADER_EFFORT;
    if (!dynamic)
        take_fixed_lengths(memory, literals, distances);
    else if (!read_dynamic_header(self, literals, distances))
        return false;
    if (thread_index() < distances)
        memory.distance_lengths[thread_index()] = memory.lengths[literals + thread_index()];
    return build_code<LITERALS>(memory.codes[0], memory.quick, QUICK_BITS, memory.lengths, literals) &&
           build_code<DISTANCES>(memory.codes[1], memory.quick + DISTANCE_TABLE, DISTANCE_BITS,
                                 memory.distance_lengths, distances);
}

GF_DEVICE bool read_blocks(inflater &self) {
    enum { STORED, FIXED, DYNAMIC };
    uint32_t last_block_bits = 32 * WIDEST_STRETCH * GF_BLOCK / 2;
    for (bool is_last = false; !is_last;) {
        stage(self, HEADER_WORDS);
        is_last = take_bits(self, 1);
        uint32_t type = take_bits(self, 2);
        bool ok = type == STORED ? copy_stored_block(self)
                                 : type <= DYNAMIC && read_header(self, type == DYNAMIC) &&
                                       read_codes(self, last_block_bits);
        if (!ok)
            return false;
    }
    return true;
}

GF_BOUNDED_KERNEL(png_inflate, GF_BLOCK, 2) {
    const gf_png_decode_params &png = work.decode.png;
    inflater_memory &memory = *(inflater_memory *)shared_after_scan();
    for (int i = thread_index(); i < RING_CELLS / 8; i += GF_BLOCK)
        ((uint4 *)memory.ring)[i] = uint4{0, 0, 0, 0};
    inflater self = {
        work, memory, {memory.ring, scratch_at<uint8_t>(work, png.filtered), 0, 0, 0}, ZLIB_HEADER_BITS, 0,
        0,    0};
    if (!read_blocks(self) || self.place != png.filtered_bytes ||
        GF_CEIL_DIV(self.bit, 8) + ADLER_BYTES != png.stream_bytes)
        return;
    const uint8_t *end = stream_of(work) + png.stream_bytes;
    if (finish_output(self.out, self.place) == gather_bytes(end[-1], end[-2], end[-3], end[-4], 0) &&
        thread_index() == 0)
        work.decode.report->complete = 1;
}
