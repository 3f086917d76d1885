// Plans the kernels that decode a PNG, and gathers its zlib stream for them.
#include "core/costs.h"
#include "io/png/chunks.h"
#include "io/png/layout.h"
#include "kernels/png/decoding.h"

#include <string.h>

enum {
    CHUNK_HEADER = 8,
    CRC_BYTES = 4,
    SHORTEST_STREAM = 8,
    GREATEST_RATIO = 1032, // 258 bytes from two bits
    // The wavefront of a very narrow or flat image has little to do in each step.
    FREE_STEPS = 1024,
    BYTES_PER_STEP = 256,
    OVERREAD = 64, // by a row's last group
};

static bool plan_png(const gf_reader *reader, gf_decode_plan *plan) {
    const gf_png_layout *layout = gf_png_layout_of(reader);
    if (!layout)
        return false;
    gf_shape shape = layout->shape;
    int row_bytes = gf_png_stored_row_bytes(layout);
    size_t filtered = (size_t)shape.height * ((size_t)row_bytes + 1);
    // No encoder needs more than the fixed code's nine bits a byte. What follows may be further frames.
    size_t stream = GF_MIN(reader->file->size - layout->first_chunk, filtered + filtered / 4 + 1024);
    *plan = (gf_decode_plan){.params.png = {.filtered_bytes = (uint32_t)filtered,
                                            .row_bytes = row_bytes,
                                            .pixel_bytes = GF_CEIL_DIV(gf_png_stored_bits(layout), 8),
                                            .index_bits = layout->index_bits,
                                            .has_key = layout->has_key},
                             .upload_bytes = GF_PNG_PALETTE_BYTES + GF_ROUND_UP(stream, 16),
                             .shared_bytes = GF_INFLATE_SHARED,
                             .cpu_seconds = GF_COST_PNG_DECODING_PER_BYTE * (double)filtered +
                                            GF_COST_PNG_DECODING_PER_FILE_BYTE * (double)stream,
                             .serial = true};
    gf_png_decode_params *png = &plan->params.png;
    memcpy(png->key, layout->key, sizeof png->key);
    gf_take_scratch(plan, plan->upload_bytes);
    png->filtered = gf_take_scratch(plan, GF_ROUND_UP(filtered, GF_INFLATE_STEP) + OVERREAD);
    if (layout->index_bits || layout->has_key || shape.depth == 16) {
        png->stored_pitch = (uint32_t)GF_ROUND_UP(row_bytes, 16);
        png->stored = gf_take_scratch(plan, (size_t)png->stored_pitch * (size_t)shape.height);
    }
    return filtered <= GREATEST_RATIO * stream &&
           (size_t)gf_unfilter_steps(png, shape.height) <= FREE_STEPS + filtered / BYTES_PER_STEP;
}

// Each read takes a chunk's data, its CRC and the next header, of which the next read overwrites the last
// two. The CRC is checked here, while the data is in cache. Returns the stream's size, or 0.
static size_t gather_stream(gf_file *file, uint64_t at, uint8_t *stream, size_t room) {
    uint8_t header[CHUNK_HEADER];
    size_t used = 0;
    if (!gf_read_at(file, at, header, sizeof header))
        return 0;
    for (at += CHUNK_HEADER; !memcmp(header + 4, "IDAT", 4);) {
        size_t size = gf_get(header, 4, true), span = size + CRC_BYTES + CHUNK_HEADER;
        uint8_t *data = stream + used;
        if (span > room - used || !gf_read_at(file, at, data, span) ||
            gf_png_checksum("IDAT", data, size) != gf_get(data + size, 4, true))
            return 0;
        memcpy(header, data + size + CRC_BYTES, sizeof header);
        used += size;
        at += span;
    }
    return used;
}

// RFC 1950: deflate, a window of at most 32 KiB, the check bits, and no dictionary.
static bool has_plain_zlib_header(const uint8_t *stream) {
    return (stream[0] & 0x8F) == 8 && gf_get(stream, 2, true) % 31 == 0 && !(stream[1] & 0x20);
}

static size_t fill_upload(gf_reader *reader, gf_decode_params *params, void *upload, size_t room) {
    const gf_png_layout *layout = gf_png_layout_of(reader);
    uint8_t *stream = (uint8_t *)upload + GF_PNG_PALETTE_BYTES;
    memcpy(upload, layout->palette, GF_PNG_PALETTE_BYTES);
    size_t size = gather_stream(reader->file, layout->first_chunk, stream, room - GF_PNG_PALETTE_BYTES);
    if (size < SHORTEST_STREAM || !has_plain_zlib_header(stream))
        return 0;
    params->png.stream_bytes = (uint32_t)size;
    params->png.window_bytes = 256U << (stream[0] >> 4);
    return GF_PNG_PALETTE_BYTES + GF_ROUND_UP(size, 16);
}

static bool launch_png(gf_work work, bool patient, gf_launcher *launcher, void *user, gf_error *error) {
    (void)patient;
    const gf_launch launches[] = {{GF_KERNEL_png_inflate, 1, 1, GF_INFLATE_SHARED},
                                  {GF_KERNEL_png_unfilter, 1, 1},
                                  {GF_KERNEL_png_expand, GF_CEIL_DIV(work.to.width, GF_LANES),
                                   GF_CEIL_DIV(work.to.height, GF_LANE_ROWS)}};
    for (int i = 0; i < (work.decode.png.stored ? 3 : 2); i++)
        if (!launcher(user, &launches[i], &work, error))
            return false;
    return true;
}

const gf_gpu_reader_ops gf_png_gpu_reader = {plan_png, fill_upload, launch_png};
