// PNG's filter, deflate and checksums. A block makes one whole IDAT chunk; io/deflate.c makes the same bytes.
#include "kernels/pieces.cuh"
#include "kernels/png_block.h"

static_assert(GF_SCAN_SHARED + sizeof(gf_png_block) <= GF_MAX_SHARED, "it runs on every card");
static_assert(GF_HASH_ROUND == 4 * GF_BLOCK && 2 * GF_SEGMENTS <= GF_BLOCK,
              "a thread for each cell and parse");

// Byte `x` of row `y` as the file has it, after the filter's number.
GF_DEVICE uint32_t filtered_byte(const gf_work &work, int y, int x) {
    const uint8_t *row = gf_row(work.in, y), *above = y ? row - work.in.pitch : row;
    if (work.encode.png.bilevel)
        return x < 0 ? (uint8_t)GF_FILTER_UP
                     : (uint8_t)(gf_packed_bits(row, x, work.from.width) -
                                 (y ? gf_packed_bits(above, x, work.from.width) : 0));
    if (x < 0)
        return GF_FILTER_PAETH;
    x ^= work.from.depth == 16;
    int left = x - gf_pixel_bytes(work.from);
    return (uint8_t)(row[x] -
                     gf_paeth(left < 0 ? 0 : row[left], y ? above[x] : 0, left < 0 || !y ? 0 : above[left]));
}

// Adler-32 sums the bytes, and sums each times the number of bytes from it to the end.
GF_DEVICE void filter_block(const gf_work &work, gf_png_block &block, uint32_t start, int size) {
    uint32_t line = work.encode.png.line_bytes, sum = 0, weighted = 0; // below 124 * 255 * 2^15
    for (int word = thread_index(); word < (int)GF_COUNT(block.data); word += GF_BLOCK) {
        uint32_t y = (start + 4 * word) / line, x = (start + 4 * word) - y * line, bytes = 0;
        GF_UNROLL
        for (int i = 0; i < 4; i++) {
            uint32_t byte = 4 * word + i < size ? filtered_byte(work, (int)y, (int)x - 1) : 0;
            bytes |= byte << 8 * i;
            sum += byte;
            weighted += byte * (size - 4 * word - i);
            y += x + 1 == line;
            x = x + 1 == line ? 0 : x + 1;
        }
        block.data[word] = bytes;
    }
    sum = scan_block(sum).total % GF_ADLER_MODULUS;
    weighted = scan_block(weighted % GF_ADLER_MODULUS).total;
    uint32_t after = (work.encode.png.stream_bytes - start - size) % GF_ADLER_MODULUS;
    if (thread_index() == 0) {
        pieces_of(work)[block_x()].adler[0] = sum;
        pieces_of(work)[block_x()].adler[1] = (weighted + sum * after % GF_ADLER_MODULUS) % GF_ADLER_MODULUS;
    }
}

// The table keeps the greatest key: the latest round, and the first position in it. Key 0 is no position.
GF_DEVICE int key_of(int position) {
    return (position + GF_HASH_ROUND) ^ (GF_HASH_ROUND - 1);
}

GF_DEVICE int position_of(uint32_t key) {
    return ((int)key ^ (GF_HASH_ROUND - 1)) - GF_HASH_ROUND;
}

GF_DEVICE void find_cells(gf_png_block &block, int size) {
    const uint8_t *data = (const uint8_t *)block.data;
    for (int i = thread_index(); i < 1 << GF_HASH_BITS; i += GF_BLOCK)
        block.firsts[i] = 0;
    __syncthreads();
    for (int round = 0; round < size; round += GF_HASH_ROUND) {
        int at = round + 4 * thread_index(), cell = 0;
        uint64_t six[4];
        uint32_t earlier[4];
        bool hashed[4], run = at && at < size && gf_all_alike(gf_six_bytes(data, at - 1));
        GF_UNROLL
        for (int i = 0; i < 4; i++) {
            six[i] = at < size ? gf_six_bytes(data, at + i) : 0;
            hashed[i] = at + i + GF_MIN_MATCH <= size && !gf_all_alike(six[i]);
            run |= i < 3 && gf_all_alike(six[i]);
            earlier[i] = block.firsts[gf_hash(six[i])];
        }
        __syncthreads();
        GF_UNROLL
        for (int i = 0; i < 4; i++)
            if (hashed[i])
                atomicMax(&block.firsts[gf_hash(six[i])], (uint32_t)key_of(at + i));
        __syncthreads();
        GF_UNROLL
        for (int i = 3; i >= 0; i--) {
            int first = position_of(block.firsts[gf_hash(six[i])]),
                candidate = first < at + i ? first : position_of(earlier[i]);
            if (hashed[i] && candidate >= 0 && gf_six_bytes(data, candidate) == six[i])
                cell = at + i - candidate;
        }
        if (at < size)
            block.cells[at / 4] = (uint16_t)(cell | (run ? GF_CELL_RUN : 0));
    }
    __syncthreads();
}

