/* gpufilter: image filters that give the same samples on the GPU and the CPU.
 *
 * Build a chain of filters, make a context, and run files or pixels through them:
 *
 *     gpufilter_chain_parse("--gray --blur 2", &chain, &error);
 *     gpufilter_context_new(NULL, &context, &error);
 *     gpufilter_run_file(context, chain, "in.jpg", "out.png", NULL, NULL, &error);
 *
 * A context and a finished chain may be used from many threads at once. The library never prints, exits or
 * installs a signal handler.
 *
 * Structs that start with `size` grow in later versions: set `size` to sizeof the struct and leave every
 * field that you do not need at zero, which is its default. Pointers to such structs, and to
 * gpufilter_error, may be NULL. So may a chain, for no filters. */
#ifndef GPUFILTER_H
#define GPUFILTER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define GPUFILTER_VERSION "0.1.0"

/* ---- Errors ---- */

typedef enum gpufilter_status {
    GPUFILTER_OK = 0,
    GPUFILTER_BAD_ARGUMENT = 1,
    GPUFILTER_BAD_FILE = 2,    /* empty, truncated, corrupt or not an image */
    GPUFILTER_UNSUPPORTED = 3, /* a format or variant that this build cannot read or write */
    GPUFILTER_IO = 4,          /* the system refused to open, read or write a file */
    GPUFILTER_LIMIT = 5,       /* over max_pixels, max_memory or a format's largest size */
    GPUFILTER_NO_MEMORY = 6,
    GPUFILTER_NO_GPU = 7,
    GPUFILTER_NO_GPU_MEMORY = 8,
    GPUFILTER_GPU_FAILED = 9,
    GPUFILTER_TIMEOUT = 10,
    GPUFILTER_MISMATCH = 11, /* `verify` found a difference from the reference */
    GPUFILTER_CANCELLED = 12,
    GPUFILTER_BUSY = 13 /* a batch has no room for now */
} gpufilter_status;

typedef struct gpufilter_error {
    gpufilter_status status;
    const char *path;  /* the path argument that the error is about, or NULL */
    char message[512]; /* the cause and the remedy; may quote the caller's text unescaped */
} gpufilter_error;

/* ---- Filters and chains ---- */

typedef struct gpufilter_filter_info {
    const char *name;      /* "blur" */
    const char *arguments; /* "SIGMA", or "" when it takes none */
    const char *summary;   /* one line */
    const char *details;   /* the definition, as one paragraph */
    const char *example;   /* a valid argument */
} gpufilter_filter_info;

/* Lists the filters: NULL past the last one. */
const gpufilter_filter_info *gpufilter_filter_at(size_t index);

/* What a filter sees beyond the image's edge. MIRROR does not repeat the edge pixel. */
typedef enum gpufilter_border {
    GPUFILTER_BORDER_CLAMP = 0,
    GPUFILTER_BORDER_MIRROR = 1,
    GPUFILTER_BORDER_ZERO = 2
} gpufilter_border;

typedef struct gpufilter_chain gpufilter_chain;

/* Makes a chain from filters, --sizes and settings such as --border or --gravity, as the command line has
 * them. Spaces separate words, except within quotes. An argument that starts with @ names a file to read. */
gpufilter_status gpufilter_chain_parse(const char *text, gpufilter_chain **chain, gpufilter_error *error);
/* The same for text from strangers: the chain refuses @, then and when added to, and so never reads a file.
 */
gpufilter_status gpufilter_chain_parse_untrusted(const char *text, gpufilter_chain **chain,
                                                 gpufilter_error *error);
/* Returns an empty chain, which only converts, or NULL when out of memory. */
gpufilter_chain *gpufilter_chain_new(void);
void gpufilter_chain_free(gpufilter_chain *chain);

/* Appends one filter, named without its dashes. `argument` may be NULL. */
gpufilter_status gpufilter_chain_add(gpufilter_chain *chain, const char *name, const char *argument,
                                     gpufilter_error *error);

/* Both hold for every step. The background (default white) shows where alpha is removed. */
void gpufilter_chain_set_border(gpufilter_chain *chain, gpufilter_border border);
void gpufilter_chain_set_background(gpufilter_chain *chain, uint8_t red, uint8_t green, uint8_t blue);

