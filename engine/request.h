// A source and its branches, from opening to the last commit. It goes as far as it can without waiting for a
// wave, so any thread can take it on from there.
#pragma once
#include "engine/attempt.h"
#include "engine/tiles/run.h"

typedef struct gf_request {
    gpufilter_context *context;
    gpufilter_source from;
    gf_branch *branches; // with room for a trunk after them, if there are several
    size_t count;
    // Once for each branch. The outcome's bytes and pixels are its to keep.
    void (*on_end)(struct gf_request *request, const gf_branch *branch, const gpufilter_outcome *outcome);

    enum { GF_TO_OPEN, GF_TO_PLAN, GF_TO_RESERVE, GF_TO_START, GF_TO_RESUME } step;
    size_t ended;
    double opened_at;
    gf_input input;
    gf_route route;
    gf_attempt attempt;
    gf_run run;
    bool stranded;
    // Of the budgets, from one page to the next, since the decoder and the books hold memory meanwhile.
    size_t kept_host_bytes, kept_device_bytes;
    gf_gpu *kept_gpu;
} gf_request;

typedef enum {
    GF_ENDED,
    GF_AWAITS_WAVE,  // for `run.member`
    GF_AWAITS_MEMORY // and holds none meanwhile
} gf_halt;

// Checks the caller's branch, and keeps a pointer to its path.
bool gf_request_add_branch(gf_request *request, const gpufilter_branch *branch, gf_error *error);

// Whether this thread is inside a request, and so inside a callback if the caller's code is asking.
bool gf_is_inside_request(void);
// Around other work that holds memory while it calls back. The first returns what the above did.
bool gf_enter_request(void);
void gf_leave_request(void);

// What a batch knows of its other requests. Zeros for a request by itself.
typedef struct {
    bool any_away;       // in waves: they hold memory and need this thread, so it may not sleep for room
    bool is_full;        // no more may go
    double wave_seconds; // that they have lately been away for; 0 if no thread can be spared
} gf_traffic;

// One inside another's callback overdraws, since the other may hold the memory that it would wait for.
gf_halt gf_request_advance(gf_request *request, gf_traffic traffic);
