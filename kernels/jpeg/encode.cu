// Baseline JPEG, with libjpeg's integer arithmetic and edge rules, so that the bytes are the same as its own.
#include "kernels/common/pieces.cuh"
#include "kernels/jpeg/dct.cuh"

struct encoder_memory {
    uint32_t blocks[GF_BLOCK][GF_JPEG_BLOCK_WORDS];
    int dc[GF_BLOCK]; // or DUMMY
    gf_jpeg_encode_tables tables;
};
static_assert(sizeof(encoder_memory) == GF_JPEG_ENCODE_SHARED, "the host knows its size");

// A luma block that only fills out a unit. It repeats the DC value before it.
enum { DUMMY = 1 << 20 };

GF_DEVICE int16_t *samples_of(encoder_memory &memory, int block) {
    return (int16_t *)memory.blocks[block];
}

// One chroma position of a unit, and the pixels under it. Pixels repeat beyond the right edge; below the
// bottom one it is the finished chroma rows that repeat.
template <int across, int down>
GF_DEVICE void sample_colour(const gf_work &work, encoder_memory &memory, int block, int left, int top,
                             int place) {
    int column = place % 8, row = place / 8, last_row = (work.from.height - 1) / down - top;
    int blue = across == 1 ? 0 : down - 1 + column % 2, red = blue,
        lumas[down][across]; // the bias alternates
    GF_UNROLL
    for (int i = 0; i < across * down; i++) {
        int x = GF_MIN((left + column) * across + i % across, work.from.width - 1);
        int y = GF_MIN((top + GF_MIN(row, last_row)) * down + i / across, work.from.height - 1);
        const uint8_t *pixel = gf_row(work.in, y) + 3 * x;
        int r = pixel[0], g = pixel[1], b = pixel[2];
        lumas[i / across][i % across] = (int)gf_luma(r, g, b) - 128;
        blue += (32768 * b - 11059 * r - 21709 * g + 32767) >> 16;
        red += (32768 * r - 27439 * g - 5329 * b + 32767) >> 16;
    }
    GF_UNROLL
    for (int i = 0; i < across * down; i++) {
        int x = column * across + i % across, y = row * down + i / across;
        samples_of(memory, block + y / 8 * across + x / 8)[y % 8 * 8 + x % 8] =
            (int16_t)(row > last_row ? lumas[down - 1][i % across] : lumas[i / across][i % across]);
    }
    samples_of(memory, block + across * down)[place] = (int16_t)(blue >> (across + down - 2));
    samples_of(memory, block + across * down + 1)[place] = (int16_t)(red >> (across + down - 2));
}

GF_DEVICE void sample_units(const gf_work &work, encoder_memory &memory, int first, int count,
                            int unit_blocks) {
    int units_across = work.encode.jpeg.units_across, place = thread_index() % 64;
    int unit = GF_MAX(first, 0) + thread_index() / 64, x = unit % units_across, y = unit / units_across;
    for (; unit < first + count; unit += GF_BLOCK / 64) {
        int block = (unit - first) * unit_blocks;
        if (unit_blocks == 1)
            samples_of(memory, block)[place] =
                (int16_t)(gf_row(work.in, GF_MIN(8 * y + place / 8,
                                                 work.from.height -
                                                     1))[GF_MIN(8 * x + place % 8, work.from.width - 1)] -
                          128);
        else if (unit_blocks == 3)
            sample_colour<1, 1>(work, memory, block, 8 * x, 8 * y, place);
        else if (unit_blocks == 4)
            sample_colour<2, 1>(work, memory, block, 8 * x, 8 * y, place);
        else
            sample_colour<2, 2>(work, memory, block, 8 * x, 8 * y, place);
        for (x += GF_BLOCK / 64; x >= units_across; x -= units_across)
            y++;
    }
}

// The DCT of Loeffler, Ligtenberg and Moschytz (1989), with cosines of 13 bits.
template <int stride, int shift> GF_DEVICE void transform_line(int *v) {
    const int half = 1 << (shift - 1);
    int sums[4], gaps[4];
    GF_UNROLL
    for (int i = 0; i < 4; i++) {
        sums[i] = v[i * stride] + v[(7 - i) * stride];
        gaps[i] = v[i * stride] - v[(7 - i) * stride];
    }
    int outer = sums[0] + sums[3], inner = sums[1] + sums[2], outer_gap = sums[0] - sums[3],
        inner_gap = sums[1] - sums[2];
    int turned = 4433 * (outer_gap + inner_gap) + half;
    v[0] = (8192 * (outer + inner) + half) >> shift;
    v[4 * stride] = (8192 * (outer - inner) + half) >> shift;
    v[2 * stride] = (turned + 6270 * outer_gap) >> shift;
    v[6 * stride] = (turned - 15137 * inner_gap) >> shift;
    int odd[4];
    dct_odd_part(gaps, half, odd);
    GF_UNROLL
    for (int i = 0; i < 4; i++)
        v[(2 * i + 1) * stride] = odd[i] >> shift;
}

