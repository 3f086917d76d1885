// One try at running branches along a route: their schedules, and the memory for all of them.
//
// A sole branch reads the decoder itself, so a huge image streams. Several share a trunk, which decodes the
// image to a picture, and then take turns with that.
#pragma once
#include "engine/route.h"

typedef struct {
    gf_branch *current; // and those after it, by `next`
    gf_branch *trunk;   // or NULL
    gf_gpu *gpu;
    gf_gpu_decoder decoder;
    gf_lease picture;
    size_t host_bytes, device_bytes;
    bool reserved, lacks_room;
    bool gpu_is_full; // is why it is not reserved
} gf_attempt;

// `branches` is a list. `trunk` has room for one, and is used if it is longer than that.
bool gf_attempt_plan(gf_attempt *attempt, const gf_route *route, gf_input *input, gf_branch *branches,
                     gf_branch *trunk, gf_error *error);
// Sets `reserved`, unless it does without. It does if it needs a GPU that takes no more.
bool gf_attempt_reserve(gf_attempt *attempt, gf_patience patience, bool gpu_is_full, gf_error *error);
// Gives the current branch its file, and the pictures that it reads and writes.
bool gf_attempt_equip(gf_attempt *attempt, gf_error *error);
// Also after a failure. `stranded` if the device may still be using the picture.
void gf_attempt_end(gf_attempt *attempt, gpufilter_context *context, bool stranded);
