// WebP, through libwebp.
#include "io/codec.h"
#include "io/exif.h"
#include <string.h>
#include <webp/decode.h>
#include <webp/demux.h>
#include <webp/encode.h>
#include <webp/mux.h>

#define fail_damaged(error) gf_fail(error, GPUFILTER_BAD_FILE, "the WebP is damaged")

// The header and the metadata, which follows the pixels, are found without reading the whole file.
static bool read_chunks(gf_reader *reader, gf_error *error) {
    enum { MAX_CHUNK = 32 << 20 };
    gf_metadata *metadata = &reader->metadata;
    uint8_t header[8];
    int frames = 0;
    bool ok = true;
    for (uint64_t at = 12, size; ok && gf_read_at(reader->file, at, header, 8); at += 8 + size + size % 2) {
        size = gf_get(header + 4, 4, false);
        frames += !memcmp(header, "ANMF", 4);
        gf_bytes exif = {0};
        gf_bytes *target = !memcmp(header, "ICCP", 4)   ? &metadata->icc
                           : !memcmp(header, "XMP ", 4) ? &metadata->xmp
                           : !memcmp(header, "EXIF", 4) ? &exif
                                                        : NULL;
        if (!target || target->size || size > MAX_CHUNK || at + 8 + size > reader->file_bytes)
            continue;
        ok = gf_bytes_append(target, NULL, size, error) &&
             (gf_read_at(reader->file, at + 8, target->data, size) || gf_fail_truncated(error)) &&
             (!exif.size || gf_metadata_set_exif(metadata, exif.data, exif.size, error));
        gf_bytes_free(&exif);
    }
    reader->more_images = frames > 1;
    return ok;
}

static bool open_webp(gf_reader *reader, gf_error *error) {
    uint8_t head[64];
    size_t size = fread(head, 1, sizeof head, reader->file);
    WebPBitstreamFeatures features;
    VP8StatusCode status = WebPGetFeatures(head, size, &features);
    if (status != VP8_STATUS_OK)
        return status == VP8_STATUS_NOT_ENOUGH_DATA ? gf_fail_truncated(error) : fail_damaged(error);
    if (!gf_reader_set_shape(reader, (uint64_t)features.width, (uint64_t)features.height,
                             features.has_alpha || features.has_animation ? 4 : 3, 8, error))
        return false;
    reader->whole = true;
    reader->working_bytes =
        reader->file_bytes + gf_pixel_count(reader->shape) * (features.has_animation ? 13 : 5);
    return read_chunks(reader, error);
}

static bool decode_first_frame(gf_reader *reader, WebPData data, gf_strip rows, gf_error *error) {
    WebPAnimDecoder *decoder = WebPAnimDecoderNew(&data, NULL);
    WebPAnimInfo info;
    uint8_t *canvas;
    int timestamp;
    bool ok = decoder && WebPAnimDecoderGetInfo(decoder, &info) &&
              (int)info.canvas_width == reader->shape.width &&
              (int)info.canvas_height == reader->shape.height &&
              WebPAnimDecoderGetNext(decoder, &canvas, &timestamp);
    if (ok)
        gf_copy_rows(rows, (gf_strip){canvas, (size_t)gf_row_bytes(reader->shape), rows.span}, rows.span,
                     reader->shape);
    WebPAnimDecoderDelete(decoder);
    return ok || fail_damaged(error);
}

// The incremental decoder leaves the rows that it did reach.
static bool decode_still(gf_reader *reader, WebPData data, gf_strip rows, gf_error *error) {
    WebPIDecoder *decoder = WebPINewRGB(reader->shape.channels == 4 ? MODE_RGBA : MODE_RGB, rows.data,
                                        rows.pitch * (size_t)reader->shape.height, (int)rows.pitch);
    VP8StatusCode status = decoder ? WebPIUpdate(decoder, data.bytes, data.size) : VP8_STATUS_OUT_OF_MEMORY;
    int reached = 0;
    reader->any_pixels = decoder && WebPIDecGetRGB(decoder, &reached, NULL, NULL, NULL) && reached > 0;
    WebPIDelete(decoder);
    if (status == VP8_STATUS_SUSPENDED || status == VP8_STATUS_NOT_ENOUGH_DATA)
        return gf_fail_truncated(error);
    return status == VP8_STATUS_OUT_OF_MEMORY ? gf_fail_memory(error)
                                              : status == VP8_STATUS_OK || fail_damaged(error);
}

static bool read_webp(gf_reader *reader, gf_strip rows, gf_error *error) {
    gf_bytes file = {0};
    rewind(reader->file);
    bool ok = gf_bytes_append(&file, NULL, reader->file_bytes, error) &&
              gf_read(reader->file, file.data, file.size, error);
    if (ok) {
        WebPData data = {file.data, file.size};
        WebPBitstreamFeatures features;
        bool animated =
            WebPGetFeatures(data.bytes, data.size, &features) == VP8_STATUS_OK && features.has_animation;
        ok = (animated ? decode_first_frame : decode_still)(reader, data, rows, error);
    }
    gf_bytes_free(&file);
    return ok;
}

const gf_reader_ops gf_webp_reader = {open_webp, read_webp, NULL};

static bool encode(const gf_writer *writer, gf_strip rows, WebPMemoryWriter *encoded, gf_error *error) {
    const gpufilter_options *options = writer->options;
    WebPConfig config;
    WebPPicture picture;
    if (!WebPConfigPreset(&config, WEBP_PRESET_DEFAULT, (float)gf_quality(options)) ||
        !WebPPictureInit(&picture) ||
        (options->lossless && !WebPConfigLosslessPreset(&config, options->best_compression ? 8 : 2)))
        return gf_fail(error, GPUFILTER_UNSUPPORTED, "libwebp is not the version that this build expects");
    if (options->best_compression && !options->lossless)
        config.method = 6;
    config.exact = picture.use_argb = options->lossless;
    picture.width = writer->shape.width;
    picture.height = writer->shape.height;
    picture.writer = WebPMemoryWrite;
    picture.custom_ptr = encoded;
    bool ok = (writer->shape.channels == 4 ? WebPPictureImportRGBA
                                           : WebPPictureImportRGB)(&picture, rows.data, (int)rows.pitch) &&
              WebPEncode(&config, &picture);
    bool overflow = picture.error_code == VP8_ENC_ERROR_PARTITION0_OVERFLOW ||
                    picture.error_code == VP8_ENC_ERROR_PARTITION_OVERFLOW;
    WebPPictureFree(&picture);
    return ok || (overflow ? gf_fail(error, GPUFILTER_LIMIT,
                                     "too much detail for lossy WebP; lower --quality or use --lossless")
                           : gf_fail_memory(error));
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
               gf_exif_from_density(&density, metadata->density, error)) &&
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
    WebPMemoryWriter encoded;
    WebPMemoryWriterInit(&encoded);
    bool ok = encode(writer, rows, &encoded, error) &&
              write_container(writer, (WebPData){encoded.mem, encoded.size}, error);
    WebPMemoryWriterClear(&encoded);
    return ok;
}

const gf_writer_ops gf_webp_writer = {.channels = {0, 3, 4, 3, 4},
                                      .max_depth = 8,
                                      .max_side = WEBP_MAX_DIMENSION,
                                      .holds_profile = true,
                                      .whole_bytes_per_pixel = 24,
                                      .write = write_webp};
