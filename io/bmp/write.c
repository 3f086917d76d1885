// BMP and TGA writing, through stb except for palettes.
#include "io/bmp/stb.h"
#include "io/codec.h"
#include <math.h>

enum { FILE_HEADER = 14, INFO_HEADER = 40, DENSITY_OFFSET = 38 };

typedef struct {
    gf_file *file;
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

// The rows are packed where they lie. Windows has no 2-bit form.
static bool write_indexed(const gf_writer *writer, gf_strip rows, gf_error *error) {
    const gf_palette *palette = writer->palette;
    gf_shape shape = writer->shape;
    int bits = palette->bits == 2 ? 4 : palette->bits;
    size_t row_bytes = GF_CEIL_DIV((size_t)shape.width * (size_t)bits, 8), pitch = GF_ROUND_UP(row_bytes, 4),
           start = FILE_HEADER + INFO_HEADER + 4 * (size_t)palette->count,
           size = pitch * (size_t)shape.height;
    uint8_t header[FILE_HEADER + INFO_HEADER + 4 * 256] = "BM";
    const size_t fields[] = {start + size,
                             0,
                             start,
                             INFO_HEADER,
                             (size_t)shape.width,
                             (size_t)shape.height,
                             1 | (size_t)bits << 16,
                             0,
                             size,
                             0,
                             0,
                             (size_t)palette->count};
    for (size_t i = 0; i < GF_COUNT(fields); i++)
        gf_put(header + 2 + 4 * i, 4, false, fields[i]);
    for (int i = 0; i < 3 * palette->count; i++)
        header[FILE_HEADER + INFO_HEADER + i / 3 * 4 + i % 3] = gf_palette_level(palette, i / 3, 2 - i % 3);
    bool ok = gf_write(writer->file, header, start, error);
    for (int y = shape.height - 1; ok && y >= 0; y--) {
        gf_pack_indices(gf_row(rows, y), shape.width, bits, gf_row(rows, y));
        ok = gf_write(writer->file, gf_row(rows, y), row_bytes, error) &&
             gf_write(writer->file, "\0\0", pitch - row_bytes, error);
    }
    return ok;
}

static bool write_bmp(gf_writer *writer, gf_strip rows, gf_error *error) {
    gf_density density = writer->metadata->density;
    if (!(writer->palette ? write_indexed(writer, rows, error)
                          : write_with(stbi_write_bmp_to_func, writer, rows, error)))
        return false;
    if (!density.per_inch)
        return true;
    uint8_t field[8];
    gf_put(field, 4, false, (uint32_t)lround(GF_MIN(density.x / GF_METRES_PER_INCH, INT32_MAX)));
    gf_put(field + 4, 4, false, (uint32_t)lround(GF_MIN(density.y / GF_METRES_PER_INCH, INT32_MAX)));
    writer->file->position = DENSITY_OFFSET;
    return gf_write(writer->file, field, sizeof field, error);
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
