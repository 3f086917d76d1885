// Where a request decodes, filters and encodes. It is chosen once, and gives way a step at a time.
#pragma once
#include "engine/branch.h"

// What a batch may keep in waves, of the host's memory. Nearly all of it is pinned.
enum { GF_MOST_AWAY_BYTES = 96 << 20 };

typedef struct {
    gpufilter_backend backend; // not AUTO
    gf_gpu *gpu;               // that counts it among its requests, or NULL
    uint64_t gpus_left;        // behind; a bit for each of the context's
    bool may_leave_gpu;
    bool overflowed; // it took the CPU only so as not to wait
    double saving;   // if so: the seconds of a core that the GPU should save
    // The rest is allowed, not demanded: each needs a file, a format and a card that suit it.
    enum { GF_DECODE_ON_CPU, GF_DECODE_ON_GPU, GF_DECODE_PATIENTLY } decoding;
    bool whole_frames; // on the device, for its codecs and for waves; otherwise only tiles
    bool decodes_once; // for all branches

    char reason[256];
    gpufilter_status gpu_failure;
} gf_route;

// What stopped an attempt, besides its error.
typedef struct {
    gf_refusal refusal; // by the GPU's decoder
    bool lacks_room;    // it could never have its memory
    bool in_common;     // to several branches, each of which might yet do better alone
} gf_obstacle;

// For a list of branches that are prepared. Starts the GPU if the route goes there.
bool gf_route_choose(gf_route *route, gf_input *input, gf_branch *branches, gf_error *error);
void gf_route_end(gf_route *route);
// Finds which memory a caller's picture is in, once the GPU has started.
bool gf_locate_picture(gf_picture *picture, const gf_job *job, const char *role, gf_error *error);
// For a request that the GPU has no room for, while a core has nothing to do. True if it moves to the CPU,
// which it does if it would be done there about as soon.
bool gf_route_overflow(gf_route *route, double wave_seconds);
// False if there is no other way.
bool gf_route_fall_back(gf_route *route, const gf_job *job, gf_obstacle obstacle, const gf_error *error);

// `verify` needs the pixels on the host, so it encodes them there.
static inline bool gf_branch_plan_gpu_encoder(gf_branch *branch) {
    return !branch->job.options.verify &&
           gf_gpu_encoder_init(&branch->gpu_encoder, branch->job.gpu, &branch->encoder, branch->target.path);
}
