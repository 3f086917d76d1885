// What work costs, for choosing where it runs. All are seconds of one server core. A filter's own cost is its
// primitives' `cpu_cost`.
#pragma once

// The CPU's codecs, where the GPU has one too.
#define GF_COST_JPEG_DECODING_PER_PIXEL 2.4e-9
#define GF_COST_JPEG_DECODING_PER_FILE_BYTE 14e-9
#define GF_COST_PROGRESSIVE_DECODING_PER_PIXEL 4e-9 // besides the skimming, which a core does either way
#define GF_COST_PNG_DECODING_PER_BYTE 0.8e-9
#define GF_COST_PNG_DECODING_PER_FILE_BYTE 4e-9
#define GF_COST_JPEG_ENCODING_PER_BYTE 1.2e-9
#define GF_COST_PNG_ENCODING_PER_BYTE 4e-9
// The quickest decoder: PNM from the page cache.
#define GF_COST_LEAST_DECODING_PER_BYTE 0.1e-9

// Starting and ending CUDA in a process. No other core can share this.
#define GF_COST_CUDA_START 0.4
// Sending an image to the GPU and fetching it, whatever its size.
#define GF_COST_CUDA_IMAGE 0.3e-3
// Likewise for decoding it there: by itself, and with many others to share the launches.
#define GF_COST_GPU_DECODING 0.4e-3
#define GF_COST_SHARED_GPU_DECODING 0.08e-3
// For each byte of pixels that crosses the bus.
#define GF_COST_BUS_PER_BYTE 0.1e-9
