#include "io/target.h"

bool gf_target_examine(gf_target *target, gf_outputs *all, const gf_source *source, gf_error *error) {
    return !target->path ||
           gf_on_target(target,
                        gf_output_examine(&target->output, all, target->path, &source->identity, error),
                        error);
}

bool gf_target_begin(gf_target *target, uint64_t kept, gf_error *error) {
    gf_output *output = &target->output;
    bool exists = !target->path || output->file.on_disk;
    return gf_on_target(
        target, exists ? gf_file_cut(&output->file, kept, error) : gf_output_create(output, error), error);
}

bool gf_target_commit(gf_target *target, gf_source *source, const gpufilter_options *options,
                      gf_error *error) {
    gf_output *output = &target->output;
    if (!target->path)
        return gf_flush(&output->file, error) && gf_source_check_unchanged(source, false, error);
    bool keeps_time = options->keep_times && S_ISREG(source->identity.st_mode);
    if (!gf_on_target(target, gf_output_finish(output, keeps_time ? &source->identity : NULL, error), error))
        return false;
    if (output->precious && options->on_replace &&
        !options->on_replace(options->user, source->file.descriptor, output->file.descriptor))
        return gf_fail(error, GPUFILTER_IO, "it was not replaced, since that could not be recorded");
    // An SMB client deletes a file that is open when another is renamed over it, and then fails.
    if (output->precious)
        gf_source_close(source);
    return gf_source_check_unchanged(source, output->precious, error) &&
           gf_on_target(target, gf_output_publish(output, error), error);
}
