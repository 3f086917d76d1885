// The widest vector of the instruction set being compiled for. GF_AVX512 comes with GF_AVX2, whose code it
// may use.
#pragma once

#include "core/image.h"

#include <immintrin.h>

#ifdef GF_AVX512
typedef __m512i vector;
#define V(operation) _mm512_##operation
#else
typedef __m256i vector;
#define V(operation) _mm256_##operation
#endif

enum { VECTOR_BYTES = sizeof(vector), VECTOR_WORDS = VECTOR_BYTES / 4 };

typedef vector unaligned_vector __attribute__((aligned(1), may_alias));

GF_INLINE vector load_vector(const void *address) {
    return *(const unaligned_vector *)address;
}

GF_INLINE void store_vector(void *address, vector value) {
    *(unaligned_vector *)address = value;
}

// Adds the two products of each lane's signed halves.
GF_INLINE vector add_products(vector sums, vector pairs, vector weights) {
#ifdef GF_AVX512
    return _mm512_dpwssd_epi32(sums, pairs, weights);
#else
    return _mm256_add_epi32(sums, _mm256_madd_epi16(pairs, weights));
#endif
}

// Packing works within 128-bit lanes. These put the results of packing once, or twice, in order.
GF_INLINE vector in_order(vector packed) {
#ifdef GF_AVX512
    return _mm512_permutexvar_epi64(_mm512_setr_epi64(0, 2, 4, 6, 1, 3, 5, 7), packed);
#else
    return _mm256_permute4x64_epi64(packed, 0xD8);
#endif
}

GF_INLINE vector words_as_bytes(const vector *four) {
    vector packed = V(packus_epi16)(V(packs_epi32)(four[0], four[1]), V(packs_epi32)(four[2], four[3]));
#ifdef GF_AVX512
    return _mm512_permutexvar_epi32(_mm512_setr_epi32(0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15),
                                    packed);
#else
    return _mm256_permutevar8x32_epi32(packed, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7));
#endif
}

GF_INLINE vector bytes_as_words(const uint8_t *bytes) {
#ifdef GF_AVX512
    return _mm512_cvtepu8_epi32(_mm_loadu_si128((const __m128i *)bytes));
#else
    return _mm256_cvtepu8_epi32(_mm_loadl_epi64((const __m128i *)bytes));
#endif
}

// Stores no more than `room` bytes.
GF_INLINE void store_within(uint8_t *out, vector bytes, int room) {
    if (room >= VECTOR_BYTES)
        store_vector(out, bytes);
    else
        __builtin_memcpy(out, (vector[]){bytes}, (size_t)room);
}
