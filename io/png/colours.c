// Writes a picture as a palette PNG, for --colors.
#include "io/png/libpng.h"
#include "io/quantiser.h"

#include <stdlib.h>

// Those with alpha go first, since the list of alphas ends with the last of them.
static void put_alphas_first(gf_palette *palette, uint8_t *indices, size_t count) {
    gf_palette before = *palette;
    uint8_t places[256];
    for (int opaque = 0, place = 0; opaque < 2; opaque++)
        for (int i = 0; i < before.count; i++)
            if ((gf_palette_level(&before, i, 3) == 255) == opaque) {
                memcpy(palette->colours[place], before.colours[i], sizeof *before.colours);
                places[i] = (uint8_t)place++;
            }
    for (size_t i = 0; i < count; i++)
        indices[i] = places[indices[i]];
}

bool gf_png_write_with_palette(const gf_writer *writer, gf_strip frame, gf_error *error) {
    gf_quantising how = {{writer->shape, frame}, .dither = GF_DITHER_SMOOTH, .most = writer->options->colors};
    gf_palette palette;
    gf_writer indexed = *writer;
    size_t count = gf_pixel_count(writer->shape);
    uint8_t *indices = malloc(count);
    void *libpng = NULL;
    bool ok = (indices || gf_fail_memory(error)) &&
              (gf_index_exactly(&how, &palette, indices) || gf_quantise(&how, &palette, indices, error));
    if (ok) {
        put_alphas_first(&palette, indices, count);
        palette.bits = palette.bits > 4 ? 8 : palette.bits == 3 ? 4 : palette.bits;
        indexed.shape.channels = 1;
        indexed.palette = &palette;
        ok = gf_libpng_write(&libpng, &indexed, (gf_strip){indices, (size_t)writer->shape.width, frame.span},
                             error);
    }
    gf_libpng_close(libpng);
    free(indices);
    return ok;
}
