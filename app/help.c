#include "app/help.h"

#include "app/arguments.h"
#include "app/suggestions.h"
#include <string.h>

enum { WIDTH = 80, HELP_COLUMN = 26 };

static void print_entry(char letter, const char *name, const char *value, const char *help) {
    int column = letter ? printf("  -%c, ", letter) : printf("  ");
    column += printf("--%s%s%s", name, value && *value ? " " : "", value ? value : "");
    if (column + 2 > HELP_COLUMN && column + 2 + (int)strlen(help) > WIDTH)
        column = !printf("\n");
    printf("%*s%s\n", column + 2 > HELP_COLUMN ? 2 : HELP_COLUMN - column, "", help);
}

static void print_paragraph(const char *text) {
    for (int column = 0; *text; text += strspn(text, " ")) {
        int length = (int)strcspn(text, " ");
        if (column && column + 1 + length > WIDTH)
            column = !printf("\n");
        column += printf("%s%.*s", column ? " " : "  ", length, text);
        text += length;
    }
    puts("");
}

static void explain_filter(const gpufilter_filter_info *filter) {
    const char *quote = strpbrk(filter->example, ";>!^") ? "'" : "";
    printf("--%s%s%s: %s\n\n", filter->name, *filter->arguments ? " " : "", filter->arguments,
           filter->summary);
    print_paragraph(filter->details);
    printf("\nExample: gpufilter --%s %s%s%s%sin.jpg out.png\n", filter->name, quote, filter->example, quote,
           *filter->example ? " " : "");
}

static int explain_diff(void) {
    puts("Usage: gpufilter diff [OPTION]... A B    compare two images or two folders\n");
    print_paragraph(
        "Prints the count of differing pixels, the largest difference, PSNR and SSIM. Alpha counts; colour "
        "where both "
        "alphas are 0 does not. Every page is compared. A different size or count of pages, or a file on one "
        "side only, is a difference.");
    puts("");
    const option_spec *entry;
    for (unsigned use = FOR_DIFF; use <= FOR_BOTH; use++)
        for (size_t i = 0; (entry = option_at(i)); i++)
            if (entry->use == use && entry->letter != 'h')
                print_entry(entry->letter, entry->name, entry->value,
                            entry->letter == 'v' ? "also list the pairs that are the same" : entry->help);
    puts("\nExit status: 0 same, 1 different, 2 trouble.");
    return EXIT_DONE;
}

static int explain_info(void) {
    puts("Usage: gpufilter info [--json] FILE|FOLDER...\n");
    print_paragraph("Prints each image's format, upright size, type and count of pages or frames. It reads "
                    "headers alone, so damage among the pixels goes unnoticed.");
    return EXIT_DONE;
}

static int explain(const char *topic) {
    topic += strspn(topic, "-");
    if (!strcmp(topic, "diff"))
        return explain_diff();
    if (!strcmp(topic, "info"))
        return explain_info();
    if (filter_named(topic)) {
        explain_filter(filter_named(topic));
        return EXIT_DONE;
    }
    const option_spec *entry;
    for (size_t i = 0; (entry = option_at(i)); i++)
        if (entry->name && !strcmp(entry->name, topic)) {
            print_entry(entry->letter, entry->name, entry->value, entry->help);
            return EXIT_DONE;
        }
    const char *advice = advice_on(topic), *nearest = nearest_name(topic);
    if (advice)
        say("there is no filter or option '%s'; %s", topic, advice);
    else if (nearest)
        say("there is no filter or option '%s'; did you mean %s?", topic, nearest);
    else
        say("there is no filter or option '%s'; gpufilter --help lists them", topic);
    return EXIT_NOT_STARTED;
}

static void list_filters(void) {
    static const struct {
        const char *heading, *names[16];
    } groups[] = {
        {"Size and place", {"resize", "crop", "pad", "trim", "rotate", "deskew", "flip", "flop", "overlay"}},
        {"Colour and tone",
         {"gray", "invert", "brightness", "contrast", "gamma", "saturation", "sepia", "color-matrix", "lut",
          "auto-contrast", "equalize", "clahe", "flatten"}},
        {"Blur and detail", {"blur", "box", "median", "bilateral", "sharpen", "convolve"}},
        {"Edges and shapes",
         {"threshold", "adaptive-threshold", "sobel", "canny", "erode", "dilate", "open", "close"}}};
    for (size_t i = 0; i < COUNT(groups); i++) {
        printf("\n%s\n", groups[i].heading);
        for (const char *const *name = groups[i].names; *name; name++)
            print_entry(0, *name, filter_named(*name)->arguments, filter_named(*name)->summary);
    }
}

int show_help(const char *topic) {
    if (topic)
        return explain(topic);
    puts("Usage: gpufilter [FILTER|OPTION]... INPUT OUTPUT         one image; - for a pipe\n"
         "       gpufilter [FILTER|OPTION]... INPUT... DIRECTORY   files and folders\n"
         "       gpufilter [FILTER|OPTION]... IN.tar OUT.tar       WebDataset shards\n"
         "       gpufilter diff [OPTION]... A B                    compare images, folders\n"
         "       gpufilter info [--json] FILE...                   size, type and pages\n"
         "       gpufilter devices                                 list the GPUs\n"
         "\nFilters are applied in order.");
    list_filters();
    const option_spec *entry;
    for (size_t i = 0; (entry = option_at(i)); i++) {
        if (!entry->name)
            printf("\n%s\n", entry->help);
        else if (entry->use != FOR_DIFF)
            print_entry(entry->letter, entry->name, entry->value, entry->help);
    }
    puts("\nExit status: 0 all done, 1 an image failed, 2 nothing was started.");
    return EXIT_DONE;
}
