// What the JPEG XL reader and writer share.
#pragma once
#include "io/format.h"
#include <jxl/decode.h>
#include <jxl/encode.h>

#define GF_JXL_FUNCTIONS(X)               \
    X(JxlDecoderVersion)                  \
    X(JxlDecoderCreate)                   \
    X(JxlDecoderDestroy)                  \
    X(JxlDecoderReset)                    \
    X(JxlDecoderSubscribeEvents)          \
    X(JxlDecoderSetKeepOrientation)       \
    X(JxlDecoderSetUnpremultiplyAlpha)    \
    X(JxlDecoderSetCoalescing)            \
    X(JxlDecoderSetDecompressBoxes)       \
    X(JxlDecoderSetParallelRunner)        \
    X(JxlDecoderSetInput)                 \
    X(JxlDecoderReleaseInput)             \
    X(JxlDecoderProcessInput)             \
    X(JxlDecoderGetBasicInfo)             \
    X(JxlDecoderGetExtraChannelInfo)      \
    X(JxlDecoderGetColorAsEncodedProfile) \
    X(JxlDecoderGetICCProfileSize)        \
    X(JxlDecoderGetColorAsICCProfile)     \
    X(JxlDecoderSetPreferredColorProfile) \
    X(JxlDecoderGetFrameHeader)           \
    X(JxlDecoderSkipFrames)               \
    X(JxlDecoderSetImageOutBuffer)        \
    X(JxlDecoderFlushImage)               \
    X(JxlDecoderGetBoxType)               \
    X(JxlDecoderSetBoxBuffer)             \
    X(JxlDecoderReleaseBoxBuffer)         \
    X(JxlEncoderCreate)                   \
    X(JxlEncoderDestroy)                  \
    X(JxlEncoderSetParallelRunner)        \
    X(JxlEncoderInitBasicInfo)            \
    X(JxlEncoderSetBasicInfo)             \
    X(JxlEncoderSetColorEncoding)         \
    X(JxlEncoderSetICCProfile)            \
    X(JxlEncoderUseBoxes)                 \
    X(JxlEncoderAddBox)                   \
    X(JxlEncoderCloseBoxes)               \
    X(JxlEncoderFrameSettingsCreate)      \
    X(JxlEncoderFrameSettingsSetOption)   \
    X(JxlEncoderSetFrameLossless)         \
    X(JxlEncoderSetFrameDistance)         \
    X(JxlEncoderInitFrameHeader)          \
    X(JxlEncoderSetFrameHeader)           \
    X(JxlEncoderAddImageFrame)            \
    X(JxlEncoderCloseInput)               \
    X(JxlEncoderProcessOutput)            \
    X(JxlColorEncodingSetToSRGB)

typedef struct {
    GF_JXL_FUNCTIONS(GF_POINTER_TO)
} gf_libjxl_functions;
extern gf_libjxl_functions gf_libjxl;

typedef struct {
    gf_workers *workers;
    int threads;
} gf_jxl_team;

// libjxl's parallel runner, for a team.
JxlParallelRetCode gf_jxl_run(void *team, void *work, JxlParallelRunInit init, JxlParallelRunFunction step,
                              uint32_t first, uint32_t end);

static inline JxlPixelFormat gf_jxl_layout(gf_shape shape, size_t pitch) {
    return (JxlPixelFormat){(uint32_t)shape.channels, shape.depth == 8 ? JXL_TYPE_UINT8 : JXL_TYPE_UINT16,
                            JXL_NATIVE_ENDIAN, pitch};
}

// False if the other cannot say the same.
bool gf_jxl_colour_from_code(const uint8_t code[4], bool gray, JxlColorEncoding *colour);
bool gf_jxl_colour_to_code(const JxlColorEncoding *colour, uint8_t code[4]);

// A decoder, and the file that it is fed from.
typedef struct {
    JxlDecoder *decoder;
    gf_file *file;
    gf_bytes piece;
    uint64_t fed;
} gf_jxl_stream;

// Starts from the top of the file.
bool gf_jxl_restart(gf_jxl_stream *stream, int events, gf_error *error);
// Gives JXL_DEC_NEED_MORE_INPUT only at the file's end, and fails in place of JXL_DEC_ERROR.
bool gf_jxl_next_event(gf_jxl_stream *stream, JxlDecoderStatus *event, gf_error *error);
bool gf_jxl_check(JxlDecoderStatus status, gf_error *error);

// Sets all that a reader's `open` must. `wanted` is what to ask of the decoder, if its colour space is not
// unknown.
bool gf_jxl_read_headers(gf_reader *reader, gf_jxl_stream *stream, JxlColorEncoding *wanted, gf_error *error);
