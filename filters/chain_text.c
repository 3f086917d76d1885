// Chains and their settings as the command line writes them.
#include "core/number.h"
#include "filters/chain.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static bool scan_levels(const char *text, int rgb[3]) {
    for (int c = 0; c < 3; c++) {
        double level;
        if (!gf_scan_number(&text, &level) || level < 0 || level > 255 || *text++ != (c < 2 ? ',' : 0))
            return false;
        rgb[c] = (int)(level + 0.5);
    }
    return true;
}

static bool scan_colour(const char *text, int rgb[3]) {
    static const char *const names[][2] = {{"white", "ffffff"}, {"black", "000000"}, {"gray", "808080"},
                                           {"grey", "808080"},  {"red", "ff0000"},   {"green", "008000"},
                                           {"blue", "0000ff"},  {"yellow", "ffff00"}};
    if (strchr(text, ','))
        return scan_levels(text, rgb);
    const char *hex = text + (*text == '#');
    for (size_t i = 0; i < GF_COUNT(names); i++)
        if (!strcasecmp(text, names[i][0]))
            hex = names[i][1];
    size_t digits = strlen(hex);
    // Without its #, "128" would more likely mean a level.
    if (strspn(hex, "0123456789abcdefABCDEF") != digits || (digits != 6 && (digits != 3 || *text != '#')))
        return false;
    long value = strtol(hex, NULL, 16);
    for (int c = 0; c < 3; c++)
        rgb[c] = (int)(digits == 6 ? value >> (16 - 8 * c) & 255 : 17 * (value >> (8 - 4 * c) & 15));
    return true;
}

static bool read_background(gpufilter_chain *chain, const char *text, gf_error *error) {
    int rgb[3];
    if (!strcasecmp(text, "transparent") || !strcasecmp(text, "none")) {
        chain->background = (gf_colour){{255, 255, 255}, true};
        return true;
    }
    if (!scan_colour(text, rgb))
        return gf_fail(
            error, GPUFILTER_BAD_ARGUMENT,
            "--background '%.60s': expected a colour such as black, '#ffcc00', 255,204,0 or transparent",
            text);
    gpufilter_chain_set_background(chain, (uint8_t)rgb[0], (uint8_t)rgb[1], (uint8_t)rgb[2]);
    return true;
}

// The position of `text` among words that are between bars.
static bool choose(const char *name, const char *words, const char *text, int *index, gf_error *error) {
    const char *word = words;
    for (*index = 0; *word; ++*index) {
        size_t length = strcspn(word, "|");
        if (strlen(text) == length && !strncasecmp(text, word, length))
            return true;
        word += length + (word[length] != 0);
    }
    return gf_fail(error, GPUFILTER_BAD_ARGUMENT, "--%s '%.60s': expected one of %s", name, text, words);
}

static bool read_border(gpufilter_chain *chain, const char *text, gf_error *error) {
    int index;
    if (!choose("border", "clamp|mirror|zero", text, &index, error))
        return false;
    chain->border = (gpufilter_border)index;
    return true;
}

static bool read_like(gpufilter_chain *chain, const char *text, gf_error *error) {
    int index;
    if (!choose("like", "torchvision|transformers", text, &index, error))
        return false;
    chain->like = (gf_like)(GF_LIKE_TORCHVISION + index);
    return true;
}

static bool read_pillow(gpufilter_chain *chain, const char *text, gf_error *error) {
    int index;
    if (!choose("pillow", "11|12|13", text, &index, error))
        return false;
    chain->pass_order = (gf_pass_order)(GF_PILLOW_11 + index);
    return true;
}

static bool read_gravity(gpufilter_chain *chain, const char *text, gf_error *error) {
    int index;
    if (!choose("gravity", "northwest|north|northeast|west|center|east|southwest|south|southeast",
                strcasecmp(text, "centre") ? text : "center", &index, error))
        return false;
    chain->settings.gravity[0] = index % 3 - 1;
    chain->settings.gravity[1] = index / 3 - 1;
    return true;
}

static bool scan_within(const char *text, double most, const char *unit, double *value) {
    return gf_scan_number(&text, value) && !strcmp(text, unit) && *value >= 0 && *value <= most;
}

static bool read_margin(gpufilter_chain *chain, const char *text, gf_error *error) {
    double pixels;
    if (!scan_within(text, GF_MAX_SIDE, "", &pixels) || pixels != (int)pixels)
        return gf_fail(error, GPUFILTER_BAD_ARGUMENT,
                       "--margin '%.60s': expected a whole number of pixels, from 0", text);
    chain->settings.margin = (int)pixels;
    return true;
}

static bool read_opacity(gpufilter_chain *chain, const char *text, gf_error *error) {
    double opacity;
    if (scan_within(text, 100, "%", &opacity))
        opacity /= 100;
    else if (!scan_within(text, 1, "", &opacity))
        return gf_fail(error, GPUFILTER_BAD_ARGUMENT,
                       "--opacity '%.60s': expected a number from 0 to 1, or N%%", text);
    chain->settings.transparency = 1 - opacity;
    return true;
}

