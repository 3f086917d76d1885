// A TIFF's directories: which are pages, which are previews, and what else the file holds.
#pragma once
#include "io/codec.h"
#include "io/metadata/ifd.h"

bool gf_tiff_is_camera_raw(const gf_ifd_source *source);
// Counts the pages, and makes the reader's the source's first.
bool gf_tiff_find_page(gf_reader *reader, gf_ifd_source *source, gf_error *error);
// Enters as lost whatever is neither a page nor a preview.
void gf_tiff_account_for_rest(gf_reader *reader, const gf_ifd_source *source);
