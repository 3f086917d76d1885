// The public functions that compare pixels in memory.
#include "engine/compare/compare.h"

static bool view_pair(const gpufilter_image *a, const gpufilter_image *b, double tolerance, gf_frame *frames,
                      gf_error *error) {
    return gf_frame_of(a, "first image", &frames[0], error) &&
           gf_frame_of(b, "second image", &frames[1], error) &&
           (tolerance >= 0 || gf_fail(error, GPUFILTER_BAD_ARGUMENT, "the tolerance must be 0 or more"));
}

gpufilter_status gpufilter_compare(const gpufilter_image *a, const gpufilter_image *b, double tolerance,
                                   gpufilter_difference *difference, gpufilter_error *error) {
    gf_error failure;
    gf_frame frames[2];
    if (!view_pair(a, b, tolerance, frames, &failure))
        return gf_conclude(false, &failure, error);
    gf_comparison how = {tolerance};
    gf_difference found = gf_compare(&frames[0], &frames[1], how);
    bool ok = found.largest == 0 ||
              gf_add_dissimilarity(&frames[0], &frames[1], &how, frames->pixels.span, &found, &failure);
    gpufilter_difference all = {sizeof all, found.pixels, found.largest,
                                gf_psnr(gf_mean_square(frames[0].shape, frames[1].shape, &found)),
                                1 - found.dissimilarity};
    gf_export_struct(difference, &all, sizeof all);
    return gf_conclude(ok, &failure, error);
}

gpufilter_status gpufilter_heatmap(const gpufilter_image *a, const gpufilter_image *b, double tolerance,
                                   int shrink, gpufilter_image *map, gpufilter_error *error) {
    gf_error failure;
    gf_frame frames[2], drawn = {0};
    bool ok = view_pair(a, b, tolerance, frames, &failure) &&
              ((map && shrink >= 1 && shrink <= GF_MAX_SIDE) ||
               gf_fail(&failure, GPUFILTER_BAD_ARGUMENT, "it needs a map, and a shrink from 1 to %d",
                       GF_MAX_SIDE)) &&
              gf_draw_heatmap(&frames[0], &frames[1], (gf_comparison){tolerance}, shrink, &drawn, &failure);
    if (map)
        *map = ok ? gf_image_of(&drawn) : (gpufilter_image){0};
    return gf_conclude(ok, &failure, error);
}
