// Resampling weights for one axis, equal to those of Pillow's Image.resize.
#pragma once
#include "filters/lower.h"

#include <pthread.h>

typedef struct {
    int from, to; // sizes
    gf_resize_method method;
    bool exact_sum; // depart from Pillow so that weights total one, which 16 bits need to stay flat
} gf_axis;

// The most inputs that any output takes.
int gf_axis_taps(gf_axis axis);

// Fills zeroed tables: for each output, `taps` weights in a row of `pitch`, and the input that they start at.
bool gf_axis_weights(gf_axis axis, int taps, int pitch, int32_t *weights, int32_t *firsts, gf_error *error);

// The last few tables, since a batch's images tend to have the same sizes and sines are slow.
typedef struct gf_axis_cache {
    pthread_mutex_t lock;
    struct {
        gf_axis axis;
        void *table;
    } entries[16];
    size_t next;
} gf_axis_cache;

// `cache` may be NULL. Keeping is best effort.
bool gf_axis_cache_fetch(gf_axis_cache *cache, gf_axis axis, void *table, size_t bytes);
void gf_axis_cache_keep(gf_axis_cache *cache, gf_axis axis, const void *table, size_t bytes);
void gf_axis_cache_free(gf_axis_cache *cache);
