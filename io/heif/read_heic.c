// HEIC decoding, through libheif.
#include "core/watch.h"
#include "io/format.h"
#include "io/heif/tone_maps.h"
#include "io/metadata/coded_colour.h"
#include <libheif/heif.h>
#include <stdlib.h>

#define FUNCTIONS(X)                                    \
    X(heif_get_version_number)                          \
    X(heif_context_alloc)                               \
    X(heif_context_free)                                \
    X(heif_context_read_from_reader)                    \
    X(heif_context_set_max_decoding_threads)            \
    X(heif_context_get_number_of_top_level_images)      \
    X(heif_context_get_list_of_top_level_image_IDs)     \
    X(heif_context_get_primary_image_ID)                \
    X(heif_context_get_image_handle)                    \
    X(heif_image_handle_release)                        \
    X(heif_image_handle_get_width)                      \
    X(heif_image_handle_get_height)                     \
    X(heif_image_handle_has_alpha_channel)              \
    X(heif_image_handle_is_premultiplied_alpha)         \
    X(heif_image_handle_get_luma_bits_per_pixel)        \
    X(heif_image_handle_get_raw_color_profile_size)     \
    X(heif_image_handle_get_raw_color_profile)          \
    X(heif_image_handle_get_list_of_metadata_block_IDs) \
    X(heif_image_handle_get_metadata_type)              \
    X(heif_image_handle_get_metadata_content_type)      \
    X(heif_image_handle_get_metadata_size)              \
    X(heif_image_handle_get_metadata)                   \
    X(heif_decoding_options_alloc)                      \
    X(heif_decoding_options_free)                       \
    X(heif_decode_image)                                \
    X(heif_image_release)                               \
    X(heif_image_get_width)                             \
    X(heif_image_get_height)                            \
    X(heif_image_get_bits_per_pixel_range)              \
    X(heif_image_get_plane_readonly)                    \
    X(heif_init)

static struct { FUNCTIONS(GF_POINTER_TO) } heif;

static void start(void) {
    heif.heif_init(NULL);
}

gf_module gf_heic_module =
    GF_MODULE("HEIC", GF_HEIC_FILE, "libheif (libheif1, 1.13 or later)", heif, FUNCTIONS, start);

enum { MOST_BLOCKS = 16, VERSION_FOR_TONE_MAPS = 0x01120000 };

typedef struct {
    gf_file *file;
    gf_watch *watch;
    gf_error problem;
    gf_heif_facts facts;
    gf_bytes references; // to read in place of the file's
    bool turns_itself;
    struct heif_context *context;
    struct heif_image_handle *handle;
    struct heif_image *image;
} heic_reader;

// libheif holds a lock over these, and aborts if a read or a seek fails.
static int64_t get_position(void *user) {
    return (int64_t)((heic_reader *)user)->file->position;
}

static int read_bytes(void *data, size_t size, void *user) {
    heic_reader *state = user;
    uint64_t at = state->file->position, patch_at = state->facts.references.at, first = GF_MAX(at, patch_at),
             end = GF_MIN(at + size, patch_at + state->references.size);
    if (size && (state->problem.status || !gf_read(state->file, data, size, &state->problem)))
        memset(data, 0, size);
    else if (first < end)
        memcpy((uint8_t *)data + (first - at), state->references.data + (first - patch_at), end - first);
    return 0;
}

static int seek(int64_t position, void *user) {
    ((heic_reader *)user)->file->position = (uint64_t)GF_MAX(position, 0);
    return 0;
}

// It asks before each tile, so this is where a cancel stops it.
static enum heif_reader_grow_status has_size(int64_t size, void *user) {
    heic_reader *state = user;
    gf_watch *before = gf_watch_join(state->watch);
    bool has = !state->problem.status && !gf_cancelled() && size >= 0 && (uint64_t)size <= state->file->size;
    gf_watch_join(before);
    return has ? heif_reader_grow_status_size_reached : heif_reader_grow_status_size_beyond_eof;
}

static bool check(const heic_reader *state, struct heif_error result, gf_error *error) {
    if (state->problem.status)
        *error = state->problem;
    if (state->problem.status || !gf_check_cancelled(error))
        return false;
    if (result.code == heif_error_Ok)
        return true;
    if (result.subcode == heif_suberror_Security_limit_exceeded)
        return gf_fail(error, GPUFILTER_LIMIT, "the HEIC is past libheif's limits (%.200s)", result.message);
    if (result.code == heif_error_Memory_allocation_error)
        return gf_fail_memory(error);
    if (result.subcode == heif_suberror_Unsupported_codec || result.code == heif_error_Plugin_loading_error)
        return gf_fail(error, GPUFILTER_UNSUPPORTED,
                       "libheif has no decoder for this file" GF_INSTALL "libheif-plugin-libde265 for HEIC");
    if (state->facts.has_sequence && !state->facts.pictures)
        return gf_fail(error, GPUFILTER_UNSUPPORTED, "a HEIC that is only a video cannot be read");
    if (result.code == heif_error_Unsupported_feature || result.code == heif_error_Unsupported_filetype)
        return gf_fail(error, GPUFILTER_UNSUPPORTED, "this HEIC cannot be read (%.200s)", result.message);
    return gf_fail(error, GPUFILTER_BAD_FILE, "the HEIC is damaged (%.200s)", result.message);
}

