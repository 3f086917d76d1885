// Writes a frame that is already in memory.
#pragma once
#include "io/format.h"
#include "io/output.h"

// The format must hold the frame's type.
bool gf_save(gf_outputs *outputs, const char *path, gpufilter_format format, const gf_frame *frame,
             gf_error *error);