// Calls `visit` with each token of a segment. Returns how many bytes matches cover.
template <typename Visit>
GF_DEVICE int parse(const gf_png_block &block, int segment, int size, bool far, Visit visit) {
    const uint8_t *data = (const uint8_t *)block.data;
    int covered = 0;
    for (int at = segment * GF_SEGMENT, end = GF_MIN(at + GF_SEGMENT, size); at < end;) {
        // One position at a time, so that a warp's threads stay in step.
        gf_match match = gf_match_at(data, block.cells[at / 4], at, end, far);
        if (match.length) {
            visit(gf_length_token(match.length), true);
            visit(gf_distance_token(match.distance), true);
        } else {
            visit(gf_token{data[at], 0}, false);
        }
        covered += match.length;
        at += GF_MAX(match.length, 1);
    }
    return covered;
}

// Half of the threads try each parse. Leaves the better one's counts in `chosen`.
GF_DEVICE bool choose_parse(gf_png_block &block, int size) {
    gf_png_tallies &tallies = block.tallies;
    for (int i = thread_index(); i < (int)(sizeof tallies / 4); i += GF_BLOCK)
        block.firsts[i] = 0;
    __syncthreads();
    int far = thread_index() / (GF_BLOCK / 2), segment = thread_index() % (GF_BLOCK / 2);
    uint32_t *counts = tallies.counts[far][segment >= GF_PROBE_SEGMENTS];
    int covered =
        parse(block, segment, size, far, [&](gf_token token, bool) { atomicAdd(counts + token.symbol, 1U); });
    if (!far)
        atomicAdd(&tallies.run_bytes, (uint32_t)covered);
    __syncthreads();
    bool whole = gf_mostly_runs(tallies.run_bytes, size);
    auto judged = [&](int symbol) {
        return tallies.counts[far][0][symbol] + (whole ? tallies.counts[far][1][symbol] : 0);
    };
    for (int symbol = segment; symbol < GF_SYMBOLS; symbol += GF_BLOCK / 2)
        atomicAdd(&tallies.totals[far][symbol >= GF_DISTANCES], judged(symbol));
    __syncthreads();
    for (int symbol = segment; symbol < GF_SYMBOLS; symbol += GF_BLOCK / 2)
        atomicAdd(&tallies.costs[far],
                  gf_symbol_cost(symbol, judged(symbol), tallies.totals[far][symbol >= GF_DISTANCES]));
    __syncthreads();
    far = gf_far_pays(tallies.costs[1], tallies.costs[0]);
    for (int symbol = thread_index(); symbol < GF_SYMBOLS; symbol += GF_BLOCK)
        tallies.chosen[symbol] =
            tallies.counts[far][0][symbol] + tallies.counts[far][1][symbol] + (symbol == GF_END_OF_BLOCK);
    __syncthreads();
    return far;
}

// Each symbol finds its place by counting the smaller ones. The rest is brief, and one thread's work.
GF_DEVICE void make_code(gf_png_tallies &tallies) {
    const uint32_t *counts = tallies.chosen;
    for (int symbol = thread_index(); symbol < GF_DISTANCES; symbol += GF_BLOCK) {
        uint32_t key = gf_sort_key(symbol, counts[symbol]);
        if (!counts[symbol])
            continue;
        int place = 0;
        for (int other = 0; other < GF_DISTANCES; other++)
            place += counts[other] && gf_sort_key(other, counts[other]) < key;
        tallies.code.keys[place] = key;
        atomicAdd(&tallies.code.key_count, 1);
    }
    __syncthreads();
    if (thread_index() == 0)
        gf_make_deflate_code(&tallies.code, counts);
    __syncthreads();
}

GF_DEVICE void store_block(const gf_png_block &block, int size, uint8_t *out) {
    const uint64_t header = (uint64_t)(uint32_t)(~(uint32_t)size << 16 | (uint32_t)size) << 8;
    for (int i = thread_index(); i < size + 5; i += GF_BLOCK)
        out[i] = i < 5 ? (uint8_t)(header >> 8 * i) : ((const uint8_t *)block.data)[i - 5];
}

