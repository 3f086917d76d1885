// Chooses where a job runs, and moves it to the CPU when AUTO's GPU lets it down.
#pragma once
#include "engine/schedule.h"

// Runs the whole job from its start on one backend. The GPU, if that is the one, has been started.
typedef bool gf_attempt(gf_job *job, gpufilter_backend backend, void *user, gf_error *error);

// Records the backend and the reason in the job's result.
bool gf_run_on_backend(gf_job *job, const gf_program *program, gf_attempt *attempt, void *user,
                       gf_error *error);

// Ends a program: applies the options' forced type, and adds a copy if there is nothing else to do.
bool gf_lower_forced_type(const gf_job *job, gf_program *program, gf_error *error);
bool gf_seal_program(gf_job *job, gf_program *program, gf_error *error);
