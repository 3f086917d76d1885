// The table of options, and how each kind of value is read.
#include "app/arguments.h"

#include "app/names.h"
#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static void *field_of(const option_spec *option, command *into) {
    return (char *)into + option->field;
}

static bool read_flag(const option_spec *option, const char *text, command *into) {
    (void)text;
    *(bool *)field_of(option, into) = true;
    return true;
}

static bool read_text(const option_spec *option, const char *text, command *into) {
    *(const char **)field_of(option, into) = text;
    return *text || refuse(into, "--%s needs a file name", option->name);
}

// Returns what follows the number, or NULL if there is none.
static const char *scan_number(const char *text, double *value) {
    char *end;
    *value = strtod(text, &end);
    return end != text && end <= text + strspn(text, "0123456789.eE+-") && isfinite(*value) ? end : NULL;
}

static bool read_number(const option_spec *option, const char *text, command *into, bool whole,
                        double *value) {
    const char *rest = scan_number(text, value);
    return (rest && !*rest && *value >= option->min && *value <= option->max &&
            (!whole || *value == floor(*value))) ||
           refuse(into, "--%s '%.60s': expected a %snumber from %.15g to %.15g", option->name, text,
                  whole ? "whole " : "", option->min, option->max);
}

static bool read_real(const option_spec *option, const char *text, command *into) {
    return read_number(option, text, into, false, field_of(option, into));
}

static bool read_integer(const option_spec *option, const char *text, command *into) {
    double value;
    if (!read_number(option, text, into, true, &value))
        return false;
    *(int *)field_of(option, into) = (int)value;
    return true;
}

static bool read_allowance(const option_spec *option, const char *text, command *into) {
    double value;
    const char *rest = scan_number(text, &value);
    bool is_share = rest && !strcmp(rest, "%");
    if (is_share && (value < 0 || value > 100))
        return refuse(into, "--%s '%.60s': expected a share from 0%% to 100%%", option->name, text);
    if (!is_share && !read_number(option, text, into, true, &value))
        return false;
    into->rules.allow_percent = is_share ? value : 0;
    into->rules.allow_pixels = is_share ? 0 : (uint64_t)value;
    return true;
}

static bool read_region(const option_spec *option, const char *text, command *into) {
    static const char endings[] = "x++";
    int32_t numbers[4];
    const char *at = text;
    for (size_t i = 0; i < COUNT(numbers); i++) {
        size_t digits = strspn(at, "0123456789");
        numbers[i] = digits && digits < 10 ? (int32_t)strtol(at, NULL, 10) : -1;
        if (numbers[i] < (i < 2) || tolower((unsigned char)at[digits]) != endings[i])
            return refuse(into, "--%s '%.60s': expected WxH+X+Y, such as 120x40+1160+8", option->name, text);
        at += digits + 1;
    }
    gpufilter_diff_rules *rules = &into->rules;
    gpufilter_box *regions = with_room((void *)rules->ignore, rules->ignore_count, sizeof *regions);
    regions[rules->ignore_count++] = (gpufilter_box){numbers[2], numbers[3], numbers[0], numbers[1]};
    rules->ignore = regions;
    return true;
}

static bool read_gpus(const option_spec *option, const char *text, command *into) {
    gpufilter_config *config = &into->config;
    config->all_gpus = !strcmp(text, "all");
    config->gpus = into->gpus;
    config->gpu_count = 0;
    for (const char *rest = text; !config->all_gpus; rest++) {
        double index;
        rest = scan_number(rest, &index);
        if (!rest || (*rest && *rest != ',') || index != floor(index) || index < 0 || index > option->max ||
            config->gpu_count == COUNT(into->gpus))
            return refuse(into,
                          "--gpu '%.60s': expected a whole number from 0 to %g, a list such as 0,2, or all",
                          text, option->max);
        into->gpus[config->gpu_count++] = (int)index;
        if (!*rest)
            break;
    }
    return true;
}

