// The codecs alone, warm, in images a second: libjpeg-turbo and the GPU's decoder on all cores' threads, and
// the GPU's encoders on one stream. usage: codecs JPEG...
#include "bench/support.h"

#include <jpeglib.h>
#include <pthread.h>

typedef struct {
    gpufilter_context *context;
    gpufilter_chain *chain;
    char **paths;
    int files, rounds;
} workload;

static void *decode_with_libjpeg(void *argument) {
    const workload *load = argument;
    JSAMPROW row = malloc(4 * JPEG_MAX_DIMENSION);
    for (int i = 0; i < load->rounds * load->files; i++) {
        struct jpeg_error_mgr errors;
        struct jpeg_decompress_struct codec = {.err = jpeg_std_error(&errors)};
        FILE *file = fopen(load->paths[i % load->files], "rbe");
        jpeg_create_decompress(&codec);
        jpeg_stdio_src(&codec, file);
        jpeg_read_header(&codec, TRUE);
        jpeg_start_decompress(&codec);
        while (codec.output_scanline < codec.output_height)
            jpeg_read_scanlines(&codec, (JSAMPROW[]){row, row}, 2);
        jpeg_destroy_decompress(&codec);
        fclose(file);
    }
    free(row);
    return NULL;
}

// The whole frame is decoded, and one pixel of it fetched.
static void *decode_on_gpu(void *argument) {
    const workload *load = argument;
    gpufilter_options options = {.size = sizeof options, .no_orient = true, .batch_size = 1000};
    for (int i = 0; i < load->rounds * load->files; i++) {
        gpufilter_image pixel;
        gf_error error;
        require(!gpufilter_load_file(load->context, load->chain, load->paths[i % load->files], &pixel,
                                     &options, NULL, &error),
                &error);
        gpufilter_free(pixel.pixels);
    }
    return NULL;
}

static double rate_on_all_threads(void *(*run)(void *), workload load, int rounds) {
    pthread_t threads[1024];
    int cpus = gf_available_cpus(""), count = GF_MIN(cpus, (int)GF_COUNT(threads));
    double start = gf_now();
    load.rounds = rounds;
    for (int i = 0; i < count; i++)
        pthread_create(&threads[i], NULL, run, &load);
    for (int i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
    return count * rounds * load.files / (gf_now() - start);
}

typedef struct {
    gpufilter_context *context;
    gpufilter_image image;
    gpufilter_format format;
    double start, end, writing, first_wave;
    bool kernels_alone;
} encoding;

static void note_span(void *user, const gpufilter_span *span) {
    encoding *run = user;
    if (!strcmp(span->stage, "GPU encode") && run->start == 0) {
        run->start = span->start;
        run->first_wave = span->end - span->start;
    }
    if (!strcmp(span->stage, "write")) {
        run->end = span->end;
        run->writing += span->end - span->start;
    }
}

// From the first kernel's start until the file is whole, less the time spent writing it. Most fetching hides
// behind that.
static double encode_once(void *user) {
    encoding run = *(encoding *)user;
    gpufilter_options options = {
        .size = sizeof options, .on_span = note_span, .user = &run, .format = run.format};
    gpufilter_bytes bytes;
    gf_error error;
    require(!gpufilter_save_bytes(run.context, NULL, &run.image, &bytes, &options, NULL, &error), &error);
    gpufilter_free(bytes.data);
    return run.kernels_alone ? run.first_wave : run.end - run.start - run.writing;
}

int main(int argc, char **argv) {
    workload load = {.chain = chain_of("crop 1x1"), .paths = argv + 1, .files = argc - 1};
    gpufilter_config config = {
        .size = sizeof config, .backend = GPUFILTER_BACKEND_GPU, .decode = GPUFILTER_DECODE_GPU};
    gf_error error;
    printf("libjpeg-turbo decode\t%.6g\n", rate_on_all_threads(decode_with_libjpeg, load, 4));
    if (!gpufilter_context_new(&config, &load.context, &error)) {
        rate_on_all_threads(decode_on_gpu, load, 4);
        printf("GPU decode\t%.6g\n", rate_on_all_threads(decode_on_gpu, load, 32));
        double jpeg = 0, png = 0, png_kernels = 0, bytes = 0;
        for (int i = 0; i < load.files; i++) {
            encoding run = {load.context, .format = GPUFILTER_FORMAT_JPEG};
            require(!gpufilter_load_file(load.context, NULL, load.paths[i], &run.image, NULL, NULL, &error),
                    &error);
            jpeg += median_seconds(encode_once, &run);
            run.format = GPUFILTER_FORMAT_PNG;
            png += median_seconds(encode_once, &run);
            run.kernels_alone = true;
            png_kernels += median_seconds(encode_once, &run);
            bytes += (double)run.image.width * run.image.height * run.image.channels;
            gpufilter_free(run.image.pixels);
        }
        printf("GPU JPEG encode\t%.6g\nGPU PNG encode\t%.6g\t%.3g GB/s of pixels\n", load.files / jpeg,
               load.files / png, bytes / png / 1e9);
        printf("GPU PNG kernels\t%.6g\t%.3g GB/s of pixels\n", load.files / png_kernels,
               bytes / png_kernels / 1e9);
    }
    gpufilter_context_free(load.context);
    gpufilter_chain_free(load.chain);
    return 0;
}
