#include "engine/gain_map.h"

#include "io/jpeg/gain_map.h"
#include "io/jpeg/transcode.h"
#include <math.h>

// Along one axis of the stored picture.
typedef struct {
    int picture, map; // their sides
    int first, count; // of the picture's pixels, those that are kept
    int made;         // the new map's side
} extent;

static extent extent_of(const gf_change *change, int axis, int map_side) {
    int to_axis = axis ^ change->transposed, side = axis ? change->input.height : change->input.width,
        to_side = to_axis ? change->output.height : change->output.width;
    double scale = change->scale[to_axis], start = ((scale < 0) - change->offset[to_axis]) / scale;
    int first = (int)GF_CLAMP(lround(start * side), 0, side - 1),
        count = (int)GF_CLAMP(lround(side / fabs(scale)), 1, side - first);
    return (extent){side, map_side, first, count, (int)GF_MAX(lround((double)to_side * map_side / side), 1)};
}

// A crop that cuts through the map's pixels is made at the picture's size.
static extent on_grid(extent along) {
    int64_t first = (int64_t)along.first * along.map, count = (int64_t)along.count * along.map;
    if (first % along.picture || count % along.picture)
        return along;
    return (extent){along.map, along.map, (int)(first / along.picture), (int)(count / along.picture),
                    along.made};
}

// Lanczos would ring, and a halo shows far more in a gain.
static void describe_steps(const gf_change *change, int width, int height, char *text, size_t size) {
    extent x = on_grid(extent_of(change, 0, width)), y = on_grid(extent_of(change, 1, height));
    // A quarter turn is a transposition and a flop.
    snprintf(text, size, "--resize %dx%d!,bilinear --crop %dx%d+%d+%d --resize %dx%d!,bilinear%s%s%s",
             x.picture, y.picture, x.count, y.count, x.first, y.first, x.made, y.made,
             change->transposed ? " --rotate 90" : "",
             (change->scale[0] < 0) != change->transposed ? " --flop" : "",
             change->scale[1] < 0 ? " --flip" : "");
}

static bool move_pixels(const gf_job *job, gf_bytes stored, const gf_change *change, gpufilter_image *moved,
                        gf_error *error) {
    gpufilter_info info = {sizeof info};
    gpufilter_options options = {sizeof options, .batch_size = job->options.batch_size, .no_orient = true,
                                 .deadline = job->options.deadline};
    gpufilter_chain *chain;
    char steps[256];
    if (gpufilter_probe_bytes(stored.data, stored.size, &info, error))
        return false;
    bool sideways = gf_is_sideways(info.orientation);
    describe_steps(change, sideways ? info.height : info.width, sideways ? info.width : info.height, steps,
                   sizeof steps);
    if (gpufilter_chain_parse_untrusted(steps, &chain, error))
        return false;
    bool ok =
        !gpufilter_load_bytes(job->context, chain, stored.data, stored.size, moved, &options, NULL, error);
    gpufilter_chain_free(chain);
    return ok;
}

static bool encode(const gpufilter_image *moved, const gf_metadata *notes, gf_bytes *made, gf_error *error) {
    static const gpufilter_options options = {.subsampling = 444};
    gf_file file = {0};
    gf_frame frame;
    gf_encoder encoder = {0};
    bool ok = gf_frame_of(moved, "gain map", &frame, error) &&
              gf_encoder_open(&encoder, GPUFILTER_FORMAT_JPEG,
                              (gf_writer){&file, frame.shape, notes, &options}, error) &&
              gf_encoder_write(&encoder, frame.pixels, error) &&
              gf_bytes_append(made, file.window, file.size, error);
    gf_encoder_close(&encoder);
    gf_file_close(&file);
    return ok;
}

// Leaves `made` empty if the map's own size does not allow that.
static bool transcode(const gf_branch *branch, gf_bytes stored, const gf_metadata *notes, gf_bytes *made,
                      gf_error *error) {
    gf_source source = {.file = gf_file_over(stored.data, stored.size), .format = GPUFILTER_FORMAT_JPEG};
    gf_decoder decoder;
    gf_file file = {0};
    bool ok = gf_decoder_read_header(
        &decoder, &source,
        (gf_reading){GF_MIN(branch->job.reading.max_pixels, 4 * gf_pixel_count(branch->turn.input))}, error);
    if (!ok && error->status == GPUFILTER_LIMIT)
        ok = true;
    else if (ok && gf_jpeg_can_transcode(&decoder.reader, &branch->turn))
        ok = gf_jpeg_transcode(&decoder.reader, &branch->turn,
                               &(gf_writer){&file, decoder.shape, notes, &(gpufilter_options){0}}, error) &&
             gf_bytes_append(made, file.window, file.size, error);
    gf_decoder_close(&decoder);
    gf_file_close(&file);
    return ok;
}

static bool follow(gf_branch *branch, const gf_reader *reader, const gf_change *change, gf_error *error) {
    gf_bytes stored = {0}, *made = &branch->metadata.gain_map;
    gf_metadata notes = {0};
    gpufilter_image moved = {0};
    bool ok =
        gf_bytes_append(&stored, NULL, reader->gain_map.size, error) &&
        (gf_read_at(reader->file, reader->gain_map.at, stored.data, stored.size) || gf_fail_truncated(error));
    gf_file map = gf_file_over(stored.data, stored.size);
    ok = ok && gf_jpeg_read_gain_map_notes(&map, &notes, &(bool){false}, error) &&
         (!branch->transcodes || transcode(branch, stored, &notes, made, error));
    if (ok && !made->size)
        ok = move_pixels(&branch->job, stored, change, &moved, error) && encode(&moved, &notes, made, error);
    gpufilter_free(moved.pixels);
    gf_metadata_free(&notes);
    gf_bytes_free(&stored);
    return ok;
}

bool gf_carry_gain_map(gf_branch *branch, const gf_reader *reader, const gf_change *change, gf_error *error) {
    if (!reader->gain_map.size)
        return true;
    if (branch->job.result.format != GPUFILTER_FORMAT_JPEG || change->retouched) {
        gf_lose(&branch->losses, GF_PART_GAIN_MAP);
        return true;
    }
    if (follow(branch, reader, change, error))
        return true;
    gf_lose_named(&branch->losses, GF_PART_GAIN_MAP, "unreadable");
    return error->status == GPUFILTER_BAD_FILE || error->status == GPUFILTER_UNSUPPORTED;
}
