// The size of each image as our PNG, over its size with libpng's default settings.
// usage: png_sizes STEPS IMAGE...
#include "bench/support.h"

#include <png.h>

int main(int argc, char **argv) {
    gpufilter_context *context;
    gpufilter_chain *chain;
    gf_error error;
    require(!gpufilter_chain_parse(argv[argc > 1], &chain, &error) &&
                !gpufilter_context_new(NULL, &context, &error),
            &error);
    for (int i = 2; i < argc; i++) {
        gpufilter_image image;
        gpufilter_bytes ours;
        require(!gpufilter_load_file(context, chain, argv[i], &image,
                                     &(gpufilter_options){sizeof(gpufilter_options), .depth = 8}, NULL,
                                     &error) &&
                    !gpufilter_save_bytes(context, NULL, &image, &ours, NULL, NULL, &error),
                &error);
        png_image peer = {.version = PNG_IMAGE_VERSION,
                          .width = (png_uint_32)image.width,
                          .height = (png_uint_32)image.height,
                          .format = (image.channels > 2 ? PNG_FORMAT_FLAG_COLOR : 0) |
                                    (image.channels % 2 ? 0 : PNG_FORMAT_FLAG_ALPHA)};
        png_alloc_size_t size = 0;
        if (png_image_write_to_memory(&peer, NULL, &size, 0, image.pixels, (png_int_32)image.stride, NULL))
            printf("%s\t%.3f\n", argv[i], (double)ours.size / (double)size);
        gpufilter_free(ours.data);
        gpufilter_free(image.pixels);
    }
    gpufilter_context_free(context);
    gpufilter_chain_free(chain);
    return 0;
}
