// TIFF in strips or tiles, interleaved or in planes, one band of rows at a time.
#include "io/tiff/check.h"
#include "io/tiff/pages.h"
#include "io/tiff/samples.h"
#include "io/tiff/tags.h"
#include <stdlib.h>
#include <string.h>

typedef struct {
    gf_tiff tiff;
    gf_tiff_samples samples;
    TIFFRGBAImage converter;
    bool converting, by_scanline;
    uint32_t block_width, block_height; // a tile, a strip or a scanline
    uint32_t stored_height;             // a tile or a strip
    size_t block_bytes, block_pitch;
    uint8_t *block;
    gf_frame band;
    bool strip_is_lost; // its codec gave up at an earlier scanline
    gf_error damage;    // the first that salvaging passed over
} tiff_reader;

static void read_layout(gf_metadata *metadata, TIFF *handle) {
    float x, y;
    uint16_t unit = gf_tiff_short(handle, TIFFTAG_RESOLUTIONUNIT);
    double scale = unit == RESUNIT_CENTIMETER ? 2.54 : 1;
    if (TIFFGetField(handle, TIFFTAG_XRESOLUTION, &x) && TIFFGetField(handle, TIFFTAG_YRESOLUTION, &y) &&
        x > 0 && y > 0)
        metadata->density = (gf_density){scale * x, scale * y, unit != RESUNIT_NONE};
    metadata->orientation = gf_tiff_short(handle, TIFFTAG_ORIENTATION);
}

static bool measure_blocks(gf_reader *reader, tiff_reader *state, gf_error *error) {
    TIFF *handle = state->tiff.handle;
    bool tiled = TIFFIsTiled(handle);
    state->by_scanline = !tiled && !state->samples.planes && !state->samples.via_rgba;
    state->block_width = (uint32_t)reader->shape.width;
    if (tiled)
        TIFFGetField(handle, TIFFTAG_TILEWIDTH, &state->block_width);
    TIFFGetFieldDefaulted(handle, tiled ? TIFFTAG_TILELENGTH : TIFFTAG_ROWSPERSTRIP, &state->stored_height);
    state->stored_height = GF_MIN(state->stored_height, (uint32_t)reader->shape.height);
    state->block_height = state->by_scanline ? 1 : state->stored_height;
    state->band.shape = reader->shape;
    state->band.shape.height = (int)state->block_height;
    size_t decoded = tiled ? TIFFTileSize64(handle) : TIFFStripSize64(handle);
    // A tile may overhang a small picture, and a pixel may have many bands, but not without end.
    if (decoded > (64 << 20) + 1024 * gf_frame_bytes(reader->shape))
        return gf_fail(error, GPUFILTER_BAD_FILE,
                       "the TIFF is damaged (its blocks are far larger than its picture)");
    state->block_pitch = tiled ? TIFFTileRowSize64(handle) : TIFFScanlineSize64(handle);
    state->block_bytes = state->by_scanline ? state->block_pitch : decoded;
    // libtiff holds one block as stored, and its converter holds up to four planes of one decoded.
    size_t held = GF_MIN(reader->file->size, gf_multiply_sizes(2, decoded));
    if (state->samples.via_rgba) {
        state->block_bytes =
            4 * (size_t)GF_MIN(state->block_width, (uint32_t)reader->shape.width) * state->block_height;
        held = gf_add_sizes(held, gf_multiply_sizes(4, decoded));
    }
    reader->working_bytes = gf_add_sizes(gf_add_sizes(state->block_bytes, held),
                                         gf_frame_bytes(state->band.shape) + gf_tiff_check_bytes(handle));
    return gf_tiff_check(&state->tiff, state->block_bytes && state->block_width && state->stored_height,
                         error);
}

static bool open_tiff(gf_reader *reader, gf_error *error) {
    if (!gf_new_state(&reader->state, sizeof(tiff_reader), error))
        return false;
    tiff_reader *state = reader->state;
    gf_ifd_source source = {reader->file, .size = reader->file->size};
    if (gf_ifd_start(&source) && gf_tiff_is_camera_raw(&source))
        return gf_tiff_refuse("camera raw", error);
    if (!gf_tiff_find_page(reader, &source, error) ||
        !gf_tiff_open(&state->tiff, reader->file, reader->asked.page ? &source : NULL, "rm", error) ||
        !gf_tiff_describe_samples(reader, state->tiff.handle, &state->samples, error) ||
        !measure_blocks(reader, state, error) ||
        !gf_tiff_read_tags(reader, &source, gf_tiff_is_lab(&state->samples), error))
        return false;
    read_layout(&reader->metadata, state->tiff.handle);
    if (!reader->asked.page)
        gf_tiff_account_for_rest(reader, &source);
    return true;
}

static bool start_decoding(tiff_reader *state, gf_error *error) {
    state->tiff.decoding = true;
    state->block = calloc(1, state->block_bytes);
    if (!state->block || !gf_frame_new(&state->band, state->band.shape, error))
        return gf_fail_memory(error);
    if (!state->samples.via_rgba)
        return true;
    char reason[1024];
    state->converting = TIFFRGBAImageBegin(&state->converter, state->tiff.handle, 1, reason);
    state->converter.req_orientation = state->converter.orientation; // which leaves the rows as stored
    return state->converting || gf_tiff_refuse("a TIFF in this colour model", error);
}

// The part of the picture that one block covers.
typedef struct {
    uint32_t left, top;
    gf_shape shape;
} area;

static bool convert_block(tiff_reader *state, area place) {
    uint32_t *pixels = (void *)state->block;
    state->converter.col_offset = (int)place.left;
    state->converter.row_offset = (int)place.top;
    state->block_pitch = 4 * (size_t)place.shape.width;
    if (!TIFFRGBAImageGet(&state->converter, pixels, (uint32_t)place.shape.width,
                          (uint32_t)place.shape.height))
        return false;
    if (!GF_LITTLE_ENDIAN)
        TIFFSwabArrayOfLong(pixels, (tmsize_t)gf_pixel_count(place.shape));
    return true;
}

