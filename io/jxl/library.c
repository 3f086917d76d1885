// Loading libjxl, lending it threads, feeding it, and its names for colours.
#include "core/watch.h"
#include "io/jxl/jxl.h"
#include "io/metadata/coded_colour.h"

gf_libjxl_functions gf_libjxl;
// Each release has a name of its own, but little that is used here has changed.
gf_module gf_jxl_module = GF_MODULE(
    "JPEG XL",
    GF_JXL_FILE " libjxl.so.0.12 libjxl.so.0.11 libjxl.so.0.10 libjxl.so.0.9 libjxl.so.0.8 libjxl.so.0.7",
    "libjxl (0.7 or later)", gf_libjxl, GF_JXL_FUNCTIONS, NULL);

enum { MOST_THREADS = 64 };

typedef struct {
    void *work;
    JxlParallelRunFunction step;
    atomic_uint_fast64_t next;
    uint32_t end;
} range;

typedef struct {
    gf_task task; // first, so that the task is the helper
    range *shared;
    size_t number;
} helper;

static void help(gf_task *task) {
    helper *self = (helper *)task;
    for (uint64_t value; (value = self->shared->next++) < self->shared->end;)
        self->shared->step(self->shared->work, (uint32_t)value, self->number);
}

// It never gives up for a cancel, since libjxl aborts the process if a runner fails.
JxlParallelRetCode gf_jxl_run(void *team, void *work, JxlParallelRunInit init, JxlParallelRunFunction step,
                              uint32_t first, uint32_t end) {
    const gf_jxl_team *lent = team;
    size_t count = GF_MAX(GF_MIN((size_t)GF_MIN(lent->threads, MOST_THREADS), end - first), 1);
    JxlParallelRetCode refusal = init(work, count);
    if (refusal)
        return refusal;
    range shared = {work, step, first, end};
    helper helpers[MOST_THREADS];
    for (size_t i = count; i-- > 0;) {
        helpers[i] = (helper){{help}, &shared, i};
        if (i)
            gf_workers_submit(lent->workers, &helpers[i].task);
    }
    help(&helpers[0].task);
    for (size_t i = 1; i < count; i++)
        gf_workers_withdraw(lent->workers, &helpers[i].task);
    return 0;
}

// Its transfers have H.273's numbers. So do its primaries, but for P3, which has one whatever the white.
enum { DISPLAY_P3 = 12 };

static bool is_shared_transfer(unsigned transfer) {
    return transfer == JXL_TRANSFER_FUNCTION_LINEAR || transfer == JXL_TRANSFER_FUNCTION_SRGB ||
           transfer == JXL_TRANSFER_FUNCTION_PQ || transfer == JXL_TRANSFER_FUNCTION_HLG;
}

bool gf_jxl_colour_from_code(const uint8_t code[4], bool gray, JxlColorEncoding *colour) {
    gf_libjxl.JxlColorEncodingSetToSRGB(colour, gray);
    if (!code[3] || !is_shared_transfer(code[1]) ||
        (code[0] != JXL_PRIMARIES_SRGB && code[0] != JXL_PRIMARIES_2100 && code[0] != DISPLAY_P3))
        return false;
    if (!gray)
        colour->primaries = code[0] == DISPLAY_P3 ? JXL_PRIMARIES_P3 : (JxlPrimaries)code[0];
    colour->transfer_function = (JxlTransferFunction)code[1];
    return true;
}

bool gf_jxl_colour_to_code(const JxlColorEncoding *colour, uint8_t code[4]) {
    unsigned primaries = colour->color_space == JXL_COLOR_SPACE_GRAY ? JXL_PRIMARIES_SRGB : colour->primaries;
    if (colour->color_space > JXL_COLOR_SPACE_GRAY || colour->white_point != JXL_WHITE_POINT_D65 ||
        primaries == JXL_PRIMARIES_CUSTOM || !is_shared_transfer(colour->transfer_function))
        return false;
    gf_take_code(code, primaries == JXL_PRIMARIES_P3 ? DISPLAY_P3 : primaries, colour->transfer_function);
    return true;
}

bool gf_jxl_check(JxlDecoderStatus status, gf_error *error) {
    return status != JXL_DEC_ERROR || gf_fail(error, GPUFILTER_BAD_FILE, "the JPEG XL is damaged");
}

bool gf_jxl_restart(gf_jxl_stream *stream, int events, gf_error *error) {
    if (!stream->decoder && !(stream->decoder = gf_libjxl.JxlDecoderCreate(NULL)))
        return gf_fail_memory(error);
    gf_libjxl.JxlDecoderReset(stream->decoder);
    gf_libjxl.JxlDecoderSetKeepOrientation(stream->decoder, JXL_TRUE);
    gf_libjxl.JxlDecoderSetUnpremultiplyAlpha(stream->decoder, JXL_TRUE);
    stream->fed = 0;
    return gf_jxl_check(gf_libjxl.JxlDecoderSubscribeEvents(stream->decoder, events), error);
}

// A part at a time, to notice a cancel. What it left unread, it gets again.
static bool feed(gf_jxl_stream *stream, gf_error *error) {
    gf_file *file = stream->file;
    size_t unread = gf_libjxl.JxlDecoderReleaseInput(stream->decoder),
           step = GF_CLAMP(file->size / 8, 256 << 10, 4 << 20);
    file->position = stream->fed - unread;
    stream->fed = GF_MIN(stream->fed + GF_MAX(step, unread), file->size);
    gf_bytes_free(&stream->piece);
    return gf_bytes_append(&stream->piece, NULL, stream->fed - file->position, error) &&
           gf_read(file, stream->piece.data, stream->piece.size, error) &&
           gf_jxl_check(gf_libjxl.JxlDecoderSetInput(stream->decoder, stream->piece.data, stream->piece.size),
                        error);
}

bool gf_jxl_next_event(gf_jxl_stream *stream, JxlDecoderStatus *event, gf_error *error) {
    while (gf_check_cancelled(error)) {
        *event = stream->fed ? gf_libjxl.JxlDecoderProcessInput(stream->decoder) : JXL_DEC_NEED_MORE_INPUT;
        if (*event != JXL_DEC_NEED_MORE_INPUT || stream->fed == stream->file->size)
            return gf_jxl_check(*event, error);
        if (!feed(stream, error))
            return false;
    }
    return false;
}
