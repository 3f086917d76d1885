#pragma once
#include "io/png/chunks.h"

// Those of a PNG's chunks. A mutation would seldom get past them otherwise.
static inline void mend_checksums(uint8_t *data, size_t size) {
    for (size_t at = 8, length; at + 12 <= size && (length = gf_get(data + at, 4, true)) <= size - at - 12;
         at += 12 + length)
        gf_put(data + at + 8 + length, 4, true,
               gf_png_checksum((char *)data + at + 4, data + at + 8, length));
}
