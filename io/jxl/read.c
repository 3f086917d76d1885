// JPEG XL decoding, through libjxl.
#include "io/jxl/jxl.h"
#include "io/trailer.h"

typedef struct {
    gf_jxl_stream stream;
    gf_jxl_team team;
    JxlColorEncoding wanted;
    int played; // frames; 0 if it must start again
} jxl_reader;

static bool open_jxl(gf_reader *reader, gf_error *error) {
    if (!gf_new_state(&reader->state, sizeof(jxl_reader), error))
        return false;
    jxl_reader *state = reader->state;
    state->stream.file = reader->file;
    reader->whole = true;
    bool ok = gf_jxl_read_headers(reader, &state->stream, &state->wanted, error);
    reader->working_bytes = gf_add_sizes(reader->working_bytes, 2 * reader->file->size);
    return ok;
}

static bool decode_frame(gf_reader *reader, jxl_reader *state, gf_strip rows, gf_error *error) {
    JxlDecoder *decoder = state->stream.decoder;
    JxlPixelFormat layout = gf_jxl_layout(reader->shape, rows.pitch);
    for (JxlDecoderStatus event; gf_jxl_next_event(&state->stream, &event, error);) {
        if (event == JXL_DEC_FULL_IMAGE)
            return true;
        if (event == JXL_DEC_SUCCESS || event == JXL_DEC_NEED_MORE_INPUT) {
            reader->any_pixels |= gf_libjxl.JxlDecoderFlushImage(decoder) == JXL_DEC_SUCCESS;
            return gf_fail_truncated(error);
        }
        if (event == JXL_DEC_COLOR_ENCODING && state->wanted.color_space != JXL_COLOR_SPACE_UNKNOWN &&
            !gf_jxl_check(gf_libjxl.JxlDecoderSetPreferredColorProfile(decoder, &state->wanted), error))
            return false;
        if (event == JXL_DEC_NEED_IMAGE_OUT_BUFFER &&
            !gf_jxl_check(gf_libjxl.JxlDecoderSetImageOutBuffer(decoder, &layout, rows.data,
                                                                rows.pitch * (size_t)reader->shape.height),
                          error))
            return false;
    }
    return false;
}

// Where a file with no boxes ends shows only once its last frame is decoded.
static void account_for_end(gf_reader *reader, const gf_jxl_stream *stream) {
    uint8_t first;
    if (gf_read_at(reader->file, 0, &first, 1) && first)
        gf_account_for_trailer(reader, stream->fed - gf_libjxl.JxlDecoderReleaseInput(stream->decoder),
                               reader->file->size);
}

static bool read_jxl(gf_reader *reader, gf_strip rows, gf_error *error) {
    jxl_reader *state = reader->state;
    int page = reader->asked.page;
    state->team = (gf_jxl_team){reader->workers, reader->threads};
    if (!state->played || state->played > page) {
        state->played = 0;
        if (!gf_jxl_restart(&state->stream, JXL_DEC_COLOR_ENCODING | JXL_DEC_FULL_IMAGE, error))
            return false;
        gf_libjxl.JxlDecoderSetParallelRunner(state->stream.decoder, gf_jxl_run, &state->team);
    }
    gf_libjxl.JxlDecoderSkipFrames(state->stream.decoder, (size_t)(page - state->played));
    bool ok = decode_frame(reader, state, rows, error);
    state->played = ok ? page + 1 : 0;
    if (ok && page == reader->further_pages)
        account_for_end(reader, &state->stream);
    reader->any_pixels |= ok;
    return ok;
}

static void close_jxl(gf_reader *reader) {
    jxl_reader *state = reader->state;
    gf_libjxl.JxlDecoderDestroy(state->stream.decoder);
    gf_bytes_free(&state->stream.piece);
}

const gf_reader_ops gf_jxl_reader = {open_jxl, read_jxl, close_jxl};
