// The verdicts as JUnit's XML, with a test case for each pair.
#include "app/diff.h"
#include "app/side_files.h"

#include <stdlib.h>
#include <string.h>

// XML cannot hold control characters, invalid bytes, U+FFFE or U+FFFF in any form, so those are spelt out.
static void print_attribute(FILE *to, const char *name, const char *text) {
    char *visible;
    size_t size;
    FILE *memory = open_memory(&visible, &size);
    print_visibly(memory, text);
    fclose(memory);
    fprintf(to, " %s=\"", name);
    for (const char *at = visible; *at; at++) {
        if (!strncmp(at, "\xEF\xBF\xBE", 3) || !strncmp(at, "\xEF\xBF\xBF", 3)) {
            at += 2;
            fprintf(to, "\\xEF\\xBF\\x%02X", (unsigned char)*at);
        } else {
            fprintf(to, strchr("&<>\"", *at) ? "&#%d;" : "%c", *at);
        }
    }
    fputc('"', to);
    free(visible);
}

static void print_case(FILE *to, const comparison *all, const image_pair *pair) {
    fputs("    <testcase classname=\"gpufilter.diff\"", to);
    print_attribute(to, "name", pair->name);
    if (passes(all, pair)) {
        fputs("/>\n", to);
        return;
    }
    char *message = describe_pair(all, pair);
    fputs(pair->verdict == TROUBLE ? "><error" : "><failure", to);
    print_attribute(to, "message", message);
    fputs("/></testcase>\n", to);
    free(message);
}

bool write_junit(const comparison *all) {
    size_t errors = 0, failures = 0, size;
    for (const image_pair *pair = all->pairs; pair < all->pairs + all->count; pair++) {
        errors += pair->verdict == TROUBLE;
        failures += pair->verdict != TROUBLE && !passes(all, pair);
    }
    char *text;
    FILE *to = open_memory(&text, &size);
    fprintf(to,
            "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n"
            "  <testsuite name=\"gpufilter diff\" tests=\"%zu\" failures=\"%zu\" errors=\"%zu\">\n",
            all->count, failures, errors);
    for (size_t i = 0; i < all->count; i++)
        print_case(to, all, &all->pairs[i]);
    fputs("  </testsuite>\n</testsuites>\n", to);
    return write_side_output(all->parsed->junit, to, &text, &size);
}
