#include "engine/branch.h"

#include "engine/lowering.h"
#include "filters/lower.h"
#include "io/metadata/originals.h"

static bool replaces_source(const gf_branch *branch) {
    return branch->target.output.precious;
}

static bool examine_target(gf_branch *branch, const gf_source *source, bool sole, gf_error *error) {
    if (!gf_target_examine(&branch->target, &branch->job.context->outputs, source, error))
        return false;
    if (replaces_source(branch) && !branch->job.options.in_place)
        return gf_fail(error, GPUFILTER_BAD_ARGUMENT,
                       "the output is this same file; add --in-place to replace it");
    return !replaces_source(branch) || (sole && !source->is_part) ||
           gf_fail(error, GPUFILTER_BAD_ARGUMENT, "it cannot be replaced, since %s",
                   sole ? "the image is only part of it" : "other outputs are made from it");
}

// A file that is replaced keeps its real format, whatever its name says.
static bool choose_format(gf_branch *branch, const gf_input *input, gf_error *error) {
    gpufilter_format format = branch->job.options.format;
    if (!format && branch->target.path && !replaces_source(branch))
        format = gpufilter_format_of_path(branch->target.path);
    if (!format)
        format = gf_input_is_picture(input) ? GPUFILTER_FORMAT_PNG : input->source.format;
    branch->job.result.format = format;
    return gf_on_target(&branch->target, gf_format_check(format, true, error), error);
}

// A file that is replaced is coded as it was, and lossless WebP stays so in a copy too.
static void choose_coding(gf_branch *branch, const gf_input *input) {
    gpufilter_format format = branch->job.result.format;
    if (format == input->source.format && (format == GPUFILTER_FORMAT_WEBP || replaces_source(branch)))
        branch->coding = input->decoder.reader.coding;
    if (format == GPUFILTER_FORMAT_JPEG && branch->job.options.lossless)
        gf_lose_named(&branch->losses, GF_PART_EXACTNESS, "--lossless cannot keep them in a JPEG");
}

// Pillow turns a TIFF upright as it reads it.
static bool turns_upright(const gf_job *job, const gf_input *input) {
    return !job->options.no_orient ||
           (gf_reads_as_pillow(job) && input->source.format == GPUFILTER_FORMAT_TIFF);
}

static bool lower(gf_branch *branch, const gf_input *input, gf_program *program, gpufilter_backend backend,
                  gf_change *change, gf_error *error) {
    const gf_job *job = &branch->job;
    int orientation = turns_upright(job, input) ? input->decoder.reader.metadata.orientation : 1;
    if (gf_has_alpha(input->shape) && gf_chain_drops_alpha(job->chain))
        gf_lose_named(&branch->losses, GF_PART_ALPHA, "--like drops it");
    *program = gf_job_program(job, input->shape);
    if (!gf_lower_to_srgb(program, &input->decoder.transform, error) ||
        !gf_lower_orientation(program, orientation, error))
        return false;
    if ((branch->slot && !gf_lower_box_of(branch->slot, program, error)) ||
        !gf_lower_job(job, program, error) || (branch->slot && !gf_lower_into(branch->slot, program, error)))
        return false;
    if (branch->encodes && !gf_lower_for_format(program, job->result.format, &branch->losses, error))
        return false;
    *change = gf_program_change(program);
    return gf_seal_program(program, backend, error);
}

static bool take_shape(gf_branch *branch, gf_error *error) {
    gf_shape shape = branch->program.shape;
    gpufilter_result *result = &branch->job.result;
    result->width = shape.width;
    result->height = shape.height;
    result->channels = shape.channels;
    result->depth = shape.depth;
    if (!branch->picture.borrowed)
        branch->picture.frame = (gf_frame){shape, gf_frame_at(NULL, shape)};
    return gf_same_shape(shape, branch->picture.frame.shape) ||
           gf_fail(error, GPUFILTER_BAD_ARGUMENT, "the output must be %dx%d with %d channels of %d bits",
                   shape.width, shape.height, shape.channels, shape.depth);
}

// Coding it again could only do harm.
static bool would_change_nothing(const gf_branch *branch, const gf_input *input, const gf_change *change) {
    const gpufilter_options *options = &branch->job.options;
    const gf_reader *reader = &input->decoder.reader;
    gpufilter_format format = branch->job.result.format;
    bool has_quality = format == GPUFILTER_FORMAT_JPEG || format == GPUFILTER_FORMAT_WEBP;
    bool recoded = (has_quality && options->quality) ||
                   (format == GPUFILTER_FORMAT_JPEG ? options->subsampling : options->best_compression) ||
                   (format == GPUFILTER_FORMAT_WEBP && options->lossless && !branch->coding.lossless) ||
                   (reader->cmyk && options->channels);
    // A turn that undoes the orientation leaves the stored pixels, but not the tag.
    bool upright = !turns_upright(&branch->job, input) || reader->metadata.orientation <= 1;
    return replaces_source(branch) && upright && format == input->source.format &&
           gf_changes_nothing(change) && !recoded && !options->strip && !options->salvage;
}

static void leave_unchanged(gpufilter_result *result, const gf_source *source) {
    result->unchanged = true;
    result->bytes = source->file.size;
    result->backend = GPUFILTER_BACKEND_CPU;
    snprintf(result->reason, sizeof result->reason, "nothing would change");
}

