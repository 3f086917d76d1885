// The yardsticks for bench/kernels.c on 8192x8192: a device copy, and each of NPP's routes for a filter.
// usage: npp CHANNELS [SAMPLES]   The image is noise, or else that file's raw samples.
#include "require.cuh"

#include <algorithm>
#include <npp.h>
#include <vector>

static const int SIDE = 8192;

// Picks an 8-bit function by the channels.
#define NPP(name)                              \
    (channels == 1   ? nppi##name##_8u_C1R_Ctx \
     : channels == 3 ? nppi##name##_8u_C3R_Ctx \
                     : nppi##name##_8u_C4R_Ctx)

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

int main(int argc, char **argv) {
    const int channels = argc > 1 ? atoi(argv[1]) : 3, pitch = channels * SIDE;
    const size_t bytes = size_t(pitch) * SIDE;
    const NppStreamContext stream = default_stream();
    const NppiSize size = {SIDE, SIDE};
    const NppiPoint origin = {0, 0};
    const NppiBorderType clamp = NPP_BORDER_REPLICATE;
    std::vector<Npp8u> noise(bytes);
    unsigned state = 1;
    std::generate(noise.begin(), noise.end(),
                  [&] { return Npp8u((state = state * 1664525 + 1013904223) >> 24); });
    FILE *samples = argc > 2 ? fopen(argv[2], "rb") : nullptr;
    if (argc > 2 && (!samples || fread(noise.data(), 1, bytes, samples) != bytes)) {
        fprintf(stderr, "%s does not hold %zu samples\n", argv[2], bytes);
        return 1;
    }
    Npp8u *in = upload(noise), *between = upload(noise), *out = upload(noise);
    std::vector<Npp32s> whole(256);
    std::vector<Npp32f> real(256);
    for (int i = 0; i < 256; i++)
        real[i] = float(whole[i] = 1 + i * 7 % 9) / 1000;
    const Npp32s *integers = upload(whole);
    const Npp32f *floats = upload(real);

    report("copy", "cudaMemcpyAsync",
           [&] { return cudaMemcpyAsync(out, in, bytes, cudaMemcpyDeviceToDevice); });
    if (channels > 1)
        report("gray", "RGBToGray", [&] {
            return (channels == 3 ? nppiRGBToGray_8u_C3C1R_Ctx
                                  : nppiRGBToGray_8u_AC4C1R_Ctx)(in, pitch, out, SIDE, size, stream);
        });
    for (int side : {3, 5, 7, 15}) {
        char name[32];
        snprintf(name, sizeof name, "convolve %dx%d", side, side);
        const NppiSize mask = {side, side};
        const NppiPoint centre = {side / 2, side / 2};
        report(name, "FilterBorder", [&] {
            return NPP(FilterBorder)(in, pitch, size, origin, out, pitch, size, integers, mask, centre,
                                     5 * side * side, clamp, stream);
        });
        report(name, "FilterBorder32f", [&] {
            return NPP(FilterBorder32f)(in, pitch, size, origin, out, pitch, size, floats, mask, centre,
                                        clamp, stream);
        });
    }
    for (int sigma : {2, 5}) {
        char name[32];
        snprintf(name, sizeof name, "blur %d", sigma);
        int taps = 6 * sigma + 1;
        report(name, "FilterGaussAdvancedBorder", [&] {
            return NPP(FilterGaussAdvancedBorder)(in, pitch, size, origin, out, pitch, size, taps, floats,
                                                  clamp, stream);
        });
        report(name, "FilterRowBorder32f, FilterColumnBorder32f", [&] {
            return NPP(FilterRowBorder32f)(in, pitch, size, origin, between, pitch, size, floats, taps,
                                           taps / 2, clamp, stream) |
                   NPP(FilterColumnBorder32f)(between, pitch, size, origin, out, pitch, size, floats, taps,
                                              taps / 2, clamp, stream);
        });
    }
    report("blur 2", "FilterGaussBorder", [&] {
        return NPP(FilterGaussBorder)(in, pitch, size, origin, out, pitch, size, NPP_MASK_SIZE_13_X_13, clamp,
                                      stream);
    });
    // The median has no border, so it leaves a margin.
    const NppiSize inner = {SIDE - 4, SIDE - 4};
    const Npp8u *inside = in + 2 * pitch + 2 * channels;
    for (int radius : {1, 2}) {
        const NppiSize mask = {2 * radius + 1, 2 * radius + 1};
        report(radius == 1 ? "median 1" : "median 2", "FilterMedian", [&] {
            return NPP(FilterMedian)(inside, pitch, out, pitch, inner, mask, {radius, radius}, between,
                                     stream);
        });
    }
    report("box 5", "FilterBoxBorder", [&] {
        return NPP(FilterBoxBorder)(in, pitch, size, origin, out, pitch, size, {11, 11}, {5, 5}, clamp,
                                    stream);
    });
    report("erode 5", "FilterMinBorder", [&] {
        return NPP(FilterMinBorder)(in, pitch, size, origin, out, pitch, size, {11, 11}, {5, 5}, clamp,
                                    stream);
    });
    report("flop", "Mirror",
           [&] { return NPP(Mirror)(in, pitch, out, pitch, size, NPP_VERTICAL_AXIS, stream); });
    report("rotate 90", "Transpose", [&] { return NPP(Transpose)(in, pitch, out, pitch, size, stream); });
    report("rotate 30", "Rotate, cubic", [&] {
        const int side = 11191, turned_pitch = channels * side;
        static Npp8u *turned = upload(std::vector<Npp8u>(size_t(turned_pitch) * side));
        return NPP(Rotate)(in, size, pitch, {0, 0, SIDE, SIDE}, turned, turned_pitch, {0, 0, side, side}, -30,
                           SIDE / 2, 0, NPPI_INTER_CUBIC, stream);
    });
    if (channels == 1)
        report("canny 50,150", "FilterCannyBorder", [&] {
            int needed = 0;
            nppiFilterCannyBorderGetBufferSize(size, &needed);
            static Npp8u *buffer = upload(std::vector<Npp8u>(needed));
            return nppiFilterCannyBorder_8u_C1R_Ctx(in, pitch, size, origin, out, pitch, size,
                                                    NPP_FILTER_SOBEL, NPP_MASK_SIZE_3_X_3, 50, 150,
                                                    nppiNormL1, clamp, buffer, stream);
        });
    report("resize 25%", "Resize, Lanczos", [&] {
        return NPP(Resize)(in, pitch, size, {0, 0, SIDE, SIDE}, out, pitch, {SIDE / 4, SIDE / 4},
                           {0, 0, SIDE / 4, SIDE / 4}, NPPI_INTER_LANCZOS, stream);
    });
    // Noise has a deviation of 74. Antialiased to a quarter it would have about 17.
    require(cudaMemcpy(noise.data(), out + 100 * pitch, pitch / 4, cudaMemcpyDeviceToHost));
    double squares = 0;
    for (int i = 0; i < pitch / 4; i++)
        squares += (noise[i] - 127.5) * (noise[i] - 127.5) / (pitch / 4);
    printf("antialiases\t%d\tResize, Lanczos\n", squares < 30 * 30);
}
