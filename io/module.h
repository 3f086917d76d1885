// Libraries that are loaded on first use, so that a run which has no need of them starts no slower.
#pragma once
#include "core/error.h"
#include <pthread.h>
#include <stdatomic.h>

typedef struct {
    const char *format, *package;
    const char *files;        // any will do; with spaces between
    const char *const *names; // of its functions, and then NULL
    void *functions;          // a pointer for each
    void (*start)(void);      // may be NULL
    pthread_mutex_t lock;
    atomic_bool loaded;
} gf_module;

bool gf_module_load(gf_module *module, gf_error *error);

// For a macro that applies its argument to each function's name.
#define GF_POINTER_TO(name) __typeof__(name) *name;
#define GF_NAME_OF(name) #name,
#define GF_MODULE(format, files, package, functions, each, start)                                  \
    {                                                                                              \
        format, package, files, (const char *const[]){each(GF_NAME_OF) NULL}, &(functions), start, \
            PTHREAD_MUTEX_INITIALIZER                                                              \
    }
