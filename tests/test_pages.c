// Books of pages come out the same on each backend, and whole or not at all whatever fails.
#include "tests/host_faults.h"
#include "tests/suites.h"
#include "tests/support.h"

static const gpufilter_format formats[] = {GPUFILTER_FORMAT_GIF,  GPUFILTER_FORMAT_PNG,
                                           GPUFILTER_FORMAT_TIFF, GPUFILTER_FORMAT_WEBP,
                                           GPUFILTER_FORMAT_AVIF, GPUFILTER_FORMAT_JXL};

// Three frames on a canvas of 9 by 5, each one pixel.
#define DOT(x, control) "!\xF9\4" control "\5\0\0\0," x "\0\2\0\1\0\1\0\0\2\2\x4C\1\0"
static const char animation[] =
    "GIF89a\x09\0\5\0\x80\0\0\x10\x20\x30\xF0\x80\x40" DOT("\1", "\4") DOT("\4", "\x08") DOT("\7", "\4") ";";

typedef struct {
    gpufilter_chain *chain;
    gpufilter_options options;
    gpufilter_bytes source, expected;
    gpufilter_result result;
} trial;

static gpufilter_status run(trial *self, gpufilter_context *context, gpufilter_bytes *made) {
    self->result.size = sizeof self->result;
    return gpufilter_run_bytes(context, self->chain, self->source.data, self->source.size, made,
                               &self->options, &self->result, NULL);
}

static trial begin(gpufilter_format format) {
    trial self = {.options = {sizeof self.options, .format = format, .lossless = true, .first_page = 1,
                              .last_page = GPUFILTER_LAST_PAGE, .effort = 1},
                  .source = {(void *)animation, sizeof animation - 1}};
    gpufilter_context *context =
        make_context((gpufilter_config){.backend = GPUFILTER_BACKEND_REFERENCE}, &sim_device);
    gpufilter_bytes converted;
    ck_assert_int_eq(run(&self, context, &converted), GPUFILTER_OK);
    self.source = converted;
    self.chain = make_chain("rotate 90 | blur 1", GPUFILTER_BORDER_CLAMP);
    ck_assert_int_eq(run(&self, context, &self.expected), GPUFILTER_OK);
    ck_assert_int_eq(self.result.pages, 3);
    gpufilter_context_free(context);
    return self;
}

static void end(trial *self) {
    gpufilter_free(self->source.data);
    gpufilter_free(self->expected.data);
    gpufilter_chain_free(self->chain);
}

// With a fault at that allocation, unless it is 0.
static gpufilter_status check_run(trial *self, gpufilter_backend backend, const gf_device_api *device,
                                  int fault, bool *was_hit) {
    gpufilter_context *context = make_context((gpufilter_config){.backend = backend, .threads = 1}, device);
    gpufilter_bytes made;
    arm_fault(ALLOCATIONS, fault);
    gpufilter_status status = run(self, context, &made);
    *was_hit = fault_was_hit();
    ck_assert(status
                  ? !made.data
                  : made.size == self->expected.size && !memcmp(made.data, self->expected.data, made.size));
    gpufilter_free(made.data);
    gpufilter_context_free(context);
    return status;
}

START_TEST(the_gpu_writes_the_same_book) {
    sim_reset((sim_settings){0});
    trial self = begin(formats[_i]);
    ck_assert_int_eq(check_run(&self, GPUFILTER_BACKEND_GPU, device_under_test, 0, &(bool){false}),
                     GPUFILTER_OK);
    ck_assert_int_eq(self.result.backend, GPUFILTER_BACKEND_GPU);
    end(&self);
}
END_TEST

START_TEST(each_allocation_of_a_book_fails_in_turn) {
    trial self = begin(formats[_i]);
    int fault = 0;
    for (bool was_hit = true; was_hit;) {
        fault++;
        if (thinned_out())
            continue;
        gpufilter_status status = check_run(&self, GPUFILTER_BACKEND_CPU, &sim_device, fault, &was_hit);
        ck_assert_msg(!status || (was_hit && status == GPUFILTER_NO_MEMORY), "status %d at allocation %d",
                      status, fault);
    }
    ck_assert_int_gt(fault, 10);
    end(&self);
}
END_TEST

void add_pages_tests(Suite *suite) {
    bool has_all = true;
    for (size_t i = 0; i < GF_COUNT(formats); i++)
        has_all &= !gpufilter_format_check(formats[i], true, NULL);
    const TTest *const tests[] = {the_gpu_writes_the_same_book, each_allocation_of_a_book_fails_in_turn};
    for (size_t i = 0; i < GF_COUNT(tests); i++)
        if (has_all)
            add_test(suite, tests[i], GF_COUNT(formats));
        else
            skip_test(tests[i], "needs the library of each format that has pages");
}
