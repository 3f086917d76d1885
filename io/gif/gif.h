// What the GIF reader and writer share. giflib codes the pixels, and the blocks around them are handled here.
#pragma once
#include "io/format.h"
#include <gif_lib.h>

#define GF_GIF_FUNCTIONS(X) \
    X(DGifOpen)             \
    X(DGifGetImageHeader)   \
    X(DGifGetLine)          \
    X(DGifCloseFile)        \
    X(EGifOpen)             \
    X(EGifSetGifVersion)    \
    X(EGifPutScreenDesc)    \
    X(EGifPutImageDesc)     \
    X(EGifPutLine)          \
    X(EGifCloseFile)

typedef struct {
    GF_GIF_FUNCTIONS(GF_POINTER_TO)
} gf_giflib_functions;
extern gf_giflib_functions gf_giflib;

enum { GF_GIF_EXTENSION = '!', GF_GIF_IMAGE = ',', GF_GIF_END = ';', GF_GIF_NAME_BYTES = 11 };
// XMP is stored as it is. These bytes follow it, and lead a reader of blocks to the end wherever it lands.
enum { GF_GIF_XMP_RAMP = 258 };
#define GF_GIF_XMP_NAME "XMP DataXMP"
#define GF_GIF_LOOP_NAME "NETSCAPE2.0"

// Lists the frames and takes the metadata. Sets the shape's width and height.
bool gf_gif_read_blocks(gf_reader *reader, gf_error *error);
// Of the frame whose descriptor is at that offset. False if the file ends first.
bool gf_gif_read_palette(gf_file *file, const gf_cel *cel, gf_palette *palette);
