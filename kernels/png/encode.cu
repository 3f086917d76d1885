// PNG's filter, deflate and checksums. A block makes one whole IDAT chunk; io/png/deflate.c makes the same
// bytes.
//
//   rows --filter--> data --parse--> covered, begins --count--> codes --write--> length|IDAT|deflate|CRC
//                    \_____________ in shared memory _______________/             a slot in scratch
//
// png_send then joins the slots in the host's memory.
#include "kernels/common/pieces.cuh"
#include "kernels/png/code.cuh"
#include "kernels/png/parse.cuh"

static_assert(GF_SCAN_SHARED + sizeof(gf_png_block) <= 64 << 10, "it runs on Turing");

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

// Four bytes from byte `x` of line `y` on, of which `count` exist.
GF_DEVICE uint32_t filtered_word(const gf_work &work, uint32_t y, uint32_t x, int count) {
    uint32_t line = work.encode.png.line_bytes, word = 0;
    int step = work.from.channels;
    if (count >= 4 && y && (int)x > step && x + 4 <= line && work.from.depth == 8 &&
        !work.encode.png.bilevel) {
        const uint8_t *row = gf_row(work.in, (int)y) + x - 1, *above = row - work.in.pitch;
        GF_UNROLL
        for (int i = 0; i < 4; i++)
            word |= (uint32_t)(uint8_t)(__ldg(row + i) - gf_paeth(__ldg(row + i - step), __ldg(above + i),
                                                                  __ldg(above + i - step)))
                    << 8 * i;
        return word;
    }
    GF_NO_UNROLL
    for (int i = 0; i < GF_MIN(count, 4); i++) {
        word |= filtered_byte(work, (int)y, (int)x - 1) << 8 * i;
        y += x + 1 == line;
        x = x + 1 == line ? 0 : x + 1;
    }
    return word;
}

// Adler-32 sums the bytes, and sums each times the number of bytes from it to the end.
GF_DEVICE void filter_block(const gf_work &work, gf_png_block &block, uint32_t start, int size) {
    uint32_t line = work.encode.png.line_bytes, sum = 0, weighted = 0; // below 124 * 255 * 2^15
    uint32_t x = (start + 4 * thread_index()) % line, y = (start + 4 * thread_index()) / line;
    const uint32_t columns = 4 * GF_BLOCK % line, rows = 4 * GF_BLOCK / line;
    for (int word = thread_index(); word < (int)GF_COUNT(block.data); word += GF_BLOCK) {
        uint32_t bytes = block.data[word] = filtered_word(work, y, x, size - 4 * word);
        uint32_t total = dot_int8(bytes, 0x01010101, 0);
        sum += total;
        weighted += total * (size - 4 * word) - dot_int8(bytes, 0x03020100, 0);
        y += rows + (x + columns >= line);
        x += columns - (x + columns >= line ? line : 0);
    }
    sum = scan_block(sum).total % GF_ADLER_MODULUS;
    weighted = scan_block(weighted % GF_ADLER_MODULUS).total;
    uint32_t after = (work.encode.png.stream_bytes - start - size) % GF_ADLER_MODULUS;
    if (thread_index() == 0) {
        pieces_of(work)[block_x()].adler[0] = sum;
        pieces_of(work)[block_x()].adler[1] = (weighted + sum * after % GF_ADLER_MODULUS) % GF_ADLER_MODULUS;
    }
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
    each_token(
        block, size, far, [&](uint32_t byte, bool present) { bits += present ? code.codes[byte] & 255 : 0; },
        [&](gf_token token) { bits += (code.codes[token.symbol] & 255) + gf_extra_bits(token.symbol); });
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
    each_token(
        block, size, far,
        [&](uint32_t byte, bool present) {
            uint32_t entry = present ? code.codes[byte] : 0;
            put_rising(writer, entry >> 8, (int)(entry & 255));
        },
        [&](gf_token token) {
            uint32_t entry = code.codes[token.symbol], length = entry & 255;
            put_rising(writer, entry >> 8 | token.extra << length, (int)length + gf_extra_bits(token.symbol));
        });
    if (last) {
        put_rising(writer, end_code >> 8, (int)(end_code & 255));
        put_rising(writer, 0, (int)(8 * (bytes - 4) - place.total));
        put_rising(writer, 0xFFFF0000, 32);
    }
    finish_rising(writer);
    return bytes;
}

