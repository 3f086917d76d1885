// AVIF encoding, through libavif.
#include "core/errand.h"
#include "io/animation.h"
#include "io/avif/avif.h"
#include "io/heif/survey.h"
#include <stdlib.h>

enum { DEFAULT_QUALITY = 75, DEFAULT_EFFORT = 4, BEST_EFFORT = 6, LONGEST_SIDE = 32768 };

// libaom cannot be stopped, so each frame is an errand.
typedef struct {
    gf_errand errand; // first, so that the errand is the encoding
    avifEncoder *encoder;
    avifImage *image;
    uint32_t ticks;
    bool is_single, is_last;
    avifResult result;
    avifRWData made;
} encoding;

typedef struct {
    encoding *work; // NULL once abandoned
} avif_book;

// libaom's peak, with a fifth to spare. It looks ahead over an animation's frames.
static size_t working_bytes(const gf_writer *writer) {
    size_t per_pixel =
        (writer->book && writer->book->planned > 1 ? 400U : 60U) * (gf_has_alpha(writer->shape) ? 3 : 2) / 2;
    return gf_pixel_count(writer->shape) * per_pixel * (size_t)writer->shape.depth / 8 + (24 << 20);
}

static void encode(gf_errand *errand) {
    encoding *work = (encoding *)errand;
    work->result = gf_libavif.avifEncoderAddImage(work->encoder, work->image, work->ticks,
                                                  work->is_single ? AVIF_ADD_IMAGE_FLAG_SINGLE
                                                                  : AVIF_ADD_IMAGE_FLAG_NONE);
    if (work->is_last && work->result == AVIF_RESULT_OK)
        work->result = gf_libavif.avifEncoderFinish(work->encoder, &work->made);
}

static void discard(gf_errand *errand) {
    encoding *work = (encoding *)errand;
    if (work->encoder)
        gf_libavif.avifEncoderDestroy(work->encoder);
    if (work->image)
        gf_libavif.avifImageDestroy(work->image);
    gf_libavif.avifRWDataFree(&work->made);
    free(work);
}

static void configure(const gf_writer *writer, avifEncoder *encoder) {
    const gpufilter_options *options = writer->options;
    int quality = gf_is_lossless(writer) ? 100 : options->quality ? options->quality : DEFAULT_QUALITY;
    encoder->minQuantizer = encoder->maxQuantizer =
        ((100 - quality) * AVIF_QUANTIZER_WORST_QUALITY + 50) / 100;
    encoder->minQuantizerAlpha = encoder->maxQuantizerAlpha = AVIF_QUANTIZER_LOSSLESS;
    encoder->speed = AVIF_SPEED_FASTEST - (options->effort             ? options->effort
                                           : options->best_compression ? BEST_EFFORT
                                                                       : DEFAULT_EFFORT);
    encoder->maxThreads = GF_CLAMP(writer->threads, 2, 64); // with one, libaom makes other bytes
    encoder->autoTiling = AVIF_TRUE;
    encoder->timescale = gf_fine_rate(writer->book);
#if AVIF_VERSION_MAJOR
    encoder->repetitionCount = writer->book->plays - 1;
#endif
}

static avifImage *new_image(gf_writer *writer) {
    bool lossless = gf_is_lossless(writer), gray = gf_colours(writer->shape) == 1;
    int stored = writer->coding.bits, bits = writer->shape.depth == 8 ? 8
                                             : stored                 ? (stored > 10 ? 12 : 10)
                                             : lossless               ? 12
                                                                      : 10;
    if (bits > 8 && (!stored || stored > bits))
        gf_lose_named(&writer->losses, GF_PART_DEPTH, "this AVIF has %d bits", bits);
    int subsampling = lossless                       ? 444
                      : writer->options->subsampling ? writer->options->subsampling
                                                     : writer->coding.subsampling;
    avifImage *image = gf_libavif.avifImageCreate((uint32_t)writer->shape.width,
                                                  (uint32_t)writer->shape.height, (uint32_t)bits,
                                                  gray                 ? AVIF_PIXEL_FORMAT_YUV400
                                                  : subsampling == 444 ? AVIF_PIXEL_FORMAT_YUV444
                                                  : subsampling == 422 ? AVIF_PIXEL_FORMAT_YUV422
                                                                       : AVIF_PIXEL_FORMAT_YUV420);
    if (image)
        image->matrixCoefficients =
            lossless && !gray ? AVIF_MATRIX_COEFFICIENTS_IDENTITY : AVIF_MATRIX_COEFFICIENTS_BT601;
    return image;
}

