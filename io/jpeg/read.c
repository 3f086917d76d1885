// JPEG decoding with libjpeg-turbo's defaults, sorting its warnings into lost pixels and harmless ones.
#include "core/watch.h"
#include "io/jpeg/fast.h"
#include "io/jpeg/jpeg.h"
#include "io/jpeg/layout.h"
#include "io/trailer.h"

#include <string.h>

enum { MAX_SCANS = 1000 }; // each one costs a pass over the image, and encoders write a dozen
enum { SOF_LOSSLESS = 0xC3, SOF_ARITHMETIC_LOSSLESS = 0xCB };

typedef struct {
    gf_jpeg_errors errors; // first, so that libjpeg's pointer is ours
    struct jpeg_decompress_struct codec;
    struct jpeg_source_mgr source;
    struct jpeg_progress_mgr progress;
    gf_reader *reader;
    long scan_offset; // 0 while in the header
    gf_jpeg_rest rest;
    gf_file frame; // of an MPO, after the first
    int header_markers;
    bool hit_end, unread_bytes;
    gf_fast_jpeg *fast; // while it gives the rows
} jpeg_reader;

static jpeg_reader *owner(j_common_ptr codec) {
    return (jpeg_reader *)codec->err;
}

// When salvaging, libjpeg carries on and fills in what it can.
static void report_damage(jpeg_reader *state, const gf_error *damage) {
    gf_error *warning = &state->reader->warning;
    if (!state->reader->asked.salvage) {
        *state->errors.error = *damage;
        longjmp(state->errors.escape, 1);
    }
    gf_lose(&state->reader->losses, GF_PART_DAMAGED);
    if (warning->status != GPUFILTER_BAD_FILE)
        gf_set_error(warning, GPUFILTER_BAD_FILE, "%s; wrote what could be read", damage->message);
}

// A sheet-fed scanner learns the height last, and gives it in a DNL marker, which libjpeg passes over. Only a
// header with an impossible height is worth a search; otherwise the marker would end the file.
static void take_late_height(jpeg_reader *state) {
    gf_file *file = state->reader->file;
    JDIMENSION *height = &state->codec.image_height;
    uint8_t tail[8];
    int late = 0;
    if (!*height || *height > JPEG_MAX_DIMENSION) {
        gf_file view = gf_file_view(file); // libjpeg is in the middle of the window
        late = gf_walk_jpeg(&view, 2, false).late_height;
        gf_file_drop_window(&view);
    } else if (gf_read_at(file, state->reader->file->size - sizeof tail, tail, sizeof tail) &&
               !memcmp(tail, "\xFF\xDC\0\4", 4) && !memcmp(tail + 6, "\xFF\xD9", 2)) {
        late = (int)GF_MIN(gf_get(tail + 4, 2, true), *height);
    }
    *height = late ? (JDIMENSION)late : *height;
}

static void on_message(j_common_ptr codec, int level) {
    jpeg_reader *state = owner(codec);
    int code = codec->err->msg_code, marker = codec->err->msg_parm.i[0];
    // libjpeg-turbo 3 takes these, and earlier versions do not. Every build should answer alike.
    if (code == JTRC_SOF && (marker == SOF_LOSSLESS || marker == SOF_ARITHMETIC_LOSSLESS))
        ERREXIT1(codec, JERR_SOF_UNSUPPORTED, marker);
    if (code == JTRC_SOF && !state->scan_offset)
        take_late_height(state);
    if (level >= 0 || code == JWRN_JFIF_MAJOR || code == JWRN_ADOBE_XFORM || code == JWRN_NOT_SEQUENTIAL ||
        code == JWRN_BOGUS_ICC)
        return;
    if (code == JWRN_EXTRANEOUS_DATA) {
        state->unread_bytes |= state->scan_offset != 0;
        return;
    }
    gf_error damage;
    if (state->hit_end)
        (void)gf_fail_truncated(&damage);
    else
        gf_jpeg_describe(codec, &damage);
    report_damage(state, &damage);
}

static void on_progress(j_common_ptr codec) {
    jpeg_reader *state = owner(codec);
    if (!gf_check_cancelled(state->errors.error))
        longjmp(state->errors.escape, 1);
    if (state->codec.input_scan_number > MAX_SCANS) {
        gf_set_error(state->errors.error, GPUFILTER_LIMIT, "the JPEG has over %d scans", MAX_SCANS);
        longjmp(state->errors.escape, 1);
    }
}

