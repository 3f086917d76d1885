#include "engine/file_job.h"
#include "engine/backend.h"
#include "engine/compare.h"
#include "engine/reference.h"
#include "filters/chain.h"
#include "io/save.h"
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// Errors are about the input unless they pass through here.
static bool on_output(const gf_file_job *file, bool ok, gf_error *error) {
    if (!ok)
        error->path = file->output_path;
    return ok;
}

static bool open_decoder(gf_file_job *file, gf_error *error) {
    gf_decoder_close(&file->decoder);
    file->decoding_began = false;
    return gf_decoder_open(&file->decoder, &file->input, &file->job.options,
                           file->job.context->config.max_pixels, error);
}

static bool restart_decoder(gf_file_job *file, gf_error *error) {
    return open_decoder(file, error) &&
           (gf_same_shape(file->decoder.shape, file->program.input) ||
            gf_fail(error, GPUFILTER_BAD_FILE, "the file changed while it was being read"));
}

static bool decode(void *user, gf_strip rows, gf_error *error) {
    gf_file_job *file = user;
    double begun = gf_now();
    file->decoding_began = true;
    bool ok = gf_decoder_read(&file->decoder, rows, error);
    gf_job_span(&file->job, "decode", -1, begun, gf_now());
    return ok;
}

static bool encode(void *user, gf_strip rows, gf_error *error) {
    gf_file_job *file = user;
    double begun = gf_now();
    if (file->written.pixels.data)
        gf_copy_rows(file->written.pixels, rows, rows.span, file->written.shape);
    bool ok = file->new_pixels || gf_encoder_write(&file->encoder, rows, error);
    gf_job_span(&file->job, "encode", -1, begun, gf_now());
    return on_output(file, ok, error);
}

static bool report_mismatch(gf_file_job *file, const gf_frame *expected, gf_difference difference,
                            gf_error *error) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s.diff.png",
             file->output_path && file->output.stream < 0 ? file->output_path : "gpufilter");
    gf_frame map = {0};
    bool drawn = (file->output_path || gf_fail(error, GPUFILTER_MISMATCH, "the output is not a file")) &&
                 gf_draw_heatmap(expected, &file->written, (gf_comparison){.exact = true}, 1, &map, error) &&
                 gf_save(&file->job.context->outputs, path, GPUFILTER_FORMAT_PNG, &map, error);
    gf_frame_free(&map);
    return gf_fail(error, GPUFILTER_MISMATCH,
                   "%" PRIu64
                   " pixels differ from the reference, by up to %.3g levels, the first at %d,%d; %s %.300s",
                   difference.pixels, difference.largest, difference.first_x, difference.first_y,
                   drawn ? "see" : "no heat map:", drawn ? path : error->message);
}

static bool verify(gf_file_job *file, gf_error *error) {
    gf_frame expected;
    bool ok = gf_frame_new(&expected, file->program.shape, error) && restart_decoder(file, error) &&
              gf_reference_run(&file->job, &file->program, (gf_port){.transfer = decode, .user = file},
                               (gf_port){.frame = expected.pixels}, error);
    gf_difference difference =
        ok ? gf_compare(&expected, &file->written, (gf_comparison){.exact = true}) : (gf_difference){0};
    if (difference.pixels)
        ok = report_mismatch(file, &expected, difference, error);
    gf_frame_free(&expected);
    return ok;
}

static void pass_on_warning(const gf_file_job *file, const gf_error *warning) {
    if (warning->status)
        gf_job_warn(&file->job, "%s", warning->message);
}

// Everything that the budget pays for is freed before this returns.
static bool stream(gf_file_job *file, const gf_schedule *schedule, bool verifying, gf_error *error) {
    bool ok =
        (!(verifying || file->new_pixels) || gf_frame_new(&file->written, file->program.shape, error)) &&
        gf_schedule_run(schedule, &file->job, error) && (!verifying || verify(file, error));
    if (ok) {
        pass_on_warning(file, &file->decoder.reader.warning);
        pass_on_warning(file, &file->encoder.writer.warning);
    }
    if (!ok || !file->new_pixels)
        gf_frame_free(&file->written);
    gf_encoder_close(&file->encoder);
    if (file->decoding_began)
        gf_decoder_close(&file->decoder);
    return ok;
}

// After a GPU has failed part of the way through.
static bool start_over(gf_file_job *file, gf_error *error) {
    FILE *output = file->output.file;
    return restart_decoder(file, error) &&
           on_output(file,
                     !output || (gf_seek(output, 0, error) && (ftruncate(fileno(output), 0) == 0 ||
                                                               gf_fail_system(error, errno, "write"))),
                     error);
}

static bool attempt(gf_job *job, gpufilter_backend backend, void *user, gf_error *error) {
    gf_file_job *file = user;
    gf_writer writer = {.file = file->output.file,
                        .shape = file->program.shape,
                        .metadata = &file->metadata,
                        .options = &job->options,
                        .workers = &job->context->workers,
                        .threads = gf_job_threads(job),
                        .bilevel = file->program.bilevel && !job->options.depth && !job->options.channels};
    if ((file->decoding_began && !start_over(file, error)) ||
        (!file->new_pixels && !gf_encoder_open(&file->encoder, job->result.format, writer, error)))
        return false;
    bool verifying = job->options.verify && backend != GPUFILTER_BACKEND_REFERENCE;
    size_t bytes =
        gf_add_sizes(gf_decoder_bytes(&file->decoder), file->new_pixels ? gf_frame_bytes(file->program.shape)
                                                                        : gf_encoder_bytes(&file->encoder));
    if (verifying)
        bytes =
            gf_add_sizes(bytes, 2 * gf_frame_bytes(file->program.shape) + gf_reference_bytes(&file->program));
    gf_budget *budget = &job->context->budget;
    gf_schedule schedule;
    bool ok = gf_schedule_init(
        &schedule, job, backend, &file->program, (gf_port){.transfer = decode, .user = file},
        (gf_port){.transfer = encode, .user = file}, budget->total - GF_MIN(bytes, budget->total), error);
    bytes = gf_add_sizes(bytes, schedule.host_bytes);
    ok = ok && gf_job_reserve(job, bytes, error);
    if (ok) {
        ok = stream(file, &schedule, verifying, error);
        gf_budget_return(budget, bytes);
    }
    gf_schedule_free(&schedule);
    return ok;
}

