// A block has about three codes in a scan, so a branch at its end would be mispredicted once in four steps.
// This loop has none: each step reads a code, and moves on to the next block if that left no coefficient
// unpassed.
#include "io/jpeg/skim_band.h"

#include "core/machine.h"
#include "io/jpeg/bits.h"

enum { RARE = UINT8_MAX }; // as `bits`: a long code, a long run, or 16 zeros

// For a block whose band an earlier one has ended.
static const gf_skim_step no_codes[1 << GF_QUICK_BITS];

void gf_band_skimmer_init(gf_band_skimmer *skimmer, const gf_scan *scan, uint32_t *starts) {
    skimmer->starts = starts;
    for (uint64_t i = 0; i < GF_COUNT(skimmer->steps); i++) {
        uint64_t bits = i << (64 - GF_QUICK_BITS);
        gf_symbol code = scan->tables->quick[i] ? gf_symbol_at(scan->tables, bits) : (gf_symbol){0};
        gf_skim_step step = {.bits = RARE};
        if (code.size)
            step = (gf_skim_step){(uint16_t)(1 << code.run), (uint8_t)(code.length + code.size)};
        else if (code.length && code.run < 8 && code.length + code.run <= GF_QUICK_BITS)
            step = (gf_skim_step){0, (uint8_t)(code.length + code.run),
                                  (uint8_t)(gf_end_of_band_run(code, bits) - 1)};
        skimmer->steps[i] = step;
    }
}

GF_INLINE bool skim(bool has_bmi2, bool refines, gf_scan *scan, const uint8_t *data, uint64_t *nonzero,
                    unsigned count) {
    const gf_skim_step *steps = scan->skimmer->steps;
    const uint64_t band = gf_band_mask(scan);
    uint32_t *starts = scan->skimmer->starts;
    size_t bit = scan->bit, in_run = scan->empty_blocks;
    // What is left of this block's band, and which of its coefficients earlier scans made nonzero.
    uint64_t left = band, ahead = gf_bits_at(data, bit), mask = *nonzero;
    *starts = gf_block_start(bit, in_run);
    nonzero += count; // so that the index counts up to zero
    starts += count;
    for (ptrdiff_t block = -(ptrdiff_t)count; block;) {
        const gf_skim_step *table = __builtin_expect_with_probability(in_run != 0, 1, 0.5) ? no_codes : steps;
        const gf_skim_step step = table[ahead >> (64 - GF_QUICK_BITS)];
        const uint64_t known = refines ? left & mask : 0, zeros = left ^ known;
        uint64_t bits = gf_bits_at(data, bit), rank = step.rank, target = gf_nth_one(has_bmi2, zeros, rank),
                 made = target;
        size_t spent = step.bits;
        in_run = in_run - (in_run != 0) + step.further_blocks;
        if (__builtin_expect(spent == RARE, 0)) {
            gf_symbol code = gf_symbol_at(scan->tables, bits);
            if (!code.length)
                return false;
            rank = gf_ends_band(code) ? 0 : 1U << code.run;
            target = gf_nth_one(has_bmi2, zeros, rank);
            made = code.size ? target : 0;
            spent = code.length + (rank ? code.size : code.run);
            in_run = rank ? 0 : gf_end_of_band_run(code, bits) - 1;
        }
        const uint64_t passed = target ^ (target - 1); // all, if there is none
        // Each that is known to be nonzero has a correction bit.
        const size_t corrections = refines ? (size_t)__builtin_popcountll(known & passed) : 0;
        ahead = bits << spent << corrections;
        spent += corrections;
        bit += spent;
        if (target < rank || bit > scan->end_bit)
            return false;
        if (refines && __builtin_expect(spent > GF_SURE_BITS - GF_QUICK_BITS, 0))
            ahead = gf_bits_at(data, bit);
        nonzero[block] |= made;
        starts[block + 1] = gf_block_start(bit, in_run);
        left &= ~passed;
        const uint64_t ended = -(uint64_t)!left;
        mask ^= refines ? (mask ^ nonzero[block + 1]) & ended : 0;
        left |= band & ended;
        block -= (ptrdiff_t)ended;
    }
    scan->bit = bit;
    scan->empty_blocks = (unsigned)in_run;
    scan->skimmer->starts = starts;
    return true;
}

GF_WITH_BMI2 static bool skim_with_bmi2(gf_scan *scan, const uint8_t *data, uint64_t *nonzero,
                                        unsigned count) {
    return scan->refines ? skim(true, true, scan, data, nonzero, count)
                         : skim(true, false, scan, data, nonzero, count);
}

bool gf_skim_blocks(gf_scan *scan, const uint8_t *data, uint64_t *nonzero, unsigned count) {
    return gf_has_quick_bmi2() ? skim_with_bmi2(scan, data, nonzero, count)
                               : skim(false, scan->refines, scan, data, nonzero, count);
}
