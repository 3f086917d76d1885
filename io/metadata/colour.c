#include "io/metadata/colour.h"

#include "core/srgb.h"
#include "io/metadata/coded_colour.h"
#include <math.h>
#include <stdlib.h>
#include <string.h>

static const double srgb_chromaticities[8] = {0.3127, 0.329, 0.64, 0.33, 0.3, 0.6, 0.15, 0.06};

// Like browsers, takes a gamma of 2.2 on sRGB's primaries for sRGB.
static bool tags_mean_srgb(const gf_colour_tags *tags, bool gray) {
    if (gf_is_known_code(tags->coded))
        return gf_code_means_srgb(tags->coded, gray);
    bool near = tags->gamma == 0 || fabs(tags->gamma * 2.2 - 1) < 0.02;
    for (int i = 0; i < 8 && !gray && tags->chromaticities[1] > 0; i++)
        near &= fabs(tags->chromaticities[i] - srgb_chromaticities[i]) < 0.005;
    return tags->srgb || near;
}

static bool has_profile(const gf_metadata *metadata, gf_shape shape, bool cmyk) {
    return !gf_is_known_code(metadata->colour.coded) &&
           gf_icc_is_for(metadata->icc, cmyk                     ? "CMYK"
                                        : gf_colours(shape) == 1 ? "GRAY"
                                                                 : "RGB ");
}

static bool is_described(const gf_metadata *metadata, gf_shape shape, bool cmyk) {
    return has_profile(metadata, shape, cmyk) ||
           (!cmyk && !tags_mean_srgb(&metadata->colour, gf_colours(shape) == 1));
}

// A profile's header holds the time of its making.
bool gf_same_colour_description(const gf_metadata *a, const gf_metadata *b) {
    enum { HEADER = 128 };
    const gf_colour_tags *first = &a->colour, *second = &b->colour;
    bool same =
        first->srgb == second->srgb && first->gamma == second->gamma &&
        !memcmp(first->coded, second->coded, sizeof first->coded) && a->icc.size == b->icc.size &&
        (a->icc.size <= HEADER || !memcmp(a->icc.data + HEADER, b->icc.data + HEADER, a->icc.size - HEADER));
    for (size_t i = 0; i < GF_COUNT(first->chromaticities); i++)
        same &= first->chromaticities[i] == second->chromaticities[i];
    return same;
}

bool gf_looks_like_srgb(const gf_metadata *metadata, gf_shape shape) {
    gf_transform transform;
    gf_error cause;
    shape.width = shape.height = 1; // worth no table
    // A profile that this build cannot read may well differ; a damaged one says nothing.
    bool differs = gf_transform_init(&transform, metadata, shape, false, &cause)
                       ? transform.state != NULL
                       : cause.status == GPUFILTER_UNSUPPORTED;
    gf_transform_free(&transform);
    return !differs;
}

#ifdef GF_HAVE_LCMS2
#include "io/metadata/known_profiles.h"
#include "io/metadata/shaper.h"
#include <errno.h>

struct gf_transform_state {
    gf_shaper_trap trap;
    _Alignas(uint16_t) uint8_t gray_levels[];
};

// `gamma` is the stored one, or 0 for sRGB's curve.
static cmsToneCurve *curve_of_gamma(double gamma) {
    const double srgb[] = {2.4, 1 / 1.055, 0.055 / 1.055, 1 / 12.92, 0.04045};
    return gamma > 0 ? cmsBuildGamma(NULL, 1 / gamma) : cmsBuildParametricToneCurve(NULL, 4, srgb);
}

static cmsToneCurve *curve_of_code(const uint8_t code[4]) {
    enum { POINTS = 4096 };
    if (gf_code_means_srgb(code, true))
        return curve_of_gamma(0);
    cmsUInt16Number table[POINTS];
    for (int i = 0; i < POINTS; i++)
        table[i] = (cmsUInt16Number)lround(UINT16_MAX * gf_coded_light(code, (double)i / (POINTS - 1)));
    return cmsBuildTabulatedToneCurve16(NULL, POINTS, table);
}

// Frees the curve, which may be NULL.
static cmsHPROFILE make_profile(cmsToneCurve *curve, const double *xy, bool gray) {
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
    if (gf_is_known_code(tags->coded))
        return make_profile(curve_of_code(tags->coded), gf_coded_chromaticities(tags->coded), gray);
    return make_profile(curve_of_gamma(tags->gamma),
                        tags->chromaticities[1] > 0 ? tags->chromaticities : srgb_chromaticities, gray);
}

