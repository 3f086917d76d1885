#include "filters/matrix_text.h"
#include "tests/fuzz/fuzz.h"
#include <math.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    gf_matrix matrix = {0};
    gf_error error = {0};
    if (!gf_matrix_from_bytes(data, size, &matrix, &error)) {
        expect(*error.message);
        return 0;
    }
    expect(matrix.width % 2 && matrix.height % 2 && matrix.divisor != 0 && isfinite(matrix.divisor));
    gf_program program = {.shape = {5, 5, 3, size % 2 ? 8 : 16}, .max_pixels = 25};
    expect(gf_lower_convolve(&program, &matrix, &error));
    gf_program_free(&program);
    return 0;
}
