// Reads --files-from lists as people save them.
#pragma once
#include "app/common.h"

typedef void name_visitor(void *user, const char *name);

// `path` may be "-". On failure it has said why.
bool read_file_list(const char *path, bool null_separated, name_visitor *visit, void *user);

// The same on a list's bytes, which it takes over. A byte of room follows them.
bool split_file_list(char *bytes, size_t size, bool null_separated, name_visitor *visit, void *user);