/* Names the geometries of --sizes, such as "800x600", from 1: NULL past the last. A run makes one of them, by
 * its options' `size_number`, and a batch's branches make several from one decoding. */
const char *gpufilter_chain_size_name(const gpufilter_chain *chain, int number);

/* ---- Contexts ---- */

typedef enum gpufilter_backend {
    GPUFILTER_BACKEND_AUTO = 0, /* whichever should finish first; the CPU takes over if the GPU fails */
    GPUFILTER_BACKEND_GPU = 1,  /* never falls back */
    GPUFILTER_BACKEND_CPU = 2,
    GPUFILTER_BACKEND_REFERENCE = 3 /* the plain, single-threaded definition */
} gpufilter_backend;

/* Where JPEG and PNG are decoded when the GPU filters them. The samples are the same. The CPU takes any file
 * that is very large or irregular. AUTO decodes PNG on the GPU only in a batch of more files than threads. */
typedef enum gpufilter_decode {
    GPUFILTER_DECODE_AUTO = 0,
    GPUFILTER_DECODE_CPU = 1,
    GPUFILTER_DECODE_GPU = 2
} gpufilter_decode;

typedef struct gpufilter_config {
    size_t size;
    gpufilter_backend backend;
    gpufilter_decode decode;
    bool use_gpu_index; /* default: the GPU with the most free memory */
    int gpu_index;
    int threads;         /* default: the CPUs that affinity and container quotas allow */
    int streams;         /* CUDA streams per image */
    int tile_rows;       /* output rows per tile */
    uint64_t max_pixels; /* per image, or per animation; default 4,000,000,000 */
    uint64_t max_memory; /* host bytes, over all runs at once; default half of what is available */
    double gpu_timeout;  /* seconds; default 60 */
    /* Device bytes that runs share, besides CUDA's own and tensors; default 3 GB. A larger run goes alone. */
    uint64_t max_gpu_memory;
    /* In place of `gpu_index`: spread runs over all GPUs, or over up to 64 listed ones, each with that share.
     * A card that fails or is slow leaves its work to the others. Tensors, images on the device and pinned
     * memory are the first one's. */
    bool all_gpus;
    const int *gpus;
    int gpu_count;
} gpufilter_config;

/* Owns the threads, the GPU and their memory. CUDA starts when first needed: at once for BACKEND_GPU. Calls
 * leave the thread's current CUDA device as it was. After fork(), the child's calls on it
 * fail. */
typedef struct gpufilter_context gpufilter_context;

gpufilter_status gpufilter_context_new(const gpufilter_config *config, gpufilter_context **context,
                                       gpufilter_error *error);
void gpufilter_context_free(gpufilter_context *context);

/* How many runs at once keep the machine busy. */
int gpufilter_context_threads(const gpufilter_context *context);

/* Stops the context for good, from any thread. On return its temporary files are gone and no further output
 * will appear; runs end with GPUFILTER_CANCELLED. Not for use inside a signal handler. */
void gpufilter_context_cancel(gpufilter_context *context);

/* ---- File formats ---- */

typedef enum gpufilter_format {
    GPUFILTER_FORMAT_NONE = 0,
    GPUFILTER_FORMAT_JPEG = 1,
    GPUFILTER_FORMAT_PNG = 2,
    GPUFILTER_FORMAT_WEBP = 3,
    GPUFILTER_FORMAT_TIFF = 4,
    GPUFILTER_FORMAT_BMP = 5,
    GPUFILTER_FORMAT_TGA = 6,
    GPUFILTER_FORMAT_PGM = 7,
    GPUFILTER_FORMAT_PPM = 8,
    GPUFILTER_FORMAT_PAM = 9,
    GPUFILTER_FORMAT_GIF = 10,
    GPUFILTER_FORMAT_HEIC = 11, /* read only */
    GPUFILTER_FORMAT_AVIF = 12,
    GPUFILTER_FORMAT_JXL = 13,
    GPUFILTER_FORMAT_CAMERA_RAW = 14 /* known only so that it can be refused by name */
} gpufilter_format;

/* By a name or extension such as "jpeg" or "JPG"; by a path's extension; by a file's first bytes. */
gpufilter_format gpufilter_format_named(const char *name);
gpufilter_format gpufilter_format_of_path(const char *path);
gpufilter_format gpufilter_format_of_file(const char *path);
gpufilter_format gpufilter_format_of_bytes(const void *start, size_t size);

