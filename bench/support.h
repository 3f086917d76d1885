// What the C benchmarks share. They print tab-separated rows, which bench/*.py turn into tables.
#pragma once
#include "core/frame.h"
#include "core/machine.h"
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static inline void require(bool ok, const gf_error *error) {
    if (!ok) {
        fprintf(stderr, "%s\n", error->message);
        exit(1);
    }
}

// Zeros would flatter some filters.
static inline void fill_with_noise(uint8_t *data, size_t bytes) {
    uint32_t state = 1;
    for (size_t i = 0; i < bytes; i++)
        data[i] = (uint8_t)((state = state * 1664525 + 1013904223) >> 24);
}

static inline int ascending(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static inline double median(double *values, size_t count) {
    qsort(values, count, sizeof *values, ascending);
    return values[count / 2];
}

enum { WARM_UPS = 2, TIMED_RUNS = 9 };

static inline double median_seconds(double (*run)(void *), void *user) {
    double seconds[TIMED_RUNS];
    for (int i = -WARM_UPS; i < TIMED_RUNS; i++)
        seconds[GF_MAX(i, 0)] = run(user);
    return median(seconds, TIMED_RUNS);
}

static inline double least_seconds(double (*run)(void *), void *user) {
    double least = run(user);
    for (int i = 1; i < TIMED_RUNS; i++) {
        double seconds = run(user);
        least = GF_MIN(least, seconds);
    }
    return least;
}

// From text such as "gray|blur 2".
static inline gpufilter_chain *chain_of(const char *text) {
    gpufilter_chain *chain = gpufilter_chain_new();
    char *copy = strdup(text), *rest = copy;
    for (char *step; (step = strsep(&rest, "|"));) {
        const char *name = strsep(&step, " ");
        gf_error error;
        require(!gpufilter_chain_add(chain, name, step, &error), &error);
    }
    free(copy);
    return chain;
}
