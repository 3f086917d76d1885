// Passes over the blocks of an AC scan, noting where each starts and which coefficients become nonzero.
#pragma once
#include "io/jpeg/script.h"

// What a code does, by its first bits.
typedef struct {
    uint16_t rank; // 1 << the zeros that it passes, or 0 if it ends the band
    uint8_t bits;  // with those of its value or run
    uint8_t further_blocks;
} gf_skim_step;

typedef struct gf_band_skimmer {
    uint32_t *starts; // the next block's gf_block_start, with room for one more after the last
    gf_skim_step steps[1 << GF_QUICK_BITS];
} gf_band_skimmer;

void gf_band_skimmer_init(gf_band_skimmer *skimmer, const gf_scan *scan, uint32_t *starts);
// Within one restart interval. It reads a mask after the last. False at anything irregular.
bool gf_skim_blocks(gf_scan *scan, const uint8_t *data, uint64_t *nonzero, unsigned count);
