// AVIF decoding, through libavif.
#include "core/watch.h"
#include "io/avif/avif.h"
#include "io/heif/survey.h"
#include "io/metadata/coded_colour.h"

gf_libavif_functions gf_libavif;
gf_module gf_avif_module = GF_MODULE("AVIF", GF_AVIF_FILE, "libavif", gf_libavif, GF_AVIF_FUNCTIONS, NULL);

typedef struct {
    avifIO source; // first, so that libavif's pointer is ours
    gf_file *file;
    gf_bytes piece;
    gf_error problem;
    avifDecoder *decoder;
    gf_shape coded; // as RGBA, which is what libyuv converts to quickly
    avifCropRect crop;
    gf_frame converted;
} avif_reader;

static avifResult read_piece(avifIO *source, uint32_t flags, uint64_t offset, size_t size, avifROData *out) {
    avif_reader *state = (avif_reader *)source;
    if (flags || offset > state->file->size || gf_cancelled())
        return AVIF_RESULT_IO_ERROR;
    gf_bytes_free(&state->piece);
    state->file->position = offset;
    if (!gf_bytes_append(&state->piece, NULL, GF_MIN(size, state->file->size - offset), &state->problem) ||
        !gf_read(state->file, state->piece.data, state->piece.size, &state->problem))
        return AVIF_RESULT_IO_ERROR;
    *out = (avifROData){state->piece.data, state->piece.size};
    return AVIF_RESULT_OK;
}

static bool check(const avif_reader *state, avifResult result, gf_error *error) {
    if (state->problem.status)
        *error = state->problem;
    if (state->problem.status || !gf_check_cancelled(error))
        return false;
    const char *cause =
        *state->decoder->diag.error ? state->decoder->diag.error : gf_libavif.avifResultToString(result);
    switch (result) {
    case AVIF_RESULT_OK:
        return true;
    case AVIF_RESULT_OUT_OF_MEMORY:
        return gf_fail_memory(error);
    case AVIF_RESULT_TRUNCATED_DATA:
        return gf_fail_truncated(error);
    case AVIF_RESULT_NO_CODEC_AVAILABLE:
    case AVIF_RESULT_NOT_IMPLEMENTED:
    case AVIF_RESULT_UNSUPPORTED_DEPTH:
    case AVIF_RESULT_REFORMAT_FAILED:
        return gf_fail(error, GPUFILTER_UNSUPPORTED, "this AVIF cannot be read (%s)", cause);
    default:
        if (strstr(cause, "imageCountLimit"))
            return gf_reader_set_pages(&(gf_reader){0}, GF_MAX_PAGES + 1, error);
        if (strstr(cause, "too large"))
            return gf_fail(error, GPUFILTER_LIMIT,
                           "it is over --max-pixels, or libavif's limit of 268 megapixels (%s)", cause);
        return gf_fail(error, GPUFILTER_BAD_FILE, "the AVIF is damaged (%s)", cause);
    }
}

static bool list_frames(gf_reader *reader, const avif_reader *state, gf_error *error) {
    for (uint32_t i = 0; i < (uint32_t)state->decoder->imageCount; i++) {
        avifImageTiming timing = {0};
        if (!check(state, gf_libavif.avifDecoderNthImageTiming(state->decoder, i, &timing), error) ||
            !gf_reader_add_cel(
                reader,
                (gf_cel){{(uint32_t)timing.durationInTimescales, (uint32_t)GF_MAX(timing.timescale, 1)}},
                error))
            return false;
    }
    return true;
}

