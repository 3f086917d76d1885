// Linear light: 16-bit samples that are in proportion to it, by sRGB's curve.
#include "core/srgb.h"
#include "filters/lower.h"

#include <pthread.h>
#include <string.h>

static uint16_t to_linear[65536], from_linear[65536];

static void fill_tables(void) {
    for (int sample = 0; sample < 65536; sample++) {
        to_linear[sample] = (uint16_t)lround(65535 * gf_srgb_light(sample / 65535.0));
        from_linear[sample] = (uint16_t)lround(65535 * gf_srgb_sample(sample / 65535.0));
    }
}

static bool look_up(gf_program *program, const uint16_t *curve, gf_error *error) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, fill_tables);
    uint8_t *table = gf_lower_lookup(program, error);
    if (table)
        memcpy(table, curve, sizeof to_linear);
    return table != NULL;
}

static bool mark_detour(gf_program *program, int first) {
    for (int i = first; i < program->count; i++)
        program->stages[i].is_detour = true;
    return true;
}

bool gf_lower_to_linear(gf_program *program, gf_error *error) {
    int first = program->count;
    return gf_lower_type(program, program->shape.channels, 16, error) && look_up(program, to_linear, error) &&
           mark_detour(program, first);
}

bool gf_lower_from_linear(gf_program *program, int depth, gf_error *error) {
    int first = program->count;
    return look_up(program, from_linear, error) &&
           gf_lower_type(program, program->shape.channels, depth, error) && mark_detour(program, first);
}
