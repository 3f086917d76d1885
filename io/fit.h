// The search for the highest quality whose file fits a limit.
#pragma once
#include <stdint.h>

typedef struct {
    int quality;
    uint64_t bytes;
} gf_trial;

// Zeros before the first trial, which is at the highest quality allowed.
typedef struct {
    gf_trial fitting, too_large; // the nearest of each so far
    int trials;
} gf_fit;

// Returns the quality to encode next: the trial's own if that is the answer, or 0 if there is none.
int gf_fit_next(gf_fit *fit, gf_trial trial, uint64_t limit);
