// WebP decoding, through libwebp.
#include "core/watch.h"
#include "io/codec.h"
#include "io/webp/chunks.h"
#include <webp/decode.h>
#include <webp/demux.h>

typedef struct {
    gf_bytes file;
    bool has_animation;
    WebPAnimDecoder *player;
    int played; // frames
} webp_reader;

#define fail_damaged(error) gf_fail(error, GPUFILTER_BAD_FILE, "the WebP is damaged")

static bool open_webp(gf_reader *reader, gf_error *error) {
    uint8_t head[64];
    size_t size = GF_MIN(sizeof head, reader->file->size);
    if (!gf_read(reader->file, head, size, error))
        return false;
    WebPBitstreamFeatures features;
    VP8StatusCode status = WebPGetFeatures(head, size, &features);
    if (status != VP8_STATUS_OK)
        return status == VP8_STATUS_NOT_ENOUGH_DATA ? gf_fail_truncated(error) : fail_damaged(error);
    if (!gf_reader_set_shape(reader, (uint64_t)features.width, (uint64_t)features.height,
                             features.has_alpha || features.has_animation ? 4 : 3, 8, error))
        return false;
    if (!gf_new_state(&reader->state, sizeof(webp_reader), error))
        return false;
    ((webp_reader *)reader->state)->has_animation = features.has_animation;
    reader->whole = true;
    reader->working_bytes =
        reader->file->size + gf_pixel_count(reader->shape) * (features.has_animation ? 13 : 5);
    return gf_webp_read_chunks(reader, error);
}

static bool decode_frame(gf_reader *reader, webp_reader *state, gf_strip rows, gf_error *error) {
    WebPAnimInfo info;
    if (!state->player)
        state->player = WebPAnimDecoderNew(&(WebPData){state->file.data, state->file.size}, NULL);
    if (!state->player || !WebPAnimDecoderGetInfo(state->player, &info) ||
        (int)info.canvas_width != reader->shape.width || (int)info.canvas_height != reader->shape.height)
        return fail_damaged(error);
    if (state->played > reader->asked.page) {
        WebPAnimDecoderReset(state->player);
        state->played = 0;
    }
    uint8_t *canvas = NULL;
    for (int timestamp; state->played <= reader->asked.page; state->played++) {
        if (!gf_check_cancelled(error))
            return false;
        if (!WebPAnimDecoderGetNext(state->player, &canvas, &timestamp))
            return fail_damaged(error);
    }
    gf_copy_rows(rows, (gf_strip){canvas, (size_t)gf_row_bytes(reader->shape), rows.span}, rows.span,
                 reader->shape);
    return true;
}

// A part at a time, to notice a cancel.
static VP8StatusCode feed(WebPIDecoder *decoder, WebPData data) {
    size_t step = GF_CLAMP(data.size / 64, 4 << 10, 256 << 10), given = 0;
    VP8StatusCode status = VP8_STATUS_SUSPENDED;
    while (status == VP8_STATUS_SUSPENDED && given < data.size && !gf_cancelled()) {
        given = GF_MIN(given + step, data.size);
        status = WebPIUpdate(decoder, data.bytes, given);
    }
    return status;
}

// The incremental decoder leaves the rows that it did reach.
static bool decode_still(gf_reader *reader, WebPData data, gf_strip rows, gf_error *error) {
    WebPIDecoder *decoder = WebPINewRGB(reader->shape.channels == 4 ? MODE_RGBA : MODE_RGB, rows.data,
                                        rows.pitch * (size_t)reader->shape.height, (int)rows.pitch);
    VP8StatusCode status = decoder ? feed(decoder, data) : VP8_STATUS_OUT_OF_MEMORY;
    int reached = 0;
    reader->any_pixels = decoder && WebPIDecGetRGB(decoder, &reached, NULL, NULL, NULL) && reached > 0;
    WebPIDelete(decoder);
    if (!gf_check_cancelled(error))
        return false;
    if (status == VP8_STATUS_SUSPENDED || status == VP8_STATUS_NOT_ENOUGH_DATA)
        return gf_fail_truncated(error);
    return status == VP8_STATUS_OUT_OF_MEMORY ? gf_fail_memory(error)
                                              : status == VP8_STATUS_OK || fail_damaged(error);
}

static bool read_webp(gf_reader *reader, gf_strip rows, gf_error *error) {
    webp_reader *state = reader->state;
    gf_bytes *file = &state->file;
    reader->file->position = 0;
    if (!file->data && !(gf_bytes_append(file, NULL, reader->file->size, error) &&
                         gf_read(reader->file, file->data, file->size, error)))
        return false;
    if (state->has_animation)
        return decode_frame(reader, state, rows, error);
    bool ok = decode_still(reader, (WebPData){file->data, file->size}, rows, error);
    gf_bytes_free(file);
    return ok;
}

static void close_webp(gf_reader *reader) {
    webp_reader *state = reader->state;
    WebPAnimDecoderDelete(state->player);
    gf_bytes_free(&state->file);
}

const gf_reader_ops gf_webp_reader = {open_webp, read_webp, close_webp};
