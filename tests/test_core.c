#include "kernels/common/pixel_math.h"
#include "tests/suites.h"
#include "tests/support.h"
#include <string.h>
#include <unistd.h>

START_TEST(borders_reach_any_distance) {
    const int mirrored[] = {1, 2, 3, 2, 1, 0, 1, 2, 3, 2, 1, 0, 1}; // for -5 to 7, in a row of 4
    for (int i = -5; i <= 7; i++) {
        ck_assert_int_eq(gf_border_index(i, 4, GPUFILTER_BORDER_MIRROR), mirrored[i + 5]);
        ck_assert_int_eq(gf_border_index(i + 6000, 4, GPUFILTER_BORDER_MIRROR), mirrored[i + 5]);
        ck_assert_int_eq(gf_border_index(i, 4, GPUFILTER_BORDER_CLAMP), i < 0 ? 0 : i > 3 ? 3 : i);
        ck_assert_int_eq(gf_border_index(i, 4, GPUFILTER_BORDER_ZERO), i < 0 || i > 3 ? GF_OUTSIDE : i);
        ck_assert_int_eq(gf_border_index(i, 1, GPUFILTER_BORDER_MIRROR), 0);
    }
}
END_TEST

START_TEST(fast_divisions_are_exact) {
    uint32_t seed = 1;
    int wrong = 0;
    for (int i = 0; i < 200000; i++) {
        uint32_t divisor = i < 5000 ? (uint32_t)i + 1 : (next_random(&seed) >> (1 + i % 31)) + 1;
        uint32_t n = i % 7 ? next_random(&seed) / 2 / divisor * divisor : INT32_MAX;
        gf_divider divider = gf_divider_for(divisor);
        wrong +=
            gf_divide(n, divider) != n / divisor || (n && gf_divide(n - 1, divider) != (n - 1) / divisor);

        uint64_t d = ((uint64_t)next_random(&seed) << 15 | 1) >> i % 47 | 1,
                 quotient = next_random(&seed) % 65536 + 1;
        wrong += gf_small_quotient(quotient * d, d) != quotient ||
                 gf_small_quotient(quotient * d - 1, d) != quotient - 1;
    }
    ck_assert_int_eq(wrong, 0);
}
END_TEST

START_TEST(sizes_are_refused_before_they_overflow) {
    gf_error error;
    ck_assert(gf_check_size(80000, 50000, 4000000000, &error));
    ck_assert(!gf_check_size(80000, 50001, 4000000000, &error) && strstr(error.message, "--max-pixels"));
    ck_assert(!gf_check_size((uint64_t)1 << 32, (uint64_t)1 << 32, UINT64_MAX - 1, &error));
    ck_assert(!gf_check_size(GF_MAX_SIDE + 1, 1, UINT64_MAX, &error));
    ck_assert(!gf_check_size(0, 5, UINT64_MAX, &error));
    ck_assert_uint_eq(gf_add_sizes(SIZE_MAX - 1, 2), SIZE_MAX);
}
END_TEST

static void put_file(const char *path, const char *text) {
    char folder[128];
    for (const char *slash = path; (slash = strchr(slash + 1, '/'));) {
        snprintf(folder, sizeof folder, "%.*s", (int)(slash - path), path);
        mkdir(folder, 0777);
    }
    write_whole(path, text, strlen(text));
}

