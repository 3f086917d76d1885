// Gives a JPEG's HDR gain map the same turns, crops and resizes as its picture.
#pragma once
#include "engine/branch.h"

// Puts the new map in the branch's metadata, or enters it as lost.
bool gf_carry_gain_map(gf_branch *branch, const gf_reader *reader, const gf_change *change, gf_error *error);
