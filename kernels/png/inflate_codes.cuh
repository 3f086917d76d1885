// Deflate's Huffman codes (RFC 1951, 3.2) as tables in shared memory, which a whole thread block builds.
#pragma once
#include "kernels/common/decoding.cuh"

enum {
    LONGEST_CODE = 15,
    QUICK_BITS = 11,
    END_SYMBOL = 256,
    LITERAL_SYMBOLS = 286, // with the lengths; the fixed code has two more of these, and of the next
    DISTANCE_SYMBOLS = 30,
    LENGTH_SYMBOLS = 19, // of the code for the other two codes' lengths
    LONGEST_MATCH = 258,
};

// An entry is:  least value << 16 | code bits << 8 | kind | code and extra bits
enum { BIT_COUNT = 31, LITERAL = 0, LENGTH = 32, STOP = 64, END_OF_BLOCK = STOP, INVALID = STOP | 128 };

GF_DEVICE uint32_t entry_for(uint32_t kind, uint32_t least, uint32_t extra_bits) {
    return least << 16 | kind | extra_bits;
}

GF_DEVICE uint32_t value_of(uint32_t entry, uint32_t bits) {
    return (entry >> 16) + ((bits & ~(~0U << (entry & BIT_COUNT))) >> (entry >> 8 & 31));
}

// These three give a symbol's entry, less its code's bits.
GF_DEVICE uint32_t literal_or_length(uint32_t symbol) {
    if (symbol <= END_SYMBOL)
        return symbol < END_SYMBOL ? entry_for(LITERAL, symbol, 0) : (uint32_t)END_OF_BLOCK;
    if (symbol >= LITERAL_SYMBOLS - 1)
        return symbol < LITERAL_SYMBOLS ? entry_for(LENGTH, LONGEST_MATCH, 0) : (uint32_t)INVALID;
    uint32_t rank = symbol - END_SYMBOL - 1, extra = rank < 8 ? 0 : rank / 4 - 1;
    return entry_for(LENGTH, 3 + (extra ? (4 + rank % 4) << extra : rank), extra);
}

GF_DEVICE uint32_t distance(uint32_t symbol) {
    uint32_t extra = symbol < 4 ? 0 : symbol / 2 - 1;
    return symbol < DISTANCE_SYMBOLS ? entry_for(0, 1 + (extra ? (2 + symbol % 2) << extra : symbol), extra)
                                     : (uint32_t)INVALID;
}

// A value is the count of repeats, above the length itself or REPEAT_LAST.
enum { REPEAT_LAST = 16 };
GF_DEVICE uint32_t code_length(uint32_t symbol) {
    return symbol < 16    ? entry_for(0, 1 << 8 | symbol, 0)
           : symbol == 16 ? entry_for(0, 3 << 8 | REPEAT_LAST, 2)
           : symbol == 17 ? entry_for(0, 3 << 8, 3)
                          : entry_for(0, 11 << 8, 7);
}

enum alphabet { LITERALS, DISTANCES, CODE_LENGTHS };

GF_DEVICE uint32_t meaning(alphabet of, uint32_t symbol) {
    return of == LITERALS    ? literal_or_length(symbol)
           : of == DISTANCES ? distance(symbol)
                             : code_length(symbol);
}

struct huffman_code {
    uint32_t counts[LONGEST_CODE + 1];
    // By length. Read from their first bit and padded to LONGEST_CODE, that length's codes are below its end.
    uint32_t ends[LONGEST_CODE + 1], offsets[LONGEST_CODE + 1];
    uint32_t entries[LITERAL_SYMBOLS + 2]; // in the codes' order
};

template <int shortest> GF_DEVICE uint32_t search(const huffman_code &code, uint32_t bits) {
    uint32_t padded = gf_reverse16(bits) >> 1, length = shortest;
    GF_UNROLL
    for (int i = shortest; i < LONGEST_CODE; i++)
        length += padded >= code.ends[i];
    return padded < code.ends[LONGEST_CODE]
               ? code.entries[code.offsets[length] + (padded >> (LONGEST_CODE - length))]
               : INVALID | 1;
}

// `lengths` starts on a word.
GF_DEVICE uint32_t count_earlier_alike(const uint8_t *lengths, int symbol) {
    uint32_t count = 0, wanted = lengths[symbol] * 0x01010101U;
    auto alike = [&](int word) {
        return ~((((const uint32_t *)lengths)[word] ^ wanted) + 0x7F7F7F7F) & 0x80808080;
    };
    for (int word = 0; word < symbol / 4; word++)
        count += __popc(alike(word));
    return count + __popc(alike(symbol / 4) & ~(~0U << 8 * (symbol % 4)));
}

// Fills `quick` for codes of up to `quick_bits`, with zeros for the longer ones. False if zlib would refuse
// the code: it must be complete, unless it is empty or one code of one bit. It starts and ends with a
// barrier.
template <alphabet of>
GF_DEVICE bool build_code(huffman_code &code, uint32_t *quick, int quick_bits, const uint8_t *lengths,
                          int symbols) {
    const int thread = thread_index();
    __syncthreads();
    if (thread <= LONGEST_CODE)
        code.counts[thread] = 0;
    __syncthreads();
    for (int symbol = thread; symbol < symbols; symbol += GF_BLOCK)
        atomicAdd(&code.counts[lengths[symbol]], 1U);
    __syncthreads();
    if (thread >= 1 && thread <= LONGEST_CODE) {
        uint32_t first = 0, before = 0;
        for (int length = 1; length < thread; length++) {
            first = 2 * (first + code.counts[length]);
            before += code.counts[length];
        }
        code.ends[thread] = (first + code.counts[thread]) << (LONGEST_CODE - thread);
        code.offsets[thread] = before - first;
    }
    __syncthreads();
    uint32_t used = code.ends[LONGEST_CODE];
    if (used != 1 << LONGEST_CODE && (used != code.ends[1] || code.counts[1] > 1))
        return false;
    for (int symbol = thread; symbol < symbols; symbol += GF_BLOCK)
        if (uint32_t length = lengths[symbol]) {
            uint32_t after_last = code.offsets[length] + (code.ends[length] >> (LONGEST_CODE - length));
            code.entries[after_last - code.counts[length] + count_earlier_alike(lengths, symbol)] =
                meaning(of, symbol) + (length << 8 | length);
        }
    __syncthreads();
    for (int bits = thread; bits < 1 << quick_bits; bits += GF_BLOCK) {
        uint32_t entry = search<1>(code, bits);
        quick[bits] = (int)(entry >> 8 & 31) > quick_bits ? 0 : entry;
    }
    __syncthreads();
    return true;
}
