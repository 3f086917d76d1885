// Sequential JPEG with libjpeg-turbo's standard Huffman tables, which can be written as rows arrive.
#include "core/costs.h"
#include "io/jpeg/jpeg.h"

#include <string.h>

typedef struct {
    gf_jpeg_errors errors; // first, so that libjpeg's pointer is ours
    struct jpeg_compress_struct codec;
    struct jpeg_destination_mgr destination;
    gf_file *file;
    gf_bytes scratch;
    uint64_t markers_end;
    JOCTET buffer[4096];
} jpeg_writer;

static void offer_buffer(j_compress_ptr codec) {
    jpeg_writer *state = (jpeg_writer *)codec->err;
    state->destination.next_output_byte = state->buffer;
    state->destination.free_in_buffer = sizeof state->buffer;
}

static void write_buffer(j_compress_ptr codec) {
    jpeg_writer *state = (jpeg_writer *)codec->err;
    if (!gf_write(state->file, state->buffer, sizeof state->buffer - state->destination.free_in_buffer,
                  state->errors.error))
        longjmp(state->errors.escape, 1);
    offer_buffer(codec);
}

// libjpeg does not keep the count up to date for this call.
static boolean write_full_buffer(j_compress_ptr codec) {
    codec->dest->free_in_buffer = 0;
    write_buffer(codec);
    return TRUE;
}

static bool follows_sampling(const gf_writer *writer) {
    return writer->coding.jpeg.components == 3 && writer->shape.channels == 3 &&
           !writer->options->subsampling;
}

static bool follows_tables(const gf_writer *writer) {
    return writer->coding.jpeg.components && !writer->options->quality;
}

static int luma_across(const gf_writer *writer) {
    if (follows_sampling(writer))
        return writer->coding.jpeg.across[0];
    return writer->shape.channels == 1 || writer->options->subsampling == 444 ? 1 : 2;
}

static int luma_down(const gf_writer *writer) {
    if (follows_sampling(writer))
        return writer->coding.jpeg.down[0];
    return writer->options->subsampling == 422 ? 1 : luma_across(writer);
}

static bool chroma_shares_a_table(const gf_coding *coding) {
    return !memcmp(coding->jpeg.quantisers[1], coding->jpeg.quantisers[2], sizeof coding->jpeg.quantisers[1]);
}

// Colour that a gray original did not have takes its one table.
static void follow_coding(j_compress_ptr codec, const gf_writer *writer) {
    const gf_coding *coding = &writer->coding;
    if (coding->jpeg.rgb && follows_sampling(writer))
        jpeg_set_colorspace(codec, JCS_RGB);
    for (int c = 0; c < codec->num_components; c++) {
        jpeg_component_info *part = &codec->comp_info[c];
        if (!c || follows_sampling(writer)) {
            part->h_samp_factor = c ? coding->jpeg.across[c] : luma_across(writer);
            part->v_samp_factor = c ? coding->jpeg.down[c] : luma_down(writer);
        }
        if (!follows_tables(writer))
            continue;
        const unsigned *table = coding->jpeg.quantisers[c < coding->jpeg.components ? c : 0];
        part->quant_tbl_no = c == 2 && chroma_shares_a_table(coding) ? 1 : c;
        jpeg_add_quant_table(codec, part->quant_tbl_no, table, 100, FALSE);
    }
}

// The kernels take baseline YCbCr in the three usual samplings.
static bool suits_the_gpu(const gf_writer *writer) {
    const gf_coding *coding = &writer->coding;
    bool suits = !follows_tables(writer) || chroma_shares_a_table(coding);
    for (int i = 0; follows_tables(writer) && i < 3 * DCTSIZE2; i++)
        suits &= coding->jpeg.quantisers[i / DCTSIZE2][i % DCTSIZE2] <= 255;
    for (int c = 1; follows_sampling(writer) && c < 3; c++)
        suits &= !coding->jpeg.rgb && coding->jpeg.across[c] == 1 && coding->jpeg.down[c] == 1;
    return suits && luma_across(writer) <= 2 && luma_down(writer) <= luma_across(writer);
}