static bool choose_item(gf_reader *reader, heic_reader *state, heif_item_id *item, gf_error *error) {
    int count = heif.heif_context_get_number_of_top_level_images(state->context), page = reader->asked.page;
    if (!gf_reader_set_pages(reader, GF_MAX(count, 1), error))
        return false;
    if (!reader->asked.picks_page)
        return check(state, heif.heif_context_get_primary_image_ID(state->context, item), error);
    if (page >= count)
        return gf_fail_no_page(count, error);
    heif_item_id *items = calloc((size_t)page + 1, sizeof *items);
    if (!items)
        return gf_fail_memory(error);
    heif.heif_context_get_list_of_top_level_image_IDs(state->context, items, page + 1);
    *item = items[page];
    free(items);
    return true;
}

static bool take_block(gf_reader *reader, heic_reader *state, heif_item_id block, gf_error *error) {
    bool is_exif = !strcmp(heif.heif_image_handle_get_metadata_type(state->handle, block), "Exif");
    size_t size = heif.heif_image_handle_get_metadata_size(state->handle, block);
    if (!is_exif && strcmp(heif.heif_image_handle_get_metadata_content_type(state->handle, block),
                           "application/rdf+xml") != 0)
        return true;
    gf_bytes data = {0};
    bool ok =
        gf_bytes_append(&data, NULL, size, error) &&
        check(state, heif.heif_image_handle_get_metadata(state->handle, block, data.data), error) &&
        (is_exif ? gf_take_boxed_exif(reader, data.data, size, error)
                 : gf_metadata_take(&reader->metadata, GF_PART_XMP, data.data, size, &reader->losses, error));
    gf_bytes_free(&data);
    return ok;
}

static bool take_metadata(gf_reader *reader, heic_reader *state, gf_error *error) {
    heif_item_id blocks[MOST_BLOCKS];
    gf_bytes *icc = &reader->metadata.icc;
    size_t size = heif.heif_image_handle_get_raw_color_profile_size(state->handle);
    bool ok = !size ||
              (gf_bytes_append(icc, NULL, size, error) &&
               check(state, heif.heif_image_handle_get_raw_color_profile(state->handle, icc->data), error));
    if (!size)
        gf_take_code(reader->metadata.colour.coded, state->facts.code[0], state->facts.code[1]);
    for (int i = 0, count = heif.heif_image_handle_get_list_of_metadata_block_IDs(state->handle, NULL, blocks,
                                                                                  MOST_BLOCKS);
         ok && i < count; i++)
        ok = take_block(reader, state, blocks[i], error);
    return ok;
}

// A turn is far quicker as part of the chain. But libheif crops after turning, and older ones always turn
// alpha.
static bool describe(gf_reader *reader, heic_reader *state, gf_error *error) {
    bool alpha = heif.heif_image_handle_has_alpha_channel(state->handle);
    int bits = heif.heif_image_handle_get_luma_bits_per_pixel(state->handle),
        width = heif.heif_image_handle_get_width(state->handle),
        height = heif.heif_image_handle_get_height(state->handle);
    state->turns_itself = alpha || state->facts.is_cropped;
    reader->metadata.orientation = state->turns_itself ? 1 : state->facts.orientation;
    bool sideways = gf_is_sideways(reader->metadata.orientation);
    if (width < 1 || height < 1 || bits < 1 || bits > 16)
        return gf_fail(error, GPUFILTER_BAD_FILE, "the HEIC is damaged (it gives no size or depth)");
    if (!gf_reader_set_shape(reader, (uint64_t)(sideways ? height : width),
                             (uint64_t)(sideways ? width : height), 3 + alpha, bits > 8 ? 16 : 8, error) ||
        !gf_check_size(state->facts.largest[0], state->facts.largest[1], reader->asked.max_pixels, error))
        return false;
    reader->coding.bits = bits > 8 ? bits : 0;
    // The decoder's planes, libheif's copy, planes of RGB, and those interleaved.
    size_t pixels =
        GF_MAX(gf_pixel_count(reader->shape), (size_t)state->facts.largest[0] * state->facts.largest[1]);
    reader->working_bytes = gf_add_sizes(gf_multiply_sizes(pixels, 4 * (size_t)gf_pixel_bytes(reader->shape)),
                                         2 * reader->file->size);
    return true;
}