static cmsHTRANSFORM connect(gf_shaper_trap *trap, cmsHPROFILE from, cmsHPROFILE to, gf_shape shape,
                             bool cmyk, cmsUInt32Number flags) {
    cmsUInt32Number colours = (cmsUInt32Number)gf_colours(shape), alpha = !cmyk && gf_has_alpha(shape);
    cmsUInt32Number size = BYTES_SH((cmsUInt32Number)shape.depth / 8);
    cmsUInt32Number out = COLORSPACE_SH((cmsUInt32Number)(colours == 1 ? PT_GRAY : PT_RGB)) |
                          CHANNELS_SH(colours) | EXTRA_SH(alpha) | size;
    return gf_transform_past_trap(trap, from, cmyk ? COLORSPACE_SH(PT_CMYK) | CHANNELS_SH(4) | size : out, to,
                                  out, flags | (alpha ? cmsFLAGS_COPY_ALPHA : 0));
}

// The many sRGB profiles in use differ by a level here and there. Converting between them only adds noise.
static bool changes_nothing(cmsHPROFILE from, cmsHPROFILE to, bool gray) {
    enum { STEPS = 6, SAMPLES = 3 * STEPS * STEPS * STEPS };
    static const uint8_t levels[STEPS] = {16, 48, 96, 144, 200, 255};
    uint8_t in[SAMPLES], out[SAMPLES];
    for (int i = 0; i < SAMPLES; i++)
        in[i] = levels[i / 3 / (i % 3 == 0 ? 1 : i % 3 == 1 ? STEPS : STEPS * STEPS) % STEPS];
    cmsUInt32Number format = gray ? TYPE_GRAY_8 : TYPE_RGB_8;
    cmsHTRANSFORM probe =
        cmsCreateTransform(from, format, to, format, INTENT_PERCEPTUAL, cmsFLAGS_NOOPTIMIZE);
    if (!probe)
        return false;
    cmsDoTransform(probe, in, out, gray ? SAMPLES : SAMPLES / 3);
    cmsDeleteTransform(probe);
    for (int i = 0; i < SAMPLES; i++)
        if (abs(in[i] - out[i]) > 2)
            return false;
    return true;
}

// 0 for colour, and for an image with fewer pixels than a 16-bit table has entries.
static size_t gray_table_bytes(gf_shape shape) {
    bool pays = gf_colours(shape) == 1 && (shape.depth == 8 || gf_pixel_count(shape) > UINT16_MAX);
    return pays ? (size_t)(shape.depth / 8) << shape.depth : 0;
}

static void tabulate_gray(cmsHTRANSFORM handle, int depth, uint8_t *levels) {
    for (int level = 0; level < 1 << depth; level++)
        gf_store_sample(levels, level, depth, (uint32_t)level);
    cmsDoTransform(handle, levels, levels, 1U << depth);
}

static bool build(gf_transform *transform, cmsHPROFILE from, cmsHPROFILE to, gf_shape stored, bool cmyk) {
    bool gray = gf_colours(stored) == 1, tabulated = gray_table_bytes(stored) > 0;
    struct gf_transform_state *state = transform->state;
    // The optimiser resamples to a coarse grid, which bands gray ramps and wastes 16 bits.
    cmsUInt32Number flags = !cmyk && (gray || stored.depth == 16) ? cmsFLAGS_NOOPTIMIZE : 0;
    stored.channels = tabulated ? 1 : stored.channels;
    cmsHTRANSFORM handle = connect(&state->trap, from, to, stored, cmyk, flags);
    if (!handle)
        return false;
    if (tabulated) {
        tabulate_gray(handle, stored.depth, state->gray_levels);
        transform->gray_levels = state->gray_levels;
    } else if (state->trap.caught) {
        transform->shaper = &state->trap.tables;
    } else {
        transform->by_rows = handle;
        return true;
    }
    cmsDeleteTransform(handle);
    return true;
}

