// Threads for the library's blocking calls.
#pragma once
#include <stddef.h>

// Calls `work` for each index, on this thread and others.
void share_out(int most_threads, size_t count, void (*work)(void *user, size_t index), void *user);
