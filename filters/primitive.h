// Filters lower to primitives, and only primitives have reference, CPU and GPU code.
#pragma once
#include "core/machine.h"
#include "kernels/common/launch.h"

typedef void gf_routine(const gf_work *work);

enum { GF_MAX_LAUNCHES = 4, GF_TRANSPOSED_TABLE_BYTES = 16 << 10 };

// What a stage's kernel can take over from its neighbours, and what it can be taken over as.
enum {
    GF_FUSES_GRAY = 1,
    GF_FUSES_TABLE = 2,
    GF_IS_GRAY = 4,
    GF_IS_TABLE = 8,
    GF_FUSES_DETAIL = 16,
    GF_IS_DETAIL = 32
};

typedef struct {
    // The input rows that output rows need. NULL: the same rows.
    gf_span (*rows_needed)(const gf_work *work, gf_span out);
    // Whether those can run backwards or cover the image, so that the input must be a whole frame.
    bool (*needs_frame)(const gf_work *work);
    bool whole;        // it makes its whole output at once, too
    bool keeps_levels; // its output has only samples of its input, and zeros
    bool reads_side;
    enum { GF_RETOUCHES, GF_MOVES, GF_RESAMPLES, GF_PADS, GF_WARPS } effect;
    bool (*is_identity)(const gf_work *work); // NULL: never
    // Changes the parameters to suit the image as it is before a flip or turn. NULL: the order matters.
    void (*move_before_turn)(gf_work *work, gf_remap_params turn);

    // The definition. It is given whole images, and a uint64 of scratch for each sample of an input row. One
    // that is `whole` gets the CPU's scratch instead.
    gf_routine *reference;

    gf_routine *cpu[GF_ISA_COUNT];
    // For a stencil: changes the parameters to suit the transposed image. A new table goes in `room`, which
    // holds GF_TRANSPOSED_TABLE_BYTES, or is null while measuring. NULL: the CPU always runs it upright.
    void (*transpose)(gf_work *work, void *room);
    size_t (*cpu_scratch)(const gf_work *work); // NULL: none
    double (*cpu_cost)(const gf_work *work);    // nanoseconds per output sample on one AVX2 core, roughly

    int (*launches)(const gf_work *work, gf_launch *launches); // returns how many
    size_t (*gpu_scratch)(const gf_work *work);                // NULL: none
    unsigned (*fusions)(const gf_work *work);                  // NULL: none
} gf_primitive;

// Each file in filters/cpu is compiled once per instruction set.
#define GF_DECLARE_CPU_ROUTES(name) gf_routine gf_##name##_portable, gf_##name##_avx2, gf_##name##_avx512
#if defined GF_HAVE_AVX512
#define GF_CPU_ROUTES(name) \
    { gf_##name##_portable, gf_##name##_avx2, gf_##name##_avx512 }
#elif defined GF_HAVE_AVX
#define GF_CPU_ROUTES(name) \
    { gf_##name##_portable, gf_##name##_avx2 }
#else
#define GF_CPU_ROUTES(name) \
    { gf_##name##_portable }
#endif

static inline gf_span gf_span_with_halo(const gf_work *work, gf_span out, int radius) {
    return (gf_span){GF_MAX(out.top - radius, 0), GF_MIN(out.bottom + radius, work->from.height)};
}

static inline gf_span gf_all_rows(const gf_work *work, gf_span out) {
    (void)out;
    return (gf_span){0, work->from.height};
}

static inline bool gf_always(const gf_work *work) {
    (void)work;
    return true;
}

static inline void gf_is_symmetric(gf_work *work, void *room) {
    (void)work;
    (void)room;
}

// Covers the output strip with blocks that each make `columns` of its `length` and `rows` of its rows.
static inline gf_launch gf_cover(const gf_work *work, gf_kernel kernel, int length, int columns, int rows,
                                 int shared_bytes) {
    return (gf_launch){kernel, GF_CEIL_DIV(length, columns), GF_CEIL_DIV(gf_rows(work->out.span), rows),
                       shared_bytes};
}
static inline gf_launch gf_cover_with_lanes(const gf_work *work, gf_kernel kernel, int bytes_per_thread) {
    return gf_cover(work, kernel, gf_row_bytes(work->to), bytes_per_thread * GF_LANES, GF_LANE_ROWS, 0);
}
static inline gf_launch gf_cover_with_quads(const gf_work *work, gf_kernel kernel) {
    return gf_cover(work, kernel, work->to.width, 4 * GF_LANES, GF_LANE_ROWS * GF_QUAD_ROWS, 0);
}
static inline gf_launch gf_cover_with_word_tiles(const gf_work *work, gf_kernel kernel, int radius) {
    return gf_cover(work, kernel, gf_row_bytes(work->to), GF_TILE_BYTES, GF_TILE_ROWS,
                    gf_word_tile_bytes(work->from, radius));
}
static inline gf_launch gf_cover_with_pixel_tiles(const gf_work *work, gf_kernel kernel, int radius_x,
                                                  int radius_y) {
    return gf_cover(work, kernel, work->to.width, gf_tile_width(work, GF_PIXEL_TILE_WIDTH),
                    GF_PIXEL_TILE_ROWS,
                    gf_pixel_tile_pitch(work, radius_x) * (GF_PIXEL_TILE_ROWS + 2 * radius_y));
}

enum { GF_CACHE_LINE = 64 };
enum { GF_VECTOR_SLACK = 256 }; // four of the widest vectors, in bytes
enum { GF_BAND_BYTES = 2048 };  // of each row, for CPU routes that must keep many rows in cache

// The scratch that a CPU route's gf_window takes, with a vector of slack after its last row.
static inline size_t gf_window_pitch(gf_shape shape, int radius_x) {
    return (size_t)(shape.width + 2 * radius_x) * (size_t)gf_pixel_bytes(shape);
}
static inline size_t gf_window_bytes(gf_shape shape, int radius_x, int radius_y) {
    return gf_window_pitch(shape, radius_x) * (size_t)(2 * radius_y + 1) + 64;
}

static inline bool gf_convolves_narrowly(const gf_work *work) {
    return work->from.depth == 8 && work->convolve.weight_bytes < 4;
}

static inline bool gf_weighs_rgba8(const gf_work *work) {
    return work->resample.weighted && work->from.channels == 4 && work->from.depth == 8;
}

// The output rows that the CPU's median makes at once. A network shares work among them.
static inline int gf_median_rows_together(const gf_work *work) {
    return work->from.depth == 16 ? 1 : work->rank.radius > 2 ? 4 : 2;
}

// The median's tallies for a band's columns: one of high digits and sixteen of low, each sixteen counts.
enum { GF_TALLY_BAND = 192 };

static inline size_t gf_tally_bytes(int columns) {
    return (size_t)columns * 17 * 16 * sizeof(int16_t);
}

// The scratch that a pair_window takes. A band's last vectors may run on past its halo.
// Beyond the radius, halos outweigh the band.
enum { GF_PAIR_BAND = 768, GF_PAIR_RADIUS = 150 };

static inline int gf_row_pair_words(int halo) {
    return GF_PAIR_BAND + GF_ROUND_UP(2 * halo, 64);
}

static inline size_t gf_row_pairs_bytes(gf_shape shape, int radius_x, int radius_y) {
    return 4 * (size_t)gf_row_pair_words(radius_x * shape.channels) * (size_t)(radius_y + 1);
}
