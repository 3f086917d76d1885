#include "engine/tensor/form.h"

#include "core/frame.h"
#include "filters/geometry.h"
#include <math.h>
#include <string.h>

enum { MOST_PATCH_SIDE = 1024, MOST_MERGED = 32, MOST_FRAMES = 64, MOST_ASPECT = 200 };

// Rounds to a 16-bit float with so many bits of fraction, ties to even.
static uint32_t narrow_float(float value, int fraction_bits) {
    int bias = (1 << (14 - fraction_bits)) - 1;
    uint32_t sign = signbit(value) ? 0x8000 : 0, infinity = (uint32_t)(2 * bias + 1) << fraction_bits;
    if (isinf(value))
        return sign | infinity;
    int exponent = value == 0 ? 1 - bias : GF_MAX(ilogbf(value), 1 - bias);
    // The significand's leading one adds the last 1 to the exponent's field, and so does a carry.
    uint32_t bits = ((uint32_t)(exponent + bias - 1) << fraction_bits) +
                    (uint32_t)rint(ldexp(fabsf(value), fraction_bits - exponent));
    return sign | GF_MIN(bits, infinity);
}

static uint32_t element_of(const gpufilter_tensor_spec *spec, int channel, int level) {
    if (spec->element == GPUFILTER_UINT8)
        return (uint32_t)level;
    float value = ((float)(level * spec->scale) - (float)spec->mean[channel]) / (float)spec->std[channel];
    if (spec->element != GPUFILTER_FLOAT32)
        return narrow_float(value, spec->element == GPUFILTER_FLOAT16 ? 10 : 7);
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static bool complete_numbers(gpufilter_tensor_spec *spec, gf_error *error) {
    spec->scale = spec->scale != 0 ? spec->scale : 1.0 / 255;
    bool ok = isfinite((float)(255 * spec->scale));
    for (int c = 0; c < GF_TENSOR_CHANNELS; c++) {
        spec->std[c] = spec->std[c] != 0 ? spec->std[c] : 1;
        ok &= isfinite((float)spec->mean[c]) && isfinite((float)spec->std[c]) && (float)spec->std[c] != 0;
    }
    return ok ||
           gf_fail(error, GPUFILTER_BAD_ARGUMENT, "the scale, mean and std must be within float32's range");
}

static bool complete_patches(gpufilter_tensor_spec *spec, gf_error *error) {
    spec->merge = spec->merge ? spec->merge : 1;
    spec->frames = spec->frames ? spec->frames : 1;
    return gf_check_range(spec->patch, 1, MOST_PATCH_SIDE, "patch", error) &&
           gf_check_range(spec->merge, 1, MOST_MERGED, "merge", error) &&
           gf_check_range(spec->frames, 1, MOST_FRAMES, "frames", error) &&
           gf_check_range(spec->most_pixels, 1, INT32_MAX, "most_pixels", error) &&
           gf_check_range(spec->least_pixels, 0, spec->most_pixels, "least_pixels", error) &&
           ((spec->stretch && !spec->width) ||
            gf_fail(error, GPUFILTER_BAD_ARGUMENT, "patches need a `stretch`, and no width or height"));
}

bool gf_tensor_form_init(gf_tensor_form *form, const gpufilter_tensor_spec *callers, gf_error *error) {
    static const int element_bytes[] = {
        [GPUFILTER_FLOAT32] = 4, [GPUFILTER_FLOAT16] = 2, [GPUFILTER_BFLOAT16] = 2, [GPUFILTER_UINT8] = 1};
    gpufilter_tensor_spec *spec = &form->spec;
    gf_import_struct(spec, sizeof *spec, callers);
    spec->channels = spec->channels ? spec->channels : GF_TENSOR_CHANNELS;
    if (spec->channels != 1 && spec->channels != GF_TENSOR_CHANNELS)
        return gf_fail(error, GPUFILTER_BAD_ARGUMENT, "a tensor's channels must be 1 or 3");
    if (!gf_check_range(spec->element, 0, GPUFILTER_UINT8, "element", error) ||
        !gf_check_range(spec->layout, 0, GPUFILTER_PATCHES, "layout", error) ||
        !gf_check_range(spec->width, spec->height != 0, GF_MAX_SIDE, "width", error) ||
        !gf_check_range(spec->height, spec->width != 0, GF_MAX_SIDE, "height", error) ||
        !complete_numbers(spec, error) ||
        (spec->layout == GPUFILTER_PATCHES && !complete_patches(spec, error)))
        return false;
    form->stretches = spec->stretch != NULL;
    if (spec->stretch && !gf_parse_method(spec->stretch, &form->method, error))
        return false;
    spec->stretch = NULL; // it is the caller's
    form->element_bytes = element_bytes[spec->element];
    for (int c = 0; c < GF_TENSOR_CHANNELS; c++)
        for (int level = 0; level < GF_TENSOR_LEVELS; level++)
            form->elements[c][level] = element_of(spec, c, level);
    return true;
}

// Qwen2-VL's rule (Wang et al. 2024), with its order of floating-point operations.
bool gf_fit_to_patches(const gf_tensor_form *form, gf_shape *shape, gf_error *error) {
    const gpufilter_tensor_spec *spec = &form->spec;
    double group = spec->patch * spec->merge, width = shape->width, height = shape->height;
    if (GF_MAX(width, height) / GF_MIN(width, height) > MOST_ASPECT)
        return gf_fail(error, GPUFILTER_LIMIT,
                       "%dx%d has one side over %d times the other, too thin for patches", shape->width,
                       shape->height, MOST_ASPECT);
    double across = rint(width / group), down = rint(height / group), pixels = across * down * group * group;
    if (pixels > (double)spec->most_pixels) {
        double shrink = sqrt(width * height / (double)spec->most_pixels);
        across = GF_MAX(floor(width / shrink / group), 1);
        down = GF_MAX(floor(height / shrink / group), 1);
    } else if (pixels < (double)spec->least_pixels) {
        double grow = sqrt((double)spec->least_pixels / (width * height));
        across = ceil(width * grow / group);
        down = ceil(height * grow / group);
    }
    if (across == 0 || down == 0)
        return gf_fail(error, GPUFILTER_LIMIT, "%dx%d is too small for patches", shape->width, shape->height);
    shape->width = (int)(across * group);
    shape->height = (int)(down * group);
    return true;
}

gf_tensor_params gf_tensor_layout(const gf_tensor_form *form, gf_shape shape) {
    const gpufilter_tensor_spec *spec = &form->spec;
    if (spec->layout == GPUFILTER_NCHW)
        return (gf_tensor_params){form->element_bytes, 1, gf_pixel_count(shape), .frames = 1};
    if (spec->layout == GPUFILTER_NHWC)
        return (gf_tensor_params){form->element_bytes, spec->channels, 1, .frames = 1};
    size_t area = (size_t)spec->patch * (size_t)spec->patch;
    return (gf_tensor_params){
        form->element_bytes, 1, area * (size_t)spec->frames, area, spec->frames, spec->patch, spec->merge};
}

size_t gf_tensor_bytes(const gf_tensor_form *form, gf_shape shape) {
    int copies = gf_tensor_layout(form, shape).frames;
    return gf_multiply_sizes(gf_pixel_count(shape),
                             (size_t)form->spec.channels * (size_t)(copies * form->element_bytes));
}
