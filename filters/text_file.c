#include "filters/text_file.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

bool gf_read_text_file(const char *path, size_t most_mib, const char *what, uint8_t **bytes, size_t *size,
                       gf_error *error) {
    size_t most = most_mib << 20;
    *bytes = NULL;
    FILE *file = fopen(path, "rbe");
    if (!file)
        return gf_fail_system(error, errno, "open it");
    *bytes = malloc(most + 1);
    *size = *bytes ? fread(*bytes, 1, most + 1, file) : 0;
    bool ok = !*bytes ? gf_fail_memory(error)
              : ferror(file)
                  ? gf_fail_system(error, errno, "read it")
                  : *size <= most || gf_fail(error, GPUFILTER_BAD_ARGUMENT,
                                             "it is over %zu MiB, too large for %s", most_mib, what);
    fclose(file);
    return ok;
}