static uint32_t block_number(TIFF *handle, area place, uint16_t plane) {
    return TIFFIsTiled(handle) ? TIFFComputeTile(handle, place.left, place.top, 0, plane)
                               : TIFFComputeStrip(handle, place.top, plane);
}

static bool decode_block(tiff_reader *state, area place, uint16_t plane) {
    TIFF *handle = state->tiff.handle;
    if (state->converting)
        return convert_block(state, place);
    if (state->by_scanline)
        return TIFFReadScanline(handle, state->block, place.top, 0) >= 0;
    uint32_t number = block_number(handle, place, plane);
    return (TIFFIsTiled(handle) ? TIFFReadEncodedTile : TIFFReadEncodedStrip)(handle, number, state->block,
                                                                              -1) >= 0;
}

// Takes the failure in `error`. True if reading goes on.
static bool pass_over(gf_reader *reader, tiff_reader *state, area place, gf_error *error) {
    if (error->status != GPUFILTER_BAD_FILE)
        return false;
    gf_set_error(error, error->status, "%s at row %u", error->message, place.top);
    if (!state->damage.status)
        state->damage = *error;
    state->tiff.problem.status = GPUFILTER_OK;
    // Without salvaging, there is no knowing yet whether any of the rest can be read.
    reader->any_pixels |= !reader->asked.salvage && place.shape.height < reader->shape.height;
    return reader->asked.salvage;
}

// Checks each strip or tile that starts here. The converter reads all the planes at once.
static bool check_blocks(gf_reader *reader, tiff_reader *state, area place, bool *sound, gf_error *error) {
    TIFF *handle = state->tiff.handle;
    bool planes = gf_tiff_short(handle, TIFFTAG_PLANARCONFIG) == PLANARCONFIG_SEPARATE;
    int count = planes ? GF_MIN(state->samples.used, gf_tiff_short(handle, TIFFTAG_SAMPLESPERPIXEL)) : 1;
    *sound = true;
    for (int plane = 0; *sound && plane < count; plane++)
        *sound = gf_tiff_check_block(reader, handle, block_number(handle, place, (uint16_t)plane), error);
    return *sound || pass_over(reader, state, place, error);
}

static uint8_t *row_of(const tiff_reader *state, area place, int y) {
    return gf_row(state->band.pixels, (int)place.top + y) +
           (size_t)place.left * (size_t)gf_pixel_bytes(place.shape);
}

static bool read_area(gf_reader *reader, tiff_reader *state, area place, gf_error *error) {
    bool readable = !state->strip_is_lost;
    if (place.top % state->stored_height == 0) {
        if (!check_blocks(reader, state, place, &readable, error))
            return false;
        readable |= !state->converting; // the codecs give the rows before the damage, and then fail
    }
    for (int plane = 0; readable && plane < (state->samples.planes ? state->samples.used : 1); plane++) {
        // A codec that only warns has found its place again, as a fax does at each line.
        readable = decode_block(state, place, (uint16_t)plane);
        if (!gf_tiff_check(&state->tiff, readable, error) && !pass_over(reader, state, place, error))
            return false;
        for (int y = 0; readable && y < place.shape.height; y++)
            gf_tiff_unpack(&state->samples, place.shape, plane, state->block + (size_t)y * state->block_pitch,
                           row_of(state, place, y));
    }
    for (int y = 0; y < place.shape.height; y++)
        if (readable)
            gf_tiff_finish_row(&state->samples, place.shape, row_of(state, place, y));
        else // as the decoder fills in
            memset(row_of(state, place, y), gf_has_alpha(place.shape) ? 0 : 0x80,
                   (size_t)gf_row_bytes(place.shape));
    state->strip_is_lost = !readable;
    reader->any_pixels |= readable;
    return true;
}

static bool read_band(gf_reader *reader, tiff_reader *state, int top, gf_error *error) {
    gf_shape shape = reader->shape;
    area place = {.top = (uint32_t)top, .shape = shape};
    place.shape.height = GF_MIN((int)state->block_height, shape.height - top);
    state->band.pixels.span = (gf_span){top, top + place.shape.height};
    for (int64_t left = 0; left < shape.width; left += state->block_width) {
        place.left = (uint32_t)left;
        place.shape.width = (int)GF_MIN(state->block_width, shape.width - left);
        if (!read_area(reader, state, place, error))
            return false;
    }
    return true;
}

static bool read_tiff(gf_reader *reader, gf_strip rows, gf_error *error) {
    tiff_reader *state = reader->state;
    if (!state->block && !start_decoding(state, error))
        return false;
    for (int y = rows.span.top; y < rows.span.bottom; y++) {
        if (y % (int)state->block_height == 0 && !read_band(reader, state, y, error))
            return false;
        gf_copy_rows(rows, state->band.pixels, (gf_span){y, y + 1}, reader->shape);
    }
    // A failure ends salvaging, so it waits for the last row.
    if (rows.span.bottom < reader->shape.height)
        return true;
    if (!gf_tiff_check_range(&state->samples.numbers, error))
        return false;
    if (!state->damage.status)
        return true;
    *error = state->damage;
    return false;
}

static void close_tiff(gf_reader *reader) {
    tiff_reader *state = reader->state;
    if (state->converting)
        TIFFRGBAImageEnd(&state->converter);
    gf_tiff_close(&state->tiff);
    free(state->block);
    gf_frame_free(&state->band);
}

const gf_reader_ops gf_tiff_reader = {open_tiff, read_tiff, close_tiff};
