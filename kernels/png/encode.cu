// PNG's filter, deflate and checksums. A block makes one piece of an IDAT chunk; io/png/deflate.c makes the
// same bytes.
//
//   rows --filter--> data --parse--> covered, begins --count--> codes --write--> length|IDAT|deflate|CRC
//                    \_____________ in shared memory _______________/             a slot in scratch
//
// png_choose has picked each row's filter. png_send then fills in the length in an IDAT's first slot and the
// CRC in its last, and joins the slots in the host's memory.
#include "kernels/png/code.cuh"
#include "kernels/png/crc.cuh"
#include "kernels/png/parse.cuh"

static_assert(GF_SCAN_SHARED + sizeof(gf_png_block) <= 64 << 10, "it runs on Turing");

// Threads write adjoining runs of bits, from the lowest up. Each stores the words that it completes, and
// after a barrier adds the bits that are left.
struct run_of_bits {
    uint32_t *word;
    uint32_t pending, count;
};

// At most 32 at a time.
GF_DEVICE void put_bits(run_of_bits &out, uint32_t value, uint32_t bits) {
    out.pending |= value << out.count;
    if (out.count + bits >= 32) {
        *out.word++ = out.pending;
        out.pending = __funnelshift_l(value, 0, out.count);
    }
    out.count = (out.count + bits) % 32;
}

GF_DEVICE void put_two_codes(run_of_bits &out, uint32_t first, uint32_t second) {
    put_bits(out, first >> 8 | __funnelshift_l(0, second >> 8, first), (first + second) & 255);
}

GF_DEVICE void store_block(const gf_png_block &block, int size, uint8_t *out) {
    const uint64_t header = (uint64_t)(uint32_t)(~(uint32_t)size << 16 | (uint32_t)size) << 8;
    for (int i = thread_index(); i < size + 5; i += GF_BLOCK)
        out[i] = i < 5 ? (uint8_t)(header >> 8 * i) : ((const uint8_t *)block.data)[i - 5];
}

GF_DEVICE uint32_t literal_entry(const gf_png_block &block, const token_chunk &chunk, int i) {
    return chunk.literals >> i & 1 ? block.tallies.code.codes[byte_of(chunk.words[i / 4], i % 4)] : 0;
}

// A token's code, and its extra bits after it.
struct bit_string {
    uint32_t value, bits;
};

GF_DEVICE bit_string spell(const gf_deflate_code &code, gf_token token) {
    uint32_t entry = code.codes[token.symbol];
    return {entry >> 8 | __funnelshift_l(0, token.extra, entry), (entry & 255) + token.extra_bits};
}

// Entries by a match's length, in the room that the literals' tree has left. A run's has its distance too,
// whose code is one bit.
GF_DEVICE void list_match_entries(gf_deflate_code &code, bool far) {
    share_out(GF_SEGMENT - 2, [&](int i) {
        bit_string length = spell(code, gf_length_token(i + 3));
        uint32_t run = far ? 0 : code.codes[GF_DISTANCES];
        code.literal_room[i + 3] =
            (length.value | run >> 8 << length.bits) << 8 | (length.bits + (run & 255));
    });
}

// The bits of each match that has one in `begins`, in one part or two.
template <typename Visit>
GF_DEVICE void spell_matches(const gf_png_block &block, const token_chunk &chunk, uint32_t begins, bool far,
                             Visit visit) {
    each_match(block, chunk, begins, [&](int length, const uint16_t *cell) {
        uint32_t entry = block.tallies.code.literal_room[length];
        visit(bit_string{entry >> 8, entry & 255});
        if (far)
            visit(spell(block.tallies.code, gf_distance_token(*cell)));
    });
}

GF_DEVICE uint32_t measure_share(const gf_png_block &block, int size, bool far) {
    static_assert(16 * GF_LONGEST_CODE < 256, "a chunk's lengths add up in the entries' low byte");
    uint32_t bits = 0;
    each_chunk(block, size, [&](const token_chunk &chunk) {
        uint32_t entries = 0;
        GF_UNROLL
        for (int i = 0; i < 16; i++)
            entries += literal_entry(block, chunk, i);
        bits += entries & 255;
        spell_matches(block, chunk, chunk.begins, far, [&](bit_string part) { bits += part.bits; });
    });
    return bits;
}

// A match is too long for anything to follow it within a word.
GF_DEVICE void write_share(const gf_png_block &block, int size, bool far, run_of_bits &out) {
    each_chunk(block, size, [&](const token_chunk &chunk) {
        GF_UNROLL
        for (int i = 0; i < 16; i += 4) {
            put_two_codes(out, literal_entry(block, chunk, i), literal_entry(block, chunk, i + 1));
            put_two_codes(out, literal_entry(block, chunk, i + 2), literal_entry(block, chunk, i + 3));
            spell_matches(block, chunk, chunk.begins & 15U << i, far,
                          [&](bit_string part) { put_bits(out, part.value, part.bits); });
        }
    });
}

