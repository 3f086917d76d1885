// What the library's own clients of a batch have beyond gpufilter.h.
#pragma once
#include "engine/tensor/slot.h"

// With a slot, the one branch goes there, and the slot's flag cancels it in place of the batch's.
bool gf_batch_submit(gpufilter_batch *batch, const gpufilter_source *source, const gpufilter_branch *branches,
                     size_t count, gf_tensor_slot *slot, gf_error *error);
// For a client that does not wait on the batch. If no thread could be started, this does all that is queued.
void gf_batch_work_if_unmanned(gpufilter_batch *batch);
