// Work for a batch, each piece with what the reference makes of it alone.
#pragma once
#include "tests/support.h"

typedef struct {
    gpufilter_bytes input;
    gpufilter_chain *chain;
    gpufilter_options options;
    gpufilter_target target;
    gpufilter_status expected_status;
    gpufilter_bytes expected; // the file, or the rows of pixels

    gpufilter_error error;
    gpufilter_result result;
    atomic_int ends;
    bool right;
} order;

gpufilter_bytes encode_noise(gf_shape shape, gpufilter_format format);
// To pixels if there is no format. It takes the input over.
void make_order(order *made, gpufilter_bytes input, const char *chain, gpufilter_format format);
// Asks the reference again, after a change of options.
void expect_from_reference(order *wanted);
void free_orders(order *orders, size_t count);

gpufilter_batch *open_batch(gpufilter_context *context);
// The callback of such a batch.
void note_outcome(void *user, const gpufilter_outcome *outcome);
gpufilter_branch branch_of(order *wanted);
// Each as a request of its own, waiting for room as needed.
void submit_orders(gpufilter_batch *batch, order *orders, size_t count);
// As the branches of the first one's input.
gpufilter_status submit_as_branches(gpufilter_batch *batch, order *orders, size_t count);
// Waits for the batch. Each must have ended once, as the reference did.
void expect_orders_right(gpufilter_batch *batch, const order *orders, size_t count);

// Holding waves back.
void set_busy_lanes(gpufilter_context *context, int change);
size_t count_waiting_or_ended(gpufilter_context *context, const order *orders, size_t count);
// Lets no wave leave until every order is waiting for one, or has ended.
void gather(gpufilter_context *context, gpufilter_batch *batch, order *orders, size_t count);
void release(gpufilter_context *context);
// Runs their next wave, and holds the one after.
void run_gathered(gpufilter_context *context, const order *orders, size_t count);
// Gathers them for each wave that they take, and expects them right.
void run_in_step(gpufilter_context *context, gpufilter_batch *batch, order *orders, size_t count);