// Replaces a block's samples by its coefficients in zigzag order. Gives a bit for each that is not zero.
GF_DEVICE uint64_t quantise_block(uint32_t *words, const uint32_t *divisors, const uint32_t *reciprocals) {
    int v[64];
    GF_UNROLL
    for (int i = 0; i < 64; i++)
        v[i] = (int16_t)(words[i / 2] >> 16 * (i % 2));
    GF_UNROLL
    for (int i = 0; i < 8; i++)
        transform_line<1, 11>(v + 8 * i);
    GF_UNROLL
    for (int i = 0; i < 8; i++)
        transform_line<8, 15>(v + i);
    constexpr int zigzag[64] = GF_ZIGZAG;
    uint64_t present = 0;
    GF_UNROLL
    for (int k = 0; k < 64; k++) {
        int i = zigzag[k], size = (int)__umulhi(GF_MAX(v[i], -v[i]) + divisors[i] / 2, reciprocals[i]);
        ((int16_t *)words)[k] = (int16_t)(v[i] < 0 ? -size : size);
        present |= (uint64_t)(size != 0) << k;
    }
    return present;
}

// What a thread knows of its 8x8 block, whose coefficients are in shared memory.
struct own_block {
    bool writes;
    int chroma, dc_change;
    uint64_t present;
};

// Calls `visit` with each symbol's entry in the tables, and the value and count of the bits that follow it
// (T.81, F.1.2).
template <typename Visit> GF_DEVICE void each_symbol(encoder_memory &memory, own_block block, Visit visit) {
    auto visit_value = [&](uint32_t *entries, int value) {
        int bits = value ? gf_highest_bit(GF_MAX(value, -value)) + 1 : 0;
        visit(entries + bits, (value - (value < 0)) & ((1 << bits) - 1), bits);
    };
    if (!block.writes)
        return;
    uint32_t *entries = memory.tables.ac_codes[block.chroma];
    visit_value(memory.tables.dc_codes[block.chroma], block.dc_change);
    int at = 0;
    for (uint64_t present = block.present >> 1; present;) {
        int zeros = gf_lowest_bit(present | 1 << 16), step = GF_MIN(zeros + 1, 16);
        at += step;
        present >>= step;
        visit_value(entries + 16 * (step - 1), ((const int16_t *)memory.blocks[thread_index()])[at]);
    }
    if (at < 63)
        visit(entries, 0, 0);
}

// The thread that holds the same component's previous block.
GF_DEVICE int previous_block(int block, int unit_blocks, int lumas) {
    int member = block % unit_blocks;
    return block - (member >= lumas ? unit_blocks : member ? 1 : unit_blocks - lumas + 1);
}

GF_DEVICE own_block transform_piece(const gf_work &work, encoder_memory &memory) {
    int across = work.encode.jpeg.across, down = work.encode.jpeg.down, thread = thread_index();
    int unit_blocks = gf_jpeg_unit_blocks(work.from, across, down), own = gf_jpeg_piece_units(unit_blocks);
    int first = block_x() * own - 1, count = GF_MIN(own + 1, work.encode.jpeg.units - first);
    for (int i = thread; i < (int)(sizeof memory.tables / 4); i += GF_BLOCK)
        ((uint32_t *)&memory.tables)[i] = __ldg((const uint32_t *)work.table + i);
    sample_units(work, memory, first, count, unit_blocks);
    __syncthreads();

    int unit = first + thread / unit_blocks, member = thread % unit_blocks, chroma = member >= across * down;
    int x = unit % work.encode.jpeg.units_across * across + member % across,
        y = unit / work.encode.jpeg.units_across * down + member / across;
    bool exists = unit >= 0 && unit < first + count,
         real = chroma || (8 * x < work.from.width && 8 * y < work.from.height);
    uint64_t present = exists && real ? quantise_block(memory.blocks[thread], memory.tables.divisors[chroma],
                                                       memory.tables.reciprocals[chroma])
                                      : 0;
    int dc = memory.dc[thread] = !exists ? 0 : real ? samples_of(memory, thread)[0] : (int)DUMMY;
    __syncthreads();

    bool writes = exists && unit > first;
    int previous = previous_block(thread, unit_blocks, across * down);
    while (writes && memory.dc[previous] == DUMMY)
        previous--;
    return {writes, chroma, writes && real ? dc - memory.dc[previous] : 0, present};
}

