// JPEG with libjpeg-turbo. With its standard Huffman tables it is written as rows arrive. Optimal tables and
// progressive scans wait for the last row.
#include "core/costs.h"
#include "io/jpeg/destination.h"

#include <string.h>

static bool is_optimised(const gf_writer *writer) {
    return writer->options->best_compression || writer->options->progressive;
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

static void set_up(gf_jpeg_output *output, gf_writer *writer) {
    j_compress_ptr codec = &output->codec;
    gf_jpeg_output_create(output, writer->file);
    codec->image_width = (JDIMENSION)writer->shape.width;
    codec->image_height = (JDIMENSION)writer->shape.height;
    codec->input_components = writer->shape.channels;
    codec->in_color_space = writer->shape.channels == 1 ? JCS_GRAYSCALE : JCS_RGB;
    jpeg_set_defaults(codec);
    jpeg_set_quality(codec, gf_quality(writer->options), TRUE);
    follow_coding(codec, writer);
}

// Runs a step that may call libjpeg.
static bool guarded(bool (*step)(gf_jpeg_output *, gf_writer *, void *, gf_error *), gf_writer *writer,
                    void *argument, gf_error *error) {
    if (!writer->state && !gf_new_state(&writer->state, sizeof(gf_jpeg_output), error))
        return false;
    gf_jpeg_output *output = writer->state;
    output->codec.err = gf_jpeg_errors_init(&output->errors);
    output->errors.error = error;
    if (setjmp(output->errors.escape))
        return false;
    if (!output->file)
        set_up(output, writer);
    return step(output, writer, argument, error);
}

static bool write_rows(gf_jpeg_output *output, gf_writer *writer, void *strip, gf_error *error) {
    j_compress_ptr codec = &output->codec;
    gf_strip rows = *(gf_strip *)strip;
    if (!rows.span.top) {
        codec->optimize_coding = is_optimised(writer);
        if (writer->options->progressive)
            jpeg_simple_progression(codec);
        if (!gf_jpeg_output_start(output, writer, NULL, error))
            return false;
    }
    for (int y = rows.span.top; y < rows.span.bottom; y++)
        jpeg_write_scanlines(codec, &(JSAMPROW){gf_row(rows, y)}, 1);
    if (rows.span.bottom < writer->shape.height)
        return true;
    jpeg_finish_compress(codec);
    return gf_jpeg_output_end(output, writer, error);
}

static bool write_jpeg(gf_writer *writer, gf_strip rows, gf_error *error) {
    return guarded(write_rows, writer, &rows, error);
}

static void close_jpeg(gf_writer *writer) {
    gf_jpeg_output_close(writer->state);
}

// Two rows of blocks, and any coefficients that wait.
static size_t working_bytes(const gf_writer *writer) {
    gf_shape shape = writer->shape;
    size_t row = (size_t)gf_row_bytes(shape);
    return row * (size_t)GF_MIN(shape.height + 4, 32) +
           (is_optimised(writer) ? sizeof(JCOEF) * (row + 48) * ((size_t)shape.height + 16) : 0);
}

static bool plan_for_gpu(const gf_writer *writer, gf_encode_plan *plan) {
    if (!suits_the_gpu(writer) || writer->options->progressive)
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
    if (is_optimised(writer)) {
        plan->counting = plan->launches[0];
        plan->counting.kernel = GF_KERNEL_jpeg_count_symbols;
        plan->table_bytes *= 2;
    }
    plan->cpu_seconds *= (is_optimised(writer) ? 2.5 : 1) * (writer->options->max_bytes ? 3 : 1);
    return true;
}

// T.81, annex C.
static void list_codes(const JHUFF_TBL *table, uint32_t *codes) {
    const UINT8 *symbol = table->huffval;
    for (uint32_t length = 1, code = 0; length <= 16; length++, code *= 2)
        for (int i = 0; i < table->bits[length]; i++)
            codes[*symbol++] = code++ << 8 | length;
}

static void list_divisors(const struct jpeg_compress_struct *codec, gf_jpeg_encode_tables *tables) {
    memset(tables, 0, sizeof *tables);
    for (int chroma = 0; chroma < 2; chroma++)
        for (int i = 0; i < DCTSIZE2; i++) {
            uint32_t divisor =
                8U * codec->quant_tbl_ptrs[chroma]->quantval[i]; // the DCT leaves a factor of 8
            tables->divisors[chroma][i] = divisor;
            tables->reciprocals[chroma][i] = UINT32_MAX / divisor + 1;
        }
}

// The counts are a second set of tables, with each symbol's count where its code would be.
static bool prepare_counts(gf_jpeg_output *output, gf_writer *writer, void *table, gf_error *error) {
    (void)writer, (void)error;
    gf_jpeg_encode_tables *tables = table;
    list_divisors(&output->codec, tables);
    memset(tables + 1, 0, sizeof *tables);
    return true;
}

static bool begin_counting(gf_writer *writer, void *table, gf_error *error) {
    return guarded(prepare_counts, writer, table, error);
}

// libjpeg writes the headers when it is first given rows, and the kernels take their tables from it.
static bool write_headers(gf_jpeg_output *output, gf_writer *writer, void *table, gf_error *error) {
    j_compress_ptr codec = &output->codec;
    gf_jpeg_encode_tables *tables = table;
    list_divisors(codec, tables);
    for (int chroma = 0; chroma < GF_MIN(codec->num_components, 2); chroma++) {
        if (is_optimised(writer)) {
            gf_jpeg_optimal_table(tables[1].dc_codes[chroma], GF_COUNT(*tables->dc_codes),
                                  codec->dc_huff_tbl_ptrs[chroma]);
            gf_jpeg_optimal_table(tables[1].ac_codes[chroma], GF_COUNT(*tables->ac_codes),
                                  codec->ac_huff_tbl_ptrs[chroma]);
        }
        list_codes(codec->dc_huff_tbl_ptrs[chroma], tables->dc_codes[chroma]);
        list_codes(codec->ac_huff_tbl_ptrs[chroma], tables->ac_codes[chroma]);
    }
    if (!gf_jpeg_output_start(output, writer, NULL, error))
        return false;
    jpeg_write_scanlines(codec, &(JSAMPROW){NULL}, 0);
    codec->dest->term_destination(codec);
    return true;
}

static bool begin_for_gpu(gf_writer *writer, void *table, gf_error *error) {
    return guarded(write_headers, writer, table, error);
}

static bool end_for_gpu(gf_writer *writer, const gf_totals *totals, gf_error *error) {
    (void)totals;
    return gf_write(writer->file, (const uint8_t[]){0xFF, JPEG_EOI}, 2, error) &&
           gf_jpeg_output_end(writer->state, writer, error);
}

const gf_writer_ops gf_jpeg_writer = {.channels = {0, 1, 1, 3, 3},
                                      .max_depth = 8,
                                      .max_side = JPEG_MAX_DIMENSION,
                                      .holds_metadata = true,
                                      .holds_iptc = true,
                                      .has_quality = true,
                                      .write = write_jpeg,
                                      .close = close_jpeg,
                                      .working_bytes = working_bytes,
                                      .gpu = {plan_for_gpu, begin_counting, begin_for_gpu, end_for_gpu}};
