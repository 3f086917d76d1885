// ITU-T T.81, F.2.2. With the stuffing removed beforehand, a coefficient takes one look-up and no branch but
// the one that ends its block.
#include "io/jpeg/sequential.h"

#include "core/machine.h"
#include "io/jpeg/bits.h"
#include "io/jpeg/marker_codes.h"
#include "kernels/common/bits.h"
#include <stdlib.h>

enum {
    WINDOW_BYTES = 16 << 10,
    MOST_MCU_BYTES = D_MAX_BLOCKS_IN_MCU * DCTSIZE2 * 4 + 16, // a code and its value have under 32 bits
    STEP_BITS = 11,
    // Advances that no run has. They leave the block, in ways that can be told from a run that overshoots it.
    NO_CODE = 64,
    END_OF_BLOCK = 128,
};

// What the next bits mean for an AC coefficient. Read as a number, its `length` bits less `bias` are its
// value.
typedef struct {
    uint8_t length; // of the code and the value; 0 if the look-up's bits do not say
    uint8_t advance;
    uint16_t bias;
} ac_step;

typedef struct {
    gf_huffman codes;
    ac_step steps[1 << STEP_BITS];
} ac_table;

struct gf_sequential {
    const struct jpeg_decompress_struct *codec;
    gf_file file; // just past the window's last byte, or past `marker`
    int marker;   // that ends the window's data; 0 until it is reached
    size_t bit, end_bit;
    unsigned left_in_interval, restarts;
    int dc[MAX_COMPS_IN_SCAN];
    gf_huffman dc_tables[NUM_HUFF_TBLS];
    ac_table ac_tables[NUM_HUFF_TBLS];
    uint8_t window[WINDOW_BYTES + MOST_MCU_BYTES];
};

// Places past the block's end go to the DC value, which is written last.
static const uint8_t places[END_OF_BLOCK + DCTSIZE2] = GF_ZIGZAG;

// It depends only on the code and the value's first bit.
static ac_step step_at(const gf_huffman *codes, uint64_t bits) {
    gf_symbol code = gf_symbol_at(codes, bits);
    unsigned length = code.length + code.size;
    int value = gf_value_at(bits << code.length, code.size);
    unsigned advance = !code.length ? NO_CODE : gf_ends_band(code) ? END_OF_BLOCK : code.run + 1;
    length = GF_MAX(length, 1);
    return (ac_step){(uint8_t)length, (uint8_t)advance,
                     (uint16_t)(gf_top_bits(bits, length) - (uint64_t)value)};
}

static bool build_ac_table(ac_table *table, const JHUFF_TBL *from) {
    if (!from || !gf_build_huffman(&table->codes, from, &(gf_scan){.first = 1}))
        return false;
    for (size_t index = 0, alike; index < GF_COUNT(table->steps); index += alike) {
        uint64_t bits = (uint64_t)index << (64 - STEP_BITS);
        gf_symbol code = gf_symbol_at(&table->codes, bits);
        unsigned telling = code.length + (code.size > 0);
        bool known = code.length && telling <= STEP_BITS;
        ac_step step = known ? step_at(&table->codes, bits) : (ac_step){0};
        alike = known ? (size_t)1 << (STEP_BITS - telling) : 1;
        for (size_t i = 0; i < alike; i++)
            table->steps[index + i] = step;
    }
    return true;
}

static bool build_tables(gf_sequential *scan) {
    const struct jpeg_decompress_struct *codec = scan->codec;
    unsigned dc_built = 0, ac_built = 0;
    for (int c = 0; c < codec->num_components; c++) {
        int dc = codec->comp_info[c].dc_tbl_no, ac = codec->comp_info[c].ac_tbl_no;
        if (dc >= NUM_HUFF_TBLS || ac >= NUM_HUFF_TBLS || !codec->dc_huff_tbl_ptrs[dc])
            return false;
        if (!(dc_built >> dc & 1) &&
            !gf_build_huffman(&scan->dc_tables[dc], codec->dc_huff_tbl_ptrs[dc], &(gf_scan){0}))
            return false;
        if (!(ac_built >> ac & 1) && !build_ac_table(&scan->ac_tables[ac], codec->ac_huff_tbl_ptrs[ac]))
            return false;
        dc_built |= 1U << dc;
        ac_built |= 1U << ac;
    }
    return true;
}

gf_sequential *gf_sequential_new(const struct jpeg_decompress_struct *codec, const gf_file *file,
                                 uint64_t scan_offset) {
    bool regular = codec->comps_in_scan == codec->num_components && !codec->Ss && codec->Se == DCTSIZE2 - 1 &&
                   !codec->Ah && !codec->Al;
    for (int c = 0; regular && c < codec->num_components; c++)
        regular = codec->cur_comp_info[c] == &codec->comp_info[c];
    gf_sequential *scan = regular ? calloc(1, sizeof *scan) : NULL;
    if (!scan)
        return NULL;
    scan->codec = codec;
    scan->file = gf_file_view(file);
    scan->file.position = scan_offset;
    scan->left_in_interval = codec->restart_interval;
    if (build_tables(scan))
        return scan;
    gf_sequential_free(scan);
    return NULL;
}

