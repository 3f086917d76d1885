// Rewrites a program into a quicker one with the same result. The reference runs the original.
#pragma once

#include "filters/program.h"

void gf_optimise(gf_program *program);

// For the GPU: copies the stages, with per-pixel steps folded into their neighbours' kernels, and returns how
// many are left. Tables still belong to the program.
int gf_fuse(const gf_program *program, gf_card card, gf_stage *fused);
