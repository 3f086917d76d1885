// What the CPU routes share. Plain loops here are written for the compiler to vectorise.
#pragma once
#include "core/watch.h"
#include "filters/primitive.h"
#include "kernels/common/pixel_math.h"
#include <string.h>

// A tile may be a whole image, so each route's loop over rows asks this. A cancelled route just stops short.
GF_INLINE bool is_row_wanted(const gf_work *work, int y) {
    return y < work->out.span.bottom && !gf_cancelled();
}

// For loops whose steps are too short to ask at each one, or that make a very slow row.
GF_INLINE bool is_cancelled_at(int step) {
    return step % 64 == 0 && gf_cancelled();
}

#if defined GF_AVX512
#define GF_CPU_ROUTE(name)       \
    GF_DECLARE_CPU_ROUTES(name); \
    void gf_##name##_avx512(const gf_work *work)
#elif defined GF_AVX2
#define GF_CPU_ROUTE(name)       \
    GF_DECLARE_CPU_ROUTES(name); \
    void gf_##name##_avx2(const gf_work *work)
#else
#define GF_CPU_ROUTE(name)       \
    GF_DECLARE_CPU_ROUTES(name); \
    void gf_##name##_portable(const gf_work *work)
#endif

#ifdef GF_AVX2
#include "filters/cpu/vector.h"

GF_INLINE __m256i load256(const void *address) {
    return _mm256_loadu_si256((const __m256i *)address);
}
GF_INLINE void store256(void *address, __m256i value) {
    _mm256_storeu_si256((__m256i *)address, value);
}
// Two 16-bit weights for every lane of a multiply-add.
GF_INLINE __m256i weight_pair(int32_t first, int32_t second) {
    return _mm256_set1_epi32((int)((uint32_t)second << 16 | ((uint32_t)first & 0xFFFF)));
}
GF_INLINE __m256i load_twice(const void *address) {
    return _mm256_broadcastsi128_si256(_mm_loadu_si128((const __m128i *)address));
}

// In this order, since the second may overwrite the end of the first.
GF_INLINE void store_halves(uint8_t *first, uint8_t *second, __m256i both) {
    _mm_storeu_si128((__m128i *)first, _mm256_castsi256_si128(both));
    _mm_storeu_si128((__m128i *)second, _mm256_extracti128_si256(both, 1));
}

// Four 8-bit pixels of `step` bytes at the start of each half. It reads 16 bytes from the first and the
// fifth.
GF_INLINE __m256i load_eight_pixels(const uint8_t *first, int step) {
    return _mm256_loadu2_m128i((const __m128i *)(first + 4 * step), (const __m128i *)first);
}
// Shuffles that give each of those pixels a 32-bit lane, with the named channels as its bytes or its halves.
enum { NO_CHANNEL = 0x80 };
GF_INLINE __m256i channel_bytes(int step, unsigned a, unsigned b, unsigned c, unsigned d) {
    int next = step * 0x01010101;
    return _mm256_add_epi8(_mm256_set1_epi32((int)(a | b << 8 | c << 16 | d << 24)),
                           _mm256_setr_epi32(0, next, 2 * next, 3 * next, 0, next, 2 * next, 3 * next));
}
GF_INLINE __m256i channel_pairs(int step, unsigned low, unsigned high) {
    return channel_bytes(step, low, NO_CHANNEL, high, NO_CHANNEL);
}
// The inverse of load_eight_pixels for RGB or RGBA, from four planes of int32, which it clamps.
GF_INLINE void store_eight_pixels(uint8_t *first, int step, const __m256i *planes) {
    const __m256i interleave = _mm256_broadcastsi128_si256(
        step == 3 ? _mm_setr_epi8(0, 4, 8, 1, 5, 9, 2, 6, 10, 3, 7, 11, -1, -1, -1, -1)
                  : _mm_setr_epi8(0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15));
    __m256i bytes = _mm256_packus_epi16(_mm256_packs_epi32(planes[0], planes[1]),
                                        _mm256_packs_epi32(planes[2], planes[3]));
    store_halves(first, first + 4 * step, _mm256_shuffle_epi8(bytes, interleave));
}
#endif

