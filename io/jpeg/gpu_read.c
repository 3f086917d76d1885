// Plans the kernels that decode a JPEG, and their scratch memory.
#include "core/costs.h"
#include "io/jpeg/gpu_tables.h"
#include "io/jpeg/skim.h"
#include "kernels/jpeg/progressive.h"

enum {
    MAX_SCAN_BYTES = 128 << 20, // so that bits are counted in 31
    // Each settles at least 32 KiB more of a stream that will not fall into step. Beyond so many, the CPU is
    // quicker.
    PATIENT_ROUNDS = 33,
    HUFFMAN_SHARED = GF_SCAN_SHARED + GF_JPEG_DECODE_SHARED,
    COLOUR_LANE_BYTES = 24, // eight pixels
};

static int stretch_blocks(const gf_jpeg_decode_params *params) {
    return (int)(params->scan_bytes / (4 * GF_STRETCH_WORDS) / GF_BLOCK) + 1;
}

static int byte_blocks(const gf_jpeg_decode_params *params) {
    return (int)GF_CEIL_DIV(params->scan_bytes, GF_UNSTUFF_BYTES);
}

static int block_count(const gf_jpeg_decode_params *params, gf_shape shape) {
    return params->units * gf_jpeg_unit_blocks(shape, params->across, params->down);
}

static void plan_baseline(const gf_reader *reader, gf_decode_plan *plan) {
    gf_jpeg_decode_params *params = &plan->params.jpeg;
    size_t stretches = (size_t)stretch_blocks(params) * GF_BLOCK;
    plan->shared_bytes = HUFFMAN_SHARED;
    plan->cpu_seconds = GF_COST_JPEG_DECODING_PER_PIXEL * (double)gf_pixel_count(reader->shape) +
                        GF_COST_JPEG_DECODING_PER_FILE_BYTE * (double)reader->file->size;
    // The scan with its closing marker, in whole chunks and one to spare.
    plan->upload_bytes = sizeof(gf_jpeg_decode_tables) + GF_ROUND_UP((size_t)params->scan_bytes, 16) + 16;
    gf_take_scratch(plan, plan->upload_bytes);
    params->stream = gf_take_scratch(plan, params->scan_bytes + 4 * GF_STRETCH_WORDS + 16);
    params->byte_tallies = gf_take_scratch(plan, sizeof(gf_byte_tally) * (size_t)byte_blocks(params));
    params->interval_ends = gf_take_scratch(plan, sizeof(uint32_t) * (size_t)params->intervals);
    params->stretches = gf_take_scratch(plan, sizeof(gf_stretch) * stretches);
    params->block_tallies = gf_take_scratch(plan, sizeof(gf_block_tally) * (size_t)stretch_blocks(params));
    params->coefficients = gf_take_scratch(plan, 128 * (size_t)block_count(params, reader->shape));
}

static void plan_progressive(const gf_reader *reader, gf_decode_plan *plan) {
    plan->params.jpeg.progressive = true;
    plan->shared_bytes = GF_GATHER_SHARED;
    plan->cpu_seconds = GF_COST_PROGRESSIVE_DECODING_PER_PIXEL * (double)gf_pixel_count(reader->shape);
    plan->working_bytes = gf_skimming_bytes(reader);
    plan->upload_bytes = gf_skimmed_bytes(reader);
    gf_take_scratch(plan, plan->upload_bytes);
}

static bool plan_jpeg(const gf_reader *reader, gf_decode_plan *plan) {
    uint64_t scan_offset;
    const struct jpeg_decompress_struct *codec = gf_jpeg_header(reader, &scan_offset);
    uint64_t scan_bytes = reader->file->size - scan_offset;
    if (scan_bytes > MAX_SCAN_BYTES || !gf_jpeg_suits_gpu(codec))
        return false;
    gf_shape shape = reader->shape;
    int across = shape.channels == 1 ? 1 : codec->max_h_samp_factor,
        down = shape.channels == 1 ? 1 : codec->max_v_samp_factor;
    int units_across = GF_CEIL_DIV(shape.width, 8 * across),
        units = units_across * GF_CEIL_DIV(shape.height, 8 * down);
    int interval = codec->restart_interval ? (int)codec->restart_interval : units;
    *plan = (gf_decode_plan){.params.jpeg = {across, down, units_across, units, interval,
                                             GF_CEIL_DIV(units, interval), (uint32_t)scan_bytes + 2}};
    (codec->progressive_mode ? plan_progressive : plan_baseline)(reader, plan);
    plan->params.jpeg.planes =
        gf_take_scratch(plan, shape.channels == 1 ? 0 : 64 * (size_t)block_count(&plan->params.jpeg, shape));
    return true;
}

