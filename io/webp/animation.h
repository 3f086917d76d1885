// Writes animated WebP a frame at a time. libwebp's own encoder holds the whole file, and merges equal
// frames.
#pragma once
#include "io/codec.h"

extern const gf_book_ops gf_webp_book;
