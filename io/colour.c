#include "io/colour.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static const double srgb_chromaticities[8] = {0.3127, 0.329, 0.64, 0.33, 0.3, 0.6, 0.15, 0.06};

// Like browsers, takes a gamma of 2.2 on sRGB's primaries for sRGB.
static bool tags_mean_srgb(const gf_colour_tags *tags, bool gray) {
    bool near = tags->gamma == 0 || fabs(tags->gamma * 2.2 - 1) < 0.02;
    for (int i = 0; i < 8 && !gray && tags->chromaticities[1] > 0; i++)
        near &= fabs(tags->chromaticities[i] - srgb_chromaticities[i]) < 0.005;
    return tags->srgb || near;
}

static bool has_profile(const gf_metadata *metadata, gf_shape shape, bool cmyk) {
    return gf_icc_is_for(metadata->icc, cmyk ? "CMYK" : gf_colours(shape) == 1 ? "GRAY" : "RGB ");
}

static bool is_described(const gf_metadata *metadata, gf_shape shape, bool cmyk) {
    return has_profile(metadata, shape, cmyk) ||
           (!cmyk && !tags_mean_srgb(&metadata->colour, gf_colours(shape) == 1));
}

bool gf_looks_like_srgb(const gf_metadata *metadata, gf_shape shape) {
    gf_transform *transform;
    gf_error cause;
    // A profile that this build cannot read may well differ; a damaged one says nothing.
    bool differs = gf_transform_new(metadata, shape, false, &transform, &cause)
                       ? transform != NULL
                       : cause.status == GPUFILTER_UNSUPPORTED;
    gf_transform_free(transform);
    return !differs;
}

#ifdef GF_HAVE_LCMS2
#include <lcms2.h>

struct gf_transform {
    cmsHTRANSFORM handle;
};

// `gamma` is the stored one, or 0 for sRGB's curve.
static cmsHPROFILE make_profile(double gamma, const double *xy, bool gray) {
    const double srgb_curve[] = {2.4, 1 / 1.055, 0.055 / 1.055, 1 / 12.92, 0.04045};
    cmsToneCurve *curve =
        gamma > 0 ? cmsBuildGamma(NULL, 1 / gamma) : cmsBuildParametricToneCurve(NULL, 4, srgb_curve);
    if (!curve)
        return NULL;
    cmsCIExyY white = {xy[0], xy[1], 1};
    cmsCIExyYTRIPLE primaries = {{xy[2], xy[3], 1}, {xy[4], xy[5], 1}, {xy[6], xy[7], 1}};
    cmsHPROFILE profile =
        gray ? cmsCreateGrayProfile(cmsD50_xyY(), curve)
             : cmsCreateRGBProfile(&white, &primaries, (cmsToneCurve *[]){curve, curve, curve});
    cmsFreeToneCurve(curve);
    return profile;
}

static cmsHPROFILE profile_of_tags(const gf_colour_tags *tags, bool gray) {
    return make_profile(tags->gamma, tags->chromaticities[1] > 0 ? tags->chromaticities : srgb_chromaticities,
                        gray);
}

static cmsHTRANSFORM connect(cmsHPROFILE from, cmsHPROFILE to, gf_shape shape, bool cmyk,
                             cmsUInt32Number flags) {
    cmsUInt32Number colours = (cmsUInt32Number)gf_colours(shape), alpha = !cmyk && gf_has_alpha(shape);
    cmsUInt32Number size = BYTES_SH((cmsUInt32Number)shape.depth / 8);
    cmsUInt32Number out = COLORSPACE_SH((cmsUInt32Number)(colours == 1 ? PT_GRAY : PT_RGB)) |
                          CHANNELS_SH(colours) | EXTRA_SH(alpha) | size;
    return cmsCreateTransform(from, cmyk ? COLORSPACE_SH(PT_CMYK) | CHANNELS_SH(4) | size : out, to, out,
                              INTENT_PERCEPTUAL, flags | (alpha ? cmsFLAGS_COPY_ALPHA : 0));
}

