// Reads a regular JPEG with Huffman decoders of our own. A progressive one has all its scans side by side, so
// that it streams and stays in cache. It gives no errors: at anything irregular it stops, and libjpeg's own
// decoding is the judge.
#pragma once
#include "io/jpeg/jpeg.h"

typedef struct gf_fast_jpeg gf_fast_jpeg;

// For a reader whose header has been read, which it does not disturb. NULL if it does not take the file.
gf_fast_jpeg *gf_fast_jpeg_new(const gf_reader *reader);
// The next rows. Returns the first that it could not give.
int gf_fast_jpeg_read(gf_fast_jpeg *jpeg, gf_strip rows);
uint64_t gf_fast_jpeg_end_marker(const gf_fast_jpeg *jpeg);
void gf_fast_jpeg_free(gf_fast_jpeg *jpeg);
