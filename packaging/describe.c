// Copies a template, putting the filters and options in place of the lines @FILTERS@, @OPTIONS@ and
// @DIFF_OPTIONS@. usage: describe 1|bash|zsh <TEMPLATE
#include "app/arguments.h"

#include <string.h>

static void print_escaped(const char *text, const char *special) {
    for (; *text; text++)
        printf(strchr(special, *text) ? "\\%c" : "%c", *text);
}

static void print_for_man(const option_spec *entry, const char *details) {
    printf(entry->letter ? ".TP\n\\fB\\-%c, " : ".TP\n\\fB", entry->letter);
    fputs("\\-\\-", stdout);
    print_escaped(entry->name, "-");
    printf("\\fR %s\n\\&", entry->value ? entry->value : "");
    print_escaped(details ? details : entry->help, "-");
    puts("");
}

// The fixed words that an option takes, or "".
static void print_choices(const option_spec *entry) {
    const char *words =
        !strcmp(entry->name, "format") ? "jpeg|png|webp|tiff|bmp|tga|pgm|ppm|pam" : entry->value;
    for (const char *at = strchr(words, '|') ? words + (strncmp(words, "N|", 2) ? 0 : 2) : ""; *at; at++)
        putchar(*at == '|' ? ' ' : *at);
}

static bool takes_file(const option_spec *entry) {
    return entry->value && !strncmp(entry->value, "FILE", 4);
}

static void print_for_bash(const option_spec *entry) {
    printf("        [--%s]='%s", entry->name, !entry->value || takes_file(entry) ? "" : " ");
    if (entry->value)
        print_choices(entry);
    puts("'");
}

static void print_for_zsh(const option_spec *entry) {
    printf("        \"*--%s%s[", entry->name, entry->value ? "=" : "");
    print_escaped(entry->help, "[]\"$`");
    fputs(!entry->value ? "]" : takes_file(entry) ? "]:file:_files" : "]:value:(", stdout);
    if (entry->value && !takes_file(entry)) {
        print_choices(entry);
        putchar(')');
    }
    puts("\"");
}

static void print_entry(const char *form, const option_spec *entry, const char *details) {
    if (*form == '1' && !entry->name)
        printf(".SS %s\n", entry->help);
    else if (*form == '1')
        print_for_man(entry, details);
    else if (entry->name)
        (*form == 'b' ? print_for_bash : print_for_zsh)(entry);
}

int main(int argc, char **argv) {
    const option_spec *entry;
    const gpufilter_filter_info *filter;
    for (char line[1024]; argc == 2 && fgets(line, sizeof line, stdin);) {
        bool filters = !strcmp(line, "@FILTERS@\n"), options = !strcmp(line, "@OPTIONS@\n"),
             diff = !strcmp(line, "@DIFF_OPTIONS@\n");
        if (!filters && !options && !diff)
            fputs(line, stdout);
        for (size_t i = 0; filters && (filter = gpufilter_filter_at(i)); i++)
            print_entry(
                argv[1],
                &(option_spec){filter->name, *filter->arguments ? filter->arguments : NULL, filter->summary},
                filter->details);
        for (size_t i = 0; (options || diff) && (entry = option_at(i)); i++)
            if (entry->use != (diff ? FOR_FILTERS : FOR_DIFF))
                print_entry(argv[1], entry, NULL);
    }
    return argc != 2 || fflush(stdout) != 0;
}
