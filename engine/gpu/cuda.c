// The device table on the CUDA runtime, which is linked statically and finds the driver at run time.
#include "core/costs.h"
#include "core/machine.h"
#include "engine/gpu/current.h"
#include "engine/gpu/device.h"
#include "engine/gpu/nvml.h"
#include <cuda_runtime_api.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

// nvcc's host stubs. Only their addresses are used, to name the kernels.
#define DECLARE_STUB(name) void gf_kernel_##name(gf_work work);
#define LIST_STUB(name) gf_kernel_##name,
GF_KERNELS(DECLARE_STUB)
static void (*const stubs[])(gf_work) = {GF_KERNELS(LIST_STUB)};

#define DECLARE_WAVE_STUB(name) void gf_wave_##name(const gf_layer *layers);
#define LIST_WAVE_STUB(name) gf_wave_##name,
GF_KERNELS(DECLARE_WAVE_STUB)
static void (*const wave_stubs[])(const gf_layer *) = {GF_KERNELS(LIST_WAVE_STUB)};

enum {
    OLDEST_TOOLKIT = 11080,
    // Compute capabilities, as CUDA_ARCHS has them.
    OLDEST_CARD = 50,
    FIRST_WITH_TENSOR_CORES = 75,
    OLDEST_CARD_OF_TOOLKIT = CUDART_VERSION >= 13000 ? 75 : OLDEST_CARD,
    DEFAULT_SHARED_BYTES = 48 << 10, // a kernel gets more only by asking
};

struct gf_device {
    int index, shared_bytes;
    cudaEvent_t epoch; // ties the GPU's clock to the host's
    double epoch_seconds;
};

struct gf_stream {
    gf_device *device;
    cudaStream_t handle, own;
    cudaEvent_t marks[GF_MARK_COUNT];
};

// The newest CUDA that the driver supports, as 1000 major + 10 minor; 0 if there is no driver.
static int driver_version(void) {
    int version;
    return cudaDriverGetVersion(&version) == cudaSuccess ? version : 0;
}

// The text lasts until the thread's next call.
static const char *explain_old_driver(void) {
    static _Thread_local char text[200];
    int driver = driver_version();
    if (!driver)
        return gf_has_nvidia_driver() ? "the NVIDIA driver's libcuda.so.1 is missing; install it"
                                      : "no NVIDIA driver is installed";
    snprintf(text, sizeof text,
             "the NVIDIA driver supports CUDA %d.%d, and this build uses %d.%d; update the driver%s",
             driver / 1000, driver % 1000 / 10, CUDART_VERSION / 1000, CUDART_VERSION % 1000 / 10,
             driver >= OLDEST_TOOLKIT ? ", or build with a toolkit no newer than it" : "");
    return text;
}

static const char *explain(cudaError_t code) {
    switch (code) {
    case cudaErrorInsufficientDriver: // also what the runtime says when there is no driver at all
    case cudaErrorUnsupportedPtxVersion:
    case cudaErrorCallRequiresNewerDriver:
        return explain_old_driver();
    case cudaErrorStubLibrary:
        return "libcuda.so is the toolkit's stub, not a driver; take stubs/ off LD_LIBRARY_PATH";
    case cudaErrorNoDevice:
        return getenv("CUDA_VISIBLE_DEVICES") ? "the driver shows no GPU; check CUDA_VISIBLE_DEVICES"
                                              : "the driver shows no GPU";
    case cudaErrorSystemDriverMismatch:
    case cudaErrorCompatNotSupportedOnDevice:
        return "the driver's kernel module and libraries differ in version; a restart usually mends that";
    case cudaErrorInitializationError:
        return "CUDA cannot start in the fork of a process that has used it; spawn such workers instead";
    case cudaErrorUnknown:
        return "the driver failed without a reason; a restart usually mends that";
    case cudaErrorMemoryAllocation:
        return "it is out of memory";
    default:
        return cudaGetErrorString(code);
    }
}

static bool check(cudaError_t code, const char *action, gf_error *error) {
    if (code == cudaSuccess)
        return true;
    (void)cudaGetLastError(); // handled here, so it must not surface in the caller's own CUDA code
    return gf_fail(error, code == cudaErrorMemoryAllocation ? GPUFILTER_NO_GPU_MEMORY : GPUFILTER_GPU_FAILED,
                   "the GPU could not %s: %s", action, explain(code));
}

// Freeing fails only once the device is lost, which the run that lost it has reported.
static void check_cleanup(cudaError_t code) {
    if (code != cudaSuccess)
        (void)cudaGetLastError();
}

