// Shows a branch's pixels to the steps that depend on them, such as --trim, while its chain is lowered. That
// costs a decoding of its own, on the CPU.
#pragma once
#include "engine/branch.h"

typedef struct {
    gf_viewer viewer; // first, so that it is this
    gf_branch *branch;
    gf_input *input;
} gf_branch_viewer;

gf_branch_viewer gf_viewer_of(gf_branch *branch, gf_input *input);
// Spares a branch the looks that a prepared one has taken at the same pixels.
void gf_inherit_findings(gf_branch *branch, const gf_branch *prepared);