/* The usual extension, without a dot. */
const char *gpufilter_format_extension(gpufilter_format format);

/* GPUFILTER_OK when this build can read, or write, the format. It loads any library that the format needs. */
gpufilter_status gpufilter_format_check(gpufilter_format format, bool writing, gpufilter_error *error);

/* What a file's headers say. */
typedef struct gpufilter_info {
    size_t size;
    gpufilter_format format; /* set even after a failure, if it was recognised */
    int32_t width, height;   /* upright */
    int channels, depth;     /* as loading gives them */
    int orientation;         /* EXIF's, from 1 (stored upright) to 8 */
    int pages;               /* or frames, that it lists; previews do not count. The rest is of the first. */
} gpufilter_info;

/* These decode nothing and need no context, so damage among the pixels goes unnoticed, and no limit applies
 * to their number. "-" is standard input. */
gpufilter_status gpufilter_probe_file(const char *path, gpufilter_info *info, gpufilter_error *error);
gpufilter_status gpufilter_probe_bytes(const void *data, size_t size, gpufilter_info *info,
                                       gpufilter_error *error);

/* ---- Running ---- */

/* One timed piece of work, in seconds of CLOCK_MONOTONIC. */
typedef struct gpufilter_span {
    const char *stage; /* "decode", "filter", "encode", "copy in", "kernels", ...; a static string */
    int stream;        /* the CUDA stream's number, or -1 for work done by the calling thread */
    double start, end;
} gpufilter_span;

typedef struct gpufilter_options {
    size_t size;

    /* Both may be called from any thread, and from several at once. */
    void (*on_warning)(void *user, const char *message);
    void (*on_span)(void *user, const gpufilter_span *span);
    /* Called on the thread that is working on the run, with a share from 0 towards 1. Return false to cancel
     * that run. */
    bool (*on_progress)(void *user, double share);
    void *user;

    size_t batch_size; /* how many images the caller is running in all: guides AUTO and the use of threads */
    int depth;         /* force 8 or 16 bits */
    int channels;      /* force 1 (gray), 3 (RGB) or 4 (RGBA) */

    /* The rest concerns files alone. */
    gpufilter_format format; /* default: the output's extension; else, or in place, the input's format */
    int quality;             /* 1 to 100; default 90, or 75 for AVIF, or as a JPEG was, in place */
    int subsampling;         /* JPEG and AVIF: 420 (default), 422 or 444 */
    bool best_compression;   /* smaller and slower */
    bool lossless;  /* WebP, AVIF, JPEG XL; or a JPEG that is only turned or has its metadata edited */
    bool no_orient; /* leave the pixels and the EXIF orientation as stored */
    bool strip;     /* convert to sRGB and drop all metadata */
    bool salvage;   /* write what can be read of a damaged file */
    bool in_place;  /* allow the output to be the input */
    bool verify;    /* also run the reference; on a difference write OUTPUT.diff.png, not OUTPUT */

    /* Called once for each kind of part that the output lacks, such as "XMP data" or "further frames or
     * pages". `part` is a static string. Without this, `message` goes to on_warning. Loading pixels reports
     * only parts of the picture itself. */
    void (*on_loss)(void *user, const char *part, const char *message);
    /* Called when a replacement is on disk, just before it takes the original's place, with descriptors to
     * read both by pread. Return false to keep the original; the run then fails with GPUFILTER_IO. */
    bool (*on_replace)(void *user, int original, int replacement);
    bool allow_loss; /* replace the input even if that loses part of it */
    bool keep_times; /* give the output its input's modification time */
    bool check_only; /* read the headers and report what would happen, but decode and write nothing */

    double deadline; /* in seconds of CLOCK_MONOTONIC: any run that is still going then is cancelled */

    /* For a TIFF of float, signed or 32-bit samples: the values of black and white. Without them, floats must
     * lie from 0 to 1, and the others are refused. */
    double range[2];
    /* The pages or frames to take, from 1. With no `last_page`, just the one; it may lie past the end. By
     * default a file that is written to its own format keeps them all, and any other output gets the first.
     * Only TIFF, PNG, GIF, WebP, AVIF and JPEG XL hold several. */
    int first_page, last_page;
    int effort; /* WebP, AVIF and JPEG XL: from 1, the quickest, to 9 */

    int size_number;  /* which of the chain's --sizes, from 1; needed if it has several */
    bool progressive; /* JPEG */
    bool strip_gps;   /* remove the position from EXIF, XMP and IPTC, and keep the rest */
    unsigned keep;    /* what `strip` spares, as a sum of GPUFILTER_KEEP_ values */
    int colors;       /* PNG and GIF: a palette of at most so many, from 2 to 256 */
    /* Take the highest quality, up to `quality`, whose file is no larger; fail with GPUFILTER_LIMIT if none
     * is. */
    uint64_t max_bytes;
    double dpi; /* the resolution to state */
} gpufilter_options;

