// What the suites share.
#pragma once
#include "core/frame.h"
#include "engine/job.h"
#include "io/metadata/metadata.h"
#include "tests/sim/sim.h"
#include <check.h>

// The simulated device, or CUDA under `make gpu-test`.
extern const gf_device_api *device_under_test;

// Adds a test to a suite as a case of its own, run `times` times.
void add_test(Suite *suite, const TTest *test, int times);
// With a GPUFILTER_ONE_IN over 3, only every third time.
void add_slow_test(Suite *suite, const TTest *test, int times);
// Only on a real GPU, and not under its checkers.
bool runs_large_cases(void);
// Under NVIDIA's checkers, which are slow.
bool is_brief(void);
// Whether to leave out a case of a large matrix: all but one in GPUFILTER_ONE_IN, or in nine if brief.
bool thinned_out(void);
void add_large_test(Suite *suite, const TTest *test, int times);
bool has_large_codecs(void);
void add_large_codec_test(Suite *suite, const TTest *test, int times);
void skip_test(const TTest *test, const char *why);

uint32_t next_random(uint32_t *seed);

typedef enum { NOISE, EXTREMES, BRIGHTEST, SMOOTH, FAINT_ALPHA, CUTOUT, PATTERNS } pattern;
enum { PIXEL_TYPES = 8, BORDERS = 3 };
gf_shape shape_of_type(int type, int width, int height);
gf_frame make_frame(gf_shape shape, pattern kind, uint32_t seed);
gf_frame frame_of_samples(gf_shape shape, const int *samples);
int sample_at(const gf_frame *frame, int x, int y, int channel);
void set_sample(const gf_frame *frame, int x, int y, int channel, int value);

// From text such as "gray | blur 2".
gpufilter_chain *make_chain(const char *text, gpufilter_border border);
gf_shape output_shape(const gpufilter_chain *chain, gf_shape input);

// Pools are exact, so that sanitizers see where each buffer ends.
gpufilter_context *make_context(gpufilter_config config, const gf_device_api *device);
// The output has no padding between its rows.
gf_frame run_chain(gpufilter_context *context, const gpufilter_chain *chain, const gf_frame *input);
gf_frame run_reference(const char *text, gpufilter_border border, const gf_frame *input);

// On a difference, writes both frames and a heat map to build/failures and fails the test.
GF_PRINTF(3) void expect_same(const gf_frame *expected, const gf_frame *actual, const char *format, ...);
void expect_samples(const gf_frame *actual, const int *samples, size_t count);

// Makes an empty folder the current one, and removes it again.
void enter_scratch_folder(void);
void leave_scratch_folder(void);
int files_in_folder(void);
void save_frame(const char *path, const gf_frame *frame);
// A file in memory, for gpufilter_free.
gpufilter_bytes encode_frame(const gf_frame *frame, gpufilter_format format, const gf_metadata *metadata);
gf_frame load_frame(const char *path);
gf_bytes read_whole(const char *path);
void write_whole(const char *path, const void *data, size_t size);

#define ck_assert_ok(status, error) ck_assert_msg((status) == GPUFILTER_OK, "%s", (error).message)
