#include "app/arguments.h"

#include <stdlib.h>
#include <string.h>

enum { LONGEST_NAME = 32 };

// Levenshtein's distance, where swapping neighbours is also one edit.
static size_t edit_distance(const char *a, const char *b) {
    size_t rows = strnlen(a, LONGEST_NAME), columns = strnlen(b, LONGEST_NAME),
           cost[LONGEST_NAME + 1][LONGEST_NAME + 1];
    for (size_t i = 0; i <= rows; i++)
        for (size_t j = 0; j <= columns; j++) {
            size_t best = i && j ? cost[i - 1][j - 1] + ((a[i - 1] | 0x20) != (b[j - 1] | 0x20)) : i + j;
            if (i && cost[i - 1][j] < best)
                best = cost[i - 1][j] + 1;
            if (j && cost[i][j - 1] < best)
                best = cost[i][j - 1] + 1;
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1] && cost[i - 2][j - 2] < best)
                best = cost[i - 2][j - 2] + 1;
            cost[i][j] = best;
        }
    return cost[rows][columns];
}

// One name inside the other, as with "grayscale", beats all but a small slip.
static void consider(const char *name, const char *candidate, const char **best, size_t *least) {
    size_t distance = edit_distance(name, candidate);
    if (distance > 2 && strlen(name) > 2 && (strstr(name, candidate) || strstr(candidate, name)))
        distance = 2;
    if (distance < *least) {
        *least = distance;
        *best = candidate;
    }
}

const char *nearest_name(const char *name) {
    const char *best = NULL;
    size_t least = 2 + strlen(name) / 3;
    for (size_t i = 0; gpufilter_filter_at(i); i++)
        consider(name, gpufilter_filter_at(i)->name, &best, &least);
    for (size_t i = 0; option_at(i); i++)
        if (option_at(i)->name)
            consider(name, option_at(i)->name, &best, &least);
    return best;
}

static bool refuse_unknown(const char *argument, const char *name, command *into) {
    const char *nearest = nearest_name(name);
    if (nearest)
        return refuse(into, "unknown option '%.60s'; did you mean --%s?", argument, nearest);
    return refuse(into, "unknown option '%.60s'; see gpufilter --help, or put -- before a file of that name",
                  argument);
}

// `option` is NULL for a filter. Which command it is may not be known yet.
static void note_use(const option_spec *option, const char *name, command *into) {
    const char **first =
        !option || option->use == FOR_FILTERS ? &into->first_for_filters : &into->first_for_diff;
    if (!*first && !(option && option->use == FOR_BOTH))
        *first = name;
}

static bool check_combination(command *into) {
    if (into->action == COMPARE_IMAGES && into->first_for_filters)
        return refuse(
            into,
            "diff does not take --%s; see gpufilter diff --help, or write ./diff for a file of that name",
            into->first_for_filters);
    if (into->action == FILTER_IMAGES && into->first_for_diff)
        return refuse(into, "--%s belongs to `gpufilter diff A B`", into->first_for_diff);
    if (into->config.decode == GPUFILTER_DECODE_GPU && into->config.backend >= GPUFILTER_BACKEND_CPU)
        return refuse(into, "--decode gpu needs --backend gpu or auto");
    return into->action != LIST_DEVICES || !into->operand_count ||
           refuse(into, "`gpufilter devices` takes no files; write ./devices for a file of that name");
}

static bool read_letters(const char *argument, command *into) {
    for (const char *letter = argument + 1; *letter; letter++) {
        const option_spec *found = find_option(NULL, *letter);
        if (!found)
            return refuse_unknown(argument, argument + 1, into);
        note_use(found, found->name, into);
        found->read(found, NULL, into);
    }
    return true;
}

// `next` is the following argument, or NULL. Sets `*used_next` if that was this option's value.
static bool read_long_option(const char *argument, const char *next, bool *used_next, command *into) {
    char name[2 * LONGEST_NAME];
    const char *equals = strchr(argument, '=');
    snprintf(name, sizeof name, "%.*s", (int)strcspn(argument + 2, "="), argument + 2);
    const option_spec *found = find_option(name, 0);
    const gpufilter_filter_info *filter = filter_named(name);
    if (!found && !filter)
        return refuse_unknown(argument, name, into);
    note_use(found, found ? found->name : filter->name, into);
    const char *wanted = found ? found->value : *filter->arguments ? filter->arguments : NULL;
    const char *value = equals ? equals + 1 : wanted ? next : NULL;
    *used_next = wanted && !equals;
    if (found && found->letter == 'h')
        into->help_topic = equals ? value : next;
    else if (equals && !wanted)
        return refuse(into, "--%s takes no value", name);
    if (found)
        return wanted && !value ? refuse(into, "--%s needs a value: %s", name, wanted)
                                : found->read(found, value, into);
    gpufilter_error error;
    return !gpufilter_chain_add(into->chain, name, value, &error) || refuse(into, "%s", error.message);
}

bool parse_arguments(int count, const char *const *arguments, command *into) {
    *into = (command){.operands = resize(NULL, (size_t)count, sizeof *into->operands),
                      .chain = gpufilter_chain_new(),
                      .config = {.size = sizeof into->config},
                      .options = {.size = sizeof into->options}};
    if (!into->chain)
        return refuse(into, "out of memory");
    bool options_ended = false;
    for (int i = 0; i < count && into->action != SHOW_HELP && into->action != SHOW_VERSION; i++) {
        const char *argument = arguments[i];
        bool used_next = false,
             first = !options_ended && !into->operand_count && into->action == FILTER_IMAGES;
        if (first && !strcmp(argument, "devices"))
            into->action = LIST_DEVICES;
        else if (first && !strcmp(argument, "diff"))
            into->action = COMPARE_IMAGES;
        else if (options_ended || argument[0] != '-' || !argument[1])
            into->operands[into->operand_count++] = argument;
        else if (!strcmp(argument, "--"))
            options_ended = true;
        else if (argument[1] == '-'
                     ? !read_long_option(argument, i + 1 < count ? arguments[i + 1] : NULL, &used_next, into)
                     : !read_letters(argument, into))
            return false;
        i += used_next;
    }
    return check_combination(into);
}

void free_command(command *parsed) {
    gpufilter_chain_free(parsed->chain);
    free(parsed->operands);
}