// Leaves no way to convert if there is no need.
static bool ask_little_cms(gf_transform *transform, const gf_metadata *metadata, gf_shape stored, bool cmyk) {
    bool gray = gf_colours(stored) == 1;
    cmsHPROFILE from = has_profile(metadata, stored, cmyk)
                           ? cmsOpenProfileFromMem(metadata->icc.data, (cmsUInt32Number)metadata->icc.size)
                           : profile_of_tags(&metadata->colour, gray);
    cmsHPROFILE to =
        gray ? make_profile(curve_of_gamma(0), srgb_chromaticities, true) : cmsCreate_sRGBProfile();
    bool ok = from && to &&
              ((!cmyk && changes_nothing(from, to, gray)) || build(transform, from, to, stored, cmyk));
    if (from)
        cmsCloseProfile(from);
    if (to)
        cmsCloseProfile(to);
    return ok;
}

static bool recall_or_ask(gf_transform *transform, const gf_metadata *metadata, gf_shape stored, bool cmyk) {
    gf_shaper *tables = &transform->state->trap.tables;
    if (cmyk || gf_colours(stored) == 1 || stored.depth != 8 || !has_profile(metadata, stored, cmyk))
        return ask_little_cms(transform, metadata, stored, cmyk);
    gf_profile_kind kind = gf_recall_profile(metadata->icc, tables);
    transform->shaper = kind == GF_SHAPER_PROFILE ? tables : NULL;
    if (kind != GF_UNKNOWN_PROFILE)
        return true;
    bool ok = ask_little_cms(transform, metadata, stored, cmyk);
    if (ok && !transform->by_rows && errno != ENOMEM)
        gf_remember_profile(metadata->icc, transform->shaper ? GF_SHAPER_PROFILE : GF_LIKE_SRGB, tables);
    return ok;
}

bool gf_transform_init(gf_transform *transform, const gf_metadata *metadata, gf_shape stored, bool cmyk,
                       gf_error *error) {
    *transform = (gf_transform){0};
    if (!is_described(metadata, stored, cmyk))
        return true;
    transform->state = malloc(sizeof *transform->state + gray_table_bytes(stored));
    if (!transform->state)
        return gf_fail_memory(error);
    errno = 0; // Little CMS does not say why it failed
    bool ok = recall_or_ask(transform, metadata, stored, cmyk), short_of_memory = errno == ENOMEM;
    if (!transform->shaper && !transform->gray_levels && !transform->by_rows)
        gf_transform_free(transform);
    return ok || (short_of_memory ? gf_fail_memory(error)
                                  : gf_fail(error, GPUFILTER_BAD_FILE, "the colour profile is damaged"));
}

bool gf_transform_from_lab(gf_transform *transform, gf_error *error) {
    cmsHPROFILE lab = cmsCreateLab2Profile(NULL), srgb = cmsCreate_sRGBProfile();
    *transform = (gf_transform){0};
    if (lab && srgb)
        transform->by_rows = cmsCreateTransform(lab, TYPE_Lab_8, srgb, TYPE_RGB_8, INTENT_PERCEPTUAL, 0);
    if (lab)
        cmsCloseProfile(lab);
    if (srgb)
        cmsCloseProfile(srgb);
    return transform->by_rows || gf_fail_memory(error);
}

void gf_transform_row(const gf_transform *transform, const uint8_t *in, uint8_t *out, int width) {
    cmsDoTransform(transform->by_rows, in, out, (cmsUInt32Number)width);
}

void gf_transform_free(gf_transform *transform) {
    if (transform->by_rows)
        cmsDeleteTransform(transform->by_rows);
    free(transform->state);
    *transform = (gf_transform){0};
}

// Closes the profile.
static bool store(cmsHPROFILE profile, gf_bytes *icc, gf_error *error) {
    cmsUInt32Number size = 0;
    gf_bytes_free(icc);
    bool ok = (cmsSaveProfileToMem(profile, NULL, &size) || gf_fail_memory(error)) &&
              gf_bytes_append(icc, NULL, size, error) &&
              (cmsSaveProfileToMem(profile, icc->data, &size) || gf_fail_memory(error));
    cmsCloseProfile(profile);
    // The header holds the time of making, and the same command must give the same bytes.
    static const uint8_t first_of_2000[12] = {0x07, 0xD0, 0, 1, 0, 1};
    if (ok)
        memcpy(icc->data + 24, first_of_2000, sizeof first_of_2000);
    return ok;
}

