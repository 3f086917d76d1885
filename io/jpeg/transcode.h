// Turns and flips a JPEG by moving its coefficients, which loses nothing.
#pragma once
#include "io/codec.h"

// The reader is a JPEG's, open and unread, and the change only turns or flips. An edge that would be mirrored
// must end on a whole MCU.
bool gf_jpeg_can_transcode(const gf_reader *reader, const gf_change *change);
size_t gf_jpeg_transcoding_bytes(const gf_reader *reader);
bool gf_jpeg_transcode(gf_reader *reader, const gf_change *change, gf_writer *writer, gf_error *error);
