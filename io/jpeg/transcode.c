#include "io/jpeg/transcode.h"

#include "io/jpeg/destination.h"

// Along an axis of the input.
static bool is_mirrored(const gf_change *change, int axis) {
    return change->scale[axis ^ change->transposed] < 0;
}

bool gf_jpeg_can_transcode(const gf_reader *reader, const gf_change *change) {
    const struct jpeg_decompress_struct *codec = gf_jpeg_header(reader, &(uint64_t){0});
    int across = codec->num_components == 1 ? 1 : codec->max_h_samp_factor,
        down = codec->num_components == 1 ? 1 : codec->max_v_samp_factor;
    return !(is_mirrored(change, 0) && reader->shape.width % (DCTSIZE * across)) &&
           !(is_mirrored(change, 1) && reader->shape.height % (DCTSIZE * down));
}

size_t gf_jpeg_transcoding_bytes(const gf_reader *reader) {
    const struct jpeg_decompress_struct *codec = gf_jpeg_header(reader, &(uint64_t){0});
    size_t blocks = 0;
    for (int c = 0; c < codec->num_components; c++)
        blocks +=
            (size_t)(codec->comp_info[c].width_in_blocks + 3) * (codec->comp_info[c].height_in_blocks + 3);
    return 2 * blocks * sizeof(JBLOCK);
}

static int transposed_index(int index) {
    return index % DCTSIZE * DCTSIZE + index / DCTSIZE;
}

static void transpose_parameters(j_compress_ptr codec) {
    JDIMENSION width = codec->image_width;
    codec->image_width = codec->image_height;
    codec->image_height = width;
    for (jpeg_component_info *part = codec->comp_info; part < codec->comp_info + codec->num_components;
         part++) {
        int across = part->h_samp_factor;
        part->h_samp_factor = part->v_samp_factor;
        part->v_samp_factor = across;
    }
    for (int slot = 0; slot < NUM_QUANT_TBLS; slot++) {
        JQUANT_TBL *table = codec->quant_tbl_ptrs[slot], before = table ? *table : (JQUANT_TBL){0};
        for (int i = 0; table && i < DCTSIZE2; i++)
            table->quantval[i] = before.quantval[transposed_index(i)];
    }
}

typedef struct {
    JDIMENSION across, down;
} blocks;

static blocks turned_size(const jpeg_component_info *part, const gf_change *change) {
    return change->transposed ? (blocks){part->height_in_blocks, part->width_in_blocks}
                              : (blocks){part->width_in_blocks, part->height_in_blocks};
}

// Mirroring a block negates its odd frequencies along that axis.
static void move_plane(j_decompress_ptr from, jvirt_barray_ptr source, j_compress_ptr to,
                       jvirt_barray_ptr plane, blocks size, const gf_change *change) {
    bool flop = change->scale[0] < 0, flip = change->scale[1] < 0;
    int places[DCTSIZE2], signs[DCTSIZE2];
    for (int i = 0; i < DCTSIZE2; i++) {
        places[i] = change->transposed ? transposed_index(i) : i;
        signs[i] = (flop && i % 2) != (flip && i / DCTSIZE % 2) ? -1 : 1;
    }
    for (JDIMENSION y = 0; y < size.down; y++) {
        JBLOCKROW row = *to->mem->access_virt_barray((j_common_ptr)to, plane, y, 1, TRUE);
        for (JDIMENSION x = 0; x < size.across; x++) {
            const JDIMENSION at[2] = {flop ? size.across - 1 - x : x, flip ? size.down - 1 - y : y};
            const JCOEF *block = (*from->mem->access_virt_barray(
                (j_common_ptr)from, source, at[!change->transposed], 1, FALSE))[at[change->transposed]];
            for (int i = 0; i < DCTSIZE2; i++)
                row[x][i] = (JCOEF)(signs[i] * block[places[i]]);
        }
    }
}

static bool write_turned(gf_jpeg_output *output, j_decompress_ptr from, jvirt_barray_ptr *sources,
                         const gf_change *change, gf_writer *writer, gf_error *error) {
    j_compress_ptr codec = &output->codec;
    gf_jpeg_output_create(output, writer->file);
    jpeg_copy_critical_parameters(from, codec);
    codec->density_unit = 0;
    codec->X_density = codec->Y_density = 1;
    codec->optimize_coding = TRUE;
    if (codec->num_components == 1)
        codec->comp_info->h_samp_factor = codec->comp_info->v_samp_factor = 1;
    if (change->transposed)
        transpose_parameters(codec);
    if (from->progressive_mode || writer->options->progressive)
        jpeg_simple_progression(codec);
    bool moves = gf_is_moved(change);
    jvirt_barray_ptr planes[MAX_COMPONENTS] = {0};
    for (int c = 0; moves && c < codec->num_components; c++) {
        blocks size = turned_size(&from->comp_info[c], change);
        JDIMENSION across = (JDIMENSION)codec->comp_info[c].h_samp_factor,
                   down = (JDIMENSION)codec->comp_info[c].v_samp_factor;
        planes[c] = codec->mem->request_virt_barray((j_common_ptr)codec, JPOOL_IMAGE, TRUE,
                                                    GF_ROUND_UP(size.across, across),
                                                    GF_ROUND_UP(size.down, down), down);
    }
    if (!gf_jpeg_output_start(output, writer, moves ? planes : sources, error))
        return false;
    for (int c = 0; moves && c < codec->num_components; c++)
        move_plane(from, sources[c], codec, planes[c], turned_size(&from->comp_info[c], change), change);
    jpeg_finish_compress(codec);
    return gf_jpeg_output_end(output, writer, error);
}

static bool write_or_escape(gf_jpeg_output *output, j_decompress_ptr from, jvirt_barray_ptr *sources,
                            const gf_change *change, gf_writer *writer, gf_error *error) {
    output->codec.err = gf_jpeg_errors_init(&output->errors);
    output->errors.error = error;
    if (setjmp(output->errors.escape))
        return false;
    return write_turned(output, from, sources, change, writer, error);
}

bool gf_jpeg_transcode(gf_reader *reader, const gf_change *change, gf_writer *writer, gf_error *error) {
    j_decompress_ptr from;
    jvirt_barray_ptr *sources;
    gf_jpeg_output output = {0};
    bool ok = gf_jpeg_read_coefficients(reader, &from, &sources, error) &&
              write_or_escape(&output, from, sources, change, writer, error);
    gf_jpeg_output_close(&output);
    return ok;
}
