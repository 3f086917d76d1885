// The CPU's share in decoding a progressive JPEG on the GPU. A refining scan cannot be entered in the middle,
// since a block's length there depends on earlier scans. So a core skims all scans for where their blocks
// start.
#pragma once
#include "io/jpeg/jpeg.h"

// What skimming allocates.
size_t gf_skimming_bytes(const gf_reader *reader);
// A bound on the upload, which is a gf_skimmed.
size_t gf_skimmed_bytes(const gf_reader *reader);
// Returns its size, or 0 if the file is irregular or has more scans than there is room for.
size_t gf_skim(gf_reader *reader, void *upload, size_t room, uint32_t *end_marker);
