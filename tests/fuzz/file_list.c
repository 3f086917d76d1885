#include "app/file_list.h"
#include "tests/fuzz/fuzz.h"

static void check_name(void *user, const char *name) {
    (void)user;
    expect(strlen(name) > 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    split_file_list(terminated(data, size), size, size % 8 == 0, check_name, NULL);
    return 0;
}
