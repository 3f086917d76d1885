// The filters that a caller asked for, before any image is known.
#pragma once
#include "filters/registry.h"

enum { GF_MAX_STEPS = 100, GF_MAX_SIZES = 16 };

struct gpufilter_chain {
    gf_step steps[GF_MAX_STEPS];
    int count;
    gpufilter_border border;
    gf_colour background;
    gf_settings settings; // for the next step
    struct {
        gf_geometry geometry;
        char name[32];
    } sizes[GF_MAX_SIZES];
    int size_count;
    gf_like like;
    gf_pass_order pass_order; // 0 until it is set
    bool untrusted;           // it may not read files
};

// An empty program for an image of this shape.
gf_program gf_chain_start(const gpufilter_chain *chain, gf_shape input, const gpufilter_config *limits);
bool gf_chain_lower(const gpufilter_chain *chain, gf_program *program, gf_error *error);

// Under --like, unless the first step lays it on the background.
bool gf_chain_drops_alpha(const gpufilter_chain *chain);

// With no --flatten before it to ask for that.
bool gf_chain_flattens_by_padding(const gpufilter_chain *chain);

// For --border and the others that are not filters. NULL if `name` is none of them.
typedef bool gf_setting_reader(gpufilter_chain *chain, const char *text, gf_error *error);
gf_setting_reader *gf_setting_named(const char *name);
