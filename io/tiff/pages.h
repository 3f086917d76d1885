// What a TIFF holds besides its first image.
#pragma once
#include "io/codec.h"
#include "io/metadata/ifd.h"

// A raw file's first page is only a preview of the sensor data.
bool gf_tiff_is_camera_raw(const gf_ifd_source *source);
// Counts further pages. Enters them, and data past everything that the directories point to, as lost.
void gf_tiff_account_for_rest(gf_reader *reader, const gf_ifd_source *source);
