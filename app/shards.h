// Which operands are tar shards, and what a plan with them may ask.
#pragma once
#include "app/plan.h"

// By its name, unless it is an image all the same.
bool is_shard(const char *path);
// For one INPUT and its OUTPUT, of which either may be a pipe.
bool are_shards(const char *input, const char *output);
// False, having said why, if the options do not suit the plan's shards.
bool check_shards(const command *parsed, const plan *made);
