// Runs the Check suites. With --gpu, the GPU backend is CUDA and not the simulated device.
// CK_RUN_SUITE and CK_RUN_CASE pick a part. GPUFILTER_CARD, such as 61, gives either device that card's
// limits.
#include "tests/suites.h"
#include "tests/support.h"
#include <stdlib.h>
#include <string.h>

const gf_device_api *device_under_test = &sim_device;
static int skipped;

static unsigned one_in(void) {
    const char *setting = getenv("GPUFILTER_ONE_IN");
    return setting ? (unsigned)strtoul(setting, NULL, 10) : 1;
}

static void add_runs(Suite *suite, const TTest *test, int times, int step) {
    TCase *only = tcase_create(test->name);
    tcase_set_timeout(only, 300);
    for (int run = 0; run < times; run += step)
        tcase_add_loop_test(only, test, run, run + 1);
    suite_add_tcase(suite, only);
}

void add_test(Suite *suite, const TTest *test, int times) {
    add_runs(suite, test, times, 1);
}

void add_slow_test(Suite *suite, const TTest *test, int times) {
    add_runs(suite, test, times, one_in() > 3 ? 3 : 1);
}

void skip_test(const TTest *test, const char *why) {
    printf("skipped %s: %s\n", test->name, why);
    skipped++;
}

bool is_brief(void) {
    return getenv("GPUFILTER_BRIEF") != NULL;
}

bool runs_large_cases(void) {
    return device_under_test != &sim_device && !is_brief();
}

bool thinned_out(void) {
    static unsigned calls;
    unsigned share = is_brief() && one_in() == 1 ? 9 : one_in();
    return share && calls++ % share;
}

void add_large_test(Suite *suite, const TTest *test, int times) {
    if (runs_large_cases())
        add_test(suite, test, times);
    else
        skip_test(test, "needs a real GPU at full speed (make gpu-test)");
}

static bool open_as_card(int index, gf_device **device, gf_device_limits *limits, gf_error *error) {
    bool ok = gf_cuda.open(index, device, limits, error);
    limits->shared_bytes = GF_MIN(limits->shared_bytes, sim_shared_bytes(0));
    limits->has_tensor_cores &= sim_has_tensor_cores(0);
    return ok;
}

// The GPU's PNG encoder and JPEG decoder need what Volta and later cards have.
bool has_large_codecs(void) {
    return sim_shared_bytes(0) >= 64 << 10;
}

void add_large_codec_test(Suite *suite, const TTest *test, int times) {
    if (has_large_codecs())
        add_test(suite, test, times);
    else
        skip_test(test, "this card leaves that codec to the CPU");
}

int main(int argc, char **argv) {
    SRunner *runner = srunner_create(NULL);
    if (argc > 1 && !strcmp(argv[1], "--gpu")) {
        gpufilter_error error;
        int count;
        if (gpufilter_device_count(&count, &error)) {
            fprintf(stderr, "These tests need a GPU: %s\n", error.message);
            srunner_free(runner);
            return 1;
        }
        static gf_device_api cuda;
        cuda = gf_cuda;
        cuda.open = getenv("GPUFILTER_CARD") ? open_as_card : gf_cuda.open;
        device_under_test = &cuda;
        srunner_set_fork_status(runner, CK_NOFORK); // CUDA does not survive a fork
    }
#define ADD_SUITE(name)                        \
    Suite *name##_suite = suite_create(#name); \
    add_##name##_tests(name##_suite);          \
    srunner_add_suite(runner, name##_suite);
    SUITES(ADD_SUITE)
    srunner_run_all(runner, CK_ENV);
    int failed = srunner_ntests_failed(runner), run = srunner_ntests_run(runner);
    printf("%d passed, %d failed, %d skipped\n", run - failed, failed, skipped);
    srunner_free(runner);
    return failed || !run;
}
