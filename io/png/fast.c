// ISA-L inflates, since it is as fast as libdeflate on photos and can stream.
#include "io/png/fast.h"
#include "kernels/png/row_filters.h"

#include "io/png/unfilter.h"
#include <isa-l/igzip_lib.h>
#include <libdeflate.h>
#include <stdlib.h>
#include <string.h>

enum { LONGEST_ROW = 64 << 10, CHUNK_HEADER = 8, LARGEST_WINDOW = 32 << 10 };

struct gf_fast_png {
    gf_file *file;
    gf_png_layout layout;
    bool in_chunk;
    uint32_t chunk_left, crc;
    int next_row;
    gf_filtered_band band;
    struct inflate_state inflater;
    uint8_t buffers[]; // the band's filtered rows, the row above, and its rows, all between margins
};

static size_t pitch_for(size_t row_bytes) {
    return GF_ROUND_UP(row_bytes, 64) + 2 * (size_t)GF_UNFILTER_MARGIN;
}

static size_t buffer_bytes(size_t row_bytes) {
    return (2 * GF_UNFILTER_ROWS + 2) * pitch_for(row_bytes);
}

// A colour key and gray of under 8 bits are rare, or quick as they are.
size_t gf_fast_png_bytes(const gf_png_layout *layout) {
    size_t row_bytes = (size_t)gf_row_bytes(layout->shape);
    bool suits = !layout->has_key && (!layout->index_bits || gf_colours(layout->shape) > 1);
    return suits && row_bytes <= LONGEST_ROW ? sizeof(gf_fast_png) + buffer_bytes(row_bytes) : 0;
}

gf_fast_png *gf_fast_png_new(gf_file *file, const gf_png_layout *layout) {
    int row_bytes = gf_png_stored_row_bytes(layout);
    size_t pitch = pitch_for((size_t)row_bytes);
    gf_fast_png *png = calloc(1, sizeof *png + buffer_bytes((size_t)row_bytes));
    if (!png)
        return NULL;
    png->file = file;
    png->layout = *layout;
    png->band = (gf_filtered_band){png->buffers + GF_UNFILTER_MARGIN,
                                   png->buffers + GF_UNFILTER_MARGIN + (GF_UNFILTER_ROWS + 1) * pitch, pitch,
                                   row_bytes, GF_CEIL_DIV(gf_png_stored_bits(layout), 8)};
    isal_inflate_init(&png->inflater);
    png->inflater.crc_flag = ISAL_ZLIB;
    file->position = layout->first_chunk;
    return png;
}

// zlib may refuse a match from beyond the window that the stream declares, which ISA-L never does.
static bool window_holds_every_match(gf_fast_png *png) {
    uint8_t start[CHUNK_HEADER + 1];
    if (!gf_read_at(png->file, png->layout.first_chunk, start, sizeof start) || !gf_get(start, 4, true))
        return false;
    uint64_t window = (uint64_t)256 << (start[CHUNK_HEADER] >> 4),
             all = (uint64_t)png->layout.shape.height * ((uint64_t)png->band.row_bytes + 1);
    return window == LARGEST_WINDOW || (window < LARGEST_WINDOW && window >= all);
}

static void consume(gf_fast_png *png, const uint8_t *data, size_t size) {
    png->crc = size ? libdeflate_crc32(png->crc, data, size) : png->crc;
    png->chunk_left -= (uint32_t)size;
    png->file->position += size;
}

static size_t peek_in_chunk(gf_fast_png *png, const uint8_t **data) {
    size_t size = png->chunk_left ? gf_peek(png->file, data) : 0;
    return GF_MIN(size, png->chunk_left);
}

static bool leave_chunk(gf_fast_png *png) {
    const uint8_t *data;
    for (size_t size; (size = peek_in_chunk(png, &data));)
        consume(png, data, size);
    uint8_t crc[4];
    gf_error unheard;
    return !png->chunk_left && gf_read(png->file, crc, sizeof crc, &unheard) &&
           gf_get(crc, 4, true) == png->crc;
}

