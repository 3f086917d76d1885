// ITU-T T.81, G.2. A refining scan has a correction bit for each coefficient that is already nonzero, and
// counts its runs over the others. A mask of them lets it pass a whole run at once.
#include "io/jpeg/coefficients.h"

#include "core/machine.h"
#include "io/jpeg/bits.h"
#include "io/jpeg/skim_band.h"
#include "kernels/common/bits.h"

enum { LARGEST_DC = 1 << 15 };

static const uint8_t zigzag[DCTSIZE2] = GF_ZIGZAG;

// `ahead` has the next 16 bits or more, so that the look-up need not wait for a load.
GF_INLINE bool decode_dc(gf_scan *scan, const uint8_t *data, uint64_t *ahead, int member, JCOEF *block) {
    gf_symbol code = gf_symbol_at(&scan->tables[member], *ahead);
    uint64_t bits = gf_bits_at(data, scan->bit) << code.length;
    int dc = scan->dc[member] += gf_value_at(bits, code.size);
    *ahead = bits << code.size;
    scan->bit += code.length + code.size;
    *block = (JCOEF)(dc * (1 << scan->shift));
    return code.length && dc >= -LARGEST_DC && dc <= LARGEST_DC;
}

GF_INLINE void refine_dc(const uint8_t *data, size_t bit, int shift, JCOEF *block) {
    *block = (JCOEF)(*block | (data[bit / 8] >> (7 - bit % 8) & 1) << shift);
}

GF_INLINE bool decode_band(gf_scan *scan, const uint8_t *data, JCOEF *block, uint64_t *nonzero) {
    if (scan->empty_blocks) {
        scan->empty_blocks--;
        return true;
    }
    size_t bit = scan->bit;
    uint64_t found = 0, ahead = gf_bits_at(data, bit);
    for (unsigned k = (unsigned)scan->first, last = (unsigned)scan->last; k <= last; k++) {
        // The look-up need not wait for the load.
        gf_symbol code = gf_symbol_at(scan->tables, ahead);
        uint64_t bits = gf_bits_at(data, bit);
        if (gf_ends_band(code)) {
            scan->empty_blocks = gf_end_of_band_run(code, bits) - 1;
            bit += code.length + code.run;
            if (!code.length)
                return false;
            break;
        }
        k += code.run;
        if (k > last)
            return false;
        block[zigzag[k]] = (JCOEF)(gf_value_at(bits << code.length, code.size) * (1 << scan->shift));
        found |= (uint64_t)(code.size > 0) << k;
        bit += code.length + code.size;
        ahead = bits << (code.length + code.size);
    }
    scan->bit = bit;
    *nonzero |= found;
    return true;
}

// Appends up to 63 bits.
GF_INLINE uint64_t with_bits(uint64_t gathered, const uint8_t *data, size_t bit, unsigned count) {
    if (__builtin_expect(count > GF_SURE_BITS, 0)) {
        gathered = gathered << 8 | gf_top_bits(gf_bits_at(data, bit), 8);
        bit += 8;
        count -= 8;
    }
    return gathered << count | gf_top_bits(gf_bits_at(data, bit), count);
}

