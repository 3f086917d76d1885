// Arithmetic on the four bytes of a word at once.
#pragma once
#include "kernels/common/prelude.cuh"

enum : uint32_t { TOP_BITS = 0x80808080, LOW_BITS = 0x7F7F7F7F };

// The top bit of each byte says whether it is not zero.
GF_DEVICE uint32_t nonzero_bytes(uint32_t word) {
    return ((word & LOW_BITS) + LOW_BITS) | word;
}

// Likewise, whether it is at least the other word's.
GF_DEVICE uint32_t bytes_at_least(uint32_t word, uint32_t other) {
    return blend((word | TOP_BITS) - (other & LOW_BITS), word, word ^ other);
}

GF_DEVICE uint32_t subtract_bytes(uint32_t word, uint32_t other) {
    return ((word | TOP_BITS) - (other & LOW_BITS)) ^ (~(word ^ other) & TOP_BITS);
}
