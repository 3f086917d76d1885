// The box mean primitive. It is exact, so routes may sum in any order.
#include "filters/bands.h"
#include "filters/lower.h"
#include "filters/reference.h"

static void reference(const gf_work *work) {
    gf_shape shape = work->from;
    int radius = work->box.radius, last = shape.channels - 1;
    uint64_t *columns = work->scratch, side = 2 * (uint64_t)radius + 1;
    for (int y = 0; y < shape.height; y++) {
        for (int x = 0; gf_is_column_wanted(shape, x); x++)
            for (int c = 0; c <= last; c++) {
                bool weighted = gf_has_alpha(shape) && c != last;
                uint64_t sum = 0;
                for (int k = -radius; k <= radius; k++)
                    sum += gf_source(work, x, y + k, c) * (weighted ? gf_source(work, x, y + k, last) : 1);
                columns[x * shape.channels + c] = sum;
            }
        for (int x = 0; gf_is_column_wanted(shape, x); x++) {
            uint64_t sums[4] = {0};
            for (int k = -radius; k <= radius; k++) {
                int source = gf_border_index(x + k, shape.width, work->border);
                for (int c = 0; c <= last && source != GF_OUTSIDE; c++)
                    sums[c] += columns[source * shape.channels + c];
            }
            for (int c = 0; c <= last; c++)
                gf_output(work, x, y, c,
                          gf_rounded(sums[c], gf_has_alpha(shape) && c != last ? sums[last] : side * side));
        }
    }
}

static gf_span rows_needed(const gf_work *work, gf_span out) {
    return gf_span_with_halo(work, out, work->box.radius);
}

static size_t sums_bytes(const gf_work *work, int columns) {
    return (size_t)columns * (size_t)work->from.channels * (work->box.wide ? 8 : 4);
}

// The column sums, which start on a cache line, and slack for the vectors that run past them.
static size_t cpu_scratch(const gf_work *work) {
    return sums_bytes(work, work->from.width + 2 * work->box.radius + 1) + GF_CACHE_LINE + GF_VECTOR_SLACK;
}

static double cpu_cost(const gf_work *work) {
    return work->from.depth == 8 ? 0.3 : 2;
}

static bool suits_narrow_bands(gf_shape shape, int radius) {
    return shape.depth == 8 && !gf_has_alpha(shape) && radius <= GF_SHORT_RADIUS;
}

// Sums of 16-bit colours times alpha would not fit between the passes.
static bool suits_planes(gf_shape shape, int radius) {
    return gf_suits_planes(shape, radius) && !(shape.depth == 16 && gf_has_alpha(shape));
}

static bool takes_bands(const gf_work *work) {
    return work->card.has_tensor_cores && !gf_is_thin(work->from) &&
           (suits_narrow_bands(work->from, work->box.radius) || suits_planes(work->from, work->box.radius));
}

static int launches(const gf_work *work, gf_launch *launch) {
    if (takes_bands(work)) {
        *launch = suits_narrow_bands(work->from, work->box.radius)
                      ? gf_cover_with_narrow_bands(work, GF_KERNEL_box_small, GF_KERNEL_box_fused)
                      : gf_cover_with_planes(work);
        return 1;
    }
    int sums = GF_BLOCK * GF_BOX_RUN + GF_SCAN_SUMS;
    launch[0] = gf_cover(work, GF_KERNEL_box_columns, gf_box_plane_length(work), GF_BLOCK,
                         gf_box_chunk_rows(work->box.radius), 0);
    launch[1] = gf_is_thin(work->from)
                    ? gf_cover(work, GF_KERNEL_box_thin_rows, 1, 1, GF_BLOCK, 0)
                    : gf_cover(work, GF_KERNEL_box_rows, 1, 1, 1, sums * (work->box.wide ? 8 : 4));
    return 2;
}

static size_t gpu_scratch(const gf_work *work) {
    return takes_bands(work) ? 0
                             : sums_bytes(work, gf_box_plane_length(work)) * (size_t)gf_rows(work->out.span);
}

GF_DECLARE_CPU_ROUTES(box);
static const gf_primitive box = {.rows_needed = rows_needed,
                                 .transpose = gf_is_symmetric,
                                 .reference = reference,
                                 .cpu = GF_CPU_ROUTES(box),
                                 .cpu_scratch = cpu_scratch,
                                 .cpu_cost = cpu_cost,
                                 .launches = launches,
                                 .gpu_scratch = gpu_scratch};

bool gf_lower_box(gf_program *program, int radius, gf_error *error) {
    if (radius == 0)
        return true;
    gf_shape shape = program->shape;
    bool narrow = suits_narrow_bands(shape, radius), planes = suits_planes(shape, radius);
    size_t bytes = narrow   ? gf_narrow_table_bytes(shape, radius, 1)
                   : planes ? gf_plane_table_bytes(radius)
                            : 0;
    gf_stage *stage = gf_program_add(program, &box, shape, bytes, error);
    if (!stage)
        return false;
    uint32_t area = (uint32_t)((2 * radius + 1) * (2 * radius + 1));
    uint64_t max = gf_max_sample(shape.depth), largest = gf_has_alpha(shape) ? max * max : max;
    stage->work.box = (gf_box_params){radius, (largest + 1) * area > INT32_MAX, gf_divider_for(area)};
    // On planes, this weight leaves neither pass anything to round, and the two double the sum.
    int32_t *weights = (int32_t *)stage->work.table, weight = narrow ? 1 : 1 << 23;
    for (int tap = 0; bytes && tap <= 2 * radius; tap++)
        weights[tap] = weight;
    if (narrow)
        gf_pack_narrow_bands(weights, shape, radius, 1);
    if (planes)
        gf_pack_plane_bands(weights, shape, radius, 2 * area);
    return true;
}
