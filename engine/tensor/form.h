// What all the images of a tensor share: the caller's spec, checked, and the element for each level.
#pragma once
#include "filters/lower.h"

enum { GF_TENSOR_CHANNELS = 3 };

typedef struct {
    gpufilter_tensor_spec spec; // with the defaults filled in
    bool stretches;
    gf_resize_method method;
    int element_bytes;
    uint32_t elements[GF_TENSOR_CHANNELS][GF_TENSOR_LEVELS];
} gf_tensor_form;

bool gf_tensor_form_init(gf_tensor_form *form, const gpufilter_tensor_spec *spec, gf_error *error);

// Changes the size that a chain gives to the one that the image takes among patches.
bool gf_fit_to_patches(const gf_tensor_form *form, gf_shape *shape, gf_error *error);
// For one image of that size.
gf_tensor_params gf_tensor_layout(const gf_tensor_form *form, gf_shape shape);
size_t gf_tensor_bytes(const gf_tensor_form *form, gf_shape shape);
