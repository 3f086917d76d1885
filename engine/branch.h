// One output of a request: its program, its metadata and what that loses, its encoder and its target.
#pragma once
#include "engine/gpu/codec.h"
#include "engine/input.h"
#include "engine/tensor/slot.h"
#include "engine/tiles/schedule.h"
#include "io/target.h"

typedef struct gf_branch {
    gf_job job;
    bool encodes;         // to `target`; otherwise `picture` is the output,
    gf_tensor_slot *slot; // unless there is this
    gf_target target;
    gf_picture picture; // also keeps an encoder's pixels for `verify`

    gf_program program, unoptimised; // the second for `verify`
    bool keeps_findings;             // from frame to frame
    gf_finding *findings;            // of the steps that look at the page, or at all of an animation
    gf_metadata metadata;            // the output's
    gf_coding coding;                // for the encoder to follow
    gf_palette *palette;             // if the program moves indices
    bool keeps_indices;              // from frame to frame
    bool bilevel;
    bool transcodes; // a JPEG, by `turn`, in place of running the program
    gf_change turn;
    gf_encoder encoder;
    int last_page; // from 0. The job's is the one that is next.
    gf_book book;  // planned for no pages until they are chosen
    bool prepared; // for that page
    gf_losses losses;
    gf_error warning;
    bool ended;

    // Its part in an attempt.
    struct gf_branch *next;
    gf_program part; // of its program: what the trunk has not done for it
    gf_gpu_encoder gpu_encoder;
    gf_ferry ferry_in, ferry_out;
    gf_schedule schedule;
} gf_branch;

static inline bool gf_replaces_source(const gf_branch *branch) {
    return branch->target.output.precious;
}

static inline bool gf_writes_book(const gf_branch *branch) {
    return branch->book.planned > 1;
}

// Checks the target, and chooses the format.
bool gf_branch_examine(gf_branch *branch, const gf_input *input, bool sole, gf_error *error);
// Fails if it would replace its source and lose part of it.
bool gf_branch_may_go_on(const gf_branch *branch, gf_error *error);
// Tells the caller of its warning and its losses.
void gf_branch_report(gf_branch *branch);
// Afresh, for an attempt. It touches no file.
bool gf_branch_open_encoder(gf_branch *branch, gf_error *error);
gf_port gf_branch_port(gf_branch *branch, gpufilter_backend backend);
// Gathers a decoder's losses and warning so far.
void gf_branch_take_notes(gf_branch *branch, const gf_reader *reader);
// After a run that succeeded.
bool gf_branch_keep_page(gf_branch *branch, gf_error *error);
// Closes the encoder, after a run that succeeded or not.
void gf_branch_rest(gf_branch *branch, bool succeeded);
bool gf_branch_commit(gf_branch *branch, gf_input *input, gf_error *error);
void gf_branch_forget_page(gf_branch *branch);
void gf_branch_close(gf_branch *branch);
