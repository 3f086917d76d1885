#include "core/machine.h"
#include "tests/sim/block.h"
#include "tests/sim/sim.h"
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef enum { DEVICE_MEMORY, PINNED_MEMORY, STREAM } block_kind;

typedef struct block {
    struct block *next;
    block_kind kind;
    gf_device *device;
    uint8_t *memory;
    size_t bytes;
} block;

typedef struct operation {
    struct operation *next;
    enum { COPY, CLEAR, LAUNCH, MARK } kind;
    gf_copy copy;
    sim_launch launch;
    gf_mark mark;
} operation;

struct gf_stream {
    operation *first, *last;
    gf_device *device;
    bool hung;
    double marks[GF_MARK_COUNT];
};

struct gf_device {
    int index, waits;
    size_t memory_used;
    bool lost;
};

// From the table of compute capabilities in NVIDIA's CUDA programming guide.
const sim_card sim_cards[SIM_CARD_COUNT] = {
    {50, 48 << 10},   {60, 48 << 10},   {61, 48 << 10},  {70, 96 << 10}, {75, 64 << 10},
    {80, 163 << 10},  {86, 99 << 10},   {87, 163 << 10}, {89, 99 << 10}, {90, 227 << 10},
    {100, 227 << 10}, {110, 227 << 10}, {120, 99 << 10}};

static int or_default_card(int capability) {
    const char *setting = getenv("GPUFILTER_CARD");
    return capability ? capability : setting ? (int)strtol(setting, NULL, 10) : 75;
}

int sim_shared_bytes(int capability) {
    capability = or_default_card(capability);
    for (const sim_card *card = sim_cards; card < sim_cards + SIM_CARD_COUNT; card++)
        if (card->capability == capability)
            return card->shared_bytes;
    sim_abort("there is no such card");
}

bool sim_has_tensor_cores(int capability) {
    return or_default_card(capability) >= 75;
}

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static struct {
    sim_settings settings;
    sim_report report;
    block *blocks;
    gf_device devices[SIM_MOST_DEVICES];
    const gf_device *current; // of the call or the work in hand; NULL for any
    bool start_blocked, start_released;
} sim;

void sim_reset(sim_settings settings) {
    pthread_mutex_lock(&lock);
    if (sim.report.leaks)
        sim_abort("reset with blocks or streams still held");
    memset(&sim, 0, sizeof sim);
    sim.settings = settings;
    sim.report.opened_index = -1;
    pthread_mutex_unlock(&lock);
}

sim_report sim_status(void) {
    pthread_mutex_lock(&lock);
    sim_report report = sim.report;
    pthread_mutex_unlock(&lock);
    return report;
}

void sim_unblock_start(void) {
    pthread_mutex_lock(&lock);
    sim.start_released = true;
    pthread_cond_broadcast(&changed);
    pthread_mutex_unlock(&lock);
}

void sim_release_start(void) {
    sim_unblock_start();
    pthread_mutex_lock(&lock);
    while (sim.start_blocked)
        pthread_cond_wait(&changed, &lock);
    pthread_mutex_unlock(&lock);
}

static bool unlock_with(bool ok) {
    pthread_mutex_unlock(&lock);
    return ok;
}

// Takes the lock and counts a call. False if it is the one to fail.
static bool enter_on(const gf_device *device, gf_stream *stream, gpufilter_status status, gf_error *error) {
    pthread_mutex_lock(&lock);
    sim.current = device;
    if (++sim.report.calls == sim.settings.hang_call && stream)
        stream->hung = sim.report.fault_injected = true;
    bool lost = device && device->lost;
    if (sim.report.calls != sim.settings.fail_call && !lost)
        return true;
    sim.report.fault_injected = true;
    return gf_fail(error, lost ? GPUFILTER_GPU_FAILED : status, "the GPU failed, as the test asked");
}

static bool enter(gf_stream *stream, gpufilter_status status, gf_error *error) {
    return enter_on(stream ? stream->device : NULL, stream, status, error);
}

static size_t capacity(int index) {
    return sim.settings.memory[index] ? sim.settings.memory[index] : (size_t)1 << 30;
}

