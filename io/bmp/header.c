#include "io/bmp/header.h"
#include "io/trailer.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

// The sizes of the headers. Each of Windows' extends the one before; OS/2's second may stop after any field.
enum { FILE_HEADER = 14, CORE = 12, INFO = 40, WITH_MASKS = 52, WITH_ALPHA = 56, V4 = 108, V5 = 124 };
// Where their fields are.
enum {
    WIDTH = 4,
    HEIGHT = 8,
    BITS = 14,
    COMPRESSION = 16,
    DENSITY = 24,
    COLOURS_USED = 32,
    MASKS = 40,
    COLOUR_SPACE = 56,
    ENDPOINTS = 60,
    GAMMAS = 96,
    PROFILE_OFFSET = 112,
    PROFILE_SIZE = 116,
};
enum { PLAIN, RLE8, RLE4, BIT_FIELDS, HOLDS_JPEG, HOLDS_PNG, ALPHA_BIT_FIELDS };
enum { CALIBRATED = 0, LINKED = 0x4C494E4B, EMBEDDED = 0x4D424544 };

// Any version, laid out as the last. The fields that it lacks are zero.
typedef struct {
    uint8_t bytes[V5];
    uint32_t size;
    uint64_t end; // in the file, with any masks that follow it
} info_header;

static uint32_t field(const info_header *info, int at) {
    return gf_get(info->bytes + at, 4, false);
}

static bool is_os2(const info_header *info) {
    return info->size != INFO && info->size != WITH_MASKS && info->size != WITH_ALPHA && info->size < V4;
}

static bool read_info(gf_file *file, info_header *info, gf_error *error) {
    if (!gf_read(file, info->bytes, 4, error))
        return false;
    info->size = field(info, 0);
    if (info->size < CORE || info->size > V5)
        return gf_fail_bmp(error, "its header has an unknown size");
    if (!gf_read(file, info->bytes + 4, info->size - 4, error))
        return false;
    if (info->size == CORE) { // its sides are of 16 bits
        memcpy(info->bytes + BITS, info->bytes + 10, 2);
        gf_put(info->bytes + HEIGHT, 4, false, gf_get(info->bytes + 6, 2, false));
        gf_put(info->bytes + WIDTH, 4, false, gf_get(info->bytes + 4, 2, false));
    }
    if (is_os2(info))
        memset(info->bytes + INFO, 0, V5 - INFO);
    uint32_t compression = is_os2(info) ? PLAIN : field(info, COMPRESSION);
    uint32_t needed = compression == BIT_FIELDS         ? WITH_MASKS
                      : compression == ALPHA_BIT_FIELDS ? WITH_ALPHA
                                                        : 0;
    info->end = FILE_HEADER + GF_MAX(info->size, needed);
    return needed <= info->size || gf_read(file, info->bytes + info->size, needed - info->size, error);
}

static bool refuse(const char *what, gf_error *error) {
    return gf_fail(error, GPUFILTER_UNSUPPORTED, "a BMP %s cannot be read; convert it to PNG first", what);
}

static bool check_coding(const info_header *info, int bits, gf_error *error) {
    uint32_t compression = field(info, COMPRESSION);
    if (is_os2(info) && compression > RLE4)
        return refuse("with OS/2's Huffman or 24-bit run-length coding", error);
    if (compression == HOLDS_JPEG || compression == HOLDS_PNG)
        return refuse("that wraps a JPEG or PNG", error);
    if (compression > ALPHA_BIT_FIELDS)
        return refuse("with this compression", error);
    if (bits == 64)
        return refuse("of 64 bits", error);
    bool fits = compression == RLE8    ? bits == 8
                : compression == RLE4  ? bits == 4
                : compression == PLAIN ? bits && bits <= 32 && (8 % bits == 0 || bits % 8 == 0)
                                       : bits == 16 || bits == 24 || bits == 32;
    return fits || gf_fail_bmp(error, "its header has a wrong number of bits");
}