static bool read_overlay_width(gpufilter_chain *chain, const char *text, gf_error *error) {
    double percent;
    if (!scan_within(text, 100, "%", &percent) || percent == 0)
        return gf_fail(
            error, GPUFILTER_BAD_ARGUMENT,
            "--overlay-width '%.60s': expected a share of the image's width, such as 20%%, up to 100%%",
            text);
    chain->settings.overlay_percent = percent;
    return true;
}

static bool read_linear(gpufilter_chain *chain, const char *text, gf_error *error) {
    chain->settings.linear |= !*text;
    return !*text || gf_fail(error, GPUFILTER_BAD_ARGUMENT, "--linear takes no value");
}

// Its name is the geometry's digits and x, and any decimal point.
static bool add_size(gpufilter_chain *chain, int index, const char *text, size_t length, gf_error *error) {
    char geometry[sizeof chain->sizes->name], *name = chain->sizes[index].name;
    if (length >= sizeof geometry)
        return gf_fail(error, GPUFILTER_BAD_ARGUMENT, "a size is too long");
    snprintf(geometry, sizeof geometry, "%.*s", (int)length, text);
    for (const char *at = geometry; *at && *at != ','; at++)
        if (strchr("0123456789.xX\x97", *at))
            *name++ = strchr("X\x97", *at) ? 'x' : *at;
    *name = 0;
    chain->sizes[index].geometry = (gf_geometry){0};
    return gf_parse_resize(geometry, &chain->sizes[index].geometry, error);
}

static bool read_sizes(gpufilter_chain *chain, const char *text, gf_error *error) {
    if (chain->size_count)
        return gf_fail(error, GPUFILTER_BAD_ARGUMENT, "a chain may have only one --sizes");
    int count = 0;
    for (const char *at = text; !count || *at++; count++) {
        at += strspn(at, " ");
        size_t length = strcspn(at, ",");
        if (at[length] && strspn(at + length + 1, "lbnLBN")) // a METHOD
            length += 1 + strcspn(at + length + 1, ",");
        if (count == GF_MAX_SIZES)
            return gf_fail(error, GPUFILTER_BAD_ARGUMENT, "--sizes takes at most %d", GF_MAX_SIZES);
        if (!add_size(chain, count, at, length, error))
            return gf_fail(error, error->status, "--sizes '%.60s': %s; for example --sizes '400,800>'", text,
                           error->message);
        at += length;
    }
    if (gpufilter_chain_add(chain, "resize", "100%", error))
        return false;
    chain->steps[chain->count - 1].forks = true;
    chain->size_count = count;
    return true;
}

gf_setting_reader *gf_setting_named(const char *name) {
    static const struct {
        const char *name;
        gf_setting_reader *read;
    } settings[] = {{"border", read_border},   {"background", read_background},
                    {"like", read_like},       {"pillow", read_pillow},
                    {"gravity", read_gravity}, {"margin", read_margin},
                    {"opacity", read_opacity}, {"overlay-width", read_overlay_width},
                    {"linear", read_linear},   {"sizes", read_sizes}};
    for (size_t i = 0; i < GF_COUNT(settings); i++)
        if (!strcmp(name, settings[i].name))
            return settings[i].read;
    return NULL;
}

static const char spaces[] = " \t\r\n";

// Ends the next word in place, without its quotes. NULL for a quote that is never closed.
static char *take_word(char **text) {
    char *word = *text + strspn(*text, spaces), *in = word, *out = word, quote = 0;
    for (; *in && (quote || !strchr(spaces, *in)); in++) {
        if (*in == quote || (!quote && (*in == '\'' || *in == '"')))
            quote = (char)(quote ? 0 : *in);
        else
            *out++ = *in;
    }
    *text = in + strspn(in, spaces);
    *out = 0;
    return quote ? NULL : word;
}

static bool parse_words(gpufilter_chain *chain, char *text, gf_error *error) {
    for (text += strspn(text, spaces); *text;) {
        char *name = take_word(&text), *argument = name;
        if (name && strncmp(name, "--", 2) != 0)
            return gf_fail(error, GPUFILTER_BAD_ARGUMENT, "expected a filter such as --gray, not '%.60s'",
                           name);
        strsep(&argument, "=");
        bool follows = name && !argument && *text && strncmp(text, "--", 2) != 0;
        if (!name || (follows && !(argument = take_word(&text))))
            return gf_fail(error, GPUFILTER_BAD_ARGUMENT, "a quote is never closed");
        if (gpufilter_chain_add(chain, name + 2, argument, error))
            return false;
    }
    return true;
}

static gpufilter_status parse(const char *text, bool untrusted, gpufilter_chain **chain,
                              gpufilter_error *error) {
    gf_error failure;
    char *copy = strdup(text ? text : "");
    *chain = gpufilter_chain_new();
    if (*chain)
        (*chain)->untrusted = untrusted;
    bool ok = copy && *chain ? parse_words(*chain, copy, &failure) : gf_fail_memory(&failure);
    free(copy);
    if (!ok) {
        gpufilter_chain_free(*chain);
        *chain = NULL;
    }
    return gf_conclude(ok, &failure, error);
}

gpufilter_status gpufilter_chain_parse(const char *text, gpufilter_chain **chain, gpufilter_error *error) {
    return parse(text, false, chain, error);
}

gpufilter_status gpufilter_chain_parse_untrusted(const char *text, gpufilter_chain **chain,
                                                 gpufilter_error *error) {
    return parse(text, true, chain, error);
}