bool gf_profile_from_tags(gf_metadata *metadata, gf_shape shape, gf_error *error) {
    if (has_profile(metadata, shape, false))
        return true;
    if (!is_described(metadata, shape, false)) {
        gf_bytes_free(&metadata->icc);
        return true;
    }
    cmsHPROFILE profile = profile_of_tags(&metadata->colour, gf_colours(shape) == 1);
    return profile ? store(profile, &metadata->icc, error)
                   : gf_fail(error, GPUFILTER_BAD_FILE, "the gamma or chromaticities make no sense");
}

// To within two levels, as in changes_nothing.
static bool is_srgb_curve(const cmsToneCurve *curve) {
    for (int level = 16; level < 256; level += 16) {
        double light = cmsEvalToneCurveFloat(curve, (float)level / 255);
        if (fabs(255 * gf_srgb_sample(light) - level) > 2.5)
            return false;
    }
    return true;
}

// What a profile of tables does to neutral samples.
static cmsToneCurve *measure_neutrals(cmsHPROFILE from, bool gray) {
    enum { POINTS = 256 };
    cmsHPROFILE linear = make_profile(curve_of_gamma(1), srgb_chromaticities, true);
    cmsHTRANSFORM probe = linear ? cmsCreateTransform(from, gray ? TYPE_GRAY_16 : TYPE_RGB_16, linear,
                                                      TYPE_GRAY_16, INTENT_PERCEPTUAL, cmsFLAGS_NOOPTIMIZE)
                                 : NULL;
    if (linear)
        cmsCloseProfile(linear);
    if (!probe)
        return NULL;
    cmsUInt16Number ramp[3 * POINTS], light[POINTS];
    for (int i = 0; i < 3 * POINTS; i++)
        ramp[i] = (cmsUInt16Number)(257 * (gray ? i % POINTS : i / 3));
    cmsDoTransform(probe, ramp, light, POINTS);
    cmsDeleteTransform(probe);
    return cmsBuildTabulatedToneCurve16(NULL, POINTS, light);
}

bool gf_recast_profile(gf_bytes *icc, bool gray, gf_error *error) {
    cmsHPROFILE from = cmsOpenProfileFromMem(icc->data, (cmsUInt32Number)icc->size);
    const cmsToneCurve *own =
        from && cmsGetPCS(from) == cmsSigXYZData && !cmsIsCLUT(from, INTENT_PERCEPTUAL, LCMS_USED_AS_INPUT)
            ? cmsReadTag(from, gray ? cmsSigGreenTRCTag : cmsSigGrayTRCTag)
            : NULL;
    cmsToneCurve *curve = own ? cmsDupToneCurve(own) : from ? measure_neutrals(from, !gray) : NULL;
    if (from)
        cmsCloseProfile(from);
    gf_bytes_free(icc);
    if (curve && is_srgb_curve(curve)) {
        cmsFreeToneCurve(curve);
        return true;
    }
    cmsHPROFILE to = make_profile(curve, srgb_chromaticities, gray);
    return to ? store(to, icc, error) : gf_fail(error, GPUFILTER_BAD_FILE, "the profile is damaged");
}

#else

static bool fail_missing(gf_error *error) {
    return gf_fail(error, GPUFILTER_UNSUPPORTED,
                   "converting its colours needs Little CMS 2, " GF_BUILD_AGAIN);
}

bool gf_transform_init(gf_transform *transform, const gf_metadata *metadata, gf_shape stored, bool cmyk,
                       gf_error *error) {
    *transform = (gf_transform){0};
    return !is_described(metadata, stored, cmyk) || fail_missing(error);
}

bool gf_transform_from_lab(gf_transform *transform, gf_error *error) {
    *transform = (gf_transform){0};
    return fail_missing(error);
}

// With no transform to be had, these two are never given one.
void gf_transform_row(const gf_transform *transform, const uint8_t *in, uint8_t *out, int width) { // NOLINT
    (void)transform, (void)in, (void)out, (void)width;
}

void gf_transform_free(gf_transform *transform) {
    (void)transform;
}

bool gf_profile_from_tags(gf_metadata *metadata, gf_shape shape, gf_error *error) {
    return has_profile(metadata, shape, false) || !is_described(metadata, shape, false) ||
           fail_missing(error);
}

bool gf_recast_profile(gf_bytes *icc, bool gray, gf_error *error) {
    (void)gray;
    gf_bytes_free(icc);
    return gf_fail(error, GPUFILTER_UNSUPPORTED, "this build has no Little CMS");
}

#endif
