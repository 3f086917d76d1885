// Each device call, allocation and write fails in turn. The outcome is the right file or no change at all.
#include "io/format.h"
#include "tests/host_faults.h"
#include "tests/suites.h"
#include "tests/support.h"
#include <dirent.h>
#include <signal.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

// Two launches with halos and a table, and no tensor cores, which are slow to simulate.
static const char chain_text[] = "median 1|gamma 2|sobel";
static const char *const extensions[] = {"png", "jpg", "bmp", "tga", "ppm", "tiff", "webp"};

typedef struct {
    gpufilter_chain *chain;
    const char *input;
    char output[16];
    gf_bytes expected;
    int quality, warnings, descriptors;
    gpufilter_decode decode;
    bool untimed;
    gpufilter_result result;
    gf_error error;
} trial;

static void count_warning(void *user, const char *message) {
    ck_assert_msg(strstr(message, "using the CPU"), "%s", message);
    ((trial *)user)->warnings++;
}

static void ignore_span(void *user, const gpufilter_span *span) {
    (void)user, (void)span;
}

static gpufilter_status run(trial *self, gpufilter_context *context) {
    gpufilter_options options = {.size = sizeof options,
                                 .on_warning = count_warning,
                                 .on_span = self->untimed ? NULL : ignore_span,
                                 .user = self,
                                 .quality = self->quality,
                                 .in_place = true};
    self->result.size = sizeof self->result;
    return gpufilter_run_file(context, self->chain, self->input, self->output, &options, &self->result,
                              &self->error);
}

static int open_descriptors(void) {
    DIR *folder = opendir("/proc/self/fd");
    int count = 0;
    while (readdir(folder))
        count++;
    closedir(folder);
    return count;
}

// A JPEG that has to be turned upright takes two passes, with a frame between them.
static void write_sideways_photo(const char *path, pattern kind) {
    static const char exif[] = "\xFF\xE1\0\x22"
                               "Exif\0\0MM\0*\0\0\0\x08\0\x01\x01\x12\0\x03\0\0\0\x01\0\x06\0\0\0\0\0\0";
    gf_frame frame = make_frame((gf_shape){40, kind == NOISE ? 38 : 24, 3, 8}, kind, 1);
    save_frame(path, &frame);
    gf_bytes plain = read_whole(path), marked = {0};
    gf_error error;
    ck_assert(gf_bytes_append(&marked, plain.data, 2, &error) &&
              gf_bytes_append(&marked, exif, sizeof exif - 1, &error) &&
              gf_bytes_append(&marked, plain.data + 2, plain.size - 2, &error));
    write_whole(path, marked.data, marked.size);
    gf_bytes_free(&plain);
    gf_bytes_free(&marked);
    gf_frame_free(&frame);
}

static trial begin_at_quality(const char *extension, int quality) {
    enter_scratch_folder();
    trial self = {
        .chain = make_chain(chain_text, GPUFILTER_BORDER_CLAMP), .input = "in.jpg", .quality = quality};
    snprintf(self.output, sizeof self.output, "out.%s", extension);
    write_sideways_photo(self.input, quality ? NOISE : SMOOTH);
    gpufilter_context *context =
        make_context((gpufilter_config){.backend = GPUFILTER_BACKEND_REFERENCE}, &sim_device);
    ck_assert_ok(run(&self, context), self.error);
    ck_assert_int_eq(self.result.height, 40);
    gpufilter_context_free(context);
    self.expected = read_whole(self.output);
    unlink(self.output);
    self.descriptors = open_descriptors();
    return self;
}

static trial begin(const char *extension) {
    return begin_at_quality(extension, 0);
}

static void end(trial *self) {
    ck_assert_int_eq(open_descriptors(), self->descriptors);
    gpufilter_chain_free(self->chain);
    gf_bytes_free(&self->expected);
    leave_scratch_folder();
}

static void expect_file(const char *path, gf_bytes expected) {
    gf_bytes found = read_whole(path);
    ck_assert_msg(found.size == expected.size && !memcmp(found.data, expected.data, found.size),
                  "%s has the wrong bytes", path);
    gf_bytes_free(&found);
}

// Removes the output again.
static void expect_whole_or_absent(const trial *self, gpufilter_status status) {
    if (!status) {
        expect_file(self->output, self->expected);
        unlink(self->output);
    }
    ck_assert_int_eq(files_in_folder(), 1);
}

