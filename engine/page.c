#include "engine/page.h"

#include "engine/gain_map.h"
#include "engine/lossless.h"
#include "engine/lowering.h"
#include "engine/viewer.h"
#include "filters/chain.h"
#include "filters/lower.h"
#include "io/metadata/exif.h"
#include "io/metadata/originals.h"
#include "io/metadata/selection.h"
#include <libdeflate.h>
#include <stdlib.h>

static bool keeps_format(const gf_branch *branch, const gf_input *input) {
    return branch->encodes && branch->job.result.format == input->source.format;
}

// An animation holds the first page's alone.
static void account_for_metadata(gf_branch *branch, const gf_metadata *metadata) {
    static const gf_part parts[] = {GF_PART_COLOUR, GF_PART_EXIF, GF_PART_XMP};
    const gf_bytes held[] = {metadata->icc,
                             gf_exif_says_more_than_layout(metadata->exif) ? metadata->exif : (gf_bytes){0},
                             metadata->xmp};
    for (size_t i = 0; i < GF_COUNT(parts); i++) {
        uint32_t checksum = held[i].size ? libdeflate_crc32(1, held[i].data, held[i].size) : 0;
        if (!branch->book.shape.width)
            branch->book.checksums[i] = checksum;
        else if (checksum != branch->book.checksums[i] && (checksum || parts[i] == GF_PART_COLOUR))
            gf_lose_named(&branch->losses, parts[i], "a later page's differs from the first's");
    }
}

// Pages may differ in type, and an animation's frames may not.
static bool lower_into_animation(gf_branch *branch, const gf_input *input, gf_program *program,
                                 gf_error *error) {
    const gf_book *book = &branch->book;
    if (!gf_writes_book(branch) || !gf_codec_of(branch->job.result.format)->writer->pages->animates ||
        gf_is_animated(&input->decoder.reader))
        return true;
    gf_shape shape = program->shape, first = book->shape.width ? book->shape : shape;
    if (shape.width != first.width || shape.height != first.height)
        return gf_fail(error, GPUFILTER_UNSUPPORTED,
                       "it would be %dx%d, and an animation's frames must all be %dx%d as the first is; use "
                       "--resize 'WxH!', TIFF, or --name with {page}",
                       shape.width, shape.height, first.width, first.height);
    account_for_metadata(branch, &input->decoder.reader.metadata);
    if (shape.depth > first.depth)
        gf_lose_named(&branch->losses, GF_PART_DEPTH, "the first frame has 8 bits");
    int channels = branch->job.options.channels;
    return gf_lower_type(program, channels ? channels : 4, first.depth, error);
}

static bool gets_palette(const gf_branch *branch) {
    return branch->encodes && branch->job.options.colors &&
           gf_codec_of(branch->job.result.format)->writer->has_palette;
}

// The quantiser takes RGBA, which the GIF writer makes for itself.
static bool lower_for_palette(gf_branch *branch, gf_program *program, gf_error *error) {
    if (!gets_palette(branch))
        return true;
    bool is_png = branch->job.result.format == GPUFILTER_FORMAT_PNG;
    if (is_png && gf_writes_book(branch))
        return gf_fail(error, GPUFILTER_BAD_ARGUMENT,
                       "--colors cannot write an animated PNG; use GIF, or --pages 1");
    return gf_lower_type(program, is_png ? 4 : program->shape.channels, 8, error);
}

static bool lower_with_viewer(gf_branch *branch, gf_input *input, gf_program *program, gf_error *error) {
    gf_branch_viewer pixels = gf_viewer_of(branch, input);
    program->viewer = &pixels.viewer;
    bool ok = gf_lower_job(&branch->job, program, error);
    program->viewer = NULL;
    return ok;
}

