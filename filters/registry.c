#include "filters/registry.h"

#include "filters/matrix_text.h"
#include "kernels/common/pixel_math.h"
#include <stdlib.h>
#include <string.h>
#include <strings.h>

// Defines lower_NAME, whose expression may use `step`, its `values`, `program` and `error`.
#define LOWERING(name, expression)                                                        \
    static bool lower_##name(const gf_step *step, gf_program *program, gf_error *error) { \
        const double *values = step->values;                                              \
        (void)values;                                                                     \
        return expression;                                                                \
    }

static double above(double sample, double max, double level) {
    return sample > level * (max / 255) ? max : 0;
}

static double inverted(double sample, double max, double unused) {
    (void)unused;
    return max - sample;
}

static double brightened(double sample, double max, double levels) {
    return sample + levels * (max / 255);
}

static double contrasted(double sample, double max, double factor) {
    return max / 2 + factor * (sample - max / 2);
}

static double gamma_corrected(double sample, double max, double gamma) {
    return max * pow(sample / max, 1 / gamma);
}

static bool saturate(gf_program *program, double factor, gf_error *error) {
    double red = (1 - factor) * GF_LUMA_RED / 65536, green = (1 - factor) * GF_LUMA_GREEN / 65536,
           blue = (1 - factor) * GF_LUMA_BLUE / 65536;
    const double rows[3][4] = {
        {red + factor, green, blue}, {red, green + factor, blue}, {red, green, blue + factor}};
    return gf_colours(program->shape) == 1 || gf_lower_colour_matrix(program, rows, error);
}

static const double sepia[3][4] = {{0.393, 0.769, 0.189}, {0.349, 0.686, 0.168}, {0.272, 0.534, 0.131}};

enum { OTSU = -1 };
enum { FLOP = 2, FLIP = 4 }; // as EXIF orientations

LOWERING(gray, gf_lower_gray(program, error))
LOWERING(blur, gf_lower_gaussian(program, values[0], error))
LOWERING(box, gf_lower_box(program, (int)values[0], error))
LOWERING(convolve, gf_lower_convolve(program, step->matrix, error))
LOWERING(sharpen, gf_lower_sharpen(program, values[0], values[1], values[2], error))
LOWERING(sobel, gf_lower_sobel(program, error))
LOWERING(median, gf_lower_median(program, (int)values[0], error))
LOWERING(erode, gf_lower_extreme(program, (int)values[0], false, error))
LOWERING(dilate, gf_lower_extreme(program, (int)values[0], true, error))
LOWERING(open, lower_erode(step, program, error) && lower_dilate(step, program, error))
LOWERING(close, lower_dilate(step, program, error) && lower_erode(step, program, error))
LOWERING(bilateral, gf_lower_bilateral(program, values[0], values[1], error))
LOWERING(threshold, gf_lower_gray(program, error) &&
                        (values[0] == OTSU ? gf_lower_from_histogram(program, gf_build_otsu, error)
                                           : gf_lower_curve(program, above, values[0], error)) &&
                        gf_end_as_bilevel(program, error))
