#include "engine/branch.h"

#include "io/metadata/originals.h"
#include <inttypes.h>
#include <stdlib.h>

static bool examine_target(gf_branch *branch, const gf_source *source, bool sole, gf_error *error) {
    if (!gf_target_examine(&branch->target, &branch->job.context->outputs, source, error))
        return false;
    if (gf_replaces_source(branch) && !branch->job.options.in_place)
        return gf_fail(error, GPUFILTER_BAD_ARGUMENT,
                       "the output is this same file; add --in-place to replace it");
    return !gf_replaces_source(branch) || (sole && !source->is_part) ||
           gf_fail(error, GPUFILTER_BAD_ARGUMENT, "it cannot be replaced, since %s",
                   sole ? "the image is only part of it" : "other outputs are made from it");
}

// A file that is replaced keeps its real format, whatever its name says.
static bool choose_format(gf_branch *branch, const gf_input *input, gf_error *error) {
    gpufilter_format format = branch->job.options.format;
    if (!format && branch->target.path && !gf_replaces_source(branch))
        format = gpufilter_format_of_path(branch->target.path);
    if (!format)
        format = gf_input_is_picture(input) ? GPUFILTER_FORMAT_PNG : input->source.format;
    branch->job.result.format = format;
    return gf_on_target(&branch->target, gf_format_check(format, true, error), error);
}

bool gf_branch_examine(gf_branch *branch, const gf_input *input, bool sole, gf_error *error) {
    return !branch->encodes ||
           (examine_target(branch, &input->source, sole, error) && choose_format(branch, input, error));
}

bool gf_branch_open_encoder(gf_branch *branch, gf_error *error) {
    gf_job *job = &branch->job;
    gf_writer writer = {.file = &branch->target.output.file,
                        .shape = branch->program.shape,
                        .metadata = &branch->metadata,
                        .options = &job->options,
                        .bilevel = branch->bilevel,
                        .palette = branch->palette,
                        .book = gf_writes_book(branch) ? &branch->book : NULL,
                        .coding = branch->coding,
                        .workers = &job->context->workers,
                        .threads = gf_job_threads(job)};
    gf_encoder_close(&branch->encoder);
    return !branch->encodes || gf_encoder_open(&branch->encoder, job->result.format, writer, error);
}

bool gf_branch_may_go_on(const gf_branch *branch, gf_error *error) {
    return !gf_replaces_source(branch) || gf_permit_losses(&branch->job.options, &branch->losses, error);
}

void gf_branch_report(gf_branch *branch) {
    branch->job.result.replaced = gf_replaces_source(branch);
    if (branch->warning.status)
        gf_job_warn(&branch->job, "%s", branch->warning.message);
    gf_report_losses(&branch->job.options, &branch->losses, !branch->encodes);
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
    if (reader->warning.status)
        branch->warning = reader->warning;
}

bool gf_branch_keep_page(gf_branch *branch, gf_error *error) {
    if (!gf_writes_book(branch))
        return true;
    gf_watch watch;
    double begun = gf_now();
    gf_job_watch(&branch->job, &watch);
    watch.share = 1;
    gf_watch_begin(&watch);
    bool ok = gf_encoder_keep_page(&branch->encoder, error);
    gf_watch_end(&watch);
    gf_job_span(&branch->job, "encode", -1, begun, gf_now());
    return gf_on_target(&branch->target, ok, error);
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
    if (!gf_job_check_cancelled(job, error) || !gf_branch_may_go_on(branch, error))
        return false;
    double begun = gf_now();
    job->result.bytes = branch->target.output.file.size;
    if (job->options.max_bytes && job->result.bytes > job->options.max_bytes)
        return gf_on_target(&branch->target,
                            gf_fail(error, GPUFILTER_LIMIT,
                                    "it would have %" PRIu64 " bytes, over --max-bytes %" PRIu64
                                    ", which lowers only the quality of one lossy picture",
                                    job->result.bytes, job->options.max_bytes),
                            error);
    bool ok = gf_target_commit(&branch->target, &input->source, &job->options, error);
    if (!branch->picture.borrowed)
        gf_job_span(job, "commit", -1, begun, gf_now());
    if (ok)
        gf_branch_report(branch);
    return ok;
}

void gf_branch_forget_page(gf_branch *branch) {
    gf_metadata_free(&branch->metadata);
    gf_program_free(&branch->program);
    gf_program_free(&branch->unoptimised);
    if (!branch->keeps_findings) {
        free(branch->findings);
        branch->findings = NULL;
    }
    free(branch->palette);
    branch->palette = NULL;
    branch->job.source = (gf_shape){0};
    branch->job.reading.indices = branch->keeps_indices;
    branch->prepared = false;
}

void gf_branch_close(gf_branch *branch) {
    gf_branch_rest(branch, false);
    if (branch->book.state)
        gf_book_close(&branch->book, gf_codec_of(branch->job.result.format)->writer);
    gf_output_close(&branch->target.output);
    branch->keeps_findings = false;
    gf_branch_forget_page(branch);
}
