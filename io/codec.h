// What each file format implements. A codec either streams rows or takes the whole image at once.
#pragma once
#include "core/frame.h"
#include "core/workers.h"
#include "io/file.h"
#include "io/metadata/metadata.h"
#include "io/pages.h"
#include "io/palette.h"
#include "kernels/common/launch.h"

// How a file's pixels were coded, for a writer of the same format to follow.
typedef struct {
    bool lossless;       // in a format that may be either
    bool packed;         // as single bits
    bool has_hard_edges; // each pixel was opaque or clear
    int bits;            // of a sample, if they were widened to 16; else 0
    int subsampling;     // AVIF's: 420, 422 or 444
    bool zero_is_black;  // in a TIFF of single bits
    uint16_t delay;      // of a GIF's only frame
    float brightest;     // JPEG XL's, in cd/m2
    struct {
        int components; // 0 if unknown
        bool rgb;       // coded without YCbCr
        int across[3], down[3];
        unsigned quantisers[3][64];
    } jpeg;
} gf_coding;

// All that decides what a decoder gives.
typedef struct {
    uint64_t max_pixels;
    int page;        // from 0
    bool picks_page; // otherwise the file may name another than the first as its main one
    bool salvage;
    bool to_srgb;
    bool as_pillow;   // give Pillow's samples where it has other ways, or else refuse the file
    bool indices;     // give them as 8-bit gray; only where `palette` was set
    bool only_checks; // for damage, so the rows may be left unwritten
    double range[2];  // the stored values of black and white, for samples that have none; or zeros
} gf_reading;

typedef struct {
    gf_file *file; // at its start
    gf_bookmark *bookmark;
    gf_reading asked;
    gf_workers *workers;
    int threads; // of those, how many it may keep busy; none are needed below 2

    // Set by `open`.
    gf_shape shape;
    bool cmyk;            // four channels of ink, 0 for none
    bool lab;             // as Pillow only: 8-bit Lab in ICC's encoding
    bool has_colour_key;  // the alpha comes from that
    bool whole;           // `read` wants one strip that covers the image
    size_t working_bytes; // what `read` will allocate
    int further_pages;    // that the headers list, and that can be asked for
    // An animation's frames share one shape and metadata, so it stays open while `asked.page` changes.
    gf_bytes cels;
    int plays;           // 0 for ever
    gf_palette *palette; // if it could give indices; part of `state`
    struct {
        uint64_t at, size; // zeros if there is none that could be carried
    } gain_map;
    gf_metadata metadata;
    gf_coding coding;
    gf_losses losses; // `read` and `account_for_end` may add to them

    bool any_pixels; // were read before a failure
    gf_error warning;
    void *state;
} gf_reader;

// How the GPU decodes a whole frame. Its scratch memory starts with the upload.
typedef struct {
    gf_decode_params params;
    size_t upload_bytes, scratch_bytes; // the first is a bound, in whole chunks of 16
    size_t working_bytes;               // that `fill` allocates
    int shared_bytes;
    double cpu_seconds; // that this saves a core
    bool serial;        // one thread block reads it all, about as fast as a core would
} gf_decode_plan;

// Lays out one more part of scratch memory, and returns its offset.
static inline uint32_t gf_take_scratch(gf_decode_plan *plan, size_t bytes) {
    size_t offset = plan->scratch_bytes;
    plan->scratch_bytes += GF_ROUND_UP(bytes, 128);
    return (uint32_t)offset;
}

typedef bool gf_launcher(void *user, const gf_launch *launch, const gf_work *work, gf_error *error);

// In place of `read`, for formats that the GPU decodes. Whatever it does not take is left to `read`.
typedef struct {
    bool (*plan)(const gf_reader *reader, gf_decode_plan *plan); // false if not this file
    // Returns the whole chunks' bytes to upload, or 0 if the file is irregular. It may complete the params.
    size_t (*fill)(gf_reader *reader, gf_decode_params *params, void *upload, size_t room);
    // `patient` is for a second try, after a report that says `unsettled`.
    bool (*launch)(gf_work work, bool patient, gf_launcher *launcher, void *user, gf_error *error);
    void (*end)(gf_reader *reader, const gf_decode_report *report); // after a regular one; may be NULL
} gf_gpu_reader_ops;

typedef struct {
    // Reads the header alone: nothing that grows with the pixel count is allocated yet.
    bool (*open)(gf_reader *reader, gf_error *error);
    // Strips come in order. With the last one it also checks the file's end.
    bool (*read)(gf_reader *reader, gf_strip rows, gf_error *error);
    void (*close)(gf_reader *reader); // also after a failure; may be NULL
    // In place of `read`, for a format that learns what follows its pixels only by passing them. May be NULL.
    void (*account_for_end)(gf_reader *reader);
    const gf_gpu_reader_ops *gpu; // may be NULL
    // Tried before `read`, and returns the first row that it has not given. Once it stops short, `read` gets
    // all the rest, starting in mid-image. May be NULL.
    int (*read_fast)(gf_reader *reader, gf_strip rows);
} gf_reader_ops;

