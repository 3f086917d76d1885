// Every filter is one constant descriptor. Parsing, help, benchmarks and tests all walk this list.
#pragma once
#include "filters/cube.h"
#include "filters/watermark.h"

// One filter with its argument read.
typedef struct {
    const struct gf_filter *filter;
    double values[3];
    union {
        double colour_rows[3][4];
        gf_geometry geometry;
    };
    gf_settings settings;
    bool forks; // its geometry is one of the chain's sizes
    // Owned.
    gf_matrix *matrix;
    gf_cube *cube;
    gf_watermark *watermark;
} gf_step;

typedef struct {
    const char *name;
    double min, max;
    bool whole;
    bool optional;
    double fallback;
} gf_parameter;

typedef struct gf_filter {
    gpufilter_filter_info info;
    // Numbers between commas, read into the step's values, unless the filter has its own `parse`.
    gf_parameter parameters[3];
    bool (*parse)(const char *argument, gf_step *step, gf_error *error);
    bool (*lower)(const gf_step *step, gf_program *program, gf_error *error);
    bool mixes_light; // --linear holds for it
    bool looks;       // at the pixels, while it is lowered
} gf_filter;

void gf_step_free(gf_step *step);

const gf_filter *gf_filter_at(size_t index);

// Reads `argument` by the filter's parameters.
bool gf_parse_parameters(const char *argument, gf_step *step, gf_error *error);
