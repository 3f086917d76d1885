#include "filters/program.h"

#include "core/frame.h"
#include <stdlib.h>

gf_stage *gf_program_add(gf_program *program, const gf_primitive *primitive, gf_shape to, size_t table_bytes,
                         gf_error *error) {
    if (!gf_check_size((uint64_t)to.width, (uint64_t)to.height, program->max_pixels, error))
        return NULL;
    if (program->max_table_bytes && table_bytes > program->max_table_bytes) {
        gf_set_error(error, GPUFILTER_LIMIT, "its weights need %.1f MiB of memory; raise --max-memory",
                     (double)table_bytes / (1 << 20));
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
    program->shape = to;
    program->bilevel &= primitive->keeps_levels;
    return stage;
}

void gf_program_free(gf_program *program) {
    for (int i = 0; i < program->count; i++)
        free((void *)program->stages[i].work.table);
    free(program->stages);
    program->stages = NULL;
    program->count = 0;
}

gf_span gf_stage_rows_needed(const gf_stage *stage, gf_span out) {
    return stage->primitive->rows_needed ? stage->primitive->rows_needed(&stage->work, out) : out;
}

uint8_t *gf_pack_quad_weights(uint8_t *out, const int32_t *weights, int taps, int stride, int weight_bytes) {
    for (int quad = 0; quad < gf_quad_reach(taps / 2); quad++)
        for (int phase = 0; phase < 4; phase++)
            for (int row = 0; row < 4; row++) {
                int tap = 4 * quad + row - phase;
                uint32_t weight = tap >= 0 && tap < taps ? (uint32_t)weights[tap * stride] : 0;
                for (int byte = 0; byte < weight_bytes; byte++)
                    *out++ = (uint8_t)(weight >> 8 * byte);
            }
    return out;
}