static void describe(avifImage *image, const gf_metadata *metadata) {
    const uint8_t *code = metadata->colour.coded;
    if (metadata->icc.size && !code[0]) {
        gf_libavif.avifImageSetProfileICC(image, metadata->icc.data, metadata->icc.size);
    } else {
        image->colorPrimaries = code[0] ? code[0] : AVIF_COLOR_PRIMARIES_BT709;
        image->transferCharacteristics = code[0] ? code[1] : AVIF_TRANSFER_CHARACTERISTICS_SRGB;
    }
    if (metadata->exif.size)
        gf_libavif.avifImageSetMetadataExif(image, metadata->exif.data, metadata->exif.size);
    if (metadata->xmp.size)
        gf_libavif.avifImageSetMetadataXMP(image, metadata->xmp.data, metadata->xmp.size);
    image->transformFlags = AVIF_TRANSFORM_NONE;
    for (int turns = 0; turns < 4; turns++)
        for (int mirror = -1; mirror < 1; mirror++)
            if (gf_heif_orientation(turns, mirror) == metadata->orientation) {
                image->irot.angle = (uint8_t)turns;
                image->imir.GF_AVIF_MIRROR = 0;
                image->transformFlags =
                    (turns ? AVIF_TRANSFORM_IROT : 0U) | (mirror ? 0U : AVIF_TRANSFORM_IMIR);
            }
    gf_density density = metadata->density;
    if (density.x != density.y && GF_MIN(density.x, density.y) >= 1 &&
        GF_MAX(density.x, density.y) < UINT32_MAX) {
        image->pasp = (avifPixelAspectRatioBox){(uint32_t)(density.y + 0.5), (uint32_t)(density.x + 0.5)};
        image->transformFlags |= AVIF_TRANSFORM_PASP;
    }
}

static bool start(gf_writer *writer, gf_error *error) {
    if (!gf_new_state(&writer->book->state, sizeof(avif_book), error))
        return false;
    encoding *work = ((avif_book *)writer->book->state)->work = calloc(1, sizeof *work);
    if (!work || !(work->encoder = gf_libavif.avifEncoderCreate()) || !(work->image = new_image(writer)))
        return gf_fail_memory(error);
    configure(writer, work->encoder);
    describe(work->image, writer->metadata);
    return true;
}

// libavif takes no gray.
static bool as_colour(gf_shape shape, gf_strip gray, gf_frame *colour, gf_error *error) {
    if (!gf_frame_new(colour, (gf_shape){shape.width, shape.height, shape.channels + 2, shape.depth}, error))
        return false;
    for (int y = 0; y < shape.height; y++)
        for (int x = 0; x < shape.width; x++)
            for (int c = 0; c < colour->shape.channels; c++)
                gf_store_sample(gf_row(colour->pixels, y), x * colour->shape.channels + c, shape.depth,
                                gf_load_sample(gf_row(gray, y), x * shape.channels + c / 3, shape.depth));
    return true;
}

static bool convert(gf_shape shape, gf_strip frame, encoding *work, gf_error *error) {
    gf_frame colour = {0};
    if (gf_colours(shape) == 1 && !as_colour(shape, frame, &colour, error))
        return false;
    frame = colour.pixels.data ? colour.pixels : frame;
    avifRGBImage rgb;
    gf_libavif.avifRGBImageSetDefaults(&rgb, work->image);
    rgb.format = gf_has_alpha(shape) ? AVIF_RGB_FORMAT_RGBA : AVIF_RGB_FORMAT_RGB;
    rgb.depth = (uint32_t)shape.depth;
    rgb.avoidLibYUV = gf_colours(shape) == 1; // which does not keep gray exact
    rgb.pixels = frame.data;
    rgb.rowBytes = (uint32_t)frame.pitch;
    work->result = gf_libavif.avifImageRGBToYUV(work->image, &rgb);
    gf_frame_free(&colour);
    return true;
}

static bool add_frame(gf_writer *writer, gf_strip frame, gf_error *error) {
    gf_book *book = writer->book;
    if (!book->state && !start(writer, error))
        return false;
    avif_book *state = book->state;
    encoding *work = state->work;
    if (!convert(writer->shape, frame, work, error))
        return false;
    work->errand = (gf_errand){.run = encode, .discard = discard, .bytes = working_bytes(writer)};
    work->ticks = GF_MAX(gf_ticks_of_page(book, (uint32_t)work->encoder->timescale, UINT32_MAX), 1);
    work->is_single = book->planned == 1;
    work->is_last = book->count + 1 == book->planned;
    if (work->result == AVIF_RESULT_OK && !gf_errand_run(&work->errand, error)) {
        state->work = NULL;
        return false;
    }
    if (work->result == AVIF_RESULT_OUT_OF_MEMORY)
        return gf_fail_memory(error);
    return work->result == AVIF_RESULT_OK ||
           gf_fail(error, GPUFILTER_UNSUPPORTED, "libavif cannot write it (%s)",
                   *work->encoder->diag.error ? work->encoder->diag.error
                                              : gf_libavif.avifResultToString(work->result));
}

static bool end_frames(gf_writer *writer, gf_error *error) {
    avifRWData made = ((avif_book *)writer->book->state)->work->made;
    gf_avif_forget_times(made.data, made.size);
    if (!AVIF_VERSION_MAJOR && writer->book->plays)
        return gf_avif_write_repeating(writer->file, made, writer->book->plays, error);
    return gf_write(writer->file, made.data, made.size, error);
}

static void close_frames(gf_book *book) {
    avif_book *state = book->state;
    if (state->work)
        discard(&state->work->errand);
}

static bool holds_code(const uint8_t code[4]) {
    return code[3]; // full range
}

static const gf_book_ops pages = {true, add_frame, end_frames, close_frames};
const gf_writer_ops gf_avif_writer = {.channels = {0, 1, 2, 3, 4},
                                      .max_depth = 16,
                                      .max_side = LONGEST_SIDE,
                                      .holds_metadata = true,
                                      .holds_code = holds_code,
                                      .has_quality = true,
                                      .usual_quality = DEFAULT_QUALITY,
                                      .has_effort = true,
                                      .may_be_lossless = true,
                                      .working_bytes = working_bytes,
                                      .pages = &pages};
