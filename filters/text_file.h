// The small files that arguments name.
#pragma once
#include "core/error.h"

// `*bytes` is the caller's to free, even after a failure. `what` names the kind of file, if it is too large.
bool gf_read_text_file(const char *path, size_t most_mib, const char *what, uint8_t **bytes, size_t *size,
                       gf_error *error);
