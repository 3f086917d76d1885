// TIFF in strips, by Deflate or, for single bits, Group 4; BigTIFF where the file could pass 4 GiB. libtiff
// writes each page as if it were the first, and they are linked here, so a page costs the same however late.
#include "io/tiff/write_tags.h"
#include "kernels/common/bits.h"
#include <stdlib.h>
#include <string.h>

typedef struct {
    gf_tiff tiff;
    uint8_t *row; // libtiff's predictor writes over its input
    gf_tiff_page page;
} tiff_writer;

typedef struct {
    uint64_t link; // where the last page points to the next
} tiff_book;

static bool is_big(const gf_writer *writer) {
    return (writer->book ? writer->book->plain_bytes : gf_frame_bytes(writer->shape)) > 4000000000;
}

static int sample_bits(const gf_writer *writer) {
    return writer->bilevel ? 1 : writer->palette ? writer->palette->bits : writer->shape.depth;
}

static void describe_palette(const gf_palette *palette, TIFF *handle) {
    uint16_t planes[3][256];
    for (int i = 0; i < 3 * 256; i++)
        planes[i / 256][i % 256] = palette->colours[i % 256][i / 256];
    TIFFSetField(handle, TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_PALETTE);
    TIFFSetField(handle, TIFFTAG_COLORMAP, planes[0], planes[1], planes[2]);
}

static void describe_coding(const gf_writer *writer, TIFF *handle) {
    gf_shape shape = writer->shape;
    // Group 4 codes each row against the one above, and fax programs expect one strip.
    int rows = (writer->bilevel ? 256 << 20 : 256 << 10) / gf_row_bytes(shape);
    TIFFSetField(handle, TIFFTAG_ROWSPERSTRIP, GF_CLAMP(rows, 1, shape.height));
    if (writer->bilevel) {
        TIFFSetField(handle, TIFFTAG_PHOTOMETRIC,
                     writer->coding.zero_is_black ? PHOTOMETRIC_MINISBLACK : PHOTOMETRIC_MINISWHITE);
        TIFFSetField(handle, TIFFTAG_COMPRESSION, COMPRESSION_CCITTFAX4);
        return;
    }
    TIFFSetField(handle, TIFFTAG_COMPRESSION, COMPRESSION_ADOBE_DEFLATE);
    TIFFSetField(handle, TIFFTAG_ZIPQUALITY, writer->options->best_compression || writer->palette ? 9 : 1);
    if (writer->palette)
        describe_palette(writer->palette, handle);
    else
        TIFFSetField(handle, TIFFTAG_PREDICTOR, PREDICTOR_HORIZONTAL);
}

static void describe_pixels(const gf_writer *writer, TIFF *handle) {
    gf_shape shape = writer->shape;
    TIFFSetField(handle, TIFFTAG_IMAGEWIDTH, shape.width);
    TIFFSetField(handle, TIFFTAG_IMAGELENGTH, shape.height);
    TIFFSetField(handle, TIFFTAG_BITSPERSAMPLE, sample_bits(writer));
    TIFFSetField(handle, TIFFTAG_SAMPLESPERPIXEL, shape.channels);
    TIFFSetField(handle, TIFFTAG_PHOTOMETRIC,
                 gf_colours(shape) == 1 ? PHOTOMETRIC_MINISBLACK : PHOTOMETRIC_RGB);
    TIFFSetField(handle, TIFFTAG_PLANARCONFIG, PLANARCONFIG_CONTIG);
    if (gf_has_alpha(shape))
        TIFFSetField(handle, TIFFTAG_EXTRASAMPLES, 1, &(uint16_t){EXTRASAMPLE_UNASSALPHA});
    describe_coding(writer, handle);
    if (!writer->book)
        return;
    TIFFSetField(handle, TIFFTAG_SUBFILETYPE, FILETYPE_PAGE);
    if (writer->book->planned <= UINT16_MAX)
        TIFFSetField(handle, TIFFTAG_PAGENUMBER, writer->book->count, writer->book->planned);
}

