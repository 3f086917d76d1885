#include "io/png/deflate.h"
#include "io/bytes.h"

#include <string.h>
#ifdef __SSE2__
#include <emmintrin.h>
#endif

static uint64_t repeat_bits(const uint8_t *data) {
    uint64_t bits = 0;
#ifdef __SSE2__
    for (int i = 0; i < 64; i += 16)
        bits |= (uint64_t)_mm_movemask_epi8(_mm_cmpeq_epi8(_mm_loadu_si128((const __m128i *)(data + i)),
                                                           _mm_loadu_si128((const __m128i *)(data + i - 1))))
                << i;
#else
    for (int i = 0; i < 64; i++)
        bits |= (uint64_t)(data[i] == data[i - 1]) << i;
#endif
    return bits;
}

// A bit for each position of word `index` at which `length` repeats start.
GF_INLINE uint64_t run_starts(const gf_deflater *work, int index, int length) {
    uint64_t starts = work->repeats[index];
#pragma GCC unroll 8
    for (int k = 1; k < length; k++)
        starts &= work->repeats[index] >> k | work->repeats[index + 1] << (64 - k);
    return starts;
}

static int stretch_end(int at, int stretch, int end) {
    return GF_MIN((at / stretch + 1) * stretch, end);
}

static void find_runs(gf_deflater *work, const uint8_t *data, int size) {
    int words = GF_CEIL_DIV(size, 64), count = 0;
    for (int i = 0; i < words; i++)
        work->repeats[i] = repeat_bits(data + 64 * i);
    work->repeats[0] &= ~(uint64_t)1;
    work->repeats[words] = 0;
    for (int at = 0; at < size;) {
        int word = at / 64;
        for (uint64_t starts = run_starts(work, word, GF_LONE_RUN); at < size && at / 64 == word;) {
            uint64_t ahead = starts >> at % 64;
            at = ahead ? at + gf_lowest_bit(ahead) : 64 * word + 64;
            if (!ahead || at >= size)
                break;
            int length = gf_match_length(data, at, 1, stretch_end(at, GF_SEGMENT, size));
            work->runs.matches[count] = (gf_match){(uint16_t)at, (uint16_t)length, 1};
            count += length >= GF_LONE_RUN;
            at += length;
        }
    }
    work->runs.count = count;
}

typedef struct {
    uint16_t position, hash, earlier, length;
} hashed;

// Lists a round's positions that go through the hash table, and notes where runs start.
static int list_round(gf_deflater *work, const uint8_t *data, int round, int size, hashed *list) {
    int count = 0;
    for (int word = round / 64; 64 * word < GF_MIN(round + GF_HASH_ROUND, size); word++) {
        uint64_t runs = work->starts[word] = run_starts(work, word, GF_MIN_RUN);
        uint64_t alike = runs >> 1 | (uint64_t)((work->repeats[word + 1] & 31) == 31) << 63;
        for (int cell = 0; cell < 16; cell++)
            work->cells[16 * word + cell] = runs >> 4 * cell & 15 ? GF_CELL_RUN : 0;
        for (uint64_t wanted = ~alike; wanted; wanted &= wanted - 1) {
            int at = 64 * word + gf_lowest_bit(wanted);
            list[count++] = (hashed){(uint16_t)at, (uint16_t)gf_hash(gf_six_bytes(data, at))};
        }
    }
    while (count && list[count - 1].position + GF_GOOD_MATCH > size)
        count--;
    return count;
}

// The same steps as the kernel's, each in a loop of its own so that no load waits for a store. The table
// holds positions plus one.
static void find_cells(gf_deflater *work, const uint8_t *data, int round, int size) {
    hashed list[GF_HASH_ROUND];
    gf_match found[GF_HASH_ROUND + 1];
    int count = list_round(work, data, round, size, list), matches = 0;
    for (int i = 0; i < count; i++)
        list[i].earlier = work->firsts[list[i].hash];
    for (int i = count - 1; i >= 0; i--)
        work->firsts[list[i].hash] = (uint16_t)(list[i].position + 1);
    for (int i = 0; i < count; i++) {
        int at = list[i].position, first = work->firsts[list[i].hash], earlier = list[i].earlier;
        int candidate = (first <= at ? first : earlier) - 1;
        uint64_t different = gf_load64(data, candidate) ^ gf_load64(data, at);
        list[i].earlier = (uint16_t)(-(!(different << 16) & (candidate >= 0)) & (at - candidate));
        list[i].length = different ? GF_MIN_MATCH : GF_GOOD_MATCH;
    }
    for (int i = 0; i < count; i++) {
        found[matches] = (gf_match){list[i].position, list[i].length, list[i].earlier};
        matches += list[i].earlier != 0;
    }
    for (unsigned good_cell = UINT16_MAX; matches--;) {
        unsigned cell = found[matches].start / 4U;
        bool is_good = found[matches].length == GF_GOOD_MATCH;
        uint16_t entry = (work->cells[cell] & GF_CELL_RUN) | found[matches].distance;
        work->cells[cell] = (is_good | (cell != good_cell)) ? entry : work->cells[cell];
        good_cell = is_good ? cell : good_cell;
        work->starts[cell / 16] |= (uint64_t)15 << 4 * (cell % 16);
    }
}

