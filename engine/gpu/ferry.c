// Lets an image that the CPU decodes or encodes travel in a wave.
#include "engine/gpu/codec.h"

static bool upload(gf_gpu_codec *codec, gf_codec_site *site, gf_error *error) {
    const gf_ferry *ferry = (gf_ferry *)codec;
    return gf_port_transfer(&ferry->port, gf_frame_at(site->pinned, ferry->shape), error) &&
           gf_queue_transfer(site->queue, true, site->frame.data, site->pinned, codec->pinned_bytes, error);
}

static bool download(gf_gpu_codec *codec, gf_codec_site *site, gf_error *error) {
    return gf_queue_transfer(site->queue, false, site->pinned, site->frame.data, codec->pinned_bytes, error);
}

static bool deliver(gf_gpu_codec *codec, gf_codec_site *site, gf_error *error) {
    const gf_ferry *ferry = (gf_ferry *)codec;
    return gf_port_transfer(&ferry->port, gf_frame_at(site->pinned, ferry->shape), error);
}

void gf_ferry_init(gf_ferry *ferry, gf_port port, gf_shape shape, bool to_device) {
    size_t bytes = gf_frame_bytes(shape);
    *ferry = (gf_ferry){to_device ? (gf_gpu_codec){"copy in", 0, bytes, upload}
                                  : (gf_gpu_codec){"copy out", 0, bytes, download, deliver},
                        port, shape};
}
