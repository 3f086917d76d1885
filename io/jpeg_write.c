// Baseline JPEG with libjpeg-turbo's standard tables, which can be written as rows arrive.
#include "io/jpeg.h"

#include <string.h>

typedef struct {
    gf_jpeg_errors errors;
    struct jpeg_compress_struct codec;
} jpeg_writer;

static int luma_across(const gf_writer *writer) {
    return writer->shape.channels == 1 || writer->options->subsampling == 444 ? 1 : 2;
}

static int luma_down(const gf_writer *writer) {
    return writer->options->subsampling == 422 ? 1 : luma_across(writer);
}

static void start(j_compress_ptr codec, gf_writer *writer) {
    jpeg_create_compress(codec);
    jpeg_stdio_dest(codec, writer->file);
    codec->image_width = (JDIMENSION)writer->shape.width;
    codec->image_height = (JDIMENSION)writer->shape.height;
    codec->input_components = writer->shape.channels;
    codec->in_color_space = writer->shape.channels == 1 ? JCS_GRAYSCALE : JCS_RGB;
    jpeg_set_defaults(codec);
    jpeg_set_quality(codec, gf_quality(writer->options), TRUE);
    codec->comp_info[0].h_samp_factor = luma_across(writer);
    codec->comp_info[0].v_samp_factor = luma_down(writer);
    gf_jpeg_set_density(codec, writer->metadata->density);
    jpeg_start_compress(codec, TRUE);
    gf_jpeg_write_markers(codec, writer);
}

static void write_rows(j_compress_ptr codec, gf_writer *writer, gf_strip rows) {
    if (!rows.span.top)
        start(codec, writer);
    if (!rows.data) { // only the headers, which libjpeg writes when first given rows
        jpeg_write_scanlines(codec, &(JSAMPROW){NULL}, 0);
        codec->dest->term_destination(codec);
    }
    for (int y = rows.span.top; y < rows.span.bottom; y++)
        jpeg_write_scanlines(codec, &(JSAMPROW){gf_row(rows, y)}, 1);
    if (rows.span.bottom == writer->shape.height)
        jpeg_finish_compress(codec);
}

static bool write_jpeg(gf_writer *writer, gf_strip rows, gf_error *error) {
    if (!writer->state && !gf_new_state(&writer->state, sizeof(jpeg_writer), error))
        return false;
    jpeg_writer *state = writer->state;
    state->codec.err = gf_jpeg_errors_init(&state->errors);
    state->errors.error = error;
    if (setjmp(state->errors.escape))
        return false;
    write_rows(&state->codec, writer, rows);
    return true;
}

static void close_jpeg(gf_writer *writer) {
    jpeg_destroy_compress(&((jpeg_writer *)writer->state)->codec);
}

static bool plan_for_gpu(const gf_writer *writer, gf_encode_plan *plan) {
    gf_shape shape = writer->shape;
    int across = luma_across(writer), down = luma_down(writer),
        units_across = GF_CEIL_DIV(shape.width, 8 * across);
    int units = units_across * GF_CEIL_DIV(shape.height, 8 * down);
    int pieces = GF_CEIL_DIV(units, gf_jpeg_piece_units(gf_jpeg_unit_blocks(shape, across, down)));
    *plan = (gf_encode_plan){
        .params = {.pieces = pieces, .jpeg = {across, down, units_across, units}},
        .table_bytes = sizeof(gf_jpeg_encode_tables),
        .slot_bytes = GF_JPEG_SLOT_BYTES,
        .launches = {{GF_KERNEL_jpeg_encode, pieces, 1, GF_SCAN_SHARED + GF_JPEG_ENCODE_SHARED},
                     {GF_KERNEL_jpeg_measure, pieces, 1, GF_SCAN_SHARED},
                     {GF_KERNEL_jpeg_send, pieces, 1, GF_SCAN_SHARED + GF_JPEG_STUFF_SHARED}},
        .launch_count = 3};
    return true;
}

// T.81, annex C.
static void list_codes(const JHUFF_TBL *table, uint32_t *codes) {
    const UINT8 *symbol = table->huffval;
    for (uint32_t length = 1, code = 0; length <= 16; length++, code *= 2)
        for (int i = 0; i < table->bits[length]; i++)
            codes[*symbol++] = code++ << 8 | length;
}

// libjpeg writes the headers, and the kernels take their tables from it.
static bool begin_for_gpu(gf_writer *writer, void *table, gf_error *error) {
    if (!write_jpeg(writer, (gf_strip){0}, error))
        return false;
    const struct jpeg_compress_struct *codec = &((jpeg_writer *)writer->state)->codec;
    gf_jpeg_encode_tables *tables = memset(table, 0, sizeof *tables);
    for (int chroma = 0; chroma < 2; chroma++) {
        list_codes(codec->dc_huff_tbl_ptrs[chroma], tables->dc_codes[chroma]);
        list_codes(codec->ac_huff_tbl_ptrs[chroma], tables->ac_codes[chroma]);
        for (int i = 0; i < DCTSIZE2; i++) {
            uint32_t divisor =
                8U * codec->quant_tbl_ptrs[chroma]->quantval[i]; // the DCT leaves a factor of 8
            tables->divisors[chroma][i] = divisor;
            tables->reciprocals[chroma][i] = UINT32_MAX / divisor + 1;
        }
    }
    return true;
}

static bool end_for_gpu(gf_writer *writer, const gf_totals *totals, gf_error *error) {
    (void)totals;
    return gf_write(writer->file, (const uint8_t[]){0xFF, JPEG_EOI}, 2, error);
}

const gf_writer_ops gf_jpeg_writer = {.channels = {0, 1, 1, 3, 3},
                                      .max_depth = 8,
                                      .max_side = JPEG_MAX_DIMENSION,
                                      .holds_profile = true,
                                      .write = write_jpeg,
                                      .close = close_jpeg,
                                      .gpu = {plan_for_gpu, begin_for_gpu, end_for_gpu}};
