// Decodes a progressive JPEG's coefficients a row of MCUs at a time, taking each scan a little further.
#pragma once
#include "io/jpeg/script.h"

// One component's share of that row.
typedef struct {
    JCOEF *rows[MAX_SAMP_FACTOR];       // of whole blocks, or of their DC values alone when skimming
    uint64_t *nonzero[MAX_SAMP_FACTOR]; // for each block, a bit for each AC coefficient, in zigzag order
} gf_block_rows;

// Rows come in order, and start as zeros. To skim, every AC scan needs a skimmer. False at anything
// irregular.
bool gf_decode_mcu_row(gf_script *script, const struct jpeg_decompress_struct *codec, unsigned row,
                       const gf_block_rows *components, bool skims);

static inline unsigned gf_mcus_across(const struct jpeg_decompress_struct *codec) {
    return GF_CEIL_DIV(codec->image_width, DCTSIZE * (unsigned)codec->max_h_samp_factor);
}

static inline size_t gf_mcu_row_blocks(const struct jpeg_decompress_struct *codec) {
    size_t blocks = 0;
    for (int c = 0; c < codec->num_components; c++)
        blocks += (size_t)(codec->comp_info[c].h_samp_factor * codec->comp_info[c].v_samp_factor);
    return blocks * gf_mcus_across(codec);
}
