#include "app/paths.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

char *join_path(const char *folder, const char *name) {
    size_t length = strlen(folder);
    return formatted("%s%s%s", folder, length && folder[length - 1] != '/' ? "/" : "", name);
}

const char *base_name(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

bool is_folder(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

file_id id_at(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 ? id_of(&status) : (file_id){0};
}

// NOLINTNEXTLINE(misc-no-recursion): one level for each missing part
char *canonical_path(const char *path) {
    char *resolved = realpath(*path ? path : ".", NULL);
    if (resolved || !*path)
        return resolved ? resolved : formatted(".");
    const char *name = base_name(path);
    char *parent = formatted("%.*s", name > path + 1 ? (int)(name - path) - 1 : (int)(name - path), path);
    char *folder = canonical_path(parent);
    free(parent);
    if (!strcmp(name, "..") && base_name(folder) > folder)
        folder[base_name(folder) > folder + 1 ? base_name(folder) - folder - 1 : 1] = 0;
    if (!*name || !strcmp(name, ".") || !strcmp(name, ".."))
        return folder;
    char *joined = join_path(folder, name);
    free(folder);
    // After "missing/..", the rest may exist after all.
    resolved = strstr(path, "/../") ? realpath(joined, NULL) : NULL;
    if (resolved)
        free(joined);
    return resolved ? resolved : joined;
}

static bool is_dots(const char *name) {
    return !strcmp(name, ".") || !strcmp(name, "..");
}

static bool holds_nothing(const char *path) {
    DIR *folder = opendir(path);
    if (!folder)
        return errno == ENOENT;
    const struct dirent *entry;
    errno = 0;
    while ((entry = readdir(folder)) && is_dots(entry->d_name))
        continue;
    bool empty = !entry && !errno;
    closedir(folder);
    return empty;
}

void forget_folder(known_folder *last) {
    free(last->path);
    free(last->canonical);
}

char *canonical_path_in(known_folder *last, const char *path, bool *vacant) {
    const char *name = base_name(path);
    size_t length = (size_t)(name - path);
    *vacant = false;
    if (!*name || is_dots(name))
        return canonical_path(path);
    if (!last->path || strlen(last->path) != length || strncmp(last->path, path, length) != 0) {
        forget_folder(last);
        last->path = formatted("%.*s", (int)length, path);
        last->canonical = canonical_path(last->path);
        last->is_empty = holds_nothing(last->canonical);
    }
    char *joined = join_path(last->canonical, name);
    struct stat status;
    bool found = !last->is_empty && lstat(joined, &status) == 0;
    *vacant = last->is_empty || (!found && errno == ENOENT);
    if (!found || !S_ISLNK(status.st_mode))
        return joined;
    free(joined);
    return canonical_path(path);
}

bool create_parents(const char *path) {
    char *folder = formatted("%.*s", (int)(base_name(path) - path), path);
    int failure = 0;
    for (char *slash = *folder && !is_folder(folder) ? folder : NULL;
         !failure && slash && (slash = strchr(slash + 1, '/'));) {
        *slash = 0;
        failure = mkdir(folder, 0777) == 0 ? 0 : errno == EEXIST ? ENOTDIR : errno;
        if (failure && is_folder(folder))
            failure = 0;
        *slash = '/';
    }
    free(folder);
    errno = failure;
    return !failure;
}

int compare_ids(const void *a, const void *b) {
    const file_id *first = a, *second = b;
    if (first->device != second->device)
        return first->device < second->device ? -1 : 1;
    return (first->inode > second->inode) - (first->inode < second->inode);
}

bool is_regular_file(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode);
}

bool is_image_file(const char *path) {
    return is_regular_file(path) && (gpufilter_format_of_path(path) || gpufilter_format_of_file(path));
}

const char *path_below(const char *folder, const char *path) {
    size_t length = strlen(folder);
    length -= folder[length - 1] == '/';
    if (strncmp(path, folder, length) != 0 || (path[length] && path[length] != '/'))
        return NULL;
    return path + length + (path[length] == '/');
}

static bool same_canonical_path(const char *a, const char *b) {
    char *first = canonical_path(a), *second = canonical_path(b);
    bool same = !strcmp(first, second);
    free(first);
    free(second);
    return same;
}

bool same_place(const char *a, const char *b) {
    return same_id(id_at(a), id_at(b)) || same_canonical_path(a, b);
}

bool same_entry(const char *a, const char *b) {
    struct stat status;
    if (!strcmp(a, b))
        return true;
    // A file with one name can still have two canonical paths, where case is ignored or a folder is mounted
    // twice.
    if (stat(a, &status) == 0 && status.st_nlink == 1 && same_id(id_of(&status), id_at(b)))
        return true;
    return same_canonical_path(a, b);
}

bool could_create(const char *path, bool with_parents) {
    char *folder = canonical_path(path);
    int failure;
    do {
        char *slash = strrchr(folder, '/');
        if (slash)
            slash[slash == folder] = 0;
        failure = access(folder, W_OK | X_OK) == 0 ? 0 : errno;
        with_parents &= slash != NULL;
    } while (with_parents && failure == ENOENT);
    free(folder);
    errno = failure;
    return !failure;
}
