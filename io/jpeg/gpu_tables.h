// What the GPU's decoder needs from a JPEG's headers.
#pragma once
#include "io/jpeg/jpeg.h"

// Whether it is one Huffman scan of gray or YCbCr, with chroma whole or halved.
bool gf_jpeg_suits_gpu(const struct jpeg_decompress_struct *codec);
void gf_jpeg_fill_tables(const struct jpeg_decompress_struct *codec, gf_jpeg_decode_tables *tables);
void gf_jpeg_fill_quantisers(const struct jpeg_decompress_struct *codec, gf_quantisers quantisers);
