#include "io/webp/animation.h"

#include "io/animation.h"
#include <webp/mux_types.h>

enum { RIFF_HEADER = 12, CHUNK_HEADER = 8, FLAGS_AT = RIFF_HEADER + CHUNK_HEADER, NO_BLENDING = 2 };

typedef struct {
    gf_frame previous;
    gf_bytes ending; // the chunks that follow the frames
    uint8_t flags;
} webp_book;

static bool write_header(gf_file *file, const char *type, size_t size, gf_error *error) {
    uint8_t header[CHUNK_HEADER];
    memcpy(header, type, 4);
    gf_put(header + 4, 4, false, size);
    return gf_write(file, header, sizeof header, error);
}

// The chunks of that type in a still file, each with its header. Each type comes at most once.
static gf_bytes chunk_of(const gf_file *still, const char *type) {
    for (size_t at = RIFF_HEADER, size; at + CHUNK_HEADER <= still->size; at += size) {
        size = CHUNK_HEADER + GF_ROUND_UP((size_t)gf_get(still->window + at + 4, 4, false), 2);
        if (!memcmp(still->window + at, type, 4))
            return (gf_bytes){still->window + at, size};
    }
    return (gf_bytes){0};
}

// The size and the flags are filled in at the end.
static bool write_start(const gf_writer *writer, const gf_file *still, gf_error *error) {
    webp_book *state = writer->book->state;
    gf_file *file = writer->file;
    gf_bytes icc = chunk_of(still, "ICCP"), exif = chunk_of(still, "EXIF"), xmp = chunk_of(still, "XMP ");
    uint8_t canvas[10] = {0}, animation[6] = {0};
    gf_put(canvas + 4, 3, false, (uint32_t)writer->shape.width - 1);
    gf_put(canvas + 7, 3, false, (uint32_t)writer->shape.height - 1);
    gf_put(animation + 4, 2, false, (uint32_t)GF_MIN(writer->book->plays, UINT16_MAX));
    state->flags =
        ANIMATION_FLAG | (icc.size ? ICCP_FLAG : 0) | (exif.size ? EXIF_FLAG : 0) | (xmp.size ? XMP_FLAG : 0);
    return gf_write(file, "RIFF\0\0\0\0WEBP", RIFF_HEADER, error) &&
           write_header(file, "VP8X", sizeof canvas, error) && gf_write(file, canvas, sizeof canvas, error) &&
           gf_write(file, icc.data, icc.size, error) && write_header(file, "ANIM", sizeof animation, error) &&
           gf_write(file, animation, sizeof animation, error) &&
           gf_bytes_append(&state->ending, exif.data, exif.size, error) &&
           gf_bytes_append(&state->ending, xmp.data, xmp.size, error);
}

static bool write_frame(const gf_writer *writer, gf_box box, const gf_file *still, gf_error *error) {
    enum { ALPHA_BYTE = CHUNK_HEADER + 4, ALPHA_BIT = 0x10 }; // in a lossless frame's header
    gf_bytes alpha = chunk_of(still, "ALPH"), lossless = chunk_of(still, "VP8L"),
             pixels = lossless.size ? lossless : chunk_of(still, "VP8 ");
    if (alpha.size || (lossless.size && lossless.data[ALPHA_BYTE] & ALPHA_BIT))
        ((webp_book *)writer->book->state)->flags |= ALPHA_FLAG;
    const uint32_t fields[] = {(uint32_t)box.left / 2, (uint32_t)box.top / 2, (uint32_t)box.width - 1,
                               (uint32_t)box.height - 1, gf_ticks_of_page(writer->book, 1000, 0xFFFFFF)};
    uint8_t header[16] = {[15] = NO_BLENDING};
    for (size_t i = 0; i < GF_COUNT(fields); i++)
        gf_put(header + 3 * i, 3, false, fields[i]);
    return write_header(writer->file, "ANMF", sizeof header + alpha.size + pixels.size, error) &&
           gf_write(writer->file, header, sizeof header, error) &&
           gf_write(writer->file, alpha.data, alpha.size, error) &&
           gf_write(writer->file, pixels.data, pixels.size, error);
}

static bool add_frame(gf_writer *writer, gf_strip frame, gf_error *error) {
    gf_book *book = writer->book;
    if (!book->state && !gf_new_state(&book->state, sizeof(webp_book), error))
        return false;
    gf_box box;
    gf_file still = {0};
    bool ok = gf_next_patch(writer, frame, &((webp_book *)book->state)->previous, 2, &box, error) &&
              gf_encode_patch(writer, &gf_webp_writer, frame, box, !book->count, &still, error) &&
              (book->count || write_start(writer, &still, error)) && write_frame(writer, box, &still, error);
    gf_file_close(&still);
    return ok && (writer->file->size + ((webp_book *)book->state)->ending.size < UINT32_MAX ||
                  gf_fail(error, GPUFILTER_LIMIT,
                          "a WebP ends at 4 GiB; lower --quality, or choose fewer --pages"));
}

static bool end_frames(gf_writer *writer, gf_error *error) {
    const webp_book *state = writer->book->state;
    gf_file *file = writer->file;
    if (!gf_write(file, state->ending.data, state->ending.size, error))
        return false;
    file->position = 0;
    if (!write_header(file, "RIFF", file->size - CHUNK_HEADER, error))
        return false;
    file->position = FLAGS_AT;
    return gf_write(file, &state->flags, 1, error);
}

static void close_frames(gf_book *book) {
    webp_book *state = book->state;
    gf_frame_free(&state->previous);
    gf_bytes_free(&state->ending);
}

const gf_book_ops gf_webp_book = {true, add_frame, end_frames, close_frames};