GF_INLINE bool refine_band(bool has_bmi2, gf_scan *scan, const uint8_t *data, JCOEF *block,
                           uint64_t *nonzero) {
    const unsigned last = (unsigned)scan->last;
    unsigned k = (unsigned)scan->first;
    const uint64_t band = gf_band_mask(scan), known = *nonzero & band;
    const int step = 1 << scan->shift;
    size_t bit = scan->bit;
    uint64_t zeros = band & ~known, found = 0, corrections = 0, ahead = gf_bits_at(data, bit);
    while (!scan->empty_blocks && k <= last) {
        gf_symbol code = gf_symbol_at(scan->tables, ahead);
        uint64_t bits = gf_bits_at(data, bit), target = gf_nth_one(has_bmi2, zeros, (uint64_t)1 << code.run);
        if (gf_ends_band(code)) {
            scan->empty_blocks = gf_end_of_band_run(code, bits);
            bit += code.length + code.run;
            if (!code.length)
                return false;
            break;
        }
        if (!target)
            return false;
        unsigned place = (unsigned)gf_lowest_bit(target), length = code.length + code.size,
                 spent = length - k - code.run + place;
        corrections = with_bits(corrections, data, bit + length, spent - length);
        block[zigzag[place]] = (JCOEF)((int)code.size * step * (2 * (int)(bits << code.length >> 63) - 1));
        bit += spent;
        ahead = __builtin_expect(spent > GF_SURE_BITS - 16, 0) ? gf_bits_at(data, bit) : bits << spent;
        zeros &= -target ^ target;
        found |= (uint64_t)code.size << place;
        k = place + 1;
    }
    if (scan->empty_blocks) {
        unsigned count = (unsigned)__builtin_popcountll(known >> k);
        corrections = with_bits(corrections, data, bit, count);
        bit += count;
        scan->empty_blocks--;
    }
    for (uint64_t left = known; corrections; corrections >>= 1) {
        unsigned place = 63 - (unsigned)__builtin_clzll(left);
        JCOEF *coefficient = &block[zigzag[place]];
        *coefficient = (JCOEF)(*coefficient + ((*coefficient >> 15) | 1) * step * (int)(corrections & 1));
        left ^= (uint64_t)1 << place;
    }
    scan->bit = bit;
    *nonzero |= found;
    return true;
}

static bool is_at_end_of_interval(const gf_scan *scan) {
    return scan->end_bit - scan->bit < 8 && !scan->empty_blocks;
}

// Of the `wanted` MCUs, takes those up to the next restart. 0 if one is due and is irregular.
static unsigned begin_span(const gf_script *script, gf_scan *scan, unsigned wanted) {
    if (!scan->restart_interval)
        return wanted;
    if (!scan->left_in_interval) {
        if (!is_at_end_of_interval(scan) || scan->interval == scan->last_interval)
            return 0;
        scan->bit = scan->end_bit;
        scan->end_bit = gf_interval_end_bit(script, ++scan->interval);
        scan->left_in_interval = scan->restart_interval;
        memset(scan->dc, 0, sizeof scan->dc);
    }
    unsigned span = GF_MIN(wanted, scan->left_in_interval);
    scan->left_in_interval -= span;
    return span;
}

// Where a row of MCUs keeps each of an MCU's blocks.
typedef struct {
    struct {
        JCOEF *first;
        size_t pitch;
        int member;
    } blocks[D_MAX_BLOCKS_IN_MCU];
    size_t count;
} mcu_layout;

// `pitch` is the coefficients that are kept of a block.
static mcu_layout interleave(const gf_scan *scan, const struct jpeg_decompress_struct *codec,
                             const gf_block_rows *components, size_t pitch) {
    mcu_layout mcu = {0};
    for (int member = 0; member < scan->count; member++) {
        const int c = scan->components[member];
        const size_t across = (size_t)codec->comp_info[c].h_samp_factor;
        for (size_t i = 0; i < across * (size_t)codec->comp_info[c].v_samp_factor; i++, mcu.count++) {
            mcu.blocks[mcu.count].first = components[c].rows[i / across] + i % across * pitch;
            mcu.blocks[mcu.count].pitch = across * pitch;
            mcu.blocks[mcu.count].member = member;
        }
    }
    return mcu;
}

GF_INLINE bool decode_dc_span(gf_scan *shared, const uint8_t *data, const mcu_layout *mcu, size_t from,
                              size_t count) {
    gf_scan scan = *shared; // for registers
    bool ok = true;
    uint64_t ahead = gf_bits_at(data, scan.bit);
    for (size_t x = from; ok && x < from + count; x++) {
        for (size_t i = 0; i < mcu->count; i++)
            ok &= decode_dc(&scan, data, &ahead, mcu->blocks[i].member,
                            mcu->blocks[i].first + x * mcu->blocks[i].pitch);
        ok &= scan.bit <= scan.end_bit;
    }
    *shared = scan;
    return ok;
}

