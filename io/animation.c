#include "io/animation.h"

#include "io/encoder.h"
#include <math.h>

gf_box gf_changed_box(gf_shape shape, gf_strip before, gf_strip after) {
    int bytes = gf_row_bytes(shape), pixel = gf_pixel_bytes(shape), first = bytes, end = 0, top = 0,
        bottom = 0;
    for (int y = 0; y < shape.height; y++) {
        const uint8_t *a = gf_row(before, y), *b = gf_row(after, y);
        if (!memcmp(a, b, (size_t)bytes))
            continue;
        top = bottom ? top : y;
        bottom = y + 1;
        int left = 0, right = bytes;
        while (left < first && a[left] == b[left])
            left++;
        while (right > end && a[right - 1] == b[right - 1])
            right--;
        first = left;
        end = right;
    }
    return bottom ? (gf_box){first / pixel, top, GF_CEIL_DIV(end, pixel) - first / pixel, bottom - top}
                  : (gf_box){0};
}

gf_box gf_box_around(gf_box a, gf_box b) {
    if (!a.width || !b.width)
        return a.width ? a : b;
    int left = GF_MIN(a.left, b.left), top = GF_MIN(a.top, b.top);
    return (gf_box){left, top, GF_MAX(a.left + a.width, b.left + b.width) - left,
                    GF_MAX(a.top + a.height, b.top + b.height) - top};
}

uint32_t gf_ticks_of_page(const gf_book *book, uint32_t per_second, uint32_t most) {
    // Sums of thirds and tenths fall just short of a half as often as just past it.
    const double nudge = 0.5 + 1e-6;
    double start = book->seconds * per_second, end = start + gf_seconds(book->duration) * per_second;
    return (uint32_t)GF_MIN(floor(end + nudge) - floor(start + nudge), most);
}

uint32_t gf_fine_rate(const gf_book *book) {
    uint32_t rate = GF_MAX(book->duration.per_second, 1);
    return rate < 1000 ? rate * GF_CEIL_DIV(1000, rate) : rate;
}

bool gf_next_patch(const gf_writer *writer, gf_strip frame, gf_frame *previous, int grid, gf_box *box,
                   gf_error *error) {
    gf_shape shape = writer->shape;
    if (previous->pixels.data) {
        *box = gf_changed_box(shape, previous->pixels, frame);
        *box = gf_box_around(*box, (gf_box){box->left / grid * grid, box->top / grid * grid, 1, 1});
    } else {
        *box = (gf_box){0, 0, shape.width, shape.height};
        if (!gf_frame_new(previous, shape, error))
            return false;
    }
    gf_copy_rows(previous->pixels, frame, frame.span, shape);
    return true;
}

bool gf_encode_patch(gf_writer *writer, const gf_writer_ops *ops, gf_strip frame, gf_box box,
                     bool with_metadata, gf_file *still, gf_error *error) {
    static const gf_metadata none;
    gf_encoder encoder = {ops, *writer};
    gpufilter_options options = *writer->options;
    options.max_bytes = 0; // that is for the whole file
    encoder.writer.options = &options;
    encoder.writer.file = still;
    encoder.writer.book = NULL;
    encoder.writer.shape.width = box.width;
    encoder.writer.shape.height = box.height;
    encoder.writer.metadata = with_metadata ? writer->metadata : &none;
    gf_strip rows = {gf_row(frame, box.top) + (size_t)box.left * (size_t)gf_pixel_bytes(writer->shape),
                     frame.pitch,
                     {0, box.height}};
    bool ok = gf_encoder_write(&encoder, rows, error);
    writer->losses = encoder.writer.losses;
    gf_encoder_close(&encoder);
    return ok;
}
