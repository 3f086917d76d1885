// Rewrites a program into a quicker one with the same result. The reference runs the original.
#pragma once

#include "filters/program.h"

void gf_optimise(gf_program *program);