#define GPUFILTER_LAST_PAGE INT32_MAX
#define GPUFILTER_KEEP_ICC 1U /* and so do not convert to sRGB */
#define GPUFILTER_KEEP_COPYRIGHT 2U
#define GPUFILTER_KEEP_DATE 4U

typedef struct gpufilter_result {
    size_t size;
    gpufilter_backend backend;    /* the one that ran */
    char reason[256];             /* why that one */
    gpufilter_status gpu_failure; /* what made AUTO hand this image to the CPU, if anything did */
    int32_t width, height;        /* of the output */
    int channels, depth;
    gpufilter_format format;
    uint64_t bytes; /* of the output file */
    bool decoded_on_gpu, encoded_on_gpu;
    bool replaced;   /* the output took the input's place */
    bool unchanged;  /* in place, nothing would have changed, so the file was not touched */
    int pages;       /* of the output; the size and type are those of the first */
    bool transcoded; /* a JPEG kept its coefficients, so there was nothing to filter or verify */
    int gpu;         /* its index, if the backend is GPU */
} gpufilter_result;

/* Filters one file. "-" is standard input or output. The output appears whole or not at all.
 * Replacing the input fails with GPUFILTER_UNSUPPORTED if that would lose part of it, and any run fails with
 * GPUFILTER_IO if the input changes meanwhile. */
gpufilter_status gpufilter_run_file(gpufilter_context *context, const gpufilter_chain *chain,
                                    const char *input, const char *output, const gpufilter_options *options,
                                    gpufilter_result *result, gpufilter_error *error);

/* Writes any bytes, such as a report, with the same safeguards: whole or not at all, never over a read-only
 * file, and keeping the permissions of a file that it replaces. With NULL `data`, only checks that it could.
 */
gpufilter_status gpufilter_write_file(const char *path, const void *data, size_t size,
                                      gpufilter_error *error);

/* Interleaved gray, gray+alpha, RGB or RGBA (1 to 4 channels). Samples are 8 bits, or 16 in
 * the machine's byte order at even addresses. Alpha is not premultiplied. */
typedef struct gpufilter_image {
    void *pixels;
    size_t stride; /* bytes from one row to the next */
    int32_t width, height;
    int channels, depth;
} gpufilter_image;

/* Sets the size and type that the chain makes of `input`, and a stride with no padding. No pixels are
 * touched, so a chain with --trim fails: use gpufilter_load_pixels. */
gpufilter_status gpufilter_output_shape(const gpufilter_chain *chain, const gpufilter_image *input,
                                        gpufilter_image *output, const gpufilter_options *options,
                                        gpufilter_error *error);

/* Filters pixels in host memory. `output` must have that size and type, and not overlap `input`. */
gpufilter_status gpufilter_run_pixels(gpufilter_context *context, const gpufilter_chain *chain,
                                      const gpufilter_image *input, const gpufilter_image *output,
                                      const gpufilter_options *options, gpufilter_result *result,
                                      gpufilter_error *error);

/* The same for images in the memory of the context's GPU, whatever its backend. The work is queued on
 * `stream`, a cudaStream_t or NULL for the default one, and has finished on return. It is quickest when
 * addresses and strides are multiples of 16, and the rows' bytes too; other images are copied on the device
 * first. */
gpufilter_status gpufilter_run_device(gpufilter_context *context, const gpufilter_chain *chain,
                                      const gpufilter_image *input, const gpufilter_image *output,
                                      void *stream, const gpufilter_options *options,
                                      gpufilter_result *result, gpufilter_error *error);