static bool read_fields(const info_header *info, gf_bmp_header *header, gf_error *error) {
    uint32_t masks[4] = {0xFF0000, 0xFF00, 0xFF, header->bits == 32 ? 0xFF000000 : 0};
    if (header->bits == 16)
        memcpy(masks, (uint32_t[]){0x7C00, 0x3E0, 0x1F, field(info, MASKS + 12) & 0x8000}, sizeof masks);
    bool given = field(info, COMPRESSION) != PLAIN;
    header->alpha_is_guessed = !given && header->bits == 32;
    for (int c = 0; c < 4; c++) {
        uint32_t mask = (given ? field(info, MASKS + 4 * c) : masks[c]) & UINT32_MAX >> (32 - header->bits);
        gf_bit_field found = {mask ? __builtin_ctz(mask) : 0, __builtin_popcount(mask)};
        if (mask >> found.shift != (UINT64_C(1) << found.bits) - 1)
            return gf_fail_bmp(error, "a colour's mask has a gap");
        header->fields[c] = found;
    }
    return header->fields[0].bits || header->fields[1].bits || header->fields[2].bits ||
           gf_fail_bmp(error, "its colours have no masks");
}

// The pixels' offset bounds the palette, which is often shorter than the header says. The rest is black.
static bool read_palette(gf_file *file, const info_header *info, gf_bmp_header *header, gf_error *error) {
    size_t entry_bytes = info->size == CORE ? 3 : 4;
    uint64_t count = GF_MIN((header->pixels_at - info->end) / entry_bytes, 1U << header->bits);
    for (size_t i = 0; i < count; i++) {
        uint8_t entry[4];
        if (!gf_read(file, entry, entry_bytes, error))
            return false;
        memcpy(header->palette[i], (uint8_t[]){entry[2], entry[1], entry[0]}, 3);
        gf_palette_set(&header->offered, (int)i, header->palette[i], 255);
    }
    header->offered.count = (int)count;
    header->offered.bits = header->bits;
    return count || gf_fail_bmp(error, "it has no palette");
}

static void read_calibration(gf_reader *reader, const info_header *info) {
    gf_colour_tags *colour = &reader->metadata.colour;
    double xy[8] = {0.3127, 0.329}, white[3] = {0};
    int primaries = 0, normalised = 0;
    for (int c = 0; c < 3; c++) {
        double xyz[3], sum = 0;
        for (int i = 0; i < 3; i++) {
            xyz[i] = ldexp(field(info, ENDPOINTS + 12 * c + 4 * i), -30);
            sum += xyz[i];
            white[i] += xyz[i];
        }
        if (xyz[1] == 0)
            break;
        primaries++;
        normalised += fabs(sum - 1) < 0.01;
        xy[2 + 2 * c] = xyz[0] / sum;
        xy[3 + 2 * c] = xyz[1] / sum;
    }
    // Most writers store chromaticities where XYZ belongs. Those say nothing of white, which stays D65.
    for (int i = 0; i < 2 && primaries == 3 && normalised < 3; i++)
        xy[i] = white[i] / (white[0] + white[1] + white[2]);
    if (primaries == 3)
        memcpy(colour->chromaticities, xy, sizeof xy);
    // Some store the display's 2.2, and some its reciprocal.
    uint32_t green = field(info, GAMMAS + 4);
    double gamma = ldexp(green, -16);
    if (gamma >= 0.1 && gamma <= 10)
        colour->gamma = GF_MIN(gamma, 1 / gamma);
    if (field(info, GAMMAS) != green || field(info, GAMMAS + 8) != green)
        gf_lose_named(&reader->losses, GF_PART_COLOUR, "a gamma for each channel");
}

static bool read_colour(gf_reader *reader, const info_header *info, gf_bmp_header *header, gf_error *error) {
    uint32_t space = field(info, COLOUR_SPACE), size = field(info, PROFILE_SIZE);
    uint64_t at = FILE_HEADER + (uint64_t)field(info, PROFILE_OFFSET);
    if (space == CALIBRATED)
        read_calibration(reader, info);
    if (space != LINKED && space != EMBEDDED)
        return true;
    if (!size || at + size > reader->file->size) {
        gf_lose_named(&reader->losses, GF_PART_COLOUR, "an unreadable profile");
        return true;
    }
    header->profile_at = at;
    header->profile_end = at + size;
    if (space == LINKED) {
        gf_lose_named(&reader->losses, GF_PART_COLOUR, "a link to a profile");
        return true;
    }
    gf_bytes *icc = &reader->metadata.icc;
    return gf_bytes_append(icc, NULL, size, error) &&
           (gf_read_at(reader->file, at, icc->data, size) || gf_fail_truncated(error));
}

