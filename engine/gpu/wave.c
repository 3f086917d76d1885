// Gathers members into waves, and gives each wave a lane.
#include "core/machine.h"
#include "engine/gpu/gpu.h"

enum {
    // So many keep the card and the bus busy, and those who wait meanwhile make the next one larger.
    EAGER_LANES = 3,
    FULL_WEIGHT = 32 << 20,            // fills a card, as one photo does
    LEAST_WEIGHT = FULL_WEIGHT / 1024, // bounds the members, and so their descriptors
    SERIAL_WEIGHT = FULL_WEIGHT / 128, // each takes a multiprocessor, whatever its size
};

void gf_waves_init(gf_waves *waves) {
    *waves = (gf_waves){.lock = PTHREAD_MUTEX_INITIALIZER};
    gf_workers_init(&waves->threads, GF_LANE_COUNT);
}

static size_t weight_of(const gf_member *member) {
    return member->queue.serial ? SERIAL_WEIGHT : GF_MAX(member->weight, LEAST_WEIGHT);
}

static bool is_due(const gf_line *line) {
    return line->first && (line->weight >= FULL_WEIGHT || line->waves_away < EAGER_LANES);
}

// Gives a lane the next wave, if one is due.
static gf_lane *load_lane(gf_waves *waves) {
    gf_line *serial = &waves->lines[true], *line = is_due(serial) ? serial : &waves->lines[false];
    if (waves->busy_lanes >= GF_LANE_COUNT || !is_due(line))
        return NULL;
    gf_lane *lane = waves->lanes;
    while (lane->members)
        lane++;
    gf_member *last = lane->members = line->first;
    size_t weight = weight_of(last);
    for (; last->next && weight < FULL_WEIGHT; weight += weight_of(last))
        last = last->next;
    line->first = last->next;
    last->next = NULL;
    line->weight -= weight;
    lane->line = line;
    line->waves_away++;
    waves->busy_lanes++;
    return lane;
}

static void carry(gf_task *task);

// Called with the lock held, which it gives up.
static void dispatch(gf_gpu *gpu) {
    gf_waves *waves = &gpu->waves;
    for (gf_lane *lane; (lane = load_lane(waves)); pthread_mutex_lock(&waves->lock)) {
        lane->gpu = gpu;
        lane->task.run = carry;
        pthread_mutex_unlock(&waves->lock);
        gf_workers_submit(&waves->threads, &lane->task);
    }
    pthread_mutex_unlock(&waves->lock);
}

static void carry(gf_task *task) {
    gf_lane *lane = (gf_lane *)task;
    gf_gpu *gpu = lane->gpu;
    gf_member *members = lane->members;
    double begun = gf_now();
    gf_wave_run(gpu, members);
    pthread_mutex_lock(&gpu->waves.lock);
    gpu->waves.mean_seconds = gf_mean_wave_seconds(gpu->waves.mean_seconds, gf_now() - begun);
    lane->members = NULL;
    lane->line->waves_away--;
    gpu->waves.busy_lanes--;
    dispatch(gpu);
    for (gf_member *member = members, *next; member; member = next) {
        next = member->next;
        member->lane = (int)(lane - gpu->waves.lanes);
        member->on_return(member->owner);
    }
}

void gf_wave_join(gf_gpu *gpu, gf_member *member) {
    gf_waves *waves = &gpu->waves;
    gf_line *line = &waves->lines[member->queue.serial];
    member->next = NULL;
    pthread_mutex_lock(&waves->lock);
    *(line->first ? &line->last->next : &line->first) = member;
    line->last = member;
    line->weight += weight_of(member);
    dispatch(gpu);
}

typedef struct {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    bool returned;
} rider;

static void wake(void *owner) {
    rider *sleeper = owner;
    pthread_mutex_lock(&sleeper->lock);
    sleeper->returned = true;
    pthread_cond_signal(&sleeper->changed);
    pthread_mutex_unlock(&sleeper->lock);
}

void gf_wave_ride(gf_gpu *gpu, gf_member *member) {
    rider self = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER};
    member->on_return = wake;
    member->owner = &self;
    gf_wave_join(gpu, member);
    pthread_mutex_lock(&self.lock);
    while (!self.returned)
        pthread_cond_wait(&self.changed, &self.lock);
    pthread_mutex_unlock(&self.lock);
    member->owner = NULL;
}