// A missing end marker loses nothing by itself, so one is made up and the decoder says if it wanted more.
static boolean fill_buffer(j_decompress_ptr codec) {
    static const JOCTET end_marker[] = {0xFF, JPEG_EOI};
    jpeg_reader *state = owner((j_common_ptr)codec);
    gf_file *file = state->reader->file;
    const uint8_t *data;
    size_t size = gf_peek(file, &data);
    file->position += size;
    if (!size && file->failure) {
        gf_set_system_error(state->errors.error, file->failure, "read");
        longjmp(state->errors.escape, 1);
    }
    if (!size && !state->scan_offset)
        ERREXIT(codec, JERR_INPUT_EOF);
    state->hit_end = !size;
    state->source.next_input_byte = size ? data : end_marker;
    state->source.bytes_in_buffer = size ? size : sizeof end_marker;
    return TRUE;
}

static void skip_bytes(j_decompress_ptr codec, long count) {
    for (struct jpeg_source_mgr *source = codec->src; count > 0;) {
        if (!source->bytes_in_buffer)
            fill_buffer(codec);
        size_t step = GF_MIN((size_t)count, source->bytes_in_buffer);
        source->next_input_byte += step;
        source->bytes_in_buffer -= step;
        count -= (long)step;
    }
}

static void do_nothing(j_decompress_ptr codec) {
    (void)codec;
}

// Several scans are gathered as coefficients before any row comes out.
static size_t working_bytes(j_decompress_ptr codec) {
    size_t blocks = 0;
    for (int c = 0; c < codec->num_components; c++)
        blocks += (size_t)(codec->comp_info[c].width_in_blocks + 3) *
                  (jpeg_has_multiple_scans(codec) ? codec->comp_info[c].height_in_blocks + 3 : 4);
    return blocks * sizeof(JBLOCK);
}

static void note_coding(const struct jpeg_decompress_struct *codec, gf_coding *coding) {
    for (int c = 0; c < codec->num_components; c++) {
        const jpeg_component_info *part = &codec->comp_info[c];
        const JQUANT_TBL *table =
            part->quant_tbl_no < NUM_QUANT_TBLS ? codec->quant_tbl_ptrs[part->quant_tbl_no] : NULL;
        if (!table || codec->num_components > 3)
            return;
        coding->jpeg.across[c] = part->h_samp_factor;
        coding->jpeg.down[c] = part->v_samp_factor;
        for (int i = 0; i < DCTSIZE2; i++)
            coding->jpeg.quantisers[c][i] = table->quantval[i];
    }
    coding->jpeg.components = codec->num_components;
    coding->jpeg.rgb = codec->jpeg_color_space == JCS_RGB;
}

static int count_markers(const struct jpeg_decompress_struct *codec) {
    int count = 0;
    for (const struct jpeg_marker_struct *marker = codec->marker_list; marker; marker = marker->next)
        count++;
    return count;
}

static bool read_header(jpeg_reader *state, gf_error *error) {
    gf_reader *reader = state->reader;
    j_decompress_ptr codec = &state->codec;
    jpeg_create_decompress(codec);
    state->source = (struct jpeg_source_mgr){
        NULL, 0, do_nothing, fill_buffer, skip_bytes, jpeg_resync_to_restart, do_nothing};
    state->progress.progress_monitor = on_progress;
    codec->src = &state->source;
    codec->progress = &state->progress;
    gf_jpeg_keep_markers(codec);
    jpeg_read_header(codec, TRUE);
    if (codec->data_precision != 8) // newer libjpeg-turbo accepts the header
        ERREXIT1(codec, JERR_BAD_PRECISION, codec->data_precision);
    if (codec->out_color_space == JCS_UNKNOWN)
        return gf_fail(error, GPUFILTER_UNSUPPORTED, "a JPEG with %d components cannot be read",
                       codec->num_components);
    state->scan_offset = (long)reader->file->position - (long)state->source.bytes_in_buffer;
    reader->cmyk = codec->out_color_space == JCS_CMYK;
    reader->working_bytes = working_bytes(codec);
    state->header_markers = count_markers(codec);
    note_coding(codec, &reader->coding);
    if (!gf_reader_set_shape(reader, codec->image_width, codec->image_height, codec->num_components, 8,
                             error) ||
        !gf_jpeg_read_markers(codec, reader, &state->rest, error))
        return false;
    reader->further_pages = state->rest.index.frames;
    return gf_jpeg_read_trailer(reader, &state->rest, error) &&
           gf_jpeg_find_gain_map(reader, &state->rest, error);
}