// A number with K, M, G or T, each `max` times the one before; then "B", "iB" or "P" if the user likes.
static bool read_amount(const option_spec *option, const char *text, command *into) {
    static const char prefixes[] = "kKmMgGtT";
    double value;
    const char *rest = scan_number(text, &value), *prefix = rest && *rest ? strchr(prefixes, *rest) : NULL;
    for (const char *step = prefixes; prefix && step <= prefix; step += 2)
        value *= option->max;
    rest = prefix ? rest + 1 : rest;
    if (!rest ||
        (*rest && strcasecmp(rest, "B") != 0 && strcasecmp(rest, "iB") != 0 && strcasecmp(rest, "P") != 0) ||
        value < 1 || value > 1e18)
        return refuse(into, "--%s '%.60s': expected an amount such as 500M or 2G", option->name, text);
    *(uint64_t *)field_of(option, into) = (uint64_t)value;
    return true;
}

// The position of `text` among the option's words, which are between bars.
static bool choose(const option_spec *option, const char *text, command *into, int *index) {
    const char *word = option->value;
    for (*index = 0; *word; ++*index) {
        size_t length = strcspn(word, "|");
        if (strlen(text) == length && !strncasecmp(text, word, length))
            return true;
        word += length + (word[length] != 0);
    }
    return refuse(into, "--%s '%.60s': expected one of %s", option->name, text, option->value);
}

static bool read_backend(const option_spec *option, const char *text, command *into) {
    int index;
    bool ok = choose(option, text, into, &index);
    into->config.backend = (gpufilter_backend)index;
    return ok;
}

static bool read_decode(const option_spec *option, const char *text, command *into) {
    int index;
    bool ok = choose(option, text, into, &index);
    into->config.decode = (gpufilter_decode)index;
    return ok;
}

bool add_step(const char *name, const char *value, command *into) {
    gpufilter_error error;
    into->steps[into->step_count++] = (chain_step){name, value};
    return !gpufilter_chain_add(into->chain, name, value, &error) || refuse(into, "%s", error.message);
}

static bool read_for_chain(const option_spec *option, const char *text, command *into) {
    return add_step(option->name, text, into);
}

static bool read_listed_number(const option_spec *option, const char *text, command *into) {
    int index;
    if (!choose(option, text, into, &index))
        return false;
    *(int *)field_of(option, into) = (int)strtol(text, NULL, 10);
    return true;
}

static bool read_channels(const option_spec *option, const char *text, command *into) {
    int index;
    bool ok = choose(option, text, into, &index);
    into->options.channels = index ? index + 2 : 1;
    return ok;
}

static bool read_compression(const option_spec *option, const char *text, command *into) {
    int index;
    bool ok = choose(option, text, into, &index);
    into->options.best_compression = index == 1;
    return ok;
}

static bool read_format(const option_spec *option, const char *text, command *into) {
    into->format_count = 0;
    for (const char *at = text; !into->format_count || *at++; at += strcspn(at, ",")) {
        at += strspn(at, " ");
        char *name = formatted("%.*s", (int)strcspn(at, ","), at);
        gpufilter_format format = gpufilter_format_named(name + (*name == '.'));
        free(name);
        gpufilter_error error;
        if (gpufilter_format_check(format, true, &error))
            return refuse(into, "--%s '%.60s': %s", option->name, text, error.message);
        for (int i = 0; i < into->format_count; i++)
            if (into->formats[i] == format)
                return refuse(into, "--%s '%.60s': it names a format twice", option->name, text);
        into->formats[into->format_count++] = format;
    }
    into->options.format = into->formats[0];
    return true;
}

static bool read_keep(const option_spec *option, const char *text, command *into) {
    const option_spec words = {option->name, "icc|copyright|date"};
    bool ok = true;
    for (const char *at = text; ok && (at == text || *at++); at += strcspn(at, ",")) {
        at += strspn(at, " ");
        char *word = formatted("%.*s", (int)strcspn(at, ","), at);
        int index;
        ok = choose(&words, word, into, &index);
        into->options.keep |= 1U << index;
        free(word);
    }
    return ok;
}

