// Image shapes and views, shared by host code and kernels.
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __CUDACC__
#define GF_INLINE static __host__ __device__ __forceinline__
#else
#define GF_INLINE static inline __attribute__((always_inline))
#endif

#define GF_MIN(a, b) ((a) < (b) ? (a) : (b))
#define GF_MAX(a, b) ((a) > (b) ? (a) : (b))
#define GF_CLAMP(value, low, high) GF_MIN(GF_MAX(value, low), high)
#define GF_CEIL_DIV(a, b) (((a) + (b)-1) / (b))
#define GF_ROUND_UP(a, multiple) (GF_CEIL_DIV(a, multiple) * (multiple))
#define GF_COUNT(array) (sizeof(array) / sizeof((array)[0]))

// With sides this short, a byte offset within a row fits an int and an image's bytes fit 57 bits.
enum { GF_MAX_SIDE = 100000000 };

typedef struct {
    int width, height;
    int channels; // gray, gray+alpha, RGB, RGBA
    int depth;    // 8 or 16
} gf_shape;

typedef struct {
    int left, top, width, height;
} gf_box;

// Rows [top, bottom).
typedef struct {
    int top, bottom;
} gf_span;

// Some full-width rows of an image. `data` is row `span.top`.
typedef struct {
    uint8_t *data;
    size_t pitch;
    gf_span span;
} gf_strip;

GF_INLINE bool gf_has_alpha(gf_shape shape) {
    return shape.channels % 2 == 0;
}
GF_INLINE int gf_colours(gf_shape shape) {
    return shape.channels < 3 ? 1 : 3;
}
GF_INLINE uint32_t gf_max_sample(int depth) {
    return depth == 8 ? 255 : 65535;
}
// Samples per level of the 0-255 scale.
GF_INLINE int gf_level_scale(int depth) {
    return depth == 8 ? 1 : 257;
}
GF_INLINE int gf_pixel_bytes(gf_shape shape) {
    return shape.channels * (shape.depth >> 3);
}
GF_INLINE int gf_row_samples(gf_shape shape) {
    return shape.width * shape.channels;
}
GF_INLINE int gf_row_bytes(gf_shape shape) {
    return shape.width * gf_pixel_bytes(shape);
}
GF_INLINE uint64_t gf_pixel_count(gf_shape shape) {
    return (uint64_t)shape.width * (uint64_t)shape.height;
}
GF_INLINE bool gf_same_shape(gf_shape a, gf_shape b) {
    return a.width == b.width && a.height == b.height && a.channels == b.channels && a.depth == b.depth;
}

// Kernels may read and write whole 16-byte chunks at a row's end. Long rows also start on a cache line.
GF_INLINE size_t gf_pitch(gf_shape shape) {
    int bytes = gf_row_bytes(shape), alignment = bytes < 1024 ? 16 : 128;
    return (size_t)GF_ROUND_UP(bytes, alignment);
}
GF_INLINE size_t gf_frame_bytes(gf_shape shape) {
    return gf_pitch(shape) * (size_t)shape.height;
}

GF_INLINE int gf_rows(gf_span span) {
    return span.bottom - span.top;
}
GF_INLINE uint8_t *gf_row(gf_strip strip, int y) {
    return strip.data + (size_t)(y - strip.span.top) * strip.pitch;
}
GF_INLINE gf_strip gf_strip_at(void *data, gf_shape shape, gf_span span) {
    gf_strip strip = {(uint8_t *)data, gf_pitch(shape), span};
    return strip;
}
GF_INLINE gf_strip gf_frame_at(void *data, gf_shape shape) {
    gf_span all = {0, shape.height};
    return gf_strip_at(data, shape, all);
}
GF_INLINE gf_strip gf_substrip(gf_strip strip, gf_span span) {
    gf_strip part = {gf_row(strip, span.top), strip.pitch, span};
    return part;
}

GF_INLINE uint32_t gf_load_sample(const uint8_t *row, int index, int depth) {
    return depth == 8 ? row[index] : ((const uint16_t *)row)[index];
}
GF_INLINE void gf_store_sample(uint8_t *row, int index, int depth, uint32_t value) {
    if (depth == 8)
        row[index] = (uint8_t)value;
    else
        ((uint16_t *)row)[index] = (uint16_t)value;
}
