#pragma once
#include <math.h>

// Linear light as a sample on sRGB's curve, both from 0 to 1.
static inline double gf_srgb_sample(double linear) {
    return linear < 0.0031308 ? 12.92 * linear : 1.055 * pow(linear, 1 / 2.4) - 0.055;
}

static inline double gf_srgb_light(double sample) {
    return sample < 0.04045 ? sample / 12.92 : pow((sample + 0.055) / 1.055, 2.4);
}
