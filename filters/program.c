#include "filters/program.h"

#include "core/watch.h"
#include "filters/cpu_run.h"
#include <stdlib.h>
#include <string.h>

// Such primitives count pixels in 32 bits.
#define MOST_WHOLE_PIXELS 4000000000U
// A work's union of parameters.
enum { PARAMS_AT = offsetof(gf_work, convert), PARAMS_BYTES = offsetof(gf_work, table) - PARAMS_AT };

bool gf_check_table_bytes(const gf_program *program, size_t bytes, gf_error *error) {
    return !program->max_table_bytes || bytes <= program->max_table_bytes ||
           gf_fail(error, GPUFILTER_LIMIT, "its weights need %.1f MiB of memory; raise --max-memory",
                   (double)bytes / (1 << 20));
}

gf_stage *gf_program_add(gf_program *program, const gf_primitive *primitive, gf_shape to, size_t table_bytes,
                         gf_error *error) {
    if (!gf_check_size((uint64_t)to.width, (uint64_t)to.height, program->max_pixels, error))
        return NULL;
    if (!gf_check_table_bytes(program, table_bytes, error))
        return NULL;
    if (primitive->whole && gf_pixel_count(to) > MOST_WHOLE_PIXELS) {
        gf_set_error(error, GPUFILTER_LIMIT, "--canny and --clahe take at most %.0f megapixels",
                     MOST_WHOLE_PIXELS / 1e6);
        return NULL;
    }
    gf_stage *stages = realloc(program->stages, sizeof *stages * ((size_t)program->count + 1));
    if (stages)
        program->stages = stages;
    void *table = stages && table_bytes ? calloc(1, table_bytes) : NULL;
    if (!stages || (table_bytes && !table)) {
        (void)gf_fail_memory(error);
        return NULL;
    }
    gf_stage *stage = &stages[program->count++];
    *stage = (gf_stage){.primitive = primitive,
                        .work = {.from = program->shape, .to = to, .border = program->border, .table = table},
                        .table_bytes = table_bytes};
    memset((uint8_t *)&stage->work + PARAMS_AT, 0, PARAMS_BYTES);
    program->shape = to;
    program->bilevel &= primitive->keeps_levels;
    return stage;
}

void gf_program_return_to(gf_program *program, const gf_program *before) {
    while (program->count > before->count)
        free((void *)program->stages[--program->count].work.table);
    program->shape = before->shape;
    program->bilevel = before->bilevel;
}

static bool apply_stage(const gf_stage *stage, const gf_frame *input, gf_frame *output, gf_error *error) {
    gf_work work = stage->work;
    if (!gf_frame_new(output, work.to, error))
        return false;
    work.in = input->pixels;
    work.out = output->pixels;
    work.scratch = malloc(1 + gf_cpu_scratch(stage->primitive, &work));
    if (!work.scratch)
        return gf_fail_memory(error);
    gf_run_on_cpu(stage->primitive, gf_best_isa(), &work);
    free(work.scratch);
    return gf_check_cancelled(error);
}

bool gf_program_apply(const gf_program *program, const gf_frame *input, gf_frame *output, gf_error *error) {
    bool ok = gf_frame_new(output, input->shape, error);
    if (ok)
        gf_copy_rows(output->pixels, input->pixels, output->pixels.span, input->shape);
    for (int i = 0; ok && i < program->count; i++) {
        gf_frame before = *output;
        *output = (gf_frame){0};
        ok = apply_stage(&program->stages[i], &before, output, error);
        gf_frame_free(&before);
    }
    if (!ok)
        gf_frame_free(output);
    return ok;
}

void gf_program_free(gf_program *program) {
    for (int i = 0; i < program->count; i++)
        free((void *)program->stages[i].work.table);
    free(program->stages);
    program->stages = NULL;
    program->count = 0;
}

static bool are_alike(const gf_stage *a, const gf_stage *b) {
    const uint8_t *first = (const uint8_t *)&a->work, *second = (const uint8_t *)&b->work;
    return a->primitive == b->primitive && a->builds_next_table == b->builds_next_table &&
           a->table_bytes == b->table_bytes && gf_same_shape(a->work.from, b->work.from) &&
           gf_same_shape(a->work.to, b->work.to) && a->work.border == b->work.border &&
           !memcmp(first + PARAMS_AT, second + PARAMS_AT, PARAMS_BYTES) &&
           (!a->table_bytes || !memcmp(a->work.table, b->work.table, a->table_bytes));
}

int gf_common_stages(const gf_program *a, const gf_program *b, int most) {
    int common = 0;
    for (int i = 0; i < most && i + 1 < GF_MIN(a->count, b->count) && are_alike(&a->stages[i], &b->stages[i]);
         i++)
        if (!a->stages[i].builds_next_table && !a->stages[i + 1].primitive->reads_side &&
            !b->stages[i + 1].primitive->reads_side)
            common = i + 1;
    return common;
}

gf_program gf_program_part(const gf_program *program, int first, int count) {
    gf_program part = *program;
    part.stages += first;
    part.count = count;
    part.input = part.stages->work.from;
    part.shape = part.stages[count - 1].work.to;
    return part;
}

gf_span gf_stage_rows_needed(const gf_stage *stage, gf_span out) {
    return stage->primitive->rows_needed ? stage->primitive->rows_needed(&stage->work, out) : out;
}

double gf_program_cpu_seconds(const gf_program *program, gf_isa isa) {
    double nanoseconds = 0;
    for (int i = 0; i < program->count; i++) {
        const gf_stage *stage = &program->stages[i];
        nanoseconds += stage->primitive->cpu_cost(&stage->work) * (double)gf_pixel_count(stage->work.to) *
                       stage->work.to.channels;
    }
    return 1e-9 * nanoseconds * (isa == GF_ISA_PORTABLE ? 3 : 1);
}