// The next branch opens the decoder again, and so gets metadata of its own.
static bool carry_metadata(gf_branch *branch, gf_input *input, const gf_change *change, gf_error *error) {
    const gf_job *job = &branch->job;
    if (job->options.strip || !branch->encodes)
        return true;
    branch->metadata = input->decoder.reader.metadata;
    input->decoder.reader.metadata = (gf_metadata){.native_format = input->source.format};
    return gf_carry_metadata(&branch->metadata, change, turns_upright(job, input), job->result.format,
                             &branch->losses, error);
}

bool gf_branch_open_encoder(gf_branch *branch, gf_error *error) {
    gf_job *job = &branch->job;
    gf_writer writer = {.file = &branch->target.output.file,
                        .shape = branch->program.shape,
                        .metadata = &branch->metadata,
                        .options = &job->options,
                        .bilevel = branch->program.bilevel && !job->options.depth && !job->options.channels,
                        .coding = branch->coding,
                        .workers = &job->context->workers,
                        .threads = gf_job_threads(job)};
    gf_encoder_close(&branch->encoder);
    return !branch->encodes || gf_encoder_open(&branch->encoder, job->result.format, writer, error);
}

static bool may_go_on(const gf_branch *branch, gf_error *error) {
    return !replaces_source(branch) || gf_permit_losses(&branch->job.options, &branch->losses, error);
}

static void report(gf_branch *branch) {
    branch->job.result.replaced = replaces_source(branch);
    if (branch->warning.status)
        gf_job_warn(&branch->job, "%s", branch->warning.message);
    gf_report_losses(&branch->job.options, &branch->losses, !branch->encodes);
}

static bool check_without_decoding(gf_branch *branch, gf_input *input, gf_error *error) {
    gf_decoder *decoder = &input->decoder;
    if (decoder->ops && decoder->ops->account_for_end && !branch->slot)
        decoder->ops->account_for_end(&decoder->reader);
    gf_branch_take_notes(branch, &decoder->reader);
    if (!gf_branch_open_encoder(branch, error) || !may_go_on(branch, error))
        return false;
    report(branch);
    return true;
}

bool gf_branch_prepare(gf_branch *branch, gf_input *input, bool sole, bool *finished, gf_error *error) {
    gf_job *job = &branch->job;
    gf_change change;
    if (branch->encodes &&
        !(examine_target(branch, &input->source, sole, error) && choose_format(branch, input, error)))
        return false;
    if (!gf_input_rewind(input, job, error))
        return false;
    if (job->options.verify &&
        !lower(branch, input, &branch->unoptimised, GPUFILTER_BACKEND_REFERENCE, &change, error))
        return false;
    if (!lower(branch, input, &branch->program, job->context->config.backend, &change, error) ||
        !take_shape(branch, error))
        return false;
    choose_coding(branch, input);
    *finished = would_change_nothing(branch, input, &change);
    if (*finished) {
        leave_unchanged(&job->result, &input->source);
        return true;
    }
    gf_branch_take_notes(branch, &input->decoder.reader);
    if (!carry_metadata(branch, input, &change, error) || !may_go_on(branch, error))
        return false;
    *finished = job->options.check_only;
    return *finished ? check_without_decoding(branch, input, error) : gf_branch_open_encoder(branch, error);
}

static bool encode(void *user, gf_strip rows, gf_error *error) {
    gf_branch *branch = user;
    const gf_frame *kept = &branch->picture.frame;
    double begun = gf_now();
    if (kept->pixels.data)
        gf_copy_rows(kept->pixels, rows, rows.span, kept->shape);
    bool ok = gf_encoder_write(&branch->encoder, rows, error);
    gf_job_span(&branch->job, "encode", -1, begun, gf_now());
    return gf_on_target(&branch->target, ok, error);
}

gf_port gf_branch_port(gf_branch *branch, gpufilter_backend backend) {
    if (branch->slot)
        return gf_tensor_port(branch->slot);
    return branch->encodes ? (gf_port){encode, branch} : gf_picture_port(&branch->picture, backend, true);
}

void gf_branch_take_notes(gf_branch *branch, const gf_reader *reader) {
    gf_add_losses(&branch->losses, &reader->losses);
    branch->warning = reader->warning;
}

void gf_branch_rest(gf_branch *branch, bool succeeded) {
    if (succeeded)
        gf_add_losses(&branch->losses, &branch->encoder.writer.losses);
    gf_encoder_close(&branch->encoder);
    if (!branch->picture.borrowed && (!succeeded || branch->encodes))
        gf_frame_free(&branch->picture.frame);
}

bool gf_branch_commit(gf_branch *branch, gf_input *input, gf_error *error) {
    gf_job *job = &branch->job;
    if (!gf_job_check_cancelled(job, error) || !may_go_on(branch, error))
        return false;
    double begun = gf_now();
    job->result.bytes = branch->target.output.file.size;
    bool ok = gf_target_commit(&branch->target, &input->source, &job->options, error);
    if (!branch->picture.borrowed)
        gf_job_span(job, "commit", -1, begun, gf_now());
    if (ok)
        report(branch);
    return ok;
}

void gf_branch_close(gf_branch *branch) {
    gf_branch_rest(branch, false);
    gf_output_close(&branch->target.output);
    gf_metadata_free(&branch->metadata);
    gf_program_free(&branch->program);
    gf_program_free(&branch->unoptimised);
}
