// Turns the operands into pairs of input and output, and refuses any plan that could lose a file.
#pragma once
#include "app/arguments.h"
#include "app/paths.h"

typedef struct {
    char *input, *output;
    file_id id;              // of the input
    int failure;             // the errno that planning already met
    bool mine;               // in this shard
    bool done;               // under --skip-existing
    bool vacant;             // nothing is at `output`
    const char *problem;     // says more than `failure`, if not NULL
    gpufilter_format format; // or NONE, to leave it to the names
    int page;                // from 1, if each has an output of its own
    int size;                // which of --sizes, from 1; or 0
    bool is_shard;
    bool follows; // the task before it has the same input
} task;

typedef struct {
    task *tasks;
    size_t count;
    size_t skipped;     // files that are not images
    bool is_batch;      // rather than one INPUT and its OUTPUT
    const char *folder; // DIRECTORY, or NULL
} plan;

// On failure it has said why. Free the plan either way.
bool make_plan(const command *parsed, plan *made);
void free_plan(plan *made);

// The safety checks. Also drops repeated tasks, and marks those that are done.
bool check_plan(const command *parsed, plan *made);
