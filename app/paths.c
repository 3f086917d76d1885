#include "app/paths.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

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
