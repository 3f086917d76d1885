// The public functions that run one image on the calling thread. Each is a request with one branch.
#include "engine/calls.h"

#include "engine/request.h"

typedef struct {
    gf_request request; // first, so that the request is the call
    gf_branch branch;
    gpufilter_outcome outcome;
    gf_error error;
} call;

static void keep_outcome(gf_request *request, const gf_branch *branch, const gpufilter_outcome *outcome) {
    (void)branch;
    call *self = (call *)request;
    self->outcome = *outcome;
    self->error = outcome->error ? *outcome->error : (gf_error){0};
}

static bool describe(call *self, gpufilter_context *context, gpufilter_source from, gpufilter_branch to) {
    self->request = (gf_request){context, .branches = &self->branch, .on_end = keep_outcome};
    from.size = sizeof from;
    to.size = sizeof to;
    bool ok = gf_request_add_branch(&self->request, &to, &self->error) &&
              gf_input_describe(&self->request.input, &self->request.from, &from, &self->error);
    self->error.path = from.path;
    return ok;
}

static gpufilter_status run(call *self, bool described, gpufilter_result *result, gpufilter_error *error) {
    while (described && gf_request_advance(&self->request, (gf_traffic){0}) == GF_AWAITS_WAVE)
        gf_run_ride(&self->request.run);
    gf_export_struct(result, &self->branch.job.result, sizeof self->branch.job.result);
    return gf_conclude(!self->error.status, &self->error, error);
}

bool gf_measure(gpufilter_context *context, gpufilter_source from, gpufilter_branch to, gf_tensor_slot *slot,
                gf_shape *shape, gf_error *error) {
    call self = {0};
    gpufilter_result result = {sizeof result};
    bool described = describe(&self, context, from, to);
    self.branch.slot = slot;
    self.branch.job.options.check_only = true;
    bool ok = !run(&self, described, &result, error);
    *shape = (gf_shape){result.width, result.height};
    return ok;
}

static gpufilter_status to_file(gpufilter_context *context, const gpufilter_chain *chain,
                                gpufilter_source from, const char *path, const gpufilter_options *options,
                                gpufilter_result *result, gpufilter_error *error) {
    call self = {0};
    return run(&self,
               describe(&self, context, from, (gpufilter_branch){0, chain, options, GPUFILTER_TO_FILE, path}),
               result, error);
}

// Without either place, it is a file target that lacks its path, and is refused as one.
static gpufilter_status to_memory(gpufilter_context *context, const gpufilter_chain *chain,
                                  gpufilter_source from, gpufilter_bytes *bytes, gpufilter_image *image,
                                  const gpufilter_options *options, gpufilter_result *result,
                                  gpufilter_error *error) {
    call self = {0};
    gpufilter_target target = bytes ? GPUFILTER_TO_BYTES : image ? GPUFILTER_TO_PIXELS : GPUFILTER_TO_FILE;
    gpufilter_status status = run(
        &self, describe(&self, context, from, (gpufilter_branch){0, chain, options, target}), result, error);
    if (bytes)
        *bytes = self.outcome.bytes;
    if (image)
        *image = self.outcome.image;
    return status;
}

static uintptr_t end_of(const gf_frame *frame) {
    return (uintptr_t)gf_row(frame->pixels, frame->shape.height - 1) + (size_t)gf_row_bytes(frame->shape);
}

static bool lend_output(call *self, const gpufilter_image *image) {
    const gf_frame *input = &self->request.input.picture.frame;
    gf_frame *output = &self->branch.picture.frame;
    gpufilter_options *options = &self->branch.job.options;
    options->verify = options->check_only = false; // they concern files
    self->branch.picture.borrowed = true;
    if (!gf_frame_of(image, "output", output, &self->error))
        return false;
    return (uintptr_t)input->pixels.data >= end_of(output) ||
           (uintptr_t)output->pixels.data >= end_of(input) ||
           gf_fail(&self->error, GPUFILTER_BAD_ARGUMENT, "the input and the output overlap");
}

