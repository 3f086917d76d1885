// Makes a branch ready for one page, from its header: the program, the metadata, and what they lose.
#pragma once
#include "engine/branch.h"

// Sets `*changes` unless the page could stay as it is in its file.
bool gf_prepare_page(gf_branch *branch, gf_input *input, bool *changes, gf_error *error);
