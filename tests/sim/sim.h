// A simulated GPU behind the engine's device table. It runs the real kernel sources.
//
// It is lazy: queued work runs only when some stream is waited for, in a seeded order, so that a missing wait
// shows as wrong pixels. Misuse (a copy from unpinned memory, freeing what is in use) aborts the test.
#pragma once
#include "engine/gpu/device.h"

extern const gf_device_api sim_device;

// The supported cards. Their other limits are all the same.
typedef struct {
    int capability, shared_bytes;
} sim_card;
enum { SIM_CARD_COUNT = 13, SMALLEST_CARD = 61 };
extern const sim_card sim_cards[SIM_CARD_COUNT];
int sim_shared_bytes(int capability); // 0 for the default
bool sim_has_tensor_cores(int capability);

// Of one device among several.
typedef struct {
    bool fails_to_start;
    int last_wait;               // this wait for one of its streams, counted from 1, fails
    bool hangs;                  // instead
    unsigned delay_microseconds; // of each wait
} sim_quirks;
enum { SIM_MOST_DEVICES = 4 };

typedef struct {
    unsigned seed;
    int fail_call;    // this call, counted from 1, fails
    int hang_call;    // the stream that gets this call never finishes; if it starts the device, it blocks
    int device_count; // -1 for none; default 1
    bool old_driver;  // is why there is none
    int card;         // a compute capability; default GPUFILTER_CARD, or 75
    size_t memory[SIM_MOST_DEVICES]; // of each device; default 1 GiB
    sim_quirks cards[SIM_MOST_DEVICES];
} sim_settings;

// A card this small has small slabs, which are quick to poison in tests that open it many times.
enum { SIM_SMALL_MEMORY = 16 << 20 };

typedef struct {
    int calls, launches, shared_launches, allocations, uploads, downloads;
    int most_busy_streams; // with work queued at once
    int opened_index;      // -1 if none
    bool fault_injected;
    size_t peak_memory;
    int leaks;                    // blocks, streams and devices not yet given back
    int kernels[GF_KERNEL_COUNT]; // how often each has run
} sim_report;

void sim_reset(sim_settings settings);
sim_report sim_status(void);

// Both let a hung start go on. The second is for an abandoned one, and waits until it has cleaned up.
void sim_unblock_start(void);
void sim_release_start(void);
