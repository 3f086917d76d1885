#include "app/common.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

int utf8_length(const char *text, uint32_t *code) {
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    const uint8_t *bytes = (const uint8_t *)text;
    int length = bytes[0] < 0x80   ? 1
                 : bytes[0] < 0xC0 ? 0
                 : bytes[0] < 0xE0 ? 2
                 : bytes[0] < 0xF0 ? 3
                 : bytes[0] < 0xF8 ? 4
                                   : 0;
    *code = length < 2 ? bytes[0] : bytes[0] & (0x7FU >> length);
    for (int i = 1; i < length; i++) {
        if ((bytes[i] & 0xC0) != 0x80)
            return 0;
        *code = *code << 6 | (bytes[i] & 0x3F);
    }
    return *code < least[length] || *code > 0x10FFFF || (*code >= 0xD800 && *code < 0xE000) ? 0 : length;
}

// Controls, line separators and the overrides of writing direction.
static bool acts_on_a_terminal(uint32_t code) {
    return code < 0x20 || (code >= 0x7F && code < 0xA0) || (code >= 0x2028 && code <= 0x202E) ||
           (code >= 0x2066 && code <= 0x2069);
}

void print_visibly(FILE *to, const char *text) {
    while (*text) {
        uint32_t code;
        int length = utf8_length(text, &code);
        if (length && !acts_on_a_terminal(code)) {
            fwrite(text, 1, (size_t)length, to);
            text += length;
            continue;
        }
        if (*text == '\n' || *text == '\t')
            fputs(*text == '\n' ? "\\n" : "\\t", to);
        else
            fprintf(to, "\\x%02x", (uint8_t)*text);
        text++;
    }
}

void print_json_string(FILE *to, const char *text) {
    putc('"', to);
    while (*text) {
        uint32_t code;
        int length = utf8_length(text, &code);
        if (!length)
            fprintf(to, "\\udc%02x", (uint8_t)*text);
        else if (code == '"' || code == '\\')
            fprintf(to, "\\%c", *text);
        else if (acts_on_a_terminal(code) || code == '<') // so that it can stand inside a <script>
            fprintf(to, "\\u%04x", code);
        else
            fwrite(text, 1, (size_t)length, to);
        text += length ? length : 1;
    }
    putc('"', to);
}

static char status_line[128]; // guarded by standard error's lock

void say(const char *format, ...) {
    char message[16384];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    flockfile(stderr);
    fputs(*status_line ? "\r\033[Kgpufilter: " : "gpufilter: ", stderr);
    print_visibly(stderr, message);
    fprintf(stderr, "\n%s", status_line);
    fflush(stderr);
    funlockfile(stderr);
}

void show_status(const char *line) {
    flockfile(stderr);
    if (*line || *status_line)
        fprintf(stderr, "\r\033[K%s", line);
    snprintf(status_line, sizeof status_line, "%s", line);
    fflush(stderr);
    funlockfile(stderr);
}

static void *needed(void *memory) {
    if (!memory) {
        say("out of memory");
        _exit(EXIT_FAILED);
    }
    return memory;
}

void *resize(void *memory, size_t count, size_t size) {
    return needed(reallocarray(memory, count ? count : 1, size));
}

void *with_room(void *array, size_t count, size_t size) {
    return count & (count - 1) ? array : resize(array, 2 * count, size);
}

char *formatted(const char *format, ...) {
    char *text;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    return needed(length < 0 ? NULL : text);
}

FILE *open_memory(char **text, size_t *size) {
    return needed(open_memstream(text, size));
}

const char *system_message(int number) {
    static _Thread_local char buffer[128];
    return strerror_r(number, buffer, sizeof buffer);
}

double seconds_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}
