#include "engine/gpu/current.h"

#include <dlfcn.h>
#include <pthread.h>
#include <string.h>

// Each returns 0 on success.
static struct {
    int (*get_context)(void **context);
    int (*set_context)(void *context);
    int (*get_device)(int *index);
} driver;

// The runtime has loaded the driver by now.
static void find_driver(void) {
    void *library = dlopen("libcuda.so.1", RTLD_LAZY);
    if (library)
        memcpy(&driver,
               (void *[]){dlsym(library, "cuCtxGetCurrent"), dlsym(library, "cuCtxSetCurrent"),
                          dlsym(library, "cuCtxGetDevice")},
               sizeof driver);
}

void *gf_current_context(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, find_driver);
    void *context;
    return driver.get_context && !driver.get_context(&context) ? context : NULL;
}

void gf_restore_context(void *const *saved) {
    if (gf_current_context() != *saved)
        driver.set_context(*saved);
}

int gf_current_device(void) {
    int index;
    return gf_current_context() && !driver.get_device(&index) ? index : 0;
}
