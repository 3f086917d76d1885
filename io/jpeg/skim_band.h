// Passes over the blocks of an AC scan, noting where each starts and which coefficients become nonzero.
#pragma once
#include "io/jpeg/script.h"

// What a code does, by its first bits. Zeros for a rare one.
typedef struct {
    uint16_t rank;        // if it makes a coefficient: 1 << the zeros that it passes
    int8_t bits;          // with those of its value or run; less those zeros, in a refining scan
    uint8_t ended_blocks; // if it ends the band
} gf_skim_step;

typedef struct gf_band_skimmer {
    uint32_t *starts; // the next block's gf_block_start
    gf_skim_step steps[1 << GF_QUICK_BITS];
} gf_band_skimmer;

void gf_band_skimmer_init(gf_band_skimmer *skimmer, const gf_scan *scan, uint32_t *starts);
// Within one restart interval. False at anything irregular.
bool gf_skim_blocks(gf_scan *scan, const uint8_t *data, uint64_t *nonzero, unsigned count);
