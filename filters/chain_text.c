// Chains and their settings as the command line writes them.
#include "core/number.h"
#include "filters/chain.h"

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
    if (!scan_colour(text, rgb))
        return gf_fail(error, GPUFILTER_BAD_ARGUMENT,
                       "--background '%.60s': expected a colour such as black, '#ffcc00' or 255,204,0", text);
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

gf_setting_reader *gf_setting_named(const char *name) {
    static const struct {
        const char *name;
        gf_setting_reader *read;
    } settings[] = {{"border", read_border},
                    {"background", read_background},
                    {"like", read_like},
                    {"pillow", read_pillow}};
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