/* An image file's contents. */
typedef struct gpufilter_bytes {
    void *data;
    size_t size;
} gpufilter_bytes;

/* The same from a file's contents to another's (run), from anything to new host pixels (load), and from host
 * pixels to a file or its contents (save). An `output` of bytes or pixels is made for you, and is empty after
 * a failure; pass its `data` or `pixels` to gpufilter_free. From pixels, the default format is PNG. */
gpufilter_status gpufilter_run_bytes(gpufilter_context *context, const gpufilter_chain *chain,
                                     const void *data, size_t size, gpufilter_bytes *output,
                                     const gpufilter_options *options, gpufilter_result *result,
                                     gpufilter_error *error);
gpufilter_status gpufilter_load_file(gpufilter_context *context, const gpufilter_chain *chain,
                                     const char *input, gpufilter_image *output,
                                     const gpufilter_options *options, gpufilter_result *result,
                                     gpufilter_error *error);
gpufilter_status gpufilter_load_bytes(gpufilter_context *context, const gpufilter_chain *chain,
                                      const void *data, size_t size, gpufilter_image *output,
                                      const gpufilter_options *options, gpufilter_result *result,
                                      gpufilter_error *error);
gpufilter_status gpufilter_load_pixels(gpufilter_context *context, const gpufilter_chain *chain,
                                       const gpufilter_image *input, gpufilter_image *output,
                                       const gpufilter_options *options, gpufilter_result *result,
                                       gpufilter_error *error);
gpufilter_status gpufilter_save_file(gpufilter_context *context, const gpufilter_chain *chain,
                                     const gpufilter_image *input, const char *output,
                                     const gpufilter_options *options, gpufilter_result *result,
                                     gpufilter_error *error);
gpufilter_status gpufilter_save_bytes(gpufilter_context *context, const gpufilter_chain *chain,
                                      const gpufilter_image *input, gpufilter_bytes *output,
                                      const gpufilter_options *options, gpufilter_result *result,
                                      gpufilter_error *error);
void gpufilter_free(void *memory);

/* Page-locked memory, which the GPU reads and writes with no copy in between. Starts CUDA. Free it before
 * the context. */
gpufilter_status gpufilter_pinned_new(gpufilter_context *context, size_t bytes, void **memory,
                                      gpufilter_error *error);
void gpufilter_pinned_free(gpufilter_context *context, void *memory);

/* ---- Batches ---- */

/* Where an image comes from: one of `path`, `data` and `image`. */
typedef struct gpufilter_source {
    size_t size;
    const char *path; /* "-" is standard input */
    const void *data;
    uint64_t offset, length;      /* within either; for a path, a length of 0 means the rest of the file */
    const gpufilter_image *image; /* in host memory */
} gpufilter_source;

typedef enum gpufilter_target {
    GPUFILTER_TO_FILE = 0,
    GPUFILTER_TO_BYTES = 1,
    GPUFILTER_TO_PIXELS = 2
} gpufilter_target;

/* One output of a source. */
typedef struct gpufilter_branch {
    size_t size;
    const gpufilter_chain *chain;
    const gpufilter_options *options;
    gpufilter_target target;
    const char *path; /* for TO_FILE */
} gpufilter_branch;

/* How a branch ended. It lasts until the callback returns, as does the error's `path`, but `bytes.data` and
 * `image.pixels` are yours to pass to gpufilter_free. */
typedef struct gpufilter_outcome {
    size_t size;
    const gpufilter_error *error; /* NULL on success */
    const gpufilter_result *result;
    gpufilter_bytes bytes;
    gpufilter_image image;
} gpufilter_outcome;

/* Runs many images at once on threads of its own, within the context's limits on memory. Images on the GPU
 * hold no thread, and share their launches. Any thread may use it. Free it before the context. */
typedef struct gpufilter_batch gpufilter_batch;

/* `on_end` is called once for each branch, with its options' `user`: in any order, from the batch's threads,
 * several at once. Like the options' callbacks it may submit, which always finds room, and may run an image,
 * which does not wait for memory and so can pass the limit. None of them may free the batch, or wait for it
 * or for another thread's work on the context: that may need memory which only their thread can free. */