// Each frame of an MPO is a JPEG of its own.
static bool read_frames_header(jpeg_reader *state, gf_error *error) {
    gf_reader *reader = state->reader;
    int further_pages = reader->further_pages;
    if (!gf_jpeg_find_frame(reader->file, &state->rest, reader->asked.page, &state->frame, error))
        return false;
    jpeg_destroy_decompress(&state->codec);
    gf_metadata_free(&reader->metadata);
    *reader = (gf_reader){&state->frame, reader->bookmark, reader->asked,
                          .metadata.native_format = GPUFILTER_FORMAT_JPEG, .state = state};
    state->rest = (gf_jpeg_rest){0};
    bool ok = read_header(state, error);
    reader->further_pages = further_pages;
    return ok;
}

static bool open_jpeg(gf_reader *reader, gf_error *error) {
    if (!gf_new_state(&reader->state, sizeof(jpeg_reader), error))
        return false;
    jpeg_reader *state = reader->state;
    state->reader = reader;
    state->codec.err = gf_jpeg_errors_init(&state->errors);
    state->errors.manager.emit_message = on_message;
    state->errors.error = error;
    if (setjmp(state->errors.escape))
        return false;
    return read_header(state, error) && (!reader->asked.page || read_frames_header(state, error));
}

// A file cut between two scans draws no warning. Arithmetic coding may end early by right, so there a cut
// cannot be told from a missing end marker.
static bool lacks_scans(const jpeg_reader *state) {
    const struct jpeg_decompress_struct *codec = &state->codec;
    bool lacking = state->hit_end && codec->arith_code;
    for (int c = 0; c < codec->num_components; c++) {
        lacking |= !codec->comp_info[c].quant_table;
        for (int k = 0; state->hit_end && codec->progressive_mode && k < DCTSIZE2; k++)
            lacking |= codec->coef_bits[c][k] != 0;
    }
    return lacking;
}

static bool at_marker(const jpeg_reader *state) {
    const JOCTET *next = state->source.next_input_byte;
    return state->codec.unread_marker || (state->source.bytes_in_buffer >= 2 && next[0] == 0xFF && next[1]);
}

static void check_end(jpeg_reader *state) {
    j_decompress_ptr codec = &state->codec;
    gf_error damage;
    bool single_scan = !jpeg_has_multiple_scans(codec);
    // What follows a single scan is never read, so nothing there can fail a whole picture.
    state->unread_bytes |= single_scan && codec->output_scanline && !at_marker(state);
    if (lacks_scans(state)) {
        (void)gf_fail_truncated(&damage);
        report_damage(state, &damage);
    } else if (state->unread_bytes && single_scan && !codec->arith_code) {
        if (!gf_jpeg_scan_has_surplus(codec, state->reader->file, state->scan_offset))
            return;
        gf_set_error(&damage, GPUFILTER_BAD_FILE, "the JPEG is damaged (its data runs on past the last row)");
        report_damage(state, &damage);
    } else if (state->unread_bytes && !single_scan && !state->reader->warning.status) {
        gf_set_error(
            &state->reader->warning, GPUFILTER_UNSUPPORTED,
            "the JPEG has unused bytes among its pixel data, which can mean damage; look at the result");
    }
}

// `offset` is in the pixel data, at or before its end.
static void account_from(jpeg_reader *state, long offset) {
    gf_reader *reader = state->reader;
    gf_jpeg_layout rest = gf_walk_jpeg(reader->file, offset, true);
    if (rest.late_segments || count_markers(&state->codec) > state->header_markers)
        gf_lose_named(&reader->losses, GF_PART_OTHER, "a segment after the pixels");
    if (rest.end)
        gf_jpeg_account_for_trailer(reader, &state->rest, (uint64_t)rest.end);
    else if (state->rest.end - (uint64_t)offset > 16 && offset > state->scan_offset)
        gf_account_for_trailer(reader, (uint64_t)offset + 2, state->rest.end);
}

