// A command line, with one argument to a line. A chain that parses must also lower, or say why not.
#include "app/arguments.h"
#include "filters/chain.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (memchr(data, '@', size)) // would open files of the fuzzer's choosing
        return 0;
    char *text = terminated(data, size), *rest = text;
    const char *arguments[32];
    int count = 0;
    while (rest && count < (int)COUNT(arguments))
        arguments[count++] = strsep(&rest, "\n");
    command parsed;
    if (parse_arguments(count, arguments, &parsed)) {
        gf_shape shape = {1 + (int)size, 9, 1 + (int)size % 4, size & 4 ? 16 : 8};
        gf_program program = gf_chain_start(parsed.chain, shape, &(gpufilter_config){.max_pixels = 100000});
        gf_error error = {0};
        expect(gf_chain_lower(parsed.chain, &program, &error) || *error.message);
        gf_program_free(&program);
    } else {
        expect(*parsed.problem);
    }
    free_command(&parsed);
    gpufilter_chain *chain;
    free(text);
    text = terminated(data, size);
    expect(!gpufilter_chain_parse(text, &chain, NULL) == (chain != NULL));
    gpufilter_chain_free(chain);
    free(text);
    return 0;
}
