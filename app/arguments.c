#include "app/arguments.h"

#include "app/paths.h"
#include "app/suggestions.h"
#include <stdlib.h>
#include <string.h>

enum { LONGEST_NAME = 64 };

static bool refuse_unknown(const char *argument, const char *name, command *into) {
    const char *advice = advice_on(name), *nearest = nearest_name(name);
    if (advice)
        return refuse(into, "unknown option '%.60s'; %s", argument, advice);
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

// `info` may also be a file or a folder to filter, as it was before it was a command.
static bool choose_meaning_of_info(command *into) {
    const char *last = into->operands[into->operand_count - 1];
    bool could_filter = is_image_file("info") || (is_folder("info") && !is_regular_file(last));
    if (could_filter && (into->first_for_filters || (into->operand_count > 1 && !id_at(last).inode)))
        return true;
    into->action = DESCRIBE_FILES;
    memmove(into->operands, into->operands + 1, --into->operand_count * sizeof *into->operands);
    if (could_filter && into->operand_count && (into->operand_count == 1 || is_folder(last)) && !into->json)
        return refuse(into,
                      "'info' is both a command and a name here; write ./info to filter that, or add --json");
    const char *other = into->first_for_filters ? into->first_for_filters : into->first_for_diff;
    return !other || refuse(into, "info does not take --%s; write ./info for a file of that name", other);
}

// A setting that comes too late would put, say, an opaque watermark in the middle of every original.
static bool check_settings_are_used(command *into) {
    static const char *const users[][6] = {{"gravity", "crop", "pad", "overlay"},
                                           {"margin", "overlay"},
                                           {"opacity", "overlay"},
                                           {"overlay-width", "overlay"},
                                           {"linear", "blur", "box", "resize", "sizes", "overlay"}};
    for (size_t i = 0; i < COUNT(users); i++) {
        bool is_waiting = false;
        for (const chain_step *step = into->steps; step < into->steps + into->step_count; step++)
            for (size_t k = 0; k < COUNT(*users) && users[i][k]; k++)
                is_waiting = strcmp(step->name, users[i][k]) ? is_waiting : !k;
        if (is_waiting && into->options.in_place)
            return refuse(into, "--%s holds for the steps after it, and none of them uses it", *users[i]);
        if (is_waiting && !into->quiet)
            say("warning: --%s holds for the steps after it, and none of them uses it", *users[i]);
    }
    return true;
}

static bool check_combination(command *into) {
    if (into->action == FILTER_IMAGES && !check_settings_are_used(into))
        return false;
    if (into->action == COMPARE_IMAGES && into->first_for_filters)
        return refuse(
            into,
            "diff does not take --%s; see gpufilter diff --help, or write ./diff for a file of that name",
            into->first_for_filters);
    if (into->action == FILTER_IMAGES && into->first_for_diff)
        return refuse(into, "--%s belongs to `gpufilter diff A B`", into->first_for_diff);
    if (into->config.decode == GPUFILTER_DECODE_GPU && into->config.backend >= GPUFILTER_BACKEND_CPU)
        return refuse(into, "--decode gpu needs --backend gpu or auto");
    if (into->action == FILTER_IMAGES && into->journal && !into->options.in_place)
        return refuse(into,
                      "--journal resumes --in-place; for outputs in another folder, use --skip-existing");
    if (into->options.keep && !into->options.strip)
        return refuse(into, "--keep says what --strip spares; without --strip, all metadata is kept");
    if (into->name && strstr(into->name, "{size}") && !gpufilter_chain_size_name(into->chain, 1))
        return refuse(into, "--name '%.60s': {size} needs --sizes", into->name);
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
    char name[LONGEST_NAME];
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
    return add_step(filter->name, value, into);
}

bool parse_arguments(int count, const char *const *arguments, command *into) {
    *into = (command){.operands = resize(NULL, (size_t)count, sizeof *into->operands),
                      .steps = resize(NULL, (size_t)count, sizeof *into->steps),
                      .chain = gpufilter_chain_new(),
                      .config = {.size = sizeof into->config},
                      .options = {.size = sizeof into->options}};
    if (!into->chain)
        return refuse(into, "out of memory");
    bool options_ended = false, names_info = false;
    for (int i = 0; i < count && into->action != SHOW_HELP && into->action != SHOW_VERSION; i++) {
        const char *argument = arguments[i];
        bool used_next = false,
             first = !options_ended && !into->operand_count && into->action == FILTER_IMAGES;
        names_info |= first && !strcmp(argument, "info");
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
    return (!names_info || into->action != FILTER_IMAGES || choose_meaning_of_info(into)) &&
           check_combination(into);
}

void free_command(command *parsed) {
    gpufilter_chain_free(parsed->chain);
    free(parsed->steps);
    free((void *)parsed->rules.ignore);
    free(parsed->operands);
}
