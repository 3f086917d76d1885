// From iOS 18 on, a photo's EXIF and companions also refer to a tone map item, and libheif before 1.18
// refuses a reference to more than one. It is given the references without that item, in place of the file's.
#pragma once
#include "io/heif/survey.h"

// Gives as many bytes as lie at `facts->references`.
bool gf_references_without_tone_map(gf_file *file, const gf_heif_facts *facts, gf_bytes *patch,
                                    gf_error *error);
