#include "app/shards.h"

#include "app/names.h"
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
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
static ssize_t peek_into_pipe(int descriptor, char *start) {
    int copy[2];
    if (pipe2(copy, O_CLOEXEC) != 0)
        return -1;
    ssize_t size;
    for (bool is_open = true; is_open; nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL)) {
        struct pollfd input = {descriptor, POLLIN};
        is_open = poll(&input, 1, -1) > 0 && !(input.revents & POLLHUP);
        size = tee(descriptor, copy[1], START_BYTES, 0);
        if (size <= 0 || (size = read(copy[0], start, START_BYTES)) == START_BYTES)
            break;
    }
    close(copy[0]);
    close(copy[1]);
    return size;
}

static size_t peek(int descriptor, char *start) {
    struct stat status;
    if (fstat(descriptor, &status) != 0)
        return 0;
    ssize_t size = S_ISFIFO(status.st_mode) ? peek_into_pipe(descriptor, start)
                   : S_ISSOCK(status.st_mode)
                       ? recv(descriptor, start, START_BYTES, MSG_PEEK | MSG_WAITALL)
                       : pread(descriptor, start, START_BYTES, lseek(descriptor, 0, SEEK_CUR));
    return size < 0 ? 0 : (size_t)size;
}

// As a shell's <(...) names one. -1 for any other path.
static int descriptor_named(const char *path) {
    static const char folder[] = "/dev/fd/";
    if (!strcmp(path, "-") || !strcmp(path, "/dev/stdin"))
        return STDIN_FILENO;
    return strncmp(path, folder, strlen(folder)) ? -1 : (int)strtol(path + strlen(folder), NULL, 10);
}

bool are_shards(const char *input, const char *output) {
    int descriptor = descriptor_named(input);
    if (descriptor < 0 || gpufilter_format_of_path(output))
        return is_shard(input) || (has_tar_name(output) && !is_image_by_contents(input));
    char start[START_BYTES];
    size_t size = peek(descriptor, start);
    return (size == START_BYTES && !memcmp(start + MAGIC_AT, "ustar", START_BYTES - MAGIC_AT)) ||
           (has_tar_name(output) && !gpufilter_format_of_bytes(start, size));
}

static bool promises_compression(const char *path) {
    static const char *const extensions[] = {".gz", ".tgz", ".bz2", ".xz", ".zst", ".zip"};
    const char *dot = strrchr(base_name(path), '.');
    for (size_t i = 0; dot && i < COUNT(extensions); i++)
        if (!strcasecmp(dot, extensions[i]))
            return true;
    return false;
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
        if (promises_compression(job->output))
            return complain(
                "%s: shards are written uncompressed; write to - and pipe it through gzip or the like",
                job->output);
    }
    return true;
}