// Each block has one bit.
GF_INLINE bool refine_dc_span(gf_scan *scan, const uint8_t *data, const mcu_layout *mcu, size_t from,
                              size_t count) {
    const size_t start = scan->bit, blocks = mcu->count;
    scan->bit += blocks * count;
    for (size_t i = 0; i < blocks && scan->bit <= scan->end_bit; i++)
        for (size_t x = 0; x < count; x++)
            refine_dc(data, start + x * blocks + i, scan->shift,
                      mcu->blocks[i].first + (from + x) * mcu->blocks[i].pitch);
    return scan->bit <= scan->end_bit;
}

GF_INLINE bool decode_band_span(bool has_bmi2, gf_scan *shared, const uint8_t *data, JCOEF *blocks,
                                uint64_t *nonzero, size_t count) {
    gf_scan scan = *shared; // for registers
    bool ok = true;
    for (size_t x = 0; ok && x < count; x++) {
        ok = scan.refines ? refine_band(has_bmi2, &scan, data, blocks + x * DCTSIZE2, &nonzero[x])
                          : decode_band(&scan, data, blocks + x * DCTSIZE2, &nonzero[x]);
        ok &= scan.bit <= scan.end_bit;
    }
    *shared = scan;
    return ok;
}

GF_INLINE bool decode_mcus(bool has_bmi2, const gf_script *script, gf_scan *scan, const mcu_layout *mcu,
                           uint64_t *nonzero, unsigned count) {
    const uint8_t *data = script->data;
    bool ok = true;
    for (unsigned x = 0, span; ok && x < count; x += span) {
        span = begin_span(script, scan, count - x);
        if (!span)
            return false;
        if (!scan->first)
            ok = scan->refines ? refine_dc_span(scan, data, mcu, x, span)
                               : decode_dc_span(scan, data, mcu, x, span);
        else if (scan->skimmer)
            ok = gf_skim_blocks(scan, data, nonzero + x, span);
        else
            ok = decode_band_span(has_bmi2, scan, data, mcu->blocks->first + (size_t)x * DCTSIZE2,
                                  nonzero + x, span);
    }
    return ok;
}

GF_INLINE bool decode_row(bool has_bmi2, gf_script *script, const struct jpeg_decompress_struct *codec,
                          unsigned row, const gf_block_rows *components, size_t pitch) {
    bool ok = true;
    for (gf_scan *scan = script->scans; ok && scan < script->scans + script->count; scan++) {
        const jpeg_component_info *part = &codec->comp_info[*scan->components];
        const gf_block_rows *own = &components[*scan->components];
        // In a scan of one component, each block is an MCU.
        const bool alone = scan->count == 1;
        const unsigned down = (unsigned)part->v_samp_factor,
                       rows = alone ? GF_MIN(down, part->height_in_blocks - row * down) : 1;
        for (unsigned y = 0; ok && y < rows; y++) {
            mcu_layout mcu =
                alone ? (mcu_layout){{{own->rows[y], pitch}}, 1} : interleave(scan, codec, components, pitch);
            ok = decode_mcus(has_bmi2, script, scan, &mcu, own->nonzero[y],
                             alone ? part->width_in_blocks : gf_mcus_across(codec));
        }
        if (row + 1 == codec->total_iMCU_rows)
            ok &= is_at_end_of_interval(scan) && scan->interval == scan->last_interval;
    }
    return ok;
}

GF_WITH_BMI2 static bool decode_row_with_bmi2(gf_script *script, const struct jpeg_decompress_struct *codec,
                                              unsigned row, const gf_block_rows *components, size_t pitch) {
    return decode_row(true, script, codec, row, components, pitch);
}

bool gf_decode_mcu_row(gf_script *script, const struct jpeg_decompress_struct *codec, unsigned row,
                       const gf_block_rows *components, bool skims) {
    size_t pitch = skims ? 1 : DCTSIZE2;
    return gf_has_quick_bmi2() ? decode_row_with_bmi2(script, codec, row, components, pitch)
                               : decode_row(false, script, codec, row, components, pitch);
}
