// The colours that an indexed image's samples stand for.
#pragma once
#include <stdint.h>

typedef struct {
    int count;
    int bits;                 // of an index, as stored
    uint16_t colours[256][4]; // RGBA, at 16 bits since TIFF's are
} gf_palette;

static inline void gf_palette_set(gf_palette *palette, int index, const uint8_t *rgb, uint8_t alpha) {
    for (int c = 0; c < 4; c++)
        palette->colours[index][c] = (uint16_t)(257 * (c < 3 ? rgb[c] : alpha));
}

static inline uint8_t gf_palette_level(const gf_palette *palette, int index, int channel) {
    return (uint8_t)(palette->colours[index][channel] >> 8);
}

// Packs a row of indices, the first into the highest bits.
static inline void gf_pack_indices(const uint8_t *indices, int count, int bits, uint8_t *out) {
    for (int x = 0, each = 8 / bits; x < count; x += each) {
        unsigned byte = 0;
        for (int i = x; i < x + each; i++)
            byte = byte << bits | (i < count ? indices[i] & ((1U << bits) - 1) : 0);
        *out++ = (uint8_t)byte;
    }
}