// Returns the bytes written. The first thread writes the header too, and the last one the block's end.
GF_DEVICE uint32_t write_block(const gf_png_block &block, int size, bool far, uint32_t *words) {
    const gf_deflate_code &code = block.tallies.code;
    bool first = thread_index() == 0, last = thread_index() == GF_BLOCK - 1;
    uint32_t end_code = code.codes[GF_END_OF_BLOCK];
    scanned place = scan_block(measure_share(block, size, far) + (first  ? code.header_bits
                                                                  : last ? end_code & 255
                                                                         : 0));
    uint32_t bytes = gf_deflated_bytes(place.total);
    if (bytes >= (uint32_t)size + 5) {
        store_block(block, size, (uint8_t *)words);
        return size + 5;
    }
    uint32_t whole = code.header_bits / 32, start = first ? code.header_bits : place.before;
    if ((uint32_t)thread_index() < whole)
        words[thread_index()] = code.header[thread_index()];
    run_of_bits out = {words + start / 32, first ? code.header[whole] : 0, start % 32};
    write_share(block, size, far, out);
    if (last) {
        put_two_codes(out, end_code, 8 * (bytes - 4) - place.total);
        put_bits(out, 0xFFFF0000, 32);
        *out.word = 0;
    }
    __syncthreads();
    if (out.pending)
        atomicOr(out.word, out.pending);
    return bytes;
}

GF_KERNEL(png_choose) {
    choose_filters(work);
}

GF_DEVICE bool opens_idat() {
    return block_x() % GF_IDAT_BLOCKS == 0;
}

GF_DEVICE int idat_end(const gf_work &work) {
    return GF_MIN(GF_ROUND_UP(block_x() + 1, GF_IDAT_BLOCKS), work.encode.pieces);
}

GF_DENSE_KERNEL(png_encode, 3) {
    gf_png_block &block = *(gf_png_block *)shared_after_scan();
    uint32_t start = block_x() * (uint32_t)GF_DEFLATE_BLOCK, line = work.encode.png.line_bytes;
    uint32_t *slot = slot_of(work, block_x(), GF_IDAT_SLOT), type_words = opens_idat();
    int size = (int)GF_MIN(work.encode.png.stream_bytes - start, (uint32_t)GF_DEFLATE_BLOCK);
    uint32_t blank_chunks = filter_block(work, block, start, size);
    int judged =
        gf_judged_bytes((const uint8_t *)block.data, size, (line - start % line) % line, blank_chunks);
    bool far = choose_parse(block, judged, size);
    make_codes(block.tallies);
    list_match_entries(block.tallies.code, far);
    uint32_t bytes = write_block(block, size, far, slot + 2 * type_words);
    if (thread_index() == 0 && opens_idat())
        slot[1] = 'I' | 'D' << 8 | 'A' << 16 | 'T' << 24;
    uint32_t crc = crc_of(block.tallies, slot + type_words, (int)(bytes + 4 * type_words));
    if (thread_index() == 0) {
        pieces_of(work)[block_x()].bytes = bytes + 8 * type_words + 4 * (block_x() + 1 == idat_end(work));
        pieces_of(work)[block_x()].crc = crc;
    }
}

GF_DEVICE void frame_idat(const gf_work &work, uint32_t *slot) {
    const gf_piece *pieces = pieces_of(work);
    int first = block_x() - block_x() % GF_IDAT_BLOCKS, last = idat_end(work) - 1;
    uint32_t bytes = pieces[first].bytes, crc = pieces[first].crc;
    for (int i = first + 1; i <= last; i++) {
        bytes += pieces[i].bytes;
        crc = block_x() == last ? crc_join(crc, pieces[i].crc, pieces[i].bytes - 4 * (i == last)) : 0;
    }
    if (opens_idat())
        slot[0] = __byte_perm(bytes - 12, 0, 0x0123);
    for (int i = 0; i < 4 && block_x() == last; i++)
        ((uint8_t *)slot)[pieces[last].bytes - 1 - i] = (uint8_t)(crc >> 8 * i);
}

GF_KERNEL(png_send) {
    const gf_piece *pieces = pieces_of(work);
    uint32_t start = place_piece(work), bytes = pieces[block_x()].bytes,
             *slot = slot_of(work, block_x(), GF_IDAT_SLOT);
    if (meets_window(work, start, bytes)) {
        share_out(1, [&](int) { frame_idat(work, slot); });
        send(work, (const uint8_t *)slot, start, bytes);
    }
    for (int half = 0; half < 2 && block_x() == 0 && !work.encode.window_start; half++) {
        uint32_t sum = sum_over(work.encode.pieces, [&](int i) { return pieces[i].adler[half]; });
        if (thread_index() == 0)
            work.encode.totals->adler[half] = sum;
    }
}
