#include "core/error.h"

#include <errno.h>
#include <locale.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void gf_set_error(gf_error *error, gpufilter_status status, const char *format, ...) {
    // Formatted apart, since the arguments may quote the message that this one replaces.
    gf_error fresh = {.status = status};
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(fresh.message, sizeof fresh.message, format, arguments);
    va_end(arguments);
    *error = fresh;
}

void gf_set_system_error(gf_error *error, int number, const char *action) {
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    gf_set_error(error, number == ENOMEM ? GPUFILTER_NO_MEMORY : GPUFILTER_IO, "cannot %s: %s", action,
                 plain ? strerror_l(number, plain) : "system error");
    if (plain)
        freelocale(plain);
}

bool gf_is_fault_of_file(const gf_error *error) {
    const char *message = error->message;
    if (error->status == GPUFILTER_LIMIT || error->status == GPUFILTER_UNSUPPORTED)
        return !strstr(message, GF_RAISE_MEMORY) && !strstr(message, GF_BUILD_AGAIN) &&
               !strstr(message, GF_INSTALL);
    return error->status == GPUFILTER_BAD_FILE || error->status == GPUFILTER_BAD_ARGUMENT;
}

bool gf_check_range(long long value, long long low, long long high, const char *name, gf_error *error) {
    return (value >= low && value <= high) ||
           gf_fail(error, GPUFILTER_BAD_ARGUMENT, "%s is %lld, outside %lld to %lld", name, value, low, high);
}

gpufilter_status gf_conclude(bool ok, const gf_error *error, gpufilter_error *callers) {
    if (callers)
        *callers = ok ? (gf_error){.status = GPUFILTER_OK} : *error;
    return ok ? GPUFILTER_OK : error->status;
}

static size_t shared_size(const void *callers, size_t our_size) {
    size_t size = *(const size_t *)callers;
    return size < our_size ? size : our_size;
}

void gf_import_struct(void *ours, size_t our_size, const void *callers) {
    memset(ours, 0, our_size);
    if (callers)
        memcpy(ours, callers, shared_size(callers, our_size));
}

void gf_export_struct(void *callers, const void *ours, size_t our_size) {
    size_t size = callers ? shared_size(callers, our_size) : 0;
    if (size > sizeof size)
        memcpy((char *)callers + sizeof size, (const char *)ours + sizeof size, size - sizeof size);
}
