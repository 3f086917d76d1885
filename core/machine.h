// What this process may use of the machine.
#pragma once
#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

typedef enum { GF_ISA_PORTABLE, GF_ISA_AVX2, GF_ISA_AVX512, GF_ISA_COUNT } gf_isa;

gf_isa gf_best_isa(void);
bool gf_has_quick_bmi2(void);

// Both respect the limits of the process's control group. `root` is "" but for tests.
int gf_available_cpus(const char *root);
uint64_t gf_available_memory(const char *root);

// Whether the kernel has a driver for an NVIDIA card, natively, on a Jetson or under WSL2.
bool gf_has_nvidia_driver(void);

// Seconds of CLOCK_MONOTONIC.
double gf_now(void);
// For a condition that gf_wait_until can wait on.
void gf_condition_init(pthread_cond_t *condition);
// False once gf_now has passed the deadline.
bool gf_wait_until(pthread_cond_t *condition, pthread_mutex_t *lock, double deadline);
