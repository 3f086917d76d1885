#include "io/jpeg/skim.h"

#include "core/watch.h"
#include "io/jpeg/coefficients.h"
#include "io/jpeg/gpu_tables.h"
#include "io/jpeg/skim_band.h"
#include <stdlib.h>
#include <string.h>

// On average. Encoders' scripts have two to five for a component.
enum { BANDS_FOR_A_BLOCK = 5 };

typedef struct {
    const struct jpeg_decompress_struct *codec;
    gf_script script;
    uint8_t *upload;
    size_t used, room;
    int band_count;
    gf_band_skimmer bands[3 * GF_MOST_BANDS];
    uint64_t masks[]; // for a row of MCUs, and one more
} skimmer;

static size_t mask_bytes(const struct jpeg_decompress_struct *codec) {
    return (gf_mcu_row_blocks(codec) + 1) * sizeof(uint64_t);
}

// Enough for a restart after every block in every scan.
static size_t most_intervals(const struct jpeg_decompress_struct *codec, size_t size) {
    size_t blocks = gf_mcu_row_blocks(codec) * codec->total_iMCU_rows;
    return GF_MOST_SCANS + (codec->restart_interval ? GF_MIN(size / 2, (GF_MOST_BANDS + 2) * blocks) : 0);
}

size_t gf_skimming_bytes(const gf_reader *reader) {
    uint64_t scan_offset;
    const struct jpeg_decompress_struct *codec = gf_jpeg_header(reader, &scan_offset);
    // The list of intervals doubles as it grows.
    return sizeof(skimmer) + mask_bytes(codec) +
           2 * sizeof(uint32_t) * most_intervals(codec, reader->file->size);
}

size_t gf_skimmed_bytes(const gf_reader *reader) {
    uint64_t scan_offset;
    const struct jpeg_decompress_struct *codec = gf_jpeg_header(reader, &scan_offset);
    size_t each = sizeof(JCOEF) + BANDS_FOR_A_BLOCK * sizeof(uint32_t),
           tables = (size_t)codec->num_components * GF_MOST_BANDS * (sizeof(gf_band) + 32);
    return GF_ROUND_UP(sizeof(gf_skimmed) + reader->file->size - scan_offset + GF_SCRIPT_SLACK + tables +
                           each * gf_mcu_row_blocks(codec) * codec->total_iMCU_rows,
                       16);
}

static uint32_t take(skimmer *self, size_t bytes) {
    size_t offset = GF_ROUND_UP(self->used, 16);
    self->used = offset + bytes;
    return (uint32_t)offset;
}

static bool is_band_of(const gf_scan *scan, int component) {
    return scan->first && *scan->components == component;
}

static bool lay_out(skimmer *self, int component) {
    const jpeg_component_info *part = &self->codec->comp_info[component];
    gf_scan *scans = self->script.scans, *end = scans + self->script.count;
    gf_skimmed_component *to = &((gf_skimmed *)self->upload)->components[component];
    *to = (gf_skimmed_component){(int)part->width_in_blocks, (int)part->height_in_blocks,
                                 (int)gf_mcus_across(self->codec) * part->h_samp_factor};
    for (const gf_scan *scan = scans; scan < end; scan++)
        to->band_count += is_band_of(scan, component);
    to->dc = take(self, sizeof(JCOEF) * (size_t)to->dc_pitch * (size_t)part->v_samp_factor *
                            self->codec->total_iMCU_rows);
    to->bands = take(self, sizeof(gf_band) * (size_t)to->band_count);
    size_t blocks = (size_t)to->across * (size_t)to->down + 1,
           starts = take(self, sizeof(uint32_t) * blocks * (size_t)to->band_count);
    if (to->band_count > GF_MOST_BANDS || self->used > self->room)
        return false;
    gf_band *band = (gf_band *)(self->upload + to->bands);
    for (gf_scan *scan = scans; scan < end; scan++)
        if (is_band_of(scan, component)) {
            *band++ = (gf_band){*scan->tables, scan->first,   scan->last,
                                scan->shift,   scan->refines, (uint32_t)starts};
            scan->skimmer = &self->bands[self->band_count++];
            gf_band_skimmer_init(scan->skimmer, scan, (uint32_t *)(self->upload + starts));
            starts += sizeof(uint32_t) * blocks;
        }
    return true;
}

static bool skim_row(skimmer *self, unsigned row) {
    gf_block_rows components[3];
    uint64_t *masks = memset(self->masks, 0, mask_bytes(self->codec));
    for (int c = 0; c < self->codec->num_components; c++) {
        const gf_skimmed_component *part = &((gf_skimmed *)self->upload)->components[c];
        size_t down = (size_t)self->codec->comp_info[c].v_samp_factor, pitch = (size_t)part->dc_pitch;
        for (size_t y = 0; y < down; y++, masks += pitch) {
            components[c].rows[y] = (JCOEF *)(self->upload + part->dc) + (row * down + y) * pitch;
            components[c].nonzero[y] = masks;
        }
    }
    return gf_decode_mcu_row(&self->script, self->codec, row, components, true);
}

size_t gf_skim(gf_reader *reader, void *upload, size_t room, uint32_t *end_marker) {
    uint64_t scan_offset;
    const struct jpeg_decompress_struct *codec = gf_jpeg_header(reader, &scan_offset);
    size_t size = reader->file->size - scan_offset;
    uint8_t *data = (uint8_t *)upload + sizeof(gf_skimmed);
    skimmer *self = gf_read_at(reader->file, scan_offset, data, size)
                        ? calloc(1, sizeof *self + mask_bytes(codec))
                        : NULL;
    if (!self)
        return 0;
    self->codec = codec;
    self->upload = upload;
    self->used = sizeof(gf_skimmed) + size + GF_SCRIPT_SLACK;
    self->room = room;
    memset(data + size, 0, GF_SCRIPT_SLACK);
    gf_jpeg_fill_quantisers(codec, ((gf_skimmed *)upload)->quantisers);
    bool ok = gf_read_script(&self->script, codec, data, size, most_intervals(codec, size));
    for (int c = 0; ok && c < codec->num_components; c++)
        ok = lay_out(self, c);
    for (unsigned row = 0; ok && row < codec->total_iMCU_rows; row++)
        ok = !gf_cancelled() && skim_row(self, row);
    size_t bytes = ok ? GF_ROUND_UP(self->used, 16) : 0;
    *end_marker = (uint32_t)self->script.end_marker;
    gf_script_free(&self->script);
    free(self);
    return bytes;
}
