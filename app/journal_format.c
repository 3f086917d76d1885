#include "app/journal_format.h"

#include "app/paths.h"
#include "app/side_files.h"
#include <inttypes.h>
#include <libdeflate.h>
#include <stdlib.h>
#include <string.h>

#define FINGERPRINT "%" PRIu64 ":%016" PRIx64

// As one word of printable ASCII.
static char *escaped(const char *text) {
    char *word = resize(NULL, strlen(text) + 1, 3), *out = word;
    for (const uint8_t *byte = (const uint8_t *)text; *byte; byte++)
        out += snprintf(out, 4, *byte <= ' ' || *byte > '~' || *byte == '%' ? "%%%02X" : "%c", *byte);
    *out = 0;
    return word;
}

static char *unescaped(const char *word, size_t length) {
    char *text = resize(NULL, length + 1, 1), *out = text;
    for (size_t i = 0; i < length; i++) {
        if (word[i] != '%' || i + 2 >= length) {
            *out++ = word[i];
            continue;
        }
        *out++ = (char)strtol((char[]){word[i + 1], word[i + 2], 0}, NULL, 16);
        i += 2;
    }
    *out = 0;
    return text;
}

static void append(char **text, char *more) {
    char *joined = formatted("%s%s", *text, more);
    free(*text);
    free(more);
    *text = joined;
}

// A kernel file stands for its contents, wherever it lies.
static void append_step(char **header, const chain_step *step) {
    append(header, formatted(step->value ? " --%s=" : " --%s", step->name));
    char *file = kernel_file_of(step);
    fingerprint print;
    if (file && fingerprint_file(file, &print)) {
        append(header, formatted("@" FINGERPRINT, print.size, print.sums));
        append(header, escaped(step->value + 1 + strlen(file)));
    } else if (step->value) {
        append(header, escaped(step->value));
    }
    free(file);
}

char *journal_header(const command *parsed) {
    const gpufilter_options *options = &parsed->options;
    const struct {
        const char *text;
        int value;
    } settings[] = {{" --quality=%d", options->quality},
                    {" --subsampling=%d", options->subsampling},
                    {" --compression=best", options->best_compression},
                    {" --lossless", options->lossless},
                    {" --depth=%d", options->depth},
                    {" --channels=gray", options->channels == 1},
                    {" --channels=rgb", options->channels == 3},
                    {" --channels=rgba", options->channels == 4},
                    {" --strip", options->strip},
                    {" --no-orient", options->no_orient},
                    {" --effort=%d", options->effort},
                    {" --progressive", options->progressive},
                    {" --colors=%d", options->colors},
                    {" --strip-gps", options->strip_gps},
                    {" --keep=icc", options->keep & GPUFILTER_KEEP_ICC ? 1 : 0},
                    {" --keep=copyright", options->keep & GPUFILTER_KEEP_COPYRIGHT ? 1 : 0},
                    {" --keep=date", options->keep & GPUFILTER_KEEP_DATE ? 1 : 0},
                    {" --pages=%d", options->first_page},
                    {"-%d", options->last_page}};
    char *header = formatted(JOURNAL_FIRST_LINE "command");
    for (size_t i = 0; i < parsed->step_count; i++)
        append_step(&header, &parsed->steps[i]);
    if (options->format)
        append(&header, formatted(" --format=%s", gpufilter_format_extension(options->format)));
    for (size_t i = 0; i < COUNT(settings); i++)
        if (settings[i].value)
            append(&header, formatted(settings[i].text, settings[i].value));
    if (options->range[0] < options->range[1])
        append(&header, formatted(" --range=%.17g,%.17g", options->range[0], options->range[1]));
    if (options->max_bytes)
        append(&header, formatted(" --max-bytes=%" PRIu64, options->max_bytes));
    if (options->dpi > 0)
        append(&header, formatted(" --dpi=%.17g", options->dpi));
    append(&header, formatted("\n"));
    return header;
}

bool is_journal(const char *path) {
    char start[sizeof JOURNAL_MAGIC] = "";
    FILE *file = is_regular_file(path) ? fopen(path, "rbe") : NULL;
    if (!file)
        return false;
    bool found = fgets(start, sizeof start, file) && !strcmp(start, JOURNAL_MAGIC);
    fclose(file);
    return found;
}

char *record_line(const record *entry) {
    char *name = escaped(entry->name);
    char *line = formatted(FINGERPRINT " " FINGERPRINT " %s ", entry->original.size, entry->original.sums,
                           entry->replacement.size, entry->replacement.sums, name);
    append(&line, formatted("%08" PRIx32 "\n", libdeflate_crc32(0, line, strlen(line))));
    free(name);
    return line;
}

static const char *scan_fingerprint(const char *text, fingerprint *print) {
    char *end;
    print->size = strtoull(text, &end, 10);
    print->sums = strtoull(end + (*end == ':'), &end, 16);
    return end + (*end == ' ');
}

// Writing it out again checks the syntax and the checksum at once.
bool parse_record(const char *line, record *entry) {
    const char *name = scan_fingerprint(scan_fingerprint(line, &entry->original), &entry->replacement);
    entry->name = unescaped(name, strcspn(name, " "));
    char *expected = record_line(entry);
    bool whole = !strcmp(line, expected);
    free(expected);
    if (!whole)
        free(entry->name);
    return whole;
}
