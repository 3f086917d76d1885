#include "io/jpeg/script.h"

#include "io/jpeg/marker_codes.h"
#include <stdlib.h>
#include <string.h>

enum { UNSEEN = -1, MOST_VALUE_BITS = 14 };

typedef struct {
    gf_script *script;
    const struct jpeg_decompress_struct *codec;
    const uint8_t *next, *end;
    uint8_t *unstuffed; // never ahead of `next`

    JHUFF_TBL tables[2][NUM_HUFF_TBLS]; // DC and AC; one that is missing has no codes
    unsigned restart_interval;
    size_t intervals_left;                   // that there is memory for
    int shifts[MAX_COMPS_IN_SCAN][DCTSIZE2]; // of each coefficient so far
} parser;

typedef struct {
    int count, components[MAX_COMPS_IN_SCAN], tables[MAX_COMPS_IN_SCAN][2];
    int first, last, shift_before, shift;
} scan_header;

static bool is_fit(const gf_scan *scan, int symbol) {
    int bits = symbol & 15;
    return scan->refines ? bits <= 1 : !bits || bits + scan->shift <= MOST_VALUE_BITS;
}

bool gf_build_huffman(gf_huffman *table, const JHUFF_TBL *from, const gf_scan *scan) {
    uint32_t code = 0; // as 16 bits
    int index = 0;
    for (int length = 1; length <= 16; length++) {
        uint32_t step = 1U << (16 - length);
        table->offsets[length] = index - (int)(code / step);
        for (int i = 0; i < from->bits[length]; i++, index++, code += step) {
            if (index > UINT8_MAX || code + step > UINT16_MAX || (!scan->first && from->huffval[index] > 15))
                return false;
            int symbol = from->huffval[index];
            table->entries[index] = (uint16_t)(is_fit(scan, symbol) ? symbol << 8 | length : 0);
            for (uint32_t k = 0; k < step >> (16 - GF_QUICK_BITS); k++)
                table->quick[(code >> (16 - GF_QUICK_BITS)) + k] = table->entries[index];
        }
        table->ends[length] = code;
    }
    return index > 0;
}

static bool follows_in_order(parser *walk, const scan_header *header) {
    bool ok = header->first ? header->count == 1 && header->first <= header->last && header->last < DCTSIZE2
                            : !header->last;
    ok &= header->shift < MOST_VALUE_BITS &&
          (!header->shift_before || header->shift == header->shift_before - 1);
    int blocks = 0;
    for (int i = 0; ok && i < header->count; i++) {
        const jpeg_component_info *part = &walk->codec->comp_info[header->components[i]];
        int *shifts = walk->shifts[header->components[i]];
        blocks += part->h_samp_factor * part->v_samp_factor;
        ok = (!i || header->components[i] > header->components[i - 1]) &&
             (!header->first || *shifts != UNSEEN);
        for (int k = header->first; k <= header->last; k++) {
            ok &= shifts[k] == (header->shift_before ? header->shift_before : UNSEEN);
            shifts[k] = header->shift;
        }
    }
    return ok && (header->count == 1 || blocks <= D_MAX_BLOCKS_IN_MCU);
}

// Up to the next marker, where it leaves `next`.
static bool take_interval(parser *walk) {
    for (;; walk->next += 2) {
        const uint8_t *marker = memchr(walk->next, 0xFF, (size_t)(walk->end - walk->next));
        if (!marker || marker + 1 == walk->end)
            return false;
        size_t length = (size_t)(marker - walk->next) + !marker[1];
        memmove(walk->unstuffed, walk->next, length);
        walk->unstuffed += length;
        walk->next = marker;
        if (marker[1])
            break;
    }
    gf_error unheard;
    uint32_t end = (uint32_t)(walk->unstuffed - walk->script->data);
    return walk->intervals_left-- &&
           gf_bytes_append(&walk->script->interval_ends, &end, sizeof end, &unheard);
}

static bool take_data(parser *walk, gf_scan *scan) {
    gf_script *script = walk->script;
    scan->bit = 8 * (size_t)(walk->unstuffed - script->data);
    scan->interval = scan->last_interval = script->interval_ends.size / sizeof(uint32_t);
    for (; take_interval(walk); walk->next += 2, scan->last_interval++)
        if (!scan->restart_interval || walk->next[1] != RST0 + (scan->last_interval - scan->interval) % 8) {
            scan->end_bit = gf_interval_end_bit(script, scan->interval);
            return true;
        }
    return false;
}

