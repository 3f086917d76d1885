#include "io/module.h"

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

// It is never unloaded, since it may have started threads.
static bool load(const gf_module *module, gf_error *error) {
    void *library = NULL;
    char file[64], cause[200] = "";
    for (const char *next = module->files; !library && *next; next += strspn(next, " ")) {
        next += snprintf(file, sizeof file, "%.*s", (int)strcspn(next, " "), next);
        library = dlopen(file, RTLD_LAZY | RTLD_LOCAL);
        if (!library && !*cause)
            snprintf(cause, sizeof cause, "%s", dlerror());
    }
    if (!library)
        return gf_fail(error, GPUFILTER_UNSUPPORTED,
                       "%s needs a library that cannot be loaded (%s)" GF_INSTALL "the package %s",
                       module->format, cause, module->package);
    for (size_t i = 0; module->names[i]; i++) {
        void *function = dlsym(library, module->names[i]);
        if (!function)
            return gf_fail(error, GPUFILTER_UNSUPPORTED, "%s needs a library with %s" GF_INSTALL "a newer %s",
                           module->format, module->names[i], module->package);
        memcpy((char *)module->functions + i * sizeof function, &function, sizeof function);
    }
    if (module->start)
        module->start();
    return true;
}

bool gf_module_load(gf_module *module, gf_error *error) {
    if (atomic_load(&module->loaded))
        return true;
    pthread_mutex_lock(&module->lock);
    bool ok = atomic_load(&module->loaded) || load(module, error);
    atomic_store(&module->loaded, ok);
    pthread_mutex_unlock(&module->lock);
    return ok;
}
