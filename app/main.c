#include "app/batch.h"
#include "app/diff.h"
#include "app/help.h"
#include "app/info.h"
#include "app/signals.h"
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

// Having no GPU is an answer, not a failure.
static int list_devices(void) {
    gpufilter_error error;
    int count, status = EXIT_DONE;
    if (gpufilter_device_count(&count, &error))
        printf("No GPU: %s.\nFilters run on the CPU, with the same results.\n", error.message);
    for (int i = 0; i < count; i++) {
        gpufilter_device device = {.size = sizeof device};
        if (gpufilter_device_describe(i, &device, &error)) {
            say("GPU %d: %s", i, error.message);
            status = EXIT_FAILED;
            continue;
        }
        printf("GPU %d: %s, compute capability %d.%d, %.1f of %.1f GiB free, driver %s\n", i, device.name,
               device.compute_major, device.compute_minor, (double)device.free_memory / (1 << 30),
               (double)device.total_memory / (1 << 30), device.driver);
    }
    return status;
}

static int perform(const command *parsed) {
    switch (parsed->action) {
    case SHOW_HELP:
        return show_help(parsed->help_topic);
    case SHOW_VERSION:
        puts("gpufilter " GPUFILTER_VERSION);
        return EXIT_DONE;
    case LIST_DEVICES:
        return list_devices();
    case DESCRIBE_FILES:
        return describe_files(parsed);
    case COMPARE_IMAGES:
        watch_signals();
        return compare_images(parsed);
    default:
        watch_signals();
        return filter_images(parsed);
    }
}

// Otherwise an image could be opened as descriptor 2, and have messages written into it.
static void fill_standard_descriptors(void) {
    for (int descriptor = 0; descriptor <= STDERR_FILENO; descriptor++)
        if (fcntl(descriptor, F_GETFD) < 0)
            (void)open("/dev/null", O_RDONLY);
}

// The CUDA runtime's constructors run before main, and crash if their allocations fail, as they do under a
// tight `ulimit -v`. This one runs ahead of them.
__attribute__((constructor(101))) static void require_room_to_start(void) {
    void *volatile room = resize(NULL, 1, 1 << 20);
    free(room);
}

int main(int argc, char **argv) {
    fill_standard_descriptors();
    // Whole lines, so that shards that share a log do not interleave.
    setvbuf(stderr, NULL, _IOLBF, BUFSIZ);
    command parsed;
    int status = EXIT_NOT_STARTED;
    if (parse_arguments(argc - 1, (const char *const *)argv + 1, &parsed))
        status = perform(&parsed);
    else
        say("%s", parsed.problem);
    free_command(&parsed);
    if (fflush(stdout) != 0 || ferror(stdout)) {
        say("standard output: cannot write: %s", system_message(errno));
        status = parsed.action == COMPARE_IMAGES ? EXIT_NOT_STARTED : status ? status : EXIT_FAILED;
    }
    fflush(stderr);
    if (!TIDY_EXIT)
        _exit(status);
    return status;
}
