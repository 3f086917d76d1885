#include "tests/formula.h"

#include <math.h>

static int fold(int index, int size, gpufilter_border border) {
    while (index < 0 || index >= size) {
        if (border == GPUFILTER_BORDER_CLAMP || size == 1)
            index += index < 0 ? 1 : -1;
        else
            index = index < 0 ? -index : 2 * (size - 1) - index;
    }
    return index;
}

double input_at(const formula_input *in, int x, int y, int channel) {
    gf_shape shape = in->input->shape;
    if (in->border == GPUFILTER_BORDER_ZERO && (x < 0 || y < 0 || x >= shape.width || y >= shape.height))
        return 0;
    return sample_at(in->input, fold(x, shape.width, in->border), fold(y, shape.height, in->border), channel);
}

typedef struct {
    double worst, sum;
    int count;
} errors;

static void measure(const formula_input *in, const gf_frame *output, formula *exact_value, errors *found) {
    gf_shape shape = output->shape;
    for (int y = 0; y < shape.height; y++)
        for (int x = 0; x < shape.width; x++)
            for (int c = 0; c < shape.channels; c++) {
                double exact = exact_value(in, x, y, c);
                if (isnan(exact))
                    continue;
                double error = sample_at(output, x, y, c) - fmin(fmax(exact, 0), gf_max_sample(shape.depth));
                found->worst = fmax(found->worst, fabs(error));
                found->sum += error;
                found->count++;
            }
}

void expect_formula(const char *chain, formula *exact_value, const double *values, bool exact) {
    static const pattern patterns[] = {NOISE, EXTREMES, SMOOTH, FAINT_ALPHA};
    for (int type = 0; type < PIXEL_TYPES; type++) {
        errors found = {0};
        for (int i = 0; i < BORDERS * (int)GF_COUNT(patterns); i++) {
            gf_frame input = make_frame(shape_of_type(type, 13, 11), patterns[i / BORDERS], (uint32_t)i);
            formula_input in = {&input, (gpufilter_border)(i % BORDERS), values};
            gf_frame output = run_reference(chain, in.border, &input);
            measure(&in, &output, exact_value, &found);
            gf_frame_free(&input);
            gf_frame_free(&output);
        }
        double near = shape_of_type(type, 1, 1).depth == 8 ? 1 : 16;
        ck_assert_int_gt(found.count, 200);
        ck_assert_msg(found.worst <= (exact ? 0.500001 : near), "%s, type %d: off by %g", chain, type,
                      found.worst);
        ck_assert_msg(exact || fabs(found.sum / found.count) < 0.1 * near, "%s, type %d: biased by %g", chain,
                      type, found.sum / found.count);
    }
}

void expect_values(const char *chain, gpufilter_border border, gf_shape shape, const int *in, const int *out,
                   size_t count) {
    gf_frame input = frame_of_samples(shape, in), output = run_reference(chain, border, &input);
    expect_samples(&output, out, count);
    gf_frame_free(&input);
    gf_frame_free(&output);
}
