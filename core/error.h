// Internal functions return false on failure and describe it in a gf_error.
#pragma once
#include "gpufilter.h"

typedef gpufilter_error gf_error;

#define GF_PRINTF(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

GF_PRINTF(3) void gf_set_error(gf_error *error, gpufilter_status status, const char *format, ...);
void gf_set_system_error(gf_error *error, int number, const char *action);

// Macros, so that compilers and analysers see that the value is false.
#define gf_fail(...) (gf_set_error(__VA_ARGS__), false)
#define gf_fail_system(error, number, action) (gf_set_system_error(error, number, action), false)
#define gf_fail_memory(error) gf_fail(error, GPUFILTER_NO_MEMORY, "out of memory")

// The remedies for a failure that another machine might not have. Its message holds one.
#define GF_RAISE_MEMORY "raise --max-memory"
#define GF_BUILD_AGAIN "which this build lacks; run `make deps` and build again"
#define GF_INSTALL "; install "
// Whether the same file and options would fail so anywhere.
bool gf_is_fault_of_file(const gf_error *error);

bool gf_check_range(long long value, long long low, long long high, const char *name, gf_error *error);

// Ends a public function: hands `error` to the caller, who may have passed NULL.
gpufilter_status gf_conclude(bool ok, const gf_error *error, gpufilter_error *callers);

// Copy the part of a size-tagged struct that both the caller and this version know.
void gf_import_struct(void *ours, size_t our_size, const void *callers);
void gf_export_struct(void *callers, const void *ours, size_t our_size);