static bool add_scan(parser *walk, const scan_header *header) {
    gf_script *script = walk->script;
    if (script->count == GF_MOST_SCANS || !follows_in_order(walk, header))
        return false;
    gf_scan *scan = &script->scans[script->count++];
    *scan = (gf_scan){.count = header->count,
                      .first = header->first,
                      .last = header->last,
                      .shift = header->shift,
                      .refines = header->shift_before > 0,
                      .tables = calloc((size_t)header->count, sizeof *scan->tables),
                      .restart_interval = walk->restart_interval,
                      .left_in_interval = walk->restart_interval};
    memcpy(scan->components, header->components, sizeof scan->components);
    bool ac = scan->first > 0, ok = scan->tables != NULL;
    for (int i = 0; ok && (ac || !scan->refines) && i < scan->count; i++)
        ok = header->tables[i][ac] < NUM_HUFF_TBLS &&
             gf_build_huffman(&scan->tables[i], &walk->tables[ac][header->tables[i][ac]], scan);
    return ok && take_data(walk, scan);
}

static bool read_tables(parser *walk, const uint8_t *fields, size_t size) {
    enum { COUNTS = 17 }; // after the table's class and number
    while (size > COUNTS && fields[0] >> 4 <= 1 && (fields[0] & 15) < NUM_HUFF_TBLS) {
        JHUFF_TBL *table = &walk->tables[fields[0] >> 4][fields[0] & 15];
        size_t symbols = 0;
        for (int length = 1; length < COUNTS; length++)
            symbols += table->bits[length] = fields[length];
        if (symbols > sizeof table->huffval || symbols > size - COUNTS)
            return false;
        memcpy(table->huffval, fields + COUNTS, symbols);
        fields += COUNTS + symbols;
        size -= COUNTS + symbols;
    }
    return !size;
}

static bool read_scan(parser *walk, const uint8_t *fields, size_t size) {
    const struct jpeg_decompress_struct *codec = walk->codec;
    if (size < 6 || *fields > codec->num_components || size != 2 * (size_t)*fields + 4)
        return false;
    scan_header header = {*fields, .first = fields[size - 3], fields[size - 2], fields[size - 1] >> 4,
                          fields[size - 1] & 15};
    for (int i = 0; i < header.count; i++) {
        int matches = 0;
        for (int c = 0; c < codec->num_components; c++)
            if (codec->comp_info[c].component_id == fields[1 + 2 * i])
                header.components[i] = c, matches++;
        if (matches != 1)
            return false;
        header.tables[i][0] = fields[2 + 2 * i] >> 4;
        header.tables[i][1] = fields[2 + 2 * i] & 15;
    }
    return add_scan(walk, &header);
}

static bool read_segment(parser *walk) {
    const uint8_t *marker = walk->next;
    size_t left = (size_t)(walk->end - marker), length = left >= 4 ? gf_get(marker + 2, 2, true) : 0;
    if (length < 2 || length + 4 > left || *marker != 0xFF)
        return false;
    walk->next += 2 + length;
    // Restarts that the header did not announce would take memory that nobody has counted.
    if (marker[1] == DRI && length == 4 && walk->codec->restart_interval) {
        walk->restart_interval = gf_get(marker + 4, 2, true);
        return true;
    }
    return marker[1] == DHT ? read_tables(walk, marker + 4, length - 2)
                            : marker[1] == SOS && read_scan(walk, marker + 4, length - 2);
}

static bool add_first_scan(parser *walk) {
    const struct jpeg_decompress_struct *codec = walk->codec;
    for (int i = 0; i < NUM_HUFF_TBLS; i++) {
        walk->tables[0][i] = codec->dc_huff_tbl_ptrs[i] ? *codec->dc_huff_tbl_ptrs[i] : (JHUFF_TBL){0};
        walk->tables[1][i] = codec->ac_huff_tbl_ptrs[i] ? *codec->ac_huff_tbl_ptrs[i] : (JHUFF_TBL){0};
    }
    scan_header header = {codec->comps_in_scan, .first = codec->Ss, codec->Se, codec->Ah, codec->Al};
    for (int i = 0; i < header.count; i++) {
        header.components[i] = codec->cur_comp_info[i]->component_index;
        header.tables[i][0] = codec->cur_comp_info[i]->dc_tbl_no;
    }
    return add_scan(walk, &header);
}

bool gf_read_script(gf_script *script, const struct jpeg_decompress_struct *codec, uint8_t *rest, size_t size,
                    size_t most_intervals) {
    *script = (gf_script){.data = rest};
    parser walk = {script,        codec, rest, rest + size, .restart_interval = codec->restart_interval,
                   most_intervals};
    walk.unstuffed = rest;
    memset(walk.shifts, UNSEEN, sizeof walk.shifts);
    bool ok = codec->num_components <= MAX_COMPS_IN_SCAN && add_first_scan(&walk);
    while (ok && (walk.next[0] != 0xFF || walk.next[1] != EOI))
        ok = read_segment(&walk);
    script->end_marker = (size_t)(walk.next - rest);
    for (int i = 0; ok && i < codec->num_components * DCTSIZE2; i++)
        ok = !walk.shifts[i / DCTSIZE2][i % DCTSIZE2];
    return ok;
}

void gf_script_free(gf_script *script) {
    for (int i = 0; i < script->count; i++)
        free(script->scans[i].tables);
    gf_bytes_free(&script->interval_ends);
}