static bool count(int *found, gf_error *error) {
    bool ok = enter(NULL, GPUFILTER_GPU_FAILED, error);
    *found = sim.settings.device_count ? GF_MAX(sim.settings.device_count, 0) : 1;
    const char *why = sim.settings.old_driver ? "update the driver" : "no NVIDIA driver is installed";
    return unlock_with(ok && (*found || gf_fail(error, GPUFILTER_NO_GPU, "%s", why)));
}

static bool is_out_of_reach(void) {
    return sim.settings.old_driver;
}

static int current(void) {
    return 0;
}

static bool describe(int index, gpufilter_device *device, gf_error *error) {
    bool ok = enter(NULL, GPUFILTER_GPU_FAILED, error);
    device->total_memory = device->free_memory = capacity(index);
    return unlock_with(ok);
}

static bool open_device(int index, gf_device **device, gf_device_limits *limits, gf_error *error) {
    if (!enter(NULL, GPUFILTER_GPU_FAILED, error))
        return unlock_with(false);
    if (sim.settings.cards[index].fails_to_start)
        return unlock_with(gf_fail(error, GPUFILTER_GPU_FAILED, "the GPU did not start, as the test asked"));
    sim.start_blocked = sim.report.calls == sim.settings.hang_call;
    sim.report.fault_injected |= sim.start_blocked;
    while (sim.start_blocked && !sim.start_released)
        pthread_cond_wait(&changed, &lock);
    sim.report.opened_index = sim.devices[index].index = index;
    sim.report.leaks++;
    *device = &sim.devices[index];
    *limits = (gf_device_limits){capacity(index), sim_shared_bytes(sim.settings.card),
                                 sim_has_tensor_cores(sim.settings.card)};
    return unlock_with(true);
}

static void drop_operations(gf_stream *stream) {
    while (stream->first) {
        operation *dropped = stream->first;
        stream->first = dropped->next;
        free(dropped);
    }
}

static void remove_block(block **link) {
    block *gone = *link;
    *link = gone->next;
    if (gone->kind == STREAM)
        drop_operations((gf_stream *)gone->memory);
    gone->device->memory_used -= gone->kind == DEVICE_MEMORY ? gone->bytes : 0;
    sim.report.leaks--;
    free(gone->memory);
    free(gone);
}

static void close_device(gf_device *device, bool hung) {
    pthread_mutex_lock(&lock);
    // As the driver does when the process ends.
    for (block **link = &sim.blocks; hung && *link;)
        if ((*link)->device == device)
            remove_block(link);
        else
            link = &(*link)->next;
    sim.report.leaks--;
    sim.start_blocked = false;
    pthread_cond_broadcast(&changed);
    pthread_mutex_unlock(&lock);
}

static void *add_block(gf_device *device, block_kind kind, size_t bytes, gf_error *error) {
    bool ok = enter_on(device, NULL, kind == STREAM ? GPUFILTER_GPU_FAILED : GPUFILTER_NO_GPU_MEMORY, error);
    if (ok && kind == DEVICE_MEMORY && device->memory_used + bytes > capacity(device->index))
        ok = gf_fail(error, GPUFILTER_NO_GPU_MEMORY, "the GPU is out of memory");
    uint8_t *memory = NULL;
    if (ok) {
        memory = __real_calloc(1, bytes);
        memset(memory, kind == STREAM ? 0 : 0xD9, bytes);
        block *added = __real_calloc(1, sizeof *added);
        *added = (block){sim.blocks, kind, device, memory, bytes};
        if (kind == STREAM)
            ((gf_stream *)memory)->device = device;
        sim.blocks = added;
        device->memory_used += kind == DEVICE_MEMORY ? bytes : 0;
        sim.report.peak_memory = GF_MAX(sim.report.peak_memory, device->memory_used);
        sim.report.leaks++;
        sim.report.allocations++;
    }
    pthread_mutex_unlock(&lock);
    return memory;
}

static bool within(const block *area, const void *start, size_t bytes) {
    uintptr_t offset = (uintptr_t)start - (uintptr_t)area->memory;
    return offset < area->bytes && bytes <= area->bytes - offset;
}

