// Equality with Pillow rests on doing the same floating-point operations in the same order.
#include "filters/resample_weights.h"

#include <math.h>
#include <stdlib.h>

static double sinc(double x) {
    return x == 0 ? 1 : sin(x * M_PI) / (x * M_PI);
}

static double weight_at(gf_resize_method method, double x) {
    double d = fabs(x);
    switch (method) {
    case GF_LANCZOS:
        return x >= -3 && x < 3 ? sinc(x) * sinc(x / 3) : 0;
    case GF_BICUBIC: // Keys's cubic with a = -1/2
        return d < 1 ? (1.5 * d - 2.5) * d * d + 1 : d < 2 ? -0.5 * (((d - 5) * d + 8) * d - 4) : 0;
    case GF_BILINEAR:
        return d < 1 ? 1 - d : 0;
    default:
        return x > -0.5 && x <= 0.5;
    }
}

typedef struct {
    double centre, stretch;
    int start, end;
} footprint;

static footprint footprint_of(gf_axis axis, int output) {
    static const double supports[] = {[GF_LANCZOS] = 3, [GF_BICUBIC] = 2, [GF_BILINEAR] = 1, [GF_BOX] = 0.5};
    double scale = (double)axis.from / axis.to, stretch = GF_MAX(scale, 1);
    double centre = (output + 0.5) * scale, reach = supports[axis.method] * stretch;
    return (footprint){centre, stretch, GF_MAX((int)(centre - reach + 0.5), 0),
                       GF_MIN((int)(centre + reach + 0.5), axis.from)};
}

int gf_axis_taps(gf_axis axis) {
    int taps = 1;
    for (int output = 0; axis.method != GF_NEAREST && output < axis.to; output++) {
        footprint under = footprint_of(axis, output);
        taps = GF_MAX(taps, under.end - under.start);
    }
    return taps;
}

// Pillow steps from one centre to the next, and the rounding of that sum decides ties.
static void pick_nearest(gf_axis axis, int pitch, int32_t *weights, int32_t *firsts) {
    double step = (double)axis.from / axis.to, centre = step / 2;
    for (int output = 0; output < axis.to; output++, weights += pitch) {
        *weights = 1 << GF_RESAMPLE_BITS;
        firsts[output] = GF_MIN((int)centre, axis.from - 1);
        centre += step;
    }
}

static int32_t to_fixed(double weight) {
    return (int32_t)(weight * (1 << GF_RESAMPLE_BITS) + copysign(0.5, weight));
}

static void weigh(gf_axis axis, footprint under, double *exact, int32_t *weights) {
    int count = under.end - under.start;
    double total = 0, running = 0, squeeze = 1 / under.stretch;
    for (int k = 0; k < count; k++)
        total += exact[k] = weight_at(axis.method, (under.start + k - under.centre + 0.5) * squeeze);
    for (int k = 0, given = 0; k < count && total != 0; given += weights[k++]) {
        running += exact[k];
        weights[k] = axis.exact_sum ? to_fixed(running / total) - given : to_fixed(exact[k] / total);
    }
}

bool gf_axis_weights(gf_axis axis, int taps, int pitch, int32_t *weights, int32_t *firsts, gf_error *error) {
    if (axis.method == GF_NEAREST) {
        pick_nearest(axis, pitch, weights, firsts);
        return true;
    }
    double *exact = malloc(sizeof *exact * (size_t)taps);
    if (!exact)
        return gf_fail_memory(error);
    for (int output = 0; output < axis.to; output++, weights += pitch) {
        footprint under = footprint_of(axis, output);
        // Near the far edge the window starts early, with zeros, so that every one is `taps` long.
        firsts[output] = GF_MIN(under.start, axis.from - taps);
        weigh(axis, under, exact, weights + under.start - firsts[output]);
    }
    free(exact);
    return true;
}
