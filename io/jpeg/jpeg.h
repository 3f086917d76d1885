// What the JPEG reader and writer share.
#pragma once
#include "io/codec.h"
#include "io/metadata/exif.h"
#include <jpeglib.h>
#include <setjmp.h>

// After jpeglib.h, whose configuration numbers the messages.
#include <jerror.h>

// Turns libjpeg's fatal errors into a gf_error and a jump.
typedef struct {
    struct jpeg_error_mgr manager; // first, so that libjpeg's pointer is ours
    jmp_buf escape;
    gf_error *error;
} gf_jpeg_errors;

struct jpeg_error_mgr *gf_jpeg_errors_init(gf_jpeg_errors *errors);
void gf_jpeg_describe(j_common_ptr codec, gf_error *error);

// Tags of native blocks are markers, or this for what follows the image.
enum { GF_JPEG_TRAILER = 0 };

// What the headers say about the rest of the file.
typedef struct {
    gf_picture_index index;
    gf_bytes listing; // libjpeg's copy of that
    bool has_gain_map;
    gf_bytes exif; // libjpeg's copy, if it has a maker's note
    uint64_t end;  // before any trailer that is carried
} gf_jpeg_rest;

#define GF_ISO_GAIN_MAP "urn:iso:std:iso:ts:21496"

// Gives a view of an MPO's later frame.
bool gf_jpeg_find_frame(gf_file *file, const gf_jpeg_rest *rest, int page, gf_file *frame, gf_error *error);
bool gf_jpeg_find_gain_map(gf_reader *reader, const gf_jpeg_rest *rest, gf_error *error);
// The first leaves room among the headers. The second, after the image's end, fills that in and adds the map.
void gf_jpeg_write_index(j_compress_ptr codec);
bool gf_jpeg_write_gain_map(const gf_writer *writer, uint64_t index_end, gf_error *error);

// Call before reading the header, and after it.
void gf_jpeg_keep_markers(j_decompress_ptr codec);
bool gf_jpeg_read_markers(j_decompress_ptr codec, gf_reader *reader, gf_jpeg_rest *rest, gf_error *error);

// Call in place of jpeg_start_compress, after that, and after the image's end.
void gf_jpeg_start(j_compress_ptr codec, const gf_metadata *metadata, jvirt_barray_ptr *coefficients);
bool gf_jpeg_write_markers(j_compress_ptr codec, gf_writer *writer, gf_bytes *scratch, gf_error *error);
bool gf_jpeg_write_trailer(const gf_writer *writer, gf_error *error);

// Takes Samsung's notes from the file's end, and sets `rest->end`.
bool gf_jpeg_read_trailer(gf_reader *reader, gf_jpeg_rest *rest, gf_error *error);
// For what lies between the image's end, at `start`, and `rest->end`. Moves the position.
void gf_jpeg_account_for_trailer(gf_reader *reader, const gf_jpeg_rest *rest, uint64_t start);

// For a single baseline scan that left bytes unread: whether they are more of the picture, which means that
// damage made the decoder skip ahead, rather than padding or a camera's leftovers.
bool gf_jpeg_scan_has_surplus(j_decompress_ptr codec, gf_file *file, long scan_offset);

// The codec's next few rows. Any above the strip are decoded into its first row, to be overwritten.
void gf_jpeg_read_some_rows(const gf_reader *reader, j_decompress_ptr codec, gf_strip rows);

// From how often each of the first `symbols` was seen.
void gf_jpeg_optimal_table(const uint32_t *seen, int symbols, JHUFF_TBL *table);

// In place of reading rows. Both last until the reader is closed.
bool gf_jpeg_read_coefficients(gf_reader *reader, j_decompress_ptr *codec, jvirt_barray_ptr **planes,
                               gf_error *error);

// Of an open reader.
const struct jpeg_decompress_struct *gf_jpeg_header(const gf_reader *reader, uint64_t *scan_offset);
// After the GPU has read the scan, and found the end marker at this offset.
void gf_jpeg_account_from(gf_reader *reader, uint64_t end_marker);

extern const gf_gpu_reader_ops gf_jpeg_gpu_reader;