static bool is_inside(block_kind kind, const void *start, size_t bytes) {
    for (const block *area = sim.blocks; area; area = area->next)
        if (area->kind == kind && within(area, start, bytes))
            return kind != DEVICE_MEMORY || !sim.current || area->device == sim.current;
    return false;
}

static bool work_uses(const gf_work *work, const block *area) {
    return within(area, work->in.data, 1) || within(area, work->out.data, 1) ||
           within(area, work->scratch, 1) || within(area, work->table, 1);
}

static bool uses(const operation *queued, const block *area) {
    const sim_launch *launch = &queued->launch;
    bool used = within(area, queued->copy.to, 1) || within(area, queued->copy.from, 1) ||
                within(area, launch->layers, 1) || work_uses(&launch->work, area);
    for (int i = 0; !used && i < launch->layer_count; i++)
        used = work_uses(&launch->layers[i].work, area);
    return used;
}

static void give_back(block_kind kind, const void *memory) {
    pthread_mutex_lock(&lock);
    block **link = &sim.blocks;
    while (*link && ((*link)->memory != memory || (*link)->kind != kind))
        link = &(*link)->next;
    if (!*link)
        sim_abort("freed something that is not held");
    for (const block *other = sim.blocks; other; other = other->next) {
        const gf_stream *stream = other->kind == STREAM ? (const gf_stream *)other->memory : NULL;
        if (stream && stream->hung && stream->device == (*link)->device)
            sim_abort("freeing would block on a hung device");
        for (const operation *queued = stream ? stream->first : NULL; queued; queued = queued->next)
            if (uses(queued, *link))
                sim_abort("freed memory that queued work uses");
    }
    remove_block(link);
    pthread_mutex_unlock(&lock);
}

static void *allocate(void *device, size_t bytes, gf_error *error) {
    return add_block(device, DEVICE_MEMORY, bytes, error);
}

static void release(void *device, void *memory) {
    (void)device;
    give_back(DEVICE_MEMORY, memory);
}

static void *pin(void *device, size_t bytes, gf_error *error) {
    return add_block(device, PINNED_MEMORY, bytes, error);
}

static void unpin(void *device, void *memory) {
    (void)device;
    give_back(PINNED_MEMORY, memory);
}

static void *stream_new(void *device, size_t bytes, gf_error *error) {
    (void)bytes;
    return add_block(device, STREAM, sizeof(gf_stream), error);
}

static void stream_free(void *device, void *stream) {
    (void)device;
    give_back(STREAM, stream);
}

static gf_place locate(gf_device *device, const void *memory) {
    pthread_mutex_lock(&lock);
    sim.current = device;
    gf_place place = is_inside(PINNED_MEMORY, memory, 1)   ? GF_PINNED
                     : is_inside(DEVICE_MEMORY, memory, 1) ? GF_ON_DEVICE
                                                           : GF_PAGEABLE;
    pthread_mutex_unlock(&lock);
    return place;
}

// A caller's stream is one of the simulator's. Its queued work moves to the head of this one.
static void redirect(gf_stream *stream, void *const *handle) {
    gf_stream *callers = handle ? *handle : NULL;
    pthread_mutex_lock(&lock);
    if (callers) {
        *stream = *callers;
        callers->first = NULL;
    }
    pthread_mutex_unlock(&lock);
}

static bool enqueue(gf_stream *stream, operation queued) {
    operation *added = __real_calloc(1, sizeof *added);
    *added = queued;
    *(stream->first ? &stream->last->next : &stream->first) = added;
    stream->last = added;
    int busy = 0;
    for (const block *area = sim.blocks; area; area = area->next)
        busy += area->kind == STREAM && ((const gf_stream *)area->memory)->first;
    sim.report.most_busy_streams = GF_MAX(sim.report.most_busy_streams, busy);
    return unlock_with(true);
}

