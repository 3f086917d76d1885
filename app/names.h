// What outputs are called: by their inputs, by --format, or by the template of --name.
#pragma once
#include "app/arguments.h"

// Returns what is wrong with a template, or NULL.
const char *fault_in_template(const char *template);
// Whether each page has an output of its own.
bool names_pages(const command *parsed);

// Whether each page has several.
bool forks(const command *parsed);

// The output for a file that has, or would get, this path. `format` is NONE for the input's own. `page`
// counts from 1, and gets as many digits as `pages` has.
char *output_name(const command *parsed, const char *path, gpufilter_format format, bool keep_extension,
                  int size, int page, int pages);