// The current device is per thread. Each function that selects one starts with GF_KEEP_CURRENT_DEVICE.
static bool select_device(int index, gf_error *error) {
    return check(cudaSetDevice(index), "start", error);
}

static bool count(int *found, gf_error *error) {
    cudaError_t code = cudaGetDeviceCount(found);
    if (code == cudaSuccess && *found > 0)
        return true;
    *found = 0;
    return gf_fail(error, GPUFILTER_NO_GPU, "%s", explain(code == cudaSuccess ? cudaErrorNoDevice : code));
}

static bool is_out_of_reach(void) {
    int found;
    cudaError_t code = cudaGetDeviceCount(&found);
    check_cleanup(code);
    bool has_library = code != cudaErrorStubLibrary && driver_version();
    return code != cudaSuccess && code != cudaErrorNoDevice && (has_library || gf_has_nvidia_driver());
}

static bool describe(int index, gpufilter_device *device, gf_error *error) {
    GF_KEEP_CURRENT_DEVICE;
    struct cudaDeviceProp properties;
    char bus_id[32];
    if (!check(cudaGetDeviceProperties(&properties, index), "describe itself", error) ||
        !check(cudaDeviceGetPCIBusId(bus_id, sizeof bus_id, index), "describe itself", error))
        return false;
    snprintf(device->name, sizeof device->name, "%s", properties.name);
    device->compute_major = properties.major;
    device->compute_minor = properties.minor;
    if (gf_nvml_describe(bus_id, device))
        return true;
    int version;
    size_t free_bytes, total_bytes;
    if (!select_device(index, error) ||
        !check(cudaMemGetInfo(&free_bytes, &total_bytes), "describe itself", error) ||
        !check(cudaDriverGetVersion(&version), "describe itself", error))
        return false;
    snprintf(device->driver, sizeof device->driver, "for CUDA %d.%d", version / 1000, version % 1000 / 10);
    device->free_memory = free_bytes;
    device->total_memory = total_bytes;
    return true;
}

static const void *kernel_address(gf_kernel kernel) {
    const void *address;
    memcpy(&address, &stubs[kernel], sizeof address);
    return address;
}

static void close_device(gf_device *device, bool hung) {
    GF_KEEP_CURRENT_DEVICE;
    if (!hung && device->epoch) {
        check_cleanup(cudaSetDevice(device->index));
        check_cleanup(cudaEventDestroy(device->epoch));
    }
    free(device);
}

static bool ask(int index, enum cudaDeviceAttr attribute, int *value, gf_error *error) {
    return check(cudaDeviceGetAttribute(value, attribute, index), "describe itself", error);
}

static bool fail_for_lack_of_code(int index, gf_error *error) {
    int major, minor;
    if (!ask(index, cudaDevAttrComputeCapabilityMajor, &major, error) ||
        !ask(index, cudaDevAttrComputeCapabilityMinor, &minor, error))
        return false;
    int card = 10 * major + minor;
    if (card < OLDEST_CARD)
        return gf_fail(error, GPUFILTER_GPU_FAILED,
                       "the GPU's compute capability is %d.%d, and 5.0 is the least that can be used", major,
                       minor);
    return gf_fail(error, GPUFILTER_GPU_FAILED,
                   "this build has no code for a GPU of compute capability %d.%d; %srun `make CUDA_ARCHS=%d`",
                   major, minor, card < OLDEST_CARD_OF_TOOLKIT ? "install CUDA Toolkit 12 and " : "", card);
}

// The runtime may find that it has no code for the card as it starts, or only when asked for a kernel.
static bool start_card(int index, gf_device_limits *limits, gf_error *error) {
    size_t total_bytes;
    struct cudaFuncAttributes attributes = {0};
    cudaError_t code = cudaSetDevice(index);
    if (code == cudaSuccess)
        code = cudaFuncGetAttributes(&attributes, kernel_address(GF_KERNEL_convert));
    if (code == cudaErrorNoKernelImageForDevice || code == cudaErrorInvalidDeviceFunction) {
        check_cleanup(code);
        return fail_for_lack_of_code(index, error);
    }
    limits->has_tensor_cores = attributes.ptxVersion >= FIRST_WITH_TENSOR_CORES;
    return check(code, "start", error) &&
           check(cudaMemGetInfo(&limits->free_bytes, &total_bytes), "start", error);
}

