// The segments that say what a gain map's samples mean. No change of size or place makes them untrue.
#pragma once
#include "io/codec.h"

// Adds them to `notes` as native blocks. Sets `*is_gain_map` if they say so.
bool gf_jpeg_read_gain_map_notes(gf_file *map, gf_metadata *notes, bool *is_gain_map, gf_error *error);