static bool copy(gf_stream *stream, const gf_copy *rows, gf_error *error) {
    if (!enter(stream, GPUFILTER_GPU_FAILED, error))
        return unlock_with(false);
    size_t to_bytes = (rows->rows - 1) * rows->to_pitch + rows->row_bytes,
           from_bytes = (rows->rows - 1) * rows->from_pitch + rows->row_bytes;
    if (!(is_inside(DEVICE_MEMORY, rows->to, to_bytes) ||
          (!rows->to_device && is_inside(PINNED_MEMORY, rows->to, to_bytes))) ||
        !(is_inside(DEVICE_MEMORY, rows->from, from_bytes) ||
          (rows->to_device && is_inside(PINNED_MEMORY, rows->from, from_bytes))))
        sim_abort("a copy touches pageable memory, or overruns either side");
    ++*(rows->to_device ? &sim.report.uploads : &sim.report.downloads);
    return enqueue(stream, (operation){.kind = COPY, .copy = *rows});
}

static bool clear(gf_stream *stream, void *memory, size_t bytes, gf_error *error) {
    if (!enter(stream, GPUFILTER_GPU_FAILED, error))
        return unlock_with(false);
    if (!is_inside(DEVICE_MEMORY, memory, bytes))
        sim_abort("clearing overruns device memory");
    return enqueue(stream, (operation){.kind = CLEAR, .copy = {.to = memory, .row_bytes = bytes}});
}

static void check_launch(const gf_launch *what, const gf_work *work) {
    gf_grid grid = gf_grid_of(what);
    if (!grid.x || grid.y > 65535 || grid.z > 65535 ||
        what->shared_bytes > sim_shared_bytes(sim.settings.card))
        sim_abort("a launch is outside the device's limits");
    const void *pointers[] = {work->in.data, work->out.data, work->side.data,
                              work->scratch, work->table,    work->finish};
    bool crosses = what->kernel == GF_KERNEL_transfer;
    size_t bytes = (size_t)work->from.width;
    bool up = is_inside(PINNED_MEMORY, pointers[0], 1);
    if (crosses && (bytes % 16 || !is_inside(up ? PINNED_MEMORY : DEVICE_MEMORY, pointers[0], bytes) ||
                    !is_inside(up ? DEVICE_MEMORY : PINNED_MEMORY, pointers[1], bytes)))
        sim_abort("a transfer is not of whole chunks between pinned and device memory");
    for (size_t i = 0; !crosses && i < GF_COUNT(pointers); i++)
        if (pointers[i] && !is_inside(DEVICE_MEMORY, pointers[i], 1))
            sim_abort("a kernel was given host memory");
    bool encodes = what->kernel >= GF_KERNEL_png_choose && what->kernel <= GF_KERNEL_jpeg_send;
    if (encodes && !(is_inside(PINNED_MEMORY, work->encode.totals, sizeof(gf_totals)) &&
                     is_inside(PINNED_MEMORY, work->encode.window, work->encode.window_bytes)))
        sim_abort("an encoder's window is not in pinned memory");
}

static bool launch(gf_stream *stream, const gf_launch *what, const gf_work *work, gf_error *error) {
    if (!enter(stream, GPUFILTER_GPU_FAILED, error))
        return unlock_with(false);
    sim.report.launches++;
    check_launch(what, work);
    return enqueue(stream, (operation){.kind = LAUNCH, .launch = {*what, *work}});
}

static bool launch_layers(gf_stream *stream, const gf_launch *what, const gf_layer *layers, int count,
                          gf_error *error) {
    if (!enter(stream, GPUFILTER_GPU_FAILED, error))
        return unlock_with(false);
    sim.report.launches++;
    sim.report.shared_launches++;
    if (count > 65535 || what->blocks_y > GF_MAX_GRID_Y ||
        !is_inside(DEVICE_MEMORY, layers, (size_t)count * sizeof *layers))
        sim_abort("a wave's launch is outside the device's limits or memory");
    return enqueue(stream, (operation){.kind = LAUNCH, .launch = {*what, .layers = layers, count}});
}

// They can be read only when their turn comes.
static void check_layers(const sim_launch *what) {
    for (int i = 0; i < what->layer_count; i++) {
        const gf_layer *layer = &what->layers[i];
        if (layer->blocks_x < 1 || layer->blocks_x > what->launch.blocks_x ||
            layer->blocks_y > what->launch.blocks_y)
            sim_abort("a wave's launch does not cover a layer");
        check_launch(&what->launch, &layer->work);
    }
}

