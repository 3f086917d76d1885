// The picture of --overlay, which is read once and then scaled to suit each image.
#pragma once
#include "filters/geometry.h"

typedef struct gf_watermark gf_watermark;

bool gf_watermark_load(const char *path, gf_watermark **mark, gf_error *error);
void gf_watermark_free(gf_watermark *mark);
// From any number of threads at once.
bool gf_lower_watermark(gf_program *program, gf_watermark *mark, const gf_settings *settings,
                        gf_error *error);
