// Merges the members' commands into shared launches, and runs them.
#include "engine/gpu/gpu.h"

#include <stdlib.h>

// A grid is as large as its largest layer, and the other layers' spare blocks end at once. Past both of these
// they would take longer than a second launch.
enum { FREE_BLOCKS = 16384, MOST_PADDING = 8 };

typedef struct {
    const gf_command *command; // the first member's
    gf_launch launch;          // covers every layer
    int first_layer, layers;
} wave_step;

typedef struct {
    gf_gpu *gpu;
    gf_member *members;
    int member_count, command_count;
    bool timed;

    wave_step *steps;
    int step_count, layer_count;
    gf_layer *layers, *layers_on_device; // NULL for one member
    gf_lease pinned, memory, streams;
    gf_stream *stream;
} wave;

static int commands_left(const gf_member *member) {
    return member->queue.count - member->sent;
}

static bool can_share(const gf_command *command) {
    return !command->copy.rows && command->launch.blocks_y <= GF_MAX_GRID_Y;
}

static size_t blocks_of(gf_launch launch) {
    return (size_t)launch.blocks_x * (size_t)launch.blocks_y;
}

static void add_layer(wave *all, wave_step *step, gf_member *member) {
    const gf_command *command = &member->queue.noted[member->sent++];
    gf_layer *layer = &all->layers[step->first_layer + step->layers++];
    *layer = (gf_layer){command->work, command->launch.blocks_x, command->launch.blocks_y};
    layer->work.shared = true;
}

// The leader's next launch, with all who want the same kernel next.
static void share_launch(wave *all, wave_step *step, gf_member *leader) {
    size_t useful = blocks_of(step->launch);
    add_layer(all, step, leader);
    for (gf_member *member = all->members; member; member = member->next) {
        const gf_command *next = commands_left(member) ? &member->queue.noted[member->sent] : NULL;
        if (member == leader || !next || !can_share(next) || next->launch.kernel != step->launch.kernel)
            continue;
        gf_launch a = step->launch, b = next->launch;
        gf_launch both = {a.kernel, GF_MAX(a.blocks_x, b.blocks_x), GF_MAX(a.blocks_y, b.blocks_y),
                          GF_MAX(a.shared_bytes, b.shared_bytes)};
        if (blocks_of(both) * (size_t)(step->layers + 1) >
            FREE_BLOCKS + MOST_PADDING * (useful + blocks_of(b)))
            continue;
        step->launch = both;
        useful += blocks_of(b);
        add_layer(all, step, member);
    }
    all->layer_count += step->layers > 1 ? step->layers : 0;
}

// Whoever has the most left goes next, since lists tend to agree at their ends.
static void merge(wave *all) {
    for (;;) {
        gf_member *leader = all->members;
        for (gf_member *member = leader->next; member; member = member->next)
            leader = commands_left(member) > commands_left(leader) ? member : leader;
        if (!commands_left(leader))
            return;
        const gf_command *command = &leader->queue.noted[leader->sent];
        wave_step *step = &all->steps[all->step_count++];
        *step = (wave_step){command, command->launch, all->layer_count};
        if (all->layers && can_share(command))
            share_launch(all, step, leader);
        else
            leader->sent++;
    }
}

static bool equip(wave *all, gf_error *error) {
    size_t bytes = all->member_count > 1 ? (size_t)all->command_count * sizeof(gf_layer) : 0;
    void *layers, *on_device, *stream;
    all->steps = malloc((size_t)GF_MAX(all->command_count, 1) * sizeof *all->steps);
    if (!all->steps)
        return gf_fail_memory(error);
    if (!gf_lease_take(&all->pinned, bytes, &layers, error) ||
        !gf_lease_take(&all->memory, bytes, &on_device, error) ||
        !gf_lease_take(&all->streams, 1, &stream, error))
        return false;
    all->layers = layers;
    all->layers_on_device = on_device;
    all->stream = stream;
    return true;
}

static bool send_step(const wave *all, const wave_step *step, gf_error *error) {
    const gf_device_api *api = all->gpu->api;
    if (step->command->copy.rows)
        return api->copy(all->stream, &step->command->copy, error);
    if (step->layers < 2)
        return api->launch(all->stream, &step->launch, &step->command->work, error);
    return api->launch_layers(all->stream, &step->launch, all->layers_on_device + step->first_layer,
                              step->layers, error);
}

static bool send(const wave *all, gf_error *error) {
    const gf_device_api *api = all->gpu->api;
    gf_queue direct = {api, all->stream};
    size_t bytes = (size_t)all->layer_count * sizeof(gf_layer);
    if (!gf_queue_transfer(&direct, true, all->layers_on_device, all->layers, bytes, error))
        return false;
    if (all->timed && !api->mark(all->stream, GF_MARK_START, error))
        return false;
    for (int i = 0; i < all->step_count; i++)
        if (!send_step(all, &all->steps[i], error))
            return false;
    return !all->timed || api->mark(all->stream, GF_MARK_END, error);
}

static bool share_out_time(const wave *all, gf_error *error) {
    const gf_device_api *api = all->gpu->api;
    double start, end;
    if (!api->mark_time(all->stream, GF_MARK_START, &start, error) ||
        !api->mark_time(all->stream, GF_MARK_END, &end, error))
        return false;
    double each = (end - start) / all->member_count;
    for (gf_member *member = all->members; member; member = member->next) {
        member->start = start;
        member->end = start += each;
    }
    return true;
}

void gf_wave_run(gf_gpu *gpu, gf_member *members) {
    wave all = {gpu, members, .pinned = {&gpu->pinned}, .memory = {&gpu->memory}, .streams = {&gpu->streams}};
    for (gf_member *member = members; member; member = member->next) {
        member->sent = 0;
        all.member_count++;
        all.command_count += member->queue.count;
        all.timed |= member->timed;
    }
    gf_error failure, later;
    bool ok = gf_gpu_start(gpu, &failure) && equip(&all, &failure), stranded = false;
    if (ok) {
        merge(&all);
        ok = send(&all, &failure);
        // Even after a failure, nobody may go on while their memory is in use.
        stranded = !gf_gpu_wait(gpu, all.stream, ok ? &failure : &later);
        ok = ok && !stranded && (!all.timed || share_out_time(&all, &failure));
    }
    if (!ok)
        gf_gpu_report(gpu, &failure);
    void (*let_go)(gf_lease *) = stranded ? gf_lease_strand : gf_lease_end;
    let_go(&all.streams);
    let_go(&all.memory);
    let_go(&all.pinned);
    free(all.steps);
    for (gf_member *member = members; member; member = member->next) {
        member->queue.count = 0;
        member->queue.serial = false;
        member->stranded = stranded;
        member->failure.status = GPUFILTER_OK;
        if (!ok)
            member->failure = failure;
    }
}