// Keeps what is unread, and fills up as far as the next marker. The file's end counts as one.
static void slide_window(gf_sequential *scan) {
    size_t first = scan->bit / 8, size = scan->end_bit / 8 - first;
    memmove(scan->window, scan->window + first, size);
    scan->bit %= 8;
    while (!scan->marker && size < WINDOW_BYTES) {
        const uint8_t *data;
        size_t count = gf_peek(&scan->file, &data);
        count = GF_MIN(count, WINDOW_BYTES - size);
        const uint8_t *escape = count ? memchr(data, 0xFF, count) : NULL;
        count = escape ? (size_t)(escape + 1 - data) : count;
        if (count)
            memcpy(scan->window + size, data, count);
        scan->file.position += count;
        scan->marker = escape ? gf_read_byte(&scan->file) : count ? 0 : EOF;
        size += count - (escape && scan->marker);
    }
    scan->end_bit = 8 * size;
}

static bool is_at_marker(gf_sequential *scan, int marker) {
    if (!scan->marker)
        slide_window(scan);
    return scan->marker == marker && scan->end_bit - scan->bit < 8;
}

static bool restart(gf_sequential *scan) {
    if (!is_at_marker(scan, RST0 + (int)(scan->restarts++ % 8)))
        return false;
    scan->marker = 0;
    scan->bit = scan->end_bit = 0;
    scan->left_in_interval = scan->codec->restart_interval;
    memset(scan->dc, 0, sizeof scan->dc);
    return true;
}

typedef struct {
    JCOEF *first; // in the row
    size_t pitch;
    const gf_huffman *dc_table;
    const ac_table *ac_table;
    int *dc;
} block_column;

// `ahead` has the bits of the next code or more, so that its look-up need not wait for a load.
GF_INLINE bool decode_block(const block_column *column, const uint8_t *data, size_t *position, JCOEF *block) {
    size_t bit = *position;
    uint64_t bits = gf_bits_at(data, bit);
    gf_symbol code = gf_symbol_at(column->dc_table, bits);
    int dc = *column->dc += gf_value_at(bits << code.length, code.size);
    uint64_t ahead = bits << (code.length + code.size);
    bit += code.length + code.size;
    const ac_table *table = column->ac_table;
    size_t k = 0;
    do {
        ac_step step = table->steps[ahead >> (64 - STEP_BITS)];
        bits = gf_bits_at(data, bit);
        if (__builtin_expect(!step.length, 0))
            step = step_at(&table->codes, bits);
        ahead = bits << (step.length & 63);
        bit += step.length;
        k += step.advance;
        block[places[k]] = (JCOEF)((bits >> (-step.length & 63)) - step.bias);
    } while (k < DCTSIZE2 - 1);
    *block = (JCOEF)dc;
    *position = bit;
    return (code.length > 0) & (dc == *block) & (k - DCTSIZE2 >= END_OF_BLOCK - DCTSIZE2);
}

GF_INLINE bool decode_mcus(gf_sequential *scan, const block_column *columns, size_t count) {
    const bool restarts = scan->codec->restart_interval > 0;
    for (size_t x = 0, mcus = scan->codec->MCUs_per_row; x < mcus; x++) {
        if (restarts && !scan->left_in_interval && !restart(scan))
            return false;
        scan->left_in_interval--;
        if (scan->end_bit - scan->bit < (size_t)8 * MOST_MCU_BYTES && !scan->marker)
            slide_window(scan);
        size_t bit = scan->bit;
        bool ok = true;
        for (const block_column *column = columns; column < columns + count; column++)
            ok &= decode_block(column, scan->window, &bit, column->first + x * column->pitch);
        if (!ok || bit > scan->end_bit)
            return false;
        scan->bit = bit;
    }
    return true;
}

GF_WITH_BMI2 static bool decode_mcus_with_bmi2(gf_sequential *scan, const block_column *columns,
                                               size_t count) {
    return decode_mcus(scan, columns, count);
}

// From the block row `top` of each component.
static bool decode_from(gf_sequential *scan, const gf_block_rows *components, int top) {
    block_column columns[D_MAX_BLOCKS_IN_MCU];
    size_t count = 0;
    for (int c = 0; c < scan->codec->num_components; c++) {
        const jpeg_component_info *part = &scan->codec->comp_info[c];
        for (int i = 0, across = part->MCU_width; i < part->MCU_blocks; i++)
            columns[count++] = (block_column){components[c].rows[top + i / across] + i % across * DCTSIZE2,
                                              (size_t)across * DCTSIZE2, &scan->dc_tables[part->dc_tbl_no],
                                              &scan->ac_tables[part->ac_tbl_no], &scan->dc[c]};
    }
    return gf_has_quick_bmi2() ? decode_mcus_with_bmi2(scan, columns, count)
                               : decode_mcus(scan, columns, count);
}

bool gf_sequential_row(gf_sequential *scan, unsigned row, const gf_block_rows *components) {
    const struct jpeg_decompress_struct *codec = scan->codec;
    // With one component, each block is an MCU.
    unsigned down = codec->num_components == 1 ? (unsigned)codec->comp_info->v_samp_factor : 1;
    for (unsigned y = 0; y < down && row * down + y < codec->MCU_rows_in_scan; y++)
        if (!decode_from(scan, components, (int)y))
            return false;
    return row + 1 < codec->total_iMCU_rows || is_at_marker(scan, EOI);
}

uint64_t gf_sequential_end_marker(const gf_sequential *scan) {
    return scan->file.position - 2;
}

void gf_sequential_free(gf_sequential *scan) {
    if (scan)
        gf_file_drop_window(&scan->file);
    free(scan);
}