LOWERING(adaptive_threshold, gf_lower_adaptive_threshold(program, (int)values[0], values[1], error))
LOWERING(invert, gf_lower_curve(program, inverted, 0, error))
LOWERING(brightness, gf_lower_curve(program, brightened, values[0], error))
LOWERING(contrast, gf_lower_curve(program, contrasted, values[0], error))
LOWERING(gamma, gf_lower_curve(program, gamma_corrected, values[0], error))
LOWERING(saturation, saturate(program, values[0], error))
LOWERING(sepia, gf_lower_colour_matrix(program, sepia, error))
LOWERING(color_matrix, gf_lower_colour_matrix(program, step->colour_rows, error))
LOWERING(equalize, gf_lower_from_histogram(program, gf_build_equalizer, error))
LOWERING(auto_contrast, gf_lower_from_histogram(program, gf_build_stretch, error))
LOWERING(resize, gf_resize_to(&step->geometry, program, error))
LOWERING(crop, gf_crop_to(&step->geometry, step->settings.gravity, program, error))
LOWERING(pad, gf_pad_to(&step->geometry, step->settings.gravity, program, error))
LOWERING(trim, gf_lower_trim(program, values[0], error))
LOWERING(deskew, gf_lower_deskew(program, error))
LOWERING(overlay, gf_lower_watermark(program, step->watermark, &step->settings, error))
LOWERING(canny, gf_lower_canny(program, values[0], values[1], error))
LOWERING(clahe, gf_lower_clahe(program, values[0], (int)values[1], error))
LOWERING(lut, gf_lower_cube(program, step->cube, error))
LOWERING(rotate, gf_lower_rotation(program, values[0], error))
LOWERING(flip, gf_lower_orientation(program, FLIP, error))
LOWERING(flop, gf_lower_orientation(program, FLOP, error))
LOWERING(flatten, gf_lower_flatten(program, error))

static bool parse_convolve(const char *argument, gf_step *step, gf_error *error) {
    step->matrix = calloc(1, sizeof *step->matrix);
    return step->matrix ? gf_matrix_from_argument(argument, step->matrix, error) : gf_fail_memory(error);
}

static bool parse_threshold(const char *argument, gf_step *step, gf_error *error) {
    step->values[0] = OTSU;
    return !strcasecmp(argument, "otsu") || gf_parse_parameters(argument, step, error) ||
           gf_fail(error, error->status, "%s, or otsu", error->message);
}

static bool parse_color_matrix(const char *argument, gf_step *step, gf_error *error) {
    return gf_colour_rows_from_argument(argument, step->colour_rows, error);
}

static bool parse_resize(const char *argument, gf_step *step, gf_error *error) {
    return gf_parse_resize(argument, &step->geometry, error);
}

static bool parse_crop(const char *argument, gf_step *step, gf_error *error) {
    return gf_parse_crop(argument, &step->geometry, error);
}

static bool parse_pad(const char *argument, gf_step *step, gf_error *error) {
    return gf_parse_pad(argument, &step->geometry, error);
}

static bool names_file(const char *argument, gf_error *error) {
    return (*argument == '@' && argument[1]) ||
           gf_fail(error, GPUFILTER_BAD_ARGUMENT, "it takes @ and then a file's name");
}

static bool parse_overlay(const char *argument, gf_step *step, gf_error *error) {
    return names_file(argument, error) && gf_watermark_load(argument + 1, &step->watermark, error);
}

static bool parse_lut(const char *argument, gf_step *step, gf_error *error) {
    return names_file(argument, error) && gf_cube_load(argument + 1, &step->cube, error);
}

void gf_step_free(gf_step *step) {
    free(step->matrix);
    free(step->cube);
    gf_watermark_free(step->watermark);
}

#define RADIUS(least, most) \
    { "R", least, most, .whole = true }
#define SIGMA \
    { "SIGMA", 0, GF_MAX_RADIUS / 3.0 }

#define SEES_HIDDEN_COLOUR "It sees the colour hidden under transparent pixels, unless --flatten comes first."

