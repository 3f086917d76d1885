// A thread's current CUDA device, as the driver has it for all the libraries in the process.
//
// The runtime cannot put it back: cudaSetDevice would open device 0 for a thread that had none, and would
// replace a context of the caller's own.
#pragma once

// 0 if there is none.
int gf_current_device(void);

void *gf_current_context(void);
void gf_restore_context(void *const *saved);

// Until the end of the block.
#define GF_KEEP_CURRENT_DEVICE \
    __attribute__((cleanup(gf_restore_context), unused)) void *const saved_context = gf_current_context()