static bool lower(gf_branch *branch, gf_input *input, const gf_transform *to_srgb, gf_program *program,
                  gpufilter_backend backend, gf_change *change, gf_error *error) {
    const gf_job *job = &branch->job;
    int orientation = gf_turns_upright(job, input) ? input->decoder.reader.metadata.orientation : 1;
    if (gf_has_alpha(input->shape) && gf_chain_drops_alpha(job->chain))
        gf_lose_named(&branch->losses, GF_PART_ALPHA, "--like drops it");
    if (gf_has_alpha(input->shape) && gf_replaces_source(branch) && !job->options.channels &&
        gf_chain_flattens_by_padding(job->chain))
        gf_lose_named(&branch->losses, GF_PART_ALPHA, "add --flatten or --background transparent");
    gf_program_free(program);
    *program = gf_job_program(job, input->shape);
    if (!gf_lower_to_srgb(program, to_srgb, error) || !gf_lower_orientation(program, orientation, error))
        return false;
    if ((branch->slot && !gf_lower_box_of(branch->slot, program, error)) ||
        !lower_with_viewer(branch, input, program, error) ||
        (branch->slot && !gf_lower_into(branch->slot, program, error)))
        return false;
    if (branch->encodes && !job->reading.indices &&
        !(lower_into_animation(branch, input, program, error) && lower_for_palette(branch, program, error) &&
          gf_lower_for_format(program, job->result.format, &branch->losses, error)))
        return false;
    *change = gf_program_change(program);
    return gf_seal_program(program, backend, error);
}

static bool read_and_lower(gf_branch *branch, gf_input *input, gf_change *change, gf_error *error) {
    gf_job *job = &branch->job;
    job->source = (gf_shape){0};
    if (!gf_input_rewind(input, job, error))
        return false;
    job->source = input->shape;
    return (!job->options.verify || lower(branch, input, &input->decoder.transform, &branch->unoptimised,
                                          GPUFILTER_BACKEND_REFERENCE, change, error)) &&
           lower(branch, input, &input->decoder.transform, &branch->program, job->context->config.backend,
                 change, error);
}

static bool keeps_type(const gf_job *job) {
    return !job->options.depth && !job->options.channels && !job->options.colors && !job->reading.as_pillow;
}

// Apart from the conversion to sRGB, which a palette can have done to its entries.
static bool only_moves_colours(gf_branch *branch, gf_input *input, gf_change change) {
    gf_program trial = {0};
    gf_error unheard;
    bool ok = !input->decoder.transform.state || lower(branch, input, &(gf_transform){0}, &trial,
                                                       GPUFILTER_BACKEND_REFERENCE, &change, &unheard);
    gf_program_free(&trial);
    return ok && gf_only_moves(&change);
}

// The chain is lowered again, for the indices. A step that did nothing to colours may yet change gray. An
// animation's later frames follow its first.
static bool move_indices_if_possible(gf_branch *branch, gf_input *input, const gf_change *change,
                                     gf_error *error) {
    const gf_reader *reader = &input->decoder.reader;
    bool *indices = &branch->job.reading.indices, is_decided = gf_is_animated(reader) && branch->book.count;
    if (!is_decided && reader->palette && keeps_format(branch, input) && keeps_type(&branch->job) &&
        only_moves_colours(branch, input, *change)) {
        gf_change again;
        *indices = true;
        if (!read_and_lower(branch, input, &again, error))
            return false;
        *indices = gf_only_moves(&again);
        if (!*indices && !read_and_lower(branch, input, &again, error))
            return false;
        branch->keeps_indices = *indices && gf_is_animated(reader);
    }
    if (!*indices)
        return true;
    if (!reader->palette)
        return gf_fail(error, GPUFILTER_BAD_FILE, "the file changed while it was being read");
    if (!gf_new_state((void **)&branch->palette, sizeof *branch->palette, error))
        return false;
    *branch->palette = *reader->palette;
    return true;
}

static bool take_shape(gf_branch *branch, gf_shape in_colour, gf_error *error) {
    gf_shape shape = branch->program.shape;
    gpufilter_result *result = &branch->job.result;
    if (!branch->book.shape.width) {
        branch->book.shape = in_colour;
        result->width = in_colour.width;
        result->height = in_colour.height;
        result->channels = in_colour.channels;
        result->depth = in_colour.depth;
    }
    if (!branch->picture.borrowed)
        branch->picture.frame = (gf_frame){shape, gf_frame_at(NULL, shape)};
    return gf_same_shape(shape, branch->picture.frame.shape) ||
           gf_fail(error, GPUFILTER_BAD_ARGUMENT, "the output must be %dx%d with %d channels of %d bits",
                   shape.width, shape.height, shape.channels, shape.depth);
}

// A PBM's format is PGM's, so one that is asked for by that name gets 8 bits.
static bool asks_for_pgm(const gf_branch *branch) {
    const char *path = branch->target.path;
    return branch->job.result.format == GPUFILTER_FORMAT_PGM && !gf_replaces_source(branch) && path &&
           gpufilter_format_of_path(path);
}

