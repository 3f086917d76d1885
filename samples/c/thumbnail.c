// Makes a sharpened thumbnail.
// Build: cc thumbnail.c $(pkg-config --cflags --libs gpufilter) -o thumbnail
#include <gpufilter.h>
#include <stdio.h>

int main(int argc, char **argv) {
    if (argc != 3) {
        fputs("usage: thumbnail INPUT OUTPUT\n", stderr);
        return 2;
    }
    gpufilter_chain *chain = NULL;
    gpufilter_context *context = NULL;
    gpufilter_options options = {.size = sizeof options, .quality = 85, .strip = true};
    gpufilter_result result = {.size = sizeof result};
    gpufilter_error error;

    gpufilter_status status = gpufilter_chain_parse("--resize '320x320>' --sharpen 0.6", &chain, &error);
    if (status == GPUFILTER_OK)
        status = gpufilter_context_new(NULL, &context, &error);
    if (status == GPUFILTER_OK)
        status = gpufilter_run_file(context, chain, argv[1], argv[2], &options, &result, &error);

    if (status == GPUFILTER_OK)
        printf("%dx%d on the %s\n", result.width, result.height,
               result.backend == GPUFILTER_BACKEND_GPU ? "GPU" : "CPU");
    else
        fprintf(stderr, "%s: %s\n", error.path ? error.path : "thumbnail", error.message);
    gpufilter_context_free(context);
    gpufilter_chain_free(chain);
    return status != GPUFILTER_OK;
}