static bool mark(gf_stream *stream, gf_mark which, gf_error *error) {
    return enter(stream, GPUFILTER_GPU_FAILED, error)
               ? enqueue(stream, (operation){.kind = MARK, .mark = which})
               : unlock_with(false);
}

static void run_first(gf_stream *stream) {
    operation *next = stream->first;
    stream->first = next->next;
    sim.current = stream->device;
    for (size_t row = 0; next->kind == COPY && row < next->copy.rows; row++)
        memcpy((uint8_t *)next->copy.to + row * next->copy.to_pitch,
               (const uint8_t *)next->copy.from + row * next->copy.from_pitch, next->copy.row_bytes);
    if (next->kind == CLEAR)
        memset(next->copy.to, 0, next->copy.row_bytes);
    check_layers(&next->launch);
    sim_uses_tensor_cores = sim_has_tensor_cores(sim.settings.card);
    if (next->kind == LAUNCH) {
        sim.report.kernels[next->launch.launch.kernel]++;
        sim_run_grid(&next->launch, rand_r(&sim.settings.seed) & 1);
    }
    if (next->kind == MARK)
        stream->marks[next->mark] = gf_now();
    free(next);
}

// It has no default stream, so every one counts.
static bool follow(gf_stream *stream, bool other_streams, gf_error *error) {
    (void)other_streams;
    bool ok = enter(stream, GPUFILTER_GPU_FAILED, error);
    for (const block *area = sim.blocks; ok && area; area = area->next) {
        gf_stream *other = area->kind == STREAM ? (gf_stream *)area->memory : NULL;
        while (other && other->first && !other->hung)
            run_first(other);
    }
    return unlock_with(ok);
}

static bool wait_idle(gf_stream *stream, double timeout, gf_error *error) {
    gf_device *device = stream->device;
    sim_quirks quirks = sim.settings.cards[device->index];
    if (quirks.delay_microseconds)
        usleep(quirks.delay_microseconds);
    bool ok = enter(stream, GPUFILTER_GPU_FAILED, error), is_due = ++device->waits == quirks.last_wait;
    stream->hung |= is_due && quirks.hangs;
    if (ok && is_due && !quirks.hangs)
        ok = gf_fail(error, GPUFILTER_GPU_FAILED, "the GPU failed, as the test asked");
    if (!ok) {
        device->lost = true; // a fault while running is final on a real device too
        return unlock_with(false);
    }
    if (stream->hung)
        return unlock_with(gf_fail_timeout(error, timeout));
    while (stream->first) {
        for (const block *area = sim.blocks; area; area = area->next) {
            gf_stream *other = area->kind == STREAM ? (gf_stream *)area->memory : NULL;
            if (other && other != stream && other->first && !other->hung &&
                rand_r(&sim.settings.seed) % 4 == 0)
                run_first(other);
        }
        run_first(stream);
    }
    return unlock_with(true);
}

static bool mark_time(gf_stream *stream, gf_mark which, double *seconds, gf_error *error) {
    bool ok = enter_on(stream->device, NULL, GPUFILTER_GPU_FAILED, error);
    if (stream->first)
        sim_abort("a time was read before its stream finished");
    *seconds = stream->marks[which];
    return unlock_with(ok);
}

// Starting costs nothing, so AUTO picks it for any real filter.
const gf_device_api sim_device = {.count = count,
                                  .is_out_of_reach = is_out_of_reach,
                                  .describe = describe,
                                  .open = open_device,
                                  .close = close_device,
                                  .allocate = allocate,
                                  .release = release,
                                  .pin = pin,
                                  .unpin = unpin,
                                  .stream_new = stream_new,
                                  .stream_free = stream_free,
                                  .locate = locate,
                                  .redirect = redirect,
                                  .launch_layers = launch_layers,
                                  .copy = copy,
                                  .clear = clear,
                                  .follow = follow,
                                  .current = current,
                                  .launch = launch,
                                  .mark = mark,
                                  .wait = wait_idle,
                                  .mark_time = mark_time};