// A file in its own format is coded as it was. A JPEG is only if it is replaced.
static void choose_coding(gf_branch *branch, const gf_input *input, const gf_change *change) {
    const gf_job *job = &branch->job;
    gf_coding stored = input->decoder.reader.coding;
    gpufilter_format format = job->result.format;
    bool follows = keeps_format(branch, input) && !asks_for_pgm(branch) &&
                   (format != GPUFILTER_FORMAT_JPEG || gf_replaces_source(branch));
    branch->coding = follows ? stored : (gf_coding){.bits = stored.bits};
    // A filter gives a GIF new colours, and choosing among them is then no loss.
    branch->coding.lossless &= format != GPUFILTER_FORMAT_GIF || gf_only_moves(change);
    bool still_one_bit =
        stored.packed && gf_only_moves(change) && (follows || format == GPUFILTER_FORMAT_TIFF);
    branch->bilevel = (branch->program.bilevel || (still_one_bit && !job->reading.as_pillow)) &&
                      !job->options.depth && !job->options.channels && branch->program.shape.channels == 1;
    if (job->options.colors && !gets_palette(branch))
        gf_set_error(&branch->warning, GPUFILTER_UNSUPPORTED, "--colors is for PNG and GIF, so %s ignores it",
                     gf_codec_of(format)->name);
}

static bool is_over_limit(const gpufilter_options *options, const gf_reader *reader) {
    return options->max_bytes && reader->file->size > options->max_bytes;
}

static bool edits_metadata(const gpufilter_options *options) {
    return options->strip_gps || options->dpi > 0 || options->keep;
}

// An original is spared recompressing for an edit around its pixels, even unasked. Where only turning it
// upright stands in the way of one, it keeps its orientation tag instead.
static bool transcode_if_possible(gf_branch *branch, gf_input *input, gf_change *change, gf_error *error) {
    gpufilter_options *options = &branch->job.options;
    bool is_edit = branch->encodes &&
                   (edits_metadata(options) || options->best_compression || options->progressive) &&
                   !(input->decoder.ops && is_over_limit(options, &input->decoder.reader));
    if (!branch->encodes || branch->job.result.format != GPUFILTER_FORMAT_JPEG ||
        !(options->lossless || (is_edit && gf_replaces_source(branch))))
        return true;
    const char *obstacle = gf_obstacle_to_lossless(branch, input, change);
    gf_change none = gf_no_change(input->shape);
    if (obstacle && is_edit && !options->strip && !branch->job.chain->count && gf_keeps_samples(change) &&
        !gf_obstacle_to_lossless(branch, input, &none)) {
        options->no_orient = true;
        obstacle = NULL;
        if (!read_and_lower(branch, input, change, error))
            return false;
    }
    if (obstacle && options->lossless)
        gf_lose_named(&branch->losses, GF_PART_EXACTNESS, "%s", obstacle);
    branch->transcodes = !obstacle;
    branch->turn = *change;
    return true;
}

// Whoever edits only an original's metadata has not asked for another round of compression.
static void account_for_recompressing(gf_branch *branch, const gf_input *input, const gf_change *change) {
    const gpufilter_options *options = &branch->job.options;
    if (!gf_replaces_source(branch) || !keeps_format(branch, input) || !edits_metadata(options) ||
        branch->transcodes)
        return;
    bool is_asked = branch->job.chain->count || !gf_keeps_samples(change) || options->quality ||
                    options->effort || options->subsampling || options->lossless ||
                    is_over_limit(options, &input->decoder.reader);
    if (!is_asked && gf_codec_of(input->source.format)->writer->has_quality && !branch->coding.lossless)
        gf_lose_named(&branch->losses, GF_PART_EXACTNESS, "%s",
                      input->source.format == GPUFILTER_FORMAT_JPEG
                          ? gf_obstacle_to_lossless(branch, input, change)
                          : "only a JPEG is edited without recompressing");
}

