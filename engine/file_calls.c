// The public functions that decode or encode.
#include "engine/file_job.h"

// One of the three.
typedef struct {
    const char *path;
    const void *data;
    size_t size;
    const gpufilter_image *image;
} origin;

static bool open_input(gf_input *input, origin from, gf_frame *view, gf_error *error) {
    if (from.path)
        return gf_input_open(input, from.path, error);
    if (from.data)
        return gf_input_from_bytes(input, from.data, from.size, error);
    *input = (gf_input){.format = GPUFILTER_FORMAT_PNG, .pixels = view};
    return from.image ? gf_frame_of(from.image, "input", view, error)
                      : gf_fail(error, GPUFILTER_BAD_ARGUMENT, "the input is NULL");
}

static gpufilter_status call(gpufilter_context *context, const gpufilter_chain *chain, origin from,
                             gf_file_job *file, const gpufilter_options *options, gpufilter_result *result,
                             gpufilter_error *error) {
    gf_error failure = {0};
    gf_frame view;
    if (file->new_bytes)
        *file->new_bytes = (gpufilter_bytes){0};
    if (file->new_pixels)
        *file->new_pixels = (gpufilter_image){0};
    bool ok = gf_job_init(&file->job, context, chain, options, &failure) &&
              (file->output_path || file->new_bytes || file->new_pixels ||
               gf_fail(&failure, GPUFILTER_BAD_ARGUMENT, "the output is NULL")) &&
              open_input(&file->input, from, &view, &failure) && gf_file_job_run(file, &failure);
    gf_file_job_close(file);
    if (!failure.path)
        failure.path = from.path;
    gf_export_struct(result, &file->job.result, sizeof file->job.result);
    return gf_conclude(ok, &failure, error);
}

gpufilter_status gpufilter_run_file(gpufilter_context *context, const gpufilter_chain *chain,
                                    const char *input, const char *output, const gpufilter_options *options,
                                    gpufilter_result *result, gpufilter_error *error) {
    return call(context, chain, (origin){.path = input}, &(gf_file_job){.output_path = output}, options,
                result, error);
}

gpufilter_status gpufilter_run_bytes(gpufilter_context *context, const gpufilter_chain *chain,
                                     const void *data, size_t size, gpufilter_bytes *output,
                                     const gpufilter_options *options, gpufilter_result *result,
                                     gpufilter_error *error) {
    return call(context, chain, (origin){.data = data, .size = size}, &(gf_file_job){.new_bytes = output},
                options, result, error);
}

gpufilter_status gpufilter_load_file(gpufilter_context *context, const gpufilter_chain *chain,
                                     const char *input, gpufilter_image *output,
                                     const gpufilter_options *options, gpufilter_result *result,
                                     gpufilter_error *error) {
    return call(context, chain, (origin){.path = input}, &(gf_file_job){.new_pixels = output}, options,
                result, error);
}

gpufilter_status gpufilter_load_bytes(gpufilter_context *context, const gpufilter_chain *chain,
                                      const void *data, size_t size, gpufilter_image *output,
                                      const gpufilter_options *options, gpufilter_result *result,
                                      gpufilter_error *error) {
    return call(context, chain, (origin){.data = data, .size = size}, &(gf_file_job){.new_pixels = output},
                options, result, error);
}

gpufilter_status gpufilter_save_file(gpufilter_context *context, const gpufilter_chain *chain,
                                     const gpufilter_image *input, const char *output,
                                     const gpufilter_options *options, gpufilter_result *result,
                                     gpufilter_error *error) {
    return call(context, chain, (origin){.image = input}, &(gf_file_job){.output_path = output}, options,
                result, error);
}

gpufilter_status gpufilter_save_bytes(gpufilter_context *context, const gpufilter_chain *chain,
                                      const gpufilter_image *input, gpufilter_bytes *output,
                                      const gpufilter_options *options, gpufilter_result *result,
                                      gpufilter_error *error) {
    return call(context, chain, (origin){.image = input}, &(gf_file_job){.new_bytes = output}, options,
                result, error);
}
