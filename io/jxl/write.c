// JPEG XL encoding, through libjxl.
#include "core/errand.h"
#include "io/animation.h"
#include "io/jxl/jxl.h"
#include "io/metadata/colour.h"
#include "io/metadata/selection.h"
#include <stdlib.h>

enum { DEFAULT_EFFORT = 5, BEST_EFFORT = 8 };

// libjxl cannot be stopped, so each frame is an errand.
typedef struct {
    gf_errand errand; // first, so that the errand is the encoding
    gf_jxl_team team;
    JxlEncoder *encoder;
    JxlEncoderFrameSettings *settings;
    uint32_t per_second;
    JxlEncoderStatus status;
    gf_file made;
    gf_error problem;
} encoding;

typedef struct {
    encoding *work; // NULL once abandoned
} jxl_book;

static int effort_of(const gpufilter_options *options) {
    return options->effort ? options->effort : options->best_compression ? BEST_EFFORT : DEFAULT_EFFORT;
}

// libjxl's peak, with a fifth to spare. At its best it compares its result with the original.
static size_t working_bytes(const gf_writer *writer) {
    size_t per_pixel = effort_of(writer->options) >= BEST_EFFORT ? 400 : 110;
    return gf_pixel_count(writer->shape) * per_pixel * (gf_has_alpha(writer->shape) ? 4 : 3) / 3 + (16 << 20);
}

static void encode(gf_errand *errand) {
    encoding *work = (encoding *)errand;
    do {
        uint8_t buffer[1 << 14], *next = buffer;
        work->status = gf_libjxl.JxlEncoderProcessOutput(work->encoder, &next, &(size_t){sizeof buffer});
        if (!gf_write(&work->made, buffer, (size_t)(next - buffer), &work->problem))
            return;
    } while (work->status == JXL_ENC_NEED_MORE_OUTPUT);
}

static void discard(gf_errand *errand) {
    encoding *work = (encoding *)errand;
    gf_libjxl.JxlEncoderDestroy(work->encoder);
    gf_file_close(&work->made);
    free(work);
}

static bool check(JxlEncoderStatus status, const char *what, gf_error *error) {
    return status == JXL_ENC_SUCCESS ||
           gf_fail(error, GPUFILTER_UNSUPPORTED, "libjxl cannot write its %s", what);
}

// The scale of libjxl's own command, on which a quality looks about as it does in JPEG.
static float distance_of(int quality) {
    double q = quality;
    return (float)(quality >= 30 ? 0.1 + 0.09 * (100 - q) : 53 * q * q / 3000 - 23 * q / 20 + 25);
}

static bool set_info(const gf_writer *writer, encoding *work, gf_error *error) {
    gf_shape shape = writer->shape;
    JxlBasicInfo info;
    gf_libjxl.JxlEncoderInitBasicInfo(&info);
    info.xsize = (uint32_t)shape.width;
    info.ysize = (uint32_t)shape.height;
    info.bits_per_sample =
        (uint32_t)(shape.depth > 8 && writer->coding.bits && !writer->options->depth ? writer->coding.bits
                                                                                     : shape.depth);
    info.num_color_channels = (uint32_t)gf_colours(shape);
    info.num_extra_channels = gf_has_alpha(shape);
    info.alpha_bits = gf_has_alpha(shape) ? info.bits_per_sample : 0;
    info.uses_original_profile = gf_is_lossless(writer);
    info.orientation = (JxlOrientation)GF_MAX(writer->metadata->orientation, 1);
    info.intensity_target = gf_converts_to_srgb(writer->options) ? 0 : writer->coding.brightest;
    info.have_animation = writer->book->planned > 1;
    info.animation = (JxlAnimationHeader){work->per_second, 1, (uint32_t)writer->book->plays};
    return check(gf_libjxl.JxlEncoderSetBasicInfo(work->encoder, &info), "size and type", error);
}

// Many decoders give linear light for a lossy file with a profile, so sRGB goes by its name. A profile that
// libjxl refuses costs the colours' meaning, not the run.
static bool set_colour(gf_writer *writer, JxlEncoder *encoder, gf_error *error) {
    const gf_metadata *metadata = writer->metadata;
    JxlColorEncoding colour;
    if (!gf_jxl_colour_from_code(metadata->colour.coded, gf_colours(writer->shape) == 1, &colour) &&
        metadata->icc.size && (gf_is_lossless(writer) || !gf_looks_like_srgb(metadata, writer->shape))) {
        if (gf_libjxl.JxlEncoderSetICCProfile(encoder, metadata->icc.data, metadata->icc.size) ==
            JXL_ENC_SUCCESS)
            return true;
        gf_lose_named(&writer->losses, GF_PART_COLOUR, "libjxl refuses the profile");
    }
    return check(gf_libjxl.JxlEncoderSetColorEncoding(encoder, &colour), "colours", error);
}

