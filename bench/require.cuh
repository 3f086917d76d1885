// Ends a benchmark at the first failure of a CUDA library call.
#pragma once

#include <cstdio>
#include <cstdlib>

#define require(call) require_zero(int(call), #call)

static void require_zero(int status, const char *call) {
    if (status) {
        fprintf(stderr, "status %d from %s\n", status, call);
        exit(1);
    }
}
