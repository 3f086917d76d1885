// A progressive JPEG's blocks (ITU-T T.81, G.2), once the CPU has found where each starts in each scan. A
// thread gathers one block's coefficients from all of them, and inverts it.
//
// The CPU has read the same codes and refused anything irregular, so a block's bits are all within the data.
#include "kernels/jpeg/blocks.cuh"
#include "kernels/jpeg/progressive.h"

struct band_reader {
    const uint32_t *words;
    uint32_t bit;
};

// 32 of them, from the top down.
GF_DEVICE uint64_t peek(band_reader in) {
    const uint32_t *word = in.words + in.bit / 32;
    return (uint64_t)__funnelshift_l(__byte_perm(__ldg(word + 1), 0, 0x0123),
                                     __byte_perm(__ldg(word), 0, 0x0123), in.bit)
           << 32;
}

GF_DEVICE uint64_t gather_band(const gf_band &band, band_reader in, int16_t *block) {
    uint64_t found = 0;
    for (int k = band.first, last = band.last, step = 1 << band.shift; k <= last; k++) {
        uint64_t bits = peek(in);
        gf_symbol code = gf_symbol_at(&band.table, bits);
        k += (int)code.run;
        if (gf_ends_band(code) || k > last)
            break;
        block[k] = (int16_t)(gf_value_at(bits << code.length, code.size) * step);
        found |= (uint64_t)(code.size > 0) << k;
        in.bit += code.length + code.size;
    }
    return found;
}

// Those that are already nonzero each have a correction bit. Runs count the others.
GF_DEVICE uint64_t refine_band(const gf_band &band, band_reader in, bool ended, uint64_t nonzero,
                               int16_t *block) {
    const int step = 1 << band.shift;
    uint64_t found = 0;
    for (uint64_t left = (((uint64_t)2 << band.last) - 1) >> band.first << band.first; left;) {
        uint64_t bits = peek(in), zeros = 0;
        gf_symbol code = {};
        if (!ended) {
            code = gf_symbol_at(&band.table, bits);
            ended = gf_ends_band(code);
            in.bit += code.length + (ended ? code.run : code.size);
            zeros = ended ? 0 : left & ~nonzero;
        }
        for (unsigned run = code.run; run && zeros; run--)
            zeros &= zeros - 1;
        const uint64_t passed = zeros ^ (zeros - 1); // all, if there is none
        for (uint64_t known = left & nonzero & passed; known; known &= known - 1, in.bit++) {
            int16_t &value = block[gf_lowest_bit(known)];
            value = (int16_t)(value + (peek(in) >> 63 ? (value < 0 ? -step : step) : 0));
        }
        if (zeros && code.size) {
            block[gf_lowest_bit(zeros)] = (int16_t)(bits << code.length >> 63 ? step : -step);
            found |= zeros & passed;
        }
        left &= ~passed;
    }
    return found;
}

// Between uses of the same memory as chunks and as coefficients.
GF_DEVICE void change_type() {
    asm volatile("" ::: "memory");
}

GF_DENSE_KERNEL(jpeg_gather, 2) {
    const block_place at = find_block(work);
    if (!at.exists)
        return;
    const gf_skimmed_component &part = scratch_at<gf_skimmed>(work, 0)->components[at.component];
    if (at.x >= part.across || at.y >= part.down)
        return;
    int16_t *block = (int16_t *)shared_memory() + GF_GATHER_PITCH * thread_index();
    GF_UNROLL
    for (int i = 0; i < 64 / 8; i++)
        ((uint4 *)block)[i] = uint4{0, 0, 0, 0};
    change_type();
    block[0] = scratch_at<int16_t>(work, part.dc)[at.y * part.dc_pitch + at.x];
    uint64_t nonzero = 0;
    for (int i = 0; i < part.band_count; i++) {
        const gf_band &band = scratch_at<gf_band>(work, part.bands)[i];
        uint32_t start = scratch_at<uint32_t>(work, band.starts)[at.y * part.across + at.x];
        band_reader in = {scratch_at<uint32_t>(work, sizeof(gf_skimmed)), start / 2};
        if (band.refines)
            nonzero |= refine_band(band, in, start % 2, nonzero, block);
        else if (start % 2 == 0)
            nonzero |= gather_band(band, in, block);
    }
    change_type();
    invert_and_store(work, at, block, 0);
}
