#include "filters/bands.h"

// The first tap is at place `lead`, and the rest follow `spacing` apart. Word k of an entry starts
// `starts[k]` places after the entry's own.
typedef struct {
    int taps, spacing, lead;
    int words, entry_words, starts[4];
} band_layout;

static int32_t *pack_band(int32_t *out, const int32_t *weights, uint32_t scale, band_layout band, int bytes) {
    for (int byte = 0; byte < bytes; byte++, out += band.words)
        for (int tap = 0; tap < band.taps; tap++)
            for (int i = 0; i < 4 * band.entry_words; i++) {
                int word =
                    (band.lead + tap * band.spacing - i % 4 - band.starts[i / 4]) * band.entry_words + i / 4;
                if (word >= 0 && word < band.words)
                    out[word] |= (int32_t)(((uint32_t)weights[tap] * scale >> 8 * byte & 255) << 8 * (i % 4));
            }
    return out;
}

int32_t *gf_pack_band_across(int32_t *out, const int32_t *weights, gf_shape shape, int radius, int bytes) {
    int spacing = gf_pixel_bytes(shape), lead = 31 + gf_halo_bytes(shape, radius) - radius * spacing,
        words = gf_band_words_across(gf_steps_across(shape, radius));
    return pack_band(out, weights, 1, (band_layout){2 * radius + 1, spacing, lead, words, 2, {0, 16}}, bytes);
}

static int32_t *pack_band_down(int32_t *table, uint32_t scale, int radius, int bytes) {
    int taps = 2 * radius + 1, words = gf_band_words_down(gf_steps_down(radius));
    return pack_band(table + gf_bands_offset(taps), table, scale,
                     (band_layout){taps, 1, GF_BAND_LEAD_DOWN, words, 4, {0, -8, 16, 8}}, bytes);
}

size_t gf_narrow_table_bytes(gf_shape shape, int radius, int weight_bytes) {
    int both =
        gf_band_words_down(gf_steps_down(radius)) + gf_band_words_across(gf_steps_across(shape, radius));
    return sizeof(int32_t) * (size_t)(gf_bands_offset(2 * radius + 1) + weight_bytes * both);
}

void gf_pack_narrow_bands(int32_t *table, gf_shape shape, int radius, int weight_bytes) {
    gf_pack_band_across(pack_band_down(table, 1, radius, weight_bytes), table, shape, radius, weight_bytes);
}

gf_launch gf_cover_with_narrow_bands(const gf_work *work, gf_kernel small, gf_kernel any) {
    int radius = gf_blur_radius(work), bytes = gf_tile_width(work, GF_BLUR_TILE_BYTES);
    if (radius <= GF_SMALL_BLUR_RADIUS && work->card.has_tensor_cores)
        return gf_cover(work, small, gf_row_bytes(work->to), GF_TILE_BYTES, GF_SMALL_BLUR_ROWS,
                        GF_SMALL_BLUR_SHARED);
    return gf_cover(work, any, gf_row_bytes(work->to), bytes, GF_TILE_ROWS,
                    2 * GF_TILE_ROWS * (bytes + 2 * gf_halo_bytes(work->from, radius)));
}

bool gf_suits_planes(gf_shape shape, int radius) {
    return (gf_has_alpha(shape) || shape.depth == 16) && radius <= GF_PLANE_RADIUS;
}

size_t gf_plane_table_bytes(int radius) {
    return sizeof(int32_t) * (size_t)(gf_bands_offset(2 * radius + 1) +
                                      2 * GF_PLANE_WEIGHT_BYTES * gf_band_words_down(gf_steps_down(radius))) +
           sizeof(gf_plane_mean);
}

void gf_pack_plane_bands(int32_t *table, gf_shape shape, int radius, uint32_t unit) {
    // Where the tile starts a pixel early, the taps come a place later.
    int lead = GF_BAND_LEAD_DOWN + gf_plane_left_halo(radius) - radius;
    band_layout across = {2 * radius + 1, 1, lead, gf_band_words_down(gf_steps_down(radius)), 4,
                          {0, 16, -8, 8}};
    int32_t *after_down = pack_band_down(table, 2, radius, GF_PLANE_WEIGHT_BYTES);
    uint32_t divisor = gf_has_alpha(shape) ? 255 * unit : unit;
    gf_plane_mean *mean = (gf_plane_mean *)pack_band(after_down, table, 2, across, GF_PLANE_WEIGHT_BYTES);
    mean->half = divisor / 2;
    mean->divider = gf_divider_for(divisor);
}

gf_launch gf_cover_with_planes(const gf_work *work) {
    gf_kernel kernel = work->from.depth == 8      ? GF_KERNEL_blur_planes8
                       : work->from.channels == 4 ? GF_KERNEL_blur_rgba16
                       : work->from.channels == 2 ? GF_KERNEL_blur_gray_alpha16
                                                  : GF_KERNEL_blur_planes16;
    return gf_cover(work, kernel, work->to.width, gf_plane_tile_width(work), 16, gf_plane_shared(work));
}
