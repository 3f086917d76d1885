#include "app/shards.h"

#include "app/names.h"
#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <strings.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

enum { MAGIC_AT = 257, START_BYTES = MAGIC_AT + 5 };

static bool has_tar_name(const char *path) {
    const char *dot = strrchr(base_name(path), '.');
    return dot && !strcasecmp(dot, ".tar");
}

static bool is_image_by_contents(const char *path) {
    return is_regular_file(path) && gpufilter_format_of_file(path);
}

bool is_shard(const char *path) {
    return has_tar_name(path) && !is_image_by_contents(path);
}

// tee copies what a pipe holds so far, and leaves it there.
static ssize_t peek_into_pipe(char *start) {
    int copy[2];
    if (pipe2(copy, O_CLOEXEC) != 0)
        return -1;
    ssize_t size;
    for (bool is_open = true; is_open; nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL)) {
        struct pollfd input = {STDIN_FILENO, POLLIN};
        is_open = poll(&input, 1, -1) > 0 && !(input.revents & POLLHUP);
        size = tee(STDIN_FILENO, copy[1], START_BYTES, 0);
        if (size <= 0 || (size = read(copy[0], start, START_BYTES)) == START_BYTES)
            break;
    }
    close(copy[0]);
    close(copy[1]);
    return size;
}

static bool standard_input_is_tar(void) {
    char start[START_BYTES];
    struct stat status;
    if (fstat(STDIN_FILENO, &status) != 0)
        return false;
    ssize_t size = S_ISFIFO(status.st_mode) ? peek_into_pipe(start)
                   : S_ISSOCK(status.st_mode)
                       ? recv(STDIN_FILENO, start, sizeof start, MSG_PEEK | MSG_WAITALL)
                       : pread(STDIN_FILENO, start, sizeof start, lseek(STDIN_FILENO, 0, SEEK_CUR));
    return size == START_BYTES && !memcmp(start + MAGIC_AT, "ustar", START_BYTES - MAGIC_AT);
}

bool are_shards(const char *input, const char *output) {
    if (is_shard(input) || (has_tar_name(output) && !is_image_by_contents(input)))
        return true;
    return !strcmp(input, "-") && !gpufilter_format_of_path(output) && standard_input_is_tar();
}

bool check_shards(const command *parsed, const plan *made) {
    for (const task *job = made->tasks; job < made->tasks + made->count; job++) {
        if (!job->is_shard)
            continue;
        if (parsed->options.in_place || same_id(job->id, id_at(job->output)))
            return complain("%s: a shard is never replaced, since it could lose samples; name another output",
                            job->input);
        if (forks(parsed) || parsed->name)
            return complain(
                "%s: a shard takes one size and one format, and no --name; run a command for each",
                job->input);
        if (gpufilter_format_of_path(job->output))
            return complain("%s: a shard's output is a shard; name a .tar file or a folder, and use --format",
                            job->output);
    }
    return true;
}
