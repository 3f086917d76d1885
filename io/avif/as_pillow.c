// Pillow's libavif converts with libyuv, whose 6-bit fixed point differs by a level or two from libavif's own
// floats. Other builds may lack libyuv, so its arithmetic is followed here.
#include "io/avif/avif.h"

typedef struct {
    int luma_scale, luma_bias, blue, green_of_u, green_of_v, red;
} weights;

static const weights *weights_of(const avifImage *image) {
    // For BT.601, BT.709 and BT.2020; of limited range, and of full.
    static const weights all[3][2] = {{{18997, -1160, 128, 25, 52, 102}, {16320, 32, 113, 22, 46, 90}},
                                      {{18997, -1160, 128, 14, 34, 115}, {16320, 32, 119, 12, 30, 101}},
                                      {{19003, -1160, 128, 12, 42, 107}, {16320, 32, 120, 11, 37, 94}}};
    bool full = image->yuvRange == AVIF_RANGE_FULL;
    switch (image->matrixCoefficients) {
    case AVIF_MATRIX_COEFFICIENTS_UNSPECIFIED:
    case AVIF_MATRIX_COEFFICIENTS_BT470BG:
    case AVIF_MATRIX_COEFFICIENTS_BT601:
        return &all[0][full];
    case AVIF_MATRIX_COEFFICIENTS_BT709:
        return &all[1][full];
    case AVIF_MATRIX_COEFFICIENTS_BT2020_NCL:
        return &all[2][full];
    default:
        return NULL;
    }
}

bool gf_avif_check_as_pillow(const avifDecoder *decoder, gf_error *error) {
    const avifImage *image = decoder->image;
    bool is_plain = image->depth == 8 && image->yuvRange == AVIF_RANGE_FULL, can;
    if (image->yuvFormat == AVIF_PIXEL_FORMAT_YUV400 ||
        image->matrixCoefficients == AVIF_MATRIX_COEFFICIENTS_IDENTITY)
        can = is_plain;
    else
        can = weights_of(image) && (image->depth == 8 || !decoder->alphaPresent);
    return (can && !image->alphaPremultiplied) ||
           gf_fail(error, GPUFILTER_UNSUPPORTED,
                   "an AVIF of this colour model and depth cannot be read exactly as Pillow does");
}

// Deeper samples lose their low bits first.
static int sample_at(const avifImage *image, int plane, int x, int y) {
    const uint8_t *row = image->yuvPlanes[plane] + (size_t)y * image->yuvRowBytes[plane];
    return image->depth == 8 ? row[x] : (int)GF_MIN(gf_load_sample(row, x, 16) >> (image->depth - 8), 255);
}

// The stored position that has a quarter of the weight.
static int further(int position, int last_stored) {
    return GF_CLAMP(position / 2 + (position % 2 ? 1 : -1), 0, last_stored);
}

static int chroma_at(const avifImage *image, int plane, int x, int y) {
    if (image->yuvFormat == AVIF_PIXEL_FORMAT_YUV444)
        return sample_at(image, plane, x, y);
    bool halves_rows = image->yuvFormat == AVIF_PIXEL_FORMAT_YUV420;
    int last_x = (int)image->width - 1, far_x = x == last_x ? x / 2 : further(x, last_x / 2);
    int near_y = halves_rows ? y / 2 : y, far_y = halves_rows ? further(y, ((int)image->height - 1) / 2) : y;
    return (9 * sample_at(image, plane, x / 2, near_y) + 3 * sample_at(image, plane, far_x, near_y) +
            3 * sample_at(image, plane, x / 2, far_y) + sample_at(image, plane, far_x, far_y) + 8) /
           16;
}

bool gf_avif_convert_as_pillow(const avifImage *image, gf_strip rgba) {
    const weights *by = weights_of(image);
    if (!by || image->yuvFormat == AVIF_PIXEL_FORMAT_YUV400)
        return false;
    for (int y = 0; y < (int)image->height; y++) {
        uint8_t *pixel = gf_row(rgba, y);
        for (int x = 0; x < (int)image->width; x++, pixel += 4) {
            int luma = (sample_at(image, AVIF_CHAN_Y, x, y) * 257 * by->luma_scale >> 16) + by->luma_bias;
            int u = chroma_at(image, AVIF_CHAN_U, x, y) - 128, v = chroma_at(image, AVIF_CHAN_V, x, y) - 128;
            const int rgb[3] = {luma + v * by->red, luma - u * by->green_of_u - v * by->green_of_v,
                                luma + u * by->blue};
            for (int c = 0; c < 3; c++)
                pixel[c] = (uint8_t)GF_CLAMP(rgb[c] / 64, 0, 255);
            pixel[3] =
                image->alphaPlane ? image->alphaPlane[(size_t)y * image->alphaRowBytes + (size_t)x] : 255;
        }
    }
    return true;
}