gpufilter_status gpufilter_batch_new(gpufilter_context *context,
                                     void (*on_end)(void *user, const gpufilter_outcome *outcome),
                                     gpufilter_batch **batch, gpufilter_error *error);

/* Queues a source with 1 to 64 branches, which share its decoding where they can, and each give what they
 * would alone. Only a sole branch may replace its source. It never blocks: with no room, it returns
 * GPUFILTER_BUSY. After any failure here, nothing is queued and `on_end` is not called.
 *
 * Neither struct may be NULL, and the first branch's `size` is the array's stride. The structs and paths are
 * copied, and paths are resolved later. The chains, `data` and pixels must last until every branch has ended.
 * To cancel one branch, use its `on_progress`, which is silent while a decoding is shared. */
gpufilter_status gpufilter_batch_submit(gpufilter_batch *batch, const gpufilter_source *source,
                                        const gpufilter_branch *branches, size_t count,
                                        gpufilter_error *error);

typedef enum gpufilter_until {
    GPUFILTER_UNTIL_DONE = 0, /* every call of `on_end` has returned */
    GPUFILTER_UNTIL_ROOM = 1  /* the queue is at most half full */
} gpufilter_until;

/* False if `seconds` passed first. Negative ones never do. A forked child has nothing to wait for. */
bool gpufilter_batch_wait(gpufilter_batch *batch, gpufilter_until until, double seconds);

/* Stops the batch for good, without waiting. Branches that have not ended do so with GPUFILTER_CANCELLED and
 * no output, unless they were just finishing. */
void gpufilter_batch_cancel(gpufilter_batch *batch);
/* Cancels it, and waits until it is done. */
void gpufilter_batch_free(gpufilter_batch *batch);

/* ---- Shards ---- */

/* What there is to say of one member. It lasts until the callback returns. */
typedef struct gpufilter_notice {
    size_t size;
    const char *member;      /* its name in the input, which may hold any bytes */
    gpufilter_status status; /* why its sample is left out; GPUFILTER_OK for a warning */
    const char *message;
    const char *lost_part; /* as `on_loss` has it, or NULL */
} gpufilter_notice;

/* A tar file of WebDataset's samples: runs of members whose names agree up to the first dot of the last part.
 */
typedef struct gpufilter_shard {
    size_t size;
    const char *input, *output; /* "-" is standard input or output */
    bool keep_extension;        /* for another format, a.png becomes a.png.jpg and not a.jpg */
    /* From any thread, and from several at once. It stands for the options' `on_warning` and `on_loss`. */
    void (*on_notice)(void *user, const gpufilter_notice *notice);
    void *user;
} gpufilter_shard;

typedef struct gpufilter_shard_result {
    size_t size;
    uint64_t members, images, bytes; /* of the output */
    uint64_t failed_samples;         /* that it lacks */
    uint64_t decoded_on_gpu, filtered_on_gpu, encoded_on_gpu;
} gpufilter_shard_result;

/* Filters the members that are named as images, copies the others, and keeps their order. A bad image takes
 * its sample out, and the call still succeeds. A damaged shard, or a lack of memory or of a GPU, fails it.
 * The output appears whole or not at all, and is never the input. Several threads may run a shard each, and
 * their images then share launches. `batch_size` counts the shards. */
gpufilter_status gpufilter_run_shard(gpufilter_context *context, const gpufilter_chain *chain,
                                     const gpufilter_shard *shard, const gpufilter_options *options,
                                     gpufilter_shard_result *result, gpufilter_error *error);

/* ---- Tensors ---- */

/* Makes tensors for a model from lists of image files, on threads of its own. Tensors on the device are made
 * by the context's GPU, and others by the CPU, with the same bits. Any thread may use it. Free its tensors
 * before it, and it before the context. */
typedef struct gpufilter_loader gpufilter_loader;
typedef struct gpufilter_tensor gpufilter_tensor;

gpufilter_status gpufilter_loader_new(gpufilter_context *context, bool on_device, gpufilter_loader **loader,
                                      gpufilter_error *error);
void gpufilter_loader_free(gpufilter_loader *loader);

typedef enum gpufilter_element {
    GPUFILTER_FLOAT32 = 0,
    GPUFILTER_FLOAT16 = 1, /* these two are float32's values, rounded to the nearest */
    GPUFILTER_BFLOAT16 = 2,
    GPUFILTER_UINT8 = 3 /* the levels, with no scale, mean or std */
} gpufilter_element;