// Checks a header's size against the limits, and sets the shape.
bool gf_reader_set_shape(gf_reader *reader, uint64_t width, uint64_t height, int channels, int depth,
                         gf_error *error);
// Refuses a count past GF_MAX_PAGES.
bool gf_reader_set_pages(gf_reader *reader, int pages, gf_error *error);
#define gf_fail_no_page(pages, error) \
    gf_fail(error, GPUFILTER_BAD_ARGUMENT, "it has only %d page%s", pages, (pages) == 1 ? "" : "s")
// For damage with something sound before it: fails with advice, or goes on with a warning.
bool gf_reader_salvage(gf_reader *reader, gf_error *error);
bool gf_reader_add_cel(gf_reader *reader, gf_cel cel, gf_error *error);

static inline int gf_cel_count(const gf_reader *reader) {
    return (int)(reader->cels.size / sizeof(gf_cel));
}

static inline gf_cel *gf_cel_at(const gf_reader *reader, int index) {
    return (gf_cel *)(void *)reader->cels.data + index;
}

static inline bool gf_is_animated(const gf_reader *reader) {
    return gf_cel_count(reader) > 1;
}

// Gives the reader zeroed state.
bool gf_new_state(void **state, size_t bytes, gf_error *error);

typedef struct {
    gf_file *file;
    gf_shape shape;
    const gf_metadata *metadata;
    const gpufilter_options *options;
    bool bilevel;              // 8-bit gray that is only black and white, for a format that can pack it
    const gf_palette *palette; // if the gray is indices into that
    gf_book *book;             // if it is one page of several
    gf_workers *workers;
    int threads;      // of those, how many it may keep busy; none are needed below 2
    gf_coding coding; // to follow where the options are silent; zeros if there is none
    gf_losses losses; // of the metadata that it was given
    void *state;
} gf_writer;

// How the GPU encodes a whole frame. The last launch is the one that sends a window.
typedef struct {
    gf_encode_params params;
    size_t table_bytes, slot_bytes;
    size_t likely_bytes; // few files are larger
    double cpu_seconds;  // that this saves a core
    // If this has blocks, it runs first, and fills the second half of the table with counts for `begin`.
    gf_launch counting;
    gf_launch launches[3];
    int launch_count;
} gf_encode_plan;

// A page may be tried more than once, so the book changes only here.
typedef struct {
    bool animates; // `add` is given the whole frame, in place of `write`
    bool (*add)(gf_writer *writer, gf_strip frame, gf_error *error);
    bool (*end)(gf_writer *writer, gf_error *error); // after the last; may be NULL
    void (*close)(gf_book *book);                    // also after a failure; may be NULL
} gf_book_ops;

typedef struct {
    uint8_t channels[5]; // what an image with that many channels is written with
    int max_depth, max_side;
    bool holds_metadata; // a profile, EXIF and XMP
    bool holds_iptc;
    bool holds_xmp;                            // even without the rest
    bool (*holds_code)(const uint8_t code[4]); // coded colour, with no profile; may be NULL
    bool has_quality, has_effort;
    int usual_quality;         // 0 for 90
    bool has_palette;          // of the options' `colors`
    bool may_be_lossless;      // or lossy
    int whole_bytes_per_pixel; // if it takes one strip with no padding: what it needs besides; else 0

    size_t (*working_bytes)(const gf_writer *writer); // NULL: a few rows
    // Strips come in order. The first starts the file and the last ends it. Without this, an image is written
    // as a book of one page.
    bool (*write)(gf_writer *writer, gf_strip rows, gf_error *error);
    void (*close)(gf_writer *writer); // also after a failure; may be NULL
    // In place of `write`, for formats that the GPU encodes. Its pieces go to the file between these two.
    struct {
        bool (*plan)(const gf_writer *writer, gf_encode_plan *plan); // false if not with these options
        bool (*begin_counting)(gf_writer *writer, void *table, gf_error *error);
        bool (*begin)(gf_writer *writer, void *table, gf_error *error);
        bool (*end)(gf_writer *writer, const gf_totals *totals, gf_error *error);
    } gpu;
    const gf_book_ops *pages; // NULL if a file holds one
} gf_writer_ops;

static inline int gf_quality(const gpufilter_options *options) {
    return options->quality ? options->quality : 90;
}

static inline bool gf_is_lossless(const gf_writer *writer) {
    return writer->options->lossless || (writer->coding.lossless && !writer->options->quality);
}

extern const gf_reader_ops gf_jpeg_reader, gf_png_reader, gf_webp_reader, gf_tiff_reader, gf_bmp_reader,
    gf_pnm_reader, gf_gif_reader, gf_heic_reader, gf_avif_reader, gf_jxl_reader;
extern const gf_writer_ops gf_jpeg_writer, gf_png_writer, gf_webp_writer, gf_tiff_writer, gf_bmp_writer,
    gf_tga_writer, gf_pgm_writer, gf_ppm_writer, gf_pam_writer, gf_gif_writer, gf_avif_writer, gf_jxl_writer;