static bool take_metadata(gf_reader *reader, const avifImage *image, gf_error *error) {
    gf_metadata *metadata = &reader->metadata;
    metadata->orientation = gf_heif_orientation(
        image->transformFlags & AVIF_TRANSFORM_IROT ? image->irot.angle : 0,
        image->transformFlags & AVIF_TRANSFORM_IMIR ? image->imir.GF_AVIF_MIRROR & 1 : -1);
    if (!image->icc.size)
        gf_take_code(metadata->colour.coded, image->colorPrimaries, image->transferCharacteristics);
    return gf_metadata_take(metadata, GF_PART_COLOUR, image->icc.data, image->icc.size, &reader->losses,
                            error) &&
           gf_metadata_take(metadata, GF_PART_EXIF, image->exif.data, image->exif.size, &reader->losses,
                            error) &&
           gf_metadata_take(metadata, GF_PART_XMP, image->xmp.data, image->xmp.size, &reader->losses, error);
}

// With alpha, the data may start with that.
static bool is_surely_lossy(const avif_reader *state) {
    uint8_t head[128];
    avifExtent extent;
    if (state->decoder->alphaPresent ||
        gf_libavif.avifDecoderNthImageMaxExtent(state->decoder, 0, &extent) != AVIF_RESULT_OK)
        return false;
    size_t size = GF_MIN(extent.size, sizeof head);
    return extent.offset && gf_read_at(state->file, extent.offset, head, size) &&
           gf_av1_is_surely_lossy(head, size);
}

// Pillow ignores a crop, and has libavif make 8 bits. A crop that makes no sense is ignored by browsers too.
static bool describe(gf_reader *reader, avif_reader *state, gf_error *error) {
    const avifImage *image = state->decoder->image;
    avifDiagnostics unheard;
    if (!gf_check_size(image->width, image->height, reader->asked.max_pixels, error) ||
        (reader->asked.as_pillow && !gf_avif_check_as_pillow(state->decoder, error)))
        return false;
    state->coded = (gf_shape){(int)image->width, (int)image->height, 4,
                              image->depth > 8 && !reader->asked.as_pillow ? 16 : 8};
    if (!(image->transformFlags & AVIF_TRANSFORM_CLAP) || reader->asked.as_pillow ||
        !gf_libavif.avifCropRectConvertCleanApertureBox(&state->crop, &image->clap, image->width,
                                                        image->height, AVIF_PIXEL_FORMAT_YUV444, &unheard))
        state->crop = (avifCropRect){0, 0, image->width, image->height};
    if (image->depth > 8 && reader->asked.as_pillow)
        gf_lose_named(&reader->losses, GF_PART_DEPTH, "--like reads 8 bits");
    bool gray = image->yuvFormat == AVIF_PIXEL_FORMAT_YUV400;
    reader->coding.lossless =
        (gray || image->matrixCoefficients == AVIF_MATRIX_COEFFICIENTS_IDENTITY) && !is_surely_lossy(state);
    reader->coding.bits = image->depth > 8 ? (int)image->depth : 0;
    reader->coding.subsampling = image->yuvFormat == AVIF_PIXEL_FORMAT_YUV444   ? 444
                                 : image->yuvFormat == AVIF_PIXEL_FORMAT_YUV422 ? 422
                                                                                : 420;
    // Besides the RGBA, AV1 keeps up to eight frames to refer to.
    size_t frames = state->decoder->imageCount > 1 ? 11 : 3;
    reader->working_bytes =
        frames * gf_pixel_count(state->coded) * (image->depth > 8 ? 8 : 4) + 2 * reader->file->size;
    return gf_reader_set_shape(reader, state->crop.width, state->crop.height,
                               (gray ? 1 : 3) + !!state->decoder->alphaPresent, state->coded.depth, error);
}

