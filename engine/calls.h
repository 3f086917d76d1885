// What the library's own code runs on the calling thread, beyond gpufilter.h.
#pragma once
#include "engine/tensor/slot.h"

// The size that the slot's box and the chain make of a source, from its headers.
bool gf_measure(gpufilter_context *context, gpufilter_source from, gpufilter_branch to, gf_tensor_slot *slot,
                gf_shape *shape, gf_error *error);
