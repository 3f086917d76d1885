// Runs a kernel's grid on the host: a block at a time, with a fiber for each thread that meets a barrier.
#pragma once
#ifdef __cplusplus
extern "C" {
#endif
#include "engine/gpu/device.h"

extern gf_grid sim_thread, sim_block, sim_grid;
extern uint8_t *sim_shared;
void sim_barrier(int line);

// Does a warp's matrix product as a tensor core would, from each thread's four left words and two right ones.
// False on a card that has none.
bool sim_multiply_add(int *sums, const uint32_t *fragments, bool signed_right);
extern bool sim_uses_tensor_cores;

typedef struct {
    gf_launch launch;
    gf_work work;
    const gf_layer *layers; // in its place, for a wave's launch
    int layer_count;
} sim_launch;

// Not reentrant. Threads run in forward and reverse order in alternate blocks, starting as `flip` says.
void sim_run_grid(const sim_launch *what, bool flip);

// The simulator's own memory is kept out of the tests' allocation faults.
void *__real_calloc(size_t count, size_t size);

__attribute__((noreturn)) void sim_abort(const char *why);

#ifdef __cplusplus
}
#endif
