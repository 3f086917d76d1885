#include "io/decoder.h"

#include "io/metadata/exif.h"
#include <stdlib.h>
#include <string.h>

bool gf_reader_set_shape(gf_reader *reader, uint64_t width, uint64_t height, int channels, int depth,
                         gf_error *error) {
    if (!gf_check_size(width, height, reader->asked.max_pixels, error))
        return false;
    reader->shape = (gf_shape){(int)width, (int)height, channels, depth};
    return true;
}

bool gf_reader_set_pages(gf_reader *reader, int pages, gf_error *error) {
    reader->further_pages = pages - 1;
    return pages <= GF_MAX_PAGES ||
           gf_fail(error, GPUFILTER_LIMIT, "it has over %d frames or pages, which is the limit",
                   GF_MAX_PAGES);
}

bool gf_reader_add_cel(gf_reader *reader, gf_cel cel, gf_error *error) {
    return gf_reader_set_pages(reader, gf_cel_count(reader) + 1, error) &&
           gf_bytes_append(&reader->cels, &cel, sizeof cel, error);
}

bool gf_reader_salvage(gf_reader *reader, gf_error *error) {
    if (!reader->asked.salvage)
        return gf_fail(error, error->status, "%s; --salvage writes what can be read", error->message);
    gf_lose(&reader->losses, GF_PART_DAMAGED);
    gf_set_error(&reader->warning, error->status, "%s; wrote what could be read", error->message);
    return true;
}

bool gf_new_state(void **state, size_t bytes, gf_error *error) {
    *state = calloc(1, bytes);
    return *state || gf_fail_memory(error);
}

static void convert_entries(const gf_transform *transform, gf_palette *palette) {
    for (int i = 0; i < palette->count; i++) {
        uint8_t rgb[3];
        int linear[3];
        for (int c = 0; c < 3; c++) {
            rgb[c] = gf_palette_level(palette, i, c);
            linear[c] = transform->shaper ? transform->shaper->to_linear[c][rgb[c]] : 0;
        }
        for (int c = 0; c < 3 && transform->shaper; c++)
            rgb[c] = (uint8_t)gf_shaped_sample(transform->shaper, transform->shaper->weights[c], linear);
        if (transform->by_rows)
            gf_transform_row(transform, rgb, rgb, 1);
        gf_palette_set(palette, i, rgb, gf_palette_level(palette, i, 3));
    }
}

// A damaged profile costs no pixels, so it is only worth a warning.
static bool prepare_colour(gf_decoder *decoder, gf_error *error) {
    gf_reader *reader = &decoder->reader;
    bool of_palette = reader->asked.indices && reader->palette;
    bool ok = gf_transform_init(&decoder->transform, &reader->metadata,
                                of_palette ? (gf_shape){1, 1, 3, 8} : reader->shape, reader->cmyk, error);
    if (of_palette && decoder->transform.state) {
        convert_entries(&decoder->transform, reader->palette);
        gf_transform_free(&decoder->transform);
    }
    if (!ok && error->status == GPUFILTER_BAD_FILE)
        ok = !gf_fail(&reader->warning, error->status, "%s, and was ignored", error->message);
    gf_bytes_free(&reader->metadata.icc);
    reader->metadata.colour = (gf_colour_tags){0};
    return ok;
}

// Pillow ignores profiles, and has 8 bits for a colour.
static bool prepare_as_pillow(gf_decoder *decoder, gf_error *error) {
    gf_reader *reader = &decoder->reader;
    if (reader->cmyk)
        gf_bytes_free(&reader->metadata.icc);
    if (decoder->shape.depth > 8)
        gf_lose_named(&reader->losses, GF_PART_DEPTH, "--like reads 8 bits");
    decoder->shape.depth = 8;
    return !reader->lab || gf_transform_from_lab(&decoder->transform, error);
}

// Where no tag has one, Pillow takes the first that it sees in the XMP's text.
static void orient_as_pillow(gf_metadata *metadata) {
    static const char name[] = "tiff:Orientation";
    if (metadata->orientation || gf_exif_has_orientation(metadata->exif) || !metadata->xmp.size)
        return;
    const uint8_t *at = metadata->xmp.data, *end = at + metadata->xmp.size;
    while (!metadata->orientation && (at = memmem(at, (size_t)(end - at), name, sizeof name - 1))) {
        at += sizeof name - 1;
        int gap = end - at < 3 ? 0 : at[0] == '>' ? 1 : at[0] == '=' && at[1] == '"' ? 2 : 0;
        metadata->orientation = gap && at[gap] >= '1' && at[gap] <= '8' ? at[gap] - '0' : 0;
    }
}

bool gf_decoder_read_header(gf_decoder *decoder, gf_source *source, gf_reading asked, gf_error *error) {
    *decoder = (gf_decoder){gf_codec_of(source->format)->reader, {&source->file, &source->bookmark, asked}};
    gf_reader *reader = &decoder->reader;
    reader->metadata.native_format = source->format;
    source->file.position = 0;
    if (!decoder->ops->open(reader, error))
        return false;
    if (asked.page > reader->further_pages)
        return gf_fail_no_page(reader->further_pages + 1, error);
    if (asked.as_pillow)
        orient_as_pillow(&reader->metadata);
    gf_metadata_complete(&reader->metadata);
    decoder->shape = reader->shape;
    decoder->shape.channels -= reader->cmyk;
    return true;
}