// Up to `end`, where a segment ends. The cells before `known` are found already.
static void find_far(gf_deflater *work, const uint8_t *data, int known, int end, int size) {
    gf_parse *parse = &work->far;
    if (!known)
        memset(work->firsts, 0, sizeof work->firsts);
    for (int round = GF_ROUND_UP(known, GF_HASH_ROUND); round < end; round += GF_HASH_ROUND)
        find_cells(work, data, round, size);
    parse->count = 0;
    for (int at = 0, last = 0; at < end;) {
        uint64_t ahead = work->starts[at / 64] >> at % 64;
        at = ahead ? at + gf_lowest_bit(ahead) : (at | 63) + 1;
        if (!ahead || at >= end)
            continue;
        last = at < last ? last : stretch_end(at, gf_far_stretch(end, size), end);
        gf_match match = gf_match_at(data, work->cells, at, last);
        parse->matches[parse->count] = match;
        parse->count += match.distance != 0;
        at = GF_MIN(at + match.length, last);
    }
}

// Four tables, so that equal neighbours do not wait for each other's stores.
static void count_bytes(const uint8_t *data, int size, uint32_t *counts) {
    uint32_t tables[4][256] = {{0}};
    int at = 0;
    for (; at + 8 <= size; at += 8) {
        uint64_t eight = gf_load64(data, at);
#pragma GCC unroll 8
        for (int i = 0; i < 8; i++)
            tables[i % 4][eight >> 8 * i & 255]++;
    }
    for (; at < size; at++)
        tables[0][data[at]]++;
    for (int value = 0; value < 256; value++)
        counts[value] = tables[0][value] + tables[1][value] + tables[2][value] + tables[3][value];
}

// Up to `end`, where a segment ends. With `sparse` runs, it is quicker to count every byte and take those
// back.
static void count_symbols(gf_parse *parse, const uint8_t *data, int end, bool sparse) {
    uint32_t *counts = memset(parse->counts, 0, sizeof parse->counts);
    int at = 0;
    if (sparse)
        count_bytes(data, end, counts);
    for (const gf_match *match = parse->matches; match < parse->matches + parse->count && match->start < end;
         match++) {
        for (; !sparse && at < match->start; at++)
            counts[data[at]]++;
        at += match->length;
        counts[data[match->start]] -= sparse ? match->length : 0;
        counts[gf_length_token(match->length).symbol]++;
        counts[gf_distance_token(match->distance).symbol]++;
    }
    for (; !sparse && at < end; at++)
        counts[data[at]]++;
}

static uint32_t estimate_cost(const gf_parse *parse) {
    uint32_t totals[2] = {0}, cost = 0;
    for (int symbol = 0; symbol < GF_SYMBOLS; symbol++)
        totals[symbol >= GF_DISTANCES] += parse->counts[symbol];
    for (int symbol = 0; symbol < GF_SYMBOLS; symbol++)
        cost += gf_symbol_cost(symbol, parse->counts[symbol], totals[symbol >= GF_DISTANCES]);
    return cost;
}

static gf_parse *choose_parse(gf_deflater *work, const uint8_t *data, int size, uint32_t first_row) {
    uint32_t blank_chunks = 0;
    for (int at = 0; at + 16 <= size; at += 16)
        blank_chunks += !(gf_load64(data, at) | gf_load64(data, at + 8));
    int judged = gf_judged_bytes(data, size, first_row, blank_chunks);
    find_runs(work, data, size);
    find_far(work, data, 0, judged, size);
    count_symbols(&work->runs, data, judged, judged < size);
    count_symbols(&work->far, data, judged, false);
    bool far = gf_far_pays(estimate_cost(&work->far), estimate_cost(&work->runs));
    if (judged < size && far)
        find_far(work, data, judged, size, size);
    if (judged < size)
        count_symbols(far ? &work->far : &work->runs, data, size, !far);
    return far ? &work->far : &work->runs;
}

