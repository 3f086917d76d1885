#include "io/deflate.h"
#include "io/bytes.h"

#include <libdeflate.h>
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
    for (int k = 1; k < length; k++)
        starts &= work->repeats[index] >> k | work->repeats[index + 1] << (64 - k);
    return starts;
}

static int segment_end(int at, int size) {
    return GF_MIN((at / GF_SEGMENT + 1) * GF_SEGMENT, size);
}

// Returns how many bytes the runs cover.
static uint32_t find_runs(gf_deflater *work, const uint8_t *data, int size) {
    int words = GF_CEIL_DIV(size, 64), count = 0, covered = 0;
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
            int length = gf_match_length(data, at, 1, segment_end(at, size));
            work->runs.matches[count] = (gf_match){(uint16_t)at, (uint16_t)length, 1};
            count += length >= GF_LONE_RUN;
            covered += length >= GF_LONE_RUN ? length : 0;
            at += length;
        }
    }
    work->runs.count = count;
    return (uint32_t)covered;
}

// For the positions from `from` to `to`, multiples of four. Earlier ones have been done.
static void find_cells(gf_deflater *work, const uint8_t *data, int from, int to, int size) {
    for (int word = from / 64; 64 * word < to; word++) {
        uint64_t runs = run_starts(work, word, GF_MIN_RUN);
        for (int at = GF_MAX(64 * word, from); at < GF_MIN(64 * word + 64, to); at += 4) {
            int cell = 0, round = at / GF_HASH_ROUND * GF_HASH_ROUND;
            for (int i = at; i < at + 4 && runs != UINT64_MAX; i++) {
                uint64_t six = gf_six_bytes(data, i);
                uint16_t *entry = &work->firsts[gf_hash(six)];
                int candidate = *entry - 1;
                bool hashed = !gf_all_alike(six) & (i + GF_MIN_MATCH <= size);
                *entry = (uint16_t)(hashed & (candidate < round) ? i + 1 : candidate + 1);
                cell |= -(hashed & !cell & (candidate >= 0) & (gf_six_bytes(data, candidate) == six)) &
                        (i - candidate);
            }
            work->cells[at / 4] = (uint16_t)(cell | (runs >> at % 64 & 15 ? GF_CELL_RUN : 0));
        }
    }
}

// Carries the far parse on from `from` to `to`, which are where segments end.
static void find_far(gf_deflater *work, const uint8_t *data, int from, int to, int size) {
    gf_parse *parse = &work->far;
    if (!from) {
        memset(work->firsts, 0, sizeof work->firsts);
        parse->count = 0;
    }
    find_cells(work, data, from, GF_ROUND_UP(to, 4), size);
    for (int start = from; start < to; start += GF_SEGMENT)
        for (int at = start, end = segment_end(start, size); at < end;) {
            int cell = work->cells[at / 4];
            gf_match match = gf_match_at(data, cell, at, end, true);
            parse->matches[parse->count] = match;
            parse->count += match.length != 0;
            at = cell ? at + GF_MAX(match.length, 1) : (at | 3) + 1;
        }
}

// Four tables, so that equal neighbours do not wait for each other's stores.
static void count_bytes(const uint8_t *data, int size, uint32_t *counts) {
    uint32_t tables[4][256] = {{0}};
    int at = 0;
    for (; at + 4 <= size; at += 4) {
        tables[0][data[at]]++;
        tables[1][data[at + 1]]++;
        tables[2][data[at + 2]]++;
        tables[3][data[at + 3]]++;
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

static gf_parse *choose_parse(gf_deflater *work, const uint8_t *data, int size) {
    bool whole = gf_mostly_runs(find_runs(work, data, size), size);
    int judged = whole ? size : GF_MIN(GF_PROBE_SEGMENTS * GF_SEGMENT, size);
    find_far(work, data, 0, judged, size);
    count_symbols(&work->runs, data, judged, !whole);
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
    put_bits(out, token.extra, (uint32_t)gf_extra_bits(token.symbol));
}

GF_INLINE void put_literals(bit_writer *out, const uint32_t *codes, const uint8_t *data, int count) {
    for (; count >= 4; count -= 4, data += 4) {
        put_code(out, codes[data[0]]);
        put_code(out, codes[data[1]]);
        put_code(out, codes[data[2]]);
        put_code(out, codes[data[3]]);
        flush_bits(out);
    }
    // Masks in place of a branch that could not be predicted.
    put_code(out, codes[data[0]] & -(uint32_t)(count > 0));
    put_code(out, codes[data[1]] & -(uint32_t)(count > 1));
    put_code(out, codes[data[2]] & -(uint32_t)(count > 2));
    flush_bits(out);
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

size_t gf_deflate_block(gf_deflater *work, const uint8_t *data, int size, uint8_t *chunk) {
    gf_parse *parse = choose_parse(work, data, size);
    gf_deflate_code *code = &work->code;
    parse->counts[GF_END_OF_BLOCK] = 1;
    gf_sort_symbols(code, parse->counts, GF_DISTANCES);
    gf_make_deflate_code(code, parse->counts);
    uint32_t bits = code->header_bits;
    for (int symbol = 0; symbol < GF_SYMBOLS; symbol++)
        bits += parse->counts[symbol] * ((code->codes[symbol] & 255) + (uint32_t)gf_extra_bits(symbol));
    uint32_t stored = (uint32_t)size + 5, bytes = GF_MIN(gf_deflated_bytes(bits), stored);
    if (bytes < stored) {
        write_block(code, parse, data, size, chunk + 8);
    } else {
        chunk[8] = 0;
        gf_put(chunk + 9, 4, false, ~(uint32_t)size << 16 | (uint32_t)size);
        memcpy(chunk + 13, data, (size_t)size);
    }
    gf_put(chunk, 4, true, bytes);
    memcpy(chunk + 4, (const char[]){'I', 'D', 'A', 'T'}, 4);
    gf_put(chunk + 8 + bytes, 4, true, libdeflate_crc32(0, chunk + 4, bytes + 4));
    return bytes + 12;
}
