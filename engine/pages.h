// Which pages or frames a branch takes, and its way through them.
#pragma once
#include "engine/branch.h"

// For its next page. The first time, it does all that the headers of every page allow, and sets `*finished`
// if that leaves nothing to run.
bool gf_prepare_branch(gf_branch *branch, gf_input *input, bool *finished, gf_error *error);
// After a page has been written. False if that was the last.
bool gf_turn_page(gf_branch *branch);
// Makes a failure say which page it is about.
void gf_name_page(const gf_branch *branch, gf_error *error);
// Holds the pixels of all pages or frames to the limit.
bool gf_check_total(const gf_job *job, bool animated, uint64_t pixels, gf_error *error);
