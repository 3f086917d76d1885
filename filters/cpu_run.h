// Runs one stage's work on the CPU.
#pragma once
#include "filters/primitive.h"

// The bytes that `work->scratch` must hold. The strips need only their spans.
size_t gf_cpu_scratch(const gf_primitive *primitive, const gf_work *work);
void gf_run_on_cpu(const gf_primitive *primitive, gf_isa isa, const gf_work *work);
