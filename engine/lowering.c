#include "engine/lowering.h"

#include "filters/chain.h"
#include "filters/lower.h"
#include "filters/optimise.h"

gf_program gf_job_program(const gf_job *job, gf_shape input) {
    gf_program program = gf_chain_start(job->chain, input, &job->context->config);
    program.size_number = job->options.size_number;
    program.axes = &job->context->axes;
    return program;
}

bool gf_lower_to_srgb(gf_program *program, const gf_transform *transform, gf_error *error) {
    if (transform->shaper)
        return gf_lower_shaper(program, transform->shaper, error);
    if (!transform->gray_levels)
        return true;
    uint8_t *table = gf_lower_lookup(program, error);
    if (table)
        memcpy(table, transform->gray_levels, program->stages[program->count - 1].table_bytes);
    return table != NULL;
}

bool gf_lower_job(const gf_job *job, gf_program *program, gf_error *error) {
    int channels = job->options.channels, depth = job->options.depth;
    return gf_chain_lower(job->chain, program, error) &&
           gf_lower_type(program, channels ? channels : program->shape.channels,
                         depth ? depth : program->shape.depth, error);
}

bool gf_lower_for_format(gf_program *program, gpufilter_format format, gf_losses *losses, gf_error *error) {
    const gf_codec *codec = gf_codec_of(format);
    const gf_writer_ops *writer = codec->writer;
    bool loses_alpha = writer->channels[program->shape.channels] % 2;
    if (loses_alpha && gf_has_alpha(program->shape))
        gf_lose_named(losses, GF_PART_ALPHA, "%s has none; --flatten asks for that", codec->name);
    if (program->shape.depth > writer->max_depth)
        gf_lose_named(losses, GF_PART_DEPTH, "%s has 8 bits; --depth 8 asks for that", codec->name);
    if (loses_alpha && !gf_lower_flatten(program, error))
        return false;
    return gf_lower_type(program, writer->channels[program->shape.channels],
                         GF_MIN(program->shape.depth, writer->max_depth), error);
}

bool gf_seal_program(gf_program *program, gpufilter_backend backend, gf_error *error) {
    if (backend != GPUFILTER_BACKEND_REFERENCE)
        gf_optimise(program);
    return program->count || gf_lower_copy(program, error);
}

gpufilter_status gpufilter_output_shape(const gpufilter_chain *chain, const gpufilter_image *input,
                                        gpufilter_image *output, const gpufilter_options *options,
                                        gpufilter_error *error) {
    static const gpufilter_config limits = {.max_pixels = UINT64_MAX, .max_memory = 1 << 30};
    gf_error failure;
    gf_job job;
    gf_shape shape;
    if (!gf_job_describe(&job, chain, options, &failure) || !gf_shape_of(input, "input", &shape, &failure))
        return gf_conclude(false, &failure, error);
    if (!output)
        return gf_conclude(gf_fail(&failure, GPUFILTER_BAD_ARGUMENT, "the output is NULL"), &failure, error);
    gf_program program = gf_chain_start(job.chain, shape, &limits);
    program.size_number = job.options.size_number;
    bool ok = gf_lower_job(&job, &program, &failure);
    if (ok)
        *output =
            gf_image_of(&(gf_frame){program.shape, {output->pixels, (size_t)gf_row_bytes(program.shape)}});
    gf_program_free(&program);
    return gf_conclude(ok, &failure, error);
}