// The first page's EXIF decides the byte order, since it is copied as it is.
static bool begin_file(gf_writer *writer, gf_error *error) {
    gf_bytes exif = writer->metadata->exif;
    bool big_endian = exif.size && exif.data[0] == 'M', big_tiff = is_big(writer);
    uint8_t header[16] = {big_endian ? 'M' : 'I', big_endian ? 'M' : 'I'};
    gf_put(header + 2, 2, big_endian, big_tiff ? TIFF_VERSION_BIG : TIFF_VERSION_CLASSIC);
    gf_put(header + 4, 2, big_endian, big_tiff ? 8 : 0);
    return gf_write(writer->file, header, big_tiff ? 16 : 8, error);
}

static bool start(gf_writer *writer, gf_error *error) {
    if (!gf_new_state(&writer->state, sizeof(tiff_writer), error) ||
        !(writer->file->size || begin_file(writer, error)))
        return false;
    tiff_writer *state = writer->state;
    gf_ifd_source *file = &state->page.file;
    *file = (gf_ifd_source){writer->file, .size = writer->file->size};
    state->row = malloc((size_t)gf_row_bytes(writer->shape));
    if (!state->row)
        return gf_fail_memory(error);
    if (!gf_flush(writer->file, error) || !(gf_ifd_start(file) || gf_fail_reading_back(error)))
        return false;
    file->first = 0;
    char mode[] = {'w', file->big_endian ? 'b' : 'l', file->big_tiff ? '8' : 0, 0};
    if (!gf_tiff_open(&state->tiff, writer->file, file, mode, error))
        return false;
    describe_pixels(writer, state->tiff.handle);
    return gf_tiff_begin_tags(writer, state->tiff.handle, &state->page, error) &&
           gf_tiff_check(&state->tiff, true, error);
}

static void store_row(const gf_writer *writer, const uint8_t *pixels, uint8_t *row) {
    int bits = sample_bits(writer), width = writer->shape.width;
    if (writer->bilevel)
        for (int i = 0; i < GF_CEIL_DIV(width, 8); i++)
            row[i] = gf_packed_bits(pixels, i, width) ^ (writer->coding.zero_is_black ? 0 : 0xFF);
    else if (bits < 8)
        gf_pack_indices(pixels, width, bits, row);
    else
        memcpy(row, pixels, (size_t)gf_row_bytes(writer->shape));
}

static bool write_tiff(gf_writer *writer, gf_strip rows, gf_error *error) {
    if (!rows.span.top && !start(writer, error))
        return false;
    tiff_writer *state = writer->state;
    bool ok = true;
    for (int y = rows.span.top; ok && y < rows.span.bottom; y++) {
        store_row(writer, gf_row(rows, y), state->row);
        ok = TIFFWriteScanline(state->tiff.handle, state->row, (uint32_t)y, 0) >= 0;
    }
    if (!ok || rows.span.bottom < writer->shape.height)
        return gf_tiff_check(&state->tiff, ok, error);
    if (!gf_tiff_check(&state->tiff, TIFFWriteDirectory(state->tiff.handle), error))
        return false;
    state->page.file.first = gf_tiff_directory_written(&state->tiff);
    const tiff_book *book = writer->book ? writer->book->state : NULL;
    return gf_tiff_end_tags(&state->page, book ? book->link : 0, error);
}

static void close_tiff(gf_writer *writer) {
    tiff_writer *state = writer->state;
    gf_tiff_close(&state->tiff);
    free(state->row);
    gf_bytes_free(&state->page.exif);
}

static bool add_page(gf_writer *writer, gf_strip frame, gf_error *error) {
    (void)frame;
    gf_book *book = writer->book;
    if (!book->state && !gf_new_state(&book->state, sizeof(tiff_book), error))
        return false;
    ((tiff_book *)book->state)->link = ((tiff_writer *)writer->state)->page.link;
    return true;
}

const gf_writer_ops gf_tiff_writer = {.channels = {0, 1, 2, 3, 4},
                                      .max_depth = 16,
                                      .max_side = GF_MAX_SIDE,
                                      .holds_metadata = true,
                                      .holds_iptc = true,
                                      .write = write_tiff,
                                      .close = close_tiff,
                                      .pages = &(const gf_book_ops){.add = add_page}};