// Returns whether the fault was reached.
static bool try_device_fault(trial *self, gpufilter_backend backend, int threads, sim_settings fault) {
    fault.memory[0] = SIM_SMALL_MEMORY;
    sim_reset(fault);
    self->warnings = 0;
    gpufilter_config config = {.size = sizeof config,
                               .backend = backend,
                               .decode = self->decode,
                               .threads = threads,
                               .streams = 2,
                               .tile_rows = 12,
                               .gpu_timeout = fault.hang_call == 2 ? 0.2 : 60};
    gpufilter_context *context;
    bool opened = gf_context_new(&config, &sim_device, &context, &self->error);
    gpufilter_status status = opened ? run(self, context) : self->error.status;
    bool reached = sim_status().fault_injected;
    expect_whole_or_absent(self, status);
    if (backend == GPUFILTER_BACKEND_AUTO) {
        ck_assert_ok(status, self->error);
        ck_assert_int_eq(self->result.backend, reached ? GPUFILTER_BACKEND_CPU : GPUFILTER_BACKEND_GPU);
        expect_whole_or_absent(self, run(self, context));
        ck_assert_int_eq(self->warnings, sim_status().fault_injected);
    } else if (reached) {
        ck_assert_msg(gf_is_gpu_failure(status) && strstr(self->error.message, "GPU"), "%d: %s", status,
                      self->error.message);
        ck_assert(!fault.hang_call || status == GPUFILTER_TIMEOUT);
    }
    gpufilter_context_free(context);
    sim_release_start();
    ck_assert_int_eq(sim_status().leaks, 0);
    return reached;
}

START_TEST(each_device_call_fails_or_hangs_in_turn) {
    // With the GPU's encoders or rows coming back; then with its decoder too, and a file of several windows.
    trial self = begin_at_quality((const char *[]){"png", "ppm", "jpg"}[_i / 4], _i / 4 == 2 ? 100 : 0);
    ck_assert_uint_gt(self.expected.size, self.quality ? 40 * 38 + 2048 : 0); // a window, and the headers
    self.decode = _i / 4 == 2 ? GPUFILTER_DECODE_GPU : GPUFILTER_DECODE_CPU;
    self.untimed = _i / 4 == 2 && _i & 2;
    gpufilter_backend backend = _i & 1 ? GPUFILTER_BACKEND_GPU : GPUFILTER_BACKEND_AUTO;
    int threads = _i & 2 ? 3 : 1, calls = 0, hangs = 0;
    while (try_device_fault(&self, backend, threads,
                            (sim_settings){.seed = (unsigned)calls, .fail_call = calls + 1}))
        calls++;
    for (int call = 1; call <= calls; call++)
        hangs += try_device_fault(&self, backend, threads,
                                  (sim_settings){.seed = (unsigned)call, .hang_call = call});
    ck_assert_int_gt(calls, 25);
    ck_assert_int_gt(hangs, 12);
    end(&self);
}
END_TEST

START_TEST(a_missing_gpu_is_no_warning_and_an_unusable_one_is_one) {
    trial self = begin("png");
    sim_reset((sim_settings){.device_count = -1, .old_driver = _i});
    gpufilter_context *context = make_context((gpufilter_config){0}, &sim_device);
    for (int i = 0; i < 3; i++) {
        ck_assert_ok(run(&self, context), self.error);
        ck_assert(self.warnings == _i && self.result.backend == GPUFILTER_BACKEND_CPU &&
                  strstr(self.result.reason, "driver"));
    }
    gpufilter_context_free(context);
    end(&self);
}
END_TEST

START_TEST(one_large_image_does_not_cost_the_rest_their_gpu) {
    trial self = begin("png");
    gf_frame wide = make_frame((gf_shape){4000, 30, 3, 8}, NOISE, 1);
    save_frame("wide.png", &wide);
    gf_frame_free(&wide);
    sim_reset((sim_settings){.memory = {200 << 10}});
    gpufilter_context *context =
        make_context((gpufilter_config){.backend = (gpufilter_backend)_i}, &sim_device);
    for (int i = 0; i < 4; i++) {
        self.input = i % 2 ? "in.jpg" : "wide.png";
        bool refused = _i == GPUFILTER_BACKEND_GPU && i % 2 == 0;
        ck_assert_int_eq(run(&self, context), refused ? GPUFILTER_NO_GPU_MEMORY : GPUFILTER_OK);
        ck_assert(refused || self.result.backend == (i % 2 ? GPUFILTER_BACKEND_GPU : GPUFILTER_BACKEND_CPU));
    }
    ck_assert_int_eq(self.warnings, _i == GPUFILTER_BACKEND_AUTO);
    gpufilter_context_free(context);
    end(&self);
}
END_TEST

static const char *writable_extension(int index) {
    return gpufilter_format_check(gpufilter_format_named(extensions[index]), true, NULL) ? "pam"
                                                                                         : extensions[index];
}

static int fail_each_in_turn(trial *self, fault_kind kind, gpufilter_backend backend,
                             bool named_temporaries) {
    int nth = 0;
    for (bool reached = true; reached; nth++) {
        sim_reset((sim_settings){0});
        gpufilter_context *context =
            make_context((gpufilter_config){.backend = backend, .threads = 2, .tile_rows = 12}, &sim_device);
        context->outputs.avoid_unnamed = named_temporaries;
        arm_fault(kind, nth + 1);
        gpufilter_status status = run(self, context);
        reached = fault_was_hit();
        ck_assert_msg(!status || (reached && kind != THREADS &&
                                  status == (kind == ALLOCATIONS ? GPUFILTER_NO_MEMORY : GPUFILTER_IO)),
                      "fault %d gave %d: %s", nth + 1, status, self->error.message);
        ck_assert(kind != FILE_CALLS || !status ||
                  (self->error.path == self->output && strstr(self->error.message, "No space")));
        expect_whole_or_absent(self, status);
        gpufilter_context_free(context);
        ck_assert_int_eq(sim_status().leaks, 0);
    }
    return nth - 1;
}

