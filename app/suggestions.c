#include "app/suggestions.h"

#include "app/arguments.h"
#include <string.h>
#include <strings.h>

enum { LONGEST_NAME = 32 };

// Levenshtein's distance, where swapping neighbours is also one edit.
static size_t edit_distance(const char *a, const char *b) {
    size_t rows = strnlen(a, LONGEST_NAME), columns = strnlen(b, LONGEST_NAME),
           cost[LONGEST_NAME + 1][LONGEST_NAME + 1];
    for (size_t i = 0; i <= rows; i++)
        for (size_t j = 0; j <= columns; j++) {
            size_t best = i && j ? cost[i - 1][j - 1] + ((a[i - 1] | 0x20) != (b[j - 1] | 0x20)) : i + j;
            if (i && cost[i - 1][j] < best)
                best = cost[i - 1][j] + 1;
            if (j && cost[i][j - 1] < best)
                best = cost[i][j - 1] + 1;
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1] && cost[i - 2][j - 2] < best)
                best = cost[i - 2][j - 2] + 1;
            cost[i][j] = best;
        }
    return cost[rows][columns];
}

const char *advice_on(const char *name) {
    static const char *const advice[][2] = {
        {"auto-orient autorot orient", "photos are turned upright by default, so leave it out"},
        {"repage", "there is no page geometry to reset, so leave it out"},
        {"colorspace type", "use --gray for Gray, or --strip to convert to sRGB"},
        {"profile", "profiles are kept; --strip converts to sRGB and drops all metadata"},
        {"thumbnail", "use --resize WxH, with --strip to drop the metadata"},
        {"scale", "use --resize GEOMETRY,box"},
        {"sample", "use --resize GEOMETRY,nearest"},
        {"geometry adaptive-resize size width height", "use --resize GEOMETRY"},
        {"filter", "the method follows the size, as in --resize 50%,bicubic"},
        {"extent shave frame", "--crop cuts and --pad extends, both where --gravity says"},
        {"bordercolor", "use --background COLOUR with --pad"},
        {"fuzz", "the tolerance follows, as in --trim 10"},
        {"density units", "use --dpi N"},
        {"interlace", "use --progressive"},
        {"composite watermark dissolve", "use --overlay @FILE, after --gravity and --opacity"},
        {"clut hald-clut", "use --lut @FILE.cube"},
        {"negate", "use --invert"},
        {"unsharp", "use --sharpen SIGMA,AMOUNT"},
        {"gaussian-blur gaussian", "use --blur SIGMA"},
        {"monochrome", "use --threshold otsu, which does not dither"},
        {"auto-threshold", "use --threshold otsu"},
        {"lat", "use --adaptive-threshold R,OFFSET"},
        {"normalize auto-level contrast-stretch linear-stretch", "use --auto-contrast, which clips nothing"},
        {"level brightness-contrast", "use --brightness N, --contrast F and --gamma G"},
        {"modulate", "use --saturation F and --brightness N"},
        {"sepia-tone", "use --sepia"},
        {"despeckle statistic", "use --median R"},
        {"morphology", "use --erode R, --dilate R, --open R, --close R or --convolve KERNEL"},
        {"bilateral-blur", "use --bilateral SIGMA_SPACE,SIGMA_RANGE"},
        {"edge", "use --sobel, or --convolve edge"},
        {"emboss", "use --convolve emboss"},
        {"recolor", "use --color-matrix M"},
        {"transpose", "use --rotate 90 --flop"},
        {"transverse", "use --rotate 90 --flip"},
        {"alpha matte", "--flatten removes alpha, and --channels rgba adds it"},
        {"virtual-pixel", "use --border clamp|mirror|zero"},
        {"sampling-factor", "use --subsampling 420|422|444"},
        {"path output write", "name the output file or folder last, after the inputs"},
        {"recursive", "folders are walked by default, so leave it out"},
        {"overwrite", "outputs are replaced by default; --in-place replaces the inputs"},
        {"limit", "use --max-memory, --max-pixels or --threads"},
        {"border resample compress dither channel annotate define auto-gamma motion-blur",
         "gpufilter has nothing like ImageMagick's option of that name"},
    };
    for (size_t i = 0; i < COUNT(advice); i++)
        for (const char *word = advice[i][0]; *word; word += strspn(word, " ")) {
            size_t length = strcspn(word, " ");
            if (strlen(name) == length && !strncasecmp(name, word, length))
                return advice[i][1];
            word += length;
        }
    return NULL;
}

static bool starts_with(const char *text, const char *start) {
    return !strncmp(text, start, strlen(start));
}

// A slip of the fingers, or one name that starts the other, as with "grayscale". Anything looser finds
// opposites, such as --strip for --no-strip.
static void consider(const char *name, const char *candidate, const char **best, size_t *least) {
    size_t distance = edit_distance(name, candidate), length = strlen(name);
    if (distance > (length < 7 ? 1U : 2U)) {
        if (length < 3 || (!starts_with(name, candidate) && !starts_with(candidate, name)))
            return;
        distance += 2;
    }
    if (distance < *least) {
        *least = distance;
        *best = candidate;
    }
}

const char *nearest_name(const char *name) {
    const char *best = NULL;
    size_t least = SIZE_MAX;
    for (size_t i = 0; gpufilter_filter_at(i); i++)
        consider(name, gpufilter_filter_at(i)->name, &best, &least);
    for (size_t i = 0; option_at(i); i++)
        if (option_at(i)->name)
            consider(name, option_at(i)->name, &best, &least);
    return best;
}