// EXIF follows the offset of its header.
static bool add_boxes(const gf_metadata *metadata, JxlEncoder *encoder, gf_error *error) {
    gf_bytes exif = {0}, xmp = metadata->xmp;
    if (!metadata->exif.size && !xmp.size)
        return true;
    bool ok = check(gf_libjxl.JxlEncoderUseBoxes(encoder), "metadata", error) &&
              (!metadata->exif.size ||
               (gf_bytes_append(&exif, NULL, 4, error) &&
                gf_bytes_append(&exif, metadata->exif.data, metadata->exif.size, error) &&
                check(gf_libjxl.JxlEncoderAddBox(encoder, "Exif", exif.data, exif.size, JXL_FALSE), "EXIF",
                      error))) &&
              (!xmp.size || check(gf_libjxl.JxlEncoderAddBox(encoder, "xml ", xmp.data, xmp.size, JXL_FALSE),
                                  "XMP", error));
    gf_libjxl.JxlEncoderCloseBoxes(encoder);
    gf_bytes_free(&exif);
    return ok;
}

static bool start(gf_writer *writer, gf_error *error) {
    if (!gf_new_state(&writer->book->state, sizeof(jxl_book), error))
        return false;
    encoding *work = ((jxl_book *)writer->book->state)->work = calloc(1, sizeof *work);
    if (!work || !(work->encoder = gf_libjxl.JxlEncoderCreate(NULL)) ||
        !(work->settings = gf_libjxl.JxlEncoderFrameSettingsCreate(work->encoder, NULL)))
        return gf_fail_memory(error);
    work->team = (gf_jxl_team){writer->workers, writer->threads};
    work->per_second = GF_MIN(gf_fine_rate(writer->book), 1U << 30);
    gf_libjxl.JxlEncoderSetParallelRunner(work->encoder, gf_jxl_run, &work->team);
    gf_libjxl.JxlEncoderFrameSettingsSetOption(work->settings, JXL_ENC_FRAME_SETTING_EFFORT,
                                               effort_of(writer->options));
    return set_info(writer, work, error) && set_colour(writer, work->encoder, error) &&
           add_boxes(writer->metadata, work->encoder, error) &&
           check(gf_is_lossless(writer) ? gf_libjxl.JxlEncoderSetFrameLossless(work->settings, JXL_TRUE)
                                        : gf_libjxl.JxlEncoderSetFrameDistance(
                                              work->settings, distance_of(gf_quality(writer->options))),
                 "quality", error);
}

static bool add_frame(gf_writer *writer, gf_strip frame, gf_error *error) {
    gf_book *book = writer->book;
    if (!book->state && !start(writer, error))
        return false;
    jxl_book *state = book->state;
    encoding *work = state->work;
    JxlFrameHeader header;
    JxlPixelFormat layout = gf_jxl_layout(writer->shape, frame.pitch);
    gf_libjxl.JxlEncoderInitFrameHeader(&header);
    // With no duration it would be a layer of the next.
    header.duration = book->planned > 1 ? GF_MAX(gf_ticks_of_page(book, work->per_second, UINT32_MAX), 1) : 0;
    if (!check(gf_libjxl.JxlEncoderSetFrameHeader(work->settings, &header), "timing", error) ||
        !check(gf_libjxl.JxlEncoderAddImageFrame(work->settings, &layout, frame.data,
                                                 frame.pitch * (size_t)writer->shape.height),
               "pixels", error))
        return false;
    if (book->count + 1 == book->planned)
        gf_libjxl.JxlEncoderCloseInput(work->encoder);
    work->errand = (gf_errand){.run = encode, .discard = discard, .bytes = working_bytes(writer)};
    if (!gf_errand_run(&work->errand, error)) {
        state->work = NULL;
        return false;
    }
    return (!work->problem.status || gf_fail_memory(error)) && check(work->status, "pixels", error) &&
           gf_write(writer->file, work->made.window, work->made.size, error) &&
           gf_file_cut(&work->made, 0, error);
}

static void close_frames(gf_book *book) {
    jxl_book *state = book->state;
    if (state->work)
        discard(&state->work->errand);
}

static bool holds_code(const uint8_t code[4]) {
    return gf_jxl_colour_from_code(code, false, &(JxlColorEncoding){0});
}

static const gf_book_ops pages = {true, add_frame, NULL, close_frames};
const gf_writer_ops gf_jxl_writer = {.channels = {0, 1, 2, 3, 4},
                                     .max_depth = 16,
                                     .max_side = GF_MAX_SIDE,
                                     .holds_metadata = true,
                                     .holds_code = holds_code,
                                     .has_quality = true,
                                     .has_effort = true,
                                     .may_be_lossless = true,
                                     .working_bytes = working_bytes,
                                     .pages = &pages};