START_TEST(each_allocation_fails_in_turn) {
    trial self = begin(writable_extension(_i));
    ck_assert_int_gt(fail_each_in_turn(&self, ALLOCATIONS, (gpufilter_backend)(1 + _i % 3), _i % 2), 10);
    end(&self);
}
END_TEST

START_TEST(each_allocation_of_each_reader_fails_in_turn) {
    trial self = begin(_i == 3 ? "pgm" : writable_extension(_i));
    char input[16];
    snprintf(input, sizeof input, "in%s", strchr(self.output, '.'));
    unlink(self.input);
    write_whole(self.input = input, self.expected.data, self.expected.size);
    gpufilter_context *context =
        make_context((gpufilter_config){.backend = GPUFILTER_BACKEND_REFERENCE}, &sim_device);
    ck_assert_ok(run(&self, context), self.error);
    gpufilter_context_free(context);
    gf_bytes_free(&self.expected);
    self.expected = read_whole(self.output);
    unlink(self.output);
    ck_assert_int_gt(fail_each_in_turn(&self, ALLOCATIONS, GPUFILTER_BACKEND_CPU, false), 10);
    end(&self);
}
END_TEST

START_TEST(each_thread_fails_to_start_in_turn) {
    trial self = begin("png");
    ck_assert_int_gt(
        fail_each_in_turn(&self, THREADS, _i ? GPUFILTER_BACKEND_CPU : GPUFILTER_BACKEND_AUTO, false), 0);
    end(&self);
}
END_TEST

START_TEST(each_write_fails_in_turn) {
    trial self = begin(writable_extension(_i));
    ck_assert_int_gt(fail_each_in_turn(&self, FILE_CALLS, GPUFILTER_BACKEND_CPU, _i % 2), 1);
    end(&self);
}
END_TEST

// A size limit fails writes inside the codec libraries too, as a full disk does.
START_TEST(the_disk_fills_at_any_point) {
    trial self = begin(writable_extension(_i));
    gpufilter_context *context =
        make_context((gpufilter_config){.backend = GPUFILTER_BACKEND_CPU}, &sim_device);
    struct rlimit usual;
    getrlimit(RLIMIT_FSIZE, &usual);
    signal(SIGXFSZ, SIG_IGN);
    for (size_t room = self.expected.size - 1; room > 0; room /= 2) {
        setrlimit(RLIMIT_FSIZE, &(struct rlimit){room, usual.rlim_max});
        gpufilter_status status = run(&self, context);
        setrlimit(RLIMIT_FSIZE, &usual);
        ck_assert_msg(status == GPUFILTER_IO && self.error.path == self.output, "%d: %s", status,
                      self.error.message);
        expect_whole_or_absent(&self, status);
    }
    gpufilter_context_free(context);
    end(&self);
}
END_TEST

START_TEST(an_original_outlives_every_failure_and_goes_only_after_a_sync) {
    trial self = begin("jpg");
    gf_bytes original = read_whole(self.input);
    snprintf(self.output, sizeof self.output, "%s", self.input);
    gpufilter_context *context =
        make_context((gpufilter_config){.backend = GPUFILTER_BACKEND_CPU}, &sim_device);
    context->outputs.avoid_unnamed = _i;
    for (int nth = 1, failed = 1; failed; nth++) {
        arm_fault(FILE_CALLS, nth);
        failed = run(&self, context) != GPUFILTER_OK;
        ck_assert_int_eq(fault_was_hit(), failed);
        expect_file(self.input, failed ? original : self.expected);
        ck_assert_int_eq(files_in_folder(), 1);
    }
    const char *calls = file_calls_made();
    ck_assert_msg(calls[0] == 'S' && calls[strlen(calls) - 1] == 'R', "%s", calls);
    gf_bytes_free(&original);
    gpufilter_context_free(context);
    end(&self);
}
END_TEST

void add_faults_tests(Suite *suite) {
    add_slow_test(suite, each_device_call_fails_or_hangs_in_turn, 12);
    add_test(suite, a_missing_gpu_is_no_warning_and_an_unusable_one_is_one, 2);
    add_test(suite, one_large_image_does_not_cost_the_rest_their_gpu, 2);
    add_test(suite, each_allocation_fails_in_turn, GF_COUNT(extensions));
    add_test(suite, each_allocation_of_each_reader_fails_in_turn, GF_COUNT(extensions));
    add_test(suite, each_thread_fails_to_start_in_turn, 2);
    add_test(suite, each_write_fails_in_turn, GF_COUNT(extensions));
    add_test(suite, the_disk_fills_at_any_point, GF_COUNT(extensions));
    add_test(suite, an_original_outlives_every_failure_and_goes_only_after_a_sync, 2);
}