typedef enum gpufilter_layout {
    GPUFILTER_NCHW = 0,
    GPUFILTER_NHWC = 1,
    /* Qwen2-VL's. Each image has a size of its own, and a row for each patch: channels x frames x patch x
       patch. */
    GPUFILTER_PATCHES = 2
} gpufilter_layout;

typedef struct gpufilter_tensor_spec {
    size_t size;
    int32_t width, height; /* of each image; default: what the chain makes of most, or else of the first */
    int channels;          /* 3 (default) or 1 */
    const char *stretch; /* a METHOD of --resize, for an image that the chain leaves at another size; default:
                            it fails */
    gpufilter_element element;
    gpufilter_layout layout;
    /* An element is (float32(level * scale) - mean) / std, in float32. The scale is 1/255 by default, which
     * gives what dividing by 255 does, and std is 1. For torchvision's v2.ToDtype, the scale is 1.0f / 255.
     */
    double scale, mean[3], std[3];
    bool no_orient;
    /* For patches. Sides are stretched to the nearest multiples of patch * merge, or else to keep the count
     * of pixels within the two limits. `merge` squared patches are listed together, and each comes `frames`
     * times. */
    int patch, merge, frames;
    int64_t least_pixels, most_pixels;
} gpufilter_tensor_spec;

/* One image of a tensor: a regular file's `path`, or its `data`. */
typedef struct gpufilter_item {
    size_t size;
    const char *path;
    const void *data;
    size_t length;
    int32_t box[4]; /* x, y, width and height of the part that the chain gets; default: all */
    bool flop;      /* mirror it left to right, last */
} gpufilter_item;

/* Queues a tensor, and returns at once. With --like in the chain, its bits are those of the Pillow route. The
 * first item's `size` is the array's stride. The structs are copied; the chain, paths and data must last
 * until the tensor has finished, and the paths for as long as its errors are read. */
gpufilter_status gpufilter_loader_start(gpufilter_loader *loader, const gpufilter_chain *chain,
                                        const gpufilter_tensor_spec *spec, const gpufilter_item *items,
                                        size_t count, gpufilter_tensor **tensor, gpufilter_error *error);

/* False if `seconds` passed before it finished. Negative ones never do. */
bool gpufilter_tensor_wait(gpufilter_tensor *tensor, double seconds);

/* It lasts as long as the tensor. */
typedef struct gpufilter_tensor_view {
    size_t size;
    void *data; /* with no padding */
    size_t bytes;
    int dimensions;
    int64_t shape[4];
    size_t failures; /* items that are zeros; among patches, one with no size has no rows */
    const gpufilter_error *const *errors; /* for each item: why it failed, or NULL */
    const int32_t *sizes;                 /* for each item: its width and height in the tensor */
} gpufilter_tensor_view;

/* Both wait until it has finished, so any stream may then use it. They fail only for what is no one item's
 * fault: a lack of memory, a failed GPU or a cancel. The second copies its bytes to the host. */
gpufilter_status gpufilter_tensor_get(gpufilter_tensor *tensor, gpufilter_tensor_view *view,
                                      gpufilter_error *error);
gpufilter_status gpufilter_tensor_copy(gpufilter_tensor *tensor, void *to, gpufilter_error *error);

/* Stops it, unless it has finished, and waits until it has let go of its items. */
void gpufilter_tensor_cancel(gpufilter_tensor *tensor);
/* Cancels it too. Work that uses it may still be queued on the default stream, or with `other_streams` on
 * any, at the cost of synchronising the device before the memory is used again. */
void gpufilter_tensor_free(gpufilter_tensor *tensor, bool other_streams);

/* ---- Comparing ---- */

typedef struct gpufilter_difference {
    size_t size;
    uint64_t pixels; /* with a sample off by more than the tolerance, or in one image alone */
    /* These three cover the part that both images have, and ignore the tolerance. */
    double largest; /* in levels */
    double psnr;    /* in dB; infinite for no difference */
    double ssim;    /* Wang et al. 2004, 11x11 Gaussian window, mean of the channels */
} gpufilter_difference;

