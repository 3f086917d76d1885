// The yardstick for bench/codecs.c: nvJPEG's batched decoders and its encoder, warm, in images a second.
// usage: nvjpeg JPEG...
#include "require.cuh"

#include <chrono>
#include <fstream>
#include <iterator>
#include <nvjpeg.h>
#include <thread>
#include <vector>

static const int BATCH = 112; // a multiple of the seven engines that Hopper has

struct photo {
    std::vector<unsigned char> file;
    int widths[NVJPEG_MAX_COMPONENT], heights[NVJPEG_MAX_COMPONENT];
};

template <typename Run> static void report(const char *name, Run run) {
    double best = 0;
    for (int round = 0; round < 3; round++) {
        auto start = std::chrono::steady_clock::now();
        run();
        require(cudaDeviceSynchronize());
        best = std::max(
            best, BATCH / std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
    }
    printf("%s\t%.6g\n", name, best);
}

int main(int argc, char **argv) {
    nvjpegHandle_t library;
    bool hardware =
        nvjpegCreateEx(NVJPEG_BACKEND_HARDWARE, nullptr, nullptr, 0, &library) == NVJPEG_STATUS_SUCCESS;
    if (!hardware)
        require(nvjpegCreateEx(NVJPEG_BACKEND_GPU_HYBRID, nullptr, nullptr, 0, &library));
    std::vector<photo> photos(argc - 1);
    for (int i = 1; i < argc; i++) {
        std::ifstream stream(argv[i], std::ios::binary);
        photo &next = photos[i - 1];
        next.file.assign(std::istreambuf_iterator<char>(stream), {});
        int components;
        nvjpegChromaSubsampling_t layout;
        require(nvjpegGetImageInfo(library, next.file.data(), next.file.size(), &components, &layout,
                                   next.widths, next.heights));
    }
    const unsigned char *files[BATCH];
    size_t sizes[BATCH];
    nvjpegImage_t frames[BATCH] = {};
    for (int i = 0; i < BATCH; i++) {
        const photo &source = photos[i % photos.size()];
        files[i] = source.file.data();
        sizes[i] = source.file.size();
        frames[i].pitch[0] = 3 * source.widths[0];
        require(cudaMalloc(frames[i].channel, frames[i].pitch[0] * source.heights[0]));
    }

    nvjpegJpegState_t decoder;
    require(nvjpegJpegStateCreate(library, &decoder));
    require(nvjpegDecodeBatchedInitialize(library, decoder, BATCH, std::thread::hardware_concurrency(),
                                          NVJPEG_OUTPUT_RGBI));
    report(hardware ? "nvJPEG decode, hardware engines" : "nvJPEG decode, CUDA",
           [&] { require(nvjpegDecodeBatched(library, decoder, files, sizes, frames, nullptr)); });

    nvjpegEncoderState_t encoder;
    nvjpegEncoderParams_t settings;
    require(nvjpegEncoderStateCreate(library, &encoder, nullptr));
    require(nvjpegEncoderParamsCreate(library, &settings, nullptr));
    require(nvjpegEncoderParamsSetQuality(settings, 90, nullptr));
    require(nvjpegEncoderParamsSetSamplingFactors(settings, NVJPEG_CSS_420, nullptr));
    const size_t room = 64 << 20;
    unsigned char *pinned;
    require(cudaMallocHost(&pinned, room));
    report("nvJPEG encode", [&] {
        for (int i = 0; i < BATCH; i++) {
            const photo &source = photos[i % photos.size()];
            size_t size = room;
            require(nvjpegEncodeImage(library, encoder, settings, frames + i, NVJPEG_INPUT_RGBI,
                                      source.widths[0], source.heights[0], nullptr));
            require(nvjpegEncodeRetrieveBitstream(library, encoder, pinned, &size, nullptr));
        }
    });
}