static bool open_device(int index, gf_device **opened, gf_device_limits *limits, gf_error *error) {
    GF_KEEP_CURRENT_DEVICE;
    gf_device *device = calloc(1, sizeof *device);
    if (!device)
        return gf_fail_memory(error);
    device->index = index;
    if (!start_card(index, limits, error) ||
        !ask(index, cudaDevAttrMaxSharedMemoryPerBlockOptin, &device->shared_bytes, error) ||
        !check(cudaEventCreate(&device->epoch), "start", error) ||
        !check(cudaEventRecord(device->epoch, cudaStreamPerThread), "start", error) ||
        !check(cudaEventSynchronize(device->epoch), "start", error)) {
        close_device(device, false);
        return false;
    }
    // Cards that cannot give more than the default may answer 0.
    limits->shared_bytes = device->shared_bytes = GF_MAX(device->shared_bytes, DEFAULT_SHARED_BYTES);
    device->epoch_seconds = gf_now();
    *opened = device;
    return true;
}

static void *allocate(void *owner, size_t bytes, gf_error *error) {
    GF_KEEP_CURRENT_DEVICE;
    const gf_device *device = owner;
    void *memory;
    return select_device(device->index, error) && check(cudaMalloc(&memory, bytes), "allocate memory", error)
               ? memory
               : NULL;
}

static void release(void *owner, void *memory) {
    GF_KEEP_CURRENT_DEVICE;
    check_cleanup(cudaSetDevice(((gf_device *)owner)->index));
    check_cleanup(cudaFree(memory));
}

static void *pin(void *owner, size_t bytes, gf_error *error) {
    GF_KEEP_CURRENT_DEVICE;
    const gf_device *device = owner;
    void *memory;
    return select_device(device->index, error) &&
                   check(cudaHostAlloc(&memory, bytes, cudaHostAllocDefault), "pin host memory", error)
               ? memory
               : NULL;
}

static void unpin(void *owner, void *memory) {
    GF_KEEP_CURRENT_DEVICE;
    check_cleanup(cudaSetDevice(((gf_device *)owner)->index));
    check_cleanup(cudaFreeHost(memory));
}

static gf_place locate(gf_device *device, const void *memory) {
    GF_KEEP_CURRENT_DEVICE;
    struct cudaPointerAttributes attributes;
    gf_error ignored; // memory that cannot be asked about is copied like any other
    if (!select_device(device->index, &ignored) ||
        !check(cudaPointerGetAttributes(&attributes, memory), "look up memory", &ignored) ||
        attributes.type == cudaMemoryTypeUnregistered)
        return GF_PAGEABLE;
    if (attributes.type == cudaMemoryTypeHost)
        return GF_PINNED;
    return attributes.type == cudaMemoryTypeManaged || attributes.device == device->index
               ? GF_ON_DEVICE
               : GF_ON_ANOTHER_DEVICE;
}

static void redirect(gf_stream *stream, void *const *handle) {
    stream->handle = handle ? *handle : stream->own;
}

static void stream_free(void *owner, void *opaque) {
    GF_KEEP_CURRENT_DEVICE;
    gf_stream *stream = opaque;
    check_cleanup(cudaSetDevice(((gf_device *)owner)->index));
    for (int i = 0; i < GF_MARK_COUNT; i++)
        if (stream->marks[i])
            check_cleanup(cudaEventDestroy(stream->marks[i]));
    check_cleanup(cudaStreamDestroy(stream->own));
    free(stream);
}

static void *stream_new(void *owner, size_t bytes, gf_error *error) {
    GF_KEEP_CURRENT_DEVICE;
    (void)bytes;
    gf_stream *stream = calloc(1, sizeof *stream);
    if (!stream) {
        (void)gf_fail_memory(error);
        return NULL;
    }
    stream->device = owner;
    if (select_device(stream->device->index, error) &&
        check(cudaStreamCreateWithFlags(&stream->own, cudaStreamNonBlocking), "create a stream", error)) {
        stream->handle = stream->own;
        return stream;
    }
    free(stream);
    return NULL;
}

static bool copy(gf_stream *stream, const gf_copy *rows, gf_error *error) {
    GF_KEEP_CURRENT_DEVICE;
    enum cudaMemcpyKind kind = cudaMemcpyDefault;
    bool contiguous = rows->to_pitch == rows->row_bytes && rows->from_pitch == rows->row_bytes;
    return select_device(stream->device->index, error) &&
           check(contiguous ? cudaMemcpyAsync(rows->to, rows->from, rows->row_bytes * rows->rows, kind,
                                              stream->handle)
                            : cudaMemcpy2DAsync(rows->to, rows->to_pitch, rows->from, rows->from_pitch,
                                                rows->row_bytes, rows->rows, kind, stream->handle),
                 rows->to_device ? "copy a tile in" : "copy a tile out", error);
}