// Returns the bytes written. The first thread writes the header too, and the last one the block's end.
GF_DEVICE uint32_t write_block(const gf_png_block &block, int size, bool far, uint32_t *out) {
    const gf_deflate_code &code = block.tallies.code;
    bool first = thread_index() == 0, last = thread_index() == GF_BLOCK - 1;
    uint32_t end_code = code.codes[GF_END_OF_BLOCK], bits = first  ? code.header_bits
                                                            : last ? end_code & 255
                                                                   : 0;
    parse(block, thread_index(), size, far, [&](gf_token token, bool in_match) {
        bits += (code.codes[token.symbol] & 255) + (in_match ? gf_extra_bits(token.symbol) : 0);
    });
    scanned place = scan_block(bits);
    uint32_t bytes = gf_deflated_bytes(place.total);
    if (bytes >= (uint32_t)size + 5) {
        store_block(block, size, (uint8_t *)out);
        return size + 5;
    }
    out[place.before / 32] = 0;
    if (last)
        out[bytes / 4] = 0;
    __syncthreads();
    bit_writer writer = writer_at(out, place.before);
    for (uint32_t done = 0; first && done < code.header_bits; done += 32)
        put_rising(writer, code.header[done / 32], (int)GF_MIN(code.header_bits - done, 32));
    parse(block, thread_index(), size, far, [&](gf_token token, bool in_match) {
        uint32_t entry = code.codes[token.symbol], length = entry & 255;
        put_rising(writer, entry >> 8 | token.extra << length,
                   (int)length + (in_match ? gf_extra_bits(token.symbol) : 0));
    });
    if (last) {
        put_rising(writer, end_code >> 8, (int)(end_code & 255));
        put_rising(writer, 0, (int)(8 * (bytes - 4) - place.total));
        put_rising(writer, 0xFFFF0000, 32);
    }
    finish_rising(writer);
    return bytes;
}

// A thread takes a slice, counted from the end, and moves its remainder past the slices that follow.
GF_DEVICE uint32_t crc_of(const gf_work &work, gf_png_tallies &tallies, const uint8_t *bytes, int count) {
    uint32_t crc = thread_index();
    for (int bit = 0; bit < 8; bit++)
        crc = gf_crc_times_x(crc);
    tallies.crc_table[thread_index()] = crc;
    __syncthreads();
    int end = count - thread_index() * GF_CRC_SLICE;
    if (end > 0) {
        crc = end <= GF_CRC_SLICE ? ~0U : 0;
        for (int i = GF_MAX(end - GF_CRC_SLICE, 0); i < end; i += 8) {
            uint64_t eight = gf_load64(bytes, i);
            for (int k = 0; k < GF_MIN(end - i, 8); k++, eight >>= 8)
                crc = crc >> 8 ^ tallies.crc_table[(crc ^ eight) & 255];
        }
        GF_UNROLL
        for (int bit = 0; bit < 8; bit++)
            crc = thread_index() >> bit & 1 ? gf_crc_multiply(crc, work.encode.png.crc_shifts[bit]) : crc;
        atomicXor(&tallies.crc, crc);
    }
    __syncthreads();
    return ~tallies.crc;
}

GF_KERNEL(png_encode) {
    gf_png_block &block = *(gf_png_block *)shared_after_scan();
    uint32_t start = block_x() * (uint32_t)GF_DEFLATE_BLOCK, *chunk = slot_of(work, block_x(), GF_IDAT_SLOT);
    int size = (int)GF_MIN(work.encode.png.stream_bytes - start, (uint32_t)GF_DEFLATE_BLOCK);
    filter_block(work, block, start, size);
    find_cells(block, size);
    bool far = choose_parse(block, size);
    make_code(block.tallies);
    uint32_t bytes = write_block(block, size, far, chunk + 2);
    if (thread_index() == 0) {
        chunk[0] = __byte_perm(bytes, 0, 0x0123);
        chunk[1] = 'I' | 'D' << 8 | 'A' << 16 | 'T' << 24;
        pieces_of(work)[block_x()].bytes = bytes + 12;
    }
    uint32_t crc = crc_of(work, block.tallies, (const uint8_t *)(chunk + 1), (int)bytes + 4);
    if (thread_index() < 4)
        ((uint8_t *)chunk)[8 + bytes + thread_index()] = (uint8_t)(crc >> (24 - 8 * thread_index()));
}

GF_KERNEL(png_send) {
    const gf_piece *pieces = pieces_of(work);
    uint32_t start = place_piece(work), bytes = pieces[block_x()].bytes;
    if (meets_window(work, start, bytes))
        send(work, (const uint8_t *)slot_of(work, block_x(), GF_IDAT_SLOT), start, bytes);
    for (int half = 0; half < 2 && block_x() == 0; half++) {
        uint32_t sum = sum_over(work.encode.pieces, [&](int i) { return pieces[i].adler[half]; });
        if (thread_index() == 0)
            work.encode.window->adler[half] = sum;
    }
}
