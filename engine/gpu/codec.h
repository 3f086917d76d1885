// What makes or takes a whole frame in device memory: the GPU's decoders and encoders, and plain copies.
#pragma once

#include "engine/job.h"
#include "engine/port.h"
#include "io/decoder.h"
#include "io/encoder.h"

// Larger images are streamed through the CPU's codecs, which keeps device memory bounded and offsets in 32
// bits.
enum { GF_MAX_CODEC_FRAME = 256 << 20 };

typedef struct {
    const gf_job *job;
    gf_queue *queue;
    gf_strip frame;
    void *scratch, *pinned;
    gf_lease pins; // holds `pinned`
    bool stranded; // the device may still be using the memory
} gf_codec_site;

typedef struct gf_gpu_codec {
    const char *stage; // for spans
    size_t scratch_bytes, pinned_bytes;
    // Does the host's part, and queues the GPU's.
    bool (*begin)(struct gf_gpu_codec *codec, gf_codec_site *site, gf_error *error);
    // Once that has run. It may queue more, and is then called again. May be NULL.
    bool (*collect)(struct gf_gpu_codec *codec, gf_codec_site *site, gf_error *error);
    bool serial; // a slow decoder, which no other step joins
} gf_gpu_codec;

typedef enum {
    GF_NOT_REFUSED,
    GF_UNSETTLED, // it may yet decode with more patience
    GF_IRREGULAR  // the CPU's decoder should judge it
} gf_refusal;

typedef struct {
    gf_gpu_codec codec;
    gf_decoder *decoder;
    gf_decode_plan plan;
    bool patient;
    gf_work work;
    int waves_done;
    gf_refusal refusal; // why it failed, if the file was the cause
} gf_gpu_decoder;

typedef struct {
    gf_gpu_codec codec;
    gf_encoder *encoder;
    const char *path; // for errors
    gf_encode_plan plan;
    bool is_counting;
} gf_gpu_encoder;

// Carries a small frame between the device and a port on the host, in one piece.
typedef struct {
    gf_gpu_codec codec;
    gf_port port;
    gf_shape shape;
} gf_ferry;

// Both are false where there is no such codec, or the card is too small for it. The file must have been
// opened, and nothing more.
bool gf_gpu_decoder_init(gf_gpu_decoder *gpu, const gf_gpu *card, gf_decoder *decoder);
bool gf_gpu_encoder_init(gf_gpu_encoder *gpu, const gf_gpu *card, gf_encoder *encoder, const char *path);
void gf_ferry_init(gf_ferry *ferry, gf_port port, gf_shape shape, bool to_device);
