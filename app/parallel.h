// Hands out items, in order, to a number of threads.
#pragma once
#include <stddef.h>

typedef void item_function(void *user, size_t item, int worker);

// Workers are numbered from 0, and the caller is one. Returns when every item is done.
void for_each_in_parallel(size_t items, int workers, item_function *run, void *user);
