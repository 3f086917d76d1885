// ITU-T T.81, G.2. A refining scan has a correction bit for each coefficient that is already nonzero, and
// counts its runs over the others. A mask of them lets it pass a whole run at once.
#include "io/jpeg/coefficients.h"

#include "core/machine.h"
#include "io/jpeg/bits.h"
#include "io/jpeg/skim_band.h"
#include "kernels/common/bits.h"

enum { LARGEST_DC = 1 << 15 };

static const uint8_t zigzag[DCTSIZE2] = GF_ZIGZAG;

GF_INLINE bool decode_dc(bool refines, gf_scan *scan, const uint8_t *data, int member, JCOEF *block) {
    if (refines) {
        *block = (JCOEF)(*block | (data[scan->bit / 8] >> (7 - scan->bit % 8) & 1) << scan->shift);
        scan->bit++;
        return true;
    }
    uint64_t bits = gf_bits_at(data, scan->bit);
    gf_symbol code = gf_symbol_at(&scan->tables[member], bits);
    int dc = scan->dc[member] += gf_value_at(bits << code.length, code.size);
    scan->bit += code.length + code.size;
    *block = (JCOEF)(dc * (1 << scan->shift));
    return code.length && dc >= -LARGEST_DC && dc <= LARGEST_DC;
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

GF_INLINE bool begin_mcu(const gf_script *script, gf_scan *scan) {
    if (!scan->restart_interval || scan->left_in_interval--)
        return true;
    if (!is_at_end_of_interval(scan) || scan->interval == scan->last_interval)
        return false;
    scan->bit = scan->end_bit;
    scan->end_bit = gf_interval_end_bit(script, ++scan->interval);
    scan->left_in_interval = scan->restart_interval - 1;
    memset(scan->dc, 0, sizeof scan->dc);
    return true;
}

// `pitch` is the coefficients that are kept of a block.
GF_INLINE bool decode_interleaved(bool refines, const gf_script *script, gf_scan *shared,
                                  const struct jpeg_decompress_struct *codec, const gf_block_rows *components,
                                  size_t pitch) {
    struct {
        JCOEF *block;
        size_t mcu_pitch;
        int member;
    } parts[D_MAX_BLOCKS_IN_MCU], *end = parts;
    gf_scan scan = *shared; // for registers
    for (int member = 0; member < scan.count; member++) {
        const int c = scan.components[member];
        const size_t across = (size_t)codec->comp_info[c].h_samp_factor;
        for (size_t i = 0; i < across * (size_t)codec->comp_info[c].v_samp_factor; i++, end++) {
            end->block = components[c].rows[i / across] + i % across * pitch;
            end->mcu_pitch = across * pitch;
            end->member = member;
        }
    }
    bool ok = true;
    for (size_t mcu = 0, mcus = gf_mcus_across(codec); ok && mcu < mcus; mcu++) {
        if (!begin_mcu(script, &scan))
            return false;
        for (size_t i = 0; i < (size_t)(end - parts); i++)
            ok &= decode_dc(refines, &scan, script->data, parts[i].member,
                            parts[i].block + mcu * parts[i].mcu_pitch);
        ok &= scan.bit <= scan.end_bit;
    }
    *shared = scan;
    return ok;
}

// In a scan of one component, each block is an MCU.
GF_INLINE bool decode_blocks(bool has_bmi2, const gf_script *script, gf_scan *shared, JCOEF *block,
                             size_t pitch, uint64_t *nonzero, unsigned count) {
    gf_scan scan = *shared; // for registers
    bool ok = true;
    for (unsigned x = 0; ok && x < count; x++, block += pitch) {
        if (!begin_mcu(script, &scan))
            return false;
        if (!scan.first)
            ok = decode_dc(scan.refines, &scan, script->data, 0, block);
        else if (scan.refines)
            ok = refine_band(has_bmi2, &scan, script->data, block, &nonzero[x]);
        else
            ok = decode_band(&scan, script->data, block, &nonzero[x]);
        ok &= scan.bit <= scan.end_bit;
    }
    *shared = scan;
    return ok;
}

static bool skim_blocks(const gf_script *script, gf_scan *scan, uint64_t *nonzero, unsigned count) {
    for (unsigned x = 0, span; x < count; x += span) {
        if (!begin_mcu(script, scan))
            return false;
        span = scan->restart_interval ? GF_MIN(count - x, scan->left_in_interval + 1) : count;
        scan->left_in_interval -= scan->restart_interval ? span - 1 : 0;
        if (!gf_skim_blocks(scan, script->data, nonzero + x, span))
            return false;
    }
    return true;
}

GF_INLINE bool decode_row(bool has_bmi2, gf_script *script, const struct jpeg_decompress_struct *codec,
                          unsigned row, const gf_block_rows *components, size_t pitch) {
    bool ok = true;
    for (gf_scan *scan = script->scans; ok && scan < script->scans + script->count; scan++) {
        const jpeg_component_info *part = &codec->comp_info[*scan->components];
        const gf_block_rows *own = &components[*scan->components];
        unsigned down = (unsigned)part->v_samp_factor, count = part->width_in_blocks;
        if (scan->count > 1)
            ok = scan->refines ? decode_interleaved(true, script, scan, codec, components, pitch)
                               : decode_interleaved(false, script, scan, codec, components, pitch);
        for (unsigned y = 0; ok && scan->count == 1 && y < down && row * down + y < part->height_in_blocks;
             y++)
            ok = scan->skimmer
                     ? skim_blocks(script, scan, own->nonzero[y], count)
                     : decode_blocks(has_bmi2, script, scan, own->rows[y], pitch, own->nonzero[y], count);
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
