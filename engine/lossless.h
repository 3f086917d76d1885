// A JPEG that is only turned, or has only its metadata edited, is not decoded at all.
#pragma once
#include "engine/branch.h"

// Why the branch's page, with this change, has to be recompressed; or NULL.
const char *gf_obstacle_to_lossless(const gf_branch *branch, const gf_input *input, const gf_change *change);
// Writes and commits a prepared branch that `transcodes`.
bool gf_transcode_branch(gf_branch *branch, gf_input *input, gf_error *error);