static const gf_filter filters[] = {
    {{"gray", "", "remove colour",
      "Exactly (19595 R + 38470 G + 7471 B + 32768) >> 16, as Pillow's convert(\"L\"). The output has one "
      "colour channel, and keeps alpha.",
      ""},
     .lower = lower_gray},
    {{"blur", "SIGMA", "Gaussian blur",
      "Near a normalised Gaussian of radius ceil(3 SIGMA), with SIGMA from 0 to 333.33 pixels. Alpha is "
      "blurred, and colour is weighted by it.",
      "2"},
     {SIGMA},
     .lower = lower_blur,
     .mixes_light = true},
    {{"box", "R", "mean of a square",
      "The exact mean of the square of side 2R+1, with R from 0 to 1000. Alpha is averaged, and colour is "
      "weighted by it.",
      "3"},
     {RADIUS(0, GF_MAX_RADIUS)},
     .lower = lower_box,
     .mixes_light = true},
    {{"convolve", "KERNEL", "rows of weights, a named kernel or @FILE",
      "KERNEL is rows such as '1,2,1;2,4,2;1,2,1', a name (sharpen, emboss, edge, laplacian) or @FILE. Sides "
      "are odd, up to 63. It is applied as written (correlation) and divided by its sum, unless that is 0. A "
      "suffix such as /16+128 sets the divisor and adds an offset. Exact for whole weights, else "
      "near. " SEES_HIDDEN_COLOUR,
      "1,2,1;2,4,2;1,2,1"},
     .parse = parse_convolve,
     .lower = lower_convolve},
    {{"sharpen", "SIGMA[,AMOUNT[,THRESHOLD]]", "unsharp mask",
      "Near x + AMOUNT (x - b), where b is the result of --blur SIGMA, for samples that differ from b by "
      "THRESHOLD levels or more. SIGMA goes up to 333.33, AMOUNT to 100 (default 1) and THRESHOLD to 255 "
      "(default 0).",
      "1,1.5"},
     {SIGMA, {"AMOUNT", 0, 100, .optional = true, .fallback = 1}, {"THRESHOLD", 0, 255, .optional = true}},
     .lower = lower_sharpen},
    {{"sobel", "", "strength of edges", "sqrt(gx^2 + gy^2) of the 3x3 Sobel pair, for each colour channel.",
      ""},
     .lower = lower_sobel},
    {{"median", "R", "median of a square; removes specks",
      "The median of the square of side 2R+1, for each colour channel, with R from 0 to 30. The time grows "
      "with R; on the CPU at 8 bits, little beyond R = 5. " SEES_HIDDEN_COLOUR,
      "1"},
     {RADIUS(0, GF_MAX_WINDOW_RADIUS)},
     .lower = lower_median},
    {{"erode", "R", "darkest of a square",
      "The least sample in the square of side 2R+1, for each colour channel, with R from 0 to 1000.", "2"},
     {RADIUS(0, GF_MAX_RADIUS)},
     .lower = lower_erode},
    {{"dilate", "R", "brightest of a square",
      "The largest sample in the square of side 2R+1, for each colour channel, with R from 0 to 1000.", "2"},
     {RADIUS(0, GF_MAX_RADIUS)},
     .lower = lower_dilate},
    {{"open", "R", "remove small bright details", "--erode R and then --dilate R, with R from 0 to 1000.",
      "3"},
     {RADIUS(0, GF_MAX_RADIUS)},
     .lower = lower_open},
    {{"close", "R", "remove small dark details", "--dilate R and then --erode R, with R from 0 to 1000.",
      "3"},
     {RADIUS(0, GF_MAX_RADIUS)},
     .lower = lower_close},
    {{"bilateral", "SIGMA_SPACE,SIGMA_RANGE", "smooth, but keep edges",
      "Near the mean of the disc of radius ceil(2 SIGMA_SPACE), with weights exp(-d^2 / (2 SIGMA_SPACE^2) - "
      "v^2 / (2 SIGMA_RANGE^2)). d is a pixel's distance from the centre, and v its differences from the "
      "centre's colours, summed, as in OpenCV. SIGMA_SPACE goes up to 15 pixels and SIGMA_RANGE to 1000 "
      "levels. " SEES_HIDDEN_COLOUR,
      "2,60"},
     {{"SIGMA_SPACE", 0, GF_MAX_WINDOW_RADIUS / 2.0}, {"SIGMA_RANGE", 0, 1000}},
     .lower = lower_bilateral},
    {{"threshold", "N|otsu", "black and white, by one level",
      "Gray first, then white where above N, from 0 to 255. otsu picks the level that best splits the "
      "histogram in two. Without alpha, the result has 8 bits, and a PNG of it has 1.",
      "otsu"},
     {{"N", 0, 255}},
     .parse = parse_threshold,
     .lower = lower_threshold},
    {{"adaptive-threshold", "R[,OFFSET]", "black and white, for uneven light",
      "Gray first, then white where above the --box R mean minus OFFSET. R is from 1 to 1000, and OFFSET "
      "from -255 to 255 (default 10). Without alpha, the result has 8 bits, and a PNG of it has 1.",
      "15"},
     {RADIUS(1, GF_MAX_RADIUS), {"OFFSET", -255, 255, .optional = true, .fallback = 10}},
     .lower = lower_adaptive_threshold},
    {{"invert", "", "negative", "255 - x.", ""}, .lower = lower_invert},
    {{"brightness", "N", "add N levels", "x + N, with N from -255 to 255.", "40"},
     {{"N", -255, 255}},
     .lower = lower_brightness},
    {{"contrast", "F", "stretch around mid-gray; 1 changes nothing",
      "127.5 + F (x - 127.5), with F from 0 to 100.", "1.5"},
     {{"F", 0, 100}},
     .lower = lower_contrast},
    {{"gamma", "G", "above 1 lightens the mid-tones",
      "255 (x / 255)^(1 / G), with G from 0.01 to 100, as ImageMagick's -gamma.", "2.2"},
     {{"G", 0.01, 100}},
     .lower = lower_gamma},
    {{"saturation", "F", "0 is gray; 1 changes nothing",
      "Near y + F (x - y), where y is the pixel's gray, with F from 0 to 30. A gray image stays as it is.",
      "1.8"},
     {{"F", 0, GF_MAX_COLOUR_WEIGHT}},
     .lower = lower_saturation},
    {{"sepia", "", "brown tones",
      "--color-matrix '.393,.769,.189;.349,.686,.168;.272,.534,.131', as CSS's sepia(1).", ""},
     .lower = lower_sepia},
    {{"color-matrix", "M", "mix the channels",
      "Near the product of M and (R, G, B). M is three rows, for the new red, green and blue, or @FILE. Each "
      "has three weights from -30 to 30, and may have an offset in levels as a fourth. A gray image becomes "
      "RGB first.",
      "0,0,1;0,1,0;1,0,0"},
     .parse = parse_color_matrix,
     .lower = lower_color_matrix},
    {{"equalize", "", "flatten the histogram",
      "The darkest value becomes 0, and each other becomes 255 times the share of the remaining samples that "
      "are no brighter, as OpenCV's equalizeHist. One histogram and one table serve all colour channels. "
      "Fully transparent pixels are not counted.",
      ""},
     .lower = lower_equalize},
    {{"auto-contrast", "", "stretch to the full range",
      "The darkest sample becomes 0 and the brightest 255, linearly. One table serves all colour channels, "
      "so grays stay gray. Fully transparent pixels are not counted.",
      ""},
     .lower = lower_auto_contrast},
    {{"resize", "GEOMETRY[,METHOD]", "WxH fit, WxH! exact, WxH^ cover, WxH> shrink",
      "WxH fits inside that size, WxH! is exactly it, WxH^ covers it and WxH> only shrinks; also W or Wx, xH "
      "and "
      "N%. A side that follows from the other is rounded half up. METHOD is lanczos (default), bicubic, "
      "bilinear, box or nearest. Opaque 8-bit images equal Pillow's Image.resize, sample for sample, with "
      "the horizontal pass first. Later versions of Pillow swap the passes for some shapes, and so round "
      "differently; --pillow follows them. Alpha "
      "is resized, and colour is weighted by it.",
      "40%"},
     .parse = parse_resize,
     .lower = lower_resize,
     .mixes_light = true},
    {{"crop", "WxH[+X+Y]|W:H", "cut out a part of that size or shape",
      "Keeps W by H pixels, from X,Y or else where --gravity says; the centre is rounded towards the top "
      "left. An image that does not hold all of them fails. W:H is the largest part of that shape.",
      "224x224"},
     .parse = parse_crop,
     .lower = lower_crop},
    {{"rotate", "DEGREES", "turn clockwise",
      "Multiples of 90 only move pixels. Any other angle is bicubic, with colour weighted by alpha: the "
      "canvas grows to hold the image, and is filled with --background.",
      "90"},
     {{"DEGREES", -36000, 36000}},
     .lower = lower_rotate},
    {{"flip", "", "mirror top to bottom", "Reverses the order of the rows.", ""}, .lower = lower_flip},
    {{"flop", "", "mirror left to right", "Reverses each row.", ""}, .lower = lower_flop},
    {{"flatten", "", "lay on the --background",
      "Composites the image on --background, which is white by default, and removes alpha.", ""},
     .lower = lower_flatten},
    {{"pad", "WxH|W:H", "put on a canvas of that size or shape",
      "Lays the image on a canvas of --background, where --gravity says. W:H is the smallest canvas of that "
      "shape. It never crops: a side that is already longer stays. Only --background transparent leaves the "
      "result with alpha.",
      "1:1"},
     .parse = parse_pad,
     .lower = lower_pad},
    {{"trim", "LEVELS", "cut off a plain border",
      "Removes outer rows and columns whose samples are all within LEVELS, from 0 to 255, of the top left "
      "pixel's. If that is transparent, only alpha counts. An animation keeps what any frame needs. A blank "
      "image fails.",
      "10"},
     {{"LEVELS", 0, 255}},
     .lower = lower_trim,
     .looks = true},
    {{"deskew", "", "straighten lines of text",
      "Finds the slope of the text, up to 15 degrees and to within 0.2, and undoes it as --rotate does, but "
      "at the same size. A page without lines is left alone. A 1-bit page comes out gray, unless --threshold "
      "follows.",
      ""},
     .lower = lower_deskew,
     .looks = true},
    {{"overlay", "@FILE", "lay a picture on top, such as a watermark",
      "Composites the picture over the image, where --gravity says, --margin pixels from the edge and at "
      "--opacity. --overlay-width scales it to a share of the image's width. It may have up to 100 "
      "megapixels, and is laid on as sRGB, so add --strip for its colours to be right on a wide-gamut photo. "
      "What passes the image's edge is cut off.",
      "@logo.png"},
     .parse = parse_overlay,
     .lower = lower_overlay,
     .mixes_light = true},
    {{"canny", "LOW,HIGH", "thin edges, white on black",
      "Gray at 8 bits first, then equal to OpenCV's Canny with its defaults, whatever --border says. Edges "
      "start where |gx| + |gy| is above HIGH, and go on while it is above LOW, each from 0 to "
      "2040. " SEES_HIDDEN_COLOUR,
      "50,150"},
     {{"LOW", 0, 2040}, {"HIGH", 0, 2040}},
     .lower = lower_canny},
    {{"clahe", "CLIP[,TILES]", "local contrast",
      "Equalises each of TILES by TILES parts (8, at most 64), with no bin above CLIP times the mean (up to "
      "256; 0 for no limit), and blends between them. On 8-bit gray it is within 1 level of OpenCV's. Colour "
      "gets the change of its gray added to each channel. 16-bit images have 256 bins "
      "too. " SEES_HIDDEN_COLOUR,
      "3"},
     {{"CLIP", 0, 256}, {"TILES", 1, 64, .whole = true, .optional = true, .fallback = 8}},
     .lower = lower_clahe},
    {{"lut", "@FILE", "apply a .cube colour table",
      "Near the tetrahedral interpolation of a .cube file, as Adobe's and Resolve's programs write them: a "
      "3D table, 1D curves, or both, with any domain, in up to 128 MiB. A gray image becomes RGB first.",
      "@look.cube"},
     .parse = parse_lut,
     .lower = lower_lut},
};

const gf_filter *gf_filter_at(size_t index) {
    return index < GF_COUNT(filters) ? &filters[index] : NULL;
}

const gpufilter_filter_info *gpufilter_filter_at(size_t index) {
    return index < GF_COUNT(filters) ? &filters[index].info : NULL;
}
