// The scans of a progressive JPEG (ITU-T T.81, annex G), each ready to be decoded at its own pace.
#pragma once
#include "io/jpeg/jpeg.h"
#include "kernels/jpeg/progressive.h"

enum {
    GF_MOST_SCANS = 64,
    GF_SCRIPT_SLACK = 512, // after the data: more than a block's codes can run over by
};

typedef struct {
    int count, components[MAX_COMPS_IN_SCAN];
    int first, last; // the band, in zigzag order
    int shift;       // of its values
    bool refines;
    gf_huffman *tables; // for each component

    unsigned restart_interval; // in MCUs, or 0
    size_t interval, last_interval;

    // How far it has got.
    size_t bit, end_bit;
    unsigned left_in_interval, empty_blocks;
    int dc[MAX_COMPS_IN_SCAN];
    struct gf_band_skimmer *skimmer; // or NULL
} gf_scan;

typedef struct {
    gf_scan scans[GF_MOST_SCANS];
    int count;
    const uint8_t *data;    // of all scans, with no stuffing or markers
    gf_bytes interval_ends; // uint32 offsets into that
    size_t end_marker;      // its offset from the first scan's data
} gf_script;

// Fills a table that starts as zeros, with the symbols that suit such a scan. False if it is irregular.
bool gf_build_huffman(gf_huffman *table, const JHUFF_TBL *from, const gf_scan *scan);

// From a codec that has read its header, and the rest of the file, which it rewrites. False unless the scans
// are in order, give every bit of every coefficient, and have only tables between them. Free it either way.
bool gf_read_script(gf_script *script, const struct jpeg_decompress_struct *codec, uint8_t *rest, size_t size,
                    size_t most_intervals);
void gf_script_free(gf_script *script);

static inline size_t gf_interval_end_bit(const gf_script *script, size_t interval) {
    return 8 * (size_t)((const uint32_t *)script->interval_ends.data)[interval];
}