static bool choose_format(gf_file_job *file, gf_error *error) {
    gpufilter_format format = file->job.options.format;
    if (file->new_pixels)
        return true;
    if (!format && file->output_path)
        format = gpufilter_format_of_path(file->output_path);
    file->job.result.format = format ? format : file->input.format;
    return on_output(file, gf_format_check(file->job.result.format, true, error), error);
}

static bool lower(gf_file_job *file, int orientation, gf_error *error) {
    gf_job *job = &file->job;
    gf_program *program = &file->program;
    // PAM holds every type.
    const gf_writer_ops *format =
        file->new_pixels ? &gf_pam_writer : gf_format_info(job->result.format)->writer;
    *program = gf_chain_start(job->chain, file->decoder.shape, &job->context->config);
    if (!gf_lower_orientation(program, orientation, error) || !gf_chain_lower(job->chain, program, error) ||
        !gf_lower_forced_type(job, program, error))
        return false;
    bool loses_alpha = format->channels[program->shape.channels] % 2;
    return (!loses_alpha || gf_lower_flatten(program, error)) &&
           gf_lower_type(program, format->channels[program->shape.channels],
                         GF_MIN(program->shape.depth, format->max_depth), error) &&
           gf_seal_program(job, program, error);
}

static bool carry_metadata(gf_file_job *file, gf_error *error) {
    const gf_job *job = &file->job;
    const gf_format *format = gf_format_info(job->result.format);
    gf_metadata *metadata = &file->metadata;
    if (job->options.strip || file->new_pixels)
        return true;
    *metadata = file->decoder.reader.metadata;
    file->decoder.reader.metadata = (gf_metadata){0};
    gf_shape shape = file->program.shape;
    if (!gf_metadata_update(metadata, shape, !job->options.no_orient, file->program.transposed, error))
        return false;
    if (!format->writer->holds_profile && !gf_looks_like_srgb(metadata, shape))
        gf_job_warn(job, "%s cannot hold its colour profile or gamma; --strip converts it to sRGB",
                    format->name);
    if (!format->writer->holds_profile || job->result.format == GPUFILTER_FORMAT_PNG ||
        gf_profile_from_tags(metadata, shape, error))
        return true;
    if (error->status == GPUFILTER_NO_MEMORY)
        return false;
    gf_job_warn(job, "its gamma is not carried over: %s", error->message);
    return true;
}

static bool open_output(gf_file_job *file, gf_error *error) {
    const gf_job *job = &file->job;
    bool more_images = file->decoder.reader.more_images;
    if (file->new_bytes && !(file->output.file = gf_memory_file_open(error)))
        return false;
    if (file->output_path && !on_output(file,
                                        gf_output_open(&file->output, &job->context->outputs,
                                                       file->output_path, &file->input.identity, error),
                                        error))
        return false;
    if (file->output.precious && !job->options.in_place)
        return gf_fail(error, GPUFILTER_BAD_ARGUMENT,
                       "the output is this same file; add --in-place to replace it");
    if (file->output.precious && more_images)
        return gf_fail(error, GPUFILTER_UNSUPPORTED,
                       "it has more frames or pages, which replacing it would lose; write to another file");
    if (more_images)
        gf_job_warn(job, "it has more frames or pages; only the first is used");
    return true;
}

static bool commit(gf_file_job *file, gf_error *error) {
    if (file->new_pixels) {
        *file->new_pixels = gf_image_of(&file->written);
        return true;
    }
    if (!file->new_bytes)
        return on_output(file, gf_output_commit(&file->output, &file->job.result.bytes, error), error);
    bool ok = gf_memory_file_read(file->output.file, file->new_bytes, error);
    file->job.result.bytes = file->new_bytes->size;
    return ok;
}

bool gf_file_job_run(gf_file_job *file, gf_error *error) {
    gf_job *job = &file->job;
    double begun = gf_now();
    if (!choose_format(file, error) || !open_decoder(file, error))
        return false;
    int orientation = job->options.no_orient ? 1 : file->decoder.reader.metadata.orientation;
    if (!lower(file, orientation, error) || !open_output(file, error) || !carry_metadata(file, error))
        return false;
    gf_job_span(job, "open", -1, begun, gf_now());
    if (!gf_run_on_backend(job, &file->program, attempt, file, error))
        return false;
    begun = gf_now();
    bool ok = commit(file, error);
    gf_job_span(job, "commit", -1, begun, gf_now());
    return ok;
}

void gf_file_job_close(gf_file_job *file) {
    gf_decoder_close(&file->decoder);
    gf_output_close(&file->output);
    gf_input_close(&file->input);
    gf_metadata_free(&file->metadata);
    gf_program_free(&file->program);
}
