// Decodes a file on the CPU and on the GPU.
#pragma once
#include "tests/support.h"

void open_decoders(void);
void close_decoders(void);
// Expects the same pixels, warning or error from both. Frees the file, and says whether the GPU took it.
bool decode_both_ways(gpufilter_bytes file);