// The first byte from `start` that is neither padding nor the profile, or `end`.
static uint64_t next_unknown(gf_reader *reader, const gf_bmp_header *header, uint64_t start, uint64_t end) {
    uint64_t at = gf_skip_padding(reader->file, start, end);
    if (at >= header->profile_at && at < header->profile_end)
        return gf_skip_padding(reader->file, header->profile_end, end);
    return at;
}

// With true colour, a palette is only a hint for old displays.
static void account_for_gap(gf_reader *reader, const info_header *info, const gf_bmp_header *header) {
    enum { REPEATED_MASKS = 16 }; // which Windows puts after the long headers too
    uint64_t colours = GF_MAX(field(info, COLOURS_USED), header->bits <= 8 ? 1U << header->bits : 0);
    uint64_t end = GF_MIN(header->pixels_at, reader->file->size);
    if (next_unknown(reader, header, info->end + REPEATED_MASKS + 4 * colours, end) < end)
        gf_lose_named(&reader->losses, GF_PART_OTHER, "data before the pixels");
}

void gf_bmp_account_for_end(gf_reader *reader, const gf_bmp_header *header, uint64_t pixels_end) {
    gf_account_for_trailer(reader, next_unknown(reader, header, pixels_end, reader->file->size),
                           reader->file->size);
}

static bool set_shape(gf_reader *reader, const info_header *info, gf_bmp_header *header, gf_error *error) {
    int64_t width = (int32_t)field(info, WIDTH), height = (int32_t)field(info, HEIGHT);
    if (width < 0)
        return gf_fail_bmp(error, "its width is negative");
    int depth = 8;
    for (int c = 0; c < 4; c++)
        depth = header->fields[c].bits > 8 ? 16 : depth;
    for (int c = 0; c < 4; c++)
        if (header->fields[c].bits > 16)
            gf_lose(&reader->losses, GF_PART_DEPTH);
    header->top_down = height < 0;
    header->row_bytes = GF_CEIL_DIV((uint64_t)width * (uint64_t)header->bits, 8);
    header->pitch = GF_ROUND_UP(header->row_bytes, 4);
    return gf_reader_set_shape(reader, (uint64_t)width, (uint64_t)llabs(height),
                               reader->asked.indices    ? 1
                               : header->fields[3].bits ? 4
                                                        : 3,
                               depth, error);
}

bool gf_bmp_read_header(gf_reader *reader, gf_bmp_header *header, gf_error *error) {
    uint8_t start[FILE_HEADER];
    info_header info = {0};
    if (!gf_read(reader->file, start, sizeof start, error) || !read_info(reader->file, &info, error))
        return false;
    header->pixels_at = gf_get(start + 10, 4, false);
    header->bits = (int)gf_get(info.bytes + BITS, 2, false);
    header->run_length = field(&info, COMPRESSION) == RLE8 || field(&info, COMPRESSION) == RLE4;
    if (!check_coding(&info, header->bits, error))
        return false;
    if (header->pixels_at < info.end)
        return gf_fail_bmp(error, "its pixels start inside its header");
    if (!(header->bits > 8 ? read_fields(&info, header, error)
                           : read_palette(reader->file, &info, header, error)))
        return false;
    if (!set_shape(reader, &info, header, error) || !read_colour(reader, &info, header, error))
        return false;
    reader->palette = header->bits <= 8 ? &header->offered : NULL;
    for (int i = 0; reader->asked.indices && i < 256; i++)
        header->palette[i][0] = (uint8_t)i;
    uint32_t across = field(&info, DENSITY), down = field(&info, DENSITY + 4);
    if (across && down)
        reader->metadata.density = (gf_density){GF_METRES_PER_INCH * across, GF_METRES_PER_INCH * down, true};
    account_for_gap(reader, &info, header);
    return true;
}
