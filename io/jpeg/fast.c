// A second libjpeg codec turns the coefficients into pixels. It is told that its input is over, and its
// memory manager's block arrays are replaced by one row of MCUs, which is decoded when libjpeg asks for it.
#include "io/jpeg/fast.h"

#include "io/jpeg/sequential.h"
#include <stdlib.h>
#include <string.h>

enum { MOST_HEADER_BYTES = 1 << 20 }; // they are held outside the budget

struct gf_fast_jpeg {
    gf_jpeg_errors errors; // first, so that libjpeg's pointer is ours
    gf_error unheard;
    struct jpeg_decompress_struct codec;
    const gf_reader *reader;
    uint8_t *file; // all of a progressive one; otherwise its headers
    uint64_t scan_offset;
    gf_script script;
    gf_sequential *sequential; // in place of that

    gf_block_rows components[MAX_COMPS_IN_SCAN];
    JBLOCKROW accessed[MAX_COMPS_IN_SCAN][MAX_SAMP_FACTOR]; // their rows, as libjpeg has them
    int arrays;                                             // that libjpeg has asked for
    uint8_t *blocks;
    size_t block_bytes;
    unsigned rows_decoded;
};

static void ignore_message(j_common_ptr codec, int level) {
    (void)codec, (void)level;
}

// It asks for one for each component, in order.
static jvirt_barray_ptr request_array(j_common_ptr codec, int pool, boolean zeroed, JDIMENSION width,
                                      JDIMENSION height, JDIMENSION at_once) {
    (void)pool, (void)zeroed, (void)width, (void)height, (void)at_once;
    gf_fast_jpeg *jpeg = (gf_fast_jpeg *)codec->err;
    if (jpeg->arrays == jpeg->codec.num_components)
        longjmp(jpeg->errors.escape, 1);
    return (jvirt_barray_ptr)&jpeg->components[jpeg->arrays++];
}

static JBLOCKARRAY access_array(j_common_ptr codec, jvirt_barray_ptr array, JDIMENSION top, JDIMENSION count,
                                boolean writing) {
    gf_fast_jpeg *jpeg = (gf_fast_jpeg *)codec->err;
    gf_block_rows *rows = (gf_block_rows *)array;
    unsigned down = (unsigned)jpeg->codec.comp_info[rows - jpeg->components].v_samp_factor;
    bool ok = !writing && count == down;
    if (ok && top == jpeg->rows_decoded * down) {
        memset(jpeg->blocks, 0, jpeg->block_bytes);
        unsigned row = jpeg->rows_decoded++;
        ok = jpeg->sequential ? gf_sequential_row(jpeg->sequential, row, jpeg->components)
                              : gf_decode_mcu_row(&jpeg->script, &jpeg->codec, row, jpeg->components, false);
    }
    if (!ok || top + down != jpeg->rows_decoded * down)
        longjmp(jpeg->errors.escape, 1);
    for (unsigned y = 0; y < down; y++)
        jpeg->accessed[rows - jpeg->components][y] = (JBLOCKROW)rows->rows[y];
    return jpeg->accessed[rows - jpeg->components];
}

static bool make_block_rows(gf_fast_jpeg *jpeg) {
    enum { ALIGNMENT = 64 }; // for libjpeg's vectors
    const struct jpeg_decompress_struct *codec = &jpeg->codec;
    size_t count = gf_mcu_row_blocks(codec), used = 0, mcus = gf_mcus_across(codec);
    jpeg->block_bytes = GF_ROUND_UP(count * (sizeof(JBLOCK) + sizeof(uint64_t)), ALIGNMENT);
    jpeg->blocks = aligned_alloc(ALIGNMENT, jpeg->block_bytes);
    for (int c = 0; jpeg->blocks && c < codec->num_components; c++)
        for (int y = 0; y < codec->comp_info[c].v_samp_factor; y++) {
            jpeg->components[c].rows[y] = (JCOEF *)jpeg->blocks + DCTSIZE2 * used;
            jpeg->components[c].nonzero[y] = (uint64_t *)(jpeg->blocks + count * sizeof(JBLOCK)) + used;
            used += mcus * (size_t)codec->comp_info[c].h_samp_factor;
        }
    return jpeg->blocks != NULL;
}

