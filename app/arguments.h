// The command line, as one table that parsing and help both walk.
#pragma once
#include "app/common.h"

typedef enum {
    FILTER_IMAGES,
    COMPARE_IMAGES,
    DESCRIBE_FILES,
    LIST_DEVICES,
    SHOW_HELP,
    SHOW_VERSION
} command_action;

// A filter, or a setting such as --border, as it was typed.
typedef struct {
    const char *name, *value;
} chain_step;

typedef struct {
    command_action action;
    const char *help_topic;
    const char **operands;
    size_t operand_count;

    gpufilter_chain *chain;
    chain_step *steps;
    size_t step_count;
    gpufilter_config config;
    int gpus[64];
    gpufilter_options options;

    gpufilter_format formats[16]; // the first is the options' too
    int format_count;

    bool keep_extension, parents, skip_existing, dry_run, json, null_separated;
    const char *files_from, *journal, *name;
    int shard, shards; // from 1; 0 for no sharding
    gpufilter_diff_rules rules;
    bool allow_added;
    const char *heatmap, *report, *junit;

    bool verbose, quiet, stats;
    const char *trace;

    const char *first_for_filters, *first_for_diff; // options that only one of them takes
    char problem[1024];                             // why parsing failed
} command;

typedef struct option_spec {
    const char *name; // NULL for a heading in the help
    const char *value;
    const char *help;
    bool (*read)(const struct option_spec *option, const char *text, command *into);
    size_t field;    // its offset in the command
    double min, max; // for numbers
    char letter;
    enum { FOR_FILTERS, FOR_DIFF, FOR_BOTH } use;
} option_spec;

// NULL past the last.
const option_spec *option_at(size_t index);
const option_spec *find_option(const char *name, char letter); // by the name, if there is one
const gpufilter_filter_info *filter_named(const char *name);
bool add_step(const char *name, const char *value, command *into);

// Free the command whether or not this succeeds.
bool parse_arguments(int count, const char *const *arguments, command *into);
void free_command(command *parsed);

#define refuse(into, ...) (snprintf((into)->problem, sizeof(into)->problem, __VA_ARGS__), false)
