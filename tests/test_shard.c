// gpufilter_run_shard when the machine fails it. The command's tests have the rest.
#include "tests/host_faults.h"
#include "tests/orders.h"
#include "tests/suites.h"
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { RECORD = 512, IMAGES = 3 };

static void append_member(gf_bytes *tar, const char *name, gpufilter_bytes content) {
    char header[RECORD] = {0};
    snprintf(header, 100, "%s", name);
    snprintf(header + 124, 12, "%011o", (unsigned)content.size);
    snprintf(header + 148, 10, "        0");
    snprintf(header + 257, 9, "ustar  ");
    unsigned sum = 0;
    for (int i = 0; i < RECORD; i++)
        sum += (uint8_t)header[i];
    snprintf(header + 148, 7, "%06o", sum & 0777777);
    static const char zeros[RECORD];
    gf_error error;
    ck_assert(gf_bytes_append(tar, header, RECORD, &error) &&
              gf_bytes_append(tar, content.data, content.size, &error) &&
              gf_bytes_append(tar, zeros, RECORD - content.size % RECORD, &error));
}

static void write_shard(void) {
    static const char end[2 * RECORD];
    gf_bytes tar = {0};
    for (int i = 0; i < IMAGES; i++) {
        gpufilter_bytes image = encode_noise((gf_shape){20 + i, 9, 3, 8}, GPUFILTER_FORMAT_PPM);
        append_member(&tar, (char[]){(char)('a' + i), '.', 'p', 'p', 'm', 0}, image);
        gpufilter_free(image.data);
    }
    ck_assert(gf_bytes_append(&tar, end, sizeof end, &(gf_error){0}));
    write_whole("in.tar", tar.data, tar.size);
    gf_bytes_free(&tar);
}

static gpufilter_status run(gpufilter_context *context, const gpufilter_chain *chain) {
    gpufilter_options options = {.size = sizeof options, .format = GPUFILTER_FORMAT_BMP};
    gpufilter_shard shard = {sizeof shard, "in.tar", "out.tar"};
    return gpufilter_run_shard(context, chain, &shard, &options, NULL, NULL);
}

// Such a failure is no image's fault, so it must never cost just a sample.
START_TEST(a_shard_is_whole_or_absent_after_each_failure) {
    const bool of_device = _i > THREADS;
    enter_scratch_folder();
    write_shard();
    gpufilter_chain *chain = make_chain("invert", GPUFILTER_BORDER_CLAMP);
    gf_bytes expected = {0};
    int nth = 0;
    for (bool reached = true; reached; nth++) {
        sim_reset((sim_settings){.fail_call = nth && of_device ? nth + 2 : 0, .memory = {SIM_SMALL_MEMORY}});
        gpufilter_context *context = make_context(
            (gpufilter_config){.backend = of_device ? GPUFILTER_BACKEND_GPU : GPUFILTER_BACKEND_CPU,
                               .threads = 2},
            &sim_device);
        arm_fault(of_device ? THREADS : (fault_kind)_i, of_device ? 0 : nth);
        gpufilter_status status = run(context, chain);
        reached = fault_was_hit() || sim_status().fault_injected || !nth;
        gpufilter_context_free(context);
        ck_assert(!status || (nth && reached && _i != THREADS));
        ck_assert_int_eq(files_in_folder(), status ? 1 : 2);
        if (status)
            continue;
        gf_bytes found = read_whole("out.tar");
        unlink("out.tar");
        if (!nth) {
            expected = found;
            continue;
        }
        ck_assert(found.size == expected.size && !memcmp(found.data, expected.data, found.size));
        gf_bytes_free(&found);
    }
    ck_assert_int_gt(nth, 2);
    gf_bytes_free(&expected);
    gpufilter_chain_free(chain);
    leave_scratch_folder();
}
END_TEST

void add_shard_tests(Suite *suite) {
#ifdef GF_HAVE_TAR
    add_test(suite, a_shard_is_whole_or_absent_after_each_failure, THREADS + 2);
#else
    (void)suite;
    skip_test(a_shard_is_whole_or_absent_after_each_failure, "this build has no libarchive");
#endif
}
