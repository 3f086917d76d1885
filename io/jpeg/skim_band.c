// Most codes make a coefficient, and the innermost loop does nothing else.
#include "io/jpeg/skim_band.h"

#include "core/machine.h"
#include "io/jpeg/bits.h"

void gf_band_skimmer_init(gf_band_skimmer *skimmer, const gf_scan *scan, uint32_t *starts) {
    skimmer->starts = starts;
    for (uint64_t i = 0; i < GF_COUNT(skimmer->steps); i++) {
        uint64_t bits = i << (64 - GF_QUICK_BITS);
        gf_symbol code = scan->tables->quick[i] ? gf_symbol_at(scan->tables, bits) : (gf_symbol){0};
        gf_skim_step step = {0};
        if (code.size)
            step = (gf_skim_step){(uint16_t)(1 << code.run), (int8_t)((int)(code.length + code.size) -
                                                                      (scan->refines ? (int)code.run : 0))};
        else if (code.length && code.run < 8 && code.length + code.run <= GF_QUICK_BITS)
            step =
                (gf_skim_step){0, (int8_t)(code.length + code.run), (uint8_t)gf_end_of_band_run(code, bits)};
        skimmer->steps[i] = step;
    }
}

// Within a block. In a refining scan, each coefficient passed that is not one of `zeros` has a correction
// bit.
typedef struct {
    size_t bit, k;
    uint64_t zeros, made; // that are left; and that have become nonzero
} cursor;

// Returns the step that it stopped at.
GF_INLINE const gf_skim_step *pass_coefficients(bool has_bmi2, bool refines, const gf_skim_step *steps,
                                                const uint8_t *data, cursor *at) {
    for (uint64_t ahead = gf_bits_at(data, at->bit);;) {
        const gf_skim_step *step = &steps[ahead >> (64 - GF_QUICK_BITS)];
        const uint64_t target = gf_nth_one(has_bmi2, at->zeros, step->rank);
        if (!target)
            return step;
        const size_t place = (size_t)__builtin_ctzll(target),
                     spent = (size_t)step->bits + (refines ? place - at->k : 0);
        // The look-up need not wait for the load.
        ahead = gf_bits_at(data, at->bit) << spent % 64;
        *at = (cursor){at->bit + spent, place + 1, at->zeros & ~(target ^ (target - 1)), at->made | target};
        if (refines && __builtin_expect(spent > GF_SURE_BITS - GF_QUICK_BITS, 0))
            ahead = gf_bits_at(data, at->bit);
    }
}

// A long code, a long run, or 16 zeros.
GF_INLINE bool pass_rare_code(const gf_scan *scan, const uint8_t *data, cursor *at, size_t *ended_blocks) {
    const uint64_t bits = gf_bits_at(data, at->bit);
    const gf_symbol code = gf_symbol_at(scan->tables, bits);
    if (gf_ends_band(code)) {
        *ended_blocks = gf_end_of_band_run(code, bits);
        at->bit += code.length + code.run;
        return code.length;
    }
    const uint64_t target = gf_nth_one(false, at->zeros, (uint64_t)1 << code.run);
    if (!target)
        return false;
    const size_t place = (size_t)__builtin_ctzll(target);
    *at = (cursor){at->bit + code.length + code.size + place - at->k - code.run, place + 1,
                   at->zeros & ~(target ^ (target - 1)), at->made | (code.size ? target : 0)};
    return true;
}

GF_INLINE bool skim(bool has_bmi2, bool refines, gf_scan *scan, const uint8_t *data, uint64_t *nonzero,
                    unsigned count) {
    const gf_skim_step *steps = scan->skimmer->steps;
    const uint64_t band = gf_band_mask(scan);
    const size_t first = (size_t)scan->first, last = (size_t)scan->last;
    uint32_t *starts = scan->skimmer->starts;
    size_t bit = scan->bit, ended_blocks = scan->empty_blocks;
    for (const uint64_t *end = nonzero + count; nonzero < end; nonzero++) {
        const uint64_t known = refines ? *nonzero & band : 0;
        cursor at = {bit, first, band ^ known, *nonzero};
        *starts++ = gf_block_start(bit, ended_blocks);
        while (!ended_blocks) {
            const gf_skim_step *step = pass_coefficients(has_bmi2, refines, steps, data, &at);
            if (at.k > last)
                break;
            ended_blocks = step->ended_blocks;
            if (ended_blocks)
                at.bit += (size_t)step->bits;
            else if (!pass_rare_code(scan, data, &at, &ended_blocks))
                return false;
        }
        bit = at.bit + (refines ? (size_t)__builtin_popcountll(known >> (at.k - 1) >> 1) : 0);
        ended_blocks -= ended_blocks > 0;
        *nonzero = at.made;
        if (bit > scan->end_bit)
            return false;
    }
    scan->bit = bit;
    scan->empty_blocks = (unsigned)ended_blocks;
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
