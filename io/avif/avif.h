// What the AVIF reader and writer share.
#pragma once
#include "io/format.h"
#include <avif/avif.h>

#define GF_AVIF_FUNCTIONS(X)               \
    X(avifResultToString)                  \
    X(avifDecoderCreate)                   \
    X(avifDecoderDestroy)                  \
    X(avifDecoderSetIO)                    \
    X(avifDecoderParse)                    \
    X(avifDecoderNthImageMaxExtent)        \
    X(avifDecoderNthImage)                 \
    X(avifDecoderNthImageTiming)           \
    X(avifRGBImageSetDefaults)             \
    X(avifImageYUVToRGB)                   \
    X(avifImageRGBToYUV)                   \
    X(avifCropRectConvertCleanApertureBox) \
    X(avifImageCreate)                     \
    X(avifImageDestroy)                    \
    X(avifImageSetProfileICC)              \
    X(avifImageSetMetadataExif)            \
    X(avifImageSetMetadataXMP)             \
    X(avifEncoderCreate)                   \
    X(avifEncoderDestroy)                  \
    X(avifEncoderAddImage)                 \
    X(avifEncoderFinish)                   \
    X(avifRWDataFree)

typedef struct {
    GF_AVIF_FUNCTIONS(GF_POINTER_TO)
} gf_libavif_functions;
extern gf_libavif_functions gf_libavif;

#if AVIF_VERSION_MAJOR
#define GF_AVIF_MIRROR axis
#else
#define GF_AVIF_MIRROR mode
#endif

// The first refuses what cannot be matched. The second is false if libavif's own conversion is the same.
bool gf_avif_check_as_pillow(const avifDecoder *decoder, gf_error *error);
bool gf_avif_convert_as_pillow(const avifImage *image, gf_strip rgba);

// From the first bytes of a picture's coded data.
bool gf_av1_is_surely_lossy(const uint8_t *data, size_t size);

// It notes the time of writing, and the same command must write the same bytes.
void gf_avif_forget_times(uint8_t *boxes, size_t size);
// Writes what libavif made, with an edit list that has it played so many times.
bool gf_avif_write_repeating(gf_file *file, avifRWData made, int plays, gf_error *error);
