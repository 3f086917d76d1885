#include "engine/tiles/pass.h"

#include "filters/cpu_run.h"
#include <string.h>

gf_pass gf_pass_over(const gf_stage *stages, int count) {
    return (gf_pass){
        .stages = stages, .count = count, .from = gf_stage_input(stages), .to = stages[count - 1].work.to};
}

void gf_pass_set_tile_rows(gf_pass *pass, int rows) {
    pass->tile_rows = GF_CLAMP(rows, 1, pass->to.height);
    pass->tiles = GF_CEIL_DIV(pass->to.height, pass->tile_rows);
}

gf_span gf_pass_output(const gf_pass *pass, int tile) {
    int top = tile * pass->tile_rows;
    return (gf_span){top, GF_MIN(top + pass->tile_rows, pass->to.height)};
}

// The rows that stage `index` takes in, for the pass to give `out`.
static gf_span rows_into(const gf_pass *pass, int index, gf_span out) {
    for (int i = pass->count - 1; i >= index; i--)
        out = gf_stage_rows_needed(&pass->stages[i], out);
    return out;
}

gf_span gf_pass_input(const gf_pass *pass, gf_span out) {
    return rows_into(pass, 0, out);
}

static size_t strip_bytes(gf_shape shape, gf_span span) {
    return gf_pitch(shape) * (size_t)gf_rows(span);
}

// The bytes of the largest strip, for a tile of `rows` in mid-image. A frame is no tile's to hold.
static size_t largest_strip(const gf_pass *pass, int rows) {
    int top = (pass->to.height - rows) / 2;
    gf_span span = {top, top + rows};
    size_t largest = strip_bytes(pass->to, span);
    for (int i = pass->count - 1; i >= 0 && !gf_stage_needs_frame(&pass->stages[i]); i--) {
        span = gf_stage_rows_needed(&pass->stages[i], span);
        largest = GF_MAX(largest, strip_bytes(gf_stage_input(&pass->stages[i]), span));
    }
    return largest;
}

static bool remakes_halo(const gf_pass *pass) {
    bool any = false;
    for (int i = 1; i < pass->count; i++)
        any |= pass->stages[i].primitive->rows_needed != NULL;
    return any;
}

int gf_pass_good_tile_rows(const gf_pass *pass, size_t bytes, int tiles) {
    int height = pass->to.height, rows = 1, most = GF_CEIL_DIV(height, tiles);
    for (int step = 1 << 26; step; step /= 2)
        if (rows + step <= most && largest_strip(pass, rows + step) <= bytes)
            rows += step;
    // While twice the rows cost under 1.5 times as much, over half of the strip is halo.
    while (rows < height && 2 * largest_strip(pass, GF_MIN(2 * rows, height)) < 3 * largest_strip(pass, rows))
        rows = GF_MIN(2 * rows, height);
    // A later stage's halo is made twice by the ones before, so there an eighth is too much.
    while (remakes_halo(pass) && 2 * rows <= most && largest_strip(pass, 2 * rows) <= 4 * bytes &&
           8 * largest_strip(pass, 2 * rows) < 15 * largest_strip(pass, rows))
        rows *= 2;
    return rows;
}

// A fused table comes last.
enum { FINISH_BYTES = 256 };

static size_t table_slot(const gf_stage *stage) {
    return GF_ROUND_UP(stage->table_bytes, 16) + (stage->work.finish ? FINISH_BYTES : 0);
}

size_t gf_pass_pack_tables(const gf_pass *pass, uint8_t *block) {
    size_t offset = 0;
    for (const gf_stage *stage = pass->stages; stage < pass->stages + pass->count; stage++) {
        if (block && stage->table_bytes)
            memcpy(block + offset, stage->work.table, stage->table_bytes);
        offset += table_slot(stage);
        if (block && stage->work.finish)
            memcpy(block + offset - FINISH_BYTES, stage->work.finish, FINISH_BYTES);
    }
    return offset;
}

gf_tile_sizes gf_pass_measure(const gf_pass *pass, bool on_gpu) {
    gf_tile_sizes sizes = {.tables = on_gpu ? gf_pass_pack_tables(pass, NULL) : 0};
    for (int tile = 0; tile < pass->tiles; tile++) {
        gf_span span = gf_pass_output(pass, tile);
        for (int i = pass->count - 1; i >= 0; i--) {
            const gf_stage *stage = &pass->stages[i];
            size_t *buffer = i == pass->count - 1 ? &sizes.out : &sizes.steps[i % GF_STEP_BUFFERS];
            *buffer = GF_MAX(*buffer, strip_bytes(stage->work.to, span));
            gf_work work = stage->work;
            work.out.span = span;
            work.in.span = span = gf_stage_rows_needed(stage, span);
            const gf_primitive *primitive = stage->primitive;
            size_t scratch = !on_gpu                  ? gf_cpu_scratch(primitive, &work)
                             : primitive->gpu_scratch ? primitive->gpu_scratch(&work)
                                                      : 0;
            sizes.scratch = GF_MAX(sizes.scratch, scratch);
        }
        sizes.in = GF_MAX(sizes.in, strip_bytes(pass->from, span));
    }
    return sizes;
}

bool gf_pass_each_work(const gf_pass *pass, const gf_tile *tile, gf_work_visitor *run, void *user) {
    gf_strip in = tile->in, side = in;
    size_t table_offset = 0;
    for (int i = 0; i < pass->count; i++) {
        const gf_stage *stage = &pass->stages[i];
        gf_work work = stage->work;
        work.in = in;
        work.side = side;
        work.out = i == pass->count - 1 ? tile->out
                                        : gf_strip_at(tile->steps[i % GF_STEP_BUFFERS], work.to,
                                                      rows_into(pass, i + 1, tile->out.span));
        work.scratch = tile->scratch;
        if (tile->tables && stage->table_bytes)
            work.table = (const uint8_t *)tile->tables + table_offset;
        table_offset += table_slot(stage);
        if (work.finish)
            work.finish = (const uint8_t *)tile->tables + table_offset - FINISH_BYTES;
        if (!run(user, stage->primitive, &work))
            return false;
        side = in;
        in = work.out;
    }
    return true;
}
