// The primitive that maps colours through a cube of them, by tetrahedral interpolation.
#include "filters/cube.h"

#include "filters/cube_text.h"
#include "filters/lower.h"
#include "filters/reference.h"
#include "filters/text_file.h"
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_FILE_MIB = 128, LARGEST_CODE = (1 << GF_CUBE_CODE_BITS) - 1, FARTHEST_ENTRY = 1000 };

// Of the entries, for 8 bits. The gain then keeps its sums in an int32, and a code is under half a level.
static const double WIDEST_RANGE = 1.9;

struct gf_cube {
    gf_cube_params params; // no gain if it has no 8-bit table
    size_t entries;
    uint32_t tables[]; // for 16 bits, and then for 8
};

static int64_t entry_at(const gf_work *work, const uint32_t at[3], int channel) {
    size_t side = (size_t)work->cube.side, index = (at[2] * side + at[1]) * side + at[0];
    if (work->to.depth == 8)
        return ((const uint32_t *)work->table)[index] >> GF_CUBE_CODE_BITS * channel & LARGEST_CODE;
    return ((const int32_t *)work->table)[GF_CUBE_PLACES + 3 * index + (size_t)channel];
}

// From the cell's first corner, it goes the fraction of a step along each axis, the largest first.
static int64_t interpolate(const gf_work *work, int x, int y, int channel) {
    uint32_t side = (uint32_t)work->cube.side, whole = work->to.depth == 8 ? 255 : 1 << GF_CUBE_FRACTION_BITS,
             at[3];
    int64_t fractions[3];
    for (int c = 0; c < 3; c++) {
        uint32_t sample = (uint32_t)gf_source(work, x, y, c);
        uint32_t place = work->to.depth == 8 ? sample * (side - 1)
                                             : ((const uint32_t *)work->table)[(uint32_t)c << 16 | sample];
        at[c] = GF_MIN(place / whole, side - 2);
        fractions[c] = place - at[c] * whole;
    }
    int64_t sum = whole * entry_at(work, at, channel);
    for (int step = 0; step < 3; step++) {
        int axis = fractions[1] > fractions[0];
        axis = fractions[2] > fractions[axis] ? 2 : axis;
        int64_t before = entry_at(work, at, channel);
        at[axis]++;
        sum += fractions[axis] * (entry_at(work, at, channel) - before);
        fractions[axis] = -1;
    }
    return sum;
}

static void reference(const gf_work *work) {
    int64_t max = gf_max_sample(work->to.depth),
            fine = (int64_t)1 << (GF_CUBE_FRACTION_BITS + GF_CUBE_FINE_BITS);
    GF_FOR_EACH_PIXEL(work->to, x, y) {
        for (int c = 0; c < 3; c++) {
            int64_t sum = interpolate(work, x, y, c);
            int64_t sample = work->to.depth == 8
                                 ? (sum * work->cube.gain + work->cube.bias) >> GF_CUBE_GAIN_BITS
                                 : (sum + fine / 2) / fine;
            gf_output(work, x, y, c, (uint64_t)GF_CLAMP(sample, 0, max));
        }
        if (gf_has_alpha(work->to))
            gf_output(work, x, y, 3, gf_source(work, x, y, 3));
    }
}

static double cpu_cost(const gf_work *work) {
    return work->to.depth == 8 ? 0.8 : 4;
}

static int launches(const gf_work *work, gf_launch *launch) {
    *launch = gf_cover_with_quads(work, work->to.depth == 8 ? GF_KERNEL_cube8 : GF_KERNEL_cube16);
    return 1;
}

GF_DECLARE_CPU_ROUTES(cube);
static const gf_primitive primitive = {
    .reference = reference, .cpu = GF_CPU_ROUTES(cube), .cpu_cost = cpu_cost, .launches = launches};

static size_t fine_words(size_t entries) {
    return GF_CUBE_PLACES + 3 * entries;
}

bool gf_lower_cube(gf_program *program, const gf_cube *cube, gf_error *error) {
    int channels = gf_has_alpha(program->shape) ? 4 : 3, depth = program->shape.depth;
    bool coarse = depth == 8 && cube->params.gain;
    size_t bytes = sizeof *cube->tables * (coarse ? cube->entries : fine_words(cube->entries));
    if (!gf_lower_type(program, channels, coarse ? 8 : 16, error))
        return false;
    gf_stage *stage = gf_program_add(program, &primitive, program->shape, bytes, error);
    if (!stage)
        return false;
    stage->work.cube = cube->params;
    memcpy((void *)stage->work.table, cube->tables + (coarse ? fine_words(cube->entries) : 0), bytes);
    return gf_lower_type(program, channels, depth, error);
}

