#include "io/metadata/originals.h"
#include "io/metadata/coded_colour.h"
#include "io/metadata/colour.h"
#include "io/metadata/exif.h"

#include <string.h>

// A description that cannot be made costs the colours' meaning, not the run.
static bool or_lose_colour(bool ok, gf_losses *losses, const gf_error *error) {
    if (!ok)
        gf_lose_named(losses, GF_PART_COLOUR, "%s",
                      error->status == GPUFILTER_UNSUPPORTED ? "this build has no Little CMS"
                                                             : error->message);
    return ok || error->status != GPUFILTER_NO_MEMORY;
}

static bool fit_profile(gf_metadata *metadata, gf_shape shape, gf_losses *losses, gf_error *error) {
    bool gray = gf_colours(shape) == 1;
    if (!metadata->icc.size || gf_icc_is_for(metadata->icc, gray ? "GRAY" : "RGB "))
        return true;
    if (gf_icc_is_for(metadata->icc, gray ? "RGB " : "GRAY"))
        return or_lose_colour(gf_recast_profile(&metadata->icc, gray, error), losses, error);
    gf_lose_named(losses, GF_PART_COLOUR, "a profile that does not fit the pixels");
    gf_bytes_free(&metadata->icc);
    return true;
}

static bool carry_colour(gf_metadata *metadata, gf_shape shape, gpufilter_format format, gf_losses *losses,
                         gf_error *error) {
    const gf_codec *info = gf_codec_of(format);
    const uint8_t *code = metadata->colour.coded;
    if (!fit_profile(metadata, shape, losses, error))
        return false;
    if (format == GPUFILTER_FORMAT_PNG ||
        (code[0] && info->writer->holds_code && info->writer->holds_code(code)))
        return true;
    if (code[0] && !gf_is_known_code(code))
        gf_lose_named(losses, GF_PART_COLOUR, "cICP %d, %d", code[0], code[1]);
    if (!info->writer->holds_metadata) {
        if (!gf_looks_like_srgb(metadata, shape))
            gf_lose_named(losses, GF_PART_COLOUR, "--strip converts it to sRGB");
        return true;
    }
    if (gf_is_known_code(code) && gf_code_is_hdr(code))
        gf_lose_named(losses, GF_PART_COLOUR, "HDR highlights show as white");
    bool ok = or_lose_colour(gf_profile_from_tags(metadata, shape, error), losses, error);
    metadata->colour = (gf_colour_tags){0};
    return ok;
}

bool gf_carry_metadata(gf_metadata *metadata, const gf_change *change, bool oriented, gpufilter_format format,
                       gf_losses *losses, gf_error *error) {
    const gf_codec *info = gf_codec_of(format);
    if (!carry_colour(metadata, change->output, format, losses, error) ||
        !gf_metadata_update(metadata, change, oriented, format, losses, error))
        return false;
    if (!info->writer->holds_metadata && gf_exif_says_more_than_layout(metadata->exif))
        gf_lose_named(losses, GF_PART_EXIF, "%s cannot hold it", info->name);
    if (!info->writer->holds_metadata && !info->writer->holds_xmp && metadata->xmp.size)
        gf_lose_named(losses, GF_PART_XMP, "%s cannot hold it", info->name);
    if (!info->writer->holds_iptc && metadata->iptc.size)
        gf_lose_named(losses, GF_PART_IPTC, "%s cannot hold it", info->name);
    return true;
}

// `strip` consents to losing all metadata but what it is told to keep.
static bool is_unasked_loss(const gpufilter_options *options, const gf_losses *losses, gf_part part) {
    bool holds_facts = part == GF_PART_EXIF || part == GF_PART_XMP || part == GF_PART_IPTC;
    unsigned concerned = part == GF_PART_COLOUR ? GPUFILTER_KEEP_ICC
                         : holds_facts          ? GPUFILTER_KEEP_COPYRIGHT | GPUFILTER_KEEP_DATE
                                                : 0;
    return gf_is_lost(losses, part) &&
           (!options->strip || part < GF_FIRST_STRIPPED_PART || options->keep & concerned);
}

static void describe(const gf_losses *losses, gf_part part, char *text, size_t size) {
    const char *detail = losses->details[part];
    snprintf(text, size, *detail ? "%s (%s)" : "%s", gf_part_name(part), detail);
}

bool gf_permit_losses(const gpufilter_options *options, const gf_losses *losses, gf_error *error) {
    char list[320] = "", one[100];
    for (gf_part part = 0; part < GF_PART_COUNT && !options->allow_loss; part++) {
        if (!is_unasked_loss(options, losses, part))
            continue;
        size_t length = strlen(list);
        describe(losses, part, one, sizeof one);
        snprintf(list + length, sizeof list - length, "%sits %s", length ? ", " : "", one);
    }
    return !*list || gf_fail(error, GPUFILTER_UNSUPPORTED,
                             "replacing it would lose %s; write to another file, or add --allow-loss", list);
}

void gf_report_losses(const gpufilter_options *options, const gf_losses *losses, bool picture_only) {
    for (gf_part part = 0; part < (picture_only ? GF_FIRST_STRIPPED_PART : GF_PART_COUNT); part++) {
        // Salvaging has a warning of its own, which gives the cause.
        if (!is_unasked_loss(options, losses, part) || part == GF_PART_DAMAGED)
            continue;
        char what[100], message[160] = "it has more frames or pages; only the first is used";
        const char *detail = losses->details[part];
        describe(losses, part, what, sizeof what);
        if (part == GF_PART_PAGES && *detail)
            snprintf(message + strlen(message), sizeof message - strlen(message), " (%s)", detail);
        else if (part != GF_PART_PAGES)
            snprintf(message, sizeof message, "the output loses its %s", what);
        if (options->on_loss)
            options->on_loss(options->user, gf_part_name(part), message);
        else if (options->on_warning)
            options->on_warning(options->user, message);
    }
}