void gf_jpeg_account_from(gf_reader *reader, uint64_t end_marker) {
    gf_jpeg_account_for_trailer(reader, &((jpeg_reader *)reader->state)->rest, end_marker + 2);
}

static void account_for_end(gf_reader *reader) {
    jpeg_reader *state = reader->state;
    account_from(state, state->scan_offset);
}

void gf_jpeg_read_some_rows(const gf_reader *reader, j_decompress_ptr codec, gf_strip rows) {
    JSAMPROW pointers[16];
    int top = (int)codec->output_scanline, bottom = top < rows.span.top ? top + 1 : rows.span.bottom,
        count = GF_MIN(bottom - top, (int)GF_COUNT(pointers));
    for (int i = 0; i < count; i++)
        pointers[i] = gf_row(rows, GF_MAX(top + i, rows.span.top));
    count = (int)jpeg_read_scanlines(codec, pointers, (JDIMENSION)count);
    // Adobe's software, which marks its files, stores ink inverted. Pillow assumes that all do.
    for (int i = 0; reader->cmyk && (codec->saw_Adobe_marker || reader->asked.as_pillow) && i < count; i++)
        for (JDIMENSION x = 0; x < 4 * codec->output_width; x++)
            pointers[i][x] ^= 0xFF;
}

static int read_fast(gf_reader *reader, gf_strip rows) {
    jpeg_reader *state = reader->state;
    if (!rows.span.top)
        state->fast = gf_fast_jpeg_new(reader);
    int reached = state->fast ? gf_fast_jpeg_read(state->fast, rows) : rows.span.top;
    if (reached == reader->shape.height)
        account_from(state, (long)gf_fast_jpeg_end_marker(state->fast));
    if (reached < rows.span.bottom) {
        gf_fast_jpeg_free(state->fast);
        state->fast = NULL;
    }
    return reached;
}

static void finish_reading(jpeg_reader *state) {
    // The decoder may have taken in the marker that ends its data.
    long reached = (long)state->reader->file->position - (long)state->source.bytes_in_buffer - 2;
    check_end(state);
    if (!state->hit_end)
        account_from(state, GF_MAX(reached, state->scan_offset));
}

static void read_rows(jpeg_reader *state, gf_strip rows) {
    j_decompress_ptr codec = &state->codec;
    if (!codec->output_scanline) {
        state->reader->any_pixels =
            !state->reader->asked.salvage; // salvaging goes on through what stops this
        jpeg_start_decompress(codec);
    }
    while ((int)codec->output_scanline < rows.span.bottom) {
        gf_jpeg_read_some_rows(state->reader, codec, rows);
        state->reader->any_pixels = true;
    }
    if (rows.span.bottom == state->reader->shape.height)
        finish_reading(state);
}

static bool read_jpeg(gf_reader *reader, gf_strip rows, gf_error *error) {
    jpeg_reader *state = reader->state;
    state->errors.error = error;
    if (setjmp(state->errors.escape))
        return state->hit_end ? gf_fail_truncated(error) : false;
    read_rows(state, rows);
    return true;
}

bool gf_jpeg_read_coefficients(gf_reader *reader, j_decompress_ptr *codec, jvirt_barray_ptr **planes,
                               gf_error *error) {
    jpeg_reader *state = reader->state;
    state->errors.error = error;
    if (setjmp(state->errors.escape))
        return state->hit_end ? gf_fail_truncated(error) : false;
    *codec = &state->codec;
    *planes = jpeg_read_coefficients(*codec);
    finish_reading(state);
    return true;
}

static void close_jpeg(gf_reader *reader) {
    jpeg_reader *state = reader->state;
    gf_fast_jpeg_free(state->fast);
    gf_file_drop_window(&state->frame);
    jpeg_destroy_decompress(&state->codec);
}

const struct jpeg_decompress_struct *gf_jpeg_header(const gf_reader *reader, uint64_t *scan_offset) {
    const jpeg_reader *state = reader->state;
    *scan_offset = (uint64_t)state->scan_offset;
    return &state->codec;
}

const gf_reader_ops gf_jpeg_reader = {open_jpeg,       read_jpeg,           close_jpeg,
                                      account_for_end, &gf_jpeg_gpu_reader, read_fast};
