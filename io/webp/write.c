// WebP encoding, through libwebp.
#include "core/errand.h"
#include "io/metadata/exif.h"
#include "io/webp/animation.h"
#include <stdlib.h>
#include <webp/encode.h>
#include <webp/mux.h>

enum { SLOWEST_METHOD = 6 };
enum { QUICK_PIXELS = 1 << 15 }; // too few to keep a cancel waiting

// The lossless coder has one for each block of pixels. They outweigh the rest for a small image.
enum { MAX_HISTOGRAMS = 2600, HISTOGRAM_BYTES = 8 << 10 };

// libwebp can go for seconds between calls of its progress hook, so it runs as an errand.
typedef struct {
    gf_errand errand; // first, so that the errand is the encoding
    WebPConfig config;
    WebPPicture picture;
    gf_frame gathered;
    WebPMemoryWriter encoded;
    bool ok;
} encoding;

typedef struct {
    encoding *work; // NULL once abandoned
} webp_writer;

static bool works_hard(const gpufilter_options *options) {
    return options->effort ? options->effort > 2 : options->best_compression;
}

// libwebp's peak on noise, which is the worst, with a tenth to spare. Alpha takes its lossless coder.
static size_t working_bytes(const gf_writer *writer) {
    bool best = works_hard(writer->options);
    size_t per_pixel = best ? 32 : 24;
    if (gf_is_lossless(writer))
        per_pixel = best ? 52 : 47;
    else if (gf_has_alpha(writer->shape))
        per_pixel = best ? 62 : 46;
    size_t pixels = gf_pixel_count(writer->shape), histograms = 0;
    if (gf_is_lossless(writer) || gf_has_alpha(writer->shape))
        histograms = GF_MIN(pixels / (best ? 16 : 64), MAX_HISTOGRAMS);
    return pixels * per_pixel + histograms * HISTOGRAM_BYTES;
}

static int is_still_wanted(int percent, const WebPPicture *picture) {
    (void)percent;
    const encoding *work = picture->user_data;
    return !work->errand.abandoned;
}

static void encode(gf_errand *errand) {
    encoding *work = (encoding *)errand;
    gf_strip rows = work->gathered.pixels;
    work->ok = (work->gathered.shape.channels == 4 ? WebPPictureImportRGBA : WebPPictureImportRGB)(
        &work->picture, rows.data, (int)rows.pitch);
    gf_frame_free(&work->gathered);
    work->ok = work->ok && WebPEncode(&work->config, &work->picture);
    WebPPictureFree(&work->picture);
}

static void discard(gf_errand *errand) {
    encoding *work = (encoding *)errand;
    gf_frame_free(&work->gathered);
    WebPMemoryWriterClear(&work->encoded);
    free(work);
}

static bool configure(const gf_writer *writer, encoding *work, gf_error *error) {
    const gpufilter_options *options = writer->options;
    bool lossless = gf_is_lossless(writer);
    WebPConfig *config = &work->config;
    WebPPicture *picture = &work->picture;
    if (!WebPConfigPreset(config, WEBP_PRESET_DEFAULT, (float)gf_quality(options)) ||
        !WebPPictureInit(picture) ||
        (lossless && !WebPConfigLosslessPreset(config, options->effort             ? options->effort
                                                       : options->best_compression ? 8
                                                                                   : 2)))
        return gf_fail(error, GPUFILTER_UNSUPPORTED, "libwebp is not the version that this build expects");
    if (!lossless && (options->effort || options->best_compression))
        config->method = options->effort ? (3 * options->effort - 1) / 4 : SLOWEST_METHOD;
    config->exact = picture->use_argb = lossless;
    picture->width = writer->shape.width;
    picture->height = writer->shape.height;
    picture->writer = WebPMemoryWrite;
    picture->custom_ptr = &work->encoded;
    picture->progress_hook = is_still_wanted;
    picture->user_data = work;
    return true;
}

static bool start(gf_writer *writer, gf_error *error) {
    if (!gf_new_state(&writer->state, sizeof(webp_writer), error))
        return false;
    encoding *work = ((webp_writer *)writer->state)->work = calloc(1, sizeof *work);
    if (!work)
        return gf_fail_memory(error);
    work->errand = (gf_errand){.run = encode, .discard = discard, .bytes = working_bytes(writer)};
    WebPMemoryWriterInit(&work->encoded);
    return configure(writer, work, error) && gf_frame_new(&work->gathered, writer->shape, error);
}

static bool encode_gathered(webp_writer *state, gf_error *error) {
    encoding *work = state->work;
    if (gf_pixel_count(work->gathered.shape) <= QUICK_PIXELS) {
        encode(&work->errand);
    } else if (!gf_errand_run(&work->errand, error)) {
        state->work = NULL;
        return false;
    }
    WebPEncodingError code = work->picture.error_code;
    if (work->ok)
        return true;
    if (code == VP8_ENC_ERROR_PARTITION0_OVERFLOW || code == VP8_ENC_ERROR_PARTITION_OVERFLOW)
        return gf_fail(error, GPUFILTER_LIMIT,
                       "too much detail for lossy WebP; lower --quality or use --lossless");
    return gf_fail_memory(error);
}

static bool attach(WebPMux *mux, const char *type, gf_bytes bytes) {
    return !bytes.size || WebPMuxSetChunk(mux, type, &(WebPData){bytes.data, bytes.size}, 0) == WEBP_MUX_OK;
}

static bool write_container(const gf_writer *writer, WebPData image, gf_error *error) {
    const gf_metadata *metadata = writer->metadata;
    gf_bytes density = {0}; // WebP has no resolution but EXIF's
    WebPData assembled = {0};
    WebPMux *mux = WebPMuxCreate(&image, 0);
    bool ok = (metadata->exif.size || metadata->density.x == 0 ||
               gf_exif_set_density(&density, metadata->density, error)) &&
              ((mux && attach(mux, "ICCP", metadata->icc) &&
                attach(mux, "EXIF", density.size ? density : metadata->exif) &&
                attach(mux, "XMP ", metadata->xmp) && WebPMuxAssemble(mux, &assembled) == WEBP_MUX_OK) ||
               gf_fail_memory(error)) &&
              gf_write(writer->file, assembled.bytes, assembled.size, error);
    WebPDataClear(&assembled);
    WebPMuxDelete(mux);
    gf_bytes_free(&density);
    return ok;
}

static bool write_webp(gf_writer *writer, gf_strip rows, gf_error *error) {
    if (!rows.span.top && !start(writer, error))
        return false;
    webp_writer *state = writer->state;
    encoding *work = state->work;
    gf_copy_rows(work->gathered.pixels, rows, rows.span, writer->shape);
    if (rows.span.bottom < writer->shape.height)
        return true;
    return encode_gathered(state, error) &&
           write_container(writer, (WebPData){work->encoded.mem, work->encoded.size}, error);
}

static void close_webp(gf_writer *writer) {
    webp_writer *state = writer->state;
    if (state->work)
        discard(&state->work->errand);
}

const gf_writer_ops gf_webp_writer = {.channels = {0, 3, 4, 3, 4},
                                      .max_depth = 8,
                                      .max_side = WEBP_MAX_DIMENSION,
                                      .holds_metadata = true,
                                      .has_quality = true,
                                      .has_effort = true,
                                      .may_be_lossless = true,
                                      .working_bytes = working_bytes,
                                      .write = write_webp,
                                      .close = close_webp,
                                      .pages = &gf_webp_book};
