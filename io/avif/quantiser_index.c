// Reads a still picture's headers (AV1 specification, 5.5 and 5.9) as far as base_q_idx, which libavif does
// not give.
#include "io/avif/avif.h"

enum {
    SEQUENCE_HEADER = 1,
    FRAME_HEADER = 3,
    FRAME = 6,
    WIDEST_TILE = 4096,
    LARGEST_TILE = 4096 * 2304,
    MOST_TILES = 64
};

typedef struct {
    const uint8_t *data;
    size_t size, at; // in bits; past the end come zeros
} bits;

typedef struct {
    uint32_t block, across, down; // a superblock's side, and their counts
    bool may_upscale;
} sequence;

static uint32_t take(bits *from, uint32_t count) {
    uint32_t value = 0;
    for (; count--; from->at++) {
        uint32_t byte = from->at < from->size ? from->data[from->at / 8] : 0;
        value = value << 1 | (byte >> (7 - from->at % 8) & 1);
    }
    return value;
}

// Zeros unless it is the reduced header of a still picture.
static sequence take_sequence(bits *from) {
    if (!(take(from, 5) & 1))
        return (sequence){0};
    take(from, 5); // the level
    uint32_t width_bits = take(from, 4) + 1, height_bits = take(from, 4) + 1;
    uint32_t width = take(from, width_bits) + 1, height = take(from, height_bits) + 1,
             block = take(from, 1) ? 128 : 64;
    return (sequence){block, GF_CEIL_DIV(width, block), GF_CEIL_DIV(height, block), take(from, 3) & 1};
}

static uint32_t doublings(uint32_t from, uint32_t to) {
    uint32_t count = 0;
    while (from << count < to)
        count++;
    return count;
}

static uint32_t take_tile_count(bits *from, uint32_t least, uint32_t blocks) {
    while (least < doublings(1, GF_MIN(blocks, MOST_TILES)) && take(from, 1))
        least++;
    return least;
}

static bool is_quantised(bits *from, sequence of) {
    bool screen_tools = take(from, 2) & 1;
    take(from, screen_tools);
    if (of.may_upscale && take(from, 1))
        return true;
    take(from, take(from, 1) ? 32 : 0); // the size to show it at
    take(from, screen_tools);
    if (!take(from, 1)) // tiles of uneven sizes
        return false;
    uint32_t columns = take_tile_count(from, doublings(WIDEST_TILE / of.block, of.across), of.across);
    uint32_t all = doublings(LARGEST_TILE / (of.block * of.block), of.across * of.down);
    uint32_t rows = take_tile_count(from, all > columns ? all - columns : 0, of.down);
    take(from, columns + rows ? columns + rows + 2 : 0);
    return take(from, 8) > 0;
}

bool gf_av1_is_surely_lossy(const uint8_t *data, size_t size) {
    bits from = {data, 8 * size};
    sequence of = {0};
    while (from.at < from.size) {
        uint32_t header = take(&from, 8), kind = header >> 3 & 15;
        size_t length = 0;
        take(&from, header & 4 ? 8 : 0);
        for (uint32_t shift = 0, byte = 0x80; header & 2 && byte & 0x80 && shift < 35; shift += 7)
            length |= (size_t)((byte = take(&from, 8)) & 0x7F) << shift;
        size_t next = from.at + 8 * length;
        if (kind == FRAME || kind == FRAME_HEADER)
            return of.block && is_quantised(&from, of);
        of = kind == SEQUENCE_HEADER ? take_sequence(&from) : of;
        from.at = next;
    }
    return false;
}
