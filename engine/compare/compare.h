// Compares two images, and draws where they differ. They may differ in size and type: gray counts as RGB, and
// no alpha as opaque.
#pragma once
#include "core/frame.h"

// What is said of a row depends on so many above and below it.
enum { GF_COMPARE_REACH = 10 };

typedef struct {
    double tolerance; // in levels: a pixel differs when a sample is off by more
    bool exact;       // colour counts even where both alphas are 0
    bool ignores_antialiasing;
    const gpufilter_box *ignored;
    size_t ignored_count;
} gf_comparison;

// Boxes around clusters of pixels. No two lie within `gap` of each other.
typedef struct {
    gpufilter_box *boxes; // room for GPUFILTER_MAX_BOXES, or NULL if they are not wanted
    int count, gap;
    // What one image alone has, beside the other and below it. Together they would enclose every other box.
    gpufilter_box strips[2];
} gf_clusters;

typedef struct {
    uint64_t pixels; // that differ; those in one image alone always do
    int first_x, first_y;
    gf_clusters clusters;
    // These cover the part that both images have.
    double largest;       // in levels
    double squares[4];    // of the differences at 16 bits, by channel of RGBA
    double dissimilarity; // 1 - SSIM
} gf_difference;

// Whole frames, with no SSIM and no boxes.
gf_difference gf_compare(const gf_frame *a, const gf_frame *b, gf_comparison how);
// These add to `found`. Spans come in order, and each frame holds what it has of their reach.
void gf_compare_rows(const gf_frame *a, const gf_frame *b, const gf_comparison *how, gf_span rows,
                     gf_difference *found);
bool gf_add_dissimilarity(const gf_frame *a, const gf_frame *b, const gf_comparison *how, gf_span rows,
                          gf_difference *found, gf_error *error);
// In levels.
double gf_mean_square(gf_shape a, gf_shape b, const gf_difference *found);
double gf_psnr(double mean_square);

// Adds a run of pixels in one row.
void gf_clusters_add(gf_clusters *clusters, gpufilter_box run);
void gf_clusters_add_to_strip(gf_clusters *clusters, bool below, gpufilter_box run);
// Lists the boxes and the strips, from the top down.
void gf_clusters_finish(gf_clusters *clusters);

// As gpufilter_heatmap.
bool gf_draw_heatmap(const gf_frame *a, const gf_frame *b, gf_comparison how, int shrink, gf_frame *map,
                     gf_error *error);