static bool enter_next_chunk(gf_fast_png *png) {
    uint8_t header[CHUNK_HEADER];
    gf_error unheard;
    if (!(png->in_chunk ? leave_chunk(png) : window_holds_every_match(png)) ||
        !gf_read(png->file, header, sizeof header, &unheard))
        return false;
    png->in_chunk = true;
    png->chunk_left = gf_get(header, 4, true);
    png->crc = libdeflate_crc32(0, header + 4, 4);
    return !memcmp(header + 4, "IDAT", 4) && png->chunk_left <= INT32_MAX;
}

// Until the room is full or the stream has ended. Returns how much room is left, or -1.
static long inflate_into(gf_fast_png *png, uint8_t *room, size_t size) {
    struct inflate_state *inflater = &png->inflater;
    inflater->next_out = room;
    inflater->avail_out = (uint32_t)size;
    while (inflater->avail_out && inflater->block_state != ISAL_BLOCK_FINISH) {
        const uint8_t *data = room;
        size_t given = peek_in_chunk(png, &data), before = inflater->avail_out;
        inflater->next_in = (uint8_t *)data;
        inflater->avail_in = (uint32_t)given;
        // At the stream's end it hands back what it read ahead, perhaps from an earlier chunk.
        if ((png->in_chunk && isal_inflate(inflater) != ISAL_DECOMP_OK) || inflater->avail_in > given)
            return -1;
        consume(png, data, given - inflater->avail_in);
        bool stalled = inflater->avail_in == given && inflater->avail_out == before &&
                       inflater->block_state != ISAL_BLOCK_FINISH;
        if (stalled && (png->chunk_left || !enter_next_chunk(png)))
            return -1;
    }
    return inflater->avail_out;
}

static bool has_known_filters(const gf_filtered_band *band) {
    for (size_t y = 0; y < (size_t)band->count; y++)
        if (band->filtered[y * ((size_t)band->row_bytes + 1)] > GF_FILTER_PAETH)
            return false;
    return true;
}

static bool read_band(gf_fast_png *png, bool only_checks) {
    gf_filtered_band *band = &png->band;
    int rows_left = png->layout.shape.height - png->next_row;
    bool last = rows_left <= GF_UNFILTER_ROWS;
    band->count = GF_MIN(rows_left, GF_UNFILTER_ROWS);
    memcpy(band->rows - band->pitch, band->rows + (GF_UNFILTER_ROWS - 1) * band->pitch,
           (size_t)band->row_bytes);
    // The last has a byte to spare, which the stream must end without filling.
    size_t size = (size_t)band->count * ((size_t)band->row_bytes + 1) + last;
    return inflate_into(png, (uint8_t *)band->filtered, size) == last && (!last || leave_chunk(png)) &&
           (only_checks ? has_known_filters(band) : gf_unfilter(band, gf_best_isa()));
}

GF_INLINE void look_up(const gf_png_layout *layout, int bits, int channels, const uint8_t *restrict stored,
                       uint8_t *restrict row) {
    for (size_t x = 0, width = (size_t)layout->shape.width; x < width; x++) {
        size_t bit = x * (size_t)bits;
        int index = stored[bit / 8] >> (8 - bits - (int)(bit % 8)) & ((1 << bits) - 1);
        memcpy(row + x * (size_t)channels, layout->palette[index], (size_t)channels);
    }
}

static void unpack(const gf_png_layout *layout, const uint8_t *restrict stored, uint8_t *restrict row) {
    gf_shape shape = layout->shape;
    if (layout->index_bits && gf_has_alpha(shape))
        look_up(layout, layout->index_bits, 4, stored, row);
    else if (layout->index_bits == 8)
        look_up(layout, 8, 3, stored, row);
    else if (layout->index_bits)
        look_up(layout, layout->index_bits, 3, stored, row);
    else if (shape.depth == 8)
        memcpy(row, stored, (size_t)gf_row_bytes(shape));
    else
        for (int i = 0, count = gf_row_samples(shape); i < count; i++)
            gf_store_sample(row, i, 16, (uint32_t)(stored[2 * i] << 8 | stored[2 * i + 1]));
}

bool gf_fast_png_read(gf_fast_png *png, uint8_t *row) {
    size_t in_band = (size_t)png->next_row % GF_UNFILTER_ROWS;
    if (!in_band && !read_band(png, !row))
        return false;
    if (row)
        unpack(&png->layout, png->band.rows + in_band * png->band.pitch, row);
    png->next_row++;
    return true;
}
