// Text as editors and spreadsheets save it.
#pragma once
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

static inline char *gf_put_utf8(char *out, uint32_t code) {
    static const uint8_t lead[] = {0, 0xC0, 0xE0, 0xF0};
    int extra = (code > 0x7F) + (code > 0x7FF) + (code > 0xFFFF);
    *out++ = (char)(lead[extra] | code >> 6 * extra);
    while (extra--)
        *out++ = (char)(0x80 | (code >> 6 * extra & 0x3F));
    return out;
}

// A terminated copy with no byte-order mark and UTF-16 made UTF-8; other bytes stay as they are. Updates
// `*size`. NULL when out of memory.
static inline char *gf_decode_text(const uint8_t *bytes, size_t *size) {
    char *text = calloc(2 * *size + 1, 1), *out = text;
    if (!text)
        return NULL;
    int big_endian = *size >= 2 && !memcmp(bytes, "\xFE\xFF", 2);
    if (big_endian || (*size >= 2 && !memcmp(bytes, "\xFF\xFE", 2))) {
        uint32_t high = 0;
        for (size_t i = 2; i + 1 < *size; i += 2) {
            uint32_t unit = (uint32_t)bytes[i + !big_endian] << 8 | bytes[i + (size_t)big_endian];
            if (unit >> 10 != 0xD800 >> 10)
                out = gf_put_utf8(out, high ? 0x10000 + ((high & 0x3FF) << 10 | (unit & 0x3FF)) : unit);
            high = unit >> 10 == 0xD800 >> 10 ? unit : 0;
        }
    } else {
        for (size_t i = *size >= 3 && !memcmp(bytes, "\xEF\xBB\xBF", 3) ? 3 : 0; i < *size; i++)
            *out++ = (char)bytes[i];
    }
    *size = (size_t)(out - text);
    return text;
}
