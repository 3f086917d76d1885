// The widest vector of the instruction set being compiled for. GF_AVX512 comes with GF_AVX2, whose code it
// may use.
#pragma once

#include "core/image.h"

#include <immintrin.h>

#ifdef GF_AVX512
typedef __m512i vector;
typedef __m512 float_vector;
#define V(operation) _mm512_##operation
#else
typedef __m256i vector;
typedef __m256 float_vector;
#define V(operation) _mm256_##operation
#endif

enum { VECTOR_BYTES = sizeof(vector), VECTOR_WORDS = VECTOR_BYTES / 4 };

typedef int32_t word_vector __attribute__((vector_size(VECTOR_BYTES))); // for C's operators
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
    // With the intrinsic, GCC copies each sum twice in every round of a loop.
    __asm__("vpdpwssd %2, %1, %0" : "+v"(sums) : "v"(pairs), "v"(weights));
    return sums;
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

GF_INLINE vector words_in_order(vector packed) {
#ifdef GF_AVX512
    return _mm512_permutexvar_epi32(_mm512_setr_epi32(0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15),
                                    packed);
#else
    return _mm256_permutevar8x32_epi32(packed, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7));
#endif
}

// The opposite, after which unpacking twice gives four vectors in order.
GF_INLINE vector words_for_unpacking(vector words) {
#ifdef GF_AVX512
    return words_in_order(words);
#else
    return _mm256_permutevar8x32_epi32(words, _mm256_setr_epi32(0, 2, 4, 6, 1, 3, 5, 7));
#endif
}

GF_INLINE vector packed_twice(const vector *four) {
    return V(packus_epi16)(V(packs_epi32)(four[0], four[1]), V(packs_epi32)(four[2], four[3]));
}

GF_INLINE vector words_as_bytes(const vector *four) {
    return words_in_order(packed_twice(four));
}

GF_INLINE vector in_every_lane(__m128i lane) {
#ifdef GF_AVX512
    return _mm512_broadcast_i32x4(lane);
#else
    return _mm256_broadcastsi128_si256(lane);
#endif
}

// In each 128-bit lane, two of `a` and then two of `b`.
GF_INLINE vector even_words(vector a, vector b) {
    return (vector)V(shuffle_ps)((float_vector)a, (float_vector)b, _MM_SHUFFLE(2, 0, 2, 0));
}

GF_INLINE vector odd_words(vector a, vector b) {
    return (vector)V(shuffle_ps)((float_vector)a, (float_vector)b, _MM_SHUFFLE(3, 1, 3, 1));
}

// A bit for each byte.
GF_INLINE uint64_t differing_bytes(vector a, vector b) {
#ifdef GF_AVX512
    return _mm512_cmpneq_epi8_mask(a, b);
#else
    return ~(uint32_t)_mm256_movemask_epi8(_mm256_cmpeq_epi8(a, b));
#endif
}

GF_INLINE vector bytes_as_words(const uint8_t *bytes) {
#ifdef GF_AVX512
    return _mm512_cvtepu8_epi32(_mm_loadu_si128((const __m128i *)bytes));
#else
    return _mm256_cvtepu8_epi32(_mm_loadl_epi64((const __m128i *)bytes));
#endif
}

// Word i of the result is word `order[i]` of `words`.
GF_INLINE vector permuted_words(vector words, vector order) {
#ifdef GF_AVX512
    return _mm512_permutexvar_epi32(order, words);
#else
    return _mm256_permutevar8x32_epi32(words, order);
#endif
}

// Within 1.5 * 2^-12 of the truth, relatively.
GF_INLINE float_vector rough_reciprocals(vector words) {
#ifdef GF_AVX512
    return _mm512_rcp14_ps(_mm512_cvtepi32_ps(words));
#else
    return _mm256_rcp_ps(_mm256_cvtepi32_ps(words));
#endif
}

// Stores no more than `room` bytes.
GF_INLINE void store_within(uint8_t *out, vector bytes, int room) {
    if (room >= VECTOR_BYTES)
        store_vector(out, bytes);
    else
        __builtin_memcpy(out, (vector[]){bytes}, (size_t)room);
}

#ifdef GF_AVX512
// Adds the four products of each lane's unsigned and signed bytes. Assembly, as in add_products.
GF_INLINE vector add_byte_products(vector sums, vector bytes, vector weights) {
    __asm__("vpdpbusd %2, %1, %0" : "+v"(sums) : "v"(bytes), "v"(weights));
    return sums;
}

// In a table of 256 bytes.
GF_INLINE vector look_up_vector(const void *table, vector bytes) {
    const unaligned_vector *parts = table;
    return _mm512_mask_blend_epi8(_mm512_movepi8_mask(bytes),
                                  _mm512_permutex2var_epi8(parts[0], bytes, parts[1]),
                                  _mm512_permutex2var_epi8(parts[2], bytes, parts[3]));
}

// Sixteen vectors, by four perfect shuffles.
GF_INLINE void transpose_words(vector *words) {
    const vector first = _mm512_setr_epi32(0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23),
                 second = _mm512_add_epi32(first, _mm512_set1_epi32(8));
#pragma GCC unroll 4
    for (int round = 0; round < 4; round++) {
        vector mixed[VECTOR_WORDS];
#pragma GCC unroll 16
        for (int i = 0; i < VECTOR_WORDS; i++)
            mixed[i] = _mm512_permutex2var_epi32(words[i / 2], i % 2 ? second : first, words[i / 2 + 8]);
#pragma GCC unroll 16
        for (int i = 0; i < VECTOR_WORDS; i++)
            words[i] = mixed[i];
    }
}

// The byte order that closes up the first `pixel_bytes` of every word.
GF_INLINE vector words_into_pixels(int pixel_bytes) {
    uint8_t order[VECTOR_BYTES];
    for (int i = 0; i < VECTOR_BYTES; i++)
        order[i] = (uint8_t)(i / pixel_bytes * 4 + i % pixel_bytes);
    return load_vector(order);
}

GF_INLINE uint64_t first_bits(int count) {
    return count <= 0 ? 0 : count >= 64 ? UINT64_MAX : ((uint64_t)1 << count) - 1;
}
#endif