typedef struct {
    uint8_t *next;
    uint64_t pending;
    uint32_t count;
} bit_writer;

GF_INLINE void put_bits(bit_writer *out, uint64_t value, uint32_t bits) {
    out->pending |= value << out->count;
    out->count += bits;
}

GF_INLINE void put_code(bit_writer *out, uint32_t entry) {
    put_bits(out, entry >> 8, entry & 255);
}

// Needed after at most 56 bits. It stores eight bytes, and keeps the part of one.
GF_INLINE void flush_bits(bit_writer *out) {
    uint64_t bytes = GF_LITTLE_ENDIAN ? out->pending : __builtin_bswap64(out->pending);
    memcpy(out->next, &bytes, sizeof bytes);
    out->next += out->count / 8;
    out->pending >>= out->count & 56;
    out->count %= 8;
}

GF_INLINE void put_token(bit_writer *out, const uint32_t *codes, gf_token token) {
    put_code(out, codes[token.symbol]);
    put_bits(out, token.extra, token.extra_bits);
}

// Joined in pairs first, which keeps most of the work off the chain from one flush to the next.
GF_INLINE void put_four(bit_writer *out, uint32_t a, uint32_t b, uint32_t c, uint32_t d) {
    uint64_t low = a >> 8 | b >> 8 << (a & 31), high = c >> 8 | d >> 8 << (c & 31);
    put_bits(out, low | high << ((a + b) & 63), (a + b + c + d) & 255);
    flush_bits(out);
}

GF_INLINE void put_literals(bit_writer *out, const uint32_t *codes, const uint8_t *data, int count) {
    for (; count >= 4; count -= 4, data += 4) {
        put_four(out, codes[data[0]], codes[data[1]], codes[data[2]], codes[data[3]]);
    }
    // Masks in place of a branch that could not be predicted.
    put_four(out, codes[data[0]] & -(uint32_t)(count > 0), codes[data[1]] & -(uint32_t)(count > 1),
             codes[data[2]] & -(uint32_t)(count > 2), 0);
}

static void write_block(const gf_deflate_code *code, const gf_parse *parse, const uint8_t *data, int size,
                        uint8_t *bytes) {
    bit_writer out = {.next = bytes};
    for (uint32_t done = 0; done < code->header_bits; done += 32) {
        put_bits(&out, code->header[done / 32], GF_MIN(code->header_bits - done, 32));
        flush_bits(&out);
    }
    int at = 0;
    for (const gf_match *match = parse->matches; match < parse->matches + parse->count; match++) {
        put_literals(&out, code->codes, data + at, match->start - at);
        put_token(&out, code->codes, gf_length_token(match->length));
        put_token(&out, code->codes, gf_distance_token(match->distance));
        flush_bits(&out);
        at = match->start + match->length;
    }
    put_literals(&out, code->codes, data + at, size - at);
    put_code(&out, code->codes[GF_END_OF_BLOCK]);
    out.count = GF_ROUND_UP(out.count + 3, 8);
    put_bits(&out, 0xFFFF0000, 32);
    flush_bits(&out);
}

size_t gf_deflate_block(gf_deflater *work, const uint8_t *data, int size, uint32_t first_row, uint8_t *out) {
    gf_parse *parse = choose_parse(work, data, size, first_row);
    gf_deflate_code *code = &work->code;
    parse->counts[GF_END_OF_BLOCK] = 1;
    gf_make_deflate_code(code, parse->counts);
    uint32_t bits = code->header_bits;
    for (int symbol = 0; symbol < GF_SYMBOLS; symbol++)
        bits += parse->counts[symbol] * ((code->codes[symbol] & 255) + (uint32_t)gf_extra_bits(symbol));
    uint32_t stored = (uint32_t)size + 5, bytes = GF_MIN(gf_deflated_bytes(bits), stored);
    if (bytes < stored) {
        write_block(code, parse, data, size, out);
    } else {
        out[0] = 0;
        gf_put(out + 1, 4, false, ~(uint32_t)size << 16 | (uint32_t)size);
        memcpy(out + 5, data, (size_t)size);
    }
    return bytes;
}
