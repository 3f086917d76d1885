// Checks the reference against a filter's formula in double precision.
#pragma once
#include "tests/support.h"

typedef struct {
    const gf_frame *input;
    gpufilter_border border;
    const double *values; // the filter's arguments
} formula_input;

// The exact output sample, unrounded and unclamped, or NAN where any value will do.
typedef double formula(const formula_input *in, int x, int y, int channel);

// An input sample through a border that is worked out here, step by step.
double input_at(const formula_input *in, int x, int y, int channel);

// For every pixel type, border and pattern: within half a sample if `exact`, else "near" and with no bias.
void expect_formula(const char *chain, formula *exact_value, const double *values, bool exact);

// Runs the reference on a few samples.
#define EXPECT_VALUES(chain, border, shape, in, out)                                                    \
    expect_values(chain, GPUFILTER_BORDER_##border, (gf_shape){UNWRAP shape}, (const int[]){UNWRAP in}, \
                  (const int[]){UNWRAP out}, GF_COUNT(((const int[]){UNWRAP out})))
#define UNWRAP(...) __VA_ARGS__
void expect_values(const char *chain, gpufilter_border border, gf_shape shape, const int *in, const int *out,
                   size_t count);