static bool open_avif(gf_reader *reader, gf_error *error) {
    gf_heif_facts facts;
    if (!gf_heif_survey(reader, 0, &facts, error) ||
        !gf_new_state(&reader->state, sizeof(avif_reader), error))
        return false;
    avif_reader *state = reader->state;
    *state = (avif_reader){{.read = read_piece, .sizeHint = reader->file->size},
                           reader->file,
                           .decoder = gf_libavif.avifDecoderCreate()};
    avifDecoder *decoder = state->decoder;
    if (!decoder)
        return gf_fail_memory(error);
    decoder->strictFlags = AVIF_STRICT_DISABLED; // which files from older libheif would fail
    decoder->imageCountLimit = GF_MAX_PAGES;
    decoder->imageDimensionLimit = 0;
    decoder->requestedSource = facts.has_sequence ? AVIF_DECODER_SOURCE_TRACKS : AVIF_DECODER_SOURCE_AUTO;
    gf_libavif.avifDecoderSetIO(decoder, &state->source);
    reader->plays = facts.plays;
    if (facts.pictures > 1)
        gf_lose_named(&reader->losses, GF_PART_PAGES, "libavif reads only the primary image");
    return check(state, gf_libavif.avifDecoderParse(decoder), error) && describe(reader, state, error) &&
           list_frames(reader, state, error) && take_metadata(reader, decoder->image, error);
}

static bool decode(gf_reader *reader, avif_reader *state, gf_error *error) {
    avifDecoder *decoder = state->decoder;
    decoder->maxThreads = GF_MAX(reader->threads, 1);
    // The coded data may be of another size than the header says, and this bounds it.
    decoder->imageSizeLimit =
        (uint32_t)GF_MIN(GF_MAX(2 * gf_pixel_count(state->coded), 1 << 20), decoder->imageSizeLimit);
    if (!check(state, gf_libavif.avifDecoderNthImage(decoder, (uint32_t)reader->asked.page), error))
        return false;
    if (decoder->image->width != (uint32_t)state->coded.width ||
        decoder->image->height != (uint32_t)state->coded.height)
        return gf_fail(error, GPUFILTER_BAD_FILE,
                       "the AVIF is damaged (its pixels disagree with its header)");
    if (!state->converted.pixels.data && !gf_frame_new(&state->converted, state->coded, error))
        return false;
    if (reader->asked.as_pillow && gf_avif_convert_as_pillow(decoder->image, state->converted.pixels))
        return true;
    avifRGBImage rgb;
    gf_libavif.avifRGBImageSetDefaults(&rgb, decoder->image);
    rgb.depth = (uint32_t)state->coded.depth;
    rgb.pixels = state->converted.pixels.data;
    rgb.rowBytes = (uint32_t)state->converted.pixels.pitch;
    return check(state, gf_libavif.avifImageYUVToRGB(decoder->image, &rgb), error);
}

GF_INLINE void pick_channels(const uint8_t *restrict rgba, int width, int channels, size_t bytes,
                             uint8_t *restrict out) {
    for (int x = 0; x < width; x++, rgba += 4 * bytes, out += (size_t)channels * bytes) {
        memcpy(out, rgba, (size_t)channels * bytes);
        if (channels == 2)
            memcpy(out + bytes, rgba + 3 * bytes, bytes);
    }
}

static bool read_avif(gf_reader *reader, gf_strip rows, gf_error *error) {
    avif_reader *state = reader->state;
    gf_shape shape = reader->shape;
    if (!rows.span.top && !decode(reader, state, error))
        return false;
    for (int y = rows.span.top; y < rows.span.bottom; y++) {
        const uint8_t *rgba = gf_pixel_at(&state->converted, (int)state->crop.x, (int)state->crop.y + y);
        if (shape.channels == 3 && shape.depth == 8)
            pick_channels(rgba, shape.width, 3, 1, gf_row(rows, y));
        else
            pick_channels(rgba, shape.width, shape.channels, (size_t)shape.depth / 8, gf_row(rows, y));
    }
    reader->any_pixels = true;
    return true;
}

static void close_avif(gf_reader *reader) {
    avif_reader *state = reader->state;
    if (state->decoder)
        gf_libavif.avifDecoderDestroy(state->decoder);
    gf_bytes_free(&state->piece);
    gf_frame_free(&state->converted);
}

const gf_reader_ops gf_avif_reader = {open_avif, read_avif, close_avif};
