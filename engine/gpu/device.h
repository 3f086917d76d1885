// The seam between the engine and CUDA. Tests put a simulated device behind the same table.
#pragma once
#include "core/error.h"
#include "kernels/common/launch.h"

typedef struct gf_device gf_device;
typedef struct gf_stream gf_stream;

// The other side is pinned, or is a caller's image on the device.
typedef struct {
    bool to_device;
    void *to;
    size_t to_pitch;
    const void *from;
    size_t from_pitch;
    size_t row_bytes, rows;
} gf_copy;

typedef enum { GF_PAGEABLE, GF_PINNED, GF_ON_DEVICE, GF_ON_ANOTHER_DEVICE } gf_place;

// Timestamps that each stream can hold.
typedef enum { GF_MARK_START, GF_MARK_UPLOADED, GF_MARK_FILTERED, GF_MARK_END, GF_MARK_COUNT } gf_mark;

// What an open card has to give.
typedef struct {
    size_t free_bytes;
    int shared_bytes;      // for one block
    bool has_tensor_cores; // integer ones, and kernels that were compiled for them
} gf_device_limits;

typedef struct {
    double start_seconds; // what starting and ending cost a process
    double image_seconds; // what queueing an image and waiting for it cost a core

    bool (*count)(int *count, gf_error *error);
    // After `count` has found none: whether there is one all the same, which the user could mend.
    bool (*is_out_of_reach)(void);
    int (*current)(void); // after `count` has found some
    bool (*describe)(int index, gpufilter_device *device, gf_error *error);
    bool (*open)(int index, gf_device **device, gf_device_limits *limits, gf_error *error);
    // With `hung`, makes no call that could block; the device's memory goes when the process does.
    void (*close)(gf_device *device, bool hung);

    // gf_allocator functions, whose owner is the device. A stream's size is ignored.
    void *(*allocate)(void *device, size_t bytes, gf_error *error);
    void (*release)(void *device, void *memory);
    void *(*pin)(void *device, size_t bytes, gf_error *error);
    void (*unpin)(void *device, void *memory);
    void *(*stream_new)(void *device, size_t bytes, gf_error *error);
    void (*stream_free)(void *device, void *stream);
    gf_place (*locate)(gf_device *device, const void *memory);
    // Makes the stream stand for a caller's cudaStream_t, until it is called with NULL.
    void (*redirect)(gf_stream *stream, void *const *handle);

    // These only queue work. Host memory must be pinned.
    bool (*copy)(gf_stream *stream, const gf_copy *copy, gf_error *error);
    bool (*clear)(gf_stream *stream, void *memory, size_t bytes, gf_error *error);
    // Puts the stream behind what the process has queued on the default stream. For its other streams too, it
    // sleeps until they are idle.
    bool (*follow)(gf_stream *stream, bool other_streams, gf_error *error);
    bool (*launch)(gf_stream *stream, const gf_launch *launch, const gf_work *work, gf_error *error);
    // The layers are in device memory.
    bool (*launch_layers)(gf_stream *stream, const gf_launch *launch, const gf_layer *layers, int count,
                          gf_error *error);
    bool (*mark)(gf_stream *stream, gf_mark mark, gf_error *error);

    // Sleeps until the stream is idle.
    bool (*wait)(gf_stream *stream, double timeout, gf_error *error);
    // When a finished mark was reached, on gf_now's clock.
    bool (*mark_time)(gf_stream *stream, gf_mark mark, double *seconds, gf_error *error);
} gf_device_api;

// CUDA; in a build without it, a table whose `count` says so.
extern const gf_device_api gf_cuda;

typedef struct {
    unsigned x, y, z;
} gf_grid;

static inline gf_grid gf_grid_of(const gf_launch *launch) {
    int layers = GF_CEIL_DIV(launch->blocks_y, GF_MAX_GRID_Y);
    gf_grid grid = {(unsigned)launch->blocks_x, (unsigned)GF_CEIL_DIV(launch->blocks_y, layers),
                    (unsigned)layers};
    return grid;
}

static inline bool gf_fail_timeout(gf_error *error, double timeout) {
    return gf_fail(error, GPUFILTER_TIMEOUT,
                   "the GPU did not answer in %g s; raise --gpu-timeout if it is only busy", timeout);
}