// The tables come with zeros for codes, and a block counts there. The second set of tables has the totals.
GF_KERNEL(jpeg_count_symbols) {
    encoder_memory &memory = *(encoder_memory *)shared_after_scan();
    each_symbol(memory, transform_piece(work, memory),
                [](uint32_t *count, int, int) { atomicAdd(count, 1U); });
    __syncthreads();
    const uint32_t *counts = (const uint32_t *)&memory.tables;
    uint32_t *totals = (uint32_t *)((gf_jpeg_encode_tables *)work.table + 1);
    for (int i = thread_index(); i < (int)(offsetof(gf_jpeg_encode_tables, divisors) / 4); i += GF_BLOCK)
        if (counts[i])
            atomicAdd(totals + i, counts[i]);
}

GF_KERNEL(jpeg_encode) {
    encoder_memory &memory = *(encoder_memory *)shared_after_scan();
    own_block block = transform_piece(work, memory);
    uint32_t bits = 0, *slot = slot_of(work, block_x(), GF_JPEG_SLOT_BYTES);
    each_symbol(memory, block,
                [&](const uint32_t *code, int, int length) { bits += (*code & 255) + length; });
    scanned place = scan_block(bits);
    slot[place.before / 32] = 0;
    if (thread_index() == 0) {
        slot[place.total / 32] = 0;
        pieces_of(work)[block_x()].bits = place.total;
    }
    __syncthreads();
    bit_writer writer = writer_at(slot, place.before);
    each_symbol(memory, block, [&](const uint32_t *code, int value, int length) {
        put_falling(writer, *code >> 8 << length | value, (int)(*code & 255) + length);
    });
    finish_falling(writer);
}

// A piece owns the bytes that start in it. Its last one ends with the next piece's bits, and then with ones.
struct piece_bits {
    const uint32_t *words;
    int bits, skipped, bytes;
    uint32_t following;
};

GF_DEVICE piece_bits align_piece(const gf_work &work) {
    const gf_piece *pieces = pieces_of(work);
    int piece = block_x(), bits = (int)pieces[piece].bits;
    int skipped = (int)((0 - sum_over(piece, [&](int i) { return pieces[i].bits; })) % 8);
    uint32_t following = ~0U;
    if (piece + 1 < work.encode.pieces)
        following = *slot_of(work, piece + 1, GF_JPEG_SLOT_BYTES) | ~0U >> GF_MIN(pieces[piece + 1].bits, 31);
    return {slot_of(work, piece, GF_JPEG_SLOT_BYTES), bits, skipped, (bits - skipped + 7) / 8, following};
}

// Calls `visit` with each of up to 16 bytes, from byte `first` of the piece on.
template <typename Visit> GF_DEVICE void each_byte(piece_bits piece, int first, Visit visit) {
    for (int at = first; at < GF_MIN(first + 16, piece.bytes); at += 4) {
        int bit = piece.skipped + 8 * at, left = piece.bits - bit;
        uint32_t word =
            __funnelshift_l(left > 32 - bit % 32 ? piece.words[bit / 32 + 1] : 0, piece.words[bit / 32], bit);
        word |= left < 32 ? piece.following >> left : 0;
        for (int i = 0; i < GF_MIN(piece.bytes - at, 4); i++)
            visit(word >> (24 - 8 * i) & 255);
    }
}

// A zero follows each 0xFF, so that it is not taken for a marker.
GF_DEVICE uint32_t stuffed_bytes(piece_bits piece, int first) {
    uint32_t count = 0;
    each_byte(piece, first, [&](uint32_t byte) { count += 1 + (byte == 255); });
    return count;
}

GF_KERNEL(jpeg_measure) {
    piece_bits piece = align_piece(work);
    uint32_t bytes =
        sum_over(GF_CEIL_DIV(piece.bytes, 16), [&](int i) { return stuffed_bytes(piece, 16 * i); });
    if (thread_index() == 0)
        pieces_of(work)[block_x()].bytes = bytes;
}

GF_KERNEL(jpeg_send) {
    uint32_t start = place_piece(work);
    if (!meets_window(work, start, pieces_of(work)[block_x()].bytes))
        return;
    piece_bits piece = align_piece(work);
    for (int round = 0; round < piece.bytes; round += 16 * GF_BLOCK) {
        int first = round + 16 * thread_index();
        scanned place = scan_block(stuffed_bytes(piece, first));
        uint8_t *out = shared_after_scan() + place.before;
        each_byte(piece, first, [&](uint32_t byte) {
            *out++ = (uint8_t)byte;
            if (byte == 255)
                *out++ = 0;
        });
        __syncthreads();
        send(work, shared_after_scan(), start, place.total);
        start += place.total;
    }
}
