// The operations that filters are made of. Each appends primitives to a program, or nothing when it would
// change nothing.
#pragma once
#include "filters/program.h"
#include "kernels/common/shaper.h"

enum { GF_MAX_RADIUS = 1000, GF_MAX_KERNEL_SIDE = 63, GF_MAX_WINDOW_RADIUS = 30, GF_MAX_COLOUR_WEIGHT = 30 };

typedef struct {
    bool for_colour; // set before reading: three rows of three or four, not a kernel
    int width, height;
    double divisor, offset;
    double weights[GF_MAX_KERNEL_SIDE * GF_MAX_KERNEL_SIDE]; // by rows
} gf_matrix;

// Alpha that has no place in `channels` is flattened on the background.
bool gf_lower_type(gf_program *program, int channels, int depth, gf_error *error);
bool gf_lower_gray(gf_program *program, gf_error *error);
bool gf_lower_flatten(gf_program *program, gf_error *error);
// Keeps the colours that were under it.
bool gf_lower_drop_alpha(gf_program *program, gf_error *error);
// Always adds a stage.
bool gf_lower_copy(gf_program *program, gf_error *error);

bool gf_lower_gaussian(gf_program *program, double sigma, gf_error *error);
bool gf_lower_box(gf_program *program, int radius, gf_error *error);

// Fails when the weights cannot be held precisely enough at either depth.
bool gf_check_matrix(const gf_matrix *matrix, gf_error *error);
bool gf_lower_convolve(gf_program *program, const gf_matrix *matrix, gf_error *error);

// Turns upright an image that has this EXIF orientation, 1 to 8.
bool gf_lower_orientation(gf_program *program, int orientation, gf_error *error);
bool gf_is_turn(const gf_stage *stage);
bool gf_is_crop(const gf_stage *stage);
bool gf_lower_crop(gf_program *program, int left, int top, int width, int height, gf_error *error);

typedef enum { GF_LANCZOS, GF_BICUBIC, GF_BILINEAR, GF_BOX, GF_NEAREST } gf_resize_method;
bool gf_lower_resize(gf_program *program, int width, int height, gf_resize_method method, gf_error *error);
// Makes a stage that resamples give only these positions along its axis.
void gf_resample_only(gf_stage *stage, int first, int count);

// Adds the colour or the alpha that the image lacks for this fill.
bool gf_lower_room_for(gf_program *program, gf_colour fill, gf_error *error);
uint32_t gf_fill_sample(gf_colour fill, gf_shape shape, int channel);
// Puts the image at the region's corner, on a canvas of the region's size.
bool gf_lower_pad(gf_program *program, gf_box place, gf_colour fill, gf_error *error);
// Both clockwise. A tilt is at most 45 degrees.
bool gf_lower_rotation(gf_program *program, double degrees, gf_error *error);
bool gf_lower_tilt(gf_program *program, double degrees, bool grows, gf_error *error);
bool gf_lower_trim(gf_program *program, double levels, gf_error *error);
bool gf_lower_deskew(gf_program *program, gf_error *error);
// The picture has the image's colours and depth, and alpha. It may pass the image's edges.
bool gf_lower_overlay(gf_program *program, const gf_frame *picture, int left, int top, double opacity,
                      gf_error *error);

bool gf_lower_to_linear(gf_program *program, gf_error *error);
bool gf_lower_from_linear(gf_program *program, int depth, gf_error *error);

bool gf_lower_sharpen(gf_program *program, double sigma, double amount, double threshold, gf_error *error);
bool gf_lower_adaptive_threshold(gf_program *program, int radius, double offset, gf_error *error);
bool gf_lower_sobel(gf_program *program, gf_error *error);
bool gf_lower_canny(gf_program *program, double low, double high, gf_error *error);
bool gf_lower_clahe(gf_program *program, double clip, int tiles, gf_error *error);
bool gf_lower_median(gf_program *program, int radius, gf_error *error);
bool gf_lower_extreme(gf_program *program, int radius, bool greatest, gf_error *error);
bool gf_lower_bilateral(gf_program *program, double sigma_space, double sigma_range, gf_error *error);

// Each row is three weights and an offset in levels.
bool gf_lower_colour_matrix(gf_program *program, const double rows[3][4], gf_error *error);

// For 8-bit RGB, with or without alpha.
bool gf_lower_shaper(gf_program *program, const gf_shaper *tables, gf_error *error);

// Returns the table to fill, or NULL on failure.
uint8_t *gf_lower_lookup(gf_program *program, gf_error *error);
typedef double gf_curve(double sample, double max, double parameter);
bool gf_lower_curve(gf_program *program, gf_curve *curve, double parameter, gf_error *error);
bool gf_lower_from_histogram(gf_program *program, gf_table_builder *build, gf_error *error);
gf_table_builder gf_build_equalizer, gf_build_stretch, gf_build_otsu;

// After a threshold. An opaque result goes on at 8 bits, as it would after a trip through a 1-bit PNG.
bool gf_end_as_bilevel(gf_program *program, gf_error *error);
