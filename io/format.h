// The table of codecs.
#pragma once
#include "io/codec.h"
#include "io/module.h"

enum { GF_HEAD_BYTES = 64 };

typedef struct {
    const char *bytes;
    size_t size, offset;
} gf_signature;

// One for each format. Every list of formats comes from these.
typedef struct {
    const char *name;
    const char *extensions[24]; // the usual one first
    // A file is recognised by any of the signatures, or by its first bytes, which zeros follow.
    gf_signature signatures[4];
    bool (*recognises)(const uint8_t *head, size_t size);
    // Or by its extension, if its bytes say nothing, or say `passes_for`.
    bool known_by_name;
    gpufilter_format passes_for;

    const char *family; // the name of all that share its reader, or NULL
    const gf_reader_ops *reader;
    const gf_writer_ops *writer;
    gf_module *module;           // that both need, or NULL
    const char *missing_library; // why a build has neither
    bool turns_itself;           // its orientation is part of the picture, and no mere note
} gf_codec;

extern gf_module gf_gif_module, gf_heic_module, gf_avif_module, gf_jxl_module;

// The format must be a valid one.
const gf_codec *gf_codec_of(gpufilter_format format);
bool gf_format_check(gpufilter_format format, bool writing, gf_error *error);

// Looks at the first bytes. `path`, which may be NULL, tells camera raw files from the TIFF that they
// resemble.
gpufilter_format gf_format_sniff(gf_file *file, const char *path);
bool gf_fail_unrecognised(const char *path, gf_error *error);