// The many sRGB profiles in use differ by a level here and there. Converting between them only adds noise.
static bool changes_nothing(cmsHPROFILE from, cmsHPROFILE to, bool gray) {
    enum { STEPS = 6, SAMPLES = 3 * STEPS * STEPS * STEPS };
    static const uint8_t levels[STEPS] = {16, 48, 96, 144, 200, 255};
    uint8_t in[SAMPLES], out[SAMPLES];
    for (int i = 0; i < SAMPLES; i++)
        in[i] = levels[i / 3 / (i % 3 == 0 ? 1 : i % 3 == 1 ? STEPS : STEPS * STEPS) % STEPS];
    cmsHTRANSFORM probe = connect(from, to, (gf_shape){1, 1, gray ? 1 : 3, 8}, false, cmsFLAGS_NOOPTIMIZE);
    if (!probe)
        return false;
    cmsDoTransform(probe, in, out, gray ? SAMPLES : SAMPLES / 3);
    cmsDeleteTransform(probe);
    for (int i = 0; i < SAMPLES; i++)
        if (abs(in[i] - out[i]) > 2)
            return false;
    return true;
}

bool gf_transform_new(const gf_metadata *metadata, gf_shape stored, bool cmyk, gf_transform **transform,
                      gf_error *error) {
    *transform = NULL;
    if (!is_described(metadata, stored, cmyk))
        return true;
    bool gray = gf_colours(stored) == 1;
    cmsHPROFILE from = has_profile(metadata, stored, cmyk)
                           ? cmsOpenProfileFromMem(metadata->icc.data, (cmsUInt32Number)metadata->icc.size)
                           : profile_of_tags(&metadata->colour, gray);
    cmsHPROFILE to = gray ? make_profile(0, srgb_chromaticities, true) : cmsCreate_sRGBProfile();
    bool needless = from && to && !cmyk && changes_nothing(from, to, gray);
    // The optimiser resamples to a coarse grid, which bands gray ramps and wastes 16 bits.
    cmsUInt32Number flags = !cmyk && (gray || stored.depth == 16) ? cmsFLAGS_NOOPTIMIZE : 0;
    cmsHTRANSFORM handle = from && to && !needless ? connect(from, to, stored, cmyk, flags) : NULL;
    if (from)
        cmsCloseProfile(from);
    if (to)
        cmsCloseProfile(to);
    if (!handle)
        return needless || gf_fail(error, GPUFILTER_BAD_FILE, "the colour profile is damaged");
    *transform = malloc(sizeof **transform);
    if (!*transform) {
        cmsDeleteTransform(handle);
        return gf_fail_memory(error);
    }
    (*transform)->handle = handle;
    return true;
}

void gf_transform_row(const gf_transform *transform, const uint8_t *in, uint8_t *out, int width) {
    cmsDoTransform(transform->handle, in, out, (cmsUInt32Number)width);
}

void gf_transform_free(gf_transform *transform) {
    if (transform)
        cmsDeleteTransform(transform->handle);
    free(transform);
}

bool gf_profile_from_tags(gf_metadata *metadata, gf_shape shape, gf_error *error) {
    if (metadata->icc.size || !is_described(metadata, shape, false))
        return true;
    cmsHPROFILE profile = profile_of_tags(&metadata->colour, gf_colours(shape) == 1);
    if (!profile)
        return gf_fail(error, GPUFILTER_BAD_FILE, "the gamma or chromaticities make no sense");
    cmsUInt32Number size = 0;
    bool ok = (cmsSaveProfileToMem(profile, NULL, &size) || gf_fail_memory(error)) &&
              gf_bytes_append(&metadata->icc, NULL, size, error) &&
              (cmsSaveProfileToMem(profile, metadata->icc.data, &size) || gf_fail_memory(error));
    cmsCloseProfile(profile);
    // The header holds the time of making, and the same command must give the same bytes.
    static const uint8_t first_of_2000[12] = {0x07, 0xD0, 0, 1, 0, 1};
    if (ok)
        memcpy(metadata->icc.data + 24, first_of_2000, sizeof first_of_2000);
    return ok;
}

#else

static bool fail_missing(gf_error *error) {
    return gf_fail(
        error, GPUFILTER_UNSUPPORTED,
        "converting its colours needs Little CMS 2, which this build lacks; run `make deps` and build again");
}

bool gf_transform_new(const gf_metadata *metadata, gf_shape stored, bool cmyk, gf_transform **transform,
                      gf_error *error) {
    *transform = NULL;
    return !is_described(metadata, stored, cmyk) || fail_missing(error);
}

// With no transform to be had, these two are never given one.
void gf_transform_row(const gf_transform *transform, const uint8_t *in, uint8_t *out, int width) { // NOLINT
    (void)transform, (void)in, (void)out, (void)width;
}

void gf_transform_free(gf_transform *transform) {
    (void)transform;
}

bool gf_profile_from_tags(gf_metadata *metadata, gf_shape shape, gf_error *error) {
    return metadata->icc.size || !is_described(metadata, shape, false) || fail_missing(error);
}

#endif
