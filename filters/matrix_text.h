// Reads convolution kernels: typed rows, names, and files as people save them.
#pragma once
#include "filters/lower.h"

// The argument of --convolve.
bool gf_matrix_from_argument(const char *argument, gf_matrix *matrix, gf_error *error);

// The contents of a kernel file.
bool gf_matrix_from_bytes(const uint8_t *bytes, size_t size, gf_matrix *matrix, gf_error *error);

// The argument of --color-matrix, which is written in the same ways.
bool gf_colour_rows_from_argument(const char *argument, double rows[3][4], gf_error *error);
