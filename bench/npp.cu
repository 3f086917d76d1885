// The yardsticks for bench/kernels.c on 8192x8192 RGB: a device copy, and each of NPP's routes for a filter.
#include "require.cuh"

#include <algorithm>
#include <npp.h>
#include <vector>

static const int SIDE = 8192, PITCH = 3 * SIDE;
static const size_t BYTES = size_t(PITCH) * SIDE;

template <typename T> static T *upload(const std::vector<T> &values) {
    T *device;
    require(cudaMalloc(&device, sizeof(T) * values.size()));
    require(cudaMemcpy(device, values.data(), sizeof(T) * values.size(), cudaMemcpyHostToDevice));
    return device;
}

// Prints the median of nine runs after two warm-ups, as bench/support.h takes it.
template <typename Run> static void report(const char *name, const char *route, Run run) {
    cudaEvent_t start, end;
    require(cudaEventCreate(&start));
    require(cudaEventCreate(&end));
    std::vector<float> milliseconds(11);
    for (float &time : milliseconds) {
        require(cudaEventRecord(start));
        if (run() != 0) {
            fprintf(stderr, "%s failed for %s\n", route, name);
            exit(1);
        }
        require(cudaEventRecord(end));
        require(cudaEventSynchronize(end));
        require(cudaEventElapsedTime(&time, start, end));
    }
    std::sort(milliseconds.begin() + 2, milliseconds.end());
    printf("%s\t%.6g\t%s\n", name, 1e-3 * milliseconds[6], route);
}

static NppStreamContext default_stream() {
    cudaDeviceProp card;
    require(cudaGetDeviceProperties(&card, 0));
    NppStreamContext context = {};
    context.nMultiProcessorCount = card.multiProcessorCount;
    context.nMaxThreadsPerMultiProcessor = card.maxThreadsPerMultiProcessor;
    context.nMaxThreadsPerBlock = card.maxThreadsPerBlock;
    context.nSharedMemPerBlock = card.sharedMemPerBlock;
    context.nCudaDevAttrComputeCapabilityMajor = card.major;
    context.nCudaDevAttrComputeCapabilityMinor = card.minor;
    return context;
}

int main() {
    const NppStreamContext stream = default_stream();
    const NppiSize size = {SIDE, SIDE};
    const NppiPoint origin = {0, 0};
    const NppiBorderType clamp = NPP_BORDER_REPLICATE;
    std::vector<Npp8u> noise(BYTES);
    unsigned state = 1;
    std::generate(noise.begin(), noise.end(),
                  [&] { return Npp8u((state = state * 1664525 + 1013904223) >> 24); });
    Npp8u *in = upload(noise), *between = upload(noise), *out = upload(noise);
    std::vector<Npp32s> whole(256);
    std::vector<Npp32f> real(256);
    for (int i = 0; i < 256; i++)
        real[i] = float(whole[i] = 1 + i * 7 % 9) / 1000;
    const Npp32s *integers = upload(whole);
    const Npp32f *floats = upload(real);

    report("copy", "cudaMemcpyAsync",
           [&] { return cudaMemcpyAsync(out, in, BYTES, cudaMemcpyDeviceToDevice); });
    report("gray", "RGBToGray",
           [&] { return nppiRGBToGray_8u_C3C1R_Ctx(in, PITCH, out, SIDE, size, stream); });
    for (int side : {3, 5, 7, 15}) {
        char name[32];
        snprintf(name, sizeof name, "convolve %dx%d", side, side);
        const NppiSize mask = {side, side};
        const NppiPoint centre = {side / 2, side / 2};
        report(name, "FilterBorder", [&] {
            return nppiFilterBorder_8u_C3R_Ctx(in, PITCH, size, origin, out, PITCH, size, integers, mask,
                                               centre, 5 * side * side, clamp, stream);
        });
        report(name, "FilterBorder32f", [&] {
            return nppiFilterBorder32f_8u_C3R_Ctx(in, PITCH, size, origin, out, PITCH, size, floats, mask,
                                                  centre, clamp, stream);
        });
    }
    for (int sigma : {2, 5}) {
        char name[32];
        snprintf(name, sizeof name, "blur %d", sigma);
        int taps = 6 * sigma + 1;
        report(name, "FilterGaussAdvancedBorder", [&] {
            return nppiFilterGaussAdvancedBorder_8u_C3R_Ctx(in, PITCH, size, origin, out, PITCH, size, taps,
                                                            floats, clamp, stream);
        });
        report(name, "FilterRowBorder32f, FilterColumnBorder32f", [&] {
            return nppiFilterRowBorder32f_8u_C3R_Ctx(in, PITCH, size, origin, between, PITCH, size, floats,
                                                     taps, taps / 2, clamp, stream) |
                   nppiFilterColumnBorder32f_8u_C3R_Ctx(between, PITCH, size, origin, out, PITCH, size,
                                                        floats, taps, taps / 2, clamp, stream);
        });
    }
    report("blur 2", "FilterGaussBorder", [&] {
        return nppiFilterGaussBorder_8u_C3R_Ctx(in, PITCH, size, origin, out, PITCH, size,
                                                NPP_MASK_SIZE_13_X_13, clamp, stream);
    });
}
