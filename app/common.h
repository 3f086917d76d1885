// Exit statuses, messages and memory for the command.
#pragma once
#include "gpufilter.h"
#include <stdio.h>

enum { EXIT_DONE = 0, EXIT_FAILED = 1, EXIT_NOT_STARTED = 2 };

// Ending the process frees a GPU sooner than CUDA would, and does not wait for one that hangs or is still
// starting. Only the leak checker needs more.
#ifdef __SANITIZE_ADDRESS__
enum { TIDY_EXIT = true };
#else
enum { TIDY_EXIT = false };
#endif

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define PRINTF_LIKE(index) __attribute__((format(printf, index, (index) + 1)))

// The length of the valid UTF-8 character at `text`, or 0.
int utf8_length(const char *text, uint32_t *code);

// Writes text that may hold anything, with control characters and invalid bytes as \n, \t or \xNN.
void print_visibly(FILE *to, const char *text);
// Bytes that are not UTF-8 become lone surrogates, as in Python's file names.
void print_json_string(FILE *to, const char *text);

// One line on standard error, after "gpufilter: ". Safe from any thread.
PRINTF_LIKE(1) void say(const char *format, ...);
#define complain(...) (say(__VA_ARGS__), false)
// A line that stays at the bottom of a terminal until replaced; "" removes it.
void show_status(const char *line);

// These end the process when memory runs out. No output is then half-written.
void *resize(void *memory, size_t count, size_t size);
PRINTF_LIKE(1) char *formatted(const char *format, ...);
FILE *open_memory(char **text, size_t *size); // as open_memstream
// Makes room for item `count` in an array that doubles.
void *with_room(void *array, size_t count, size_t size);

const char *system_message(int number);
double seconds_now(void);
