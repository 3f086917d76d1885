// Queues a tile's copy in, kernels and copy out on its slot's stream. Slots share no device memory but whole
// frames, so streams never need to wait for each other within a pass.
#include "engine/tiles/ring.h"

typedef struct {
    gf_queue *queue;
    bool timed;
    gf_error *error;
} outlet;

static bool mark(const outlet *to, gf_mark which) {
    return !to->timed || to->queue->api->mark(to->queue->stream, which, to->error);
}

static bool launch_stage(void *user, const gf_primitive *primitive, const gf_work *work) {
    const outlet *to = user;
    gf_launch launches[GF_MAX_LAUNCHES];
    int count = primitive->launches(work, launches);
    for (int i = 0; i < count; i++)
        if (!gf_queue_launch(to->queue, &launches[i], work, to->error))
            return false;
    return true;
}

// A slot's own buffers may be copied padding and all, in one piece. A caller's frame may not.
static bool copy_rows(const outlet *on, bool to_device, gf_strip to, gf_strip from, gf_shape shape,
                      bool padded) {
    size_t row_bytes = padded ? to.pitch : (size_t)gf_row_bytes(shape);
    gf_copy copy = {to_device, to.data, to.pitch, from.data, from.pitch, row_bytes, (size_t)gf_rows(to.span)};
    return on->queue->api->copy(on->queue->stream, &copy, on->error);
}

static bool upload_tables(const outlet *on, const gf_slot *slot, const gf_pass *pass) {
    return gf_queue_transfer(on->queue, true, slot->buffers.tables, slot->ring->pinned_tables,
                             gf_pass_pack_tables(pass, NULL), on->error);
}

static bool start(gf_slot *slot, gf_error *error) {
    const gf_ring *ring = slot->ring;
    const gf_pass *pass = ring->pass;
    outlet on = {&slot->queue, ring->job->options.on_span != NULL, error};
    bool upload = !ring->source.on_device, download = !ring->sink.on_device;
    gf_tile *tile = &slot->buffers;
    tile->in = upload ? gf_strip_at(slot->device_in, pass->from, slot->in.span) : slot->in;
    tile->out = download ? gf_strip_at(slot->device_out, pass->to, slot->out.span) : slot->out;
    if (slot->tile < ring->slot_count && !upload_tables(&on, slot, pass))
        return false;
    if (!mark(&on, GF_MARK_START))
        return false;
    if (upload && !copy_rows(&on, true, tile->in, slot->in, pass->from, ring->source.transfer != NULL))
        return false;
    if (!mark(&on, GF_MARK_UPLOADED) || !gf_pass_each_work(pass, tile, launch_stage, &on) ||
        !mark(&on, GF_MARK_FILTERED))
        return false;
    if (download && !copy_rows(&on, false, slot->out, tile->out, pass->to, ring->sink.transfer != NULL))
        return false;
    return mark(&on, GF_MARK_END);
}

bool gf_note_pass(gf_ring *ring, const gf_pass *pass, gf_strip from, gf_strip to, gf_queue *queue,
                  gf_error *error) {
    outlet on = {queue, false, error};
    gf_tile tile = ring->slots->buffers;
    bool ok = upload_tables(&on, ring->slots, pass);
    for (int i = 0; ok && i < pass->tiles; i++) {
        tile.out = gf_substrip(to, gf_pass_output(pass, i));
        tile.in = gf_substrip(from, gf_pass_input(pass, tile.out.span));
        ok = gf_report_tile(ring, pass, i, error) && gf_pass_each_work(pass, &tile, launch_stage, &on);
    }
    ring->passes_done++;
    return ok;
}

static bool report_times(const gf_slot *slot, gf_error *error) {
    const gf_ring *ring = slot->ring;
    const gf_job *job = ring->job;
    double times[GF_MARK_COUNT];
    for (int i = 0; i < GF_MARK_COUNT; i++)
        if (!job->gpu->api->mark_time(slot->queue.stream, (gf_mark)i, &times[i], error))
            return false;
    int stream = (int)(slot - ring->slots);
    if (!ring->source.on_device)
        gf_job_span(job, "copy in", stream, times[GF_MARK_START], times[GF_MARK_UPLOADED]);
    gf_job_span(job, "kernels", stream, times[GF_MARK_UPLOADED], times[GF_MARK_FILTERED]);
    if (!ring->sink.on_device)
        gf_job_span(job, "copy out", stream, times[GF_MARK_FILTERED], times[GF_MARK_END]);
    return true;
}

static bool finish(gf_slot *slot, gf_error *error) {
    gf_ring *ring = slot->ring;
    bool timed = ring->job->options.on_span != NULL;
    // On the caller's stream, with nothing on the host, what follows can simply be queued behind this.
    ring->left_queued = ring->job->stream && ring->source.on_device && ring->sink.on_device && !timed;
    return ring->left_queued ||
           (gf_job_wait(ring->job, slot->queue.stream, error) && (!timed || report_times(slot, error)));
}

const gf_executor gf_gpu_executor = {start, finish};
