// What one warm library call costs on the GPU, and whether memory stays flat over many.
#include "bench/support.h"

#include <unistd.h>

typedef struct {
    gpufilter_context *context;
    gpufilter_chain *chain;
    gpufilter_image in, out;
} call;

static double call_once(void *user) {
    const call *gray = user;
    gf_error error;
    double start = gf_now();
    require(!gpufilter_run_pixels(gray->context, gray->chain, &gray->in, &gray->out, NULL, NULL, &error),
            &error);
    return gf_now() - start;
}

static double resident_megabytes(void) {
    char text[128] = "", *rest = text;
    FILE *file = fopen("/proc/self/statm", "re");
    if (file && fgets(text, sizeof text, file))
        (void)strtod(text, &rest);
    if (file)
        fclose(file);
    return strtod(rest, NULL) * (double)sysconf(_SC_PAGESIZE) / 1e6;
}

int main(void) {
    call gray = {NULL, chain_of("gray"), {NULL, 1920 * 3, 1920, 1080, 3, 8}, {NULL, 1920, 1920, 1080, 1, 8}};
    gf_error error;
    require(!gpufilter_context_new(&(gpufilter_config){sizeof(gpufilter_config), GPUFILTER_BACKEND_GPU},
                                   &gray.context, &error) &&
                !gpufilter_pinned_new(gray.context, gray.in.stride * 1080, &gray.in.pixels, &error) &&
                !gpufilter_pinned_new(gray.context, gray.out.stride * 1080, &gray.out.pixels, &error),
            &error);
    fill_with_noise(gray.in.pixels, gray.in.stride * 1080);
    printf("1920x1080 to gray, pinned to pinned\t%.2f ms\n", 1e3 * median_seconds(call_once, &gray));
    double settled = 0;
    for (int i = 0; i < 100000; i++) {
        gray.in.height = gray.out.height = 1 + i % 8;
        call_once(&gray);
        settled = i == 1000 ? resident_megabytes() : settled;
    }
    printf("Resident memory after 1,000 and 100,000 calls\t%.1f and %.1f MB\n", settled,
           resident_megabytes());
    gpufilter_pinned_free(gray.context, gray.in.pixels);
    gpufilter_pinned_free(gray.context, gray.out.pixels);
    gpufilter_context_free(gray.context);
    gpufilter_chain_free(gray.chain);
    return 0;
}