static size_t fill_upload(gf_reader *reader, gf_decode_params *params, void *upload, size_t room) {
    if (params->jpeg.progressive) {
        params->report->complete = 1;
        return gf_skim(reader, upload, room, &params->report->end_marker);
    }
    uint64_t scan_offset;
    gf_jpeg_fill_tables(gf_jpeg_header(reader, &scan_offset), upload);
    uint8_t *scan = (uint8_t *)upload + sizeof(gf_jpeg_decode_tables);
    size_t size = params->jpeg.scan_bytes - 2;
    // A file with no marker at its end gets one, but not the one that would pass.
    memset(scan + size, 0xFF, room - sizeof(gf_jpeg_decode_tables) - size);
    return gf_read_at(reader->file, scan_offset, scan, size) ? room : 0;
}

static bool launch_huffman(gf_work work, bool patient, gf_launcher *launcher, void *user, gf_error *error) {
    const gf_jpeg_decode_params *params = &work.decode.jpeg;
    int stretches = stretch_blocks(params),
        counters = GF_MAX(byte_blocks(params), GF_CEIL_DIV(block_count(params, work.to), GF_CLEAR_BLOCKS));
    const struct {
        gf_launch launch;
        int times;
        bool guess;
    } steps[] = {
        {{GF_KERNEL_jpeg_count_bytes, counters, 1, GF_SCAN_SHARED}, 1},
        {{GF_KERNEL_jpeg_unstuff, byte_blocks(params), 1, GF_SCAN_SHARED}, 1},
        {{GF_KERNEL_jpeg_synchronise, stretches, 1, HUFFMAN_SHARED}, 1, true},
        {{GF_KERNEL_jpeg_synchronise, stretches, 1, HUFFMAN_SHARED},
         GF_MIN(stretches - 1, patient ? PATIENT_ROUNDS : 1)},
        {{GF_KERNEL_jpeg_coefficients, stretches, 1, HUFFMAN_SHARED}, 1},
    };
    for (size_t i = 0; i < GF_COUNT(steps); i++) {
        work.decode.jpeg.guess = steps[i].guess;
        for (int time = 0; time < steps[i].times; time++)
            if (!launcher(user, &steps[i].launch, &work, error))
                return false;
    }
    return true;
}

static bool launch_jpeg(gf_work work, bool patient, gf_launcher *launcher, void *user, gf_error *error) {
    int blocks = GF_CEIL_DIV(block_count(&work.decode.jpeg, work.to), GF_BLOCK);
    gf_launch gather = {GF_KERNEL_jpeg_gather, blocks, 1, GF_GATHER_SHARED},
              invert = {GF_KERNEL_jpeg_invert, blocks, 1},
              colour = {GF_KERNEL_jpeg_colour,
                        GF_CEIL_DIV(gf_row_bytes(work.to), COLOUR_LANE_BYTES * GF_LANES),
                        GF_CEIL_DIV(work.to.height, GF_LANE_ROWS)};
    bool ok = work.decode.jpeg.progressive ? launcher(user, &gather, &work, error)
                                           : launch_huffman(work, patient, launcher, user, error) &&
                                                 launcher(user, &invert, &work, error);
    return ok && (work.to.channels == 1 || launcher(user, &colour, &work, error));
}

static void end_jpeg(gf_reader *reader, const gf_decode_report *report) {
    uint64_t scan_offset;
    gf_jpeg_header(reader, &scan_offset);
    gf_jpeg_account_from(reader, scan_offset + report->end_marker);
}

const gf_gpu_reader_ops gf_jpeg_gpu_reader = {plan_jpeg, fill_upload, launch_jpeg, end_jpeg};
