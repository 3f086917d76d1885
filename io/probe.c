// The public functions that read headers alone.
#include "io/decoder.h"

static gpufilter_status probe(gpufilter_source from, gpufilter_info *info, gpufilter_error *error) {
    gf_error failure;
    gf_source source = {0};
    gf_decoder decoder = {0};
    bool ok = (from.path || from.data || gf_fail(&failure, GPUFILTER_BAD_ARGUMENT, "the input is NULL")) &&
              gf_source_open(&source, &from, &failure) &&
              gf_decoder_read_header(&decoder, &source, (gf_reading){UINT64_MAX}, &failure);
    gpufilter_info found = {.format = source.format};
    if (ok) {
        gf_shape shape = decoder.shape;
        found.orientation = GF_MAX(decoder.reader.metadata.orientation, 1);
        bool sideways = gf_is_sideways(found.orientation);
        found.width = sideways ? shape.height : shape.width;
        found.height = sideways ? shape.width : shape.height;
        found.channels = shape.channels;
        found.depth = shape.depth;
        found.pages = 1 + decoder.reader.further_pages;
    }
    gf_decoder_close(&decoder);
    gf_source_close(&source);
    gf_export_struct(info, &found, sizeof found);
    failure.path = from.path;
    return gf_conclude(ok, &failure, error);
}

gpufilter_status gpufilter_probe_file(const char *path, gpufilter_info *info, gpufilter_error *error) {
    return probe((gpufilter_source){.path = path}, info, error);
}

gpufilter_status gpufilter_probe_bytes(const void *data, size_t size, gpufilter_info *info,
                                       gpufilter_error *error) {
    return probe((gpufilter_source){.data = data, .length = size}, info, error);
}