// CRC-32's polynomials have x^0 in the top bit.
GF_INLINE constexpr uint32_t crc_times_x(uint32_t value) {
    return value >> 1 ^ (value & 1 ? 0xEDB88320 : 0);
}

GF_INLINE constexpr uint32_t crc_multiply(uint32_t a, uint32_t b) {
    uint32_t product = 0;
    for (int i = 0; i < 32; i++, a <<= 1, b = crc_times_x(b))
        product ^= a >> 31 ? b : 0;
    return product;
}

enum { CRC_SLICE = 128 }; // bytes for each thread

// x^(8 CRC_SLICE thread), which stands for the slices that follow a thread's.
struct shift_table {
    uint32_t by_thread[GF_BLOCK];
};
GF_INLINE constexpr shift_table list_shifts() {
    shift_table table = {{1U << 31}};
    uint32_t slice = 1U << 30;
    for (int power = 1; power < 8 * CRC_SLICE; power *= 2)
        slice = crc_multiply(slice, slice);
    for (int i = 1; i < GF_BLOCK; i++)
        table.by_thread[i] = crc_multiply(table.by_thread[i - 1], slice);
    return table;
}
GF_DEVICE_TABLE shift_table crc_shifts = list_shifts();

// A thread takes a slice, counted from the end, and moves its remainder past the slices that follow.
GF_DEVICE uint32_t crc_of(gf_png_tallies &tallies, const uint8_t *bytes, int count) {
    uint32_t crc = thread_index();
    for (int bit = 0; bit < 8; bit++)
        crc = crc_times_x(crc);
    __syncthreads(); // the table takes the codes' place
    tallies.crc_table[thread_index()] = crc;
    if (thread_index() == 0)
        tallies.crc = 0;
    __syncthreads();
    int end = count - thread_index() * CRC_SLICE;
    if (end > 0) {
        crc = end <= CRC_SLICE ? ~0U : 0;
        for (int i = GF_MAX(end - CRC_SLICE, 0); i < end; i += 8) {
            uint64_t eight = gf_load64(bytes, i);
            for (int k = 0; k < GF_MIN(end - i, 8); k++, eight >>= 8)
                crc = crc >> 8 ^ tallies.crc_table[(crc ^ eight) & 255];
        }
        atomicXor(&tallies.crc, crc_multiply(crc, crc_shifts.by_thread[thread_index()]));
    }
    __syncthreads();
    return ~tallies.crc;
}

GF_KERNEL(png_encode) {
    gf_png_block &block = *(gf_png_block *)shared_after_scan();
    uint32_t start = block_x() * (uint32_t)GF_DEFLATE_BLOCK, *chunk = slot_of(work, block_x(), GF_IDAT_SLOT);
    int size = (int)GF_MIN(work.encode.png.stream_bytes - start, (uint32_t)GF_DEFLATE_BLOCK);
    filter_block(work, block, start, size);
    bool far = choose_parse(block, size);
    make_code(block.tallies.code, block.tallies.counts);
    uint32_t bytes = write_block(block, size, far, chunk + 2);
    if (thread_index() == 0) {
        chunk[0] = __byte_perm(bytes, 0, 0x0123);
        chunk[1] = 'I' | 'D' << 8 | 'A' << 16 | 'T' << 24;
        pieces_of(work)[block_x()].bytes = bytes + 12;
    }
    uint32_t crc = crc_of(block.tallies, (const uint8_t *)(chunk + 1), (int)bytes + 4);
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
