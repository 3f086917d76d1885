// Where an encoded image goes: a file, or memory.
#pragma once
#include "io/output.h"
#include "io/source.h"

// Zeros are one in memory.
typedef struct {
    const char *path;
    gf_output output; // in memory, only its `file` is used
} gf_target;

// Errors are about the source, unless they pass through here.
static inline bool gf_on_target(const gf_target *target, bool ok, gf_error *error) {
    if (!ok)
        error->path = target->path;
    return ok;
}

// The steps, in order. Close the output whether or not they succeed.
bool gf_target_examine(gf_target *target, gf_outputs *all, const gf_source *source, gf_error *error);
// Again, to go on after the first `kept` bytes.
bool gf_target_begin(gf_target *target, uint64_t kept, gf_error *error);
// Puts a file in its place. If that is the source's, it closes the source first.
bool gf_target_commit(gf_target *target, gf_source *source, const gpufilter_options *options,
                      gf_error *error);
