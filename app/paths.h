// File names as literal bytes. Strings that these return are the caller's to free.
#pragma once
#include "app/common.h"
#include <sys/stat.h>

char *join_path(const char *folder, const char *name);
const char *base_name(const char *path);
bool is_folder(const char *path);
bool is_regular_file(const char *path);
// By its name or its contents.
bool is_image_file(const char *path);

// The one spelling of a path, with links followed, even if its last parts do not exist yet.
char *canonical_path(const char *path);

// The folder of the last path that was asked about. It starts as zeros.
typedef struct {
    char *path, *canonical;
    bool is_empty; // or missing
} known_folder;

// canonical_path for many paths in a few folders. Also says whether nothing is there.
char *canonical_path_in(known_folder *last, const char *path, bool *vacant);
void forget_folder(known_folder *last);

// The rest of `path` if it lies in `folder`, or NULL. Both are canonical.
const char *path_below(const char *folder, const char *path);
// Whether two paths lead to one file, or would once it is made.
bool same_place(const char *a, const char *b);
// Whether they lead to one name of a file, so that replacing either replaces both. Hard links do not.
bool same_entry(const char *a, const char *b);
// Whether the file could be made, after any missing folders if `with_parents`. If not, errno says why.
bool could_create(const char *path, bool with_parents);

// Creates the folders that lead up to the last slash. On failure, errno says why.
bool create_parents(const char *path);

typedef struct {
    dev_t device;
    ino_t inode; // 0 for no file
} file_id;

static inline file_id id_of(const struct stat *status) {
    return (file_id){status->st_dev, status->st_ino};
}
static inline bool same_id(file_id a, file_id b) {
    return a.inode && a.inode == b.inode && a.device == b.device;
}
int compare_ids(const void *a, const void *b); // for qsort
file_id id_at(const char *path);
