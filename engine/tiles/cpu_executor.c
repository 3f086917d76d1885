// Filters tiles on the thread pool, or on the job's own thread when it has one slot.
#include "engine/tiles/ring.h"
#include "filters/cpu_run.h"

static bool run_route(void *user, const gf_primitive *primitive, const gf_work *work) {
    const gf_ring *ring = user;
    gf_run_on_cpu(primitive, ring->job->context->isa, work);
    return !gf_cancelled();
}

static void filter(gf_task *task) {
    gf_slot *slot = (gf_slot *)task;
    double begun = gf_now();
    slot->buffers.in = slot->in;
    slot->buffers.out = slot->out;
    gf_watch *before = gf_watch_join(slot->ring->watch);
    gf_pass_each_work(slot->ring->pass, &slot->buffers, run_route, slot->ring);
    gf_watch_join(before);
    gf_job_span(slot->ring->job, "filter", -1, begun, gf_now());
}

static bool start(gf_slot *slot, gf_error *error) {
    (void)error;
    slot->task.run = filter;
    if (slot->ring->slot_count > 1)
        gf_workers_submit(&slot->ring->job->context->workers, &slot->task);
    else
        filter(&slot->task);
    return true;
}

static bool finish(gf_slot *slot, gf_error *error) {
    (void)error;
    if (slot->ring->slot_count > 1)
        gf_workers_wait(&slot->ring->job->context->workers, &slot->task);
    return true;
}

const gf_executor gf_cpu_executor = {start, finish};