// Steps `i` over `count` >= `step` items, a vector at a time. The last vector overlaps the one before.
#define FOR_EACH_VECTOR(i, count, step)                                                       \
    for (int next_##i = 0, i = 0; i = GF_MIN(next_##i, (count) - (step)), next_##i < (count); \
         next_##i += (step))

// Runs the statement with `depth` a compile-time constant.
#define WITH_DEPTH(depth_name, shape, statement) \
    if ((shape).depth == 8) {                    \
        const int depth_name = 8;                \
        statement;                               \
    } else {                                     \
        const int depth_name = 16;               \
        statement;                               \
    }

// Before a loop whose output may be its input, but never a shifted one.
#if defined __clang__ || defined __SANITIZE_ADDRESS__
#define INDEPENDENT_STEPS
#else
#define INDEPENDENT_STEPS _Pragma("GCC ivdep")
#endif

// Fills pixels [x, end) beyond an edge, in a row of the input's width that is held from pixel `first` on.
GF_INLINE void pad_span(const gf_work *work, void *row, int first, int x, int end, size_t pixel_bytes) {
    for (int width = work->from.width; x < end; x++) {
        int source = gf_border_index(x, width, work->border);
        uint8_t *pixel = (uint8_t *)row + (x - first) * (ptrdiff_t)pixel_bytes;
        if (source == GF_OUTSIDE)
            memset(pixel, 0, pixel_bytes);
        else
            memcpy(pixel, (uint8_t *)row + (size_t)(source - first) * pixel_bytes, pixel_bytes);
    }
}

// Fills `radius` pixels on both sides of a whole row.
static inline void pad_row(const gf_work *work, void *row, int radius, size_t pixel_bytes) {
    pad_span(work, row, 0, -radius, 0, pixel_bytes);
    pad_span(work, row, 0, work->from.width, work->from.width + radius, pixel_bytes);
}

// Padded copies of the input rows around an output row, so that stencils need no edge cases.
enum { MAX_WINDOW_ROWS = 63 };
typedef struct {
    int radius_x, radius_y;
    uint8_t *rows[MAX_WINDOW_ROWS]; // top to bottom, each at its x = 0
} gf_window;

static inline void window_shift(const gf_work *work, gf_window *window, int y) {
    size_t last = 2 * (size_t)window->radius_y, bytes = (size_t)gf_row_bytes(work->from);
    uint8_t *recycled = window->rows[0];
    memmove(window->rows, window->rows + 1, last * sizeof *window->rows);
    window->rows[last] = recycled;
    const uint8_t *in = gf_input_row(work, y + window->radius_y);
    if (in)
        memcpy(recycled, in, bytes);
    else
        memset(recycled, 0, bytes);
    pad_row(work, recycled, window->radius_x, (size_t)gf_pixel_bytes(work->from));
}

// `memory` holds gf_window_bytes. Call window_shift with each output row in turn before using the rows.
static inline void window_start(const gf_work *work, gf_window *window, int radius_x, int radius_y,
                                void *memory) {
    *window = (gf_window){.radius_x = radius_x, .radius_y = radius_y};
    for (int i = 0; i <= 2 * radius_y; i++)
        window->rows[i] = (uint8_t *)memory + (size_t)i * gf_window_pitch(work->from, radius_x) +
                          radius_x * gf_pixel_bytes(work->from);
    for (int y = work->out.span.top - 2 * radius_y; y < work->out.span.top; y++)
        window_shift(work, window, y);
}

// Input and output rows from `top` on. A short group repeats its last row.
static inline void point_at_rows(const gf_work *work, int top, int count, const uint8_t **in, uint8_t **out) {
    for (int row = 0; row < count; row++) {
        int y = GF_MIN(top + row, work->out.span.bottom - 1);
        in[row] = gf_row(work->in, y);
        out[row] = gf_row(work->out, y);
    }
}

// For filters that run over every sample but must leave alpha as it was.
static inline void restore_alpha(gf_shape shape, uint8_t *restrict out, const uint8_t *restrict in) {
    if (gf_has_alpha(shape))
        for (int i = shape.channels - 1; i < gf_row_samples(shape); i += shape.channels)
            gf_store_sample(out, i, shape.depth, gf_load_sample(in, i, shape.depth));
}
