#pragma once
#include <check.h>

#define SUITES(X)  \
    X(core)        \
    X(reference)   \
    X(definitions) \
    X(backends)    \
    X(cpu_routes)  \
    X(scheduler)   \
    X(faults)      \
    X(files)       \
    X(library)     \
    X(codecs)      \
    X(gpu_decoder) \
    X(cards)       \
    X(originals)   \
    X(kernel_text) \
    X(limits)      \
    X(waves)       \
    X(batch)       \
    X(profiles)    \
    X(png_reader)  \
    X(fast_jpeg)   \
    X(gpu_png)     \
    X(pages)       \
    X(diff)        \
    X(fleet)       \
    X(shard)       \
    X(tensors)

#define DECLARE_SUITE(name) void add_##name##_tests(Suite *suite);
SUITES(DECLARE_SUITE)