START_TEST(container_quotas_bound_threads_and_memory) {
    enter_scratch_folder();
    put_file("proc/meminfo", "MemTotal: 9000000 kB\nMemAvailable:    8000000 kB\n");
    ck_assert_uint_eq(gf_available_memory("."), 8000000ULL * 1024);
    int unlimited = gf_available_cpus(".");
    if (_i == 0) {
        put_file("proc/self/cgroup", "0::/jobs/mine\n");
        put_file("sys/fs/cgroup/jobs/mine/cpu.max", "max 100000\n");
        put_file("sys/fs/cgroup/jobs/mine/memory.max", "max\n");
        ck_assert_int_eq(gf_available_cpus("."), unlimited);
        put_file("sys/fs/cgroup/jobs/cpu.max", "50000 100000\n");
        put_file("sys/fs/cgroup/jobs/memory.max", "1048576\n");
    } else {
        put_file("proc/self/cgroup", "5:memory:/docker/abc\n4:cpu,cpuacct:/docker/abc\n");
        put_file("sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n");
        put_file("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "-1\n");
        ck_assert_int_eq(gf_available_cpus("."), unlimited);
        put_file("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "100000\n");
        put_file("sys/fs/cgroup/memory/memory.limit_in_bytes", "1048576\n");
    }
    ck_assert_int_eq(gf_available_cpus("."), 1);
    ck_assert_uint_eq(gf_available_memory("."), 1048576);
    leave_scratch_folder();
}
END_TEST

START_TEST(size_tagged_structs_work_across_versions) {
    struct {
        gpufilter_config known;
        char from_a_later_version[64];
    } newer = {{.size = sizeof newer, .threads = 3}, "ignored"};
    gpufilter_config older = {.size = offsetof(gpufilter_config, threads), .threads = -7};
    gpufilter_context *context;
    ck_assert_int_eq(gpufilter_context_new(&newer.known, &context, NULL), GPUFILTER_OK);
    ck_assert_int_eq(gpufilter_context_threads(context), 3);
    gpufilter_context_free(context);
    ck_assert_int_eq(gpufilter_context_new(&older, &context, NULL), GPUFILTER_OK);
    gpufilter_context_free(context);
    older.size = sizeof older;
    ck_assert_int_eq(gpufilter_context_new(&older, &context, NULL), GPUFILTER_BAD_ARGUMENT);
}
END_TEST

START_TEST(bad_images_are_refused) {
    gpufilter_context *context =
        make_context((gpufilter_config){.backend = GPUFILTER_BACKEND_CPU}, &sim_device);
    gpufilter_chain *chain = make_chain("gray", GPUFILTER_BORDER_CLAMP);
    uint16_t memory[64] = {0};
    const gpufilter_image in = {memory, 6, 2, 2, 3, 8}, out = {memory + 32, 2, 2, 2, 1, 8};
    const struct {
        gpufilter_image in, out;
        const char *word;
    } cases[] = {{{NULL, 6, 2, 2, 3, 8}, out, "pixels"},
                 {{memory, 5, 2, 2, 3, 8}, out, "stride"},
                 {{memory, 13, 2, 2, 3, 16}, out, "odd"},
                 {{memory, 6, 2, 2, 5, 8}, out, "channels"},
                 {in, {memory + 5, 2, 2, 2, 1, 8}, "overlap"},
                 {in, {memory + 32, 6, 2, 2, 3, 8}, "2x2 with 1 channels"}};
    gf_error error;
    ck_assert_ok(gpufilter_run_pixels(context, chain, &in, &out, NULL, NULL, &error), error);
    for (size_t i = 0; i < GF_COUNT(cases); i++) {
        ck_assert_int_eq(
            gpufilter_run_pixels(context, chain, &cases[i].in, &cases[i].out, NULL, NULL, &error),
            GPUFILTER_BAD_ARGUMENT);
        ck_assert_msg(strstr(error.message, cases[i].word), "%s", error.message);
    }
    gpufilter_chain_free(chain);
    gpufilter_context_free(context);
}
END_TEST

// Leases come and go at random. Each fills its block, and finds it unchanged at the end.
START_TEST(slabs_serve_many_small_blocks_without_overlap) {
    enum { HELD = 40, SLAB = 64 << 10, ROUNDS = 4000 };
    sim_reset((sim_settings){0});
    gf_device *device;
    ck_assert(sim_device.open(0, &device, &(gf_device_limits){0}, &(gf_error){0}));
    gf_pool pool;
    gf_pool_init(&pool, (gf_allocator){sim_device.allocate, sim_device.release, device}, SIZE_MAX);
    pool.slab_bytes = SLAB;
    struct {
        gf_lease lease;
        uint8_t *memory;
        size_t size;
    } held[HELD] = {0};
    uint32_t seed = 5;
    gf_error error;
    for (int round = 0; round < ROUNDS + HELD; round++) {
        size_t i = round < ROUNDS ? next_random(&seed) % HELD : (size_t)round - ROUNDS;
        ck_assert(!held[i].size ||
                  (held[i].memory[0] == i && !memcmp(held[i].memory, held[i].memory + 1, held[i].size - 1)));
        (round % 1000 == 999 ? gf_lease_strand : gf_lease_end)(&held[i].lease);
        held[i].size = round < ROUNDS ? 1 + next_random(&seed) % (round % 50 ? 3000 : SLAB) : 0;
        held[i].lease.pool = &pool;
        void *memory;
        ck_assert(gf_lease_take(&held[i].lease, held[i].size, &memory, &error));
        held[i].memory = memory ? memset(memory, (int)i, held[i].size) : NULL;
    }
    ck_assert_int_lt(sim_status().allocations, ROUNDS / 100);
    gf_pool_destroy(&pool, true);
    sim_device.close(device, false);
    ck_assert_int_eq(sim_status().leaks, 0);
}
END_TEST

// Random writes and reads, within a window and across it, in memory and on disk, beside a plain array.
START_TEST(a_file_reads_back_what_was_written) {
    enum { MOST = 600 << 10 };
    static uint8_t model[MOST], bytes[MOST / 3];
    gf_file file = {0};
    gf_error error;
    ck_assert(!_i || gf_spool_open(&file, &error));
    uint32_t seed = 9;
    size_t size = 0;
    for (int round = 0; round < 2000; round++) {
        size_t length = 1 + next_random(&seed) % (round % 20 ? 300 : sizeof bytes),
               action = next_random(&seed) % 4;
        if (round % 500 == 0) {
            ck_assert(gf_file_cut(&file, 0, &error));
            memset(model, 0, sizeof model);
            size = 0;
        }
        if (next_random(&seed) % 3 == 0 || file.position + length > MOST)
            file.position = next_random(&seed) % GF_MIN(size + 500, MOST - length);
        size_t at = file.position;
        if (action == 0) {
            ck_assert(gf_write(&file, memset(model + at, round, length), length, &error));
            size = GF_MAX(size, at + length);
        } else if (action == 1) {
            ck_assert_int_eq(gf_read_byte(&file), at < size ? model[at] : EOF);
        } else {
            bool read =
                action == 2 ? gf_read(&file, bytes, length, &error) : gf_read_at(&file, at, bytes, length);
            ck_assert(read == (at + length <= size) && (!read || !memcmp(bytes, model + at, length)));
        }
        ck_assert_uint_eq(file.size, size);
    }
    gf_file_close(&file);
}
END_TEST

void add_core_tests(Suite *suite) {
    add_test(suite, slabs_serve_many_small_blocks_without_overlap, 1);
    add_test(suite, a_file_reads_back_what_was_written, 2);
    add_test(suite, borders_reach_any_distance, 1);
    add_test(suite, fast_divisions_are_exact, 1);
    add_test(suite, sizes_are_refused_before_they_overflow, 1);
    add_test(suite, container_quotas_bound_threads_and_memory, 2);
    add_test(suite, size_tagged_structs_work_across_versions, 1);
    add_test(suite, bad_images_are_refused, 1);
}
