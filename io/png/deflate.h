// The CPU's side of the PNG compression that kernels/png/deflate_parse.h defines.
#pragma once

#include "kernels/png/deflate_code.h"

typedef struct {
    gf_match matches[GF_DEFLATE_BLOCK / GF_MIN_RUN + 1];
    int count;
    uint32_t counts[GF_SYMBOLS];
} gf_parse;

// Working memory, which needs no setting up.
typedef struct {
    gf_parse runs, far;
    uint64_t repeats[GF_DEFLATE_BLOCK / 64 + 2]; // a bit for each byte that equals the one before
    uint64_t starts[GF_DEFLATE_BLOCK / 64 + 1];  // and for each where a match may start
    uint16_t cells[GF_CELLS + 16], firsts[1 << GF_HASH_BITS];
    gf_deflate_code code;
} gf_deflater;

// Returns the bytes written, in GF_IDAT_SLOT of room. `data` has a byte of slack before it and 64 after, and
// the next row starts `first_row` bytes into it.
size_t gf_deflate_block(gf_deflater *work, const uint8_t *data, int size, uint32_t first_row, uint8_t *out);
