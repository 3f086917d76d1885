// Makes the input of an ImageNet model from image files, as torchvision would, and prints its first values.
#include <gpufilter.h>
#include <stdio.h>
#include <stdlib.h>

static void print(const gpufilter_tensor_view *view, const gpufilter_item *items) {
    size_t each = view->bytes / sizeof(float) / (size_t)view->shape[0];
    for (size_t i = 0; i < (size_t)view->shape[0]; i++)
        if (view->errors[i])
            fprintf(stderr, "%s: %s\n", items[i].path, view->errors[i]->message);
        else
            printf("%s: %.9g\n", items[i].path, ((const float *)view->data)[i * each]);
}

int main(int argc, char **argv) {
    size_t count = (size_t)argc - 1;
    gpufilter_item *items = count ? calloc(count, sizeof *items) : NULL;
    if (!items) {
        fputs("usage: tensor FILE...\n", stderr);
        return 2;
    }
    for (size_t i = 0; i < count; i++)
        items[i] = (gpufilter_item){.size = sizeof *items, .path = argv[1 + i]};
    gpufilter_tensor_spec spec = {.size = sizeof spec,
                                  .width = 224,
                                  .height = 224,
                                  .mean = {0.485, 0.456, 0.406},
                                  .std = {0.229, 0.224, 0.225},
                                  .no_orient = true};
    gpufilter_tensor_view view = {.size = sizeof view};
    gpufilter_chain *chain = NULL;
    gpufilter_context *context = NULL;
    gpufilter_loader *loader = NULL;
    gpufilter_tensor *tensor = NULL;
    gpufilter_error error;
    const bool on_device = false; // `print` reads it on the host
    bool failed = gpufilter_chain_parse("--like torchvision --resize 256x256^,bilinear --crop 224x224",
                                        &chain, &error) ||
                  gpufilter_context_new(NULL, &context, &error) ||
                  gpufilter_loader_new(context, on_device, &loader, &error) ||
                  gpufilter_loader_start(loader, chain, &spec, items, count, &tensor, &error) ||
                  gpufilter_tensor_get(tensor, &view, &error);
    if (failed)
        fprintf(stderr, "%s\n", error.message);
    else
        print(&view, items);
    gpufilter_tensor_free(tensor, false);
    gpufilter_loader_free(loader);
    gpufilter_context_free(context);
    gpufilter_chain_free(chain);
    free(items);
    return failed || view.failures;
}
