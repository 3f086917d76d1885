// Hands out items, in order, to a number of threads.
#pragma once

#include <stddef.h>

// Returns how many workers there should be from now on. Their number only ever grows.
typedef int item_function(void *user, size_t item, int worker);

enum { MAX_WORKERS = 4096 };

// Workers are numbered from 0, and the caller is one. Returns when every item is done.
void for_each_in_parallel(size_t items, int workers, item_function *run, void *user);
