// A wave is the noted work of many images, on one stream, with a launch for each kernel that they need.
//
// Images join when their work is ready, so a slow one holds nobody up. While the card has little to do, a
// wave leaves at once. Otherwise it leaves when it is full, or when another returns.
#pragma once
#include "core/workers.h"
#include "engine/gpu/queue.h"

typedef struct gf_member {
    gf_queue queue;
    size_t weight; // bytes of its largest frame
    bool timed;
    // Called on the wave's thread, which it must not hold up. The member is then its owner's again.
    void (*on_return)(void *owner);
    void *owner;

    gf_error failure;  // of the wave
    bool stranded;     // the device may still be using its memory
    int lane;          // the wave's
    double start, end; // if timed: an equal part of the wave's time

    struct gf_member *next;
    int sent; // of its commands
} gf_member;

// CUDA gives a process so many queues. Further streams share them, and would wait behind a serial wave.
enum { GF_LANE_COUNT = 8 };

// Carries one wave at a time.
typedef struct {
    gf_task task; // first, so that the task is the lane
    struct gf_gpu *gpu;
    gf_member *members; // NULL while it is free
    struct gf_line *line;
} gf_lane;

// Members that wait, and the waves that have left with their kind.
typedef struct gf_line {
    gf_member *first, *last;
    size_t weight;
    int waves_away;
} gf_line;

typedef struct {
    pthread_mutex_t lock;
    gf_line lines[2]; // by `serial`
    int busy_lanes;
    _Atomic double mean_seconds; // of the last few
    gf_lane lanes[GF_LANE_COUNT];
    gf_workers threads;
} gf_waves;

void gf_waves_init(gf_waves *waves);
void gf_wave_join(struct gf_gpu *gpu, gf_member *member);
// Joins, and sleeps until the wave returns.
void gf_wave_ride(struct gf_gpu *gpu, gf_member *member);

// A running mean, which the slow first waves hardly move.
static inline double gf_mean_wave_seconds(double mean, double seconds) {
    return mean + (GF_MIN(seconds, 2 * mean + 1e-3) - mean) / 16;
}

// Runs a list of members to their end, and fills in what became of each.
void gf_wave_run(struct gf_gpu *gpu, gf_member *members);