// Reads `count` whole numbers of at most nine digits, with `separator` between them and nothing else.
static bool scan_list(const char *text, char separator, int count, int *values) {
    for (int i = 0; i < count; i++) {
        size_t digits = strspn(text, "0123456789");
        if (!digits || digits > 9 || text[digits] != (i < count - 1 ? separator : 0))
            return false;
        values[i] = (int)strtol(text, NULL, 10);
        text += digits + 1;
    }
    return true;
}

static bool read_shard(const option_spec *option, const char *text, command *into) {
    int parts[2];
    if (!scan_list(text, '/', 2, parts) || parts[0] < 1 || parts[0] > parts[1])
        return refuse(into, "--%s '%.60s': expected K/N with K from 1 to N, such as 1/4", option->name, text);
    into->shard = parts[0];
    into->shards = parts[1];
    return true;
}

static bool read_pages(const option_spec *option, const char *text, command *into) {
    int pages[2] = {1, GPUFILTER_LAST_PAGE};
    if (scan_list(text, '-', 1, pages))
        pages[1] = pages[0];
    else if (strcasecmp(text, "all") != 0 && !scan_list(text, '-', 2, pages))
        pages[0] = 0;
    into->options.first_page = pages[0];
    into->options.last_page = pages[1];
    return (pages[0] >= 1 && pages[0] <= pages[1]) ||
           refuse(into, "--%s '%.60s': expected all, N or A-B, counting from 1", option->name, text);
}

static bool read_range(const option_spec *option, const char *text, command *into) {
    double *range = into->options.range;
    const char *rest = scan_number(text, &range[0]);
    rest = rest && *rest == ',' ? scan_number(rest + 1 + strspn(rest + 1, " "), &range[1]) : NULL;
    return (rest && !*rest && range[0] < range[1]) ||
           refuse(into, "--%s '%.60s': expected LOW,HIGH with LOW the smaller, such as -100,4000",
                  option->name, text);
}

static bool read_name(const option_spec *option, const char *text, command *into) {
    const char *fault = fault_in_template(text);
    into->name = text;
    return !fault || refuse(into, "--%s '%.60s': %s", option->name, text, fault);
}

static bool read_help(const option_spec *option, const char *text, command *into) {
    (void)option, (void)text;
    if (into->action == COMPARE_IMAGES)
        into->help_topic = "diff";
    into->action = SHOW_HELP;
    return true;
}

static bool read_version(const option_spec *option, const char *text, command *into) {
    (void)option, (void)text;
    into->action = SHOW_VERSION;
    return true;
}

#define FIELD(name) offsetof(command, name)