static bool is_recoded(const gf_branch *branch, const gf_reader *reader) {
    const gpufilter_options *options = &branch->job.options;
    gpufilter_format format = branch->job.result.format;
    const gf_writer_ops *writer = gf_codec_of(format)->writer;
    bool subsamples = format == GPUFILTER_FORMAT_JPEG || format == GPUFILTER_FORMAT_AVIF;
    return (writer->has_quality && options->quality) || (writer->has_effort && options->effort) ||
           (subsamples && options->subsampling) || options->best_compression ||
           (format == GPUFILTER_FORMAT_JPEG && options->progressive) || gets_palette(branch) ||
           is_over_limit(options, reader) ||
           (writer->may_be_lossless && options->lossless && !branch->coding.lossless) ||
           (reader->cmyk && options->channels) ||
           (format == GPUFILTER_FORMAT_TIFF && options->range[0] != options->range[1]);
}

// Coding it again could only do harm.
static bool would_change_nothing(const gf_branch *branch, const gf_input *input, const gf_change *change) {
    const gpufilter_options *options = &branch->job.options;
    const gf_reader *reader = &input->decoder.reader;
    // A turn that undoes the orientation leaves the stored pixels, but not the tag.
    bool upright = !gf_turns_upright(&branch->job, input) || reader->metadata.orientation <= 1;
    bool drops_pages = options->first_page && branch->book.planned <= reader->further_pages;
    return gf_replaces_source(branch) && upright && !drops_pages && keeps_format(branch, input) &&
           gf_changes_nothing(change) && !is_recoded(branch, reader) && !options->strip && !options->salvage;
}

// A part that is not understood may hold a position too.
static bool find_metadata_edits(const gf_branch *branch, gf_input *input, bool *edited, gf_error *error) {
    const gpufilter_options *options = &branch->job.options;
    gf_reader *reader = &input->decoder.reader;
    gf_metadata trial;
    gf_losses losses = {0};
    bool ok = gf_metadata_copy(&trial, &reader->metadata, error) &&
              gf_select_metadata(&trial, options, branch->job.result.format, edited, &losses, error);
    gf_metadata_free(&trial);
    if (!ok || !options->strip_gps)
        return ok;
    if (input->decoder.ops->account_for_end) {
        input->decoder.ops->account_for_end(reader);
        input->touched = true;
    }
    *edited |= losses.parts || reader->losses.parts >> GF_FIRST_STRIPPED_PART;
    return true;
}

// An animation's is written once, with its first frame. Later ones need only the colours' meaning.
static bool carry_metadata(gf_branch *branch, gf_input *input, const gf_change *change, gf_error *error) {
    const gf_job *job = &branch->job;
    const gf_reader *reader = &input->decoder.reader;
    const gpufilter_options *options = &job->options;
    gpufilter_format format = job->result.format;
    if (!branch->encodes)
        return true;
    if (options->dpi > 0 && !gf_holds_resolution(format))
        gf_set_error(&branch->warning, GPUFILTER_UNSUPPORTED, "%s cannot hold the resolution of --dpi",
                     gf_codec_of(format)->name);
    if (options->strip && !options->keep)
        return gf_select_metadata(&branch->metadata, options, format, &(bool){false}, &branch->losses, error);
    gf_metadata colours = {.icc = reader->metadata.icc, .colour = reader->metadata.colour, .orientation = 1};
    bool is_later_frame = gf_is_animated(reader) && branch->book.count;
    return gf_metadata_copy(&branch->metadata, is_later_frame ? &colours : &reader->metadata, error) &&
           gf_select_metadata(&branch->metadata, options, format, &(bool){false}, &branch->losses, error) &&
           (options->strip || gf_carry_gain_map(branch, reader, change, error)) &&
           gf_carry_metadata(&branch->metadata, change, gf_turns_upright(job, input), format, &branch->losses,
                             error);
}

bool gf_prepare_page(gf_branch *branch, gf_input *input, bool *changes, gf_error *error) {
    gf_change change;
    branch->keeps_findings = gf_is_animated(&input->decoder.reader);
    if (!read_and_lower(branch, input, &change, error) ||
        !transcode_if_possible(branch, input, &change, error) ||
        !move_indices_if_possible(branch, input, &change, error) || !take_shape(branch, change.output, error))
        return false;
    if (branch->encodes)
        choose_coding(branch, input, &change);
    account_for_recompressing(branch, input, &change);
    *changes = !would_change_nothing(branch, input, &change);
    if (!*changes && !find_metadata_edits(branch, input, changes, error))
        return false;
    gf_branch_take_notes(branch, &input->decoder.reader);
    return (!*changes && branch->book.planned == 1) ||
           (carry_metadata(branch, input, &change, error) && gf_branch_open_encoder(branch, error));
}
