#include "core/watch.h"
#include "engine/compare/pixels.h"

#include "kernels/common/pixel_math.h"
#include <math.h>
#include <stdlib.h>

static void paint(uint8_t *rgb, uint32_t grade, gf_wide_colour under) {
    if (grade == GF_ALIKE) {
        uint32_t brightness = gf_luma(under.rgba[0], under.rgba[1], under.rgba[2]) * under.rgba[3] / 65535;
        memset(rgb, (int)(16 + brightness / 1024), 3);
    } else if (grade == GF_EXCUSED) {
        memcpy(rgb, (uint8_t[]){40, 90, 170}, 3);
    } else if (grade == GF_ONE_SIDED) {
        memcpy(rgb, (uint8_t[]){255, 0, 255}, 3);
    } else {
        // Logarithmic, so that a single level already stands out.
        double heat = log(GF_MAX((double)(grade - GF_EXCUSED) / GF_LEVEL, 1)) / log(255);
        rgb[0] = 255;
        rgb[1] = (uint8_t)(255 * GF_MIN(heat / 0.75, 1));
        rgb[2] = (uint8_t)(255 * GF_MAX(4 * heat - 3, 0));
    }
}

static void keep_worst(const gf_frame *a, const gf_frame *b, const gf_comparison *how, int y, int shrink,
                       uint32_t *worst) {
    int width = GF_MAX(a->shape.width, b->shape.width);
    gf_difference unused = {0};
    for (int left = 0; left < width; left += GF_GRADED_RUN) {
        uint32_t grades[GF_GRADED_RUN];
        int count = GF_MIN(GF_GRADED_RUN, width - left);
        if (!gf_grade_run(a, b, how, left, y, count, grades, &unused))
            continue;
        for (int i = 0; i < count; i++)
            worst[(left + i) / shrink] = GF_MAX(worst[(left + i) / shrink], grades[i]);
    }
}

bool gf_draw_heatmap(const gf_frame *a, const gf_frame *b, gf_comparison how, int shrink, gf_frame *map,
                     gf_error *error) {
    int width = GF_MAX(a->shape.width, b->shape.width), height = GF_MAX(a->shape.height, b->shape.height);
    gf_shape shape = {GF_CEIL_DIV(width, shrink), GF_CEIL_DIV(height, shrink), 3, 8};
    uint32_t *worst = calloc((size_t)shape.width, sizeof *worst);
    bool ok = worst ? gf_frame_new(map, shape, error) : gf_fail_memory(error);
    for (int top = 0; ok && top < height; top += shrink) {
        for (int y = top; y < GF_MIN(top + shrink, height); y++)
            keep_worst(a, b, &how, y, shrink, worst);
        for (int x = 0; x < shape.width; x++) {
            paint(gf_pixel_at(map, x, top / shrink), worst[x],
                  gf_covers(a, x * shrink, top) ? gf_colour_at(a, x * shrink, top) : (gf_wide_colour){{0}});
            worst[x] = GF_ALIKE;
        }
        if (!(ok = gf_check_cancelled(error)))
            gf_frame_free(map);
    }
    free(worst);
    return ok;
}
