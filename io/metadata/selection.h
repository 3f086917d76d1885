// What the options ask of the metadata: to strip all but some of it, to remove the position, or to state a
// resolution.
#pragma once
#include "io/format.h"

static inline bool gf_converts_to_srgb(const gpufilter_options *options) {
    return options->strip && !(options->keep & GPUFILTER_KEEP_ICC);
}

static inline bool gf_holds_resolution(gpufilter_format format) {
    return gf_codec_of(format)->writer->holds_metadata || format == GPUFILTER_FORMAT_BMP;
}

// Sets `*edited` unless it is sure that nothing has changed.
bool gf_select_metadata(gf_metadata *metadata, const gpufilter_options *options, gpufilter_format format,
                        bool *edited, gf_losses *losses, gf_error *error);
