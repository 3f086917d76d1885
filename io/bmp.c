// BMP reading, and BMP and TGA writing, through stb.
#include "io/codec.h"
#include "io/stb.h"
#include <math.h>
#include <string.h>

enum { DENSITY_OFFSET = 38 };

static int read_bytes(void *file, char *data, int size) {
    return (int)fread(data, 1, (size_t)size, file);
}

static void skip_bytes(void *file, int count) {
    fseek(file, count, SEEK_CUR);
}

static int at_end(void *file) {
    return feof((FILE *)file);
}

static const stbi_io_callbacks callbacks = {read_bytes, skip_bytes, at_end};

// stb_image reads zeros past a file's end, so the length is checked here.
static bool is_complete(const gf_reader *reader) {
    uint8_t header[30];
    if (!gf_read_at(reader->file, 0, header, sizeof header))
        return false;
    uint64_t bits = gf_get(header + (gf_get(header + 14, 4, false) == 12 ? 24 : 28), 2, false);
    uint64_t row = GF_CEIL_DIV(bits * (uint64_t)reader->shape.width, 8);
    return gf_get(header + 10, 4, false) + GF_ROUND_UP(row, 4) * (uint64_t)(reader->shape.height - 1) + row <=
           reader->file_bytes;
}

static bool open_bmp(gf_reader *reader, gf_error *error) {
    uint8_t header[DENSITY_OFFSET + 8];
    bool modern = gf_read_at(reader->file, 0, header, sizeof header) && gf_get(header + 14, 4, false) >= 40;
    uint32_t compression = modern ? gf_get(header + 30, 4, false) : 0;
    if (compression != 0 && compression != 3)
        return gf_fail(error, GPUFILTER_UNSUPPORTED,
                       "compressed BMP cannot be read; convert it to PNG first");
    int width, height, channels;
    if (!stbi_info_from_callbacks(&callbacks, reader->file, &width, &height, &channels))
        return gf_fail(error, GPUFILTER_BAD_FILE, "the BMP's header is damaged");
    // Rows stored from the top have a negative height.
    if (!gf_reader_set_shape(reader, (uint32_t)width, (uint64_t)llabs(height), channels, 8, error))
        return false;
    reader->whole = true;
    reader->working_bytes = 4 * gf_pixel_count(reader->shape);
    if (reader->working_bytes > INT32_MAX)
        return gf_fail(error, GPUFILTER_LIMIT,
                       "a BMP of over 536 megapixels cannot be read; convert it to PNG first");
    if (modern && gf_get(header + DENSITY_OFFSET, 4, false) && gf_get(header + DENSITY_OFFSET + 4, 4, false))
        reader->metadata.density =
            (gf_density){GF_METRES_PER_INCH * gf_get(header + DENSITY_OFFSET, 4, false),
                         GF_METRES_PER_INCH * gf_get(header + DENSITY_OFFSET + 4, 4, false), true};
    return true;
}

static bool read_bmp(gf_reader *reader, gf_strip rows, gf_error *error) {
    bool complete = is_complete(reader);
    reader->any_pixels = !complete;
    if (!complete && !reader->salvage)
        return gf_fail_truncated(error);
    gf_shape shape = reader->shape;
    int width, height, channels;
    rewind(reader->file);
    uint8_t *pixels =
        stbi_load_from_callbacks(&callbacks, reader->file, &width, &height, &channels, shape.channels);
    reader->any_pixels = pixels && width == shape.width && height == shape.height;
    if (reader->any_pixels)
        gf_copy_rows(rows, (gf_strip){pixels, (size_t)gf_row_bytes(shape), rows.span}, rows.span, shape);
    stbi_image_free(pixels);
    if (reader->any_pixels)
        return complete || gf_fail_truncated(error);
    const char *reason = pixels ? "it changed while being read" : stbi_failure_reason();
    return !strcmp(reason, "outofmem")
               ? gf_fail_memory(error)
               : gf_fail(error, GPUFILTER_BAD_FILE, "the BMP is damaged (%s)", reason);
}

const gf_reader_ops gf_bmp_reader = {open_bmp, read_bmp, NULL};

typedef struct {
    FILE *file;
    gf_error *error;
    bool ok;
} sink;

static void write_bytes(void *user, void *data, int size) {
    sink *to = user;
    to->ok = to->ok && gf_write(to->file, data, (size_t)size, to->error);
}

static bool write_with(int (*encode)(stbi_write_func *, void *, int, int, int, const void *),
                       const gf_writer *writer, gf_strip rows, gf_error *error) {
    sink to = {writer->file, error, true};
    gf_shape shape = writer->shape;
    return encode(write_bytes, &to, shape.width, shape.height, shape.channels, rows.data)
               ? to.ok
               : gf_fail_memory(error);
}

static bool write_bmp(gf_writer *writer, gf_strip rows, gf_error *error) {
    gf_density density = writer->metadata->density;
    if (!write_with(stbi_write_bmp_to_func, writer, rows, error))
        return false;
    if (!density.per_inch)
        return true;
    uint8_t field[8];
    gf_put(field, 4, false, (uint32_t)lround(GF_MIN(density.x / GF_METRES_PER_INCH, INT32_MAX)));
    gf_put(field + 4, 4, false, (uint32_t)lround(GF_MIN(density.y / GF_METRES_PER_INCH, INT32_MAX)));
    return gf_seek(writer->file, DENSITY_OFFSET, error) && gf_write(writer->file, field, sizeof field, error);
}

static bool write_tga(gf_writer *writer, gf_strip rows, gf_error *error) {
    return write_with(stbi_write_tga_to_func, writer, rows, error);
}

const gf_writer_ops gf_bmp_writer = {.channels = {0, 3, 4, 3, 4},
                                     .max_depth = 8,
                                     .max_side = GF_MAX_SIDE,
                                     .whole_bytes_per_pixel = 1,
                                     .write = write_bmp};
const gf_writer_ops gf_tga_writer = {.channels = {0, 1, 2, 3, 4},
                                     .max_depth = 8,
                                     .max_side = UINT16_MAX,
                                     .whole_bytes_per_pixel = 1,
                                     .write = write_tga};