static bool clear(gf_stream *stream, void *memory, size_t bytes, gf_error *error) {
    GF_KEEP_CURRENT_DEVICE;
    return select_device(stream->device->index, error) &&
           check(cudaMemsetAsync(memory, 0, bytes, stream->handle), "clear memory", error);
}

static bool start_kernel(gf_stream *stream, const void *kernel, const gf_launch *what, gf_grid grid,
                         const void *argument, gf_error *error) {
    GF_KEEP_CURRENT_DEVICE;
    void *arguments[] = {(void *)argument};
    return select_device(stream->device->index, error) &&
           (what->shared_bytes <= DEFAULT_SHARED_BYTES ||
            check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                       stream->device->shared_bytes),
                  "give a kernel its shared memory", error)) &&
           check(cudaLaunchKernel(kernel, (dim3){grid.x, grid.y, grid.z}, (dim3){GF_BLOCK, 1, 1}, arguments,
                                  (size_t)what->shared_bytes, stream->handle),
                 "start a kernel", error);
}

static bool launch(gf_stream *stream, const gf_launch *what, const gf_work *work, gf_error *error) {
    return start_kernel(stream, kernel_address(what->kernel), what, gf_grid_of(what), work, error);
}

static bool launch_layers(gf_stream *stream, const gf_launch *what, const gf_layer *layers, int count,
                          gf_error *error) {
    const void *address;
    memcpy(&address, &wave_stubs[what->kernel], sizeof address);
    return start_kernel(stream, address, what,
                        (gf_grid){(unsigned)what->blocks_x, (unsigned)what->blocks_y, (unsigned)count},
                        &layers, error);
}

static bool record(gf_stream *stream, gf_mark which, cudaStream_t on, gf_error *error) {
    return (stream->marks[which] || check(cudaEventCreate(&stream->marks[which]), "create a timer", error)) &&
           check(cudaEventRecord(stream->marks[which], on), "record a time", error);
}

static bool mark(gf_stream *stream, gf_mark which, gf_error *error) {
    GF_KEEP_CURRENT_DEVICE;
    return select_device(stream->device->index, error) && record(stream, which, stream->handle, error);
}

// A caller's other streams may have been destroyed by now, so their handles are never used.
static bool follow(gf_stream *stream, bool other_streams, gf_error *error) {
    GF_KEEP_CURRENT_DEVICE;
    const char *action = "wait for the caller's work";
    if (!select_device(stream->device->index, error))
        return false;
    if (other_streams)
        return check(cudaDeviceSynchronize(), action, error);
    return record(stream, GF_MARK_START, cudaStreamLegacy, error) &&
           check(cudaStreamWaitEvent(stream->handle, stream->marks[GF_MARK_START], 0), action, error);
}

// Polls, since CUDA's own waits have no timeout and spin on a core that could be decoding.
static bool wait_idle(gf_stream *stream, double timeout, gf_error *error) {
    GF_KEEP_CURRENT_DEVICE;
    if (!select_device(stream->device->index, error))
        return false;
    double start = gf_now();
    cudaError_t code;
    while ((code = cudaStreamQuery(stream->handle)) == cudaErrorNotReady) {
        double waited = gf_now() - start;
        if (waited > timeout)
            return gf_fail_timeout(error, timeout);
        nanosleep(&(struct timespec){.tv_nsec = (long)(1e9 * GF_CLAMP(waited / 64, 5e-6, 5e-3))}, NULL);
    }
    return check(code, "finish a tile", error);
}

static bool mark_time(gf_stream *stream, gf_mark which, double *seconds, gf_error *error) {
    GF_KEEP_CURRENT_DEVICE;
    float milliseconds;
    if (!select_device(stream->device->index, error) ||
        !check(cudaEventElapsedTime(&milliseconds, stream->device->epoch, stream->marks[which]),
               "read a timer", error))
        return false;
    *seconds = stream->device->epoch_seconds + 1e-3 * milliseconds;
    return true;
}

const gf_device_api gf_cuda = {.start_seconds = GF_COST_CUDA_START,
                               .image_seconds = GF_COST_CUDA_IMAGE,
                               .count = count,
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
                               .current = gf_current_device,
                               .launch = launch,
                               .mark = mark,
                               .wait = wait_idle,
                               .mark_time = mark_time};
