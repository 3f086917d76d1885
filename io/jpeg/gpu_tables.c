#include "io/jpeg/gpu_tables.h"

// Refuses all that libjpeg would, and tables with too many long codes for the kernels' look-up.
static bool is_usable(const JHUFF_TBL *table, bool dc) {
    int symbols = 0;
    uint32_t next = 0; // as 16 bits
    for (int length = 1; table && length <= 16; length++) {
        if (length > GF_HUFFMAN_BITS && table->bits[length] && next < GF_HUFFMAN_LONG)
            return false;
        next += (uint32_t)table->bits[length] << (16 - length);
        symbols += table->bits[length];
    }
    for (int i = 0; dc && i < GF_MIN(symbols, 256); i++)
        if (table->huffval[i] > 15)
            return false;
    return table && next <= 0xFFFF && symbols <= 256;
}

static void fill_entries(uint16_t *entries, uint32_t from, uint32_t to, int entry) {
    const uint32_t shift = 16 - GF_HUFFMAN_BITS;
    for (uint32_t i = from >> shift; i < GF_CEIL_DIV(to, 1U << shift); i++)
        entries[i] = (uint16_t)entry;
    for (uint32_t code = GF_MAX(from, GF_HUFFMAN_LONG); code < to; code++)
        entries[code - GF_HUFFMAN_LONG + (1 << GF_HUFFMAN_BITS)] = (uint16_t)entry;
}

static void list_entries(const JHUFF_TBL *table, bool dc, uint16_t *entries) {
    const UINT8 *symbol = table->huffval;
    uint32_t code = 0;
    for (int length = 1; length <= 16; length++)
        for (int i = 0; i < table->bits[length]; i++, symbol++, code += 1U << (16 - length)) {
            int size = *symbol & 15, zeros = *symbol >> 4,
                step = dc || size || zeros == 15 ? zeros + 1 : GF_HUFFMAN_END;
            fill_entries(entries, code, code + (1U << (16 - length)),
                         step << 9 | size << 5 | (length + size));
        }
    fill_entries(entries, code, 0x10000, GF_HUFFMAN_BAD << 9 | 16);
}

static bool has_plain_components(const struct jpeg_decompress_struct *codec) {
    bool plain = true;
    for (int c = 0; plain && c < codec->num_components; c++) {
        const jpeg_component_info *part = &codec->comp_info[c];
        plain = GF_MAX(part->h_samp_factor, part->v_samp_factor) <= (c ? 1 : 2) &&
                part->quant_tbl_no < NUM_QUANT_TBLS && codec->quant_tbl_ptrs[part->quant_tbl_no];
    }
    return plain;
}

static bool has_one_plain_scan(const struct jpeg_decompress_struct *codec) {
    bool plain = codec->comps_in_scan == codec->num_components;
    for (int c = 0; plain && c < codec->num_components; c++) {
        const jpeg_component_info *part = &codec->comp_info[c], *alike = &codec->comp_info[GF_MIN(c, 1)];
        plain = codec->cur_comp_info[c] == part && part->dc_tbl_no == alike->dc_tbl_no &&
                part->ac_tbl_no == alike->ac_tbl_no &&
                GF_MAX(part->dc_tbl_no, part->ac_tbl_no) < NUM_HUFF_TBLS &&
                is_usable(codec->dc_huff_tbl_ptrs[part->dc_tbl_no], true) &&
                is_usable(codec->ac_huff_tbl_ptrs[part->ac_tbl_no], false);
    }
    return plain;
}

void gf_jpeg_fill_quantisers(const struct jpeg_decompress_struct *codec, gf_quantisers quantisers) {
    for (int c = 0; c < codec->num_components; c++)
        for (int i = 0; i < DCTSIZE2; i++)
            quantisers[c][i] = codec->quant_tbl_ptrs[codec->comp_info[c].quant_tbl_no]->quantval[i];
}

void gf_jpeg_fill_tables(const struct jpeg_decompress_struct *codec, gf_jpeg_decode_tables *tables) {
    *tables = (gf_jpeg_decode_tables){0};
    gf_jpeg_fill_quantisers(codec, tables->quantisers);
    for (int c = 0; c < GF_MIN(codec->num_components, 2); c++) {
        const jpeg_component_info *part = &codec->comp_info[c];
        list_entries(codec->dc_huff_tbl_ptrs[part->dc_tbl_no], true, tables->huffman[2 * c]);
        list_entries(codec->ac_huff_tbl_ptrs[part->ac_tbl_no], false, tables->huffman[2 * c + 1]);
    }
}

bool gf_jpeg_suits_gpu(const struct jpeg_decompress_struct *codec) {
    bool gray = codec->jpeg_color_space == JCS_GRAYSCALE;
    // libjpeg does not smooth narrower chroma.
    bool wide_enough = gray || codec->max_h_samp_factor == 1 || codec->image_width > 4;
    return (gray || codec->jpeg_color_space == JCS_YCbCr) && !codec->arith_code && wide_enough &&
           has_plain_components(codec) && (codec->progressive_mode || has_one_plain_scan(codec));
}
