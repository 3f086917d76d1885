#include "io/metadata/coded_colour.h"
#include "core/image.h"

#include <math.h>
#include <string.h>

enum { PRIMARIES, TRANSFER, FULL_RANGE = 3 };
enum {
    BT709 = 1,
    GAMMA_22 = 4,
    GAMMA_28 = 5,
    BT601 = 6,
    LINEAR = 8,
    SRGB = 13,
    BT2020 = 14,
    BT2020_12 = 15,
    PQ = 16,
    HLG = 18
};

const double *gf_coded_chromaticities(const uint8_t code[4]) {
    static const struct {
        uint8_t code;
        double xy[8];
    } known[] = {{1, {0.3127, 0.329, 0.64, 0.33, 0.3, 0.6, 0.15, 0.06}},
                 {4, {0.31, 0.316, 0.67, 0.33, 0.21, 0.71, 0.14, 0.08}},
                 {5, {0.3127, 0.329, 0.64, 0.33, 0.29, 0.6, 0.15, 0.06}},
                 {6, {0.3127, 0.329, 0.63, 0.34, 0.31, 0.595, 0.155, 0.07}},
                 {7, {0.3127, 0.329, 0.63, 0.34, 0.31, 0.595, 0.155, 0.07}},
                 {9, {0.3127, 0.329, 0.708, 0.292, 0.17, 0.797, 0.131, 0.046}},
                 {11, {0.314, 0.351, 0.68, 0.32, 0.265, 0.69, 0.15, 0.06}},
                 {12, {0.3127, 0.329, 0.68, 0.32, 0.265, 0.69, 0.15, 0.06}}};
    for (size_t i = 0; i < GF_COUNT(known); i++)
        if (known[i].code == code[PRIMARIES])
            return known[i].xy;
    return NULL;
}

// In cd/m2 (SMPTE ST 2084).
static double pq_light(double signal) {
    double root = pow(signal, 32.0 / 2523);
    return 10000 * pow(GF_MAX(root - 107.0 / 128, 0) / (2413.0 / 128 - 2392.0 / 128 * root), 8192.0 / 1305);
}

// On a display of 1,000 cd/m2, whose system gamma is 1.2 (ITU-R BT.2100).
static double hlg_light(double signal) {
    double scene =
        signal <= 0.5 ? signal * signal / 3 : (exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12;
    return 1000 * pow(scene, 1.2);
}

// Negative if the transfer is not known.
static double light(int transfer, double signal) {
    const double reference_white = 203;
    switch (transfer) {
    case BT709:
    case BT601:
    case BT2020:
    case BT2020_12:
        return signal < 0.081 ? signal / 4.5 : pow((signal + 0.099) / 1.099, 1 / 0.45);
    case GAMMA_22:
        return pow(signal, 2.2);
    case GAMMA_28:
        return pow(signal, 2.8);
    case LINEAR:
        return signal;
    case SRGB:
        return signal < 0.04045 ? signal / 12.92 : pow((signal + 0.055) / 1.055, 2.4);
    case PQ:
        return pq_light(signal) / reference_white;
    case HLG:
        return hlg_light(signal) / reference_white;
    default:
        return -1;
    }
}

// Browsers show video's usual curves as sRGB's, and so does what made most such files.
void gf_take_code(uint8_t code[4], unsigned primaries, unsigned transfer) {
    enum { UNSPECIFIED = 2 };
    primaries = primaries <= UNSPECIFIED ? BT709 : primaries;
    if (transfer <= UNSPECIFIED || transfer == BT601 || transfer == BT2020 || transfer == BT2020_12)
        transfer = SRGB;
    if (primaries != BT709 || transfer != SRGB)
        memcpy(code, (uint8_t[]){(uint8_t)GF_MIN(primaries, 255), (uint8_t)GF_MIN(transfer, 255), 0, 1}, 4);
}

bool gf_is_known_code(const uint8_t code[4]) {
    return gf_coded_chromaticities(code) && light(code[TRANSFER], 0) >= 0;
}

bool gf_code_means_srgb(const uint8_t code[4], bool gray) {
    return (gray || code[PRIMARIES] == BT709) && code[TRANSFER] == SRGB && code[FULL_RANGE];
}

bool gf_code_is_hdr(const uint8_t code[4]) {
    return code[TRANSFER] == PQ || code[TRANSFER] == HLG;
}

double gf_coded_light(const uint8_t code[4], double sample) {
    double signal = code[FULL_RANGE] ? sample : (255 * sample - 16) / 219;
    double linear = light(code[TRANSFER], GF_CLAMP(signal, 0, 1));
    return GF_MIN(linear, 1);
}