// From 0 to the part's last index.
static double place_in(const gf_cube_part *part, int channel, double value) {
    double share = (value - part->low[channel]) / (part->high[channel] - part->low[channel]);
    return GF_CLAMP(share, 0, 1) * (part->size - 1);
}

static double through_curve(const gf_cube_file *file, int channel, double value) {
    if (!file->curves.size)
        return value;
    double place = place_in(&file->curves, channel, value);
    int index = GF_MIN((int)place, file->curves.size - 2);
    double before = file->rows[index][channel];
    return before + (place - index) * (file->rows[index + 1][channel] - before);
}

static void fill_fine(gf_cube *cube, const gf_cube_file *file, const float *values) {
    for (int i = 0; i < GF_CUBE_PLACES; i++) {
        double place = place_in(&file->cube, i >> 16, through_curve(file, i >> 16, (i & 0xFFFF) / 65535.0));
        cube->tables[i] = (uint32_t)lround(ldexp(place, GF_CUBE_FRACTION_BITS));
    }
    for (size_t i = 0; i < 3 * cube->entries; i++)
        cube->tables[GF_CUBE_PLACES + i] = (uint32_t)lround(
            ldexp(65535.0 * GF_CLAMP(values[i], -FARTHEST_ENTRY, FARTHEST_ENTRY), GF_CUBE_FINE_BITS));
}

// Only where samples lie evenly along the axes.
static void fill_coarse(gf_cube *cube, const gf_cube_file *file, const float *values) {
    double low = 0, high = 1;
    for (size_t i = 0; i < 3 * cube->entries; i++) {
        low = fmin(low, values[i]);
        high = fmax(high, values[i]);
    }
    bool suits = !file->curves.size && high - low <= WIDEST_RANGE;
    for (int c = 0; c < 3; c++)
        suits &= file->cube.low[c] == 0 && file->cube.high[c] == 1;
    if (!suits)
        return;
    cube->params.gain = (int32_t)lround(ldexp((high - low) / LARGEST_CODE, GF_CUBE_GAIN_BITS));
    cube->params.bias = (int32_t)lround(ldexp(255 * low + 0.5, GF_CUBE_GAIN_BITS));
    uint32_t *codes = cube->tables + fine_words(cube->entries);
    for (size_t i = 0; i < 3 * cube->entries; i++)
        codes[i / 3] |= (uint32_t)lround((values[i] - low) / (high - low) * LARGEST_CODE)
                        << GF_CUBE_CODE_BITS * (i % 3);
}

// Curves alone lead into a cube that changes nothing.
static bool lay_out(gf_cube_file *file, gf_cube **cube, gf_error *error) {
    static const float corners[] = {0, 0, 0, 1, 0, 0, 0, 1, 0, 1, 1, 0, 0, 0, 1, 1, 0, 1, 0, 1, 1, 1, 1, 1};
    const float *values = file->cube.size ? (const float *)(file->rows + file->curves.size) : corners;
    if (!file->cube.size)
        file->cube = (gf_cube_part){2, .high = {1, 1, 1}};
    size_t side = (size_t)file->cube.size, entries = side * side * side;
    if (!(*cube = calloc(1, sizeof **cube + sizeof *(*cube)->tables * (fine_words(entries) + entries))))
        return gf_fail_memory(error);
    (*cube)->params.side = file->cube.size;
    (*cube)->entries = entries;
    fill_fine(*cube, file, values);
    fill_coarse(*cube, file, values);
    return true;
}

bool gf_cube_load(const char *path, gf_cube **cube, gf_error *error) {
    uint8_t *bytes;
    size_t size;
    gf_cube_file file = {0};
    bool ok = gf_read_text_file(path, MOST_FILE_MIB, "a colour table", &bytes, &size, error) &&
              gf_cube_from_bytes(bytes, size, &file, error) && lay_out(&file, cube, error);
    free(bytes);
    free(file.rows);
    return ok;
}