static gpufilter_status to_given_pixels(gpufilter_context *context, const gpufilter_chain *chain,
                                        const gpufilter_image *input, const gpufilter_image *output,
                                        void *const *stream, const gpufilter_options *options,
                                        gpufilter_result *result, gpufilter_error *error) {
    call self = {0};
    bool ok = describe(&self, context, (gpufilter_source){.image = input},
                       (gpufilter_branch){0, chain, options, GPUFILTER_TO_PIXELS}) &&
              lend_output(&self, output);
    self.branch.job.stream = stream;
    return run(&self, ok, result, error);
}

gpufilter_status gpufilter_run_file(gpufilter_context *context, const gpufilter_chain *chain,
                                    const char *input, const char *output, const gpufilter_options *options,
                                    gpufilter_result *result, gpufilter_error *error) {
    return to_file(context, chain, (gpufilter_source){.path = input}, output, options, result, error);
}

gpufilter_status gpufilter_save_file(gpufilter_context *context, const gpufilter_chain *chain,
                                     const gpufilter_image *input, const char *output,
                                     const gpufilter_options *options, gpufilter_result *result,
                                     gpufilter_error *error) {
    return to_file(context, chain, (gpufilter_source){.image = input}, output, options, result, error);
}

gpufilter_status gpufilter_run_bytes(gpufilter_context *context, const gpufilter_chain *chain,
                                     const void *data, size_t size, gpufilter_bytes *output,
                                     const gpufilter_options *options, gpufilter_result *result,
                                     gpufilter_error *error) {
    return to_memory(context, chain, (gpufilter_source){.data = data, .length = size}, output, NULL, options,
                     result, error);
}

gpufilter_status gpufilter_save_bytes(gpufilter_context *context, const gpufilter_chain *chain,
                                      const gpufilter_image *input, gpufilter_bytes *output,
                                      const gpufilter_options *options, gpufilter_result *result,
                                      gpufilter_error *error) {
    return to_memory(context, chain, (gpufilter_source){.image = input}, output, NULL, options, result,
                     error);
}

gpufilter_status gpufilter_load_file(gpufilter_context *context, const gpufilter_chain *chain,
                                     const char *input, gpufilter_image *output,
                                     const gpufilter_options *options, gpufilter_result *result,
                                     gpufilter_error *error) {
    return to_memory(context, chain, (gpufilter_source){.path = input}, NULL, output, options, result, error);
}

gpufilter_status gpufilter_load_bytes(gpufilter_context *context, const gpufilter_chain *chain,
                                      const void *data, size_t size, gpufilter_image *output,
                                      const gpufilter_options *options, gpufilter_result *result,
                                      gpufilter_error *error) {
    return to_memory(context, chain, (gpufilter_source){.data = data, .length = size}, NULL, output, options,
                     result, error);
}

gpufilter_status gpufilter_load_pixels(gpufilter_context *context, const gpufilter_chain *chain,
                                       const gpufilter_image *input, gpufilter_image *output,
                                       const gpufilter_options *options, gpufilter_result *result,
                                       gpufilter_error *error) {
    return to_memory(context, chain, (gpufilter_source){.image = input}, NULL, output, options, result,
                     error);
}

gpufilter_status gpufilter_run_pixels(gpufilter_context *context, const gpufilter_chain *chain,
                                      const gpufilter_image *input, const gpufilter_image *output,
                                      const gpufilter_options *options, gpufilter_result *result,
                                      gpufilter_error *error) {
    return to_given_pixels(context, chain, input, output, NULL, options, result, error);
}

gpufilter_status gpufilter_run_device(gpufilter_context *context, const gpufilter_chain *chain,
                                      const gpufilter_image *input, const gpufilter_image *output,
                                      void *stream, const gpufilter_options *options,
                                      gpufilter_result *result, gpufilter_error *error) {
    return to_given_pixels(context, chain, input, output, &stream, options, result, error);
}