static bool start(gf_fast_jpeg *jpeg, const gf_reader *reader, bool progressive) {
    j_decompress_ptr codec = &jpeg->codec;
    jpeg_create_decompress(codec);
    jpeg_mem_src(codec, jpeg->file, jpeg->scan_offset);
    jpeg_read_header(codec, TRUE);
    // The height may have come late, and the file may have changed.
    gf_shape shape = {(int)codec->image_width, (int)codec->image_height, codec->num_components, 8};
    if (!gf_same_shape(shape, reader->shape) || (codec->progressive_mode != FALSE) != progressive ||
        codec->arith_code || !make_block_rows(jpeg))
        return false;
    if (progressive && !gf_read_script(&jpeg->script, codec, jpeg->file + jpeg->scan_offset,
                                       reader->file->size - jpeg->scan_offset, SIZE_MAX))
        return false;
    codec->mem->request_virt_barray = request_array;
    codec->mem->access_virt_barray = access_array;
    codec->buffered_image = TRUE;
    codec->do_block_smoothing = FALSE; // it leaves whole coefficients alone
    jpeg_start_decompress(codec);
    if (!progressive && !(jpeg->sequential = gf_sequential_new(codec, reader->file, jpeg->scan_offset)))
        return false;
    // libjpeg takes each one at its component's first scan.
    for (jpeg_component_info *part = codec->comp_info; part < codec->comp_info + shape.channels; part++) {
        part->quant_table =
            part->quant_tbl_no < NUM_QUANT_TBLS ? codec->quant_tbl_ptrs[part->quant_tbl_no] : NULL;
        if (!part->quant_table)
            return false;
    }
    codec->input_iMCU_row = codec->total_iMCU_rows;
    return jpeg_start_output(codec, codec->input_scan_number);
}

static bool try_to_start(gf_fast_jpeg *jpeg, const gf_reader *reader, bool progressive) {
    jpeg->codec.err = gf_jpeg_errors_init(&jpeg->errors);
    jpeg->errors.manager.emit_message = ignore_message;
    jpeg->errors.error = &jpeg->unheard;
    if (setjmp(jpeg->errors.escape))
        return false;
    return start(jpeg, reader, progressive);
}

// A progressive file, and four bytes for each restart's two, must fit in what libjpeg's own decoding would
// take.
gf_fast_jpeg *gf_fast_jpeg_new(const gf_reader *reader) {
    uint64_t scan_offset;
    const struct jpeg_decompress_struct *header = gf_jpeg_header(reader, &scan_offset);
    bool progressive = header->progressive_mode;
    uint64_t size = progressive ? reader->file->size : scan_offset,
             most =
                 progressive ? reader->working_bytes / (header->restart_interval ? 3 : 1) : MOST_HEADER_BYTES;
    if (header->arith_code || size > GF_MIN(most, UINT32_MAX))
        return NULL;
    gf_fast_jpeg *jpeg = calloc(1, sizeof *jpeg);
    if (!jpeg)
        return NULL;
    jpeg->reader = reader;
    jpeg->scan_offset = scan_offset;
    jpeg->file = malloc(size + GF_SCRIPT_SLACK);
    if (jpeg->file)
        memset(jpeg->file + size, 0, GF_SCRIPT_SLACK);
    if (jpeg->file && gf_read_at(reader->file, 0, jpeg->file, size) &&
        try_to_start(jpeg, reader, progressive))
        return jpeg;
    gf_fast_jpeg_free(jpeg);
    return NULL;
}

int gf_fast_jpeg_read(gf_fast_jpeg *jpeg, gf_strip rows) {
    if (!setjmp(jpeg->errors.escape))
        while ((int)jpeg->codec.output_scanline < rows.span.bottom)
            gf_jpeg_read_some_rows(jpeg->reader, &jpeg->codec, rows);
    return (int)jpeg->codec.output_scanline;
}

uint64_t gf_fast_jpeg_end_marker(const gf_fast_jpeg *jpeg) {
    return jpeg->sequential ? gf_sequential_end_marker(jpeg->sequential)
                            : jpeg->scan_offset + jpeg->script.end_marker;
}

void gf_fast_jpeg_free(gf_fast_jpeg *jpeg) {
    if (!jpeg)
        return;
    jpeg_destroy_decompress(&jpeg->codec);
    gf_script_free(&jpeg->script);
    gf_sequential_free(jpeg->sequential);
    free(jpeg->blocks);
    free(jpeg->file);
    free(jpeg);
}