bool gf_decoder_open(gf_decoder *decoder, gf_source *source, gf_reading asked, gf_error *error) {
    gf_reader *reader = &decoder->reader;
    if (!gf_decoder_read_header(decoder, source, asked, error))
        return false;
    if (reader->cmyk)
        gf_lose_named(&reader->losses, GF_PART_COLOUR_MODEL, "CMYK becomes RGB");
    if (asked.as_pillow)
        return prepare_as_pillow(decoder, error);
    return !(reader->cmyk || asked.to_srgb) || prepare_colour(decoder, error);
}

void gf_decoder_turn_to(gf_decoder *decoder, int page) {
    gf_frame_free(&decoder->staged);
    decoder->given_up = false;
    decoder->reader.asked.page = page;
}

static bool changes_type(const gf_decoder *decoder) {
    return !gf_same_shape(decoder->shape, decoder->reader.shape);
}

bool gf_decoder_converts_rows(const gf_decoder *decoder) {
    return decoder->transform.by_rows || changes_type(decoder);
}

static gf_shape staged_shape(const gf_decoder *decoder) {
    gf_shape shape = decoder->reader.shape;
    shape.height = decoder->reader.whole ? shape.height : changes_type(decoder);
    return shape;
}

size_t gf_decoder_bytes(const gf_decoder *decoder) {
    return gf_add_sizes(decoder->reader.working_bytes, gf_frame_bytes(staged_shape(decoder)));
}

static bool read_by_either_route(gf_decoder *decoder, gf_strip rows, gf_error *error) {
    gf_reader *reader = &decoder->reader;
    bool fast = decoder->ops->read_fast && !decoder->general_route && !reader->asked.salvage;
    gf_span rest = {fast ? decoder->ops->read_fast(reader, rows) : rows.span.top, rows.span.bottom};
    if (!gf_rows(rest))
        return true;
    decoder->general_route = true;
    return decoder->ops->read(reader, gf_substrip(rows, rest), error);
}

static bool read_stored(gf_decoder *decoder, gf_strip rows, gf_error *error) {
    gf_reader *reader = &decoder->reader;
    // What cannot be salvaged is transparent, or else mid-gray.
    for (int y = rows.span.top; reader->asked.salvage && y < rows.span.bottom; y++)
        memset(gf_row(rows, y), gf_has_alpha(reader->shape) ? 0 : 0x80, (size_t)gf_row_bytes(reader->shape));
    if (decoder->given_up || read_by_either_route(decoder, rows, error))
        return true;
    if (error->status != GPUFILTER_BAD_FILE || !(reader->any_pixels || reader->asked.page))
        return false;
    return decoder->given_up = gf_reader_salvage(reader, error);
}

static void plain_cmyk_to_rgb(gf_shape shape, const uint8_t *in, uint8_t *out) {
    uint32_t max = gf_max_sample(shape.depth);
    for (int x = 0; x < shape.width; x++) {
        uint32_t paper = max - gf_load_sample(in, 4 * x + 3, shape.depth);
        for (int c = 0; c < 3; c++)
            gf_store_sample(out, 3 * x + c, shape.depth,
                            ((max - gf_load_sample(in, 4 * x + c, shape.depth)) * paper + max / 2) / max);
    }
}

// Pillow keeps the high byte. Gray with no alpha channel it takes for plain numbers, and clips.
static void narrow_as_pillow(const gf_reader *reader, uint8_t *row) {
    int channels = reader->shape.channels;
    bool clips = channels - reader->has_colour_key == 1;
    for (int i = 0; i < gf_row_samples(reader->shape); i++) {
        uint32_t sample = gf_load_sample(row, i, 16);
        row[i] = (uint8_t)(clips ? GF_MIN(sample, 255) : sample >> 8);
    }
}

static void finish_row(const gf_decoder *decoder, uint8_t *in, uint8_t *out) {
    if (decoder->shape.depth < decoder->reader.shape.depth)
        narrow_as_pillow(&decoder->reader, in);
    if (decoder->transform.by_rows)
        gf_transform_row(&decoder->transform, in, out, decoder->shape.width);
    else if (decoder->reader.cmyk)
        plain_cmyk_to_rgb(decoder->shape, in, out);
    else if (in != out)
        memcpy(out, in, (size_t)gf_row_bytes(decoder->shape));
}

bool gf_decoder_read(gf_decoder *decoder, gf_strip rows, gf_error *error) {
    const gf_reader *reader = &decoder->reader;
    gf_strip *staged = &decoder->staged.pixels;
    bool direct = !reader->whole && !changes_type(decoder);
    if (direct && !read_stored(decoder, rows, error))
        return false;
    if (!direct && !staged->data &&
        (!gf_frame_new(&decoder->staged, staged_shape(decoder), error) ||
         (reader->whole && !read_stored(decoder, *staged, error))))
        return false;
    for (int y = rows.span.top; y < rows.span.bottom; y++) {
        if (!direct && !reader->whole) {
            staged->span = (gf_span){y, y + 1};
            if (!read_stored(decoder, *staged, error))
                return false;
        }
        finish_row(decoder, gf_row(direct ? rows : *staged, y), gf_row(rows, y));
    }
    return true;
}

void gf_decoder_close(gf_decoder *decoder) {
    if (decoder->reader.state && decoder->ops->close)
        decoder->ops->close(&decoder->reader);
    free(decoder->reader.state);
    gf_bytes_free(&decoder->reader.cels);
    gf_metadata_free(&decoder->reader.metadata);
    gf_transform_free(&decoder->transform);
    gf_frame_free(&decoder->staged);
    *decoder = (gf_decoder){0};
}