static bool start(jpeg_writer *state, gf_writer *writer, gf_error *error) {
    j_compress_ptr codec = &state->codec;
    jpeg_create_compress(codec);
    state->file = writer->file;
    state->destination =
        (struct jpeg_destination_mgr){NULL, 0, offer_buffer, write_full_buffer, write_buffer};
    codec->dest = &state->destination;
    codec->image_width = (JDIMENSION)writer->shape.width;
    codec->image_height = (JDIMENSION)writer->shape.height;
    codec->input_components = writer->shape.channels;
    codec->in_color_space = writer->shape.channels == 1 ? JCS_GRAYSCALE : JCS_RGB;
    jpeg_set_defaults(codec);
    jpeg_set_quality(codec, gf_quality(writer->options), TRUE);
    follow_coding(codec, writer);
    gf_jpeg_start(codec, writer->metadata);
    bool ok = gf_jpeg_write_markers(codec, writer, &state->scratch, error);
    state->markers_end = state->file->position + sizeof state->buffer - state->destination.free_in_buffer;
    return ok;
}

static bool write_ending(const gf_writer *writer, gf_error *error) {
    return gf_jpeg_write_gain_map(writer, ((jpeg_writer *)writer->state)->markers_end, error) &&
           gf_jpeg_write_trailer(writer, error);
}

static bool write_rows(jpeg_writer *state, gf_writer *writer, gf_strip rows, gf_error *error) {
    j_compress_ptr codec = &state->codec;
    if (!rows.span.top && !start(state, writer, error))
        return false;
    if (!rows.data) { // only the headers, which libjpeg writes when first given rows
        jpeg_write_scanlines(codec, &(JSAMPROW){NULL}, 0);
        codec->dest->term_destination(codec);
    }
    for (int y = rows.span.top; y < rows.span.bottom; y++)
        jpeg_write_scanlines(codec, &(JSAMPROW){gf_row(rows, y)}, 1);
    if (rows.span.bottom < writer->shape.height)
        return true;
    jpeg_finish_compress(codec);
    return write_ending(writer, error);
}

static bool write_jpeg(gf_writer *writer, gf_strip rows, gf_error *error) {
    if (!writer->state && !gf_new_state(&writer->state, sizeof(jpeg_writer), error))
        return false;
    jpeg_writer *state = writer->state;
    state->codec.err = gf_jpeg_errors_init(&state->errors);
    state->errors.error = error;
    if (setjmp(state->errors.escape))
        return false;
    return write_rows(state, writer, rows, error);
}

static void close_jpeg(gf_writer *writer) {
    jpeg_writer *state = writer->state;
    jpeg_destroy_compress(&state->codec);
    gf_bytes_free(&state->scratch);
}

static bool plan_for_gpu(const gf_writer *writer, gf_encode_plan *plan) {
    if (!suits_the_gpu(writer))
        return false;
    gf_shape shape = writer->shape;
    int across = luma_across(writer), down = luma_down(writer),
        units_across = GF_CEIL_DIV(shape.width, 8 * across);
    int units = units_across * GF_CEIL_DIV(shape.height, 8 * down);
    int pieces = GF_CEIL_DIV(units, gf_jpeg_piece_units(gf_jpeg_unit_blocks(shape, across, down)));
    *plan = (gf_encode_plan){
        .params = {.pieces = pieces, .jpeg = {across, down, units_across, units}},
        .table_bytes = sizeof(gf_jpeg_encode_tables),
        .slot_bytes = GF_JPEG_SLOT_BYTES,
        .likely_bytes = gf_pixel_count(shape),
        .cpu_seconds = GF_COST_JPEG_ENCODING_PER_BYTE * (double)gf_frame_bytes(shape),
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
    return gf_write(writer->file, (const uint8_t[]){0xFF, JPEG_EOI}, 2, error) && write_ending(writer, error);
}

const gf_writer_ops gf_jpeg_writer = {.channels = {0, 1, 1, 3, 3},
                                      .max_depth = 8,
                                      .max_side = JPEG_MAX_DIMENSION,
                                      .holds_metadata = true,
                                      .holds_iptc = true,
                                      .has_quality = true,
                                      .write = write_jpeg,
                                      .close = close_jpeg,
                                      .gpu = {plan_for_gpu, begin_for_gpu, end_for_gpu}};