static bool open_heic(gf_reader *reader, gf_error *error) {
    static const struct heif_reader source = {1, get_position, read_bytes, seek, has_size};
    if (!gf_new_state(&reader->state, sizeof(heic_reader), error))
        return false;
    heic_reader *state = reader->state;
    heif_item_id item = 0;
    state->file = reader->file;
    if (!gf_heif_survey(reader, 0, &state->facts, error))
        return false;
    if (state->facts.has_sequence)
        gf_lose(&reader->losses, GF_PART_VIDEO);
    if (state->facts.tone_map && heif.heif_get_version_number() < VERSION_FOR_TONE_MAPS &&
        !gf_references_without_tone_map(reader->file, &state->facts, &state->references, error))
        return false;
    reader->file->position = 0;
    state->context = heif.heif_context_alloc();
    return (state->context || gf_fail_memory(error)) &&
           check(state, heif.heif_context_read_from_reader(state->context, &source, state, NULL), error) &&
           choose_item(reader, state, &item, error) &&
           (!reader->asked.picks_page || gf_heif_survey(reader, item, &state->facts, error)) &&
           check(state, heif.heif_context_get_image_handle(state->context, item, &state->handle), error) &&
           describe(reader, state, error) && take_metadata(reader, state, error);
}

static bool decode(gf_reader *reader, heic_reader *state, gf_error *error) {
    static const enum heif_chroma layouts[2][2] = {
        {heif_chroma_interleaved_RGB, heif_chroma_interleaved_RGBA},
        {heif_chroma_interleaved_RRGGBB_BE, heif_chroma_interleaved_RRGGBBAA_BE}};
    gf_shape shape = reader->shape;
    struct heif_decoding_options *options = heif.heif_decoding_options_alloc();
    if (!options)
        return gf_fail_memory(error);
    options->ignore_transformations = !state->turns_itself;
    heif.heif_context_set_max_decoding_threads(state->context, reader->threads > 1 ? reader->threads : 0);
    state->watch = gf_current_watch();
    struct heif_error result = heif.heif_decode_image(state->handle, &state->image, heif_colorspace_RGB,
                                                      layouts[shape.depth > 8][gf_has_alpha(shape)], options);
    state->watch = NULL;
    heif.heif_decoding_options_free(options);
    if (!check(state, result, error))
        return false;
    int bits = heif.heif_image_get_bits_per_pixel_range(state->image, heif_channel_interleaved);
    return (heif.heif_image_get_width(state->image, heif_channel_interleaved) == shape.width &&
            heif.heif_image_get_height(state->image, heif_channel_interleaved) == shape.height &&
            (shape.depth == 8 ? bits == 8 : bits > 8 && bits <= 16)) ||
           gf_fail(error, GPUFILTER_BAD_FILE, "the HEIC is damaged (its pixels disagree with its header)");
}

static void widen(const uint8_t *in, int count, int bits, uint8_t *out) {
    for (int i = 0; i < count; i++) {
        uint32_t sample = gf_get(in + 2 * i, 2, true) << (16 - bits) & UINT16_MAX;
        gf_store_sample(out, i, 16, sample | sample >> bits);
    }
}

static bool read_heic(gf_reader *reader, gf_strip rows, gf_error *error) {
    heic_reader *state = reader->state;
    gf_shape shape = reader->shape;
    if (!rows.span.top && !decode(reader, state, error))
        return false;
    int pitch, bits = heif.heif_image_get_bits_per_pixel_range(state->image, heif_channel_interleaved);
    const uint8_t *pixels =
        heif.heif_image_get_plane_readonly(state->image, heif_channel_interleaved, &pitch);
    bool premultiplied = gf_has_alpha(shape) && heif.heif_image_handle_is_premultiplied_alpha(state->handle);
    for (int y = rows.span.top; y < rows.span.bottom; y++) {
        const uint8_t *row = pixels + (size_t)y * (size_t)pitch;
        if (shape.depth == 8)
            memcpy(gf_row(rows, y), row, (size_t)gf_row_bytes(shape));
        else
            widen(row, gf_row_samples(shape), bits, gf_row(rows, y));
        if (premultiplied)
            gf_divide_by_alpha(shape, gf_row(rows, y));
    }
    return true;
}

static void close_heic(gf_reader *reader) {
    heic_reader *state = reader->state;
    if (state->image)
        heif.heif_image_release(state->image);
    if (state->handle)
        heif.heif_image_handle_release(state->handle);
    if (state->context)
        heif.heif_context_free(state->context);
    gf_bytes_free(&state->references);
}

const gf_reader_ops gf_heic_reader = {open_heic, read_heic, close_heic};