static const option_spec options[] = {
    {.help = "For the steps after them"},
    {"gravity", "center|north|northeast|...", "where crops, pads and overlays go", read_for_chain},
    {"margin", "N", "pixels from an overlay to the edge (0)", read_for_chain},
    {"opacity", "F", "of overlays, from 0 to 1 (1)", read_for_chain},
    {"overlay-width", "N%", "scale overlays to this share of the width", read_for_chain},
    {"linear", NULL, "blur, resize and overlay in linear light", read_for_chain},
    {.help = "For every step"},
    {"border", "clamp|mirror|zero", "what lies beyond the edge (clamp)", read_for_chain},
    {"background", "COLOUR", "for flattening and filling, or transparent (white)", read_for_chain},
    {"like", "torchvision|transformers", "read, resize and crop as that does", read_for_chain},
    {"pillow", "11|12|13", "order a resize's passes as that version does", read_for_chain},
    {.help = "Input"},
    {"pages", "all|N|A-B", "which pages or frames (all if the format is kept)", read_pages},
    {"range", "LOW,HIGH", "black and white in float, signed or 32-bit TIFF", read_range, .use = FOR_BOTH},
    {"no-orient", NULL, "do not turn photos upright", read_flag, FIELD(options.no_orient), .use = FOR_BOTH},
    {"salvage", NULL, "write what can be read of damaged files", read_flag, FIELD(options.salvage)},
    {.help = "Output"},
    {"format", "NAME,...", "jpeg png webp avif jxl tiff gif bmp tga pgm ppm pam", read_format},
    {"sizes", "GEOMETRY,...", "resize here, with an output for each", read_for_chain},
    {"name", "TEMPLATE", "in DIRECTORY, from {stem} {size} {page} {ext}", read_name},
    {"depth", "8|16", "force the bits per sample", read_listed_number, FIELD(options.depth)},
    {"channels", "gray|rgb|rgba", "force the channels", read_channels},
    {.help = "Compression"},
    {"quality", "N", "of lossy formats, 1 to 100 (90; AVIF 75)", read_integer, FIELD(options.quality), 1,
     100},
    {"max-bytes", "SIZE", "lower the quality until it fits, such as 300K", read_amount,
     FIELD(options.max_bytes), 0, 1000},
    {"effort", "N", "WebP, AVIF and JPEG XL: 1 is quick, 9 is small", read_integer, FIELD(options.effort), 1,
     9},
    {"subsampling", "420|422|444", "JPEG and AVIF chroma (420)", read_listed_number,
     FIELD(options.subsampling)},
    {"compression", "fast|best", "best is smaller and slower (fast)", read_compression},
    {"progressive", NULL, "progressive JPEG", read_flag, FIELD(options.progressive)},
    {"lossless", NULL, "WebP, AVIF, JPEG XL; or turn a JPEG as it is", read_flag, FIELD(options.lossless)},
    {"colors", "N", "a palette PNG or GIF, of 2 to 256 colours", read_integer, FIELD(options.colors), 2, 256},
    {.help = "Metadata"},
    {"strip", NULL, "convert to sRGB and drop all metadata", read_flag, FIELD(options.strip)},
    {"keep", "icc,copyright,date", "what --strip spares", read_keep},
    {"strip-gps", NULL, "remove the position, and keep the rest", read_flag, FIELD(options.strip_gps)},
    {"dpi", "N", "state this resolution", read_real, FIELD(options.dpi), 1, 65535},
    {"keep-times", NULL, "give outputs their inputs' modification times", read_flag,
     FIELD(options.keep_times)},
    {.help = "Replacing originals"},
    {"in-place", NULL, "allow replacing the inputs", read_flag, FIELD(options.in_place)},
    {"allow-loss", NULL, "replace them even if that loses a part", read_flag, FIELD(options.allow_loss)},
    {"journal", "FILE", "record each one, so that the command can resume", read_text, FIELD(journal)},
    {.help = "Batches"},
    {"skip-existing", NULL, "resume: leave finished outputs alone", read_flag, FIELD(skip_existing)},
    {"keep-extension", NULL, "with --format, name outputs like a.jpg.png", read_flag, FIELD(keep_extension)},
    {"parents", NULL, "keep the inputs' own paths below DIRECTORY", read_flag, FIELD(parents)},
    {"files-from", "FILE", "take inputs from a list; - is standard input", read_text, FIELD(files_from)},
    {"null", NULL, "names in the list end with NUL", read_flag, FIELD(null_separated), .letter = '0'},
    {"shard", "K/N", "do share K of N, from 1", read_shard},
    {"dry-run", NULL, "check the files, print the plan and write nothing", read_flag, FIELD(dry_run),
     .letter = 'n'},
    {.help = "Execution"},
    {"backend", "auto|gpu|cpu|reference", "where filters run (auto)", read_backend},
    {"decode", "auto|cpu|gpu", "where JPEG and PNG are decoded (auto)", read_decode},
    {"gpu", "N,N...|all", "which GPUs (the one with the most free memory)", read_gpus, 0, 0, 1023},
    {"verify", NULL, "compare with the reference backend", read_flag, FIELD(options.verify)},
    {"threads", "N", "CPU threads (all that are allowed)", read_integer, FIELD(config.threads), 1, 1024,
     .use = FOR_BOTH},
    {"streams", "N", "CUDA streams per image", read_integer, FIELD(config.streams), 1, 64},
    {"tile-rows", "N", "rows per tile", read_integer, FIELD(config.tile_rows), 1, 1e9},
    {"max-pixels", "N", "refuse larger images (4G)", read_amount, FIELD(config.max_pixels), 0, 1000,
     .use = FOR_BOTH},
    {"max-memory", "SIZE", "host memory to use (half of what is available)", read_amount,
     FIELD(config.max_memory), 0, 1024, .use = FOR_BOTH},
    {"max-gpu-memory", "SIZE", "a batch's share of each GPU (3G)", read_amount, FIELD(config.max_gpu_memory),
     0, 1024},
    {"gpu-timeout", "SECONDS", "give up on a silent GPU (60)", read_real, FIELD(config.gpu_timeout), 0.001,
     1e6},
    {.help = "Reports"},
    {"verbose", NULL, "a line per image; which backend ran, and why", read_flag, FIELD(verbose),
     .letter = 'v', .use = FOR_BOTH},
    {"quiet", NULL, "errors only", read_flag, FIELD(quiet), .letter = 'q', .use = FOR_BOTH},
    {"json", NULL, "one line per image on standard output", read_flag, FIELD(json), .use = FOR_BOTH},
    {"stats", NULL, "time per stage", read_flag, FIELD(stats)},
    {"trace", "FILE", "write a timeline that Perfetto opens", read_text, FIELD(trace)},
    {"help", NULL, "this page; --help FILTER, or --help diff", read_help, .letter = 'h', .use = FOR_BOTH},
    {"version", NULL, "print the version", read_version, .use = FOR_BOTH},

    {"tolerance", "LEVELS", "ignore differences up to this, of 255 (0)", read_real, FIELD(rules.tolerance), 0,
     255, .use = FOR_DIFF},
    {"ignore-antialiasing", NULL, "pass edges that are drawn under a pixel apart", read_flag,
     FIELD(rules.ignore_antialiasing), .use = FOR_DIFF},
    {"ignore", "WxH+X+Y", "leave out a region; may be repeated", read_region, .use = FOR_DIFF},
    {"srgb", NULL, "compare colours as displayed, not as stored", read_flag, FIELD(rules.srgb),
     .use = FOR_DIFF},
    {"allow-pixels", "N|N%", "pass with up to so many differing pixels (0)", read_allowance, 0, 0, 1e15,
     .use = FOR_DIFF},
    {"allow-added", NULL, "pass files that only B has", read_flag, FIELD(allow_added), .use = FOR_DIFF},
    {"junit", "FILE.xml", "write a test case for each pair", read_text, FIELD(junit), .use = FOR_DIFF},
    {"heatmap", "FILE", "draw where they differ; a folder, for folders", read_text, FIELD(heatmap),
     .use = FOR_DIFF},
    {"report", "FILE.html", "write a page that shows each differing pair", read_text, FIELD(report),
     .use = FOR_DIFF},
};

const option_spec *option_at(size_t index) {
    return index < COUNT(options) ? &options[index] : NULL;
}

const gpufilter_filter_info *filter_named(const char *name) {
    const gpufilter_filter_info *filter;
    for (size_t i = 0; (filter = gpufilter_filter_at(i)) && strcmp(filter->name, name) != 0;)
        i++;
    return filter;
}

const option_spec *find_option(const char *name, char letter) {
    for (size_t i = 0; i < COUNT(options); i++)
        if (options[i].name && (name ? !strcmp(options[i].name, name) : options[i].letter == letter))
            return &options[i];
    return NULL;
}
