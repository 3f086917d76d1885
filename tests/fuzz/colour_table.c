// The text of a .cube file.
#include "filters/cube_text.h"
#include "tests/fuzz/fuzz.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    gf_cube_file file;
    gf_error error;
    gf_cube_from_bytes(data, size, &file, &error);
    free(file.rows);
    return 0;
}
