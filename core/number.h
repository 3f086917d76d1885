// Reads numbers the same way in every locale.
#pragma once
#include <stdbool.h>

// Reads a finite decimal number at `*text` and moves past it. Hexadecimal, "inf" and "nan" are not numbers.
bool gf_scan_number(const char **text, double *value);