/* Compares host images of any sizes and types. `tolerance` is in levels of the 0-255 scale. Gray counts as
 * RGB and no alpha as opaque. Colour does not count where both alphas are 0. */
gpufilter_status gpufilter_compare(const gpufilter_image *a, const gpufilter_image *b, double tolerance,
                                   gpufilter_difference *difference, gpufilter_error *error);
/* Draws a dim gray `a`, with differences from red (1 level) through yellow to white (255), and magenta where
 * only one image has pixels. The map is `shrink` times smaller, and each pixel shows the worst under it. Pass
 * its pixels to gpufilter_free. */
gpufilter_status gpufilter_heatmap(const gpufilter_image *a, const gpufilter_image *b, double tolerance,
                                   int shrink, gpufilter_image *map, gpufilter_error *error);

typedef struct gpufilter_box {
    int32_t x, y, width, height;
} gpufilter_box;

#define GPUFILTER_MAX_BOXES 1000

typedef struct gpufilter_diff_result {
    size_t size;
    bool same;           /* by the rules, in every page, and in the count of pages */
    bool same_bytes;     /* so only one was checked for damage */
    int pages[2];        /* of each source */
    int differing_pages; /* of those that both have */
    /* As in gpufilter_difference, over those pages. Ignored regions count in none of these, and ignored
     * antialiasing in all but the first. */
    uint64_t pixels;
    double largest, psnr, ssim;

    int page; /* the first that differs, or else 1: the sizes, the map and the boxes are of this one */
    int32_t widths[2], heights[2];
    /* As gpufilter_heatmap draws it, with ignored differences in blue. Pass its pixels to gpufilter_free. */
    gpufilter_image heatmap;
    int box_count, warning_count;
    /* Around differing pixels up to 8 apart, or further if there would be too many; from the top down. */
    gpufilter_box boxes[GPUFILTER_MAX_BOXES];
    gpufilter_error warnings[8]; /* such as of colour descriptions that differ */
} gpufilter_diff_result;

typedef enum gpufilter_draw {
    GPUFILTER_DRAW_NEVER = 0,
    GPUFILTER_DRAW_IF_DIFFERENT = 1,
    GPUFILTER_DRAW_ALWAYS = 2
} gpufilter_draw;

typedef struct gpufilter_diff_rules {
    size_t size;
    double tolerance;         /* in levels */
    bool ignore_antialiasing; /* pass edges that are drawn under a pixel apart */
    bool srgb;                /* compare as displayed, not as stored */
    const gpufilter_box *ignore;
    size_t ignore_count;
    /* A page passes with no more differing pixels than the larger of these. */
    uint64_t allow_pixels;
    double allow_percent;

    gpufilter_draw draw; /* a heat map, which needs memory for both pages whole */
    /* Gets the pages and the map, which last until it returns; the caller's result then has no map. It may
     * save them, as a batch's callback may. */
    void (*on_drawn)(void *user, const gpufilter_diff_result *result, const gpufilter_image *a,
                     const gpufilter_image *b);
    void *user;

    /* As in gpufilter_options. */
    bool no_orient;
    double range[2];
    double deadline;
    size_t batch_size;
} gpufilter_diff_rules;

/* Compares every page of two files, contents or images, on the calling thread and within the context's
 * memory. A difference is no failure. A damaged file is one, even beside its own copy; and so is a part that
 * cannot be read, such as a layer, if the rest is the same. */
gpufilter_status gpufilter_diff(gpufilter_context *context, const gpufilter_source *a,
                                const gpufilter_source *b, const gpufilter_diff_rules *rules,
                                gpufilter_diff_result *result, gpufilter_error *error);

/* ---- Devices ---- */

typedef struct gpufilter_device {
    size_t size;
    char name[256];
    char driver[64];
    int compute_major, compute_minor;
    uint64_t total_memory, free_memory;
} gpufilter_device;

/* With no usable GPU, returns GPUFILTER_NO_GPU and says why. */
gpufilter_status gpufilter_device_count(int *count, gpufilter_error *error);
/* The calling thread's current CUDA device, whichever library set it; 0 if none has. */
gpufilter_status gpufilter_device_current(int *index, gpufilter_error *error);
gpufilter_status gpufilter_device_describe(int index, gpufilter_device *device, gpufilter_error *error);

#ifdef __cplusplus
}
#endif

#endif
