// Corrects the few XMP properties that filtering makes false, and leaves every other byte alone.
#pragma once
#include "core/image.h"
#include "io/bytes.h"

bool gf_xmp_update(gf_bytes *xmp, gf_shape output, bool oriented, bool has_profile, gf_error *error);
