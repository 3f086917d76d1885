#include "core/machine.h"

#include "core/image.h"
#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

// AVX-512 counts only with the extensions of 2019 on, whose processors no longer slow down for it.
gf_isa gf_best_isa(void) {
#ifdef GF_HAVE_AVX512
    if (__builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl") &&
        __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vbmi") &&
        __builtin_cpu_supports("avx512vnni"))
        return GF_ISA_AVX512;
#endif
#ifdef GF_HAVE_AVX
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
        return GF_ISA_AVX2;
#endif
    return GF_ISA_PORTABLE;
}

// Before Zen 3, AMD's `pdep` takes tens of cycles.
bool gf_has_quick_bmi2(void) {
#ifdef GF_HAVE_AVX
    return __builtin_cpu_supports("bmi2") && !__builtin_cpu_is("amdfam15h") && !__builtin_cpu_is("amdfam17h");
#else
    return false;
#endif
}

// Copies the rest of the first line of `folder`/`name` that holds `key`.
static bool read_after(const char *folder, const char *name, const char *key, char text[PATH_MAX]) {
    char path[3 * PATH_MAX], line[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    FILE *file = fopen(path, "re");
    const char *found = NULL;
    while (file && !found && fgets(line, sizeof line, file))
        found = strstr(line, key);
    if (found) {
        found += strlen(key);
        snprintf(text, PATH_MAX, "%.*s", (int)strcspn(found, "\n"), found);
    }
    if (file)
        fclose(file);
    return found != NULL;
}

// 0 when there is none: "max" and -1 both mean no limit.
static double read_number(const char *folder, const char *name, const char *key) {
    char text[PATH_MAX];
    double number = read_after(folder, name, key, text) ? (double)strtoll(text, NULL, 10) : 0;
    return number > 0 ? number : 0;
}

static double cpu_quota(const char *group) {
    double period = read_number(group, "cpu.max", " ");
    if (period > 0)
        return read_number(group, "cpu.max", "") / period;
    period = read_number(group, "cpu.cfs_period_us", "");
    return period > 0 ? read_number(group, "cpu.cfs_quota_us", "") / period : 0;
}

static double memory_quota(const char *group) {
    double bytes = read_number(group, "memory.max", "");
    return bytes > 0 ? bytes : read_number(group, "memory.limit_in_bytes", "");
}

// Lowers `limit` to the tightest quota of this process's group and its parents in one hierarchy.
static double tighten(double limit, const char *root, const char *key, const char *mount,
                      double (*quota)(const char *)) {
    char group[PATH_MAX], folder[2 * PATH_MAX];
    if (!read_after(root, "proc/self/cgroup", key, group))
        return limit;
    for (;;) {
        snprintf(folder, sizeof folder, "%s/sys/fs/cgroup%s%s", root, mount, group);
        double found = quota(folder);
        if (found > 0 && found < limit)
            limit = found;
        char *slash = strrchr(group, '/');
        if (!slash)
            return limit;
        *slash = 0;
    }
}

int gf_available_cpus(const char *root) {
    cpu_set_t allowed;
    double cpus = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed)
                                                                      : (double)sysconf(_SC_NPROCESSORS_ONLN);
    cpus = tighten(cpus, root, "0::", "", cpu_quota);
    cpus = tighten(cpus, root, ":cpu,cpuacct:", "/cpu", cpu_quota);
    cpus = tighten(cpus, root, ":cpu:", "/cpu", cpu_quota);
    return GF_MAX((int)(cpus + 0.999), 1);
}

uint64_t gf_available_memory(const char *root) {
    double bytes = 1024 * read_number(root, "proc/meminfo", "MemAvailable:");
    if (bytes <= 0)
        bytes = (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE);
    bytes = tighten(bytes, root, "0::", "", memory_quota);
    return (uint64_t)tighten(bytes, root, ":memory:", "/memory", memory_quota);
}

bool gf_has_nvidia_driver(void) {
    return access("/dev/nvidiactl", F_OK) == 0 || access("/dev/nvmap", F_OK) == 0 ||
           access("/usr/lib/wsl/lib/libcuda.so.1", F_OK) == 0;
}

double gf_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

void gf_condition_init(pthread_cond_t *condition) {
    pthread_condattr_t monotonic;
    pthread_condattr_init(&monotonic);
    pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
    pthread_cond_init(condition, &monotonic);
}

bool gf_wait_until(pthread_cond_t *condition, pthread_mutex_t *lock, double deadline) {
    const double never = 2e9;
    double seconds = deadline < never ? deadline : never;
    struct timespec until = {(time_t)seconds, (long)(1e9 * (seconds - (double)(time_t)seconds))};
    return pthread_cond_timedwait(condition, lock, &until) == 0;
}
